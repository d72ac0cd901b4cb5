"""How well `segment` maps micrographs from label images, and mosaics of five Brodatz textures from crops.

    python -m tests.benchmarks.segment_accuracy [--mosaics 50] [--textures held-out|tuning]

A mosaic is four quadrants and a central disc, each from a tile that is not among the examples. The method
was tuned on every other texture; the rest are held out. So is every second test micrograph.
"""

import argparse

import numpy as np
from scipy.ndimage import maximum_filter, minimum_filter
from sklearn.metrics import jaccard_score

from fastimpl import fit_segmenter, read_image, segment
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


def micrographs(name, part):
    """The pictures of "train" or "test", and their label images."""
    folder = data_folder() / "micrographs" / name
    return (
        [read_image(path) for path in sorted((folder / each).iterdir())] for each in (part, f"{part}-labels")
    )


def scribbled(labels):
    """The labels along a few straight strokes, about 2% of the pixels, and not where two classes meet."""
    strokes = np.zeros(labels.shape, bool)
    strokes[40::128] = strokes[41::128] = strokes[:, 70::256] = True
    return labels * (strokes & (minimum_filter(labels, 3) == maximum_filter(labels, 3)))


def mean_iou(truths, answers):
    return 100 * jaccard_score(np.ravel(truths), np.ravel(answers), average="macro")


def print_micrographs():
    print("| Set | Labels | Mean IoU | Design half | Held-out half |\n" + "|---" * 5 + "|")
    for name in ("alloy", "coating"):
        (examples, whole), (images, truths) = micrographs(name, "train"), micrographs(name, "test")
        for kind, annotations in (("whole", whole), ("scribbled", map(scribbled, whole))):
            segmenter = fit_segmenter(examples, annotations=annotations)
            answers = [segmenter.segment(image).labels for image in images]
            parts = (slice(None), slice(0, None, 2), slice(1, None, 2))
            figures = " | ".join(f"{mean_iou(truths[part], answers[part]):.1f}" for part in parts)
            print(f"| {name} | {kind} | {figures} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--mosaics", type=int, default=50)
    parser.add_argument("--textures", choices=["held-out", "tuning"], default="held-out")
    options = parser.parse_args()
    print_micrographs()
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
