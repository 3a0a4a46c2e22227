"""Text from GGUF language models. A call that fails raises outcrop.Error."""

from __future__ import annotations

import ctypes
import os
from dataclasses import dataclass
from typing import Iterator, NamedTuple, Sequence

import numpy as np
from numpy.typing import NDArray

from outcrop import _rknn_text as c
from outcrop._library import Error, Resource, address_of, c_text, python_text

__all__ = ["Chat", "Decoder", "Generation", "Message", "Model", "Sampling", "Statistics"]

_FINISH_REASONS = (None, "end", "max_tokens", "stop", "context_full", "cancelled")


def _count(name: str, value: int | None, bits: int = 32) -> int:
    """In C, 0 stands for the default, and a number out of range would wrap."""
    if value is not None and not 0 < value < 1 << bits:
        raise Error(f"{name} is {value}; pass None, or a positive number of {bits} bits")
    return value or 0


def _tokens(tokens: Sequence[int]) -> ctypes.Array[c.Token]:
    array = (c.Token * len(tokens))(*tokens)
    if list(array) != list(tokens):
        raise Error("a token is outside the vocabulary")
    return array


@dataclass(frozen=True)
class Sampling:
    """How tokens are chosen. The defaults take the likeliest one until the text ends."""

    max_tokens: int | None = None
    temperature: float = 0.0
    top_k: int | None = None
    top_p: float = 1.0
    min_p: float = 0.0
    repeat_penalty: float = 1.0
    stop: str | Sequence[str] = ()  # The text ends before the first of these.
    seed: int | None = None  # The same seed draws the same text.

    def _options(self) -> c.GenerationOptions:
        stops = [self.stop] if isinstance(self.stop, str) else self.stop
        return c.GenerationOptions(
            max_tokens=_count("max_tokens", self.max_tokens),
            temperature=self.temperature,
            top_k=_count("top_k", self.top_k),
            top_p=self.top_p,
            min_p=self.min_p,
            repeat_penalty=self.repeat_penalty,
            stop_count=len(stops),
            stop=(ctypes.c_char_p * len(stops))(*map(c_text, stops)),
            seed=_count("seed", self.seed, bits=64),
        )


_GREEDY = Sampling()


class Message(NamedTuple):
    role: str  # "system", "user" or "assistant"
    content: str


class Statistics(NamedTuple):
    prompt_tokens: int
    cached_tokens: int  # Those of the prompt that the decoder had already.
    new_tokens: int
    prompt_seconds: float
    generation_seconds: float


class Generation(Resource):
    """An iterator over the pieces of a text, each computed when it is asked for."""

    def __init__(self, handle: c.Handle) -> None:
        super().__init__(handle, c.library().rknn_text_generation_destroy)
        self.text = ""  # So far.
        # At the end: "end", "max_tokens", "stop", "context_full" or "cancelled".
        self.finish_reason: str | None = None

    def __iter__(self) -> Iterator[str]:
        return self

    def __next__(self) -> str:
        while self.finish_reason is None:
            update = c.Update()
            c.call("generation_next", self._handle, update)
            self.finish_reason = _FINISH_REASONS[update.finish_reason]
            if update.text_size > 0:
                piece = ctypes.string_at(update.text, update.text_size).decode()
                self.text += piece
                return piece
        raise StopIteration

    def result(self) -> str:
        """Computes the rest, and returns the whole text."""
        for _ in self:
            pass
        return self.text

    def cancel(self) -> None:
        """From any thread."""
        c.call("generation_cancel", self._handle)

    @property
    def statistics(self) -> Statistics:
        counts = c.Statistics()
        c.call("generation_get_statistics", self._handle, counts)
        return Statistics(
            counts.prompt_tokens + counts.cached_tokens,
            counts.cached_tokens,
            counts.new_tokens,
            counts.prompt_seconds,
            counts.step_seconds,
        )


