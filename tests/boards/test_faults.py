"""Each fault of a board has its code and its one line, and leaves nothing behind."""

import itertools
import json
import os
import subprocess
import unittest

import client
import numpy as np
from client import Case, are_equal, try_init
from rig import BUILD, DRIVERS, Trace, board, model_path, on_board

# isort: split
import check_corpus
from rknn_client import Refused

MODEL = "lprnet_rk3588"


def check_refusal(name, code):
    assert try_init(name)[0] == code


def check_it_runs(name):
    with Case(name) as case:
        case.judge(case.infer(case.flows()[-1]))


class Leftovers:
    def __enter__(self):
        self.requests = Trace()
        self.fds = sorted(os.listdir("/proc/self/fd"))

    def __exit__(self, *_):
        self.requests.take()
        assert not self.requests.buffers
        assert sorted(os.listdir("/proc/self/fd")) == self.fds


def inject(fault):
    os.environ["VIRTUAL_NPU_FAULT"] = fault


def check_timeouts():
    with Leftovers(), Case(MODEL) as case:
        expected = case.infer()
        inject("timeout:2")
        assert case.try_run() == client.TIMEOUT
        assert are_equal(case.infer(), expected)


def check_each_allocation_fails(flow):
    with Case(MODEL) as case:
        expected = case.infer(flow)
    with Leftovers():
        for number in itertools.count(1):
            inject(f"no-memory:{number}+")
            code, handle = try_init(MODEL)
            if code == 0:
                break
            assert code == client.MALLOC_FAIL
        assert number > 4
        with Case(MODEL, handle=handle) as case:
            try:
                assert are_equal(case.infer(flow), expected)
            except Refused as refusal:
                assert str(refusal).endswith(str(client.MALLOC_FAIL))
            inject("")
            assert are_equal(case.infer(flow), expected)


def check_each_request_is_interrupted():
    requests = Trace()
    with Case("multi_input_rk3588") as case:
        expected = case.infer()
    for number in range(1, len(requests.take()) + 2):
        inject(f"interrupt:{number}")
        with Case("multi_input_rk3588") as case:
            assert are_equal(case.infer(), expected)


def check_the_device_goes():
    with Leftovers(), Case(MODEL) as case:
        case.infer()
        inject("gone:3")
        assert case.try_run() == client.DEVICE_UNAVAILABLE
        assert case.try_run() == client.DEVICE_UNAVAILABLE


class Faults(unittest.TestCase):
    def refuse(self, code, words, name=MODEL, **settings):
        log = on_board(check_refusal, name, code, **settings)
        self.assertEqual(len(log.splitlines()), 1, log)
        self.assertRegex(log, words)

    def test_a_model_for_another_soc(self):
        for options in ("", "no-device-tree", "no-device-tree,no-sysfs"):
            words = "for RK3588, but this board is RK356.; convert"
            self.refuse(client.PLATFORM_UNMATCH, words, soc="rk3568", options=options)
        hidden = {"soc": "rk3576", "options": "no-device-tree,no-sysfs"}
        self.refuse(client.PLATFORM_UNMATCH, "another hardware version", **hidden)

    def test_a_driver_that_is_too_old(self):
        self.refuse(client.DEVICE_UNMATCH, "version 0.4.2; install", version="0.4.2")

    def test_no_node(self):
        self.refuse(client.DEVICE_UNAVAILABLE, "has the driver.*--device", options="no-node")
        self.refuse(client.DEVICE_UNAVAILABLE, "load the rknpu", options="no-node,no-sysfs")
        only_display = "no-node,no-sysfs,display"
        self.refuse(client.DEVICE_UNAVAILABLE, r"other drivers.*\(rockchip\)", options=only_display)

    def test_no_permission(self):
        for driver, node in zip(DRIVERS, ("renderD128", "rknpu", "accel0"), strict=True):
            words = f"{node}.*Permission denied; add the user"
            self.refuse(client.DEVICE_UNAVAILABLE, words, driver=driver, options="no-permission")

    def test_boards_that_only_look_wrong(self):
        for settings in (
            {"options": "display,no-sysfs,no-device-tree,no-heaps"},
            {"options": "no-sysfs,no-device-tree", "driver": "rocket"},
            {"options": "no-iommu"},
            {"version": "0.8.2"},
            {"version": "0.8.2", "driver": "misc"},
            {"version": "0.7.2", "driver": "misc"},
        ):
            self.assertEqual(on_board(check_it_runs, MODEL, **settings), "")
        on_board(check_it_runs, "quadruped_policy_rk3576", soc="rk3576", options="no-device-tree")
        on_board(check_it_runs, "retinaface_320_rk3562", soc="rk3562", version="0.8.8")

    def test_the_context_works_again_after_a_timeout(self):
        for driver in DRIVERS:
            log = on_board(check_timeouts, driver=driver, traced=True)
            self.assertRegex(
                log, r"^E RKNN: .*did not finish in \d+ ms \(ETIMEDOUT\); run again.*\n$"
            )
            self.assertEqual("node '" in log, driver == "drm")

    def test_failed_allocations(self):
        for driver, flow in itertools.product(DRIVERS, ("general", "zero-copy")):
            log = on_board(check_each_allocation_fails, flow, driver=driver, traced=True)
            self.assertIn("cannot allocate", log)

    def test_signals_are_no_fault(self):
        for driver in DRIVERS:
            log = on_board(check_each_request_is_interrupted, driver=driver, traced=True)
            self.assertEqual(log, "")

    def test_a_device_that_goes(self):
        for driver in DRIVERS:
            self.assertIn("is gone", on_board(check_the_device_goes, driver=driver, traced=True))


