"""Makes each call of recordings/errors.tsv from the words that describe it."""

import ctypes as c
import os
import re
import struct
import tempfile

from client import MatmulAttr, RunExtend, lib
from rig import DATA, model_path

# isort: split
from rknn_client import TYPES, Input, Output, TensorAttr, TensorMem

lib.rknn_create_mem_from_phys.restype = c.POINTER(TensorMem)

FLAGS = {
    "PRIOR_MEDIUM": 1, "PRIOR_LOW": 2, "ASYNC": 4, "COLLECT_PERF": 8, "MEM_ALLOC_OUTSIDE": 0x10,
    "SHARE_WEIGHT_MEM": 0x20, "FENCE_IN_OUTSIDE": 0x40, "FENCE_OUT_OUTSIDE": 0x80,
    "COLLECT_MODEL_INFO_ONLY": 0x100, "INTERNAL_ALLOC_OUTSIDE": 0x200,
    "FALLBACK_PRIOR_DEVICE_GPU": 0x400, "bit 30": 1 << 30,
}  # fmt: skip
ATTR = c.sizeof(TensorAttr)
QUERY_SIZES = {
    "IN_OUT_NUM": 8, "INPUT_ATTR": ATTR, "OUTPUT_ATTR": ATTR, "PERF_DETAIL": 16, "PERF_RUN": 8,
    "SDK_VERSION": 512, "MEM_SIZE": 64, "CUSTOM_STRING": 1024, "NATIVE_INPUT_ATTR": ATTR,
    "NATIVE_OUTPUT_ATTR": ATTR, "NATIVE_NHWC_INPUT_ATTR": ATTR, "NATIVE_NHWC_OUTPUT_ATTR": ATTR,
    "DEVICE_MEM_INFO": 40, "INPUT_DYNAMIC_RANGE": 33040, "CURRENT_INPUT_ATTR": ATTR,
    "CURRENT_OUTPUT_ATTR": ATTR, "CURRENT_NATIVE_INPUT_ATTR": ATTR,
    "CURRENT_NATIVE_OUTPUT_ATTR": ATTR,
}  # fmt: skip
QUERIES = list(QUERY_SIZES)
FORMATS = ["NCHW", "NHWC", "NC1HWC2", "UNDEFINED"]
UINT8 = TYPES.index("uint8")
ROOM = 1 << 20
HEADER_SIZE = 24


