"""Runs the rknn command as a user does."""

import json
import os
import subprocess
import tempfile
import unittest
from pathlib import Path

import numpy as np

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ["OUTCROP_BUILD"])
DEMO = ROOT / "demo"
MODEL = DEMO / "fashion.rknn"


def call(program, *arguments, **options):
    return subprocess.run(
        [BUILD / program, *arguments], capture_output=True, text=True, check=False, **options
    )


class Case(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def succeed(self, *arguments, **options):
        done = call("rknn", *arguments, **options)
        self.assertEqual((done.returncode, done.stderr), (0, ""))
        return done.stdout

    def report(self, *arguments, **options):
        return json.loads(self.succeed(*arguments, "--json", **options))

    def refuse(self, cause, *arguments):
        done = call("rknn", *arguments)
        self.assertEqual(done.returncode, 1)
        self.assertEqual(len(done.stderr.splitlines()), 1, done.stderr)
        self.assertIn(cause, done.stderr)

    def saved(self, array, name="input.npy"):
        (self.folder / name).parent.mkdir(exist_ok=True)
        np.save(self.folder / name, array)
        return self.folder / name

    def output(self, *arguments, index=0, **options):
        self.succeed("run", *arguments, "--output-dir", self.folder / "results", **options)
        return np.load(self.folder / "results" / f"output_{index}.npy")
