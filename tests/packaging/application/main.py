"""main.py DEMO_MODEL: succeeds if the wheel's own library knows a pair of trousers."""

import sys
from pathlib import Path

import numpy as np

from rknnlite.api import RKNNLite

TROUSERS = 1

picture = np.zeros((1, 28, 28, 1), np.uint8)
picture[0, :, 9:19] = 200
picture[0, 9:, 13:15] = 0

runtime = RKNNLite()
assert runtime.load_rknn(sys.argv[1]) == 0
assert runtime.init_runtime() == 0
score = runtime.inference([picture])[0][0, TROUSERS]
print(f"trousers {score:.3f}")
assert score > 0.5

mappings = Path("/proc/self/maps").read_text().splitlines()
libraries = {line.split()[-1] for line in mappings if line.endswith("librknnrt.so")}
assert [path.startswith(sys.prefix) for path in libraries] == [True], libraries
