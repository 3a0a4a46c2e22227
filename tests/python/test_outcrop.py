"""The outcrop module. numpy is the judge."""

import json
import os
import select
import unittest
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import tiny_onnx
from helpers import ANKLE_BOOT, DEMO, Case, demo_picture, noise
from numpy.testing import assert_allclose, assert_array_equal

import outcrop


class Models(Case):
    def test_the_demo_from_a_path_or_from_bytes(self):
        for source in (DEMO, str(DEMO), DEMO.read_bytes()):
            with self.logs():
                outputs = outcrop.load(source).run(demo_picture("boot").transpose(0, 3, 1, 2))
            self.assertEqual(outputs["probabilities"].dtype, np.float32)
            self.assertEqual(outputs["probabilities"].argmax(), ANKLE_BOOT)

    def test_the_schema(self):
        demo = outcrop.Model(DEMO)
        self.assertEqual((demo.format, demo.soc), ("rknn", "RK3588"))
        self.assertEqual(demo.inputs[0][:3], ("picture", np.int8, (1, 1, 28, 28)))
        self.assertAlmostEqual(demo.inputs[0].scale, 1 / 255)
        free = outcrop.Model(tiny_onnx.identity(self.folder / "free.onnx", [2, "length"]))
        self.assertEqual(free.outputs, [("y", np.float32, (2, "length"), 0, 0)])

    def test_devices_and_placement(self):
        self.assertIn(("emulator", "cpu"), [device[:2] for device in outcrop.devices()])
        model = outcrop.Model(DEMO)
        self.assertEqual({node.device for node in model.check("emulator")}, {"emulator"})
        refused = model.check("simulator")
        self.assertEqual({node.device for node in refused}, {None})
        self.assertTrue(all(node.reason for node in refused))
        with self.logs("ConvRelu"), self.assertRaisesRegex(outcrop.Error, "no NPU commands"):
            model.compile("simulator")
        placed = model.compile(["simulator"], cpu_fallback=True, preference="latency").placement()
        self.assertEqual((placed[0].op, placed[0].device), ("ConvRelu", "emulator"))

    def test_a_compilation_is_cached_and_saved(self):
        model = outcrop.Model(DEMO)
        first, second = (model.compile(cache_folder=self.folder / "cache") for _ in range(2))
        self.assertEqual((first.was_stored, second.was_stored), (False, True))
        first.save(self.folder / "saved")
        picture = noise(1, 1, 28, 28)
        assert_array_equal(
            outcrop.load(self.folder / "saved").run(picture)["probabilities"],
            second.instantiate().run(picture)["probabilities"],
        )

    def test_an_error_has_its_cause_and_its_code(self):
        with self.logs("truncated"), self.assertRaisesRegex(outcrop.Error, "truncated") as caught:
            outcrop.Model(DEMO.read_bytes()[:999])
        self.assertEqual(caught.exception.code, -6)
        with outcrop.Model(DEMO) as model:
            self.assertRaisesRegex(outcrop.Error, "low_power", model.compile, preference="fast")
        self.assertRaisesRegex(outcrop.Error, "is closed", model.compile)

    def test_a_trace_names_the_layers(self):
        with outcrop.trace(self.folder / "trace.json"):
            outcrop.load(DEMO).run(noise(1, 1, 28, 28))
        self.assertIn("MaxPool", json.dumps(json.loads((self.folder / "trace.json").read_text())))


