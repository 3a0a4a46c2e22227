"""Runs test code on the virtual NPU, which must be loaded when a process starts."""

import csv
import fcntl
import functools
import json
import os
import struct
import subprocess
import sys
import tempfile
from pathlib import Path

BUILD = Path(os.environ["OUTCROP_BUILD"])
LIBRARY = BUILD / "librknnrt.so"
DATA = Path(os.environ.get("RKNN_TEST_DATA", ""))
sys.path += [str(DATA / "tools"), str(DATA / "reference"), str(Path(__file__).parents[1])]
DRIVERS = ("drm", "misc", "rocket")
HEAP_ALLOC = 0xC0184800


def board(**settings):
    """The environment for a board, with soc="rk3588" for VIRTUAL_NPU_SOC and so on."""
    variables = {f"VIRTUAL_NPU_{name.upper()}": str(value) for name, value in settings.items()}
    preload = str(BUILD / "libvirtual_npu.so")
    return {**os.environ, "RKNN_BACKEND": "", "LD_PRELOAD": preload, **variables}


def on_board(function, *arguments, **settings):
    """Calls a function of the running test file in a new process. The result is its log."""
    module = Path(sys.modules[function.__module__].__file__)
    call = f"import {module.stem} as m; m.{function.__name__}(*{arguments!r})"
    with tempfile.NamedTemporaryFile() as trace:
        environment = board(trace=trace.name if settings.pop("traced", False) else "", **settings)
        done = subprocess.run(
            [sys.executable, "-c", call],
            env=environment,
            cwd=module.parent,
            stderr=subprocess.PIPE,
            text=True,
            check=False,
        )
    assert done.returncode == 0, f"{function.__name__}{arguments} on {settings}:\n{done.stderr}"
    return done.stderr


def dma_buf(size, heap="system"):
    """The descriptor of a new buffer, in a process on the virtual NPU."""
    with open(f"/dev/dma_heap/{heap}", "rb") as node:
        answer = fcntl.ioctl(node, HEAP_ALLOC, struct.pack("QIIQ", size, 0, os.O_RDWR, 0))
    return struct.unpack("QIIQ", answer)[1]


class Trace:
    """The requests that the virtual NPU has got, in a process started with traced=True."""

    NOTES = ("ALLOCATED", "FREED", "TASKS", "COMMANDS")

    def __init__(self):
        self.file = Path(os.environ["VIRTUAL_NPU_TRACE"]).open()  # noqa: SIM115
        self.buffers = []
        self.contents = {}

    def take(self):
        """Those since the last call. Each submit gets the tasks and commands that it saw."""
        requests = []
        for event in map(json.loads, self.file.readlines()):
            if event["op"] == "ALLOCATED":
                self.buffers.append((event["domain"], event["address"]))
            elif event["op"] == "FREED":
                self.buffers.remove((event["domain"], event["address"]))
            elif event["op"] in self.NOTES:
                self.contents[event["op"]] = bytes.fromhex(event["hex"])
            else:
                requests.append({**event, **self.contents})
        return requests

    def submits(self):
        return [request for request in self.take() if request["op"] == "SUBMIT"]


@functools.cache
def corpus_rows():
    with (DATA / "corpus" / "cases.tsv").open() as table:
        rows = list(csv.DictReader(table, delimiter="\t"))
    rows = {row["name"]: {**row, "marks": set(row["marks"].split(","))} for row in rows}
    # This file names one SoC and has the commands of another.
    rows["multi_input_v112_rk3566"]["soc"] = "rk3588"
    return rows


def model_path(name):
    return DATA / "corpus" / name / "model.rknn"
