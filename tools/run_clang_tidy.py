"""Runs clang-tidy on every C++ file that a build folder compiles."""

import argparse
import json
import re
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

# Clang can read neither GCC's precompiled headers nor the names of its warnings.
GCC_ONLY = re.compile(r" -Winvalid-pch| -include \S*cmake_pch\S*| -Wno-maybe-uninitialized")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--only", default="", help="only the paths that hold this text")
    arguments = parser.parse_args()

    entries = json.loads((arguments.build / "compile_commands.json").read_text())
    for entry in entries:
        entry["command"] = GCC_ONLY.sub("", entry["command"])
    files = sorted({entry["file"] for entry in entries})
    files = [file for file in files if file.endswith(".cpp") and arguments.only in file]

    with tempfile.TemporaryDirectory() as folder:
        (Path(folder) / "compile_commands.json").write_text(json.dumps(entries))

        def is_clean(file: str) -> bool:
            command = ["clang-tidy", "--quiet", "-p", folder, file]
            done = subprocess.run(command, capture_output=True, text=True, check=False)
            if done.returncode != 0:
                print(done.stdout + done.stderr, flush=True)
            return done.returncode == 0

        with ThreadPoolExecutor(arguments.jobs) as pool:
            clean = sum(pool.map(is_clean, files))
    print(f"clang-tidy: {clean} of {len(files)} files are clean")
    return 0 if files and clean == len(files) else 1


if __name__ == "__main__":
    sys.exit(main())
