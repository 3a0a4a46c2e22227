"""Writes a llama model with random weights. The default sizes give 1.1 billion parameters."""

import argparse
import itertools
import math
import string
from dataclasses import asdict, dataclass
from pathlib import Path

import gguf_file
import numpy as np
from gguf_tensor import Encoding, Tensor, encode

SPACE_MARK = "\u2581"
NORMAL, UNKNOWN, CONTROL, BYTE = 1, 2, 3, 6  # Types of tokens.
FIXED_TOKENS = {"<unk>": UNKNOWN, "<s>": CONTROL, "</s>": CONTROL}
FIXED_TOKENS |= {f"<0x{byte:02X}>": BYTE for byte in range(256)}

# A larger matrix draws its rows from this many, which is far quicker than encoding them all.
DISTINCT_ROWS = 512


@dataclass(frozen=True)
class Sizes:
    layers: int = 22
    width: int = 2048
    feed_forward: int = 5632
    heads: int = 32
    kv_heads: int = 4
    vocabulary: int = 32000
    context: int = 2048
    rope_base: int = 10000


def vocabulary_metadata(size: int) -> dict[str, gguf_file.Value]:
    """After the fixed tokens come all strings of letters and spaces, the shortest first."""
    alphabet = SPACE_MARK + string.ascii_lowercase
    spellings = (itertools.product(alphabet, repeat=length) for length in itertools.count(1))
    pieces = map("".join, itertools.chain.from_iterable(spellings))
    tokens = list(itertools.islice(itertools.chain(FIXED_TOKENS, pieces), size))
    types = [FIXED_TOKENS.get(token, NORMAL) for token in tokens]
    return {
        "tokenizer.ggml.model": "llama",
        "tokenizer.ggml.tokens": tokens,
        "tokenizer.ggml.scores": -np.arange(size, dtype=np.float32),
        "tokenizer.ggml.token_type": np.array(types, np.int32),
    }


def metadata(sizes: Sizes) -> dict[str, gguf_file.Value]:
    return {
        "general.architecture": "llama",
        "llama.block_count": np.array(sizes.layers, np.uint32),
        "llama.context_length": np.array(sizes.context, np.uint32),
        "llama.embedding_length": np.array(sizes.width, np.uint32),
        "llama.feed_forward_length": np.array(sizes.feed_forward, np.uint32),
        "llama.attention.head_count": np.array(sizes.heads, np.uint32),
        "llama.attention.head_count_kv": np.array(sizes.kv_heads, np.uint32),
        "llama.attention.layer_norm_rms_epsilon": np.array(1e-5, np.float32),
        "llama.rope.freq_base": np.array(sizes.rope_base, np.float32),
        **vocabulary_metadata(sizes.vocabulary),
    }


def tensor_shapes(sizes: Sizes, tied: bool) -> dict[str, tuple[int, ...]]:
    width = sizes.width
    kv_width = width // sizes.heads * sizes.kv_heads
    shapes = {"token_embd": (sizes.vocabulary, width), "output_norm": (width,)}
    if not tied:
        shapes["output"] = (sizes.vocabulary, width)
    for layer in range(sizes.layers):
        shapes |= {
            f"blk.{layer}.attn_norm": (width,),
            f"blk.{layer}.attn_q": (width, width),
            f"blk.{layer}.attn_k": (kv_width, width),
            f"blk.{layer}.attn_v": (kv_width, width),
            f"blk.{layer}.attn_output": (width, width),
            f"blk.{layer}.ffn_norm": (width,),
            f"blk.{layer}.ffn_gate": (sizes.feed_forward, width),
            f"blk.{layer}.ffn_up": (sizes.feed_forward, width),
            f"blk.{layer}.ffn_down": (width, sizes.feed_forward),
        }
    return {f"{name}.weight": shape for name, shape in shapes.items()}


def random_tensor(shape: tuple[int, ...], encoding: Encoding, rng: np.random.Generator) -> Tensor:
    """Its product with a vector is about as large as that vector."""
    if len(shape) == 1:
        return encode(rng.uniform(0.5, 1.5, shape).astype(np.float32), encoding)
    rows, columns = shape
    values = rng.standard_normal((min(rows, DISTINCT_ROWS), columns), np.float32)
    tensor = encode(values / math.sqrt(columns), encoding)
    if rows <= DISTINCT_ROWS:
        return tensor
    drawn = tensor.data.reshape(DISTINCT_ROWS, -1)[rng.integers(DISTINCT_ROWS, size=rows)]
    return Tensor(shape, tensor.encoding, drawn.reshape(-1))


def generate(
    sizes: Sizes, encoding: Encoding, tied: bool = False, seed: int = 0
) -> gguf_file.Model:
    rng = np.random.default_rng(seed)
    shapes = tensor_shapes(sizes, tied)
    tensors = {name: random_tensor(shape, encoding, rng) for name, shape in shapes.items()}
    return gguf_file.Model(metadata(sizes), tensors)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", type=Path)
    parser.add_argument("--type", choices=list(Encoding.__members__), default="F16")
    parser.add_argument("--tied", action="store_true", help="use the embeddings for the output")
    parser.add_argument("--seed", type=int, default=0)
    defaults = asdict(Sizes())
    for name, default in defaults.items():
        option = "--" + name.replace("_", "-")
        parser.add_argument(option, type=int, default=default, help=f"default: {default}")
    arguments = parser.parse_args()
    sizes = Sizes(**{name: getattr(arguments, name) for name in defaults})
    if min(asdict(sizes).values()) < 1:
        parser.error("every size must be at least 1")
    model = generate(sizes, Encoding[arguments.type], arguments.tied, arguments.seed)
    gguf_file.write(model, arguments.output)


if __name__ == "__main__":
    main()