class Model(Resource):
    """Weights, vocabulary and chat format. Threads may share it."""

    def __init__(
        self,
        path: str | os.PathLike[str],
        *,
        chat_format: str | None = None,
        float16: bool = False,
        tokenizer_only: bool = False,
    ) -> None:
        """`float16` multiplies quantised weights in that type: closer, at twice the memory."""
        flags = c.MODEL_FLOAT16 * float16 | c.MODEL_TOKENIZER_ONLY * tokenizer_only
        options = c.ModelOptions(flags=flags, chat_format=c_text(chat_format))
        handle = c.make("model_load", c_text(path), options)
        super().__init__(handle, c.library().rknn_text_model_destroy)
        info = c.ModelInfo()
        c.call("model_get_info", handle, info)
        self.architecture = python_text(info.architecture)
        self.chat_format = python_text(info.chat_format) or None
        self.vocabulary_size: int = info.vocabulary_size
        self.context_length: int = info.context_length

    def encode(self, text: str, *, start: bool = True, control: bool = False) -> list[int]:
        """`start` begins with the model's start token. `control` reads "<|im_end|>" as a token."""
        data = text.encode()
        arguments = (data, len(data), c.ENCODE_START * start | c.ENCODE_CONTROL * control)
        count = ctypes.c_size_t()
        c.call("encode", self._handle, *arguments, None, 0, count)
        tokens = (c.Token * count.value)()
        c.call("encode", self._handle, *arguments, tokens, len(tokens), count)
        return list(tokens)

    def decode(self, tokens: Sequence[int], *, control: bool = False) -> str:
        handle = c.make("detokenizer_create", self._handle, c.DETOKENIZE_CONTROL * control)
        text, size = ctypes.c_void_p(), ctypes.c_size_t()
        with Resource(handle, c.library().rknn_text_detokenizer_destroy):
            c.call("detokenizer_push", handle, _tokens(tokens), len(tokens), text, size)
            whole = ctypes.string_at(text, size.value)
            c.call("detokenizer_finish", handle, text, size)
            return (whole + ctypes.string_at(text, size.value)).decode()

    def generate(self, prompt: str, sampling: Sampling = _GREEDY) -> Generation:
        """Continues a text, on a decoder of its own."""
        return Decoder(self).generate(prompt, sampling)


class Decoder(Resource):
    """The keys and values of one text. A prompt that begins like it costs only what is new."""

    def __init__(self, model: Model, capacity: int | None = None) -> None:
        options = c.DecoderOptions(capacity=_count("capacity", capacity))
        handle = c.make("decoder_create", model._handle, options)
        super().__init__(handle, c.library().rknn_text_decoder_destroy)
        self._vocabulary_size = model.vocabulary_size

    def run(self, tokens: Sequence[int]) -> NDArray[np.float32]:
        """Appends tokens, and returns each token's score for coming next."""
        logits = np.empty(self._vocabulary_size, np.float32)
        scores = (address_of(logits), logits.size)
        c.call("decoder_run", self._handle, _tokens(tokens), len(tokens), *scores)
        return logits

    def reset(self) -> None:
        c.call("decoder_reset", self._handle)

    def generate(self, prompt: str, sampling: Sampling = _GREEDY) -> Generation:
        return Generation(c.make("generate", self._handle, c_text(prompt), sampling._options()))

    def reply(self, messages: Sequence[Message], sampling: Sampling = _GREEDY) -> Generation:
        """The assistant's next message."""
        entries = [c.Message(c_text(role), c_text(content)) for role, content in messages]
        array = (c.Message * len(entries))(*entries)
        options = sampling._options()
        return Generation(c.make("generate_reply", self._handle, array, len(array), options))


class Chat:
    """A conversation. Where the model has no chat format, each prompt is continued on its own."""

    def __init__(self, model: Model, system: str | None = None) -> None:
        if system is not None and model.chat_format is None:
            raise Error("plain completion has no system message; name a chat_format for the model")
        self._has_format = model.chat_format is not None
        self._decoder = Decoder(model)
        self._earlier = [] if system is None else [Message("system", system)]
        self._latest: Generation | None = None

    @property
    def messages(self) -> list[Message]:
        """With as much of the latest reply as has been computed."""
        latest = [] if self._latest is None else [Message("assistant", self._latest.text)]
        return self._earlier + latest

    def send(self, prompt: str, sampling: Sampling = _GREEDY) -> Generation:
        """Starts the reply. A failure leaves the conversation as it was."""
        messages = [*self.messages, Message("user", prompt)]
        if self._has_format:
            self._latest = self._decoder.reply(messages, sampling)
        else:
            self._latest = self._decoder.generate(prompt, sampling)
        self._earlier = messages
        return self._latest
