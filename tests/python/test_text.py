"""outcrop.text."""

import unittest

import language_models
from helpers import DEMO, Case
from language_models import STORIES, STORY, STORY_PROMPT, STORY_PROMPT_TOKENS

import outcrop
from outcrop import text

SHORT = text.Sampling(max_tokens=8)


class Generated(Case):
    def setUp(self):
        super().setUp()
        self.path = language_models.generate(self.folder / "chat.gguf", "--chat", "chatml")
        self.model = self.enterContext(text.Model(self.path))

    def test_a_chat_keeps_its_turns_and_computes_only_what_is_new(self):
        chat = text.Chat(self.model, system="Be brief.")
        first = chat.send("Hello", SHORT)
        pieces = list(first)
        second = chat.send("Again", SHORT)
        afresh = text.Decoder(self.model).reply(chat.messages[:-1], SHORT)
        self.assertEqual(second.result(), afresh.result())
        roles, contents = zip(*chat.messages, strict=True)
        self.assertEqual(roles, ("system", "user", "assistant", "user", "assistant"))
        self.assertEqual(contents, ("Be brief.", "Hello", "".join(pieces), "Again", second.text))
        self.assertGreaterEqual(second.statistics.cached_tokens, first.statistics.prompt_tokens)

    def test_a_reply_may_be_left_unfinished(self):
        chat = text.Chat(self.model)
        piece = next(chat.send("Hello", SHORT))
        self.assertTrue(chat.send("Go on", SHORT).result())
        self.assertEqual(chat.messages[1], ("assistant", piece))

    def test_a_seed_repeats_a_draw(self):
        one, again, other = (
            self.model.generate("Hello", text.Sampling(8, temperature=1, seed=seed)).result()
            for seed in (1, 1, 2**40)
        )
        self.assertEqual(one, again)
        self.assertNotEqual(one, other)

    def test_a_cancelled_generation_ends(self):
        generation = self.model.generate("Hello")
        generation.cancel()
        self.assertEqual((list(generation), generation.finish_reason), ([], "cancelled"))

    def test_errors_name_their_cause_and_leave_the_chat_as_it_was(self):
        chat = text.Chat(self.model)
        with self.logs("GGUF", "context"):
            for cause, call in {
                "GGUF": lambda: text.Model(DEMO),
                "context": lambda: chat.send("x " * 20_000),
                "NUL": lambda: chat.send("a\0b"),
                "max_tokens is -1": lambda: chat.send("Hello", text.Sampling(max_tokens=-1)),
                "vocabulary": lambda: self.model.decode([2**32 + 5]),
            }.items():
                self.assertRaisesRegex(outcrop.Error, cause, call)
        self.assertEqual(chat.messages, [])
        self.model.close()
        self.assertRaisesRegex(outcrop.Error, "Model is closed", self.model.encode, "Hello")
        self.assertTrue(chat.send("Hello", SHORT).result())

    def test_text_survives_encoding(self):
        model = text.Model(self.path, tokenizer_only=True)
        for words in ("", "Hello, world", "naïve 岩石 🪨", "a\0b"):
            self.assertEqual(model.decode(model.encode(words)), words)


class Stories(Case):
    def setUp(self):
        self.model = text.Model(STORIES)

    def test_the_text_is_that_of_llama_cpp(self):
        self.assertEqual((self.model.architecture, self.model.chat_format), ("llama", None))
        reply = text.Chat(self.model).send(STORY_PROMPT, text.Sampling(max_tokens=64))
        self.assertEqual((reply.result(), reply.finish_reason), (STORY, "max_tokens"))
        stopped = self.model.generate(STORY_PROMPT, text.Sampling(stop=" She"))
        self.assertEqual(
            (stopped.result(), stopped.finish_reason), (STORY.split(" She")[0], "stop")
        )

    def test_the_outcrop_module_opens_it_as_a_decoder(self):
        (logits,) = outcrop.load(STORIES).run([STORY_PROMPT_TOKENS]).values()
        self.assertEqual(self.model.decode([logits.argmax()]), STORY[0])

    def test_so_is_that_of_a_loop_over_the_logits(self):
        tokens = self.model.encode(STORY_PROMPT)
        self.assertEqual(tokens, STORY_PROMPT_TOKENS)
        decoder = text.Decoder(self.model)
        decoder.run([5, 6, 7])
        decoder.reset()
        decoder.run(tokens[:-1])
        for _ in range(64):
            tokens.append(decoder.run(tokens[-1:]).argmax())
        self.assertEqual(self.model.decode(tokens), STORY_PROMPT + STORY)


if __name__ == "__main__":
    unittest.main()
