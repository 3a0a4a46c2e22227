"""One network, compiled for four SoCs, gives the same integers.

The files tile their weights and place their registers in different ways, so this needs no expected
values to show that the reader lifts each design rightly.
"""

import os
import subprocess
import tempfile
import unittest
from pathlib import Path

import numpy as np

BUILD = Path(os.environ["OUTCROP_BUILD"])
CASES = sorted((Path(os.environ["RKNN_TEST_DATA"]) / "corpus").glob("retinaface_320_*"))


def outputs_of(case, picture):
    """As float32, where different integers stay different."""
    with tempfile.TemporaryDirectory() as folder:
        command = [BUILD / "rknn", "run", case / "model.rknn", picture, "--output-dir", folder]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        return [np.load(path) for path in sorted(Path(folder).iterdir())]


class SameIntegers(unittest.TestCase):
    def test_four_socs_agree(self):
        self.assertEqual(len(CASES), 4)
        picture = CASES[0] / "input_0.npy"
        first = outputs_of(CASES[0], picture)
        self.assertGreater(len(np.unique(first[0])), 50)
        for case in CASES[1:]:
            for ours, theirs in zip(outputs_of(case, picture), first, strict=True):
                np.testing.assert_array_equal(ours, theirs, case.name)


if __name__ == "__main__":
    unittest.main()
