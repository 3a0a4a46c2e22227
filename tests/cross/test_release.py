"""What a release promises of its files: their size, and what they ask of the system."""

import os
import re
import subprocess
import unittest
from pathlib import Path

BUILD = Path(os.environ["OUTCROP_BUILD"])
FILES = [BUILD / "rknn", *BUILD.glob("*.so")]
OLDEST_GLIBC = (2, 28)  # As docs/installing.md promises.
LARGEST_BYTES = {"aarch64": {"librknnrt.so": 3_500_000}, "armhf": {"librknnmrt.so": 1_200_000}}


def read_elf(option, path):
    return subprocess.check_output(["readelf", "--wide", option, path], text=True)


class Release(unittest.TestCase):
    def test_no_symbol_is_too_new(self):
        for path in FILES:
            versions = re.findall(r"Name: GLIBC_(\d+)\.(\d+)", read_elf("--version-info", path))
            newest = max((int(major), int(minor)) for major, minor in versions)
            self.assertLessEqual(newest, OLDEST_GLIBC, path)

    def test_nothing_is_needed_but_the_c_library(self):
        for path in FILES:
            needed = set(re.findall(r"NEEDED.*\[(?!ld-|librknn)(.*?)\.so", read_elf("-d", path)))
            self.assertIn("libc", needed)
            self.assertLessEqual(needed, {"libc", "libdl", "libm", "libpthread", "librt"}, path)

    def test_no_search_path_leads_to_the_build_machine_or_the_working_directory(self):
        for path in FILES:
            for folders in re.findall(r"R(?:UN)?PATH.*\[(.*)\]", read_elf("-d", path)):
                for folder in folders.split(":"):
                    self.assertRegex(folder, r"^\$ORIGIN", path)

    def test_libraries_have_their_names_and_keep_their_cpp_runtime_to_themselves(self):
        for path in BUILD.glob("*.so"):
            self.assertIn(f"soname: [{path.name}]", read_elf("-d", path))
            defined = re.findall(r"DEFAULT +\d+ (\S+)", read_elf("--dyn-syms", path))
            self.assertNotEqual(defined, [])
            foreign = [name for name in defined if re.match("_Z|_Unwind|__cxa|__gxx|.*@", name)]
            self.assertEqual(foreign, [], path)

    def test_sizes(self):
        for name, largest in LARGEST_BYTES.get(os.environ["ARCH"], {}).items():
            self.assertLess((BUILD / name).stat().st_size, largest, name)


if __name__ == "__main__":
    unittest.main()
