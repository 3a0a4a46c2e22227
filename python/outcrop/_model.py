"""Devices, models and compilations."""

from __future__ import annotations

import contextlib
import ctypes
import functools
import os
from typing import Any, Iterator, Literal, NamedTuple, Sequence

import numpy as np

from outcrop import _rknn_ext as c
from outcrop._instance import Instance, Port
from outcrop._library import Error, Resource, address_of, c_text, python_text
from outcrop._rknn_api import DTYPES, Handle

# Each in the order of its C enum.
DEVICE_TYPES = ("any", "cpu", "gpu", "npu")
PREFERENCES = ("default", "latency", "throughput", "low_power")
PRIORITIES = ("high", "medium", "low")


class Device(NamedTuple):
    name: str
    type: str  # "cpu", "gpu" or "npu"
    cores: int
    version: str
    description: str


class Node(NamedTuple):
    name: str
    op: str
    device: str | None  # None if none can run it.
    reason: str  # Why the devices that come before that one do not.


def devices() -> list[Device]:
    """Those of this machine, the best first."""
    rows = c.rows_of(functools.partial(c.library().rknn_ext_get_device, None), c.DeviceInfo)
    return [
        Device(
            python_text(row.name),
            DEVICE_TYPES[row.type],
            row.cores,
            python_text(row.version),
            python_text(row.description),
        )
        for row in rows
    ]


@contextlib.contextmanager
def trace(path: str | os.PathLike[str]) -> Iterator[None]:
    """Records what the process loads, compiles and runs meanwhile, in a file for Perfetto."""
    c.call("trace", c.TRACE_ALL, c_text(path))
    try:
        yield
    finally:
        c.call("trace", 0, None)


def _choice(name: str, value: str, choices: Sequence[str]) -> int:
    if value not in choices:
        raise Error(f"{name} is {value!r}; pass one of {', '.join(choices)}")
    return choices.index(value)


def _collect_into(nodes: list[Node]) -> Any:
    def visit(user: object, pointer: Any) -> None:
        node = pointer.contents
        name, op, device = python_text(node.name), python_text(node.op), python_text(node.device)
        nodes.append(Node(name, op, device or None, python_text(node.reason)))

    return c.NodeVisitor(visit)


class Model(Resource):
    """A .rknn file, an ONNX file or a saved compilation. It never changes."""

    def __init__(self, source: str | os.PathLike[str] | bytes) -> None:
        """`source` is a path, or the file's bytes."""
        if isinstance(source, bytes):
            data = np.frombuffer(source, np.uint8)
            where = c.Bytes(kind=c.BYTES_MEMORY, data=address_of(data), size=len(source))
        else:
            path = ctypes.create_string_buffer(c_text(source) or b"")
            where = c.Bytes(kind=c.BYTES_PATH, data=ctypes.addressof(path))
        super().__init__(c.make("model_open", where, None), c.library().rknn_ext_release)
        info = c.ModelInfo()
        c.call("model_describe", self._handle, info)
        self.format = python_text(info.format)
        self.soc = python_text(info.soc)
        self.inputs = [self._port(c.INPUT, index) for index in range(info.n_inputs)]
        self.outputs = [self._port(c.OUTPUT, index) for index in range(info.n_outputs)]

    def check(self, device: str) -> list[Node]:
        """Without compiling: each node's `device` is this one, or None with the reason."""
        nodes: list[Node] = []
        visitor, is_supported = _collect_into(nodes), ctypes.c_int()
        c.call("model_check", self._handle, c_text(device), visitor, None, is_supported)
        return nodes

    def compile(
        self,
        devices: str | Sequence[str] | None = None,
        *,
        cpu_fallback: bool = False,
        float16: bool = False,
        preference: Literal["default", "latency", "throughput", "low_power"] = "default",
        priority: Literal["high", "medium", "low"] = "high",
        input_shapes: Sequence[Sequence[int]] = (),
        cache_folder: str | os.PathLike[str] | None = None,
        timeout: float | None = None,
    ) -> Compilation:
        """Each node goes to the first of `devices` that can run it.

        Nothing runs elsewhere without `cpu_fallback`. Without `devices` the runtime chooses. With
        `float16` a GPU may keep float32 tensors in that type. `input_shapes` are those to compile
        for now; others follow when they are run. `timeout` is in seconds.
        """
        names = devices if devices is None or isinstance(devices, str) else ",".join(devices)
        shapes = [ctypes.pointer(c.ValueInfo.of_shape(shape)) for shape in input_shapes]
        options = c.CompileOptions(
            devices=c_text(names),
            allows_cpu_fallback=cpu_fallback,
            allows_float16=float16,
            preference=_choice("preference", preference, PREFERENCES),
            priority=_choice("priority", priority, PRIORITIES),
            timeout_ms=c.time_limit(timeout),
            input_shapes=(ctypes.POINTER(c.ValueInfo) * len(shapes))(*shapes),
            n_input_shapes=len(shapes),
            cache_folder=c_text(cache_folder),
        )
        return Compilation(c.make("compile", self._handle, options), self)

    def _port(self, direction: int, index: int) -> Port:
        info = c.ValueInfo()
        c.call("model_port", self._handle, direction, index, info)
        shape = tuple(
            size if size != c.FREE else python_text(symbol) or None
            for size, symbol in zip(info.shape, info.symbols)
        )
        return Port(python_text(info.name), DTYPES[info.type], shape, info.scale, info.zero_point)


class Compilation(Resource):
    """A model that is planned for its devices. Its instances share the weights."""

    def __init__(self, handle: ctypes.c_void_p, model: Model) -> None:
        super().__init__(handle, c.library().rknn_ext_release)
        self._ports = (model.inputs, model.outputs)
        info = c.CompilationInfo()
        c.call("compilation_describe", handle, info)
        self.devices = python_text(info.devices).split(",")
        self.was_stored = bool(info.was_stored)  # It came from the cache, or from a saved file.

    def placement(self) -> list[Node]:
        """Where each node runs, and why."""
        nodes: list[Node] = []
        c.call("compilation_placement", self._handle, _collect_into(nodes), None)
        return nodes

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes a file for Model, which holds the compiled form too."""
        c.call("compilation_save", self._handle, c_text(path))

    def instantiate(self) -> Instance:
        handle = Handle()
        c.call("instance_create", self._handle, handle)
        return Instance(handle, *self._ports)


def load(
    source: str | os.PathLike[str] | bytes, devices: str | Sequence[str] | None = None
) -> Instance:
    """Short for Model(source).compile(devices).instantiate()."""
    return Model(source).compile(devices).instantiate()
