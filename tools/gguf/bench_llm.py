"""Times the llm example on a generated 1B model, beside the memory's read bandwidth."""

import argparse
import ctypes
import os
import re
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from concurrent.futures import Executor, ProcessPoolExecutor, ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import gguf_file
import numpy as np
from generate_model import Sizes, generate
from gguf_tensor import Bytes, Encoding

ENCODINGS = (Encoding.F16, Encoding.Q8_0, Encoding.Q4_0)
ROUNDS = 3
NEW_TOKENS = 40
PROMPT = "once upon a time " * 15
KIBIBYTE = 1024
PROBE_BYTES = 1 << 30  # Far more than any cache.
PROBE_PASSES = 5
MOST_THREADS = 8  # As the runtime's default.
LIBC = ctypes.CDLL(None)


@dataclass(frozen=True)
class Round:
    load_seconds: float
    peak_bytes: int
    weight_bytes: float
    prompt_rate: float  # Tokens per second, as is the next.
    generation_rate: float
    matmul_percent: float  # Of the prompt's time.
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


def measure(llm: Path, model: Path, threads: int, worker: Executor) -> Round:
    start = time.perf_counter()
    with subprocess.Popen(
        [llm.resolve(), model, PROMPT, "--max-tokens", str(NEW_TOKENS)],
        env=os.environ | {"RKNN_THREADS": str(threads)},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
    ) as process:
        assert process.stdout is not None and process.stderr is not None
        process.stdout.read(1)  # The prompt is printed once the weights are ready.
        load_seconds = time.perf_counter() - start
        summary = process.stderr.read().decode()
        usage = os.wait4(process.pid, 0)[2]
    return Round(
        load_seconds=load_seconds,
        peak_bytes=usage.ru_maxrss * KIBIBYTE,
        weight_bytes=figure(r"weights: ([\d.]+) MB", summary) * 1e6,
        prompt_rate=figure(r"prompt: \d+ tokens, ([\d.]+)", summary),
        matmul_percent=figure(r"in matmul: ([\d.]+)", summary),
        generation_rate=figure(rf"generation: {NEW_TOKENS} tokens, ([\d.]+)", summary),
        bandwidth=worker.submit(read_bandwidth, threads).result(),
    )


def table_cells(model: Path, rounds: list[Round]) -> dict[str, str]:
    shares = [each.share for each in rounds]
    middle = rounds[shares.index(statistics.median_low(shares))]
    peak_bytes = max(each.peak_bytes for each in rounds)
    return {
        "load, s": f"{middle.load_seconds:.1f}",
        "prompt, tokens/s": f"{middle.prompt_rate:.1f}",
        "of it in matmul": f"{middle.matmul_percent:.0f}%",
        "generation, tokens/s": f"{middle.generation_rate:.1f}",
        "weights, GB/s": f"{middle.weight_bytes * middle.generation_rate / 1e9:.1f}",
        "memory, GB/s": f"{middle.bandwidth / 1e9:.1f}",
        "share": f"{middle.share:.0%} ({min(shares):.0%} to {max(shares):.0%})",
        "peak memory / file": f"{peak_bytes / model.stat().st_size:.2f}",
    }


def write_model(path: Path, encoding: Encoding) -> None:
    unfinished = path.with_suffix(".part")
    gguf_file.write(generate(Sizes(), encoding), unfinished)
    with unfinished.open("rb") as file:
        os.fsync(file.fileno())  # Or the kernel would write it out during the timing.
    unfinished.rename(path)


def print_row(*cells: str) -> None:
    print("| " + " | ".join(cells) + " |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("llm", type=Path, help="the example's binary")
    parser.add_argument("folder", type=Path, help="keeps the generated models, which take 4 GB")
    arguments = parser.parse_args()
    threads = int(os.environ.get("RKNN_THREADS") or min(len(os.sched_getaffinity(0)), MOST_THREADS))
    arguments.folder.mkdir(parents=True, exist_ok=True)
    # A child's peak memory starts at its parent's, so all that is large happens in a worker.
    with ProcessPoolExecutor(1) as worker:
        for encoding in ENCODINGS:
            model = arguments.folder / f"generated-1b-{encoding.name}.gguf"
            if not model.exists():
                worker.submit(write_model, model, encoding).result()
            rounds = [measure(arguments.llm, model, threads, worker) for _ in range(ROUNDS)]
            cells = {"file": encoding.name, "threads": str(threads), **table_cells(model, rounds)}
            if encoding == ENCODINGS[0]:
                print_row(*cells)
                print_row(*["---"] * len(cells))
            print_row(*cells.values())


if __name__ == "__main__":
    main()
