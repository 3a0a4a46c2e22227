"""The two ways to move arrays into and out of a context."""

from __future__ import annotations

import ctypes
from typing import Any, Sequence

import numpy as np
from numpy.typing import NDArray

from outcrop import _rknn_api as c
from outcrop._arrays import PLAIN_INTEGERS
from outcrop._compat.context import Context, call
from outcrop._compat.feeds import Feed
from outcrop._library import address_of


class GeneralFlow:
    def __init__(self, context: Context) -> None:
        self._context = context

    def write(self, attrs: Sequence[c.TensorAttr], feeds: Sequence[Feed]) -> None:
        for attr, (array, is_pass_through) in zip(attrs, feeds):
            kind = c.DTYPES.index(array.dtype)
            entry = c.Input(
                attr.index, address_of(array), array.nbytes, is_pass_through, kind, attr.fmt
            )
            call("rknn_inputs_set", self._context.handle, 1, entry)

    def read(self, attrs: Sequence[c.TensorAttr], results: Sequence[NDArray[Any]]) -> None:
        entries = (c.Output * len(attrs))()
        for attr, array in zip(attrs, results):
            wants_float = array.dtype == np.float32
            entries[attr.index] = c.Output(
                wants_float, True, attr.index, address_of(array), array.nbytes
            )
        call("rknn_outputs_get", self._context.handle, len(entries), entries, None)


class ZeroCopyFlow:
    """For the small SoCs, which have no other. They write no float32 either."""

    def __init__(self, context: Context, outputs: Sequence[c.TensorAttr]) -> None:
        self._context = context
        self._inputs: dict[tuple[int, int], c.TensorMem] = {}  # By index and size.
        self._outputs = [context.create_memory(attr.size) for attr in outputs]
        for attr, memory in zip(outputs, self._outputs):
            call("rknn_set_io_mem", context.handle, memory, attr)

    def write(self, attrs: Sequence[c.TensorAttr], feeds: Sequence[Feed]) -> None:
        for attr, (array, is_pass_through) in zip(attrs, feeds):
            bound = c.TensorAttr.from_buffer_copy(attr)
            bound.type, bound.pass_through = c.DTYPES.index(array.dtype), is_pass_through
            if attr.fmt == c.FORMAT_NHWC and not is_pass_through:
                padding = max(attr.w_stride - attr.shape[2], 0)
                array = np.pad(array.reshape(attr.shape), ((0, 0), (0, 0), (0, padding), (0, 0)))
            place = (attr.index, array.nbytes)
            if place not in self._inputs:
                self._inputs[place] = self._context.create_memory(array.nbytes)
            ctypes.memmove(self._inputs[place].virt_addr, address_of(array), array.nbytes)
            call("rknn_set_io_mem", self._context.handle, self._inputs[place], bound)

    def read(self, attrs: Sequence[c.TensorAttr], results: Sequence[NDArray[Any]]) -> None:
        for attr, memory, array in zip(attrs, self._outputs, results):
            stored = np.frombuffer(ctypes.string_at(memory.virt_addr, attr.size), attr.dtype)
            array[...] = stored.reshape(array.shape)
            if array.dtype not in PLAIN_INTEGERS:
                array -= attr.zp
                array *= attr.scale
