"""librknnmrt, linked by GCC in each way that a program can, on the virtual NPU."""

import os
import re
import shlex
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

HERE = Path(__file__).resolve().parent
BUILD = Path(os.environ["OUTCROP_BUILD"])
CORPUS = Path("corpus")
EMULATOR = shlex.split(os.environ["EMULATOR"])
ARCHIVE = [BUILD / "librknnmrt.a", "-lm", "-lpthread", "-ldl"]
LINKS = {
    "shared": [os.environ["CC"], f"-L{BUILD}", f"-Wl,-rpath,{BUILD}", "-lrknnmrt"],
    "static": [os.environ["CC"], *ARCHIVE],
    "static_beside_cpp": [
        os.environ["CXX"],
        HERE / "other_cpp_code.cpp",
        *ARCHIVE,
        "-static-libstdc++",
    ],
}
VENDOR_FUNCTIONS = """init destroy query run create_mem create_mem2 create_mem_from_fd
    create_mem_from_phys destroy_mem set_weight_mem set_internal_mem set_io_mem mem_sync dup_context
    inputs_set outputs_get outputs_release wait set_input_shape set_input_shapes"""


def output_of(*command):
    return subprocess.check_output(command, text=True)


class WithClients(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.folder = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        client = cls.folder / "client.o"
        output_of(
            os.environ["CC"], "-c", HERE / "client.c", f"-I{HERE}/../../include", "-o", client
        )
        for name, (compiler, *libraries) in LINKS.items():
            output_of(compiler, client, *libraries, "-o", cls.folder / name)

    def command(self, link, soc, **variables):
        settings = {"RKNN_BACKEND": "npu", "VIRTUAL_NPU_SOC": soc, **variables}
        preload = ["-E", f"LD_PRELOAD={BUILD}/libvirtual_npu.so"]
        pairs = [f"{name}={value}" for name, value in settings.items()]
        return ["env", *pairs, *EMULATOR, *preload, str(self.folder / link)]

    def check(self, link, *cases):
        for case in cases:
            with self.subTest(link=link, case=case):
                command = shlex.join(self.command(link, soc=case.rpartition("_")[2]))
                checker = [sys.executable, "-B", "tools/check_corpus.py"]
                subprocess.run([*checker, "--command", command, case], check=True)


class Small(WithClients):
    def test_each_link_runs_real_files(self):
        for link in LINKS:
            self.check(link, "op_conv_squeeze_transpose_rv1103", "silero_vad_encoder_rv1106")
        self.check("shared", "tiny_mlp_tflite_rv1103", "lstm_denoiser_64_rv1106")

    def test_cpu_nodes_run(self):
        """No RV110x file that we have leaves a node to the CPU."""
        self.check("shared", "biped_footstep_rk3588", "ppocrv2_cls_rk3588")

    def test_what_is_left_out_is_named(self):
        for link in LINKS:
            for model, variables, part in (
                ("onnx_ultraface/model.onnx", {}, "the ONNX reader"),
                (
                    "tiny_mlp_tflite_rv1103/model.rknn",
                    {"RKNN_BACKEND": "simulator"},
                    "the simulator",
                ),
            ):
                command = [*self.command(link, "rv1103", **variables), CORPUS / model, "-", "-"]
                done = subprocess.run(command, capture_output=True, text=True, check=False)
                self.assertEqual(done.returncode, 1)
                self.assertIn(f"librknnmrt is built without {part}", done.stderr)

    def test_no_cpp_library_is_needed(self):
        for path in (BUILD / "librknnmrt.so", self.folder / "static"):
            needed = set(
                re.findall(r"NEEDED.*\[(?!ld-)(.*?)\.so", output_of("readelf", "-d", path))
            )
            self.assertLessEqual(needed, {"libc", "libdl", "libgcc_s", "libm", "libpthread"})

    def test_it_shows_the_vendor_s_functions_and_nothing_but_the_api(self):
        for options in (["-D", BUILD / "librknnmrt.so"], ["-g", BUILD / "librknnmrt.a"]):
            shown = set(output_of("nm", "--defined-only", "-j", *options).split())
            self.assertLessEqual({f"rknn_{name}" for name in VENDOR_FUNCTIONS.split()}, shown)
            self.assertEqual([name for name in shown if not name.startswith("rknn_")], [])


class Detectors(WithClients):
    def test_they_find_what_they_should(self):
        self.check("shared", "yolov5n_320_rv1103", "retinaface_640_rv1106")


if __name__ == "__main__":
    unittest.main()
