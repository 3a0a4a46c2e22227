"""The corpus's client, with the calls that it lacks."""

import ctypes as c
import json

import numpy as np
from rig import LIBRARY, corpus_rows, model_path

# isort: split
import rknn_client
from check_corpus_once import check_corpus
from rknn_client import TensorMem

PERF_DETAIL, PERF_RUN, SDK_VERSION, MEM_SIZE = 3, 4, 5, 6
FAIL, TIMEOUT, DEVICE_UNAVAILABLE, MALLOC_FAIL, DEVICE_UNMATCH, PLATFORM_UNMATCH = (
    -1, -2, -3, -4, -10, -13,
)  # fmt: skip
TO_DEVICE, FROM_DEVICE = 1, 2


class RunExtend(c.Structure):
    _fields_ = [
        ("frame_id", c.c_uint64),
        ("non_block", c.c_int32),
        ("timeout_ms", c.c_int32),
        ("fence_fd", c.c_int32),
    ]


class MatmulAttr(c.Structure):
    _fields_ = [
        ("name", c.c_char * 256),
        ("n_dims", c.c_uint32),
        ("dims", c.c_uint32 * 16),
        ("size", c.c_uint32),
        ("type", c.c_int),
    ]


lib = c.CDLL(str(LIBRARY))
for name in ("rknn_create_mem", "rknn_create_mem2", "rknn_create_mem_from_fd"):
    getattr(lib, name).restype = c.POINTER(TensorMem)


def try_init(name, flags=0):
    """The result code, and the handle."""
    handle = c.c_uint64()
    return lib.rknn_init(c.byref(handle), bytes(model_path(name)), 0, flags, None), handle


class Case(rknn_client.Model):
    """A context for a case of the corpus."""

    def __init__(self, name, flags=0, handle=None):
        self.lib, self.name, self.folder = lib, name, model_path(name).parent
        code, self.context = (0, handle) if handle else try_init(name, flags)
        self._check("rknn_init", code)
        self.case = json.loads((self.folder / "case.json").read_text())
        self.inputs = check_corpus.case_inputs(self.case, self.folder)
        self.input_count, self.output_count = len(self.inputs), len(self.case["outputs"])
        self.output_attrs = [
            self.attr(rknn_client.OUTPUT_ATTR, index) for index in range(self.output_count)
        ]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def duplicate(self):
        handle = c.c_uint64()
        self._check(
            "rknn_dup_context", lib.rknn_dup_context(c.byref(self.context), c.byref(handle))
        )
        return Case(self.name, handle=handle)

    def query(self, command, answer):
        self.call("rknn_query", command, c.byref(answer), c.sizeof(answer))
        return answer

    def infer(self, flow="general"):
        return self.run(self.inputs) if flow == "general" else self.run_zero_copy(self.inputs)

    def try_run(self, extend=None):
        return lib.rknn_run(self.context, extend and c.byref(extend))

    def flows(self):
        is_small = self.case["soc"].startswith(check_corpus.ZERO_COPY_ONLY)
        return ["zero-copy"] if is_small else ["general", "zero-copy"]

    def judge(self, outputs):
        verdict, detail = check_corpus.judge(
            self.case, self.folder, outputs, corpus_rows()[self.name]
        )
        assert verdict in check_corpus.GOOD, f"{self.name}: {detail}"


def are_equal(left, right):
    return all(np.array_equal(*pair) for pair in zip(left, right, strict=True))
