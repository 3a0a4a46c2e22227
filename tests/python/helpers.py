"""What the tests of the Python packages share."""

import contextlib
import os
import subprocess
import sys
import tempfile
import textwrap
import unittest
from pathlib import Path

import numpy as np
from PIL import Image

from rknnlite.api import RKNNLite

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ["OUTCROP_BUILD"])
DEMO = ROOT / "demo" / "fashion.rknn"
ANKLE_BOOT = 9


def demo_picture(name):
    with Image.open(ROOT / "demo" / f"{name}.png") as picture:
        return np.array(picture).reshape(1, 28, 28, 1)


def noise(*shape):
    return np.random.default_rng(0).integers(0, 256, shape, np.uint8)


class Case(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    @contextlib.contextmanager
    def logs(self, *lines):
        """Standard error, the C library's too, must get just one line with each of these in it."""
        with tempfile.TemporaryFile("w+") as log:
            original = os.dup(2)
            os.dup2(log.fileno(), 2)
            try:
                yield
            finally:
                os.dup2(original, 2)
                os.close(original)
            log.seek(0)
            printed = log.read().splitlines()
        self.assertEqual(len(printed), len(lines), printed)
        for line, words in zip(printed, lines, strict=True):
            self.assertIn(words, line)

    def start(self, model, kind=RKNNLite, **options):
        runner = kind()
        with self.logs():
            self.assertEqual(runner.load_rknn(str(model)), 0)
            self.assertEqual(runner.init_runtime(**options), 0)
        self.addCleanup(runner.release)
        return runner

    def in_new_process(self, script, *arguments, **variables):
        """What the script printed. It must succeed, and leave standard error empty."""
        done = subprocess.run(
            [sys.executable, "-W", "error", "-c", textwrap.dedent(script), *arguments],
            env={**os.environ, **variables},
            cwd=self.folder,
            capture_output=True,
            text=True,
            timeout=120,
            check=False,
        )
        self.assertEqual((done.returncode, done.stderr), (0, ""))
        return done.stdout
