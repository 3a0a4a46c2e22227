"""Dynamic shapes, custom operators, queued runs and dumps on real files, on each backend."""

import ctypes as c
import json
import os
import tempfile
import unittest
from pathlib import Path

import numpy as np
from client import FAIL, MEM_SIZE, Case, RunExtend, are_equal, lib
from rig import BUILD, Trace, on_board

# isort: split
import rknn_client

DYNAMIC = "dynamic_scrfd_fp16_rk3566"
ALLOC_OUTSIDE = 0x10
CURRENT = {
    rknn_client.INPUT_ATTR: 14,
    rknn_client.OUTPUT_ATTR: 15,
    rknn_client.NATIVE_INPUT_ATTR: 16,
    rknn_client.NATIVE_OUTPUT_ATTR: 17,
}


class DynamicCase(Case):
    """After a selection, it asks the CURRENT_ queries in place of the plain ones."""

    queries = {}  # noqa: RUF012

    def attr(self, query, index):
        return super().attr(self.queries.get(query, query), index)

    def become(self, static):
        attr = static.attr(rknn_client.INPUT_ATTR, 0)
        self.call("rknn_set_input_shapes", 1, c.byref(attr))
        self.queries, self.inputs = CURRENT, static.inputs
        self.output_attrs = [
            self.attr(rknn_client.OUTPUT_ATTR, i) for i in range(self.output_count)
        ]


def static_cases(dynamic):
    return [Case(shapes["same_as"]) for shapes in dynamic.case["shapes"]]


def check_each_shape(flow, flags=0):
    with DynamicCase(DYNAMIC, flags) as dynamic:
        if flags == ALLOC_OUTSIDE:
            sizes = dynamic.query(MEM_SIZE, (c.c_uint32 * 32)())
            dynamic.call("rknn_set_weight_mem", lib.rknn_create_mem(dynamic.context, sizes[0]))
            dynamic.call("rknn_set_internal_mem", lib.rknn_create_mem(dynamic.context, sizes[1]))
        statics = static_cases(dynamic)
        expected = [static.infer(flow) for static in statics]
        assert are_equal(dynamic.infer(flow), expected[0])
        for number in (1, 0, 1, 1):
            dynamic.become(statics[number])
            assert are_equal(dynamic.infer(flow), expected[number]), number


def bytes_allocated(trace):
    """Since the last call."""
    events = map(json.loads, trace.file.readlines())
    return sum(event["size"] for event in events if event["op"] == "ALLOCATED")


def check_weights_are_shared():
    with DynamicCase(DYNAMIC) as dynamic:
        weights = dynamic.query(MEM_SIZE, (c.c_uint32 * 32)())[0]
        large, small = static_cases(dynamic)
        trace = Trace()
        bytes_allocated(trace)
        dynamic.become(small)
        assert 0 < bytes_allocated(trace) < weights
        dynamic.become(large)
        dynamic.become(small)
        assert bytes_allocated(trace) == 0


def check_plug_in():
    with Case("custom_op_dual_residual_rk3588") as case:
        assert case.try_run() == FAIL
        case.call("rknn_ext_load_custom_ops", bytes(BUILD / "examples"))
        x, y = (array.astype(np.float16).astype(np.float32) for array in case.inputs)
        alpha = alpha_of(case.folder / "model.rknn")
        for flow in case.flows():
            outputs = case.infer(flow)
            np.testing.assert_allclose(
                outputs, [x * alpha - y, y * alpha - x], rtol=1e-3, atol=1e-6
            )


def alpha_of(path):
    """The double behind the name in the node's BSON."""
    data = path.read_bytes()
    start = data.index(b"\x01value\0", data.index(b"\x03alpha\0")) + len(b"\x01value\0")
    return np.frombuffer(data, "<f8", 1, start)[0]


def check_queued_runs():
    with Case("lprnet_rk3588") as case:
        expected = case.infer()
        extend = RunExtend(non_block=1)
        case.call("rknn_run", c.byref(extend))
        case.call("rknn_wait", c.byref(extend))
        assert extend.frame_id == 2
        assert are_equal(case.infer(), expected)


def infer_from_stored_values():
    """An int8 input is not converted. The CPU and the NPU may round a conversion differently."""
    with Case("lprnet_rk3588") as case:
        case.inputs = [picture.view(np.int8) for picture in case.inputs]
        return case.infer()


def check_dumps():
    expected = infer_from_stored_values()
    with tempfile.TemporaryDirectory() as folder:
        os.environ.update(RKNN_LOG_LEVEL="5", RKNN_DUMP_DIR=folder)
        assert are_equal(infer_from_stored_values(), expected)
        dumps = sorted(Path(folder).iterdir())
        assert len(dumps) > 20 and dumps[0].name.startswith("000_InputOperator_")
        assert np.array_equal(np.load(dumps[-1]), expected[0])


BACKENDS = {"emulator": {"options": "no-node,no-device-tree,no-sysfs,no-heaps"}, "virtual NPU": {}}


class OnEachBackend(unittest.TestCase):
    def on_each(self, function, *arguments, **settings):
        for name, own in BACKENDS.items():
            with self.subTest(name):
                on_board(function, *arguments, **settings, **own)

    def test_each_shape_gives_the_static_result(self):
        for flow in ("general", "zero-copy"):
            self.on_each(check_each_shape, flow, soc="rk3566")

    def test_shapes_take_turns_in_the_callers_memory(self):
        on_board(check_each_shape, "zero-copy", ALLOC_OUTSIDE, soc="rk3566")

    def test_shapes_share_the_weights_on_the_npu(self):
        on_board(check_weights_are_shared, soc="rk3566", traced=True)

    def test_a_plug_in_supplies_the_operator(self):
        self.on_each(check_plug_in)

    def test_a_queued_run_ends_with_and_without_fences(self):
        for settings in ({}, {"options": "no-fences"}, {"driver": "rocket"}):
            on_board(check_queued_runs, **settings)

    def test_the_last_dump_is_the_output(self):
        self.on_each(check_dumps)


if __name__ == "__main__":
    unittest.main()
