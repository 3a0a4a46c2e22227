"""tools/released_abi.py fails for each kind of change that would break a released program."""

import os
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ["OUTCROP_BUILD"])
DECODER_INFO_END = "} rknn_text_decoder_info;"

# The header, a text in it, its replacement, and the start of the line that must report that.
BREAKING = [
    ("rknn_api.h", "RKNN_MAX_NUM_CHANNEL 15", "RKNN_MAX_NUM_CHANNEL 16", "macro RKNN_MAX_NUM_CH"),
    ("rknn_api.h", "RKNN_NPU_CORE_2 = 4", "RKNN_NPU_CORE_2 = 8", "enum rknn_core_mask.RKNN_NPU_"),
    ("rknn_api.h", "int rknn_run(", "int rknn_start(", "function rknn_run was int"),
    ("rknn_api.h", "reserved[108]", "reserved[104]", "struct rknn_init_extend"),  # Only on armhf.
    ("rknn_api.h", "} rknn_output;", "int in_padding; } rknn_output;", "struct rknn_output was"),
    ("rknn_ext.h", "uint32_t npu_cores;", "float npu_cores;", "field rknn_ext_soc_info.npu_cores"),
    ("rknn_text.h", "uint32_t length;", "int a; uint32_t length;", "field rknn_text_decoder_info."),
    ("rknn_text.h", "uint32_t length);", "uint64_t length);", "function rknn_text_decoder_trunc"),
    ("rknn_text.h", "int32_t rknn_text_token;", "float rknn_text_token;", "typedef rknn_text_tok"),
]


class ReleasedAbi(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        shutil.copytree(ROOT / "include", self.folder / "include")
        self.list = shutil.copy(ROOT / "tests/abi/released.txt", self.folder)

    def replace(self, header, old, new):
        path = self.folder / "include" / header
        self.assertIn(old, path.read_text())
        path.write_text(path.read_text().replace(old, new))

    def check(self, *options, build=BUILD):
        command = [sys.executable, "-B", ROOT / "tools/released_abi.py", build, *options]
        command += ["--include", self.folder / "include", "--list", self.list]
        return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=False)

    def test_each_breaking_change_is_named_and_none_can_be_recorded(self):
        for header, old, new, _ in BREAKING:
            self.replace(header, old, new)
        done = self.check("--extend")
        self.assertEqual(done.returncode, 1)
        for *_, report in BREAKING:
            self.assertIn(f"\n{report}", f"\n{done.stdout}")
        self.assertEqual(Path(self.list).read_text(), (ROOT / "tests/abi/released.txt").read_text())

    def test_a_symbol_may_not_go(self):
        for name in ("librknnrt.so", "librknn_text.so"):
            (self.folder / name).symlink_to((BUILD / "librknn_text.so").resolve())
        done = self.check(build=self.folder)
        self.assertEqual(done.returncode, 1)
        self.assertIn("symbol rknn_destory_mem was librknnrt.so, and is gone", done.stdout)

    def test_additions_pass_and_are_then_held_too(self):
        more = f"uint64_t more; {DECODER_INFO_END}\nint rknn_text_more(void);\n#define RKNN_MORE 1"
        self.replace("rknn_text.h", DECODER_INFO_END, more)
        self.assertEqual(self.check("--extend").returncode, 0)
        self.replace("rknn_text.h", more, DECODER_INFO_END)
        self.assertEqual(self.check().stdout.count("and is gone"), 3)


if __name__ == "__main__":
    unittest.main()
