"""librknn_text.so and llama.cpp, each behind the same few methods."""

import ctypes as c
import os
from pathlib import Path

import numpy as np

BUILD = Path(os.environ["OUTCROP_BUILD"])
OURS = c.CDLL(BUILD / "librknn_text.so")
THEIRS = c.CDLL(BUILD / "libllamacpp_peer.so")
OURS.rknn_text_last_error.restype = c.c_char_p
THEIRS.peer_load.restype = THEIRS.llama_model_get_vocab.restype = c.c_void_p
THEIRS.peer_logits.restype = c.c_bool

TOKENIZER_ONLY, FLOAT16 = 1, 2
ENCODE_START, ENCODE_CONTROL = 1, 2
ROOM = 1 << 16  # For the tokens or the bytes of any text here.


class ModelOptions(c.Structure):
    _fields_ = [("struct_size", c.c_uint32), ("flags", c.c_uint32), ("chat_format", c.c_char_p)]


def c_messages(messages):
    return (c.c_char_p * (2 * len(messages)))(*(part.encode() for m in messages for part in m))


def c_tokens(tokens):
    return (c.c_int32 * len(tokens))(*tokens)


def call(name, *arguments):
    """An int stands for a size_t. Flags fit the low half of its register."""
    widened = (c.c_size_t(each) if isinstance(each, int) else each for each in arguments)
    if getattr(OURS, f"rknn_text_{name}")(*widened) != 0:
        raise RuntimeError(OURS.rknn_text_last_error().decode())


class Outcrop:
    def __init__(self, path, flags=0):
        self.model = c.c_uint64()
        options = ModelOptions(c.sizeof(ModelOptions), flags)
        call("model_load", bytes(path), c.byref(options), c.byref(self.model))

    def __del__(self):
        if self.model:
            call("model_destroy", self.model)

    def tokens_from(self, name, *arguments):
        tokens, count = (c.c_int32 * ROOM)(), c.c_size_t()
        call(name, self.model, *arguments, tokens, ROOM, c.byref(count))
        return tokens[: count.value]

    def encode(self, text, reads_control=True):
        flags = ENCODE_START | (ENCODE_CONTROL if reads_control else 0)
        return self.tokens_from("encode", text.encode(), len(text.encode()), flags)

    def encode_chat(self, messages):
        return self.tokens_from("encode_chat", c_messages(messages), len(messages))

    def decode(self, tokens):
        """Token by token, each of which must give whole characters."""
        detokenizer, text, size = c.c_uint64(), c.c_void_p(), c.c_size_t()
        call("detokenizer_create", self.model, 0, c.byref(detokenizer))
        parts = []
        for token in tokens:
            call(
                "detokenizer_push", detokenizer, c_tokens([token]), 1, c.byref(text), c.byref(size)
            )
            parts.append(c.string_at(text, size.value).decode())
        call("detokenizer_destroy", detokenizer)
        return "".join(parts)

    def logits(self, tokens, vocabulary, prompt_size):
        """A row for the prompt's last token, and for each one after it."""
        decoder = c.c_uint64()
        call("decoder_create", self.model, None, c.byref(decoder))
        steps = [tokens[:prompt_size], *([token] for token in tokens[prompt_size:])]
        rows = np.empty((len(steps), vocabulary), np.float32)
        for step, row in zip(steps, rows, strict=True):
            call("decoder_run", decoder, c_tokens(step), len(step), row.ctypes, vocabulary)
        call("decoder_destroy", decoder)
        return rows


class LlamaCpp:
    def __init__(self, path, flags=0):
        self.model = c.c_void_p(THEIRS.peer_load(bytes(path), flags == TOKENIZER_ONLY))
        assert self.model, f"llama.cpp cannot load {path}"
        self.vocabulary = c.c_void_p(THEIRS.llama_model_get_vocab(self.model))

    def __del__(self):
        THEIRS.llama_model_free(self.model)

    def encode(self, text, reads_control=True):
        data, tokens = text.encode(), (c.c_int32 * ROOM)()
        arguments = (data, len(data), tokens, ROOM, True, reads_control)
        return tokens[: THEIRS.llama_tokenize(self.vocabulary, *arguments)]

    @staticmethod
    def write_chat(template, messages):
        text = c.create_string_buffer(ROOM)
        arguments = (c_messages(messages), c.c_size_t(len(messages)), True, text, ROOM)
        size = THEIRS.llama_chat_apply_template(template.encode(), *arguments)
        assert size > 0, f"llama.cpp lacks {template}"
        return text.raw[:size].decode()

    def logits(self, tokens, vocabulary, prompt_size):
        rows = np.empty((len(tokens), vocabulary), np.float32)
        assert THEIRS.peer_logits(self.model, c_tokens(tokens), len(tokens), rows.ctypes)
        return rows[prompt_size - 1 :]
