"""What many images and large pools cost, as Markdown tables.

python -m tests.benchmarks.texture_costs [growth] [memory]
"""

import sys
import time
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from PIL import Image

import fastimpl
from fastimpl.app.texture.settings import Settings
from fastimpl.app.texture.splits import random_splits
from tests.benchmarks.memory import peak_megabytes, run_command
from tests.benchmarks.texture_paper import described, print_cells, print_heading
from tests.benchmarks.timing import data_folder

# Without a Gram matrix, SRC and INNC read the pool many times for each query.
TEST_IMAGES = {"nnc": 170, "nmc": 170, "crc": 170, "lrc": 170, "src": 10, "innc": 10}


def timed(call):
    start = time.perf_counter()
    result = call()
    return result, time.perf_counter() - start


def write_pieces(folder, each):
    """Random 96 x 96 pieces of 20 Brodatz textures."""
    random = np.random.default_rng(0)
    for texture in sorted((data_folder() / "brodatz").glob("*/"))[:20]:
        tiles = [fastimpl.read_image(path) for path in sorted(texture.iterdir())]
        (folder / texture.name).mkdir(parents=True)
        for number in range(each):
            top, left = random.integers(len(tiles[0]) - 96, size=2)
            piece = tiles[number % len(tiles)][top : top + 96, left : left + 96]
            Image.fromarray(piece).save(folder / texture.name / f"{number}.png", compress_level=1)
    return folder


def growth():
    print("\nWhole commands on one thread, with 20 classes of pictures of 96 x 96 pixels\n")
    print_heading(["Images", "`enroll`, with the fit", "`classify`", "`index`"])
    with TemporaryDirectory() as name:
        scratch = Path(name)
        for each in (100, 1000):
            pieces = write_pieces(scratch / f"pieces-{each}", each)
            costs = (
                run_command("enroll", scratch / f"gallery-{each}", pieces),
                run_command("classify", scratch / "gallery-100", pieces, "--format", "csv"),
                run_command("index", scratch / f"index-{each}", pieces),
            )
            print_cells([f"{20 * each:,}", *(f"{seconds:.1f} s, {peak:,.0f} MB" for seconds, peak in costs)])


def classify(images, split, method, count):
    model = fastimpl.fit_classifier(images.descriptions[split], images.class_numbers[split], method)
    return fastimpl.class_scores(model, images.descriptions[np.flatnonzero(~split)[:count]])


def memory():
    settings = Settings.chosen(features="bif", pooling="regions", levels=range(1, 9))
    images = described(data_folder() / "fmd-third", settings.features)
    split = next(random_splits(images.labels, 17, 1))
    held = images.descriptions.nbytes / 1e6
    print(
        f"\nBags of 204 regions on fmd-third: 34,680 examples of 1,296 bins, and {held:.0f} MB of features\n"
    )
    print_heading(["Classifier", "Test images", "Seconds", "Peak MB, features included"])
    for method, count in TEST_IMAGES.items():
        peak, seconds = timed(partial(peak_megabytes, partial(classify, images, split, method, count)))
        print_cells([method.upper(), count, f"{seconds:.1f}", f"{held + peak:.0f}"])


if __name__ == "__main__":
    for part in sys.argv[1:] or ["growth", "memory"]:
        {"growth": growth, "memory": memory}[part]()
