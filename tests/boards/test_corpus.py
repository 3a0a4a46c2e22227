"""Real models on the simulator and on each driver, judged by the corpus's rule."""

import json
import os
import subprocess
import unittest
from unittest import mock

import numpy as np
from client import Case, are_equal, lib
from rig import BUILD, corpus_rows, model_path, on_board

# isort: split
import check_corpus
import run_registers
from rknn_client import Refused

NOT_RUN = {"open", "own-test", "packed"}
MASKS = {"rk3588": [1, 2, 4, 3, 0xFFFF], "rk3576": [1, 2, 0xFFFF]}


def names_where(holds):
    return [
        name
        for name, row in corpus_rows().items()
        if not name.startswith(("onnx_", "refuse_")) and not NOT_RUN & row["marks"] and holds(row)
    ]


def check_case(name, masks, has_all_flows=True):
    with Case(name) as case:
        flow, *other_flows = case.flows()
        outputs = case.infer(flow)
        case.judge(outputs)
        for mask in masks:
            # The oldest files refuse several cores, and test_traces.py checks which.
            assert lib.rknn_set_core_mask(case.context, mask) == 0 or mask in (3, 7)
            assert are_equal(case.infer(flow), outputs), f"{name} with the mask {mask}"
    for flow in other_flows if has_all_flows else []:
        with Case(name) as case:
            for ours, general in zip(case.infer(flow), outputs, strict=True):
                np.testing.assert_allclose(ours, general, rtol=1e-5, err_msg=name)


def check_cases(soc, masks):
    for name in names_where(lambda row: row["soc"] == soc and "miscompiled" not in row["marks"]):
        is_common = "first" in corpus_rows()[name]["marks"] or name.startswith("op_")
        check_case(name, masks if is_common else masks[-1:])
        with mock.patch.dict(os.environ, RKNN_BACKEND="simulator"):
            check_case(name, [], has_all_flows=is_common)


def check_first_cases():
    for name in names_where(lambda row: row["soc"] == "rk3588" and "first" in row["marks"]):
        check_case(name, [2, 7])


def all_socs():
    return sorted({corpus_rows()[name]["soc"] for name in names_where(lambda row: True)})


class VirtualNpu(unittest.TestCase):
    def test_each_soc_with_its_usual_driver_and_on_the_simulator(self):
        self.assertGreaterEqual(len(all_socs()), 8)
        for soc in all_socs():
            with self.subTest(soc):
                on_board(check_cases, soc, MASKS.get(soc, []), soc=soc)


class OtherDrivers(unittest.TestCase):
    def test_rk3588(self):
        for driver in ("misc", "rocket"):
            with self.subTest(driver):
                on_board(check_first_cases, driver=driver)


class Simulator(unittest.TestCase):
    def setUp(self):
        self.enterContext(mock.patch.dict(os.environ, RKNN_BACKEND="simulator"))

    def test_cores_run_in_step(self):
        check_case("ppocrv4_det_rk3588", [3])  # In one node its cores read each other's results.

    def test_it_is_wrong_where_the_compiler_is(self):
        names = names_where(lambda row: "miscompiled" in row["marks"])
        self.assertEqual(len(names), 2)
        for name in names:
            with Case(name) as case, self.assertRaisesRegex(AssertionError, "error"):
                case.judge(case.infer())

    def test_an_unknown_register_value_is_refused(self):
        with Case("multi_input_rk3562") as case, self.assertRaises(Refused):
            case.infer()

    def test_int8_results_are_those_of_the_numpy_model(self):
        names = names_where(lambda row: row["name"].startswith("op_") and row["type"] == "int8")
        self.assertGreater(len(names), 40)
        for name in names:
            with self.subTest(name), Case(name) as case:
                expected = run_registers.run(model_path(name), case.inputs)
                outputs = case.infer(case.flows()[0])
                for ours, theirs, attr in zip(outputs, expected, case.output_attrs, strict=True):
                    np.testing.assert_allclose(ours, theirs, atol=attr.scale / 2)


def layers_of(name):
    command = [BUILD / "rknn", "info", model_path(name), "--layers", "--json"]
    return json.loads(subprocess.check_output(command))["layers"]


class Fallback(unittest.TestCase):
    def test_any_operator_can_run_on_the_simulator(self):
        tried = set()
        for name in names_where(lambda row: "first" in row["marks"]):
            for op in {layer["op"] for layer in layers_of(name) if layer["target"] == "NPU"}:
                with self.subTest(name, op=op), mock.patch.dict(os.environ, RKNN_SIMULATE=op):
                    if "simulator" not in (layer["runs_on"] for layer in layers_of(name)):
                        self.assertIn(op, ("Reshape", "Transpose", "Concat", "Split"))
                        continue
                    tried.add(op)
                    with Case(name) as case:
                        case.judge(case.infer(case.flows()[0]))
        self.assertGreater(len(tried), 15)

    def test_lstm_needs_no_word(self):
        for name in names_where(lambda row: "registers" in row["marks"]):
            for layer in layers_of(name):
                if layer["op"].endswith(("LSTM", "Conv")):
                    self.assertEqual(layer["runs_on"] == "simulator", "LSTM" in layer["op"])
            with Case(name) as case:
                flow = case.flows()[0]
                outputs = case.infer(flow)
                self.assertTrue(are_equal(case.infer(flow), outputs))
            with mock.patch.dict(os.environ, RKNN_BACKEND="simulator"), Case(name) as case:
                self.assertLess(check_corpus.distance(outputs, case.infer(flow)), 0.2)


if __name__ == "__main__":
    unittest.main()
