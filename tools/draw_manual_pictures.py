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
BLUE, ORANGE, GREY, INK = "#0072b2", "#e69f00", "#b4b9bf", "#1f2328"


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


def one_thread_speed_ups() -> tuple[list[str], dict[str, list[float]]]:
    """The peers' names, and how much faster than each we run each network."""
    first_peer = 4
    page = (ROOT / "docs" / "performance.md").read_text()
    lines = page[page.index("| network | type | ms |") :].split("\n\n")[0].splitlines()
    header, _, *rows = ([cell.strip() for cell in line.strip("|").split("|")] for line in lines)
    speed_ups = {
        f"{row[0]}, {row[1]}": [float(cell.split()[0]) for cell in row[first_peer:]]
        for row in rows
        if "mean" not in row[0]
    }
    return header[first_peer:], speed_ups


def draw_speed() -> str:
    left, top, thickness, gap, longest = 230, 62, 9, 8, 430
    colours = [GREY, BLUE, ORANGE]
    peers, speed_ups = one_thread_speed_ups()
    scale = longest / max(max(ratios) for ratios in speed_ups.values())
    shapes = []
    for number, (peer, colour) in enumerate(zip(peers, colours, strict=True)):
        x = MARGIN + number * left
        shapes += [bar(x, 40, thickness, thickness, colour), text(x + 14, 49, f"over {peer}")]
    y = top
    for network, ratios in speed_ups.items():
        shapes.append(text(MARGIN, y + 2 * thickness, network))
        for ratio, colour in zip(ratios, colours, strict=True):
            shapes.append(bar(left, y, scale * ratio, thickness - 1, colour))
            label = f"{ratio:.2f}"
            shapes.append(text(left + scale * ratio + 4, y + thickness - 1, label, 'font-size="9"'))
            y += thickness
        y += gap
    shapes.append(bar(left + scale, top - 4, 1, y - top, INK))
    shapes.append(text(left + scale, y + 10, "as fast", 'text-anchor="middle"'))
    return document(y + MARGIN, "Outcrop's speed-up on one x86 core: longer is better", shapes)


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
