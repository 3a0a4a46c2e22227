"""Instances, and their runs."""

from __future__ import annotations

import ctypes
import functools
import os
import threading
from typing import Any, Dict, Mapping, NamedTuple, Sequence, Union

import numpy as np
from numpy.typing import ArrayLike, NDArray

from outcrop import _rknn_api
from outcrop import _rknn_ext as c
from outcrop._arrays import DENSE, IMAGE_RANK, as_array, passable_dtype, result_dtype
from outcrop._library import Error, Resource, address_of, c_text
from outcrop._rknn_api import DTYPES, Handle

Inputs = Union[Mapping[str, ArrayLike], Sequence[ArrayLike], "NDArray[Any]"]
Outputs = Dict[str, "NDArray[Any]"]

NANOSECOND = 1e-9


class Port(NamedTuple):
    """An input or output. A picture's shape is NCHW."""

    name: str
    dtype: np.dtype[Any]
    shape: tuple[int | str | None, ...]  # A free axis has its symbol, or None.
    scale: float  # 0 if it is not quantised.
    zero_point: int


class Timing(NamedTuple):
    device_seconds: float  # In the network's nodes.
    host_seconds: float  # In the runtime around them.
    copied_bytes: int


def _destroy(arrays: object, handle: Handle) -> None:
    """`arrays` is here to outlive the runs that this waits for."""
    _rknn_api.library().rknn_destroy(handle)


def _is_channels_last(array: NDArray[Any]) -> bool:
    return (
        array.ndim == IMAGE_RANK
        and not array.flags.c_contiguous
        and np.moveaxis(array, 1, -1).flags.c_contiguous
        and array.flags.aligned
    )


class Run(Resource):
    """A run that has been started."""

    def __init__(self, event: ctypes.c_void_p, outputs: Outputs, instance: Instance) -> None:
        self._descriptors: list[int] = []
        super().__init__(event, functools.partial(self._end, self._descriptors))
        self._outputs = outputs
        self._instance = instance  # Which would take the run with it.

    def result(self, timeout: float | None = None) -> Outputs:
        """Waits. After `timeout` seconds it raises TimeoutError, and the run goes on."""
        limit = c.FOREVER if timeout is None else c.milliseconds(timeout)
        code = c.library().rknn_ext_event_wait(self._handle, limit)
        if code == c.ERR_PENDING:
            raise TimeoutError("the run has not ended yet")
        c.check(code)
        return self._outputs

    def cancel(self) -> None:
        """Asks the run to stop. If it does, result() raises Error."""
        c.call("event_cancel", self._handle)

    def fileno(self) -> int:
        """Readable when the run has ended: for select, and for asyncio's add_reader."""
        if not self._descriptors:
            descriptor = ctypes.c_int()
            c.call("event_to_fd", self._handle, descriptor)
            self._descriptors.append(descriptor.value)
        return self._descriptors[0]

    @staticmethod
    def _end(descriptors: list[int], event: ctypes.c_void_p) -> None:
        while descriptors:
            os.close(descriptors.pop())
        c.library().rknn_ext_release(event)


