"""The corpus's check_corpus.py, with the same arguments, but quicker when it is run again.

Its rule runs the slow numpy reference each time that it judges a case, and a dozen tests judge the
same cases. So the reference's outputs are kept for all builds, under a hash of all that they
depend on.
"""

import fcntl
import hashlib
import os
import sys
from pathlib import Path

import numpy as np

DATA = Path(os.environ["RKNN_TEST_DATA"])
KEPT = Path(__file__).resolve().parents[1] / "build" / "reference_outputs"
sys.path.append(str(DATA / "tools"))

import check_corpus  # noqa: E402

run_reference = check_corpus.run_reference.run


def key_of(model, inputs):
    digest = hashlib.sha256()
    scripts = [DATA / "tools" / "run_reference.py", *sorted(DATA.glob("reference/*.py"))]
    for file in [model, *scripts]:
        digest.update(file.read_bytes())
    for array in inputs:
        digest.update(f"{array.dtype}{array.shape}".encode() + array.tobytes())
    return digest.hexdigest()


def run_reference_once(model, inputs):
    KEPT.mkdir(parents=True, exist_ok=True)
    kept = KEPT / f"{key_of(model, inputs)}.npz"
    with kept.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # Tests that run side by side reach a case together.
        if not kept.exists():
            unfinished = kept.with_suffix(".part.npz")
            np.savez(unfinished, *run_reference(model, inputs))
            unfinished.rename(kept)
    with np.load(kept) as outputs:
        return list(outputs.values())


check_corpus.run_reference.run = run_reference_once

if __name__ == "__main__":
    sys.exit(check_corpus.main())
