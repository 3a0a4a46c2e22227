"""Puts the libraries into the wheel. Everything else about it is in pyproject.toml."""

from __future__ import annotations

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

from setuptools import Distribution, setup
from setuptools.command.build_py import build_py

try:
    from setuptools.command.bdist_wheel import bdist_wheel
except ImportError:  # Before setuptools 70.1.
    from wheel.bdist_wheel import bdist_wheel

ROOT = Path(__file__).resolve().parent
WORK = Path("build/wheel")
TARGETS = ["rknnrt", "rknn_text"]

ELF_MACHINE_FIELD = slice(18, 20)
ELF_MACHINES = {40: "armv7l", 62: "x86_64", 183: "aarch64"}


def project_version() -> str:
    found = re.search(r"project\(Outcrop\s+VERSION ([\d.]+)", (ROOT / "CMakeLists.txt").read_text())
    assert found, "CMakeLists.txt states no version"
    return found[1]


def library_folder() -> Path:
    return Path(os.environ.get("OUTCROP_PREBUILT") or WORK / "cmake")


def compile_libraries() -> None:
    """CMake itself takes the compiler, its launcher and a toolchain file from the environment."""
    if shutil.which("cmake") is None:
        raise SystemExit("cmake is missing: install the packages that Outcrop's ./setup lists")
    folder = str(library_folder())
    options = ["-DCMAKE_BUILD_TYPE=Release", "-DOUTCROP_BUILD_TOOLS=OFF"]
    options += ["-DOUTCROP_UNITY_BUILD=ON", f"-DOUTCROP_PYTHON={sys.executable}"]
    options += ["-DCMAKE_SHARED_LINKER_FLAGS_RELEASE=-s"]
    options += shlex.split(os.environ.get("CMAKE_ARGS", ""))
    jobs = os.environ.get("CMAKE_BUILD_PARALLEL_LEVEL") or str(len(os.sched_getaffinity(0)))
    subprocess.run(["cmake", "-S", str(ROOT), "-B", folder, *options], check=True)
    subprocess.run(["cmake", "--build", folder, "-j", jobs, "--target", *TARGETS], check=True)


class BuildWithLibraries(build_py):
    def run(self) -> None:
        super().run()
        if not os.environ.get("OUTCROP_PREBUILT"):
            compile_libraries()
        for target in TARGETS:
            shutil.copy(library_folder() / f"lib{target}.so", Path(self.build_lib) / "outcrop")


class NativeDistribution(Distribution):
    def has_ext_modules(self) -> bool:
        return True


class WheelForAnyPython(bdist_wheel):
    """ctypes ties the wheel to no Python, only to the CPU that the libraries were built for."""

    def get_tag(self) -> tuple[str, str, str]:
        with open(library_folder() / "librknnrt.so", "rb") as library:
            header = library.read(ELF_MACHINE_FIELD.stop)
        machine = ELF_MACHINES.get(int.from_bytes(header[ELF_MACHINE_FIELD], "little"))
        if machine is None or self.plat_name_supplied:
            return "py3", "none", super().get_tag()[2]
        return "py3", "none", f"linux_{machine}"


setup(
    version=project_version(),
    distclass=NativeDistribution,
    cmdclass={"build_py": BuildWithLibraries, "bdist_wheel": WheelForAnyPython},
    options={"build": {"build_base": str(WORK)}},
)
