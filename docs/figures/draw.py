"""Draws the manual's figures: `python docs/figures/draw.py [NAME ...]`.

Each other module in this folder maps names to functions that return a figure, in `FIGURES`.
"""

import sys
from importlib import import_module
from pathlib import Path

import matplotlib.pyplot as plt
from PIL import Image

FOLDER = Path(__file__).parent


def save(figure, path):
    """A palette of 256 colours makes the file far smaller."""
    figure.savefig(path, dpi=100, bbox_inches="tight")
    with Image.open(path) as drawn:
        drawn.convert("RGB").quantize(method=Image.Quantize.MAXCOVERAGE, kmeans=1).save(path, optimize=True)


def main(names):
    plt.switch_backend("agg")
    for path in sorted(FOLDER.glob("*.py")):
        if path.stem == "draw":
            continue
        for name, draw in import_module(path.stem).FIGURES.items():
            if not names or name in names:
                save(draw(), FOLDER / f"{name}.png")
                plt.close("all")
                print(f"{name}.png")


if __name__ == "__main__":
    main(sys.argv[1:])
