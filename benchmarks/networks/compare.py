"""Prints the tables of docs/performance.md: whole networks, beside ONNX Runtime and OpenVINO."""

import argparse
import itertools
import statistics
import subprocess
import sys
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from contestant import Entry, Outcome, race, start_up
from forms import NETWORKS, Forms, Network, forms_of

PEERS = ["ONNX Runtime, float", "ONNX Runtime, fastest", "OpenVINO, fastest"]
TRIAL_ROUNDS = 3
START_UP_ROUNDS = 5
# How much farther from the float result than every peer's ours may be, as a share of its length.
SPARE_DISTANCE = 0.5


@dataclass
class Row:
    network: Network
    isa: str
    threads: int
    ours: Outcome
    peers: list[Outcome]
    share_of_peak: float

    def speed_ups(self, peer: int) -> list[float]:
        pairs = zip(self.peers[peer].times, self.ours.times, strict=True)
        return [theirs / ours for theirs, ours in pairs]

    def cells(self) -> list[str]:
        quartiles = [statistics.quantiles(self.speed_ups(peer)) for peer in range(len(PEERS))]
        return [
            f"{self.ours.time:.2f}",
            f"{self.share_of_peak:.0%}",
            *(f"{middle:.2f} ±{(high - low) / 2:.2f}" for low, middle, high in quartiles),
        ]


def print_table(title: str, header: list[str], rows: list[list[str]]) -> None:
    print(f"\n{title}\n\n| {' | '.join(header)} |\n|{'---|' * len(header)}")
    for row in rows:
        print(f"| {' | '.join(row)} |", flush=True)


def mean_speed_ups(rows: list[Row]) -> list[str]:
    means = (
        statistics.geometric_mean(statistics.median(row.speed_ups(peer)) for row in rows)
        for peer in range(len(PEERS))
    )
    return [f"**{mean:.2f}**" for mean in means]


def side_by_side(one: list[str], two: list[str]) -> list[str]:
    return [f"{left} / {right}" for left, right in zip(one, two, strict=True)]


def print_speeds(rows: list[Row]) -> None:
    """`rows` has each network with one thread, and then with two."""
    lines = []
    for kind in ("int8", "fp16", "fp32"):
        own = [row for row in rows if row.network.type == kind]
        ones, twos = own[::2], own[1::2]
        for one, two in zip(ones, twos, strict=True):
            lines.append([one.network.title, kind, *side_by_side(one.cells(), two.cells())])
        if len(ones) > 1:
            means = side_by_side(mean_speed_ups(ones), mean_speed_ups(twos))
            lines.append(["**geometric mean**", kind, "", "", *means])
    header = ["network", "type", "ms", "of peak", *PEERS]
    print_table(f"{rows[0].isa}, with 1 / 2 threads", header, lines)


def print_scaling(rows: list[Row]) -> None:
    lines = []
    for one, two in zip(rows[::2], rows[1::2], strict=True):
        pairs = zip([one.ours, *one.peers[1:]], [two.ours, *two.peers[1:]], strict=True)
        lines.append([one.network.title, *(f"{slow.time / fast.time:.2f}" for slow, fast in pairs)])
    print_table("Two threads over one", ["network", "Outcrop", *PEERS[1:]], lines)


def check_results(outcomes: dict[Entry, Outcome], peers: list[Entry]) -> None:
    """That all ran the same network. How exact we are is the corpus's test."""
    expected = outcomes[peers[0]].output
    distances = {}
    for entry, outcome in outcomes.items():
        distances[entry] = np.linalg.norm(outcome.output - expected) / np.linalg.norm(expected)
        form = f"{entry.program.name} {entry.model.stem} {entry.isa} x{entry.threads}"
        print(f"  {form}: {outcome.time:.2f} ms, off by {distances[entry]:.2f}", file=sys.stderr)
    limit = max(distances[peer] for peer in peers) + SPARE_DISTANCE
    if not all(distance < limit for distance in distances.values()):
        raise RuntimeError("the forms of this network give different results")


