"""Runs clang-tidy on every C and C++ file that a build folder compiles.

Most of its time goes into the libraries' headers, so neighbouring files are checked as one.
"""

import argparse
import json
import re
import shlex
import subprocess
import sys
import tempfile
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from source_batches import ROOT, form_batches

# Clang can read neither GCC's precompiled headers nor the names of its warnings.
GCC_ONLY = re.compile(r" -Winvalid-pch| -include \S*cmake_pch\S*| -Wno-maybe-uninitialized")
# GCC 12's std::stable_sort calls a function that it has deprecated itself.
QUIET_LIBRARY = "-Wno-deprecated-declarations"
# These make no difference to a check, and would keep files apart.
CODE_GENERATION = re.compile(
    r" -O\w| -fPI[CE]| -fvisibility\S*| -ffunction-sections| -D\w+_EXPORTS"
)


def sources_in(file: Path) -> list[Path]:
    """A unity build compiles files that only include the sources."""
    if file.parent.name != "Unity":
        return [file]
    return [Path(name) for name in re.findall(r'#include "(.*)"', file.read_text())]


def batches_with_flags(build: Path, only: str) -> list[tuple[list[Path], list[str]]]:
    entries = json.loads((build / "compile_commands.json").read_text())
    commands = {
        source: entry["command"] for entry in entries for source in sources_in(Path(entry["file"]))
    }
    alike: dict[str, list[Path]] = defaultdict(list)
    for file, command in sorted(commands.items()):
        if only in str(file) and not file.is_relative_to(build.resolve()):
            flags = CODE_GENERATION.sub("", GCC_ONLY.sub("", command)).partition(" -o ")[0]
            alike[flags].append(file)
    return [
        (batch, shlex.split(command)[1:])
        for command, files in alike.items()
        for batch in form_batches(files)
    ]


def is_clean(program: Path, files: list[Path], flags: list[str]) -> bool:
    with tempfile.NamedTemporaryFile("w", suffix=files[0].suffix) as together:
        together.writelines(f'#include "{file}"  // NOLINT\n' for file in files)
        together.flush()
        options = ["--quiet", f"--config-file={ROOT / '.clang-tidy'}"]
        command = [str(program), *options, together.name, "--", *flags, QUIET_LIBRARY]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
    if "clang-diagnostic" in done.stdout and len(files) > 1:
        # Some name clashes after all.
        middle = len(files) // 2
        return all([is_clean(program, half, flags) for half in (files[:middle], files[middle:])])
    if done.returncode != 0:
        print(done.stdout + done.stderr, flush=True)
    return done.returncode == 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path)
    parser.add_argument("build", type=Path)
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--only", default="", help="only the paths that hold this text")
    arguments = parser.parse_args()

    batches = batches_with_flags(arguments.build, arguments.only)
    batches.sort(key=lambda batch: len(batch[0]), reverse=True)  # So that the cores end together.
    with ThreadPoolExecutor(arguments.jobs) as pool:
        clean = sum(pool.map(lambda batch: is_clean(arguments.program, *batch), batches))
    files = sum(len(files) for files, _ in batches)
    print(f"clang-tidy: {clean} of {len(batches)} batches are clean, with {files} files in all")
    return 0 if batches and clean == len(batches) else 1


if __name__ == "__main__":
    sys.exit(main())
