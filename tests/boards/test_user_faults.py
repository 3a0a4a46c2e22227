"""Faults that users report of boards, as far as no other test shows their absence."""

import ctypes as c
import hashlib
import mmap
import struct
import sys
import unittest

import client
from client import Case, MatmulAttr, lib, try_init
from rig import DRIVERS, Trace, dma_buf, on_board
from test_contexts import SMALL, Binding, from_heap, is_close
from test_matmul import INT8

GIB = 1 << 30
libc = c.CDLL(None)


def check_the_cpu_leaves_a_dma_buf_alone():
    with Case(SMALL) as case:
        expected = case.infer()[0]
        binding = Binding(case, from_heap)
        binding.write(case.inputs)
        for memory in binding.memories:
            assert (
                libc.mprotect(c.c_void_p(memory.contents.virt_addr), memory.contents.size, 0) == 0
            )
        binding.bind()
        case.call("rknn_run", None)
        output = binding.memories[-1].contents
        assert libc.mprotect(c.c_void_p(output.virt_addr), output.size, mmap.PROT_READ) == 0
        assert is_close(binding.read(), expected)


def report_digests():
    for name in (SMALL, "sesr_x4_rk3588"):
        with Case(name) as case:
            print(hashlib.sha256(case.infer()[0].tobytes()).hexdigest(), file=sys.stderr)


def check_memory_runs_out():
    for _ in range(100):
        if (code := try_init(SMALL)[0]) != 0:
            break
    assert code == client.MALLOC_FAIL


def check_weights_beyond_one_domain():
    """Each product finds its B near the end of 2 GiB of weights."""
    side, offset, native = 32, 2 * GIB - mmap.PAGESIZE, 1
    requests = Trace()
    for domain in range(3):
        handle, attrs = c.c_uint64(), (MatmulAttr * 3)()
        info = struct.pack("4i4hi36x", 1, side, side, INT8, native, 0, 0, 0, domain)
        assert lib.rknn_matmul_create(c.byref(handle), info, attrs) == 0
        a, result = (lib.rknn_create_mem(handle, attrs[i].size) for i in (0, 2))
        weights = dma_buf(2 * GIB, "system-uncached")  # No sync touches it, so it stays sparse.
        b = lib.rknn_create_mem_from_fd(handle, weights, None, side * side, offset)
        c.memset(a.contents.virt_addr, 1, side)
        c.memset(b.contents.virt_addr + offset, domain + 1, side * side)
        for memory, attr in zip((a, b, result), attrs, strict=True):
            assert lib.rknn_matmul_set_io_mem(handle, memory, c.byref(attr)) == 0
        assert lib.rknn_matmul_run(handle) == 0
        assert c.c_int32.from_address(result.contents.virt_addr).value == side * (domain + 1)
        imports = [each for each in requests.take() if each.get("size") == 2 * GIB]
        assert imports
    assert {domain for domain, _ in requests.buffers} == {0, 1, 2}


class UserFaults(unittest.TestCase):
    def test_the_cpu_never_touches_a_bound_dma_buf(self):
        for driver in ("drm", "misc"):
            on_board(check_the_cpu_leaves_a_dma_buf_alone, driver=driver)

    def test_each_driver_gives_the_same_bytes(self):
        digests = [on_board(report_digests, driver=driver) for driver in DRIVERS]
        self.assertEqual(len(digests[0].split()), 2)
        self.assertEqual(digests, digests[:1] * 3)

    def test_a_lack_of_memory_names_its_size_and_the_iommu(self):
        log = on_board(check_memory_runs_out, domain_mb=2)
        self.assertRegex(log, r"\d+ bytes in the IOMMU domain 15, where this process has \d{7}:")
        log = on_board(check_memory_runs_out, domain_mb=2, options="no-iommu")
        self.assertRegex(log, r"\d+ contiguous bytes.*the IOMMU is off")

    def test_six_gigabytes_of_weights_lie_in_three_domains(self):
        on_board(check_weights_beyond_one_domain, traced=True)


if __name__ == "__main__":
    unittest.main()