class Contest:
    def __init__(self, build: Path, rounds: int) -> None:
        self.build = build
        self.rounds = rounds
        lines = subprocess.check_output([build / "measure_peak"], text=True).splitlines()
        self.peaks = {(isa, kind): float(rate) for isa, kind, rate in map(str.split, lines)}
        self.isas = list(dict.fromkeys(isa for isa, _ in self.peaks)) or [""]

    def ours(self, forms: Forms, isa: str = "") -> Entry:
        return Entry(self.build / "time_outcrop", forms.ours, forms.our_input, isa)

    def fastest(self, peer: str, forms: Forms, models: list[Path]) -> Entry:
        entries = []
        for model in models:
            entry = Entry(self.build / f"time_{peer}", model, forms.peer_input)
            try:
                race([entry], 1)
                entries.append(entry)
            except RuntimeError:
                print(f"  {peer} refuses {model.stem}", file=sys.stderr)
        times = [outcome.time for outcome in race(entries, TRIAL_ROUNDS)]
        return entries[times.index(min(times))]

    def choose_peers(self, forms: Forms) -> list[Entry]:
        in_float = self.fastest("onnxruntime", forms, forms.floats)
        candidates = [in_float.model, *forms.quantised]
        return [in_float] + [
            self.fastest(peer, forms, candidates) for peer in ("onnxruntime", "openvino")
        ]

    def time(self, network: Network, forms: Forms, peers: list[Entry]) -> list[Row]:
        runtimes = dict.fromkeys([*(self.ours(forms, isa) for isa in self.isas), *peers])
        entries = [replace(each, threads=threads) for threads in (1, 2) for each in runtimes]
        outcomes = dict(zip(entries, race(entries, self.rounds), strict=True))
        check_results(outcomes, peers)
        products = forms.count_products()
        rows = []
        for threads, isa in itertools.product((1, 2), self.isas):
            ours = outcomes[replace(self.ours(forms, isa), threads=threads)]
            in_float, chosen, openvino = (
                outcomes[replace(peer, threads=threads)] for peer in peers
            )
            # The short trial may have chosen wrongly.
            fastest = min(in_float, chosen, key=lambda outcome: outcome.time)
            peak = self.peaks.get((isa, "int8" if network.type == "int8" else "float"), np.nan)
            share = products / (ours.time * 1e6 * peak * threads)
            rows.append(Row(network, isa, threads, ours, [in_float, fastest, openvino], share))
        return rows

    def time_start_up(self, network: Network, forms: Forms, peer: Entry) -> list[str]:
        ours, theirs = start_up(
            [replace(each, threads=2) for each in (self.ours(forms), peer)], START_UP_ROUNDS
        )
        return [
            network.title,
            f"{ours.loading:.1f}",
            f"{ours.loading / theirs.loading:.2f}",
            f"{ours.megabytes:.1f}",
            f"{ours.megabytes / theirs.megabytes:.2f}",
        ]

    def time_growth(self, what: str, small: tuple[int, ...], large: tuple[int, ...]) -> list[str]:
        """Of chains of (rows, columns, blocks)."""
        entries = []
        for rows, columns, blocks in (small, large):
            model = self.build / "bench-networks" / f"chain_{rows}_{columns}_{blocks}.rknn"
            sizes = map(str, (rows, columns, blocks))
            subprocess.check_call([self.build / "write_network", model, "chain", *sizes])
            model.with_suffix(".raw").write_bytes(
                np.random.default_rng(0).bytes(rows * columns * 3)
            )
            entries.append(Entry(self.build / "time_outcrop", model, model.with_suffix(".raw")))
        few, many = start_up(entries, self.rounds)
        pairs = (many.loading, few.loading), (many.time, few.time), (many.megabytes, few.megabytes)
        return [what, *(f"{more / less:.1f}" for more, less in pairs)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("names", nargs="*", help="only the networks whose names start like this")
    parser.add_argument("--rounds", type=int, default=11)
    arguments = parser.parse_args()
    contest = Contest(arguments.build.resolve(), arguments.rounds)
    print("Products per ns and core:", contest.peaks)
    rows, start_ups = [], []
    for network in NETWORKS:
        if network.name.startswith(tuple(arguments.names or [""])):
            print(network.title, file=sys.stderr)
            forms = forms_of(network, contest.build, arguments.corpus)
            peers = contest.choose_peers(forms)
            rows += contest.time(network, forms, peers)
            start_ups.append(contest.time_start_up(network, forms, peers[1]))
    for isa in reversed(contest.isas):
        print_speeds([row for row in rows if row.isa == isa])
    print_scaling([row for row in rows if row.isa == contest.isas[-1]])
    header = ["network", "`rknn_init`, ms", "of ONNX Runtime's", "peak, MB", "of ONNX Runtime's"]
    print_table("Start-up", header, start_ups)
    growths = [
        contest.time_growth("pixels, from 400x400", (400, 400, 4), (1000, 1600, 4)),
        contest.time_growth("layers, from 300", (64, 64, 100), (64, 64, 1000)),
    ]
    print_table("Growth", ["ten times the", "`rknn_init`", "a run", "peak memory"], growths)


if __name__ == "__main__":
    main()
