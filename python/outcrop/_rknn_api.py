"""rknn_api.h for ctypes, as far as this package calls it."""

from __future__ import annotations

import ctypes
import functools
from ctypes import (
    POINTER,
    Structure,
    c_char,
    c_char_p,
    c_float,
    c_int,
    c_int8,
    c_int32,
    c_int64,
    c_uint8,
    c_uint32,
    c_uint64,
    c_void_p,
)
from enum import IntEnum
from typing import Any

import numpy as np

from outcrop._library import declare

FLAG_ASYNC = 0x4
FLAG_COLLECT_PERF = 0x8
FLAG_SHARE_WEIGHT_MEM = 0x20
FLAG_PREFER_GPU = 0x400

MAX_DIMS = 16
MAX_NAME_LEN = 256
MAX_SHAPE_SETS = 512

FORMAT_NHWC = 1
FORMAT_NC1HWC2 = 2

# By rknn_tensor_type.
DTYPES: list[np.dtype[Any]] = [
    np.dtype(name) for name in ("f4", "f2", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "bool")
]

# rknn_context is as wide as a pointer.
Handle = ctypes.c_size_t


class Query(IntEnum):
    IN_OUT_NUM = 0
    INPUT_ATTR = 1
    OUTPUT_ATTR = 2
    PERF_DETAIL = 3
    PERF_RUN = 4
    SDK_VERSION = 5
    MEM_SIZE = 6
    INPUT_DYNAMIC_RANGE = 13
    CURRENT_INPUT_ATTR = 14
    CURRENT_OUTPUT_ATTR = 15


class InputOutputNum(Structure):
    _fields_ = [("n_input", c_uint32), ("n_output", c_uint32)]


class TensorAttr(Structure):
    _fields_ = [
        ("index", c_uint32),
        ("n_dims", c_uint32),
        ("dims", c_uint32 * MAX_DIMS),
        ("name", c_char * MAX_NAME_LEN),
        ("n_elems", c_uint32),
        ("size", c_uint32),
        ("fmt", c_int),
        ("type", c_int),
        ("qnt_type", c_int),
        ("fl", c_int8),
        ("zp", c_int32),
        ("scale", c_float),
        ("w_stride", c_uint32),
        ("size_with_stride", c_uint32),
        ("pass_through", c_uint8),
        ("h_stride", c_uint32),
    ]

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.dims[: self.n_dims])

    @property
    def dtype(self) -> np.dtype[Any]:
        return DTYPES[int(self.type)]

    @property
    def label(self) -> str:
        """Quoted and escaped, for messages."""
        return repr(self.name.decode(errors="replace"))


class InputRange(Structure):
    _fields_ = [
        ("index", c_uint32),
        ("shape_number", c_uint32),
        ("fmt", c_int),
        ("name", c_char * MAX_NAME_LEN),
        ("dyn_range", c_uint32 * MAX_DIMS * MAX_SHAPE_SETS),
        ("n_dims", c_uint32),
    ]


class PerfDetail(Structure):
    _fields_ = [("perf_data", c_char_p), ("data_len", c_uint64)]


class PerfRun(Structure):
    _fields_ = [("run_duration", c_int64)]


class SdkVersion(Structure):
    _fields_ = [("api_version", c_char * 256), ("drv_version", c_char * 256)]


class MemSize(Structure):
    _fields_ = [
        ("total_weight_size", c_uint32),
        ("total_internal_size", c_uint32),
        ("total_dma_allocated_size", c_uint64),
        ("total_sram_size", c_uint32),
        ("free_sram_size", c_uint32),
        ("reserved", c_uint32 * 10),
    ]


class TensorMem(Structure):
    _fields_ = [
        ("virt_addr", c_void_p),
        ("phys_addr", c_uint64),
        ("fd", c_int32),
        ("offset", c_int32),
        ("size", c_uint32),
        ("flags", c_uint32),
        ("priv_data", c_void_p),
    ]


class Input(Structure):
    _fields_ = [
        ("index", c_uint32),
        ("buf", c_void_p),
        ("size", c_uint32),
        ("pass_through", c_uint8),
        ("type", c_int),
        ("fmt", c_int),
    ]


class Output(Structure):
    _fields_ = [
        ("want_float", c_uint8),
        ("is_prealloc", c_uint8),
        ("index", c_uint32),
        ("buf", c_void_p),
        ("size", c_uint32),
    ]


class InitExtend(Structure):
    _fields_ = [
        ("ctx", Handle),
        ("real_model_offset", c_int32),
        ("real_model_size", c_uint32),
        ("model_buffer_fd", c_int32),
        ("model_buffer_flags", c_uint32),
        ("user_key", c_void_p),
        ("reserved", c_uint8 * (104 if ctypes.sizeof(Handle) == 8 else 108)),
    ]


class RunExtend(Structure):
    _fields_ = [
        ("frame_id", c_uint64),
        ("non_block", c_int32),
        ("timeout_ms", c_int32),
        ("fence_fd", c_int32),
    ]


@functools.lru_cache(maxsize=None)
def library() -> ctypes.CDLL:
    attr, memory = POINTER(TensorAttr), POINTER(TensorMem)
    functions: dict[str, list[Any]] = {
        "rknn_init": [c_int, POINTER(Handle), c_char_p, c_uint32, c_uint32, POINTER(InitExtend)],
        "rknn_dup_context": [c_int, POINTER(Handle), POINTER(Handle)],
        "rknn_destroy": [c_int, Handle],
        "rknn_query": [c_int, Handle, c_int, c_void_p, c_uint32],
        "rknn_set_core_mask": [c_int, Handle, c_int],
        "rknn_set_input_shapes": [c_int, Handle, c_uint32, attr],
        "rknn_inputs_set": [c_int, Handle, c_uint32, POINTER(Input)],
        "rknn_run": [c_int, Handle, POINTER(RunExtend)],
        "rknn_outputs_get": [c_int, Handle, c_uint32, POINTER(Output), c_void_p],
        "rknn_create_mem": [memory, Handle, c_uint32],
        "rknn_destroy_mem": [c_int, Handle, memory],
        "rknn_set_io_mem": [c_int, Handle, memory, attr],
    }
    return declare("librknnrt.so", functions)
