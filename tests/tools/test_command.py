"""The rknn command and the classifier, as a user runs them. numpy is the judge of .npy files."""

import contextlib
import json
import os
import pty
import re
import subprocess
import unittest

import numpy as np
from helpers import BUILD, DEMO, MODEL, Case, call


class Usage(Case):
    def test_every_subcommand_has_examples_and_json(self):
        overview = self.succeed("--help")
        self.assertIn("Exit status", overview)
        names = re.findall(r"^  (\w+)  ", overview.split("Subcommands:")[1], re.MULTILINE)
        self.assertGreaterEqual(len(names), 7)
        for name in names:
            options, examples = self.succeed(name, "--help").split("Examples:\n")
            self.assertIn("--json", options)
            self.assertIn(f"  rknn {name} ", examples)
            for option in re.findall(r"--[\w-]+", examples):
                self.assertIn(option, options)

    def test_the_version_is_the_runtimes(self):
        self.assertEqual(self.succeed("--version").strip(), self.report("devices")["runtime"])

    def test_wrong_arguments_exit_with_2(self):
        for arguments, words in (
            ([], "Subcommands:"),
            (["rum", MODEL], "rum"),
            (["run"], "MODEL is required"),
            (["info", MODEL, "--jsno"], "--jsno"),
            (["compare", MODEL, "--backend", "npu", "--max-error", "nan"], "nan is not a number"),
        ):
            done = call("rknn", *arguments)
            self.assertEqual((done.returncode, done.stdout), (2, ""))
            self.assertIn(words, done.stderr)

    def test_a_result_that_cannot_be_written_is_an_error(self):
        with open("/dev/full", "w") as full:
            done = subprocess.run(
                [BUILD / "rknn", "info", MODEL], stdout=full, stderr=subprocess.PIPE, check=False
            )
        self.assertEqual(done.returncode, 1)
        self.assertIn(b"No space left", done.stderr)

    def test_long_work_shows_a_bar_on_a_terminal(self):
        try:
            terminal, device = pty.openpty()
        except OSError:
            self.skipTest("this system has no /dev/pts")
        self.addCleanup(os.close, terminal)
        command = [BUILD / "rknn", "bench", MODEL, "--runs", "100000000", "--threads", "1"]
        with subprocess.Popen(command, stderr=device, env={**os.environ, "TERM": "xterm"}) as bench:
            os.close(device)
            shown = b""
            with contextlib.suppress(OSError):
                while b"\r" not in shown:
                    shown += os.read(terminal, 1)
            bench.terminate()
        self.assertRegex(shown, rb"^\[[# ]+\] \d+/100000000 runs, \d+ s left")

    def test_convert_reports_its_file(self):
        result = self.folder / "model.onnx"
        self.assertEqual(self.report("convert", MODEL, result)["bytes"], result.stat().st_size)


