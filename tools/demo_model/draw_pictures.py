"""Draws the pictures of the demo: light clothes on black, in the size of Fashion-MNIST."""

import argparse
import struct
import zlib
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

SIDE = 28
SAMPLES_PER_PIXEL = 4
CLOTH_BRIGHTNESS = 200
FOLD_DEPTH = 25

# Outlines, as x,y in pixels.
OUTLINES = {
    "t-shirt": "10,1 14,3 18,1 24,4 26,10 22,11 21,9 21,27 7,27 7,9 6,11 2,10 4,4",
    "trousers": "9,0 19,0 20,8 19,28 15.5,28 14,8 12.5,28 9,28 8,8",
    "dress": "11,0 14,2 17,0 19,3 17,10 21,27 7,27 11,10 9,3",
    "boot": "15,5 26,4 27,14 28,22 20,22 18,21 12,23 1,22 0,19 7,17 13,12",
    "bag": "1,10 8,10 9,3 19,3 20,10 18,10 17,5 11,5 10,10 27,10 28,25 0,25",
}


def draw(outline: str) -> NDArray[np.uint8]:
    corners = [[float(number) for number in corner.split(",")] for corner in outline.split()]
    positions = (np.arange(SIDE * SAMPLES_PER_PIXEL) + 0.5) / SAMPLES_PER_PIXEL
    x, y = np.meshgrid(positions, positions)
    # A point is inside if an odd number of edges lies to its right.
    inside = np.zeros(x.shape, bool)
    for (x0, y0), (x1, y1) in zip(corners, corners[1:] + corners[:1], strict=True):
        if y0 != y1:
            inside ^= ((y0 > y) != (y1 > y)) & (x < x0 + (y - y0) * (x1 - x0) / (y1 - y0))
    cloth = inside * (CLOTH_BRIGHTNESS + FOLD_DEPTH * np.sin(x / 2 + y / 4))
    pixels = cloth.reshape(SIDE, SAMPLES_PER_PIXEL, SIDE, SAMPLES_PER_PIXEL).mean((1, 3))
    return np.asarray(pixels, np.uint8)


def grey_png(pixels: NDArray[np.uint8]) -> bytes:
    def chunk(kind: bytes, data: bytes) -> bytes:
        return (
            struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))
        )

    header = struct.pack(">IIB4x", SIDE, SIDE, 8)
    rows = zlib.compress(b"".join(b"\0" + row.tobytes() for row in pixels))
    return (
        b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", header) + chunk(b"IDAT", rows) + chunk(b"IEND", b"")
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    for name, outline in OUTLINES.items():
        (folder / f"{name}.png").write_bytes(grey_png(draw(outline)))


if __name__ == "__main__":
    main()
