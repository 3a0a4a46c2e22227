"""The wheel around this build's libraries. tests/packaging also compiles one from the sources."""

import os
import platform
import shutil
import subprocess
import sys
import unittest
import zipfile

from helpers import BUILD, DEMO, ROOT, Case

PRINT_LIBRARY = """
    import sys
    from outcrop import _rknn_text
    from rknnlite.api import RKNNLite
    runner = RKNNLite()
    assert runner.load_rknn(sys.argv[1]) == 0 and runner.init_runtime() == 0
    _rknn_text.library()
    with open("/proc/self/maps") as maps:
        print(*sorted({line.split()[-1] for line in maps if "librknn" in line}))
"""


class Wheel(Case):
    def build_wheel(self):
        sources = shutil.copytree(ROOT / "python", self.folder / "sources" / "python").parent
        for name in ("CMakeLists.txt", "LICENSE", "README.md", "pyproject.toml", "setup.py"):
            shutil.copy(ROOT / name, sources)
        build = "import setuptools.build_meta as backend; backend.build_wheel('..')"
        done = subprocess.run(
            [sys.executable, "-c", build],
            cwd=sources,
            env={**os.environ, "OUTCROP_PREBUILT": str(BUILD)},
            capture_output=True,
            text=True,
            check=False,
        )
        self.assertEqual(done.returncode, 0, done.stderr)
        return next(self.folder.glob("*.whl"))

    def test_it_holds_the_library_and_ld_library_path_comes_first(self):
        wheel = self.build_wheel()
        self.assertRegex(wheel.name, rf"^outcrop-[\d.]+-py3-none-linux_{platform.machine()}\.whl$")
        site = self.folder / "site"
        with zipfile.ZipFile(wheel) as archive:
            archive.extractall(site)
        for pattern in ("outcrop/py.typed", "rknn/py.typed", "rknnlite/py.typed", "*-info/**/LIC*"):
            self.assertTrue(any(site.glob(pattern)), pattern)
        for listed, folder in (("", site / "outcrop"), (f"/missing:{BUILD}", BUILD)):
            used = self.in_new_process(
                PRINT_LIBRARY, DEMO, PYTHONPATH=str(site), LD_LIBRARY_PATH=listed
            )
            expected = [(folder / name).resolve() for name in ("librknn_text.so", "librknnrt.so")]
            self.assertEqual(used.split(), list(map(str, expected)))


if __name__ == "__main__":
    unittest.main()
