"""Runs a model with RKNNLite, in the form that the corpus's checker calls a command."""

import sys
from pathlib import Path

import numpy as np

from rknnlite.api import RKNNLite

model, *inputs, _, folder = sys.argv[1:]
runner = RKNNLite()
if runner.load_rknn(model) != 0 or runner.init_runtime() != 0:
    sys.exit(1)
for index, output in enumerate(runner.inference([np.load(path) for path in inputs]) or sys.exit(1)):
    np.save(Path(folder) / f"output_{index}.npy", output)
