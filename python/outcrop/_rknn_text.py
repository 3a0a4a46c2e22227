"""rknn_text.h for ctypes."""

from __future__ import annotations

import ctypes
import functools
from ctypes import (
    POINTER,
    Structure,
    c_char_p,
    c_double,
    c_float,
    c_int,
    c_int32,
    c_size_t,
    c_uint32,
    c_uint64,
    c_void_p,
)
from typing import Any

from outcrop import _rknn_api
from outcrop._library import LoggedError, Sized, declare, python_text

MODEL_TOKENIZER_ONLY = 0x1
MODEL_FLOAT16 = 0x2
ENCODE_START = 0x1
ENCODE_CONTROL = 0x2
DETOKENIZE_CONTROL = 0x2

Handle = c_uint64
Token = c_int32


class ModelOptions(Sized):
    _fields_ = [("struct_size", c_uint32), ("flags", c_uint32), ("chat_format", c_char_p)]


class ModelInfo(Sized):
    _fields_ = [
        ("struct_size", c_uint32),
        ("vocabulary_size", c_uint32),
        ("context_length", c_uint32),
        ("start_token", Token),
        ("weight_bytes", c_uint64),
        ("architecture", c_char_p),
        ("chat_format", c_char_p),
    ]


class Message(Structure):
    _fields_ = [("role", c_char_p), ("content", c_char_p)]


class DecoderOptions(Sized):
    _fields_ = [("struct_size", c_uint32), ("capacity", c_uint32)]


class GenerationOptions(Sized):
    _fields_ = [
        ("struct_size", c_uint32),
        ("flags", c_uint32),
        ("max_tokens", c_uint32),
        ("temperature", c_float),
        ("top_k", c_uint32),
        ("top_p", c_float),
        ("min_p", c_float),
        ("repeat_penalty", c_float),
        ("repeat_window", c_uint32),
        ("stop_count", c_uint32),
        ("stop", POINTER(c_char_p)),
        ("seed", c_uint64),
    ]


class Update(Sized):
    _fields_ = [
        ("struct_size", c_uint32),
        ("token", Token),
        ("text", c_void_p),
        ("text_size", c_size_t),
        ("finish_reason", c_int32),
    ]


class Statistics(Sized):
    _fields_ = [
        ("struct_size", c_uint32),
        ("prompt_tokens", c_uint32),
        ("cached_tokens", c_uint32),
        ("new_tokens", c_uint32),
        ("steps", c_uint32),
        ("prompt_seconds", c_double),
        ("prompt_matmul_seconds", c_double),
        ("step_seconds", c_double),
        ("step_matmul_seconds", c_double),
    ]


@functools.lru_cache(maxsize=None)
def library() -> ctypes.CDLL:
    _rknn_api.library()  # First, so that both use the same copy of the runtime.
    made, tokens, size = POINTER(Handle), POINTER(Token), POINTER(c_size_t)
    text, options = POINTER(c_void_p), POINTER(GenerationOptions)
    arguments: dict[str, list[Any]] = {
        "model_load": [c_char_p, POINTER(ModelOptions), made],
        "model_get_info": [Handle, POINTER(ModelInfo)],
        "model_destroy": [Handle],
        "encode": [Handle, c_char_p, c_size_t, c_uint32, tokens, c_size_t, size],
        "detokenizer_create": [Handle, c_uint32, made],
        "detokenizer_push": [Handle, tokens, c_size_t, text, size],
        "detokenizer_finish": [Handle, text, size],
        "detokenizer_destroy": [Handle],
        "decoder_create": [Handle, POINTER(DecoderOptions), made],
        "decoder_run": [Handle, tokens, c_size_t, c_void_p, c_size_t],
        "decoder_reset": [Handle],
        "decoder_destroy": [Handle],
        "generate": [Handle, c_char_p, options, made],
        "generate_reply": [Handle, POINTER(Message), c_size_t, options, made],
        "generation_next": [Handle, POINTER(Update)],
        "generation_cancel": [Handle],
        "generation_get_statistics": [Handle, POINTER(Statistics)],
        "generation_destroy": [Handle],
    }
    functions = {f"rknn_text_{name}": [c_int, *types] for name, types in arguments.items()}
    return declare("librknn_text.so", {**functions, "rknn_text_last_error": [c_char_p]})


def call(name: str, *arguments: Any) -> None:
    code = getattr(library(), f"rknn_text_{name}")(*arguments)
    if code != 0:
        raise LoggedError(python_text(library().rknn_text_last_error()), code)


def make(name: str, *arguments: Any) -> Handle:
    """Calls a function whose last argument receives a new handle."""
    handle = Handle()
    call(name, *arguments, handle)
    return handle
