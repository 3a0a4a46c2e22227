"""Each network in the forms that the runtimes take. They are made once, and kept in a folder."""

import json
import logging
import math
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from float_form import to_float_form
from numpy.typing import NDArray
from onnxruntime import quantization
from transformer import generate_transformer

OPSET_WITH_CHANNEL_SCALES = 13


@dataclass(frozen=True)
class Network:
    title: str
    type: str
    name: str  # A case of the corpus, or one that we generate.


NETWORKS = [
    Network("LPRNet", "int8", "lprnet_rk3588"),
    Network("MobileNetV2", "int8", "mobilenetv2_rk3588"),
    Network("PP-OCRv2 detection", "int8", "ppocrv2_det_rk3566"),
    Network("ResNet-50, generated", "int8", "resnet50"),
    Network("RetinaFace", "int8", "retinaface_320_rk3566"),
    Network("SCRFD, 240x240", "int8", "scrfd_500m_240_int8_rk3566"),
    Network("YOLOv5n", "int8", "yolov5n_rk3566"),
    Network("YOLOv8n", "int8", "yolov8n_v150_rk3566"),
    Network("YOLOX", "int8", "yolox_armour_int8_rk3588"),
    Network("MobileNetV2, generated", "fp16", "mobilenetv2"),
    Network("MobileNetV3", "fp16", "mobilenetv3_rk3566"),
    Network("NanoTrack", "fp16", "nanotrack_backbone_127_rk3588"),
    Network("Palm detector", "fp16", "palm_detector_tflite_rk3566"),
    Network("SCRFD, 640x640", "fp16", "scrfd_500m_fp16_rk3588"),
    Network("Transformer, generated", "fp32", "transformer"),
]


@dataclass(frozen=True)
class Forms:
    folder: Path

    @property
    def ours(self) -> Path:
        return next(self.folder.glob("model.*"))

    @property
    def our_input(self) -> Path:
        return self.folder / "ours.raw"

    @property
    def peer_input(self) -> Path:
        """Normalised and transposed already."""
        return self.folder / "peers.raw"

    @property
    def floats(self) -> list[Path]:
        return sorted(self.folder.glob("float_*.onnx"))

    @property
    def quantised(self) -> list[Path]:
        return sorted(self.folder.glob("int8_*.onnx"))

    def count_products(self) -> int:
        """Of the convolutions and matrix products, by their definitions."""
        graph = onnx.shape_inference.infer_shapes(onnx.load(self.floats[0])).graph
        shapes = {each.name: list(each.dims) for each in graph.initializer}
        for value in [*graph.input, *graph.value_info, *graph.output]:
            shapes[value.name] = shape_of(value)
        total = 0
        for node in graph.node:
            if node.op_type in ("Conv", "ConvTranspose"):
                narrow = node.output[0] if node.op_type == "Conv" else node.input[0]
                total += math.prod(shapes[narrow]) * math.prod(shapes[node.input[1]][1:])
            elif node.op_type in ("Gemm", "MatMul"):
                total += math.prod(shapes[node.output[0]]) * shapes[node.input[0]][-1]
        return total


def shape_of(value: onnx.ValueInfoProto) -> list[int]:
    return [axis.dim_value for axis in value.type.tensor_type.shape.dim]


class OneSample:
    """ONNX Runtime calibrates with this."""

    def __init__(self, name: str, values: NDArray[np.float32]) -> None:
        self._samples = iter([{name: values}])

    def get_next(self) -> dict[str, NDArray[np.float32]] | None:
        return next(self._samples, None)


def save_simplified(model: onnx.ModelProto, shape: list[int], path: Path) -> None:
    """With a fixed input, and constants folded, as ONNX Runtime asks before it quantises."""
    for axis, size in zip(model.graph.input[0].type.tensor_type.shape.dim, shape, strict=True):
        axis.dim_value = size
    model.graph.ClearField("value_info")
    for output in model.graph.output:
        output.type.tensor_type.ClearField("shape")
    if model.opset_import[0].version < OPSET_WITH_CHANNEL_SCALES:
        model = onnx.version_converter.convert_version(model, OPSET_WITH_CHANNEL_SCALES)
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 3
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    options.optimized_model_filepath = str(path)
    onnxruntime.InferenceSession(model.SerializeToString(), options)
    simplified = onnx.load(path)
    standard = [each.version for each in simplified.opset_import if not each.domain]
    simplified.ClearField("opset_import")
    simplified.opset_import.add(version=standard[0])
    onnx.save(simplified, path)


def quantise(forms: Forms, reals: NDArray[np.float32]) -> None:
    """uint8 by int8, which is its fastest on x86: everywhere, and in the costly operators only."""
    logging.disable(logging.WARNING)
    source = forms.floats[-1]
    name = onnx.load(source).graph.input[0].name
    for label, operators in (("all", None), ("products", ["Conv", "Gemm", "MatMul"])):
        quantization.quantize_static(
            source,
            forms.folder / f"int8_{label}.onnx",
            OneSample(name, reals),
            op_types_to_quantize=operators,
            per_channel=True,
            activation_type=quantization.QuantType.QUInt8,
        )


def write_transformer(forms: Forms) -> None:
    model = generate_transformer()
    shape = shape_of(model.graph.input[0])
    reals = np.random.default_rng(0).normal(size=shape).astype(np.float32)
    onnx.save(model, forms.folder / "model.onnx")
    onnx.save(model, forms.folder / "float_source.onnx")
    reals.tofile(forms.our_input)
    reals.tofile(forms.peer_input)
    quantise(forms, reals)
    quantization.quantize_dynamic(forms.ours, forms.folder / "int8_dynamic.onnx")


def write_picture_network(forms: Forms, network: Network, build: Path, case: Path) -> None:
    if case.exists():
        shutil.copyfile(case / "model.rknn", forms.folder / "model.rknn")
    else:
        subprocess.check_call([build / "write_network", forms.folder / "model.rknn", network.name])
    exported = forms.folder / ("int8_export.onnx" if network.type == "int8" else "export.onnx")
    subprocess.check_call([build / "rknn", "convert", forms.ours, exported])
    model = onnx.load(exported)
    shape = shape_of(model.graph.input[0])
    samples, channels, rows, columns = shape
    picture = np.random.default_rng(0).integers(0, 256, (samples, rows, columns, channels))
    if case.exists():
        picture = np.load(case / "input_0.npy").reshape(picture.shape)
    picture.astype(np.float32 if picture.dtype.kind == "f" else np.uint8).tofile(forms.our_input)
    notes = {each.key: each.value for each in model.metadata_props}
    mean, deviation = json.loads(notes.get("mean", "0")), json.loads(notes.get("std", "1"))
    reals = ((picture - np.array(mean)) / deviation).transpose(0, 3, 1, 2).astype(np.float32, "C")
    reals.tofile(forms.peer_input)

    to_float_form(model)
    save_simplified(model, shape, forms.folder / "float_export.onnx")
    if (case / "source.onnx").exists():
        save_simplified(onnx.load(case / "source.onnx"), shape, forms.folder / "float_source.onnx")
    quantise(forms, reals)


def forms_of(network: Network, build: Path, corpus: Path) -> Forms:
    forms = Forms(build / "bench-networks" / network.name)
    if not forms.folder.exists():
        draft = Forms(forms.folder.with_suffix(".draft"))
        shutil.rmtree(draft.folder, ignore_errors=True)
        draft.folder.mkdir(parents=True)
        if network.name == "transformer":
            write_transformer(draft)
        else:
            write_picture_network(draft, network, build, corpus / network.name)
        draft.folder.rename(forms.folder)
    return forms
