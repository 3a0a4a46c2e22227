"""The camera example on raw video files, and the example of shared memory, under RKNN_CHECK."""

import os
import re
import tempfile
import unittest

import numpy as np
from helpers import BUILD, DEMO, call

# In BT.601's own numbers: 75% red, and mid grey.
RED_YUV, GREY_YUV = (65, 100, 212), (126, 128, 128)


def example(name, *arguments):
    return call(f"examples/{name}", *arguments, env=os.environ | {"RKNN_CHECK": "fatal"})


def frame(layout, width, height, red_bar):
    red, grey = ((191, 0, 0), (128, 128, 128)) if layout == "rgb" else (RED_YUV, GREY_YUV)
    pixels = np.full((height, width, 3), grey, np.uint8)
    pixels[:, red_bar * width // 8 : (red_bar + 1) * width // 8] = red
    if layout == "nv12":
        return pixels[..., 0].tobytes() + pixels[::2, ::2, 1:].tobytes()
    if layout == "yuyv":
        return pixels[:, ::2, [0, 1, 0, 2]].tobytes()
    return pixels.tobytes()


class Examples(unittest.TestCase):
    def film(self, video, *options):
        with tempfile.NamedTemporaryFile() as file:
            file.write(video)
            file.flush()
            return example("camera", BUILD / "bars.rknn", file.name, *options)

    def test_the_camera_follows_a_moving_bar(self):
        bars = [3, 0, 7, 1, 5, 2]
        for layout, width, height, way in (
            ("rgb", 640, 360, "with no copy"),
            ("rgb", 160, 90, "converted"),
            ("nv12", 1280, 720, "converted"),
            ("yuyv", 640, 360, "converted"),
        ):
            video = b"".join(frame(layout, width, height, bar) for bar in bars)
            done = self.film(video, "--format", layout, "--size", f"{width}x{height}")
            self.assertEqual((done.returncode, done.stderr), (0, ""))
            self.assertIn(way, done.stdout)
            results = re.findall(r"class (\d) ([\d.]+)", done.stdout)
            self.assertEqual([int(bar) for bar, _ in results], bars)
            np.testing.assert_allclose([float(score) for _, score in results], 0.75, atol=0.02)
            self.assertRegex(done.stdout, r"6 frames, [\d.]+ frames/s, mean latency [\d.]+ ms")

    def test_the_camera_refuses_a_file_of_another_size(self):
        done = self.film(frame("rgb", 64, 36, 0))
        self.assertEqual(done.returncode, 1)
        self.assertIn("--size", done.stderr)

    def test_two_models_share_their_internal_memory(self):
        done = example(
            "shared_memory", BUILD / "bars.rknn", DEMO / "fashion.rknn", DEMO / "bag.png"
        )
        self.assertEqual((done.returncode, done.stderr), (0, ""))
        self.assertRegex(done.stdout.splitlines()[-1], "^class 8: ")


if __name__ == "__main__":
    unittest.main()