class Runs(Case):
    def load(self, op, shapes, result_shape, *more, **options):
        path = self.folder / "model.onnx"
        return outcrop.load(tiny_onnx.write(path, op, shapes, result_shape, *more, **options))

    def test_inputs_by_name_or_in_order_and_of_any_form(self):
        instance = self.load("Sub", [[1, 3, 4, 5]] * 2, [1, 3, 4, 5])
        left, right = noise(1, 4, 5, 3).transpose(0, 3, 1, 2), noise(1, 3, 4, 5)
        forms = [left, left.copy(), left.astype(">f8"), np.asfortranarray(left), left.tolist()]
        for form in forms:
            for inputs in ([form, right], {"x1": right, "x0": form}):
                assert_array_equal(instance.run(inputs)["y"], left.astype(int) - right)

    def test_bad_inputs_leave_the_instance_usable(self):
        instance = self.load("Sub", [[2], [2]], [2])
        good = np.float32([3, 4])
        with self.logs("is [2], but the tensor is [3]"):
            for cause, inputs in {
                "but got 1 arrays": good,
                r"but got \['x0', 'z'\]": {"x0": good, "z": good},
                "is None": [good, None],
                "but the tensor is": [good, np.zeros(3)],
            }.items():
                self.assertRaisesRegex(outcrop.Error, cause, instance.run, inputs)
        assert_array_equal(instance.run([good, [1, 1]])["y"], [2, 3])

    def test_outputs_follow_the_free_axes_and_stay_the_callers(self):
        instance = self.load("Neg", [[2, "length"]], [2, "length"])
        inputs = [np.float32(noise(2, length)) for length in (3, 7, 3)]
        outputs = [instance.run(array)["y"] for array in inputs]
        instance.close()
        for array, output in zip(inputs, outputs, strict=True):
            assert_array_equal(output, -array)

    def test_integers_keep_their_type(self):
        for dtype, values in (("int64", [2**40 + 1, -7]), ("uint8", [255, 0]), ("bool", [1, 0])):
            output = self.load("Identity", [[2]], [2], dtype).run(np.array(values, dtype))["y"]
            self.assertEqual((output.dtype, output.tolist()), (dtype, values))

    def test_a_state_is_carried_until_it_is_reset_or_given(self):
        # The sum is the state, and its negative shows it.
        nodes = [("Add", ["x0", "x1"], "sum"), ("Neg", ["sum"], "y")]
        ports = {"x0": [1], "x1": [1]}, {"sum": [1], "y": [1]}
        instance = outcrop.load(tiny_onnx.write_graph(self.folder / "sums.onnx", nodes, *ports))
        instance.run([[50], [50]])
        instance.keep_state("sum", "x1")
        self.assertEqual([instance.run([[2]]) for _ in range(3)], [{"y": -2}, {"y": -4}, {"y": -6}])
        instance.reset()
        self.assertEqual(instance.run([[1]]), {"y": -1})
        self.assertEqual(instance.run({"x0": [1], "x1": [10]}), {"y": -11})
        self.assertEqual(instance.run([[1]]), {"y": -12})

    def test_a_started_run_has_its_own_inputs_and_a_descriptor(self):
        weights = np.float32(noise(256, 256))
        instance = self.load("MatMul", [[256, 256]], [256, 256], constant=weights)
        descriptors = len(os.listdir("/proc/self/fd"))
        array = np.eye(256, dtype=np.float32)
        with instance.start(array) as run:
            array[:] = 0
            self.assertEqual(select.select([run], [], [], 60)[0], [run])
            assert_allclose(run.result(timeout=0)["y"], weights)
        self.assertGreater(instance.timing().device_seconds, 0)
        instance.close()
        self.assertEqual(len(os.listdir("/proc/self/fd")), descriptors)

    def test_a_long_run_can_be_waited_for_cancelled_and_limited(self):
        # Seconds of work, of which each run here does a few layers.
        nodes = [("MatMul", [f"t{number}"] * 2, f"t{number + 1}") for number in range(2000)]
        ports = {"t0": [512, 512]}, {"t2000": [512, 512]}
        instance = outcrop.load(tiny_onnx.write_graph(self.folder / "long.onnx", nodes, *ports))
        run = instance.start(np.eye(512))
        self.assertRaises(TimeoutError, run.result, timeout=0.001)
        run.cancel()
        self.assertRaisesRegex(outcrop.Error, "cancelled", run.result)
        with self.logs("rknn_ext_run"), self.assertRaises(outcrop.Error) as caught:
            instance.run(np.eye(512), timeout=0.001)
        self.assertEqual(caught.exception.code, -2)

    def test_threads_that_share_an_instance_get_their_own_results(self):
        instance = self.load("Neg", [[1]], [1])
        with ThreadPoolExecutor(8) as pool:
            results = pool.map(lambda value: -instance.run([[value]])["y"][0], range(300))
            self.assertEqual(list(results), list(range(300)))


if __name__ == "__main__":
    unittest.main()
