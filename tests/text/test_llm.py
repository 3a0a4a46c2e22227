"""Through the llm example: generated files against numpy, bad input, and a real model."""

import os
import re
import signal
import struct
import subprocess
import sys
import tempfile
import unittest
from dataclasses import replace
from pathlib import Path

import gguf_file
import numpy as np
from generate_model import FAMILIES, FIXED_TOKENS, SPACE_MARK, Sizes, generate
from gguf_tensor import Encoding, Tensor, decode, encode
from reference import reference_logits
from requantise import requantise

BUILD = Path(os.environ["OUTCROP_BUILD"])
TOOLS = Path(gguf_file.__file__).parent
LLM = BUILD / "examples" / "llm"
ON_CPU = {}
ON_NPU = {"LD_PRELOAD": str(BUILD / "libvirtual_npu.so"), "VIRTUAL_NPU_SOC": "rk3588"}

SMALL = Sizes(2, width=64, feed_forward=96, heads=4, kv_heads=2, vocabulary=400, context=192)
UNALIGNED = replace(SMALL, width=36, feed_forward=50, heads=3, kv_heads=1, rope_base=50)
LONG_PROMPT = "the quick brown fox jumps over the lazy dog " * 3  # A batch and part of one.
START, END = 1, 2

# How far below numpy's best logit the chosen token's may lie. The logits have a deviation of 1.
FLOAT16_SLACK, INT8_SLACK = 0.005, 0.1


def small_model(encoding=Encoding.F16, sizes=SMALL, tied=False, family="llama"):
    """It never ends its text: the end token's logit is 0, and some other is always higher."""
    model = generate(sizes, Encoding.F32, tied, family=family)
    name = "token_embd.weight" if tied else "output.weight"
    output = decode(model.tensors[name])
    output[END] = 0
    model.tensors[name] = encode(output, Encoding.F32)
    return requantise(model, encoding)


class LlmTest(unittest.TestCase):
    def setUp(self):
        self.path = Path(self.enterContext(tempfile.TemporaryDirectory())) / "model.gguf"

    def llm(self, model, *arguments, where=ON_CPU):
        if isinstance(model, bytes):
            self.path.write_bytes(model)
        elif model is not None:
            gguf_file.write(model, self.path)
        return subprocess.run(
            [LLM, self.path, *map(str, arguments)],
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            check=False,
            env=os.environ | where,
        )

    def tokens(self, model, prompt, count, where=ON_CPU):
        """The prompt's tokens and the new ones."""
        done = self.llm(model, "--tokens", "-n", count, "--prompt", prompt, where=where)
        self.assertEqual(done.returncode, 0, done.stderr)
        return [[int(token) for token in line.split()] for line in done.stdout.splitlines()]

    def check_against_numpy(self, model, sizes, prompt, count, slack, where=ON_CPU):
        given, new = self.tokens(model, prompt, count, where)
        self.assertEqual(len(new), count)
        logits = reference_logits(model, sizes, given + new[:-1])[-count:]
        np.testing.assert_array_less(logits.max(axis=1) - logits[range(count), new], slack)


