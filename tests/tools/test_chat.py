"""rknn chat."""

import fcntl
import json
import os
import re
import signal
import subprocess
import time
import unittest
from pathlib import Path

import language_models
from helpers import BUILD, MODEL, Case, call
from language_models import STORIES, STORY, STORY_PROMPT


def catches_sigint(pid):
    mask = re.search(r"SigCgt:\s*(\w+)", Path(f"/proc/{pid}/status").read_text())[1]
    return int(mask, 16) >> (signal.SIGINT - 1) & 1


class Conversations(Case):
    def setUp(self):
        super().setUp()
        self.model = language_models.generate(self.folder / "chat.gguf", "--chat", "chatml")

    def replies(self, lines, *options):
        printed = self.succeed(
            "chat", self.model, "--max-tokens=8", "--json", *options, input=lines
        )
        return [json.loads(line) for line in printed.splitlines()]

    def test_a_turn_sees_the_earlier_ones_until_they_are_cleared(self):
        first, second, afresh = self.replies("Hello\r\n\nHello\n/clear\nHello")
        self.assertGreater(second["prompt_tokens"], 2 * first["prompt_tokens"])
        self.assertGreaterEqual(second["cached_tokens"], first["prompt_tokens"])
        self.assertNotEqual(second["text"], first["text"])
        for key in ("text", "prompt_tokens"):
            self.assertEqual(afresh[key], first[key])
            self.assertEqual(self.replies("", "--prompt", "Hello")[0][key], first[key])

    def test_options_change_the_prompt_or_are_refused(self):
        plain, usual, with_system = (
            self.replies("Hello", *options)[0]["prompt_tokens"]
            for options in (["--plain"], [], ["--system", "Be brief."])
        )
        self.assertTrue(plain < usual < with_system)
        self.refuse("no system message", "chat", self.model, "--plain", "--system", "Be brief.")
        self.refuse("chatml", "chat", self.model, "--chat-format", "morse", "--prompt", "Hi")
        self.refuse("GGUF", "chat", MODEL, "--prompt", "Hi")
        for option in ("--temperature=-1", "--max-tokens=0", "--top-p=2"):
            self.assertEqual(call("rknn", "chat", self.model, option).returncode, 2)

    def test_a_seed_repeats_a_draw(self):
        one, again, other = (
            self.replies("Hello", "--temperature", "1", "--seed", seed)[0]["text"] for seed in "112"
        )
        self.assertEqual(one, again)
        self.assertNotEqual(one, other)

    def test_a_line_beyond_the_context_fails_alone(self):
        lines = "x " * 20_000 + "\nHello\n"
        done = call("rknn", "chat", self.model, "--max-tokens=8", "--json", input=lines)
        self.assertEqual((done.returncode, len(done.stderr.splitlines())), (1, 1))
        self.assertEqual(json.loads(done.stdout)["text"], self.replies("Hello")[0]["text"])

    def test_a_reply_that_cannot_be_written_is_an_error(self):
        command = [BUILD / "rknn", "chat", self.model, "--max-tokens=1", "--prompt", "Hi"]
        with open("/dev/full", "w") as full:
            done = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, check=False)
        self.assertEqual(done.returncode, 1)
        self.assertIn(b"cannot write the result", done.stderr)

    def test_text_cannot_steer_the_terminal(self):
        options = ["--plain", "--max-tokens=1", "--prompt", "\x1b[2Ja\tb\nc"]
        self.assertIn("\\x1b[2Ja\tb\nc", self.succeed("chat", self.model, *options))


class Stories(Case):
    arguments = ["chat", STORIES, "--prompt", STORY_PROMPT]

    def test_a_file_without_a_chat_format_continues_as_in_llama_cpp(self):
        printed = self.succeed(*self.arguments, "--temperature", "0", "--max-tokens", "64")
        self.assertEqual(printed, f"{STORY_PROMPT}{STORY}\n")

    def test_it_ends_before_a_stop_text(self):
        reply = self.report(*self.arguments, "--stop", "park", "--stop", " She")
        self.assertEqual((reply["text"], reply["finish_reason"]), (STORY.split(" She")[0], "stop"))

    def test_ctrl_c_stops_a_reply_and_the_next_line_is_answered(self):
        # A full pipe holds the first reply at its start until the signal has been sent.
        reader, writer = os.pipe()
        filling = os.write(writer, bytes(fcntl.fcntl(writer, fcntl.F_GETPIPE_SZ)))
        command = [BUILD / "rknn", "chat", STORIES, "--max-tokens", "64"]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=writer, text=True) as chat:
            os.close(writer)
            chat.stdin.write(f"{STORY_PROMPT}\n" * 2)
            chat.stdin.close()
            while chat.poll() is None and not catches_sigint(chat.pid):
                time.sleep(0.01)
            chat.send_signal(signal.SIGINT)
            with open(reader) as output:
                printed = output.read()[filling:]
        self.assertEqual(chat.returncode, 0)
        self.assertEqual(printed, f"{STORY_PROMPT}\n{STORY_PROMPT}{STORY}\n")


if __name__ == "__main__":
    unittest.main()
