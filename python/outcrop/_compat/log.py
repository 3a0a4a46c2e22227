"""An object's own log, which leaves the `logging` module as it is."""

from __future__ import annotations

import logging
import os
import sys


class _PrivateLogger(logging.Logger):
    def isEnabledFor(self, level: int) -> bool:
        # The base class caches this, and setLevel clears the caches of registered loggers only.
        return not self.disabled and level >= self.level


class _Printer(logging.Handler):
    """Writes lines like the C library's, to standard error and to a file."""

    def __init__(self, path: str | os.PathLike[str] | None) -> None:
        super().__init__()
        self._path = path
        form = "%(levelname).1s RKNN: [%(asctime)s.%(msecs)03d] %(message)s"
        self.setFormatter(logging.Formatter(form, "%H:%M:%S"))

    def emit(self, record: logging.LogRecord) -> None:
        line = self.format(record) + "\n"
        if not getattr(record, "is_printed", False):
            sys.stderr.write(line)
        if self._path:
            try:
                with open(self._path, "a", encoding="utf-8") as file:
                    file.write(line)
            except OSError:
                self._path = None  # The vendor's package also ignores such a file.


class Log:
    """Programs reach into this, as `rknn_log.logger`."""

    def __init__(self, verbose: bool, path: str | os.PathLike[str] | None) -> None:
        self.logger: logging.Logger = _PrivateLogger(
            "RKNN", logging.DEBUG if verbose else logging.WARNING
        )
        self.logger.addHandler(_Printer(path))
