"""Measures which files `duplicates` calls spare, and how it groups smooth pictures that carry the same marks.

    python -m tests.benchmarks.duplicates_accuracy [spares] [smooth] [--design] [--count N]

Every second picture of each set was kept out of the design. Those are the ones measured, but with --design.
"""

import argparse
import tempfile
from collections import defaultdict
from pathlib import Path

import numpy as np
from PIL import Image, ImageFilter

from fastimpl import find_duplicates
from fastimpl.app.duplicates.pixels import shows_all
from fastimpl.app.files.images import Reading
from tests.benchmarks.copies_accuracy import files_of, opened, spread, tally
from tests.benchmarks.copy_kinds import FAMILIES, cropped, saved, smooth_picture
from tests.benchmarks.search_accuracy import print_head, print_row

NEAREST, BICUBIC, LANCZOS = Image.Resampling.NEAREST, Image.Resampling.BICUBIC, Image.Resampling.LANCZOS
PNG = None


def zoomed(image, zoom, resampling):
    return image.resize([round(side * zoom) for side in image.size], resampling)


def blurred(image, radius):
    return image.filter(ImageFilter.GaussianBlur(radius))


# Each kind is a function of the original, and the JPEG quality that its result is saved at.
LESSER_COPIES = {
    "JPEG quality 30": (lambda image: image, 30),
    "JPEG quality 75": (lambda image: image, 75),
    "Reduced to 3/4": (lambda image: zoomed(image, 0.75, LANCZOS), 85),
    "Reduced to 1/2": (lambda image: zoomed(image, 0.5, BICUBIC), 75),
    "Reduced to 1/4": (lambda image: zoomed(image, 0.25, LANCZOS), 85),
}
EDITS = {
    "Smooth, 1.02 times": (lambda image: zoomed(image, 1.02, LANCZOS), 98),
    "Hard-edged, 1.07 times": (lambda image: zoomed(image, 1.07, NEAREST), 95),
    "Halved, hard-edged, 4 times": (lambda image: zoomed(image.reduce(2), 4, NEAREST), 95),
    "Hard-edged, 4 times": (lambda image: zoomed(image, 4, NEAREST), 75),
    "Hard-edged, 1.2 times": (lambda image: zoomed(image, 1.2, NEAREST), 98),
    "Hard-edged, 2 times": (lambda image: zoomed(image, 2, NEAREST), PNG),
    "JPEG 20, hard-edged, 2 times": (lambda image: zoomed(saved(image, 20), 2, NEAREST), 95),
    "JPEG 40, hard-edged, 1.5 times": (lambda image: zoomed(saved(image, 40), 1.5, NEAREST), PNG),
    "JPEG 40, hard-edged, 2.7 times": (lambda image: zoomed(saved(image, 40), 2.7, NEAREST), 75),
    "JPEG 20, smooth, 1.3 times": (lambda image: zoomed(saved(image, 20), 1.3, BICUBIC), 95),
    "Smooth, 2 times, JPEG 40": (lambda image: zoomed(image, 2, BICUBIC), 40),
    "Blurred by 0.4 pixels": (lambda image: blurred(image, 0.4), 98),
    "Blurred by 0.7 pixels": (lambda image: blurred(image, 0.7), PNG),
    "Blurred by 1.5 pixels": (lambda image: blurred(image, 1.5), 100),
    "Median of 3 x 3": (lambda image: image.filter(ImageFilter.MedianFilter(3)), 98),
    "Sharpened": (lambda image: image.filter(ImageFilter.UnsharpMask(1, 40, 0)), 98),
    "JPEG 60, saved again at 98": (lambda image: saved(image, 60), 98),
}


def originals_of(half, count):
    random, large = np.random.default_rng(half), list(map(opened, files_of("large-photos")[half::2]))
    return {
        "Photographs": list(map(opened, spread(files_of("ucid-500/images")[half::2], count))),
        "Parts of large ones": [cropped(large[n % len(large)], random, 0.05) for n in range(count)],
        "Smooth": [smooth_picture(random, (512, 384)) for _ in range(count)],
    }


def is_spare(folder, original, number, kind, is_original_asked):
    """Whether the original, or else its copy, is spare beside the other. Originals vary in quality."""
    (alter, quality), first = kind, folder / "original.jpg"
    original.save(first, quality=(85, 90, 95)[number % 3])
    second = folder / ("copy.jpg" if quality else "copy.png")
    alter(opened(first)).save(second, quality=quality, compress_level=1)
    kept, spare = (second, first) if is_original_asked else (first, second)
    return shows_all(str(kept), str(spare), "copy", np.eye(3), Reading())


def spares_table(folder, half, count):
    sets = originals_of(half, count)
    for title, kinds in ("Copies called spare", LESSER_COPIES), ("Originals called spare", EDITS):
        print_head(title, *sets)
        for name, kind in kinds.items():
            verdicts = (
                (is_spare(folder, one, n, kind, kinds is EDITS) for n, one in enumerate(originals))
                for originals in sets.values()
            )
            print_row(name, *map(tally, verdicts))


def smooth_table(folder, half, count):
    """Each picture lies beside a marked copy of itself, and all carry the same marks."""
    random = np.random.default_rng(100 + half)
    originals = [smooth_picture(random) for _ in range(count)]
    print_head("Smooth pictures that share", "Grouped with their copy", "Grouped with another")
    for name in ("A credit line", "A tiled watermark", "A meme caption", "A logo", "An app's frame"):
        for number, original in enumerate(originals):
            original.save(folder / f"{number}-plain.jpg", quality=90)
            FAMILIES[name](original, random).save(folder / f"{number}-marked.jpg", quality=90)
        groups = defaultdict(list)
        for row in find_duplicates(folder):
            groups[row.group].append(int(Path(row.image).name.split("-")[0]))
        joined = [[group for group in groups.values() if number in group] for number in range(count)]
        right = (any(group.count(number) == 2 for group in some) for number, some in enumerate(joined))
        print_row(name, tally(right), tally(any(len(set(group)) > 1 for group in some) for some in joined))


def main():
    tables = {"spares": spares_table, "smooth": smooth_table}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("tables", nargs="*", help="any of spares and smooth; both by default")
    parser.add_argument("--design", action="store_true", help="measure the half that the design saw")
    parser.add_argument("--count", type=int, default=24, help="the pictures of each set")
    options = parser.parse_args()
    for name in options.tables or tables:
        with tempfile.TemporaryDirectory() as folder:
            tables[name](Path(folder), 0 if options.design else 1, options.count)


if __name__ == "__main__":
    main()
