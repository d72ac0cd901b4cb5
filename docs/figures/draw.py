"""Draws the manual's figures: `python docs/figures/draw.py [NAME ...]`.

Each other module in this folder maps names to functions that return a figure, in `FIGURES`.
"""

import sys
from importlib import import_module
from pathlib import Path

import matplotlib.pyplot as plt

FOLDER = Path(__file__).parent


def main(names):
    plt.switch_backend("agg")
    for path in sorted(FOLDER.glob("*.py")):
        if path.stem == "draw":
            continue
        for name, draw in import_module(path.stem).FIGURES.items():
            if not names or name in names:
                draw().savefig(FOLDER / f"{name}.png", dpi=100, bbox_inches="tight")
                plt.close("all")
                print(f"{name}.png")


if __name__ == "__main__":
    main(sys.argv[1:])
