"""Prints how many instructions one inference takes in the ARM releases, under qemu-user."""

import argparse
import os
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np

NETWORKS = {
    "MobileNetV2, int8": "mobilenetv2_rk3588",
    "RetinaFace, int8": "retinaface_320_rk3566",
    "SCRFD 240x240, int8": "scrfd_500m_240_int8_rk3566",
    "MobileNetV3, fp16": "mobilenetv3_rk3566",
    "NanoTrack, fp16": "nanotrack_backbone_127_rk3588",
}
MILLION = 1e6


@dataclass(frozen=True)
class Machine:
    architecture: str
    qemu: str
    triplet: str
    cpu: str
    isas: tuple[str, ...]


MACHINES = [
    Machine("aarch64", "qemu-aarch64", "aarch64-linux-gnu", "cortex-a76", ("neon", "neondot")),
    Machine("armhf", "qemu-arm", "arm-linux-gnueabihf", "cortex-a7", ("neon",)),
]


def count_inference(build: Path, machine: Machine, isa: str, case: Path) -> float:
    """Half of what a process with two inferences takes beyond one with none."""
    with tempfile.TemporaryDirectory() as folder:
        picture, output = Path(folder) / "input", Path(folder) / "output"
        np.load(case / "input_0.npy").tofile(picture)
        command: list[str | Path] = [
            *(machine.qemu, "-L", f"/usr/{machine.triplet}", "-cpu", machine.cpu),
            *("-plugin", build / "libinstruction_counter.so"),
            build / "release" / machine.architecture / "time_outcrop",
            *(case / "model.rknn", "1", picture, output),
        ]

        def count(runs: bytes) -> int:
            environment = os.environ | {"RKNN_ISA": isa}
            done = subprocess.run(
                command, input=runs, capture_output=True, env=environment, check=True
            )
            return int(done.stderr.split()[-1])

        return (count(b"1") - count(b"")) / 2


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("corpus", type=Path)
    arguments = parser.parse_args()
    build = arguments.build.resolve()
    header = ["network"]
    for machine in MACHINES:
        header += [f"{machine.architecture} `scalar`", *(f"`{isa}`" for isa in machine.isas)]
    print(f"| {' | '.join(header)} |\n|{'---|' * len(header)}")
    for title, name in NETWORKS.items():
        cells = [title]
        for machine in MACHINES:
            scalar, *tuned = (
                count_inference(build, machine, isa, arguments.corpus / name)
                for isa in ("scalar", *machine.isas)
            )
            cells.append(f"{scalar / MILLION:.0f}")
            cells += [f"{count / MILLION:.0f} ({scalar / count:.1f})" for count in tuned]
        print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