class Command(Case):
    def test_info_describes_the_model(self):
        info = json.loads(self.succeed("info", MODEL, "--json", "--layers"))
        self.assertEqual(info["soc"], "RK3588")
        self.assertIn("emulator only", info["toolkit"])
        self.assertEqual(info["inputs"][0]["shape"], [1, 28, 28, 1])
        self.assertEqual(info["inputs"][0]["std"], [255])
        convolutions = {"op": "ConvRelu", "count": 3, "runs_on": "emulator", "emulator": "ok"}
        self.assertIn(convolutions, info["operators"])
        self.assertEqual(len(info["layers"]), 8)
        self.assertRegex(self.succeed("info", MODEL), r"0 +probabilities +float16")

    def test_names_stay_text(self):
        model = self.folder / "odd.rknn"
        model.write_bytes(
            MODEL.read_bytes().replace(b"probabilities", b'\x1b[2J"\n\xff\xc2\x9b1234')
        )
        for arguments in (["info", model], ["run", model, DEMO / "bag.png"]):
            self.assertIn('\\x1b[2J"\\x0a\\xff\\xc2\\x9b1234', self.succeed(*arguments))
        text = self.succeed("info", model, "--json")
        self.assertTrue(text.isascii())
        self.assertEqual(json.loads(text)["outputs"][0]["name"], '\x1b[2J"\n\ufffd\x9b1234')

    def test_run_shows_the_top_five_with_labels(self):
        labels = self.folder / "labels.txt"
        names = (DEMO / "labels.txt").read_text().splitlines()
        labels.write_bytes(("\ufeff" + " \r\n".join(names)).encode())
        lines = self.succeed("run", MODEL, DEMO / "t-shirt.png", "--labels", labels).splitlines()
        self.assertEqual(len(lines), 7)
        self.assertRegex(lines[2], r"^  0 +[\d.]+ +T-shirt$")

    def test_arrays_of_any_type_and_layout_give_the_same_output(self):
        picture = np.random.default_rng(0).integers(0, 256, (1, 28, 28, 1), np.uint8)
        outputs = []
        for array in (
            picture,
            picture.astype(np.float16),
            picture.astype(np.float64).transpose(0, 3, 1, 2),
            picture.astype(np.int64)[0, :, :, 0],
        ):
            self.succeed("run", MODEL, self.saved(array), "--output-dir", self.folder / "a" / "b")
            outputs.append(np.load(self.folder / "a" / "b" / "output_0.npy"))
            np.testing.assert_array_equal(outputs[-1], outputs[0])
        self.assertEqual((outputs[0].dtype, outputs[0].shape), (np.float32, (1, 10)))
        self.assertAlmostEqual(outputs[0].sum(), 1, places=2)

    def test_bad_input_gets_one_line(self):
        self.refuse("No such file", "info", self.folder / "missing")
        self.refuse("no RKNN model", "run", DEMO / "bag.png", DEMO / "bag.png")
        self.refuse("has 1 inputs, but 0 files", "run", MODEL)
        self.refuse("no JPEG, PNG or .npy", "run", MODEL, DEMO / "labels.txt")
        self.refuse("takes [1, 28, 28, 1]", "run", MODEL, self.saved(np.zeros((14, 56))))
        for command in (["selftest"], ["compare", "--backend", "simulator"]):
            done = call("rknn", *command, MODEL, DEMO / "bag.png")
            self.assertEqual(done.returncode, 1)
            self.assertIn("rknn: the model holds no NPU commands", done.stderr)
        cut = self.saved(np.zeros((28, 28)))
        cut.write_bytes(cut.read_bytes()[:-1])
        self.refuse("truncated", "run", MODEL, cut)
        self.refuse("cannot create", "run", MODEL, DEMO / "bag.png", "--output-dir", MODEL / "x")
        self.assertEqual(call("rknn", "bench", MODEL, "--threads", "0").returncode, 2)

    def test_bench_reports_the_run_and_its_layers(self):
        result = json.loads(self.succeed("bench", MODEL, "--json", "--threads", "3", "--runs", "5"))
        self.assertEqual((result["threads"], result["runs"]), (3, 5))
        self.assertTrue(0 < result["median_ms"] <= result["p99_ms"])
        self.assertEqual([layer["op"] for layer in result["layers"][:2]], ["ConvRelu", "MaxPool"])
        self.assertAlmostEqual(sum(layer["percent"] for layer in result["layers"]), 100, delta=1)

    def test_the_demo_names_each_picture(self):
        expected = {
            "bag": "bag",
            "boot": "ankle boot",
            "dress": "dress",
            "t-shirt": "T-shirt",
            "trousers": "trousers",
        }
        for name, label in expected.items():
            done = call("examples/classify", MODEL, DEMO / "labels.txt", DEMO / f"{name}.png")
            self.assertIn(f"{name}.png:  {label} ", done.stdout)


if __name__ == "__main__":
    unittest.main()
