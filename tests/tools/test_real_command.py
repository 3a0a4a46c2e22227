"""The rknn command on real models: a dynamic one, a small SoC's, and one with a custom operator."""

import unittest
from pathlib import Path

import numpy as np
import plugins
from helpers import BUILD, Case
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

CORPUS = Path("corpus").resolve()


class DynamicShapes(Case):
    model = CORPUS / "dynamic_scrfd_fp16_rk3566" / "model.rknn"

    def test_info_lists_the_sets(self):
        sets = [{"set": 0, "input_0": [1, 240, 240, 3]}, {"set": 1, "input_0": [1, 120, 120, 3]}]
        self.assertEqual(self.report("info", self.model)["shape_sets"], sets)
        self.assertRegex(self.succeed("info", self.model), r"\n  1 +\[1, 120, 120, 3\]\n")

    def test_an_array_selects_its_set_and_gives_the_static_result(self):
        for size in (120, 240):
            static = CORPUS / f"scrfd_500m_{size}_fp16_rk3566"
            expected = self.output(static / "model.rknn", static / "input_0.npy")
            nchw = self.saved(np.load(static / "input_0.npy").transpose(0, 3, 1, 2))
            for path in (static / "input_0.npy", nchw):
                assert_array_equal(self.output(self.model, path), expected)
        unlisted = self.saved(np.zeros((1, 60, 60, 3)))
        self.refuse("takes [1, 240, 240, 3] or [1, 120, 120, 3]", "run", self.model, unlisted)

    def test_each_picture_takes_the_nearest_set_unless_one_is_named(self):
        for name, size in {"a": (100, 150), "b": (640, 480), "c": (20, 20)}.items():
            Image.new("RGB", size).save(self.folder / f"{name}.png")
        for options, anchors in (([], [450, 1800, 450]), (["--shape-set", "1"], [450] * 3)):
            runs = self.report("run", self.model, self.folder, *options)["runs"]
            self.assertEqual([run["outputs"][0]["shape"][0] for run in runs], anchors)
        layers = self.report("bench", self.model, "--shape-set", "1", "--runs", "1")["layers"]
        self.assertIn("120,120", layers[0]["inputs"] + layers[0]["outputs"])
        self.refuse("its last is 1", "bench", self.model, "--shape-set", "2")


class SmallSocs(Case):
    def test_the_arrays_of_a_folder_may_differ_in_type(self):
        case = CORPUS / "op_conv_squeeze_transpose_rv1103"
        for name, dtype in {"a": np.uint8, "b": np.float32, "c": np.uint8}.items():
            self.saved(np.load(case / "input_0.npy").astype(dtype), f"{name}.npy")
        runs = self.report("run", case / "model.rknn", self.folder)["runs"]
        best = [run["outputs"][0]["top"][0]["index"] for run in runs]
        self.assertEqual(best, [best[0]] * 3)


class Plugins(Case):
    case = CORPUS / "custom_op_dual_residual_rk3588"
    arguments = [case / "model.rknn", case / "input_0.npy", case / "input_1.npy"]

    def test_a_plugin_supplies_the_missing_operator(self):
        self.refuse("cstDualResidual", "run", *self.arguments)
        plugin = plugins.difference_and_sum(self.folder, "cstDualResidual")
        x, y = map(np.load, self.arguments[1:])
        for index, expected in enumerate((x - y, x + y)):
            arguments = ["--plugin", plugin.name, *self.arguments]
            assert_allclose(
                self.output(*arguments, index=index, cwd=self.folder), expected, 0, 0.01
            )
        self.succeed("bench", *self.arguments, "--plugin", plugin, "--runs", "1")

    def test_other_files_are_refused(self):
        run = ["run", *self.arguments, "--plugin"]
        self.refuse("cannot load the plug-in", *run, self.folder / "missing.so")
        self.refuse("export get_rknn_custom_op", *run, BUILD / "librknnrt.so")


if __name__ == "__main__":
    unittest.main()