class Call:
    """One row. Each method is named after a function, and returns its result."""

    def __init__(self, case, soc):
        self.case, self.soc = case, soc
        self.room = c.create_string_buffer(ROOM)
        self.memories, self.context, self.matmul = [], c.c_uint64(), c.c_uint64()

    def make(self, function):
        try:
            if function != "rknn_init" and "matmul" not in function:
                assert self.init(self.model()) == 0
            if "destroyed" in self.case:
                lib.rknn_destroy(self.context)
            result = getattr(self, function.removeprefix("rknn_"))()
            if isinstance(result, c.POINTER(TensorMem)):
                self.memories.append(result)
                return "non-null" if result else "null"
            return str(result)
        finally:
            os.environ["VIRTUAL_NPU_FAULT"] = ""
            for memory in filter(None, self.memories):
                lib.rknn_destroy_mem(self.context if self.context else self.matmul, memory)
            lib.rknn_matmul_destroy(self.matmul)
            lib.rknn_destroy(self.context)

    # ---- Words

    def has(self, words):
        return words in self.case

    def find(self, pattern, default=None):
        found = re.search(pattern, self.case)
        return found[1] if found else default

    def number(self, pattern, default=0):
        return int(self.find(pattern + r" ?(-?\w*\d\w*)", str(default)), 0)

    def unless_null(self, name, argument):
        return None if self.has(f"{name} null") else argument

    def type(self, default=UINT8):
        name = self.find(r"\b(FLOAT\d+|U?INT\d+|BOOL)\b")
        return TYPES.index(name.lower()) if name else self.number("type", default)

    def format(self, default):
        name = self.find(r"(?:fmt |, )(NCHW|NHWC|NC1HWC2|UNDEFINED)")
        return FORMATS.index(name) if name else self.number("fmt", default)

    def size(self, right):
        changes = {"1 too small": -1, "1 byte": -1, "8 too large": 8, "size too large": 9999}
        change = sum(change for words, change in changes.items() if self.has(words))
        return 0 if self.has(" size 0") or self.case == "size 0" else right + change

    @property
    def handle(self):
        own = self.context if self.context else self.matmul
        return c.c_uint64(self.number("context(?:_in)?", own.value))

    # ---- Contexts

    def model(self):
        soc = self.find(r"model for (\w+)", self.soc)
        others = {"rk3576": "retinaface_320_rk3576", "rv1103": "tiny_mlp_tflite_rv1103"}
        if self.has("ONNX"):
            return (DATA / "corpus/onnx_silero_vad/model.onnx").read_bytes()
        if self.has("custom operator"):
            return model_path("custom_op_dual_residual_rk3588").read_bytes()
        return model_path(others.get(soc, f"multi_input_{soc}")).read_bytes()

    def damaged(self, data):
        end = HEADER_SIZE + 40 + struct.unpack_from("<Q", data, 16)[0]
        start = data.find(b"RKNN", 4) - 4
        lengths = {
            "half": len(data) // 2,
            "the header": start,
            "the end": end,
            "all but": len(data) - 1,
        }
        if self.has("truncated"):
            return data[
                : next((n for words, n in lengths.items() if self.has(words)), self.number("to"))
            ]
        patches = {
            "container version": (8, struct.pack("<Q", self.number("set to"))),
            "size larger": (16, struct.pack("<Q", ROOM)),
            "identifier": (start + 4, b"XXXX"),
            "root offset": (start, struct.pack("<I", ROOM)),
            "JSON damaged": (end + 8, b"}}}}"),
        }
        for words, (place, patch) in patches.items():
            if self.has(words):
                return data[:place] + patch + data[place + len(patch) :]
        if self.has("zero bytes") or self.has("after a failure"):
            return bytes(1000)
        return b"" if self.has("empty") else data + bytes(self.number(r"^(?=\d+ extra)"))

    def init(self, data=None):
        text = re.sub(r"without \w+", "", self.case)
        flags = sum(flag for name, flag in FLAGS.items() if re.search(rf"(?<!\w){name}\b", text))
        if data:
            return lib.rknn_init(c.byref(self.context), data, len(data), flags, None)
        data, offset = self.damaged(self.model()), self.number("real_model_offset")
        extend = c.create_string_buffer(struct.pack("<QiI", 0, offset, 0), 136)
        if self.has("allocation"):
            os.environ["VIRTUAL_NPU_FAULT"] = f"no-memory:{self.number('allocation')}+"
        with tempfile.NamedTemporaryFile() as file:
            file.write(bytes(offset) + data)
            file.flush()
            path = file.name.encode() + b"x" * self.has("does not exist")
            self.context.value = self.has("after a failure")
            code = lib.rknn_init(
                self.unless_null("pointer", c.byref(self.context)),
                self.unless_null("model", path if self.has("size 0") else data),
                0 if self.has("size 0") else len(data),
                flags,
                self.unless_null("extend", extend),
            )
        return f"overwritten, {self.context.value}" if self.has("after a failure") else code

    def destroy(self):
        return lib.rknn_destroy(self.handle)

    def dup_context(self):
        copy = c.c_uint64()
        original = self.unless_null("context_in", c.byref(self.handle))
        code = lib.rknn_dup_context(original, self.unless_null("context_out", c.byref(copy)))
        return code or lib.rknn_destroy(copy)

    def query(self):
        name = self.find(r"^([A-Z_]{7,})", "IN_OUT_NUM")
        if self.has("after a run"):
            self.run_once()
        if self.has("index equal"):
            self.room[0] = 2 if "INPUT" in name else 1
        command = self.number("command", QUERIES.index(name))
        size = self.size(QUERY_SIZES[name])
        return lib.rknn_query(self.handle, command, self.unless_null("info", self.room), size)

    def attr(self, name, index=0):
        attr = TensorAttr(index=index)
        lib.rknn_query(self.context, QUERIES.index(name), c.byref(attr), ATTR)
        return attr

    def set_core_mask(self):
        return lib.rknn_set_core_mask(self.handle, self.number("mask"))

    def set_batch_core_num(self):
        return lib.rknn_set_batch_core_num(self.handle, self.number(r"^(?=\S+ cores)", 1))

    def set_input_shape(self):
        return lib.rknn_set_input_shape(self.handle, c.byref(self.attr("INPUT_ATTR")))

    def set_input_shapes(self):
        attrs = (TensorAttr * 2)(self.attr("INPUT_ATTR"), self.attr("INPUT_ATTR", 1))
        return lib.rknn_set_input_shapes(self.handle, 2, self.unless_null("attr", attrs))

    # ---- The general flow

    def good_inputs(self):
        address = c.addressof(self.room)
        sizes = [self.attr("INPUT_ATTR", index).n_elems for index in (0, 1, 0)]
        return (Input * 3)(*(Input(i, address, size, 0, UINT8, 1) for i, size in enumerate(sizes)))

    def run_once(self):
        lib.rknn_inputs_set(self.context, 2, self.good_inputs())
        return lib.rknn_run(self.context, None)

    def inputs_set(self):
        if self.has("after rknn_set_io_mem"):
            self.bind_some(True, True)
        inputs = self.good_inputs()
        first = inputs[0]
        first.type, first.fmt, first.pass_through = self.type(), self.format(1), self.has("pass_")
        element_size = 8 if self.has("for an int8") else 1
        first.size = self.size(first.size * element_size)
        first.buf = self.unless_null("buf", first.buf)
        inputs[1].index = 0 if self.has("same index") else self.number("index", 1)
        if self.has("same index"):
            inputs[0].size = inputs[1].size
        if self.has("reverse"):
            inputs = (Input * 2)(inputs[1], inputs[0])
        count = self.number(r"(?:n_inputs|^(?=\d (?:of 2 )?inputs))", 2)
        return lib.rknn_inputs_set(self.handle, count, self.unless_null("inputs", inputs))

    def run(self):
        self.bind_some(
            self.has("everything") or self.has("inputs bound") or self.has("every tensor"),
            self.has("everything") or self.has("output bound") or self.has("every tensor"),
        )
        if not self.has("no input") and not self.has("zero copy"):
            lib.rknn_inputs_set(self.context, 2, self.good_inputs())
        if self.has("twice"):
            lib.rknn_run(self.context, None)
        if self.has("core_mask"):
            self.set_core_mask()
        self.break_submits()
        return lib.rknn_run(
            self.handle, c.byref(RunExtend(0, 1, 0, -1)) if self.has("non_") else None
        )

    def break_submits(self):
        if self.has("submit fails"):
            os.environ["VIRTUAL_NPU_FAULT"] = "timeout" if self.has("ETIMEDOUT") else "invalid"

    def wait(self):
        extend = RunExtend(0, self.has("non_block"), 0, -1)
        if self.has("after"):
            lib.rknn_run(self.context, c.byref(extend))
        return lib.rknn_wait(self.handle, self.unless_null("extend", c.byref(extend)))

    def outputs_get(self):
        self.bind_some(self.has("bound"), self.has("output bound"))
        if self.has("after rknn_inputs_set"):
            lib.rknn_inputs_set(self.context, 2, self.good_inputs())
        elif self.has("bound"):
            lib.rknn_run(self.context, None)
        elif not self.has("before"):
            self.run_once()
        output = Output(self.has("want_float"), self.has("is_prealloc"), self.number("index"))
        output.buf = self.unless_null("buf", c.addressof(self.room))
        output.size = self.size(self.attr("OUTPUT_ATTR").n_elems)
        outputs = self.unless_null("outputs", (Output * 2)(output, output))
        if self.has("twice"):
            lib.rknn_outputs_get(self.context, 1, outputs, None)
        return lib.rknn_outputs_get(self.handle, self.output_count(), outputs, None)

    def output_count(self):
        return self.number(r"(?:n_outputs|^(?=\d outputs))", 1)

    def outputs_release(self):
        outputs = (Output * 2)()
        self.run_once()
        lib.rknn_outputs_get(self.context, 1, outputs, None)
        if self.has("twice"):
            lib.rknn_outputs_release(self.context, 1, outputs)
        passed = self.unless_null("outputs", outputs)
        code = lib.rknn_outputs_release(self.handle, self.output_count(), passed)
        return ("non-null" if outputs[0].buf else "null") if self.has("afterwards") else code

    # ---- Memory

    def memory(self, size):
        self.memories.append(
            lib.rknn_create_mem(self.context if self.context else self.matmul, size)
        )
        return self.unless_null("mem", self.memories[-1])

    def bind_some(self, inputs, output):
        attrs = [self.attr("INPUT_ATTR", 0), self.attr("INPUT_ATTR", 1)] * inputs
        for attr in attrs + [self.attr("OUTPUT_ATTR")] * output:
            assert lib.rknn_set_io_mem(self.context, self.memory(ROOM), c.byref(attr)) == 0

    def create_mem(self):
        os.environ["VIRTUAL_NPU_FAULT"] = "no-memory:1+" if self.has("ENOMEM") else ""
        return lib.rknn_create_mem(self.handle, self.size(ROOM))

    def create_mem_from_fd(self):
        own = self.memory(ROOM).contents
        fd = 999 if self.has("not open") else self.number("fd", own.fd)
        size = 2 * ROOM if self.has("larger") else self.size(ROOM // 2)
        address = c.c_void_p(self.unless_null("virt_addr", own.virt_addr))
        return lib.rknn_create_mem_from_fd(self.handle, fd, address, size, self.number("offset"))

    def create_mem_from_phys(self):
        address = c.c_uint64(self.number("phys_addr", ROOM))
        return lib.rknn_create_mem_from_phys(self.handle, address, self.room, ROOM)

    def destroy_mem(self):
        code = lib.rknn_destroy_mem(self.handle, self.memory(ROOM))
        self.memories = self.memories if code else []
        return code

    def set_io_mem(self):
        if self.has("after rknn_inputs_set"):
            self.run_once()
        is_output = self.case.startswith("output")
        default = "NATIVE_OUTPUT_ATTR" if self.has("native") else "OUTPUT_ATTR"
        attr = self.attr(self.find(r"attr of (\w+)", default) if is_output else "INPUT_ATTR")
        attr.type = self.type(attr.type if is_output else UINT8)
        attr.fmt, attr.pass_through = self.format(attr.fmt), self.has("pass_through")
        attr.index = self.number("index")
        attr.w_stride = self.number("w_stride", attr.w_stride)
        attr.h_stride = self.number("h_stride")
        attr.name = b"other" if self.has("unknown") else b"" if self.has("empty") else attr.name
        is_tight = self.has("memory")
        memory = self.memory(self.size(attr.n_elems) if is_tight else 2 * ROOM)
        attr.size = self.number("attr.size", attr.size)
        return lib.rknn_set_io_mem(self.handle, memory, self.unless_null("attr", c.byref(attr)))

    def outside_memory(self, field):
        sizes = (c.c_uint32 * 16)()
        lib.rknn_query(self.context, QUERIES.index("MEM_SIZE"), sizes, c.sizeof(sizes))
        return self.memory(self.size(sizes[field]))

    def set_weight_mem(self):
        return lib.rknn_set_weight_mem(self.handle, self.outside_memory(0))

    def set_internal_mem(self):
        return lib.rknn_set_internal_mem(self.handle, self.outside_memory(1))

    # ---- Matmul, with the struct of 1.5.2

    def matmul_create(self):
        sizes = [
            self.number(f"{name}=", default)
            for name, default in zip("MKN", (4, 64, 32), strict=True)
        ]
        layouts = self.number("native_layout"), self.number("perf_layout")
        info = c.create_string_buffer(struct.pack("<6i", *sizes, self.type(2), *layouts), 64)
        self.matrices = (MatmulAttr * 3)()
        return lib.rknn_matmul_create(
            self.unless_null("ctx", c.byref(self.matmul)),
            self.unless_null("info", info),
            self.unless_null("io_attr", self.matrices),
        )

    def matmul_set_io_mem(self):
        assert self.matmul_create() == 0
        attr = self.matrices["ABC".index(self.find(r"^([ABC]),", "A"))]
        memory = self.memory(self.size(attr.size))
        attr.name = b"other" if self.has("unknown") else attr.name
        return lib.rknn_matmul_set_io_mem(
            self.handle, memory, self.unless_null("attr", c.byref(attr))
        )

    def matmul_run(self):
        assert self.matmul_create() == 0
        for attr in self.matrices[: 0 if self.has("nothing") else 2 if self.has("C not") else 3]:
            lib.rknn_matmul_set_io_mem(self.matmul, self.memory(attr.size), c.byref(attr))
        self.break_submits()
        return lib.rknn_matmul_run(self.handle)

    def matmul_destroy(self):
        assert self.matmul_create() == 0
        return lib.rknn_matmul_destroy(self.handle)

    def matmul_set_core_mask(self):
        assert self.matmul_create() == 0
        return lib.rknn_matmul_set_core_mask(self.handle, self.number("mask"))
