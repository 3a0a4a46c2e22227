"""Trains the demo's classifier on Fashion-MNIST and saves it as JSON, for pack_demo_model.

Fashion-MNIST is copyright 2017 Zalando SE, under the MIT licence (see demo/README.md).
Needs Debian's python3-torch and dataset-fashion-mnist.
"""

import argparse
import gzip
import json
from pathlib import Path

import numpy as np
import torch
from torch import nn

SIDE = 28
CLASSES = 10
PIXEL_MAXIMUM = 255.0
PICTURE_HEADER_BYTES = 16
LABEL_HEADER_BYTES = 8
EPOCHS = 8
BATCH = 128
PEAK_LEARNING_RATE = 4e-3
CALIBRATION_PICTURES = 2000


def read_idx(path: Path, header_bytes: int) -> torch.Tensor:
    data = np.frombuffer(gzip.decompress(path.read_bytes()), np.uint8, offset=header_bytes)
    return torch.from_numpy(data.copy())


def read_split(folder: Path, split: str) -> tuple[torch.Tensor, torch.Tensor]:
    pixels = read_idx(folder / f"{split}-images-idx3-ubyte.gz", PICTURE_HEADER_BYTES)
    labels = read_idx(folder / f"{split}-labels-idx1-ubyte.gz", LABEL_HEADER_BYTES)
    return pixels.reshape(-1, 1, SIDE, SIDE) / PIXEL_MAXIMUM, labels.long()


def make_network() -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(1, 16, 3, padding=1),
        nn.ReLU(),
        nn.MaxPool2d(2),
        nn.Conv2d(16, 32, 3, padding=1),
        nn.ReLU(),
        nn.MaxPool2d(2),
        nn.Conv2d(32, 64, 3, padding=1),
        nn.ReLU(),
        nn.Conv2d(64, CLASSES, SIDE // 4),
    )


def train(network: nn.Sequential, pictures: torch.Tensor, labels: torch.Tensor) -> None:
    optimizer = torch.optim.AdamW(network.parameters())
    steps = EPOCHS * -(-len(pictures) // BATCH)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, PEAK_LEARNING_RATE, total_steps=steps)
    for epoch in range(EPOCHS):
        for batch in torch.randperm(len(pictures)).split(BATCH):
            loss = nn.functional.cross_entropy(network(pictures[batch]).flatten(1), labels[batch])
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            schedule.step()
        print(f"epoch {epoch + 1} of {EPOCHS}: loss {loss.item():.3f}", flush=True)


def describe_layers(network: nn.Sequential, values: torch.Tensor) -> list[dict[str, object]]:
    """Each layer with the range of its output on `values`, from which its scale is chosen."""
    layers: list[dict[str, object]] = []
    for module in network:
        values = module(values)
        if isinstance(module, nn.Conv2d):
            layers.append(
                {
                    "op": "Conv",
                    "kernel": module.kernel_size[0],
                    "pad": module.padding[0],
                    "weights": module.weight.flatten().tolist(),
                    "bias": module.bias.tolist(),
                }
            )
        elif isinstance(module, nn.ReLU):
            layers[-1]["op"] = "ConvRelu"
        else:
            layers.append({"op": "MaxPool", "kernel": module.kernel_size})
        layers[-1]["shape"] = [1, *values.shape[1:]]
        layers[-1]["range"] = [values.min().item(), values.max().item()]
    return layers


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", type=Path)
    parser.add_argument("--data", type=Path, default=Path("/usr/share/datasets/fashion-mnist"))
    arguments = parser.parse_args()

    torch.manual_seed(0)
    network = make_network()
    pictures, labels = read_split(arguments.data, "train")
    train(network, pictures, labels)
    with torch.no_grad():
        test_pictures, test_labels = read_split(arguments.data, "t10k")
        correct = (network(test_pictures).flatten(1).argmax(1) == test_labels).sum().item()
        print(f"float accuracy: {correct} of {len(test_labels)}")
        layers = describe_layers(network, pictures[:CALIBRATION_PICTURES])
    arguments.output.write_text(json.dumps({"input_shape": [1, 1, SIDE, SIDE], "layers": layers}))


if __name__ == "__main__":
    main()
