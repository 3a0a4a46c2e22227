"""Writes a GGUF file's weights again in another encoding."""

import argparse
import struct
import sys
from pathlib import Path

import gguf_file
from gguf_tensor import Encoding, decode, encode


def requantise(model: gguf_file.Model, encoding: Encoding) -> gguf_file.Model:
    # That key names the old encoding, and is optional.
    metadata = {key: value for key, value in model.metadata.items() if key != "general.file_type"}
    tensors = {name: encode(decode(tensor), encoding) for name, tensor in model.tensors.items()}
    return gguf_file.Model(metadata, tensors)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", type=Path)
    parser.add_argument("output", type=Path)
    parser.add_argument("--type", choices=list(Encoding.__members__), required=True)
    arguments = parser.parse_args()
    try:
        model = requantise(gguf_file.read(arguments.source), Encoding[arguments.type])
        gguf_file.write(model, arguments.output)
    except (OSError, ValueError, KeyError, OverflowError, MemoryError, struct.error) as error:
        sys.exit(f"cannot requantise {arguments.source}: {error}")


if __name__ == "__main__":
    main()
