"""Runs clang-tidy on every C++ file that a build folder compiles.

Most of its time goes into the libraries' headers, so neighbouring files are checked as one.
"""

import argparse
import json
import re
import shlex
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
# Clang can read neither GCC's precompiled headers nor the names of its warnings.
GCC_ONLY = re.compile(r" -Winvalid-pch| -include \S*cmake_pch\S*| -Wno-maybe-uninitialized")
# A name that a line declares outside any function or class, and that is no member's.
DECLARED = re.compile(
    r"^(?!namespace|TEST_CASE)\w[^(={\n]*?(?<![:\w])(\w+)(?= ?[(={\[]| :| final)", re.M
)
LARGEST_BATCH = 12


@dataclass
class Batch:
    """Files of one folder, with the same flags and with no name in common."""

    flags: list[str]
    files: list[Path] = field(default_factory=list)
    names: set[str] = field(default_factory=set)


def form_batches(build: Path, only: str) -> list[Batch]:
    entries = json.loads((build / "compile_commands.json").read_text())
    commands = {Path(entry["file"]): GCC_ONLY.sub("", entry["command"]) for entry in entries}
    batches: list[Batch] = []
    for file, command in sorted(commands.items()):
        if file.suffix != ".cpp" or only not in str(file):
            continue
        flags = shlex.split(command.partition(" -o ")[0])[1:]
        names = set(DECLARED.findall(file.read_text()))
        for batch in batches:
            is_alike = batch.flags == flags and batch.files[0].parent == file.parent
            if is_alike and len(batch.files) < LARGEST_BATCH and not batch.names & names:
                break
        else:
            batch = Batch(flags)
            batches.append(batch)
        batch.files.append(file)
        batch.names |= names
    return batches


def is_clean(files: list[Path], flags: list[str]) -> bool:
    with tempfile.NamedTemporaryFile("w", suffix=".cpp") as together:
        together.writelines(f'#include "{file}"  // NOLINT\n' for file in files)
        together.flush()
        options = ["--quiet", f"--config-file={ROOT / '.clang-tidy'}"]
        command = ["clang-tidy", *options, together.name, "--", *flags]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
    if "clang-diagnostic" in done.stdout and len(files) > 1:
        # Some name clashes after all.
        middle = len(files) // 2
        return all([is_clean(files[:middle], flags), is_clean(files[middle:], flags)])
    if done.returncode != 0:
        print(done.stdout + done.stderr, flush=True)
    return done.returncode == 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--only", default="", help="only the paths that hold this text")
    arguments = parser.parse_args()

    batches = form_batches(arguments.build, arguments.only)
    with ThreadPoolExecutor(arguments.jobs) as pool:
        clean = sum(pool.map(lambda batch: is_clean(batch.files, batch.flags), batches))
    files = sum(len(batch.files) for batch in batches)
    print(f"clang-tidy: {clean} of {len(batches)} batches are clean, with {files} files in all")
    return 0 if batches and clean == len(batches) else 1


if __name__ == "__main__":
    sys.exit(main())
