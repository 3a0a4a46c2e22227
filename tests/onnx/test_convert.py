"""rknn convert, and the other commands on an ONNX file, as a user runs them."""

import json
import os
import subprocess
import tempfile
import unittest
from pathlib import Path

import numpy as np

RKNN = Path(os.environ["OUTCROP_BUILD"]) / "rknn"
DEMO = Path(__file__).resolve().parents[2] / "demo"
MODEL = DEMO / "fashion.rknn"


class Convert(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.exported = self.folder / "model.onnx"
        self.call("convert", MODEL, self.exported)

    def call(self, *arguments, status=0):
        done = subprocess.run([RKNN, *arguments], capture_output=True, text=True, check=False)
        self.assertEqual(done.returncode, status, done.stderr)
        self.assertEqual(len(done.stderr.splitlines()), status, done.stderr)
        return done.stderr or done.stdout

    def test_the_export_takes_the_same_pictures_and_gives_the_same_scores(self):
        scores = []
        for model in (MODEL, self.exported):
            self.call("run", model, DEMO / "boot.png", "--output-dir", self.folder)
            scores.append(np.load(self.folder / "output_0.npy"))
        self.assertGreater(np.ptp(scores[0]), 0.5)
        np.testing.assert_allclose(scores[1], scores[0], atol=0.02 * np.ptp(scores[0]))

    def test_inputs_and_outputs_keep_their_names_shapes_mean_and_std(self):
        before, after = (json.loads(self.call("info", m, "--json")) for m in (MODEL, self.exported))
        for key in ("name", "shape", "layout", "mean", "std"):
            self.assertEqual(after["inputs"][0][key], before["inputs"][0][key])
        for key in ("name", "shape"):
            self.assertEqual(after["outputs"][0][key], before["outputs"][0][key])

    def test_info_describes_an_onnx_model_that_cannot_run(self):
        self.exported.write_bytes(self.exported.read_bytes().replace(b"Conv", b"Cone"))
        self.assertRegex(self.call("info", self.exported), r"Cone .*the operator is unknown")
        self.assertIn("(Cone)", self.call("run", self.exported, DEMO / "boot.png", status=1))

    def test_a_refusal_names_its_cause_and_writes_nothing(self):
        unknown, result = self.folder / "unknown.rknn", self.folder / "result.onnx"
        content = MODEL.read_bytes().replace(b"ConvRelu", b"ConvOdds")
        unknown.write_bytes(content)
        self.assertIn("(ConvOdds)", self.call("convert", unknown, result, status=1))
        self.assertIn("ONNX already", self.call("convert", self.exported, result, status=1))
        self.assertIn("the model itself", self.call("convert", unknown, unknown, status=1))
        self.assertIn("cannot write", self.call("convert", MODEL, result / "inside", status=1))
        self.assertFalse(result.exists())
        self.assertEqual(unknown.read_bytes(), content)


if __name__ == "__main__":
    unittest.main()
