"""Times `duplicates` on one thread: its steps as the collection grows, and the command beside pHash.

    python -m tests.benchmarks.duplicates_speed [growth] [copies] [large] [--sizes 1000 10000]

The pictures are generated, and one in ten is a copy or crop of another.
"""

import argparse
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

import fastimpl
from tests.benchmarks.copies_accuracy import files_of, opened
from tests.benchmarks.copy_kinds import COPIES
from tests.benchmarks.search_accuracy import print_head, print_row

KINDS = ("Identical", "JPEG quality 15", "160 pixels", "Half crop", "Mirror image")
PHASH = """
import sys, pathlib, imagehash, PIL.Image
hashes = [imagehash.phash(PIL.Image.open(path)) for path in pathlib.Path(sys.argv[1]).iterdir()]
"""


def unrelated(photographs, random, size):
    """A blend of two photographs' crops, bent out of shape so that no map takes it to another."""
    layers = []
    for number in random.choice(len(photographs), 2, replace=False):
        knots = (
            np.indices((7, 7)).T / 6 * 0.7 + random.uniform(0, 0.3, 2) + random.normal(0, 0.025, (7, 7, 2))
        )
        knots *= photographs[number].size
        mesh = [
            (
                tuple(
                    round(side * edge / 6) for side, edge in zip(size * 2, (x, y, x + 1, y + 1), strict=True)
                ),
                knots[[y, y + 1, y + 1, y], [x, x, x + 1, x + 1]].ravel().tolist(),
            )
            for y, x in np.ndindex(6, 6)
        ]
        layers.append(
            photographs[number].transform(size, Image.Transform.MESH, mesh, Image.Resampling.BILINEAR)
        )
    return ImageOps.autocontrast(Image.blend(*layers, 0.5))


def write_collection(folder, count, size):
    random, photographs = np.random.default_rng(0), list(map(opened, files_of("ucid-500/images")))
    for number in range(count):
        if number % 10 < 9:
            picture = unrelated(photographs, random, size)
        else:
            picture = COPIES[KINDS[number // 10 % len(KINDS)]](picture, random)
        picture.save(folder / f"{number}.jpg", quality=85)


def timed_steps(folder):
    """The CPU milliseconds a picture of describing and of all the rest, and the rows."""
    seconds = Counter()

    @contextmanager
    def progress(description, total):
        start = time.process_time()
        yield lambda: None
        seconds[description] += time.process_time() - start

    start = time.process_time()
    found = fastimpl.find_duplicates(folder, progress=progress)
    rest, count = time.process_time() - start - seconds["Describing"], len(list(folder.iterdir()))
    memory = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3
    spare = sum(not one.keep for one in found)
    return (
        f"{1e3 * seconds['Describing'] / count:.1f}",
        f"{1e3 * rest / count:.1f}",
        f"{memory:.0f}",
        len(found),
        spare,
    )


def growth_table(folder, sizes):
    for count in sizes:
        write_collection(folder, count, (512, 384))
        print_row(f"{count:,} pictures", *timed_steps(folder))


def copies_table(folder, sizes):
    photograph = opened(files_of("ucid-500/images")[0])
    for count in (sizes[0] // 10, sizes[0]):
        for number in range(count):
            photograph.resize((512 - number // 20, 384 - number // 27)).save(
                folder / f"{number}.jpg", quality=70 + number % 20
            )
        print_row(f"{count:,} copies of one, all different", *timed_steps(folder))


def large_table(folder, sizes):
    print_head("Pictures", "`duplicates` (ms a picture)", "ImageHash pHash")
    for size, count in ((2560, 1600), 100), ((4000, 3000), 50):
        shutil.rmtree(folder)
        folder.mkdir()
        write_collection(folder, count, size)
        times = []
        for command in ("-m", "fastimpl", "duplicates", "--jobs", "1"), ("-c", PHASH):
            start = time.perf_counter()
            subprocess.run([sys.executable, *command, folder], check=True, capture_output=True)
            times.append(f"{1e3 * (time.perf_counter() - start) / count:.0f}")
        print_row(f"{count} of {size[0] * size[1] / 1e6:.0f} megapixels", *times)


def main():
    tables = {"growth": growth_table, "copies": copies_table, "large": large_table}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("tables", nargs="*", help=f"any of {', '.join(tables)}; all by default")
    parser.add_argument("--sizes", type=int, nargs="+", default=[1000, 10_000])
    options = parser.parse_args()
    print_head("Collection", "Describing (ms a picture)", "All the rest", "Peak MB", "Rows", "Spare")
    for name in options.tables or tables:
        with tempfile.TemporaryDirectory() as folder, fastimpl.thread_limit(1):
            tables[name](Path(folder), options.sizes)


if __name__ == "__main__":
    main()
