"""Varied strings, and vocabularies that are drawn from them.

The pieces are the strings' most frequent runs, without regard to words. So wherever a tokenizer
cuts a word in the wrong place, some piece tends to show it.
"""

import random
import sys
from collections import Counter

import numpy as np
from generate_model import CONTROL, FIXED_TOKENS, NORMAL, SPACE_MARK

USER_DEFINED = 4
CHAT_TOKENS = """<|im_start|> <|im_end|> <|start_header_id|> <|end_header_id|> <|eot_id|>
<|endoftext|> <｜User｜> <｜Assistant｜> <｜end▁of▁sentence｜>"""
SPECIAL_TOKENS = dict.fromkeys(CHAT_TOKENS.split(), CONTROL)
SPECIAL_TOKENS |= dict.fromkeys(["<think>", "</think>", "k>>>>>>>>"], USER_DEFINED)

PROSE = """the The THE once upon a time little girl don't I'll we've she'd HE'S THEY'RE I'M 'tis
naïve Straße İstanbul ǅ привет мир γειά שלום مرحبا नमस्ते สวัสดี 你好 世界 こんにちは 한국어
e\u0301 🐈 👩\u200d🚀 🇳🇴 x86_64 3.14159 1,000,000 2026-12-25 0xFF ²³ ½ Ⅻ ١٢٣ １２３ o'clock
a[i]+=b; if(x){y} <div> // ... !? -- $5 50% @me #tag path/to.txt "q" <| <s </thin ▁"""
WORDS = PROSE.split()
CONTRACTIONS = ["'s", "'t", "'re", "'ve", "'m", "'ll", "'d", "'S", "'Re", "'lL", "'r", "'", "’s"]
SPACES = [*" " * 12, *"\t\n\n\r\v\f\x1c\x85\xa0\u2003\u2028\u3000\u200b\ufeff", "\r\n", "  ", "   "]


def random_character(rng):
    while True:
        code = rng.randrange(rng.choice([0x80, 0x800, 0x10000, 0x32000, sys.maxunicode + 1]))
        if not 0xD800 <= code < 0xE000:
            return chr(code)


def varied_strings(count):
    rng = random.Random(1)
    makers = [
        lambda: rng.choice(WORDS),
        lambda: rng.choice(SPACES),
        lambda: rng.choice(CONTRACTIONS),
        lambda: str(rng.randrange(10 ** rng.randint(1, 9))),
        lambda: random_character(rng),
        lambda: rng.choice("a!. \n") * rng.randint(2, 9),
        lambda: rng.choice([*SPECIAL_TOKENS, "<s>", "</s>", "<think>>>>>>>>"]),
    ]
    weights = [8, 9, 1, 1, 2, 1, 0.4]
    lengths = [0, 1, 1, 2, 2, *(rng.randint(1, 40) for _ in range(count - 6)), 3000]
    return ["".join(make() for make in rng.choices(makers, weights, k=n)) for n in lengths]


def frequent_runs(texts, sizes, count):
    runs = Counter(t[i : i + n] for t in texts for n in sizes for i in range(len(t) - n + 1))
    return [run for run, _ in runs.most_common(count)]


def metadata_of(kind, types):
    tokens = list(types)
    return {
        "general.architecture": "llama",
        "tokenizer.ggml.model": kind,
        "tokenizer.ggml.tokens": tokens,
        "tokenizer.ggml.token_type": np.array(list(types.values()), np.int32),
        "tokenizer.ggml.bos_token_id": np.array(tokens.index("<s>"), np.uint32),
        "tokenizer.ggml.eos_token_id": np.array(tokens.index("</s>"), np.uint32),
    }


def sentence_piece(texts):
    """Its scores have many ties. No piece has a NUL, at which llama.cpp would end it."""
    marked = [text.replace(" ", SPACE_MARK).replace("\0", "") for text in texts]
    pieces = frequent_runs(marked, range(1, 7), 8000)
    types = FIXED_TOKENS | dict.fromkeys(pieces, NORMAL) | FIXED_TOKENS | SPECIAL_TOKENS
    scores = np.random.default_rng(1).integers(-300, 0, len(types)).astype(np.float32)
    return metadata_of("llama", types) | {"tokenizer.ggml.scores": scores}


def byte_alphabet():
    visible = [*range(0x21, 0x7F), *range(0xA1, 0xAD), *range(0xAE, 0x100)]
    hidden = [byte for byte in range(256) if byte not in visible]
    return {b: chr(b) for b in visible} | {b: chr(256 + n) for n, b in enumerate(hidden)}


def byte_pairs(texts):
    """Every pair of neighbouring bytes is a piece. Some longer pieces have no merge."""
    alphabet = byte_alphabet()
    spelt = [text.encode().decode("latin-1").translate(alphabet) for text in texts]
    runs = frequent_runs(spelt, [2], None) + frequent_runs(spelt, range(3, 8), 8000)
    types = dict.fromkeys([*alphabet.values(), *runs], NORMAL)
    cuts = ((run[:n], run[n:]) for run in runs for n in range(1, len(run)))
    merges = [f"{left} {right}" for left, right in cuts if left in types and right in types]
    rng = random.Random(1)
    merges = [merge for merge in merges if len(merge) == 3 or rng.random() < 0.7]
    rng.shuffle(merges)
    types |= SPECIAL_TOKENS | dict.fromkeys(["<s>", "</s>"], CONTROL)
    return metadata_of("gpt2", types) | {"tokenizer.ggml.merges": merges}
