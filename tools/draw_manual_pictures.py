"""Draws the README's pictures: the demo's results, and the speeds that docs/performance.md states.

Run it after `make`, whenever either has changed.
"""

import argparse
import base64
import json
import subprocess
from html import escape
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
WIDTH = 720
MARGIN = 20
BLUE, GREY, INK = "#0072b2", "#b4b9bf", "#1f2328"


def text(x: float, y: float, words: str, style: str = "") -> str:
    return f'<text x="{x:g}" y="{y:g}" {style}>{escape(words)}</text>'


def bar(x: float, y: float, width: float, height: float, colour: str) -> str:
    return f'<rect x="{x:g}" y="{y:g}" width="{width:.1f}" height="{height:g}" fill="{colour}"/>'


def document(height: int, title: str, shapes: list[str]) -> str:
    """On white of its own, so that it reads on a dark page too."""
    style = f'font-family="sans-serif" font-size="13" fill="{INK}"'
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}" {style}>',
        bar(0, 0, WIDTH, height, "white"),
        text(MARGIN, 26, title, 'font-weight="bold"'),
        *shapes,
        "</svg>\n",
    ]
    return "\n".join(lines)


def draw_demo(command: Path) -> str:
    side, top = 112, 40
    arguments = ["run", "demo/fashion.rknn", "demo", "--labels", "demo/labels.txt", "--json"]
    runs = json.loads(subprocess.check_output([str(command), *arguments], cwd=ROOT))["runs"]
    shapes = []
    for number, run in enumerate(runs):
        x = MARGIN + number * (WIDTH - 2 * MARGIN - side) / (len(runs) - 1)
        data = base64.b64encode((ROOT / run["inputs"][0]).read_bytes()).decode()
        best = run["outputs"][0]["top"][0]
        shapes += [
            f'<image x="{x:g}" y="{top}" width="{side}" height="{side}" '
            f'style="image-rendering:pixelated" href="data:image/png;base64,{data}"/>',
            bar(x, top + side + 4, side, 6, GREY),
            bar(x, top + side + 4, side * best["value"], 6, BLUE),
            text(x, top + side + 28, f"{best['label']} {best['value']:.2f}"),
        ]
    return document(top + side + 40, "The demo: an int8 .rknn file, run on a PC", shapes)


def one_thread_times() -> list[tuple[str, float, float]]:
    """Each network's name, our milliseconds and the peer's."""
    page = (ROOT / "docs" / "performance.md").read_text()
    table = page[page.index("| network | threads | Outcrop, ms | ONNX Runtime, ms |") :]
    lines = table.split("\n\n")[0].splitlines()
    rows = [[cell.strip() for cell in line.strip("|").split("|")] for line in lines]
    return [(row[0], float(row[2]), float(row[3])) for row in rows if row[1] == "1" and row[2]]


def draw_speed() -> str:
    left, top, thickness, row_height, longest = 230, 42, 16, 46, 300
    times = one_thread_times()
    slowest = max(max(ours, peers) for _, ours, peers in times)
    shapes = []
    for number, (network, ours, peers) in enumerate(times):
        y = top + number * row_height
        shapes.append(text(MARGIN, y + thickness + 5, network))
        for time, name, colour in ((ours, "Outcrop, int8", BLUE), (peers, "ONNX Runtime", GREY)):
            length = longest * time / slowest
            shapes.append(bar(left, y, length, thickness, colour))
            shapes.append(text(left + length + 6, y + thickness - 3, f"{time} ms  {name}"))
            y += thickness + 2
    title = "One inference on one x86 core, beside ONNX Runtime on the float source"
    return document(top + len(times) * row_height + 4, title, shapes)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=ROOT / "build")
    parser.add_argument("--output", type=Path, default=ROOT / "docs" / "pictures")
    arguments = parser.parse_args()
    arguments.output.mkdir(exist_ok=True)
    (arguments.output / "demo.svg").write_text(draw_demo(arguments.build.resolve() / "rknn"))
    (arguments.output / "speed.svg").write_text(draw_speed())


if __name__ == "__main__":
    main()
