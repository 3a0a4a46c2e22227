"""Tokens and logits against llama.cpp's. Its tools also quantise and shard the files."""

import os
import subprocess
import sys
import tempfile
import unittest
from dataclasses import replace
from pathlib import Path

import gguf_file
import numpy as np
import vocabularies
from engines import FLOAT16, TOKENIZER_ONLY, LlamaCpp, Outcrop
from generate_model import FAMILIES, Sizes, generate
from gguf_tensor import Encoding, decode, encode
from requantise import requantise

PROGRAMS = Path(os.environ["OUTCROP_LLAMACPP"]) / "bin"
STORIES = Path(os.environ["RKNN_TEST_DATA"]) / "corpus/gguf_stories260k/model.gguf"


class PeerTest(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def new_path(self):
        """Never an old one, which may still be mapped."""
        return self.folder / f"{len(list(self.folder.iterdir()))}.gguf"

    def write(self, model):
        path = self.new_path()
        gguf_file.write(model, path)
        return path


class Tokens(PeerTest):
    @classmethod
    def setUpClass(cls):
        cls.strings = vocabularies.varied_strings(1000)
        cls.sentence_piece = vocabularies.sentence_piece(cls.strings)
        cls.byte_pairs = vocabularies.byte_pairs(cls.strings)

    def tokenizers(self, metadata):
        path = self.write(gguf_file.Model(metadata, {}))
        return Outcrop(path, TOKENIZER_ONLY), LlamaCpp(path, TOKENIZER_ONLY)

    def check_strings(self, metadata):
        ours, theirs = self.tokenizers(metadata)
        for text in self.strings:
            self.assertEqual(ours.encode(text), theirs.encode(text), repr(text))
        return ours, theirs

    def test_sentence_piece(self):
        self.check_strings(self.sentence_piece)
        self.check_strings(
            self.sentence_piece | {"tokenizer.ggml.add_space_prefix": np.array(False)}
        )

    def test_a_trained_sentence_piece(self):
        self.check_strings(gguf_file.read(STORIES).metadata)

    def test_byte_pairs(self):
        for name in ("gpt-2", "smollm", "llama-bpe", "qwen2", "deepseek-r1-qwen"):
            with self.subTest(name):
                ours, theirs = self.check_strings(self.byte_pairs | {"tokenizer.ggml.pre": name})
                for text in self.strings[:200]:
                    tokens = theirs.encode(text, reads_control=False)
                    self.assertEqual(ours.encode(text, reads_control=False), tokens, repr(text))
                    self.assertEqual(ours.decode(tokens), text)

    def test_every_character_has_the_same_class(self):
        """It merges with the "a", the "1" or the "!" before it only if it is of their class."""
        alphabet = vocabularies.byte_alphabet()
        merges = [f"{first} {letter}" for first in "a1!" for letter in alphabet.values()]
        pieces = [*alphabet.values(), *(merge.replace(" ", "") for merge in merges), "<s>", "</s>"]
        metadata = vocabularies.metadata_of("gpt2", dict.fromkeys(pieces, vocabularies.NORMAL))
        ours, theirs = self.tokenizers(
            metadata | {"tokenizer.ggml.merges": merges, "tokenizer.ggml.pre": "gpt-2"}
        )
        # No later plane has a letter, a number or a space.
        codes = [*range(0xD800), *range(0xE000, 0x33000)]
        for start in range(0, len(codes), 1024):
            text = "".join(f"a{c}\n1{c}\n!{c}\n" for c in map(chr, codes[start : start + 1024]))
            self.assertTrue(ours.encode(text) == theirs.encode(text), f"from U+{codes[start]:X}")

    def test_chat_formats(self):
        turns = [("user", "a cat?"), ("assistant", "the dog"), ("user", "why")]
        chat = [("system", "be brief"), *turns]
        spaced = [(role, f" {text} " if role == "assistant" else text) for role, text in chat]
        write = LlamaCpp.write_chat
        # Unlike llama.cpp's, our Llama 2 has spaces around a reply, our Zephyr has the file's end
        # token, and our DeepSeek has nothing after the system's text.
        texts = {
            "{{ '<|im_start|>' + role + '<|im_end|>' }}": write("chatml", chat),
            "{{ '<|start_header_id|>' + role + '<|eot_id|>' }}": write("llama3", chat),
            "{{ '[INST] <<SYS>>' }}": write("llama2-sys-bos", spaced),
            "{{ '[AVAILABLE_TOOLS] [INST]' }}": write("mistral-v3", chat),
            "{{ '<|user|>' + eos_token }}": write("zephyr", chat).replace("<|endoftext|>", "</s>"),
            "{{ '<｜User｜>' + '<｜Assistant｜>' }}": write("deepseek3", chat).replace("\n\n", ""),
        }
        for vocabulary in (self.sentence_piece, self.byte_pairs | {"tokenizer.ggml.pre": "llama3"}):
            for template, text in texts.items():
                with self.subTest(template):
                    ours, theirs = self.tokenizers(
                        vocabulary | {"tokenizer.chat_template": template}
                    )
                    self.assertEqual(ours.encode_chat(chat), theirs.encode(text))


class Logits(PeerTest):
    # K-quants need rows of a multiple of 256.
    SIZES = Sizes(2, width=256, feed_forward=512, heads=4, kv_heads=2, vocabulary=400, context=256)
    VARIANTS = {
        "llama": SIZES,
        "qwen2": replace(SIZES, rope_base=1000000),
        "qwen3": replace(SIZES, head_size=128),
    }
    TYPES = ["F32", "F16", "BF16", "Q8_0", "Q4_0", "Q4_1", "Q5_0", "Q5_1"]
    TYPES += ["Q2_K", "Q3_K", "Q4_K", "Q5_K", "Q6_K"]
    TOKENS = np.random.default_rng(1).integers(SIZES.vocabulary, size=80).tolist()
    PROMPT_SIZE = 70

    # The least cosine of any row. Where nothing is int8, only rounding may differ.
    INT8, FLOAT = 0.99, 0.99999

    def quantise(self, source, kind, *options):
        path = self.new_path()
        command = [PROGRAMS / "llama-quantize", "--allow-requantize", *options, source, path, kind]
        subprocess.run([*command, "1"], check=True, capture_output=True)
        return path

    def check(self, name, ours, theirs, least, tokens=TOKENS, vocabulary=SIZES.vocabulary):
        one, other = (each.logits(tokens, vocabulary, self.PROMPT_SIZE) for each in (ours, theirs))
        norms = np.linalg.norm(one, axis=1), np.linalg.norm(other, axis=1)
        cosine = (np.einsum("tv,tv->t", one, other, dtype=float) / norms[0] / norms[1]).min()
        print(f"{name}: cosine {cosine:.6f}", file=sys.stderr)
        with self.subTest(name):
            self.assertGreaterEqual(cosine, least)
            np.testing.assert_allclose(*norms, rtol=0.05)

    def check_file(self, name, path, least, **text):
        self.check(name, Outcrop(path), LlamaCpp(path), least, **text)

    def test_every_family_in_every_type(self):
        for family in FAMILIES:
            source = self.write(generate(self.VARIANTS[family], Encoding.F32, family=family))
            for kind in self.TYPES:
                least = self.INT8 if kind.startswith("Q") else self.FLOAT
                self.check_file(f"{family} {kind}", self.quantise(source, kind, "--pure"), least)
            self.check_file(f"{family} Q4_K_M", self.quantise(source, "Q4_K_M"), self.INT8)

    def test_every_type_decodes_to_the_same_weights(self):
        source = self.write(generate(self.SIZES, Encoding.F32))
        for kind in self.TYPES[2:]:
            path = self.quantise(source, kind, "--pure")
            decoded = LlamaCpp(self.quantise(path, "F32", "--pure"))
            self.check(f"{kind} in float16", Outcrop(path, FLOAT16), decoded, self.FLOAT)

    def test_variants_of_rope(self):
        factors = encode(np.geomspace(1, 32, 32, dtype=np.float32), Encoding.F32)
        linear = {"llama.rope.scaling.type": "linear", "llama.rope.scaling.factor": np.float32(4)}
        for name, metadata, tensors in (
            ("Llama 3's factors", {}, {"rope_freqs.weight": factors}),
            ("linear scaling", linear, {}),
        ):
            model = generate(self.SIZES, Encoding.F16, tied=True)
            model = gguf_file.Model(model.metadata | metadata, model.tensors | tensors)
            self.check_file(name, self.write(model), self.FLOAT)

    def test_matrices_that_are_cut_into_blocks(self):
        sizes = replace(self.SIZES, layers=1, feed_forward=17 * 256)
        source = self.write(generate(sizes, Encoding.F32))
        self.check_file("a long K", self.quantise(source, "Q4_K_M"), self.INT8)

    def test_an_outlier_among_the_activations(self):
        """Without mixing, the other activations of its row would keep only a few levels."""
        model = generate(self.SIZES, Encoding.F32)
        gains, output = (decode(model.tensors[f"output{n}.weight"]) for n in ("_norm", ""))
        gains[7], output[:, 7] = 60, 0
        model.tensors["output_norm.weight"] = encode(gains, Encoding.F32)
        model.tensors["output.weight"] = encode(output, Encoding.F32)
        self.check_file("an outlier", self.quantise(self.write(model), "Q8_0"), self.INT8)

    def test_shards(self):
        source = self.write(generate(self.SIZES, Encoding.F16))
        options = ["--split-max-tensors", "8", "--no-tensor-first-split"]
        command = [PROGRAMS / "llama-gguf-split", *options, source, self.folder / "part"]
        subprocess.run(command, check=True, capture_output=True)
        self.check_file("shards", self.folder / "part-00001-of-00004.gguf", self.FLOAT)

    def test_a_trained_model(self):
        story = "Once upon a time, there was a little girl named Lily. She saw a big, red ball. "
        text = {"tokens": LlamaCpp(STORIES).encode(story * 5), "vocabulary": 512}
        self.check_file("stories260K F32", STORIES, self.FLOAT, **text)
        # llama-quantize refuses its rows of 172 values.
        for encoding in (Encoding.Q8_0, Encoding.Q4_0):
            path = self.write(requantise(gguf_file.read(STORIES), encoding))
            self.check_file(f"stories260K {encoding.name}", path, self.INT8, **text)


if __name__ == "__main__":
    unittest.main()
