"""Reads and writes the GGUF container."""

import struct
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from gguf_tensor import Encoding, Tensor, encoded_size
from numpy.typing import NDArray

# A number is an array without dimensions, so that it keeps its type.
Value = str | list[str] | NDArray[Any]

MAGIC = b"GGUF"
VERSION = 3
READABLE_VERSIONS = (2, 3)
DEFAULT_ALIGNMENT = 32
STRING, ARRAY = 8, 9
NUMBER_TYPES = dict(enumerate(["u1", "i1", "<u2", "<i2", "<u4", "<i4", "<f4", "?"]))
NUMBER_TYPES |= {10: "<u8", 11: "<i8", 12: "<f8"}
TYPE_NUMBERS = {np.dtype(name): number for number, name in NUMBER_TYPES.items()}


@dataclass
class Model:
    metadata: dict[str, Value]
    tensors: dict[str, Tensor]


def padding(size: int, metadata: dict[str, Value]) -> int:
    alignment = np.asarray(metadata.get("general.alignment", DEFAULT_ALIGNMENT))
    return -size % int(alignment)


def pack_string(text: str) -> bytes:
    data = text.encode(errors="surrogateescape")
    return struct.pack("<Q", len(data)) + data


def pack_value(value: Value) -> bytes:
    if isinstance(value, str):
        return struct.pack("<I", STRING) + pack_string(value)
    if isinstance(value, list):
        return struct.pack("<IIQ", ARRAY, STRING, len(value)) + b"".join(map(pack_string, value))
    if value.ndim == 0:
        return struct.pack("<I", TYPE_NUMBERS[value.dtype]) + value.tobytes()
    return struct.pack("<IIQ", ARRAY, TYPE_NUMBERS[value.dtype], value.size) + value.tobytes()


def write(model: Model, path: Path) -> None:
    with path.open("wb") as file:
        file.write(MAGIC + struct.pack("<IQQ", VERSION, len(model.tensors), len(model.metadata)))
        for key, value in model.metadata.items():
            file.write(pack_string(key) + pack_value(value))
        offset = 0
        for name, tensor in model.tensors.items():
            rank = len(tensor.shape)
            file.write(pack_string(name) + struct.pack(f"<I{rank}Q", rank, *tensor.shape[::-1]))
            file.write(struct.pack("<IQ", tensor.encoding, offset))
            offset += tensor.data.size + padding(tensor.data.size, model.metadata)
        for tensor in model.tensors.values():
            file.write(bytes(padding(file.tell(), model.metadata)))
            file.write(tensor.data.data)


def write_shards(model: Model, path: Path, count: int) -> list[Path]:
    """Their names are that of `path`, with their numbers before its suffix."""
    paths = [path.with_name(f"{path.stem}-{n + 1:05}-of-{count:05}.gguf") for n in range(count)]
    for index, shard in enumerate(paths):
        metadata: dict[str, Value] = {
            **(model.metadata if index == 0 else {}),
            "split.no": np.array(index, np.uint16),
            "split.count": np.array(count, np.uint16),
            "split.tensors.count": np.array(len(model.tensors), np.int32),
        }
        write(Model(metadata, dict(list(model.tensors.items())[index::count])), shard)
    return paths


def read_integers(file: BinaryIO, layout: str) -> tuple[int, ...]:
    return struct.unpack(layout, file.read(struct.calcsize(layout)))


def read_string(file: BinaryIO) -> str:
    (length,) = read_integers(file, "<Q")
    return file.read(length).decode(errors="surrogateescape")


def read_numbers(file: BinaryIO, kind: int, count: int) -> NDArray[Any]:
    dtype = np.dtype(NUMBER_TYPES[kind])
    return np.frombuffer(file.read(count * dtype.itemsize), dtype)


def read_value(file: BinaryIO) -> Value:
    (kind,) = read_integers(file, "<I")
    if kind == STRING:
        return read_string(file)
    if kind != ARRAY:
        return read_numbers(file, kind, 1).reshape(())
    kind, count = read_integers(file, "<IQ")
    if kind == STRING:
        return [read_string(file) for _ in range(count)]
    return read_numbers(file, kind, count)


def read(path: Path) -> Model:
    """The tensors map the file."""
    with path.open("rb") as file:
        if file.read(len(MAGIC)) != MAGIC or read_integers(file, "<I")[0] not in READABLE_VERSIONS:
            raise ValueError(f"{path} is not a GGUF file of version 2 or 3")
        tensor_count, key_count = read_integers(file, "<QQ")
        metadata = {read_string(file): read_value(file) for _ in range(key_count)}
        entries = []
        for _ in range(tensor_count):
            name = read_string(file)
            (rank,) = read_integers(file, "<I")
            shape = read_integers(file, f"<{rank}Q")[::-1]
            encoding, offset = read_integers(file, "<IQ")
            entries.append((name, shape, Encoding(encoding), offset))
        start = file.tell() + padding(file.tell(), metadata)
    data = np.asarray(np.memmap(path, np.uint8, "r"))[start:]
    tensors = {
        name: Tensor(shape, encoding, data[offset : offset + encoded_size(shape, encoding)])
        for name, shape, encoding, offset in entries
    }
    return Model(metadata, tensors)
