"""Writes a model with random weights. The default sizes give 1.1 billion parameters."""

import argparse
import itertools
import math
import string
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import gguf_file
import numpy as np
from gguf_tensor import Encoding, Tensor, encode

SPACE_MARK = "\u2581"
NORMAL, UNKNOWN, CONTROL, BYTE = 1, 2, 3, 6  # Types of tokens.
FIXED_TOKENS = {"<unk>": UNKNOWN, "<s>": CONTROL, "</s>": CONTROL}
FIXED_TOKENS |= {f"<0x{byte:02X}>": BYTE for byte in range(256)}

FAMILIES = ("llama", "qwen2", "qwen3")
CHATML_TOKENS = ["<|im_start|>", "<|im_end|>"]
CHATML_TEMPLATE = (
    "{% for each in messages %}<|im_start|>{{ each.role }}\n{{ each.content }}<|im_end|>\n"
    "{% endfor %}{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
)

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
    head_size: int = 0  # By default, the heads share the width.

    @property
    def head_values(self) -> int:
        return self.head_size or self.width // self.heads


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


def add_chatml(model: gguf_file.Model) -> None:
    """Its two control tokens take the vocabulary's last places."""
    tokens = list(model.metadata["tokenizer.ggml.tokens"])
    types = np.array(model.metadata["tokenizer.ggml.token_type"])
    tokens[-len(CHATML_TOKENS) :] = CHATML_TOKENS
    types[-len(CHATML_TOKENS) :] = CONTROL
    model.metadata["tokenizer.ggml.tokens"] = tokens
    model.metadata["tokenizer.ggml.token_type"] = types
    model.metadata["tokenizer.chat_template"] = CHATML_TEMPLATE


def metadata(sizes: Sizes, family: str) -> dict[str, gguf_file.Value]:
    counts = {
        "block_count": sizes.layers,
        "context_length": sizes.context,
        "embedding_length": sizes.width,
        "feed_forward_length": sizes.feed_forward,
        "attention.head_count": sizes.heads,
        "attention.head_count_kv": sizes.kv_heads,
    }
    if sizes.head_size:
        counts |= dict.fromkeys(["attention.key_length", "attention.value_length"], sizes.head_size)
    return {
        "general.architecture": family,
        **{f"{family}.{key}": np.array(count, np.uint32) for key, count in counts.items()},
        f"{family}.attention.layer_norm_rms_epsilon": np.array(1e-5, np.float32),
        f"{family}.rope.freq_base": np.array(sizes.rope_base, np.float32),
        **vocabulary_metadata(sizes.vocabulary),
    }


def layer_shapes(sizes: Sizes, family: str) -> dict[str, tuple[int, ...]]:
    width = sizes.width
    query_width, kv_width = sizes.heads * sizes.head_values, sizes.kv_heads * sizes.head_values
    shapes = {
        "attn_norm.weight": (width,),
        "attn_q.weight": (query_width, width),
        "attn_k.weight": (kv_width, width),
        "attn_v.weight": (kv_width, width),
        "attn_output.weight": (width, query_width),
        "ffn_norm.weight": (width,),
        "ffn_gate.weight": (sizes.feed_forward, width),
        "ffn_up.weight": (sizes.feed_forward, width),
        "ffn_down.weight": (width, sizes.feed_forward),
    }
    if family == "qwen2":
        shapes |= {f"attn_{name}.bias": shapes[f"attn_{name}.weight"][:1] for name in "qkv"}
    if family == "qwen3":
        shapes |= {f"attn_{name}_norm.weight": (sizes.head_values,) for name in "qk"}
    return shapes


def tensor_shapes(sizes: Sizes, tied: bool, family: str) -> dict[str, tuple[int, ...]]:
    table = (sizes.vocabulary, sizes.width)
    shapes = {"token_embd.weight": table, "output_norm.weight": (sizes.width,)}
    if not tied:
        shapes["output.weight"] = table
    layer = layer_shapes(sizes, family)
    for index in range(sizes.layers):
        shapes |= {f"blk.{index}.{name}": shape for name, shape in layer.items()}
    return shapes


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
    sizes: Sizes, encoding: Encoding, tied: bool = False, seed: int = 0, family: str = "llama"
) -> gguf_file.Model:
    rng = np.random.default_rng(seed)
    shapes = tensor_shapes(sizes, tied, family)
    tensors = {name: random_tensor(shape, encoding, rng) for name, shape in shapes.items()}
    return gguf_file.Model(metadata(sizes, family), tensors)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", type=Path)
    parser.add_argument("--type", choices=list(Encoding.__members__), default="F16")
    parser.add_argument("--family", choices=FAMILIES, default="llama")
    parser.add_argument("--chat", choices=["chatml"], help="add a chat template and its tokens")
    parser.add_argument("--tied", action="store_true", help="use the embeddings for the output")
    parser.add_argument("--shards", type=int, default=1, help="write so many files")
    parser.add_argument("--seed", type=int, default=0)
    defaults = asdict(Sizes())
    for name, default in defaults.items():
        option = "--" + name.replace("_", "-")
        parser.add_argument(option, type=int, default=default, help=f"default: {default}")
    arguments = parser.parse_args()
    sizes = Sizes(**{name: getattr(arguments, name) for name in defaults})
    if min(asdict(replace(sizes, head_size=sizes.head_size or 1)).values()) < 1:
        parser.error("every size must be at least 1")
    encoding = Encoding[arguments.type]
    model = generate(sizes, encoding, arguments.tied, arguments.seed, arguments.family)
    if arguments.chat:
        add_chatml(model)
    if arguments.shards > 1:
        gguf_file.write_shards(model, arguments.output, arguments.shards)
    else:
        gguf_file.write(model, arguments.output)


if __name__ == "__main__":
    main()
