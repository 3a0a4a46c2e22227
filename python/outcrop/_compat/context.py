"""Contexts, and the files whose weights they share."""

from __future__ import annotations

import ctypes
import hashlib
import math
import os
import threading
import weakref
from pathlib import Path
from typing import Any, TypeVar

from outcrop import _rknn_api as c
from outcrop import _rknn_ext as ext
from outcrop._library import FAIL, Error, Resource, python_text

Answer = TypeVar("Answer", bound=ctypes.Structure)

MALLOC_FAIL = -4


def call(function: str, *arguments: Any) -> None:
    ext.check(getattr(c.library(), function)(*arguments))


def _destroy(handle: c.Handle, memories: list[Any]) -> None:
    for memory in memories:
        c.library().rknn_destroy_mem(handle, memory)
    c.library().rknn_destroy(handle)


class Context:
    """Owns an rknn_context, and the memory that was made through it."""

    def __init__(self, handle: c.Handle) -> None:
        self.handle = handle
        self._memories: list[Any] = []
        self.close = weakref.finalize(self, _destroy, handle, self._memories)
        # Only the SoCs without the general flow lack this query.
        probe = c.InputRange()
        code = c.library().rknn_query(
            handle, c.Query.INPUT_DYNAMIC_RANGE, ctypes.byref(probe), ctypes.sizeof(probe)
        )
        self.is_dynamic: bool = code == 0
        self.has_general_flow: bool = code != FAIL

    def query(self, command: c.Query, answer: Answer) -> Answer:
        call("rknn_query", self.handle, command, ctypes.byref(answer), ctypes.sizeof(answer))
        return answer

    def soc(self) -> str:
        info = ext.CompilationInfo()
        compilation = ext.make("instance_compilation", self.handle)
        with Resource(compilation, ext.library().rknn_ext_release):
            ext.call("compilation_describe", compilation, info)
            return python_text(info.soc)

    def as_nhwc(self, native: c.TensorAttr) -> c.TensorAttr:
        """The small SoCs describe an input only in its native layout, with padded channels."""
        if native.fmt != c.FORMAT_NC1HWC2:
            return native
        info = ext.ValueInfo()
        ext.call("instance_port", ext.Port(self.handle, ext.INPUT, None, native.index), info)
        samples, channels, rows, columns = info.shape
        attr = c.TensorAttr.from_buffer_copy(native)
        attr.fmt, attr.n_dims, attr.w_stride = c.FORMAT_NHWC, info.n_dims, columns
        attr.dims[: native.n_dims] = (samples, rows, columns, channels, 0)
        attr.n_elems = math.prod(info.shape)
        return attr

    def create_memory(self, size: int) -> c.TensorMem:
        memory = c.library().rknn_create_mem(self.handle, size)
        if not memory:
            ext.check(MALLOC_FAIL)
        self._memories.append(memory)
        return c.TensorMem.from_address(ctypes.addressof(memory.contents))


def _read(path: str | os.PathLike[str]) -> bytes:
    try:
        return Path(path).read_bytes()
    except (OSError, TypeError, ValueError) as error:
        raise Error(f"cannot read the model: {error}") from None


class ModelFile:
    """All objects that loaded the same bytes hold the same instance."""

    _loaded: weakref.WeakValueDictionary[bytes, ModelFile] = weakref.WeakValueDictionary()
    _lock = threading.RLock()

    def __init__(self, digest: bytes) -> None:
        self._digest = digest
        self._path = ""
        self._contents: bytes | None = None  # Only until a context has a copy of its own.
        self._contexts: weakref.WeakKeyDictionary[Context, object] = weakref.WeakKeyDictionary()

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> ModelFile:
        contents = _read(path)
        digest = hashlib.sha256(contents).digest()
        with cls._lock:
            model = cls._loaded.setdefault(digest, ModelFile(digest))
            model._path, model._contents = os.path.abspath(path), contents
        return model

    def create_context(self, flags: int) -> Context:
        # A shared model stays on the backend that it was made for, and in its process.
        variables = sorted(item for item in os.environ.items() if item[0].startswith("RKNN_"))
        settings = (flags, os.getpid(), variables)
        handle = c.Handle()
        ext.library()  # This names the library if it is not Outcrop's.
        with self._lock:
            alike = [context for context, its in self._contexts.items() if its == settings]
            if alike and alike[0].has_general_flow:
                call("rknn_dup_context", alike[0].handle, handle)
            else:
                extend = c.InitExtend(alike[0].handle.value if alike else 0)
                flags |= c.FLAG_SHARE_WEIGHT_MEM if alike else 0
                contents = self._read_again() if self._contents is None else self._contents
                if not contents:  # The C API would take it for a path.
                    raise Error(f"{self._path!r} is empty; copy it again")
                call("rknn_init", handle, contents, len(contents), flags, extend)
            context = Context(handle)
            self._contexts[context] = settings
            self._contents = None
            return context

    def destroy_context(self, context: Context) -> None:
        with self._lock:
            del self._contexts[context]
        context.close()

    def _read_again(self) -> bytes:
        contents = _read(self._path)
        if hashlib.sha256(contents).digest() != self._digest:
            raise Error(f"{self._path!r} has changed; call load_rknn again")
        return contents