class Instance(Resource):
    """A compilation with memory and state of its own. Threads that share one take turns."""

    def __init__(self, handle: Handle, inputs: Sequence[Port], outputs: Sequence[Port]) -> None:
        # By direction and index: the runtime works in these arrays for as long as they are bound.
        self._bound: dict[tuple[int, int], NDArray[Any]] = {}
        super().__init__(handle, functools.partial(_destroy, self._bound))
        self.inputs = list(inputs)
        self.outputs = list(outputs)
        self._inputs = [port.name for port in inputs]
        self._outputs = [port.name for port in outputs]
        self._states: dict[str, str] = {}  # From output to input.
        self._lock = threading.RLock()

    def run(self, inputs: Inputs, timeout: float | None = None) -> Outputs:
        """Runs once, without the GIL, and returns new arrays by the outputs' names.

        `inputs` holds arrays by name or in the model's order. Pictures are NCHW; a transposed view
        of an NHWC array is read in place. After `timeout` seconds the run fails.
        """
        with self._lock:
            outputs = self._bind_all(inputs, copy=False)
            c.call("run", self._handle, c.RunOptions(timeout_ms=c.time_limit(timeout)), None)
        return outputs

    def start(self, inputs: Inputs, timeout: float | None = None) -> Run:
        """As run, but copies the inputs and returns at once. The next call waits for this run."""
        with self._lock:
            outputs = self._bind_all(inputs, copy=True)
            options = c.RunOptions(timeout_ms=c.time_limit(timeout))
            return Run(c.make("run", self._handle, options), outputs, self)

    def keep_state(self, output: str, input: str) -> None:
        """Feeds each run's `output` to the next run's `input`, and leaves it out of the results.

        The state starts from zeros, or from the value that a run is given for `input`.
        """
        with self._lock:
            # The arrays of an earlier run are no part of the state.
            if output not in self._states and input not in self._states.values():
                c.call("bind", c.Port(self._handle, c.OUTPUT, c_text(output)), None)
                c.call("bind", c.Port(self._handle, c.INPUT, c_text(input)), None)
            c.call("keep_state", self._handle, c_text(output), c_text(input), 0)
            self._states[output] = input

    def reset(self) -> None:
        """Starts all states again."""
        c.call("reset", self._handle)

    def load_custom_ops(self, path: str | os.PathLike[str]) -> None:
        """Registers the operator of a plug-in, or those of all librkcst_*.so in a folder."""
        c.call("load_custom_ops", self._handle, c_text(path))

    def timing(self) -> Timing:
        """Of the last run."""
        spent = c.Timing()
        c.call("get_timing", self._handle, spent)
        return Timing(spent.device_ns * NANOSECOND, spent.host_ns * NANOSECOND, spent.copied_bytes)

    def _port(self, direction: int, index: int) -> c.Port:
        return c.Port(self._handle, direction, None, index)

    def _by_name(self, inputs: Inputs) -> Mapping[str, ArrayLike]:
        needed = [name for name in self._inputs if name not in self._states.values()]
        if isinstance(inputs, Mapping):
            if not set(needed) <= set(inputs) <= set(self._inputs):
                raise Error(f"the model takes the inputs {needed}, but got {list(inputs)}")
            return inputs
        values = [inputs] if isinstance(inputs, np.ndarray) else inputs
        if len(values) != len(needed):
            raise Error(f"the model takes the inputs {needed}, but got {len(values)} arrays")
        return dict(zip(needed, values))

    def _bind(self, direction: int, index: int, array: NDArray[Any]) -> None:
        info = c.ValueInfo.of_shape(array.shape)
        info.type = DTYPES.index(array.dtype)
        info.layout = c.LAYOUT_NHWC if _is_channels_last(array) else c.LAYOUT_DENSE
        memory = c.Bytes(kind=c.BYTES_MEMORY, data=address_of(array), size=array.nbytes)
        tensor = c.make("tensor_create", info, memory)
        try:
            c.call("bind", self._port(direction, index), tensor)
        finally:
            c.library().rknn_ext_release(tensor)
        self._bound[direction, index] = array

    def _bind_all(self, inputs: Inputs, copy: bool) -> Outputs:
        for name, value in self._by_name(inputs).items():
            index, label = self._inputs.index(name), repr(name)
            array = as_array(value, label)
            dtype = passable_dtype(array, self.inputs[index].dtype, label)
            array = array.astype(dtype, copy=copy or name in self._states.values())
            if not _is_channels_last(array):
                array = np.require(array, None, DENSE)
            self._bind(c.INPUT, index, array)
        outputs = {}
        for index, name in enumerate(self._outputs):
            if name not in self._states:
                info = c.ValueInfo()
                c.call("instance_port", self._port(c.OUTPUT, index), info)
                own = DTYPES[info.type]
                is_plain = own.kind in "iu" and info.scale == 0
                outputs[name] = np.empty(info.shape, own if is_plain else result_dtype(own))
                self._bind(c.OUTPUT, index, outputs[name])
        return outputs
