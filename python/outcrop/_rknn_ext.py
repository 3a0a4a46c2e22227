"""rknn_ext.h for ctypes, as far as this package calls it."""

from __future__ import annotations

import ctypes
import functools
import math
from ctypes import (
    CFUNCTYPE,
    POINTER,
    Structure,
    c_char,
    c_char_p,
    c_float,
    c_int,
    c_int32,
    c_int64,
    c_uint32,
    c_uint64,
    c_void_p,
)
from typing import Any, Callable, Iterator, Sequence, TypeVar

from outcrop._library import Error, LoggedError, Sized, declare, python_text
from outcrop._rknn_api import MAX_DIMS, Handle

ERR_PENDING = -102
ERR_END = -104
FOREVER = -1
LONGEST_MILLISECONDS = 2**31 - 1
FREE = -1

BYTES_MEMORY = 0
BYTES_PATH = 1
INPUT = 0
OUTPUT = 1
LAYOUT_DENSE = 0
LAYOUT_NHWC = 1
TRACE_ALL = 0x7

Row = TypeVar("Row", bound=Sized)


class DeviceInfo(Sized):
    _fields_ = [
        ("struct_size", c_uint32),
        ("name", c_char * 32),
        ("type", c_int),
        ("abilities", c_uint32),
        ("cores", c_uint32),
        ("version", c_char * 128),
        ("description", c_char * 128),
    ]


class SocInfo(Sized):
    _fields_ = [
        ("struct_size", c_uint32),
        ("name", c_char_p),
        ("npu_design", c_char_p),
        ("npu_cores", c_uint32),
        ("has_general_flow", c_uint32),
    ]


class Bytes(Sized):
    _fields_ = [
        ("struct_size", c_uint32),
        ("kind", c_int),
        ("data", c_void_p),
        ("fd", c_int32),
        ("offset", c_uint64),
        ("size", c_uint64),
    ]


class ValueInfo(Sized):
    _fields_ = [
        ("struct_size", c_uint32),
        ("name", c_char_p),
        ("type", c_int),
        ("n_dims", c_uint32),
        ("dims", c_int64 * MAX_DIMS),
        ("symbols", c_char_p * MAX_DIMS),
        ("scale", c_float),
        ("zero_point", c_int32),
        ("layout", c_int),
        ("w_stride", c_uint32),
        ("size", c_uint64),
    ]

    @classmethod
    def of_shape(cls, shape: Sequence[int]) -> ValueInfo:
        if len(shape) > MAX_DIMS:
            raise Error(f"the shape {tuple(shape)} has more than {MAX_DIMS} axes")
        return cls(n_dims=len(shape), dims=tuple(shape))

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.dims[: self.n_dims])


class ModelInfo(Sized):
    _fields_ = [
        ("struct_size", c_uint32),
        ("format", c_char_p),
        ("soc", c_char_p),
        ("n_inputs", c_uint32),
        ("n_outputs", c_uint32),
    ]


class NodeInfo(Sized):
    _fields_ = [
        ("struct_size", c_uint32),
        ("name", c_char_p),
        ("op", c_char_p),
        ("device", c_char_p),
        ("reason", c_char_p),
    ]


class CompileOptions(Sized):
    _fields_ = [
        ("struct_size", c_uint32),
        ("devices", c_char_p),
        ("allows_cpu_fallback", c_uint32),
        ("allows_float16", c_uint32),
        ("preference", c_int),
        ("priority", c_int),
        ("timeout_ms", c_int32),
        ("input_shapes", POINTER(POINTER(ValueInfo))),
        ("n_input_shapes", c_uint32),
        ("cache_folder", c_char_p),
        ("cache_token", c_char_p),
        ("cl_command_queue", c_void_p),
    ]


class CompilationInfo(Sized):
    _fields_ = [
        ("struct_size", c_uint32),
        ("devices", c_char_p),
        ("soc", c_char_p),
        ("n_inputs", c_uint32),
        ("n_outputs", c_uint32),
        ("cpu_threads", c_uint32),
        ("was_stored", c_uint32),
    ]


