"""Drives the programs that contestant.h describes."""

import os
import signal
import statistics
import subprocess
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Entry:
    program: Path
    model: Path
    input: Path
    isa: str = ""
    threads: int = 1


@dataclass
class Outcome:
    """Times are in milliseconds, and there is one for each round."""

    loading: float = 0
    times: list[float] = field(default_factory=list)
    megabytes: float = 0
    output: NDArray[np.float32] = field(default_factory=lambda: np.zeros(0, np.float32))

    @property
    def time(self) -> float:
        return statistics.median(self.times)


class Contestant:
    """Between its turns the process is stopped, so that no thread of it spins beside a rival."""

    def __init__(self, entry: Entry, output: Path) -> None:
        self._output = output
        self._process = subprocess.Popen(
            [entry.program, entry.model, str(entry.threads), entry.input, output],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            env=os.environ | ({"RKNN_ISA": entry.isa} if entry.isa else {}),
        )
        self._outcome = Outcome(loading=self._answer())
        self._process.send_signal(signal.SIGSTOP)

    def _answer(self) -> float:
        assert self._process.stdout
        line = self._process.stdout.readline()
        if not line:
            raise RuntimeError(f"{self._process.args!r} failed")
        return float(line)

    def take_turn(self, milliseconds: float) -> None:
        times = self._outcome.times
        self._process.send_signal(signal.SIGCONT)
        print(
            1 + int(milliseconds / times[-1]) if times else 1, file=self._process.stdin, flush=True
        )
        times.append(self._answer())
        self._process.send_signal(signal.SIGSTOP)

    def finish(self) -> Outcome:
        self._process.send_signal(signal.SIGCONT)
        self._outcome.megabytes = int(self._process.communicate()[0]) * 1024 / 1e6
        self._outcome.output = np.fromfile(self._output, np.float32)
        return self._outcome

    def kill(self) -> None:
        self._process.kill()


def race(entries: list[Entry], rounds: int) -> list[Outcome]:
    """They take turns, so that a busy moment of the machine hits all."""
    turn_milliseconds = 30
    contestants: list[Contestant] = []
    with tempfile.TemporaryDirectory() as folder:
        try:
            for entry in entries:
                contestants.append(Contestant(entry, Path(folder) / "output"))
            for _ in range(rounds):
                for contestant in contestants:
                    contestant.take_turn(turn_milliseconds)
            return [contestant.finish() for contestant in contestants]
        finally:
            for contestant in contestants:
                contestant.kill()


def start_up(entries: list[Entry], rounds: int) -> list[Outcome]:
    """The medians of fresh processes, each of which loads its model and infers twice."""
    outcomes = [race(entries, 1) for _ in range(rounds)]
    return [
        Outcome(
            loading=statistics.median(outcome.loading for outcome in own),
            times=[outcome.time for outcome in own],
            megabytes=statistics.median(outcome.megabytes for outcome in own),
        )
        for own in zip(*outcomes, strict=True)
    ]
