"""Holds the llm example's generation against the memory's read bandwidth."""

import argparse
import ctypes
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import gguf_file
import numpy as np
from generate_model import Sizes, generate
from gguf_tensor import Bytes, Encoding

ROUNDS = 3
NEW_TOKENS = 48
PROMPT = "once upon a time " * 7
PROBE_BYTES = 1 << 30  # Far more than any cache.
PROBE_PASSES = 5
MOST_THREADS = 8  # As the runtime's default.
LIBC = ctypes.CDLL(None)


@dataclass(frozen=True)
class Round:
    weight_bytes: float
    prompt_rate: float  # Tokens per second, as is the next.
    generation_rate: float
    bandwidth: float  # Bytes per second.

    @property
    def share(self) -> float:
        return self.weight_bytes * self.generation_rate / self.bandwidth


# libc's loops are vectorised, and ctypes lets threads run them side by side. On a buffer of ones,
# neither ends early.
def read_one_stream(part: Bytes) -> None:
    LIBC.memchr(ctypes.c_void_p(part.ctypes.data), 0, ctypes.c_size_t(part.size))


def read_two_streams(part: Bytes) -> None:
    half = part.size // 2
    first, second = ctypes.c_void_p(part.ctypes.data), ctypes.c_void_p(part.ctypes.data + half)
    LIBC.memcmp(first, second, ctypes.c_size_t(half))


def read_bandwidth(threads: int) -> float:
    """Bytes per second, in the quickest pass of the quicker way to read."""
    parts = np.array_split(np.ones(PROBE_BYTES, np.uint8), threads)
    readers: list[Callable[[Bytes], None]] = [read_one_stream, read_two_streams]
    seconds = []
    with ThreadPoolExecutor(threads) as pool:
        for reader in readers * PROBE_PASSES:
            start = time.perf_counter()
            list(pool.map(reader, parts))
            seconds.append(time.perf_counter() - start)
    return PROBE_BYTES / min(seconds)


def figure(pattern: str, summary: str) -> float:
    found = re.search(pattern, summary)
    if found is None:
        sys.exit(f"llm did not generate {NEW_TOKENS} tokens:\n{summary}")
    return float(found[1])


def measure(llm: Path, model: Path, threads: int) -> Round:
    summary = subprocess.run(
        [llm.resolve(), model, PROMPT, "--max-tokens", str(NEW_TOKENS)],
        env=os.environ | {"RKNN_THREADS": str(threads)},
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
        check=False,
    ).stderr
    return Round(
        weight_bytes=figure(r"weights: ([\d.]+) MB", summary) * 1e6,
        prompt_rate=figure(r"prompt: \d+ tokens, ([\d.]+)", summary),
        generation_rate=figure(rf"generation: {NEW_TOKENS} tokens, ([\d.]+)", summary),
        bandwidth=read_bandwidth(threads),
    )


def table_row(encoding: Encoding, threads: int, rounds: list[Round]) -> str:
    shares = [each.share for each in rounds]
    middle = rounds[shares.index(statistics.median_low(shares))]
    cells = [
        encoding.name,
        str(threads),
        f"{middle.prompt_rate:.1f}",
        f"{middle.generation_rate:.1f}",
        f"{middle.weight_bytes * middle.generation_rate / 1e9:.1f}",
        f"{middle.bandwidth / 1e9:.1f}",
        f"{middle.share:.0%} ({min(shares):.0%} to {max(shares):.0%})",
    ]
    return "| " + " | ".join(cells) + " |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("llm", type=Path, help="the example's binary")
    parser.add_argument("folder", type=Path, help="holds each generated model while it is timed")
    arguments = parser.parse_args()
    threads = int(os.environ.get("RKNN_THREADS") or min(len(os.sched_getaffinity(0)), MOST_THREADS))
    print("| file | threads | prompt, tokens/s | generation, tokens/s ", end="")
    print("| weights, GB/s | memory, GB/s | share |\n|---|---|---|---|---|---|---|")
    for encoding in (Encoding.F16, Encoding.Q8_0):
        with tempfile.TemporaryDirectory(dir=arguments.folder) as folder:
            model = Path(folder) / "model.gguf"
            gguf_file.write(generate(Sizes(), encoding), model)
            with model.open("rb") as file:
                os.fsync(file.fileno())  # Or the kernel would write it out during the timing.
            rounds = [measure(arguments.llm, model, threads) for _ in range(ROUNDS)]
        print(table_row(encoding, threads, rounds), flush=True)


if __name__ == "__main__":
    main()
