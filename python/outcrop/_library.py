"""Finds and opens the shared libraries. Nothing is opened before its first use."""

from __future__ import annotations

import ctypes
import functools
import os
from pathlib import Path
from typing import Any, Mapping, Sequence

from numpy.typing import NDArray

FAIL = -1
PARAM_INVALID = -5


class Error(RuntimeError):
    """A call failed. `code` is one of the C API's RKNN_ERR_ values."""

    def __init__(self, message: str, code: int = PARAM_INVALID) -> None:
        super().__init__(message)
        self.code = code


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


def address_of(array: NDArray[Any]) -> int:
    """Unlike `array.ctypes`, this makes no object that only the garbage collector could free."""
    return int(array.__array_interface__["data"][0])
