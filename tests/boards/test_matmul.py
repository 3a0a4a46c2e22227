"""The matmul API beside the vendor's recordings, and with thousands of contexts."""

import ctypes as c
import gzip
import hashlib
import json
import os
import resource
import struct
import unittest
from unittest import mock

import numpy as np
from client import MatmulAttr, lib
from rig import DATA, Trace, dma_buf, on_board

# isort: split
import relocate

RECORDINGS = DATA / "recordings" / "matmul"
INT8 = 2


def as_recorded(attr):
    shape = {"n_dims": attr.n_dims, "dims": attr.dims[: attr.n_dims]}
    return {"name": attr.name.decode(), **shape, "size": attr.size, "type": attr.type}


class Product:
    def __init__(self, info):
        fields = [info[name] for name in ("M", "K", "N", "type", "native_layout", "perf_layout")]
        self.handle, self.attrs = c.c_uint64(), (MatmulAttr * 3)()
        old_struct = c.create_string_buffer(struct.pack("6i", *fields), 64)
        assert lib.rknn_matmul_create(c.byref(self.handle), old_struct, self.attrs) == 0

    def allocate(self):
        return [lib.rknn_create_mem(self.handle, attr.size) for attr in self.attrs]

    def run(self, memories):
        for memory, attr in zip(memories, self.attrs, strict=True):
            assert lib.rknn_matmul_set_io_mem(self.handle, memory, c.byref(attr)) == 0
        assert lib.rknn_matmul_run(self.handle) == 0

    def close(self, memories=()):
        for memory in memories:
            lib.rknn_destroy_mem(self.handle, memory)
        lib.rknn_matmul_destroy(self.handle)


def recorded_cases(soc):
    for path in sorted(RECORDINGS.glob(f"{soc}_*.json.gz")):
        yield from json.loads(gzip.decompress(path.read_bytes()))["cases"]


def differing_registers(case, requests):
    product = Product(case["info"])
    memories = product.allocate()
    product.run(memories)
    [submit] = requests.submits()
    rows = [row for row in case["tasks"]["rows"] if any(row)]
    tasks = np.frombuffer(submit["TASKS"], relocate.TASK, len(rows)).copy()
    bases = {name: each.contents.phys_addr for name, each in zip("ABC", memories, strict=True)}
    bases[case["commands"]["buffer"]] = int(tasks["regcmd_addr"][0])
    tasks["regcmd_addr"] -= tasks["regcmd_addr"][0]
    assert [list(row) for row in tasks.tolist()] == rows, case["info"]
    recorded = np.array([int(word, 16) for word in case["commands"]["words"]], np.uint64)
    words = np.frombuffer(submit["COMMANDS"], np.uint64, len(recorded)).copy()
    for name, indices in case["commands"]["addresses"].items():
        words[indices] -= np.uint64(bases[name] << 16)
    product.close(memories)
    return {int(word) & 0xFFFF for word in words[words != recorded]}


def check_commands(soc, allowed):
    """The vendor's pitch is wrong for other M, so those cases are left out."""
    requests = Trace()
    cases = [
        case
        for case in recorded_cases(soc)
        if case["info"]["native_layout"] and case["info"]["perf_layout"]
        if case["info"]["M"] == 1 or case["info"]["M"] % 4 == 0
    ]
    assert len(cases) == 12
    for case in cases:
        differing = differing_registers(case, requests)
        assert differing <= set(allowed), (case["info"], [hex(each) for each in differing])


def check_tasks_and_cores():
    requests = Trace()
    product = Product({"M": 1024, "K": 1024, "N": 256, "type": INT8} | layouts(0, 0))
    memories = product.allocate()
    for mask, counts in ((0, [8, 8, 8, 0, 0]), (7, [0, 0, 8, 8, 8])):
        assert lib.rknn_matmul_set_core_mask(product.handle, mask) == 0
        product.run(memories)
        [submit] = requests.submits()
        assert (submit["core_mask"], [count for _, count in submit["subcore_task"]]) == (
            mask,
            counts,
        )


