"""Finds and opens the shared libraries. Nothing is opened before its first use."""

from __future__ import annotations

import ctypes
import functools
import os
import weakref
from pathlib import Path
from typing import Any, Callable, Mapping, Sequence, TypeVar

from numpy.typing import NDArray

FAIL = -1
PARAM_INVALID = -5
CTX_INVALID = -7

Self = TypeVar("Self", bound="Resource")


class Error(RuntimeError):
    """A call failed. `code` is one of the C API's RKNN_ERR_ values."""

    def __init__(self, message: str, code: int = PARAM_INVALID) -> None:
        super().__init__(message)
        self.code = code


class LoggedError(Error):
    """The library has printed the cause already."""


def _path_of(name: str) -> str:
    """In the order of the system's loader: LD_LIBRARY_PATH, our own folder, the system's."""
    listed = [Path(entry) for entry in os.environ.get("LD_LIBRARY_PATH", "").split(":") if entry]
    for folder in [*listed, Path(__file__).parent]:
        if os.path.isfile(folder / name):
            return os.path.abspath(folder / name)
    return name


@functools.lru_cache(maxsize=None)
def _open(name: str) -> ctypes.CDLL:
    try:
        # Unlike a PyDLL, this releases the GIL during each call.
        return ctypes.CDLL(_path_of(name))
    except OSError as error:
        raise Error(
            f"{error}; install Outcrop's wheel, or put its build folder on LD_LIBRARY_PATH", FAIL
        ) from None


def declare(name: str, functions: Mapping[str, Sequence[Any]]) -> ctypes.CDLL:
    """The library, with each function's types set from a list of its result and its arguments."""
    library = _open(name)
    for symbol, (result, *arguments) in functions.items():
        if not hasattr(library, symbol):
            raise Error(f"{_path_of(name)} has no {symbol}; is another runtime in the way?", FAIL)
        function = getattr(library, symbol)
        function.restype, function.argtypes = result, arguments
    return library


class Sized(ctypes.Structure):
    """A struct that starts with its own size. Its other fields follow in a subclass."""

    def __init__(self, **fields: Any) -> None:
        super().__init__(ctypes.sizeof(self), **fields)


class Resource:
    """Owns a handle until close(), the end of a `with` block, or the end of its last reference."""

    def __init__(self, handle: Any, destroy: Callable[[Any], object]) -> None:
        self._live_handle = handle
        self._finalizer = weakref.finalize(self, destroy, handle)

    @property
    def _handle(self) -> Any:
        if not self._finalizer.alive:
            raise Error(f"this {type(self).__name__} is closed", CTX_INVALID)
        return self._live_handle

    def close(self) -> None:
        self._finalizer()

    def __enter__(self: Self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def c_text(text: str | os.PathLike[str] | None) -> bytes | None:
    """Also for a path, which need not be UTF-8."""
    encoded = None if text is None else os.fspath(text).encode(errors="surrogateescape")
    if encoded is not None and b"\0" in encoded:
        raise Error("a text holds a NUL, which would end it early; take that out")
    return encoded


def python_text(text: bytes | None) -> str:
    return (text or b"").decode(errors="replace")


def address_of(array: NDArray[Any]) -> int:
    """Unlike `array.ctypes`, this makes no object that only the garbage collector could free."""
    return int(array.__array_interface__["data"][0])
