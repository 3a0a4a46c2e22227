"""The examples of dynamic shapes, custom operators, the pool and the extension API."""

import os
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

import numpy as np
from PIL import Image

BUILD = Path(os.environ["OUTCROP_BUILD"])
DEMO = Path(__file__).resolve().parents[2] / "demo"
DATA = Path(os.environ.get("RKNN_TEST_DATA", ""))
CLASSES = {"bag": "bag", "boot": "ankle boot", "dress": "dress", "trousers": "trousers"}


def lines_of(name, *arguments):
    return subprocess.check_output([BUILD / "examples" / name, *arguments], text=True).splitlines()


def nv12_frame(picture):
    """Twice as large, in the middle of a wide black frame."""
    grey = np.asarray(Image.open(picture).convert("L").resize((56, 56), Image.NEAREST))
    luma = np.pad(np.round(16 + grey * (219 / 255)).astype(np.uint8), ((0, 0), (2, 2)), "edge")
    return luma.tobytes() + bytes([128]) * (luma.size // 2)


class OwnModels(unittest.TestCase):
    def test_the_graph_finds_square_roots(self):
        self.assertEqual(lines_of("graph", "2", "144", "0.25"), ["1.41421", "12", "0.5"])

    def test_the_pool_keeps_the_order(self):
        names = list(CLASSES) * 3
        pictures = [DEMO / f"{name}.png" for name in names]
        lines = lines_of("pool", DEMO / "fashion.rknn", DEMO / "labels.txt", *pictures)
        self.assertEqual([line.split(": ")[1] for line in lines], [CLASSES[name] for name in names])

    def test_the_pipeline_classifies_nv12_frames(self):
        with tempfile.NamedTemporaryFile() as film:
            film.write(b"".join(nv12_frame(DEMO / f"{name}.png") for name in CLASSES))
            film.flush()
            model, labels = DEMO / "fashion.rknn", DEMO / "labels.txt"
            lines = lines_of("pipeline", model, labels, film.name, "60", "56")
        expected = [f"{name}; the second stage copied 0 bytes" for name in CLASSES.values()]
        self.assertEqual(lines, expected)


class RealModels(unittest.TestCase):
    def test_each_shape_runs(self):
        model = DATA / "corpus/dynamic_scrfd_fp16_rk3566/model.rknn"
        lines = lines_of("dynamic_shapes", model, DEMO / "bag.png")
        self.assertRegex(lines[0], "240x240: the first output has 1800 values")
        self.assertRegex(lines[1], "120x120: the first output has 450 values")

    def test_the_operator_runs_in_c_and_in_opencl(self):
        sys.path.append(str(Path(__file__).parents[1] / "boards"))
        from test_dynamic import alpha_of

        model = DATA / "corpus/custom_op_dual_residual_rk3588/model.rknn"
        x, y, alpha = np.arange(30), np.arange(1, 31), alpha_of(model)
        for target in ("cpu", "gpu"):
            outputs = np.loadtxt(lines_of("custom_operator", model, target))
            np.testing.assert_allclose(outputs, [x * alpha - y, y * alpha - x], rtol=1e-3)

    def test_the_stream_equals_runs_whose_state_is_passed_by_hand(self):
        sys.path.append(str(DATA / "tools"))
        import rknn_client

        model = DATA / "corpus/onnx_silero_vad/model.onnx"
        time = np.arange(512 * 12) / 16000
        voice = sum(np.sin(2 * np.pi * 140 * n * time) / n for n in range(1, 20)) * time * 20000
        samples = voice.astype("<i2")
        by_hand = rknn_client.Model(BUILD / "librknnrt.so", model.read_bytes())
        padded = np.pad(samples / 32768, (64, 0)).astype(np.float32)
        state, expected = np.zeros((2, 1, 128), np.float32), []
        for start in range(0, len(samples), 512):
            speech, state = by_hand.run([padded[None, start : start + 576], state])
            expected.append(speech.item())
        with tempfile.NamedTemporaryFile() as audio:
            samples.tofile(audio.name)
            lines = lines_of("streaming", model, audio.name, audio.name)
        self.assertGreater(np.ptp(expected), 0.01)
        np.testing.assert_allclose(
            [float(line.split()[2]) for line in lines], expected * 2, atol=1e-6
        )


if __name__ == "__main__":
    unittest.main()
