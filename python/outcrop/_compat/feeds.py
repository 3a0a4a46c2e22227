"""From whatever a script passes as `inputs` to arrays that the C API takes."""

from __future__ import annotations

from typing import Any, NamedTuple, Sequence

import numpy as np
from numpy.typing import NDArray

from outcrop import _rknn_api as c
from outcrop._arrays import DENSE, IMAGE_RANK, as_array, passable_dtype
from outcrop._library import Error


class Feed(NamedTuple):
    array: NDArray[Any]  # Dense, in this machine's byte order, and NHWC if it is an image.
    is_pass_through: bool


def _for_each_input(value: Any, count: int, argument: str) -> Sequence[Any]:
    if not isinstance(value, (list, tuple)):
        return [value] * count
    if len(value) != count:
        raise Error(f"the model has {count} inputs, but {argument} has {len(value)} entries")
    return value


def _is_nchw(data_format: Any) -> bool:
    name = "nhwc" if data_format is None else str(data_format).lower()
    if name not in ("nhwc", "nchw", "undefined"):
        raise Error(f"data_format is {data_format!r}; pass 'nhwc' or 'nchw'")
    return name == "nchw"


def _feed(
    value: Any, attr: c.TensorAttr, data_type: Any, data_format: Any, is_pass_through: bool
) -> Feed:
    array = as_array(value, attr.label, data_type)
    if is_pass_through:
        if array.dtype not in c.DTYPES:
            raise Error(f"input {attr.label} is {array.dtype}, which cannot be passed through")
        return Feed(np.require(array, requirements=DENSE), True)
    is_image = attr.fmt == c.FORMAT_NHWC
    if _is_nchw(data_format) and is_image and array.ndim in (IMAGE_RANK - 1, IMAGE_RANK):
        array = np.moveaxis(array, -3, -1)
    return Feed(np.require(array, passable_dtype(array, attr.dtype, attr.label), DENSE), False)


def make_feeds(
    inputs: Any, attrs: Sequence[c.TensorAttr], data_type: Any, data_format: Any, pass_through: Any
) -> list[Feed]:
    if not isinstance(inputs, (list, tuple)):
        inputs = [inputs]
    count = len(attrs)
    columns = (
        _for_each_input(inputs, count, "inputs"),
        attrs,
        _for_each_input(data_type, count, "data_type"),
        _for_each_input(data_format, count, "data_format"),
        [bool(flag) for flag in _for_each_input(pass_through, count, "inputs_pass_through")],
    )
    return [_feed(*row) for row in zip(*columns)]


def has_shape(array: NDArray[Any], shape: Sequence[int]) -> bool:
    """Axes of 1, such as the batch's, may be left out or added."""
    return [size for size in array.shape if size != 1] == [size for size in shape if size != 1]