class Generation(LlmTest):
    def test_every_encoding_agrees_with_numpy_on_cpu_and_npu(self):
        for encoding in Encoding:
            slack = FLOAT16_SLACK if encoding in (Encoding.F32, Encoding.F16) else INT8_SLACK
            model = small_model(encoding)
            with self.subTest(encoding.name):
                self.check_against_numpy(model, SMALL, LONG_PROMPT, 60, slack)
                self.check_against_numpy(model, SMALL, LONG_PROMPT, 12, slack, ON_NPU)

    def test_every_family_agrees_with_numpy_on_cpu_and_npu(self):
        sizes = replace(SMALL, head_size=72)
        for family in FAMILIES:
            model = small_model(sizes=sizes, family=family)
            with self.subTest(family):
                self.check_against_numpy(model, sizes, LONG_PROMPT, 60, FLOAT16_SLACK)
                self.check_against_numpy(model, sizes, "cat", 8, FLOAT16_SLACK, ON_NPU)

    def test_the_kernels_for_any_cpu(self):
        scalar = {"RKNN_ISA": "scalar"}
        for encoding, slack in ((Encoding.F32, FLOAT16_SLACK), (Encoding.Q8_0, INT8_SLACK)):
            for sizes in (SMALL, UNALIGNED):
                model = small_model(encoding, sizes)
                self.check_against_numpy(model, sizes, LONG_PROMPT, 40, slack, scalar)

    def test_matrices_that_are_cut_into_blocks(self):
        """Whole, this K would be two segments on RK3576, and more than RK3566 takes."""
        sizes = replace(SMALL, layers=1, width=32, feed_forward=16416, vocabulary=33000)
        for encoding, slack in ((Encoding.F16, FLOAT16_SLACK), (Encoding.Q8_0, INT8_SLACK)):
            model = small_model(encoding, sizes)
            for soc in ("rk3566", "rk3576"):
                self.check_against_numpy(model, sizes, "cat", 12, slack, {"RKNN_SOC": soc})

    def test_activations_beyond_float16(self):
        model = small_model(Encoding.F32)
        for name, factor in (("ffn_up", 2e4), ("ffn_norm", 4), ("ffn_down", 2e-3)):
            name = f"blk.0.{name}.weight"
            model.tensors[name] = encode(decode(model.tensors[name]) * factor, Encoding.F32)
        self.check_against_numpy(model, SMALL, "cat", 20, 4 * FLOAT16_SLACK)

    def test_shards_give_the_same_tokens(self):
        model = small_model()
        whole = self.tokens(model, "cat", 20)
        self.path = gguf_file.write_shards(model, self.path, 3)[0]
        self.assertEqual(self.tokens(None, "cat", 20), whole)

    def test_every_product_reaches_the_npu(self):
        trace = self.path.with_name("trace")
        steps, products_in_a_step = 2, 4 * SMALL.layers + 1
        self.tokens(small_model(), "", steps, ON_NPU | {"VIRTUAL_NPU_TRACE": str(trace)})
        self.assertGreaterEqual(trace.read_text().count('"SUBMIT"'), steps * products_in_a_step)

    def test_a_one_core_npu_logs_nothing(self):
        done = self.llm(small_model(), "-n", 2, where=ON_NPU | {"VIRTUAL_NPU_SOC": "rk3566"})
        self.assertRegex(done.stderr, r"\Aweights: ")

    def test_sizes_that_need_padding(self):
        model = small_model(sizes=UNALIGNED)
        for prompt in ("", "cat", LONG_PROMPT):
            self.check_against_numpy(model, UNALIGNED, prompt, 40, FLOAT16_SLACK)

    def test_tied_embeddings(self):
        self.check_against_numpy(small_model(tied=True), SMALL, "cat", 40, FLOAT16_SLACK)

    def test_a_product_of_mixed_encodings(self):
        model = small_model(Encoding.Q4_0)
        model.tensors["blk.0.attn_k.weight"] = small_model().tensors["blk.0.attn_k.weight"]
        self.check_against_numpy(model, SMALL, "cat", 40, INT8_SLACK)

    def test_other_socs(self):
        for soc in ("rk3562", "rk3566", "rk3576"):
            with self.subTest(soc):
                where = {"RKNN_SOC": soc}
                self.check_against_numpy(small_model(), SMALL, "cat", 20, FLOAT16_SLACK, where)
                model = small_model(Encoding.Q8_0)
                self.check_against_numpy(model, SMALL, "cat", 20, INT8_SLACK, where)

    def test_it_prints_both_speeds(self):
        done = self.llm(small_model(), "a", "--max-tokens", 5)
        self.assertRegex(done.stderr, r"prompt: 2 tokens, [1-9][\d.]* tokens/s\n")
        self.assertRegex(done.stderr, r"generation: 5 tokens, [1-9][\d.]* tokens/s")

    def test_it_stops_at_the_end_token(self):
        model = small_model()
        _, new = self.tokens(model, "cat", 10)
        model.metadata["tokenizer.ggml.eos_token_id"] = np.array(new[-1], np.uint32)
        self.assertEqual(self.tokens(model, "cat", 10)[1], new[: new.index(new[-1])])

    def test_it_stops_when_the_context_is_full(self):
        done = self.llm(small_model(), "-n", 2 * SMALL.context)
        self.assertRegex(done.stderr, f"generation: {SMALL.context} tokens.*full context")

    def test_ctrl_c_ends_the_stream_with_a_summary(self):
        gguf_file.write(small_model(sizes=replace(SMALL, context=20000)), self.path)
        command = [LLM, self.path, "--tokens", "-n", "20000"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
            process.stdout.readline()
            process.stdout.read(1)
            process.send_signal(signal.SIGINT)
            _, summary = process.communicate()
        self.assertEqual(process.returncode, 0)
        self.assertIn(b"stopped by an interrupt", summary)


class Tokenizer(LlmTest):
    def pieces(self, text, scores):
        """Tokenises with a vocabulary of the fixed tokens and the keys of `scores`."""
        vocabulary = [*FIXED_TOKENS, *scores]
        model = small_model(sizes=replace(SMALL, vocabulary=len(vocabulary)))
        model.metadata["tokenizer.ggml.tokens"] = [n.replace(" ", SPACE_MARK) for n in vocabulary]
        model.metadata["tokenizer.ggml.scores"][len(FIXED_TOKENS) :] = list(scores.values())
        return "|".join(vocabulary[token] for token in self.tokens(model, text, 0)[0])

    def test_the_best_pair_merges_first_and_of_equals_the_leftmost(self):
        letters = dict.fromkeys(" abc", 0)
        self.assertEqual(self.pieces("abc", letters | {"ab": -2, "bc": -1}), "<s>| |a|bc")
        self.assertEqual(self.pieces("abc", letters | {"ab": -1, "bc": -2}), "<s>| |ab|c")
        self.assertEqual(self.pieces("aaa", letters | {"aa": -1}), "<s>| |aa|a")
        merges = {"bc": -1, "abc": -2, " abc": -3, "ab": -4}
        self.assertEqual(self.pieces("abc ab", letters | merges), "<s>| abc| |ab")

    def test_unknown_characters_fall_back_to_bytes(self):
        self.assertEqual(self.pieces("éü\n", {" ": 0, "ü": 0}), "<s>| |<0xC3>|<0xA9>|ü|<0x0A>")

    def test_special_tokens_can_be_written_out(self):
        self.assertEqual(self.pieces("a</s>a", {" ": 0, "a": 0}), "<s>| |a|</s>| |a")

    def test_generated_text_has_no_control_characters(self):
        model = small_model()
        tokens = model.metadata["tokenizer.ggml.tokens"]
        tokens[END + 1 :] = [f"{SPACE_MARK}\x1bx"] * (len(tokens) - END - 1)
        model.metadata["tokenizer.ggml.token_type"][END + 1 :] = 1
        self.assertEqual(self.llm(model, "-n", 3).stdout, " x x x\n")


class BadInput(LlmTest):
    def check_refused(self, model, words, *arguments):
        done = self.llm(model, *arguments)
        self.assertEqual(done.returncode, 1, done.stderr)
        self.assertRegex(done.stderr, rf"\A[ -~]*{re.escape(words)}[ -~]*\n\Z")

    def whole_file(self):
        gguf_file.write(small_model(Encoding.Q4_0), self.path)
        return self.path.read_bytes()

    def test_files_of_another_kind(self):
        self.check_refused(None, "No such file")
        os.mkfifo(self.path)
        self.check_refused(None, "not a plain file")
        self.path.unlink()
        self.check_refused(b"", "not a GGUF file")
        self.check_refused(b"GGUF" + struct.pack("<I", 7), "version 7")

    def test_a_file_that_is_cut_short(self):
        whole = self.whole_file()
        for length in (6, 30, 500, 5000, len(whole) // 2, len(whole) - 1):
            self.check_refused(whole[:length], "damaged: it ends")

    def test_wrong_metadata(self):
        for key, value, words in (
            ("general.architecture", "mamba\x1b[2J\n", "architecture is 'mamba?[2J?'"),
            ("tokenizer.ggml.model", "bert", "tokenizer is 'bert'"),
            ("tokenizer.ggml.model", "gpt2", "lacks the key 'tokenizer.ggml.pre'"),
            ("tokenizer.ggml.bos_token_id", np.array(SMALL.vocabulary), "bos_token_id is 400"),
            ("tokenizer.ggml.scores", np.zeros(3), "differ in number"),
            ("llama.attention.head_count", np.array(0), "head_count is 0"),
            ("llama.attention.head_count_kv", np.array(3), "not a multiple"),
            ("llama.block_count", np.array(3), "lacks tensor 'blk.2.attn_norm.weight'"),
            ("llama.block_count", "two", "'llama.block_count' has the unexpected type"),
            ("llama.feed_forward_length", np.array(32), "'blk.0.ffn_gate.weight' is 96 by 64"),
            ("llama.rope.dimension_count", np.array(18), "more than a head has"),
            ("llama.rope.scaling.type", "yarn", "llama.rope.scaling.type is 'yarn'"),
            ("llama.rope.freq_base", np.array(np.nan), "'llama.rope.freq_base' is not a number"),
        ):
            model = small_model()
            model.metadata[key] = value
            self.check_refused(model, words)

    def test_wrong_tensors(self):
        norm = encode(np.ones(SMALL.width, np.float32), Encoding.F32)
        broken_norm = encode(np.full(SMALL.width, np.nan, np.float32), Encoding.F32)
        for name, tensor, words in (
            ("output.weight", replace(norm, encoding=23), "'output.weight' has type IQ4_XS"),
            ("output.weight", replace(norm, encoding=99), "has type 99"),
            ("output.weight", Tensor((3, 5), Encoding.Q8_0, norm.data), "not whole blocks"),
            ("blk.0.attn_q.bias", norm, "'blk.0.attn_q.bias' belongs to a variant"),
            ("blk.0.ffn_norm.weight", broken_norm, "not finite"),
        ):
            for encoding in (Encoding.F16, Encoding.Q8_0):
                model = small_model(encoding)
                model.tensors[name] = tensor
                self.check_refused(model, words)

    def test_wrong_shards(self):
        first, second, third = gguf_file.write_shards(small_model(), self.path, 3)
        self.path = second
        self.check_refused(None, "is shard 2 of 3; open the one that ends in -00001-of-00003.gguf")
        self.path = first.with_name("renamed.gguf")
        self.check_refused(first.read_bytes(), "its name must end in -00001-of-00003.gguf")
        self.path = first
        third.write_bytes(third.read_bytes()[:-1])
        self.check_refused(None, "shard 3 of 3: the GGUF file is damaged")
        third.write_bytes(second.read_bytes())
        self.check_refused(None, f"{third.name} is not the shard that its name says")
        second.unlink()
        self.check_refused(None, f"{second.name}: No such file")

    def test_a_prompt_longer_than_the_context(self):
        # With the start token and the leading space, this fills the context exactly.
        prompt = "!" * (SMALL.context - 2)
        self.assertEqual(len(self.tokens(small_model(), prompt, 5)[1]), 1)
        words = "the prompt has 193 tokens, but the model's context holds 192"
        self.check_refused(small_model(), words, prompt + "!")


class Library(unittest.TestCase):
    def test_it_exports_its_api_and_nothing_else(self):
        header = (TOOLS.parents[1] / "include" / "rknn_text.h").read_text()
        command = ["nm", "-D", "--defined-only", "-j", BUILD / "librknn_text.so"]
        exported = subprocess.check_output(command, text=True).split()
        self.assertCountEqual(exported, re.findall(r"(rknn_text_\w+)\(", header))


class Tools(LlmTest):
    def test_quantised_blocks_have_the_layout_of_the_format(self):
        scale_of_two = struct.pack("<e", 2)
        values = np.zeros((1, 32), np.float32)
        values[0, :2] = 254, -6
        expected = scale_of_two + struct.pack("32b", 127, -3, *[0] * 30)
        self.assertEqual(encode(values, Encoding.Q8_0).data.tobytes(), expected)
        values[0, [0, 1, 16]] = -16, 2, 14
        expected = scale_of_two + bytes([0xF0, 0x89, *[0x88] * 14])
        self.assertEqual(encode(values, Encoding.Q4_0).data.tobytes(), expected)

    def test_the_commands_write_a_file_that_runs(self):
        sizes = ["--layers=1", "--width=64", "--heads=4", "--feed-forward=32", "--vocabulary=600"]
        source = self.path.with_name("source.gguf")
        subprocess.check_call([sys.executable, TOOLS / "generate_model.py", source, *sizes])
        subprocess.check_call(
            [sys.executable, TOOLS / "requantise.py", source, self.path, "--type=Q8_0"]
        )
        before, after = (gguf_file.read(p).tensors["output.weight"] for p in (source, self.path))
        self.assertEqual((after.shape, after.encoding), ((600, 64), Encoding.Q8_0))
        np.testing.assert_allclose(decode(after), decode(before), atol=0.003)
        self.assertEqual(self.llm(None, "-n", 1).returncode, 0)


class Stories(LlmTest):
    """A trained model. The tokens and the text are those of llama.cpp, build 9222."""

    PROMPT = "Once upon a time"
    TEXT = (
        "Once upon a time, there was a little girl named Lily. She loved to play outside in the "
        "park. One day, she saw a big, red ball. She wanted to play with it, but it was too high.\n"
        "Lily's mom said\n"
    )
    SIZES = Sizes(5, width=64, feed_forward=172, heads=8, kv_heads=4, vocabulary=512)

    def setUp(self):
        super().setUp()
        self.source = Path(os.environ["RKNN_TEST_DATA"]) / "corpus/gguf_stories260k/model.gguf"

    def test_the_prompt_has_the_same_tokens(self):
        given, _ = self.tokens(self.source.read_bytes(), self.PROMPT, 0)
        self.assertEqual(given, [START, 403, 407, 261, 378])

    def test_the_text_is_the_same_on_the_cpu(self):
        done = self.llm(self.source.read_bytes(), self.PROMPT, "-n", 64)
        self.assertEqual(done.stdout, self.TEXT, done.stderr)

    def test_the_text_is_the_same_on_the_npu(self):
        done = self.llm(self.source.read_bytes(), self.PROMPT, "-n", 64, where=ON_NPU)
        self.assertEqual(done.stdout, self.TEXT, done.stderr)

    def test_quantised_files_generate_on_both(self):
        slack = 0.5  # This model's logits spread several times as far as a generated one's.
        for encoding in (Encoding.Q8_0, Encoding.Q4_0):
            model = requantise(gguf_file.read(self.source), encoding)
            for where in (ON_CPU, ON_NPU):
                with self.subTest(encoding.name, where=where):
                    self.check_against_numpy(model, self.SIZES, self.PROMPT, 64, slack, where)


if __name__ == "__main__":
    unittest.main()
