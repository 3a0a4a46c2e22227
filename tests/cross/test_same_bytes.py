"""Every instruction set and thread count gives the bytes of the plain C++ kernels.

The arguments are the command `rknn`, and settings like cortex-a53:neon. It runs beside the corpus.
"""

import os
import shlex
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

COMMAND, *SETTINGS = sys.argv[1:]
CASES = ["scrfd_500m_240_int8_rk3566", "ppocrv2_cls_rk3588", "mnist_cnn_rk3568"]


def outputs_of(case, cpu, isa, threads):
    with tempfile.TemporaryDirectory() as folder:
        files = [f"corpus/{case}/model.rknn", f"corpus/{case}/input_0.npy"]
        settings = {"QEMU_CPU": cpu, "RKNN_ISA": isa, "RKNN_THREADS": str(threads)}
        log = subprocess.run(
            [*shlex.split(COMMAND), "run", *files, "--output-dir", folder],
            env=os.environ | settings | {"RKNN_LOG_LEVEL": "2"},
            capture_output=True,
            text=True,
            check=True,
        ).stderr
        return log, [path.read_bytes() for path in sorted(Path(folder).iterdir())]


class SameBytes(unittest.TestCase):
    def test_real_models(self):
        settings = [setting.split(":") for setting in SETTINGS]
        for case in CASES:
            _, expected = outputs_of(case, settings[0][0], "scalar", 1)
            self.assertNotEqual(expected, [])
            for cpu, isa in settings:
                with self.subTest(case=case, cpu=cpu):
                    log, outputs = outputs_of(case, cpu, "", 3)
                    self.assertRegex(log, rf"\b{isa}\b")
                    self.assertTrue(outputs == expected)


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1])
