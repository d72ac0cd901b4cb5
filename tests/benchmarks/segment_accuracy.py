"""The share of pixels that `segment` gets right on mosaics of five Brodatz textures.

    python -m tests.benchmarks.segment_accuracy [--mosaics 50] [--textures held-out|tuning]

A mosaic is four quadrants and a central disc, each from a tile that is not among the examples. The method
was tuned on every other texture; the rest are held out.
"""

import argparse

import numpy as np

from fastimpl import read_image
from fastimpl.app.texture.segmenting import segment
from tests.benchmarks.timing import data_folder

TILE = 213
# Pixels a side, example tiles for each class, and classes among the examples.
SETTINGS = ((426, 3, 5), (426, 1, 5), (213, 3, 5), (426, 3, 20))


def mosaic(tiles, side):
    """The picture and its true labels. No tile is repeated or stretched."""
    half = (side + 1) // 2
    rows, columns = np.indices((side, side))
    truth = 2 * (rows >= half) + (columns >= half)
    truth[np.hypot(rows - (side - 1) / 2, columns - (side - 1) / 2) < side / 4] = 4
    shift = (side - TILE) // 2 * (truth == 4)
    return np.array(tiles)[truth, (rows - shift) % TILE, (columns - shift) % TILE], truth


def trial(textures, seed, side, examples_each, classes):
    random = np.random.default_rng(seed)
    chosen = [textures[which] for which in random.choice(len(textures), classes, replace=False)]
    tiles = [random.permutation(sorted(folder.iterdir()))[: 1 + examples_each] for folder in chosen]
    image, truth = mosaic([read_image(paths[0]) for paths in tiles[:5]], side)
    examples = [path for paths in tiles for path in paths[1:]]
    return image, truth, examples, np.repeat([f"{which:03}" for which in range(classes)], examples_each)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--mosaics", type=int, default=50)
    parser.add_argument("--textures", choices=["held-out", "tuning"], default="held-out")
    options = parser.parse_args()
    folders = sorted(path for path in (data_folder() / "brodatz").iterdir() if path.is_dir())
    textures = folders[options.textures == "held-out" :: 2]
    print("| Mosaic | Example tiles a class | Classes to choose from | Mean | Median | Worst |")
    print("|---" * 6 + "|")
    for side, examples_each, classes in SETTINGS:
        right = []
        for seed in range(options.mosaics):
            image, truth, examples, labels = trial(textures, seed, side, examples_each, classes)
            right.append(100 * (segment(image, examples, labels).labels == truth).mean())
        figures = " | ".join(f"{summary(right):.1f}%" for summary in (np.mean, np.median, np.min))
        print(f"| {side} x {side} | {examples_each} | {classes} | {figures} |", flush=True)


if __name__ == "__main__":
    main()
