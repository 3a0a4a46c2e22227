"""Which numpy types go to the library, and which come back."""

from __future__ import annotations

from typing import Any, Final

import numpy as np
from numpy.typing import NDArray

from outcrop._library import Error
from outcrop._rknn_api import DTYPES

IMAGE_RANK = 4
DENSE: Final = ("C_CONTIGUOUS", "ALIGNED")
# Tensors of these types hold indices or truth values, and never quantised reals.
PLAIN_INTEGERS = [np.dtype(name) for name in ("int32", "uint32", "int64", "bool")]


def as_array(value: Any, label: str, dtype: Any = None) -> NDArray[Any]:
    if value is None:
        raise Error(f"input {label} is None; was its file read?")
    try:
        array = np.asarray(value, dtype)
    except (TypeError, ValueError) as error:
        raise Error(f"input {label} makes no array of numbers: {error}") from None
    if array.dtype.kind not in "biuf":
        raise Error(f"input {label} is of type {array.dtype}; pass an array of numbers")
    return array


def passable_dtype(array: NDArray[Any], own: np.dtype[Any], label: str) -> np.dtype[Any]:
    """What to pass the array as, for an input whose type is `own`."""
    if own in PLAIN_INTEGERS and array.dtype != own:
        if not np.array_equal(array.astype(own), array):
            raise Error(f"input {label} takes {own}, which cannot hold these {array.dtype}")
        return own
    native = array.dtype.newbyteorder("=")
    return native if native in DTYPES else np.dtype(np.float32)


def result_dtype(own: np.dtype[Any]) -> np.dtype[Any]:
    return own if own in PLAIN_INTEGERS else np.dtype(np.float32)