def rknn(*arguments, code=0, **settings):
    done = subprocess.run(
        [BUILD / "rknn", *arguments, "--json"],
        env=board(**settings) if settings else None,
        capture_output=True,
        check=False,
    )
    assert done.returncode == code, done.stderr
    return json.loads(done.stdout)


class Commands(unittest.TestCase):
    def test_devices(self):
        found = rknn("devices", soc="rk3576", options="display")
        self.assertEqual((found["soc"], found["cores"], found["problems"]), ("RK3576", 2, []))
        self.assertEqual((found["node"], found["driver_version"]), ("/dev/dri/renderD129", "0.9.8"))
        self.assertEqual([device["name"] for device in found["devices"]][:1], ["npu"])
        self.assertIn({"path": "/dev/dma_heap/system", "state": "ok"}, found["heaps"])
        problems = str(rknn("devices", options="no-permission,no-heaps")["problems"])
        self.assertRegex(problems, "add the user to the group.*no dma-buf heap")

    def test_selftest(self):
        report = rknn("selftest", model_path(MODEL), soc="rk3588")
        masks = [run["core_mask"] for run in report["runs"] if run["backend"] == "npu"]
        self.assertEqual((masks, report["inexact_layers"]), ([0, 1, 2, 3, 4, 7], []))
        self.assertRegex(report["verdict"], "^passed")
        report = rknn("selftest", model_path(MODEL), code=1, options="instant")
        self.assertIn("differs from the simulator", str(report["problems"]))
        self.assertRegex(report["first_wrong_layer"], "^Conv")

    def test_compare_names_the_compilers_fault(self):
        for name in ("bcresnet_simplified_rk3588", "bcresnet_part_sub_after_block0_rk3588"):
            files = model_path(name), model_path(name).with_name("input_0.npy")
            report = rknn("compare", *files, "--backend", "simulator", "--max-error", "0.1", code=1)
            self.assertRegex(report["first_wrong_layer"], r"Add_AddRelu \(AddRelu\)")

    def test_compare_with_the_source(self):
        folder = next(model_path(MODEL).parents[1].glob("retinaface_320_*/source.onnx")).parent
        files = folder / "model.rknn", folder / "input_0.npy", "--source", folder / "source.onnx"
        report = rknn("compare", *files)
        with Case(folder.name) as case:
            expected = [np.load(folder / output["file"]) for output in case.case["outputs"]]
            error = check_corpus.distance(case.infer(), expected)
        self.assertAlmostEqual(report["worst_output_error"], error, delta=error / 5)
        self.assertGreater(len(report["layers"]), 20)
        strict = rknn("compare", *files, "--max-error", str(error / 2), code=1)
        self.assertNotEqual(strict["first_wrong_layer"], "none")

    def test_compare_finds_nothing_in_a_sound_model(self):
        files = model_path(MODEL), model_path(MODEL).with_name("input_0.npy")
        for backend in ("simulator", "npu"):
            report = rknn(
                "compare", *files, "--backend", backend, "--max-error", "0.1", soc="rk3588"
            )
            self.assertEqual(report["first_wrong_layer"], "none")
            self.assertGreater(len(report["layers"]), 20)


if __name__ == "__main__":
    unittest.main()
