"""Writes the seeds of the GGUF, .npy and API fuzzers into the folder that its argument names."""

import random
import sys
from pathlib import Path

import gguf_file
import numpy as np
from generate_model import CHATML_TOKENS, CONTROL, NORMAL, SPACE_MARK, Sizes, add_chatml, generate
from gguf_tensor import Encoding, Tensor

PIECES = ["<unk>", "<s>", "</s>", "<0x0A>", SPACE_MARK, "a", "b", "ab", "\u0120", *CHATML_TOKENS]
TYPES = [2, CONTROL, CONTROL, 6, NORMAL, NORMAL, 4, NORMAL, NORMAL, CONTROL, CONTROL]

# The bytes of a block of each encoding that our writer lacks, by its number in the file.
OTHER_BLOCKS = {3: 20, 6: 22, 7: 24, 30: 64}


def language_model(family, encoding, width):
    sizes = Sizes(1, width, width, 2, 1, len(PIECES), context=16)
    model = generate(sizes, encoding, tied=family == "qwen2", family=family)
    model.metadata["tokenizer.ggml.tokens"] = PIECES
    model.metadata["tokenizer.ggml.token_type"] = np.array(TYPES, np.int32)
    add_chatml(model)
    return model


def language_models():
    yield "llama", language_model("llama", Encoding.F32, 4)
    yield "qwen3", language_model("qwen3", Encoding.F16, 4)
    for number, size in OTHER_BLOCKS.items():
        model = language_model("llama", Encoding.Q4_0, 32)
        data = np.full(len(PIECES) * size, 0x11, np.uint8)
        model.tensors["output.weight"] = Tensor((len(PIECES), 32), number, data)
        yield f"encoding_{number}", model
    for rule in ("gpt-2", "smollm", "llama3", "qwen2"):
        model = language_model("qwen2", Encoding.F16, 4)
        model.tensors["rope_freqs.weight"] = Tensor((1,), Encoding.F32, np.full(4, 0x3F, np.uint8))
        model.metadata |= {
            "general.alignment": np.array(8, np.uint32),
            "qwen2.rope.scaling.type": "linear",
            "qwen2.rope.scaling.factor": np.array(2, np.float32),
            "qwen2.rope.dimension_count": np.array(2, np.uint64),
            "split.no": np.array(0, np.uint16),
            "split.count": np.array(1, np.uint16),
            "tokenizer.ggml.model": "gpt2",
            "tokenizer.ggml.pre": rule,
            "tokenizer.ggml.merges": ["a b", "\u0120 a"],
            "tokenizer.ggml.bos_token_id": np.array(1, np.uint32),
            "tokenizer.ggml.unknown_token_id": np.array(0, np.uint8),
        }
        yield rule, model


def arrays():
    picture = np.arange(24).reshape(1, 2, 4, 3)
    for code in ("u1", "i1", "<i2", ">i4", "<u8", "<f2", "<f4", ">f8", "?"):
        yield np.dtype(code).name, picture.astype(code)
    yield "by_columns", np.asfortranarray(picture.transpose(0, 3, 1, 2), np.float32)
    yield "flat", picture.reshape(-1).astype(np.uint8)


def main():
    seeds = Path(sys.argv[1])
    for name, model in language_models():
        gguf_file.write(model, seeds / "gguf" / name)
    for number, (name, array) in enumerate(arrays()):
        with (seeds / "npy" / name).open("wb") as file:
            np.lib.format.write_array(file, array, version=(1 + number % 3, 0))
    # Any bytes are a sequence of calls.
    for number in range(16):
        (seeds / "api" / str(number)).write_bytes(random.Random(number).randbytes(256))


if __name__ == "__main__":
    main()
