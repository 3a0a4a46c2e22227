"""Memory, contexts and runs on the virtual NPU, which shows a missing sync as a wrong result."""

import ctypes as c
import os
import select
import threading
import unittest

import client
import numpy as np
from client import Case, RunExtend, are_equal, lib
from rig import DRIVERS, LIBRARY, Trace, dma_buf, model_path, on_board

# isort: split
import rknn_client
from rknn_file import Table

SMALL = "multi_input_rk3588"
COLLECT_PERF, ALLOC_OUTSIDE, FENCE_IN, FENCE_OUT = 0x8, 0x10, 0x40, 0x80
KEEP_PRIORITY, NO_INPUT_FLUSH, NO_OUTPUT_FLUSH, NO_CONTEXT = 0x2000, 0x4000, 0x8000, 0x20000
UNCACHED = 2
SET_NICE = 19
TASK_BUFFER_FLAGS = 11


def from_heap(case, size, offset=0):
    """Memory as a camera gives it: a dma-buf that the runtime did not allocate."""
    return lib.rknn_create_mem_from_fd(case.context, dma_buf(offset + size), None, size, offset)


def from_memfd(case, size):
    fd = os.memfd_create("frame")
    os.ftruncate(fd, size)
    return lib.rknn_create_mem_from_fd(case.context, fd, None, size, 0)


ALLOCATORS = {
    "own": lambda case, size: lib.rknn_create_mem(case.context, size),
    "uncached": lambda case, size: lib.rknn_create_mem2(
        case.context, c.c_uint64(size), c.c_uint64(UNCACHED)
    ),
    "no context": lambda _, size: lib.rknn_create_mem2(
        c.c_uint64(0), c.c_uint64(size), c.c_uint64(NO_CONTEXT)
    ),
    "heap": from_heap,
    "heap at an offset": lambda case, size: from_heap(case, size, 4160),
    "heap at an odd offset": lambda case, size: from_heap(case, size, 3),
    "memfd": from_memfd,
}


def address_of(memory):
    return memory.contents.virt_addr + memory.contents.offset


class Binding:
    """Memory for all inputs and the output, in their native layouts.

    The tasks of SMALL write twice as much as its output holds, so with less room that is copied.
    """

    def __init__(self, case, allocate=ALLOCATORS["own"], room=2):
        self.case = case
        self.attrs = [case.attr(rknn_client.NATIVE_INPUT_ATTR, i) for i in range(case.input_count)]
        for attr in self.attrs:
            attr.type = rknn_client.TYPES.index("uint8")
        self.attrs.append(case.attr(rknn_client.NATIVE_OUTPUT_ATTR, 0))
        self.memories = [allocate(case, attr.size_with_stride * room) for attr in self.attrs]

    def bind(self):
        for memory, attr in zip(self.memories, self.attrs, strict=True):
            self.case.call("rknn_set_io_mem", memory, c.byref(attr))
        return self

    def write(self, arrays):
        for memory, array in zip(self.memories, arrays, strict=False):
            c.memmove(address_of(memory), array.tobytes(), array.nbytes)

    def sync(self, memories, direction):
        for memory in memories:
            self.case.call("rknn_mem_sync", memory, direction)

    def read(self):
        data = c.string_at(address_of(self.memories[-1]), self.attrs[-1].size_with_stride)
        return rknn_client._from_native(data, self.attrs[-1], self.case.output_attrs[0])

    def infer(self, arrays):
        self.write(arrays)
        self.case.call("rknn_run", None)
        return self.read()

    def destroy(self):
        for memory in self.memories:
            self.case.call("rknn_destroy_mem", memory)


def frames_and_results():
    with Case(SMALL) as case:
        case.judge(case.infer())
        frames = [case.inputs, [255 - array for array in case.inputs]]
        return frames, [case.run(frame)[0] for frame in frames]


def is_close(ours, expected):
    return np.allclose(ours, expected, rtol=1e-5)