def layouts(b, ac):
    return {"native_layout": b, "perf_layout": ac}


def shared_descriptor(size):
    if not os.path.exists("/dev/dma_heap/system"):
        fd = os.memfd_create("weights")
        os.ftruncate(fd, size)
        return fd
    return dma_buf(size)


def check_many_contexts(backend, b_layout):
    count, size = 2000, 32 * 32
    os.environ["RKNN_BACKEND"] = backend
    resource.setrlimit(resource.RLIMIT_NOFILE, (1024, 1024))
    info = {"M": 2, "K": 32, "N": 32, "type": INT8} | layouts(b_layout, 0)
    products = [Product(info) for _ in range(count)]
    a, _, result = products[0].allocate()
    c.memset(a.contents.virt_addr, 1, a.contents.size)
    fd = shared_descriptor(count * size)
    base = lib.rknn_create_mem_from_fd(products[0].handle, fd, None, count * size, 0).contents
    for number, product in enumerate(products):
        c.memset(base.virt_addr + number * size, number % 100, size)
        address = c.c_void_p(base.virt_addr)
        b = lib.rknn_create_mem_from_fd(product.handle, fd, address, size, number * size)
        product.run([a, b, result])
    for number, product in enumerate(products):
        assert lib.rknn_matmul_run(product.handle) == 0
        assert c.c_int32.from_address(result.contents.virt_addr).value == 32 * (number % 100)


class Matmul(unittest.TestCase):
    def test_attributes(self):
        recorded = json.loads((RECORDINGS / "io_attrs.json").read_text())
        self.assertEqual(len(recorded), 192)
        for case in recorded:
            with mock.patch.dict(os.environ, RKNN_SOC=case["soc"]):
                product = Product(case)
            ours = [as_recorded(attr) for attr in product.attrs]
            self.assertEqual(ours, [case[name] for name in "ABC"])
            product.close()

    def test_packed_b(self):
        for soc in ("rk3562", "rk3566", "rk3588"):
            cases = [case for case in recorded_cases(soc) if not case["info"]["native_layout"]]
            self.assertEqual(len(cases), 32)
            for case in cases:
                k, n, kind = (case["info"][name] for name in ("K", "N", "type"))
                b = (37 * np.arange(k * n) + 5) % 251 - 125
                b = b.astype(np.int8) if kind == INT8 else (b / 64).astype(np.float16)
                packed = c.create_string_buffer(b.nbytes)
                with mock.patch.dict(os.environ, RKNN_SOC=soc):
                    info = struct.pack("16i", 1, k, n, kind, *[0] * 12)
                    lib.rknn_B_normal_layout_to_native_layout(b.tobytes(), packed, k, n, info)
                hashes = [each["sha256"] for each in case["contents_at_submit"].values()]
                self.assertIn(hashlib.sha256(packed.raw).hexdigest(), hashes)

    def test_commands(self):
        on_board(check_commands, "rk3588", [], options="instant", traced=True)

    def test_commands_of_other_socs_differ_only_as_documented(self):
        reuse, prefetch, output = 0x1040, 0x1010, 0x4020
        for soc, allowed in (("rk3566", [reuse, output]), ("rk3562", [reuse, prefetch])):
            on_board(check_commands, soc, allowed, soc=soc, options="instant", traced=True)

    def test_rows_share_tasks_and_cores_share_columns(self):
        on_board(check_tasks_and_cores, options="instant", traced=True)

    def test_2000_contexts_with_1024_descriptors(self):
        on_board(check_many_contexts, "emulator", 0, options="no-heaps")
        for driver, b_layout in (("drm", 1), ("misc", 1), ("misc", 0), ("rocket", 1)):
            on_board(check_many_contexts, "npu", b_layout, driver=driver)


if __name__ == "__main__":
    unittest.main()