class Port(Structure):
    _fields_ = [("instance", Handle), ("direction", c_int), ("name", c_char_p), ("index", c_uint32)]


class RunOptions(Sized):
    _fields_ = [
        ("struct_size", c_uint32),
        ("repeats", c_uint32),
        ("timeout_ms", c_int32),
        ("loop_timeout_ms", c_int32),
        ("after", POINTER(c_void_p)),
        ("n_after", c_uint32),
    ]


class Timing(Sized):
    _fields_ = [
        ("struct_size", c_uint32),
        ("device_ns", c_uint64),
        ("host_ns", c_uint64),
        ("copied_bytes", c_uint64),
    ]


NodeVisitor = CFUNCTYPE(None, c_void_p, POINTER(NodeInfo))


@functools.lru_cache(maxsize=None)
def library() -> ctypes.CDLL:
    made, port, value = POINTER(c_void_p), POINTER(Port), POINTER(ValueInfo)
    arguments: dict[str, list[Any]] = {
        "release": [c_void_p],
        "get_device": [c_void_p, c_uint32, POINTER(DeviceInfo)],
        "get_soc": [c_uint32, POINTER(SocInfo)],
        "model_open": [POINTER(Bytes), c_void_p, made],
        "model_describe": [c_void_p, POINTER(ModelInfo)],
        "model_port": [c_void_p, c_int, c_uint32, value],
        "model_check": [c_void_p, c_char_p, NodeVisitor, c_void_p, POINTER(c_int)],
        "compile": [c_void_p, POINTER(CompileOptions), made],
        "compilation_describe": [c_void_p, POINTER(CompilationInfo)],
        "compilation_placement": [c_void_p, NodeVisitor, c_void_p],
        "compilation_save": [c_void_p, c_char_p],
        "tensor_create": [value, POINTER(Bytes), made],
        "event_to_fd": [c_void_p, POINTER(c_int)],
        "event_wait": [c_void_p, c_int32],
        "event_cancel": [c_void_p],
        "instance_create": [c_void_p, POINTER(Handle)],
        "instance_compilation": [Handle, made],
        "instance_port": [port, value],
        "bind": [port, c_void_p],
        "keep_state": [Handle, c_char_p, c_char_p, c_uint64],
        "reset": [Handle],
        "run": [Handle, POINTER(RunOptions), made],
        "get_timing": [Handle, POINTER(Timing)],
        "load_custom_ops": [Handle, c_char_p],
        "trace": [c_uint32, c_char_p],
    }
    functions = {f"rknn_ext_{name}": [c_int, *types] for name, types in arguments.items()}
    return declare("librknnrt.so", {**functions, "rknn_ext_last_error": [c_char_p]})


def check(code: int) -> None:
    if code != 0:
        raise LoggedError(python_text(library().rknn_ext_last_error()), code)


def call(name: str, *arguments: Any) -> None:
    check(getattr(library(), f"rknn_ext_{name}")(*arguments))


def make(name: str, *arguments: Any) -> c_void_p:
    """Calls a function whose last argument receives a new handle."""
    handle = c_void_p()
    call(name, *arguments, handle)
    return handle


def milliseconds(seconds: float) -> int:
    if not seconds >= 0:
        raise Error(f"timeout is {seconds}; pass seconds, or None for no limit")
    return math.ceil(min(seconds * 1000, LONGEST_MILLISECONDS))


def time_limit(seconds: float | None) -> int:
    """For a field in which 0 means none."""
    return 0 if seconds is None else max(milliseconds(seconds), 1)


def rows_of(get_row: Callable[[int, Row], int], kind: type[Row]) -> Iterator[Row]:
    """The entries of one of the API's lists."""
    index = 0
    while (code := get_row(index, row := kind())) != ERR_END:
        check(code)
        yield row
        index += 1