def check_all_kinds_of_memory():
    frames, results = frames_and_results()
    with Case(SMALL) as case:
        for kind, allocate in ALLOCATORS.items():
            pair = [Binding(case, allocate), Binding(case, allocate, room=1)]
            for turn in range(4):
                frame = (turn + turn // 2) % 2
                assert is_close(pair[turn % 2].bind().infer(frames[frame]), results[frame]), kind
            for binding in pair:
                binding.destroy()


def check_binding_again_is_cheap():
    requests = Trace()
    with Case(SMALL) as case:
        pair = [Binding(case, from_heap).bind(), Binding(case, from_heap).bind()]
        case.call("rknn_run", None)
        commands = requests.submits()[0]["COMMANDS"]
        case.call("rknn_set_io_mem", pair[0].memories[0], c.byref(pair[0].attrs[0]))
        case.call("rknn_run", None)
        ours = requests.take()
        syncs = ["DMA_BUF_SYNC"] * 2
        names = [each["op"] for each in ours]
        assert names == [*syncs, "MEM_SYNC", "SUBMIT", "DMA_BUF_SYNC"], names
        # One word for each of the three cores' copies of the commands has changed.
        before, after = (np.frombuffer(each, np.uint64) for each in (commands, ours[3]["COMMANDS"]))
        assert np.count_nonzero(before != after) == 3


def check_syncs_left_to_the_caller():
    frames, results = frames_and_results()
    with Case(SMALL, NO_INPUT_FLUSH | NO_OUTPUT_FLUSH) as case:
        binding = Binding(case).bind()
        *inputs, output = binding.memories
        for frame, syncs_inputs, expected in ((0, True, 0), (1, False, 0), (1, True, 1)):
            binding.write(frames[frame])
            binding.sync(inputs if syncs_inputs else [], client.TO_DEVICE)
            case.call("rknn_run", None)
            assert not is_close(binding.read(), results[expected])
            binding.sync([output], client.FROM_DEVICE)
            assert is_close(binding.read(), results[expected])


def check_a_buffer_that_is_imported_twice():
    frames, results = frames_and_results()
    with Case(SMALL) as case:
        first = Binding(case, from_heap).bind()
        fds = iter(memory.contents.fd for memory in first.memories)

        def wrap(case, size):
            return lib.rknn_create_mem_from_fd(case.context, next(fds), None, size, 0)

        second = Binding(case, wrap).bind()
        first.destroy()
        assert is_close(second.infer(frames[1]), results[1])


def check_outside_memory():
    name = "lprnet_rk3588"
    with Case(name) as case:
        expected = case.infer()
    for allocate in (ALLOCATORS["own"], from_heap, from_memfd):
        with Case(name, ALLOC_OUTSIDE) as case:
            weights, internal = case.query(client.MEM_SIZE, (c.c_uint32 * 16)())[:2]
            memories = allocate(case, weights), allocate(case, internal)
            case.call("rknn_set_weight_mem", memories[0])
            case.call("rknn_set_internal_mem", memories[1])
            assert are_equal(case.infer(), expected)
            is_used = [any(c.string_at(address_of(each), 1 << 16)) for each in memories]
            assert is_used == [True, True] or allocate != ALLOCATORS["own"], is_used


def check_duplicates_in_parallel(shares_weights):
    requests = Trace()
    first = Case("lprnet_rk3588")
    expected = first.infer()
    weights = first.query(client.MEM_SIZE, (c.c_uint32 * 16)())[0]
    requests.take()
    others = [first.duplicate() for _ in range(2)]
    first.close()
    sizes = [request.get("size", 0) for request in requests.take()]
    assert (max(sizes) < weights) == shares_weights
    results = []
    threads = [
        threading.Thread(target=lambda case=case: results.extend(case.infer() for _ in range(3)))
        for case in others
    ]
    for step in (threading.Thread.start, threading.Thread.join):
        for thread in threads:
            step(thread)
    assert len(results) == 6 and all(are_equal(result, expected) for result in results)


def check_domains():
    """Each of these domains has room for one such model."""
    requests = Trace()
    cases = [Case("mobilenetv2_rk3588") for _ in range(3)]
    requests.take()
    assert {domain for domain, _ in requests.buffers} == {0, 1, 2}
    expected = cases[0].infer()[0]
    binding = Binding(cases[2], from_heap).bind()
    assert is_close(binding.infer(cases[2].inputs), expected)
    assert is_close(cases[1].infer()[0], expected)
    assert [submit["domain"] for submit in requests.submits()][-1] == 1


def with_batch(name, size):
    """No RK3588 file of the corpus has a batch, but that is only one digit in a file."""
    header, batch_slot = 0x40, 14
    data = bytearray(model_path(name).read_bytes())
    digit = Table.root(memoryview(data)[header:]).vector(batch_slot, "u1")
    assert bytes(digit) in (b"0", b"1")
    digit[0] = ord(str(size))
    return bytes(data)


def check_batches(name, uses_all_cores):
    requests = Trace()
    with Case(name) as case:
        frames = [[np.roll(array, shift, axis=1) for array in case.inputs] for shift in range(5)]
        expected = np.concatenate([case.run(frame)[0] for frame in frames])
    inputs = [np.concatenate(arrays) for arrays in zip(*frames, strict=True)]
    for flow, cores in (("run", None), ("run_zero_copy", None), ("run", 2)):
        model = rknn_client.Model(LIBRARY, with_batch(name, len(frames)))
        if cores:
            model.call("rknn_set_batch_core_num", cores)
        requests.take()
        assert is_close(getattr(model, flow)(inputs)[0], expected)
        task_buffers = [each for each in requests.take() if each.get("flags") == TASK_BUFFER_FLAGS]
        assert 1 + len(task_buffers) == ((cores or 3) if uses_all_cores else 1)
        model.close()


def check_fences(has_fences):
    requests = Trace()
    with Case(SMALL, FENCE_IN | FENCE_OUT) as case:
        before = os.eventfd(0)
        assert case.try_run(RunExtend(timeout_ms=20, fence_fd=before)) == client.TIMEOUT
        assert not requests.submits()
        threading.Timer(0.02, os.eventfd_write, (before, 1)).start()
        extend = RunExtend(fence_fd=before)
        assert case.try_run(extend) == 0
        assert extend.fence_fd != before and select.select([extend.fence_fd], [], [], 0)[0]
        assert (requests.submits()[-1]["flags"] & 0x10 != 0) == has_fences


def check_queries():
    requests = Trace()
    with Case("lprnet_rk3588", COLLECT_PERF) as case:
        assert SET_NICE in [request.get("action") for request in requests.take()]
        case.judge(case.infer())
        assert case.query(client.SDK_VERSION, (c.c_char * 512)())[256:262] == b"0.9.3\0"
        assert case.query(client.PERF_RUN, c.c_int64()).value > 0
        report = c.string_at(*case.query(client.PERF_DETAIL, (c.c_uint64 * 2)())).decode()
        rows = [line.split() for line in report.splitlines() if line[:1].isdigit()]
        timed = [row for row in rows if row[3] == "NPU" and int(row[7]) > 0]
        assert len(timed) == len(requests.submits()) > 10
        assert "CPU" in [row[3] for row in rows]
    with Case(SMALL, KEEP_PRIORITY):
        assert SET_NICE not in [request.get("action") for request in requests.take()]


class Contexts(unittest.TestCase):
    def test_all_kinds_of_memory(self):
        for driver in DRIVERS:
            on_board(check_all_kinds_of_memory, driver=driver)

    def test_binding_again_patches_only_its_words(self):
        on_board(check_binding_again_is_cheap, traced=True)

    def test_the_caller_can_take_over_the_syncs(self):
        for driver in DRIVERS:
            on_board(check_syncs_left_to_the_caller, driver=driver)

    def test_a_buffer_outlives_its_first_import(self):
        for driver in DRIVERS:
            on_board(check_a_buffer_that_is_imported_twice, driver=driver)

    def test_weights_and_internal_memory_from_outside(self):
        for driver in DRIVERS:
            on_board(check_outside_memory, driver=driver)

    def test_duplicates_share_weights_and_run_in_parallel(self):
        for driver in DRIVERS:
            on_board(check_duplicates_in_parallel, driver != "rocket", driver=driver, traced=True)

    def test_models_that_fill_a_domain_go_to_the_next(self):
        on_board(check_domains, domain_mb=8, traced=True)

    def test_a_batch_runs_on_several_cores(self):
        for name in ("lprnet_rk3588", "sesr_x4_rk3588"):
            on_board(check_batches, name, True, traced=True)
        on_board(check_batches, "lprnet_rk3588", False, driver="rocket", traced=True)

    def test_fences(self):
        on_board(check_fences, True, traced=True)
        on_board(check_fences, False, options="no-fences", traced=True)

    def test_versions_and_times(self):
        on_board(check_queries, version="0.9.3", traced=True)


if __name__ == "__main__":
    unittest.main()
