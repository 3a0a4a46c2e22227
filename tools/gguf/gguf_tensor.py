"""GGUF's encodings of numbers: F32, F16, Q8_0 and Q4_0."""

import math
from dataclasses import dataclass
from enum import IntEnum
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]
Bytes = NDArray[np.uint8]


class Encoding(IntEnum):
    F32 = 0
    F16 = 1
    Q4_0 = 2
    Q8_0 = 8


BLOCK_VALUES = 32
HALF_BLOCK = BLOCK_VALUES // 2
Q8_LARGEST = 127
Q4_ZERO = 8
Q4_LEVELS = 16
FLOAT_TYPES: dict[Encoding, np.dtype[Any]] = {
    Encoding.F32: np.dtype("<f4"),
    Encoding.F16: np.dtype("<f2"),
}
BLOCK_TYPES = {
    Encoding.Q8_0: np.dtype([("scale", "<f2"), ("levels", "i1", BLOCK_VALUES)]),
    Encoding.Q4_0: np.dtype([("scale", "<f2"), ("levels", "u1", HALF_BLOCK)]),
}


@dataclass(frozen=True)
class Tensor:
    shape: tuple[int, ...]  # In numpy's order, which is the reverse of the file's.
    encoding: Encoding
    data: Bytes


def encoded_size(shape: tuple[int, ...], encoding: Encoding) -> int:
    if encoding in FLOAT_TYPES:
        return math.prod(shape) * FLOAT_TYPES[encoding].itemsize
    return math.prod(shape) // BLOCK_VALUES * BLOCK_TYPES[encoding].itemsize


def encode(values: Floats, encoding: Encoding) -> Tensor:
    """A vector stays F32, and a matrix whose rows are not whole blocks becomes F16."""
    if values.ndim == 1:
        encoding = Encoding.F32
    elif encoding in BLOCK_TYPES and values.shape[-1] % BLOCK_VALUES != 0:
        encoding = Encoding.F16
    if encoding in FLOAT_TYPES:
        data = values.astype(FLOAT_TYPES[encoding]).reshape(-1).view(np.uint8)
    else:
        data = quantise(values.reshape(-1, BLOCK_VALUES), encoding)
    return Tensor(values.shape, encoding, data)


def quantise(groups: Floats, encoding: Encoding) -> Bytes:
    extremes = np.take_along_axis(groups, np.abs(groups).argmax(axis=1, keepdims=True), axis=1)
    # Q4_0 has one more level below zero than above, so a block's extreme goes there.
    scales = np.abs(extremes) / Q8_LARGEST if encoding == Encoding.Q8_0 else extremes / -Q4_ZERO
    levels = np.rint(groups / np.where(scales == 0, 1, scales))
    blocks = np.empty(len(groups), BLOCK_TYPES[encoding])
    blocks["scale"] = scales[:, 0]
    if encoding == Encoding.Q8_0:
        blocks["levels"] = levels
    else:
        nibbles = np.clip(levels + Q4_ZERO, 0, Q4_LEVELS - 1)
        blocks["levels"] = nibbles[:, :HALF_BLOCK] + nibbles[:, HALF_BLOCK:] * Q4_LEVELS
    return blocks.view(np.uint8)


def decode(tensor: Tensor) -> Floats:
    if tensor.encoding in FLOAT_TYPES:
        values = tensor.data.view(FLOAT_TYPES[tensor.encoding])
        return values.astype(np.float32).reshape(tensor.shape)
    blocks = tensor.data.view(BLOCK_TYPES[tensor.encoding])
    levels = blocks["levels"].astype(np.float32)
    if tensor.encoding == Encoding.Q4_0:
        high, low = np.divmod(levels, np.float32(Q4_LEVELS))
        levels = np.hstack([low, high]) - np.float32(Q4_ZERO)
    scaled: Floats = levels * blocks["scale"][:, np.newaxis]
    return scaled.reshape(tensor.shape)
