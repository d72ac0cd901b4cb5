"""What many trials and large pools cost, as Markdown tables.

python -m tests.benchmarks.texture_costs [trials] [memory]
"""

import sys
import time
from functools import partial

import numpy as np

import fastimpl
from fastimpl.app.texture.evaluation import evaluate
from fastimpl.app.texture.settings import Settings
from fastimpl.app.texture.splits import random_splits
from tests.benchmarks.memory import peak_megabytes
from tests.benchmarks.texture_paper import described, print_cells, print_heading
from tests.benchmarks.timing import data_folder

# Without a Gram matrix, SRC and INNC read the pool many times for each query.
TEST_IMAGES = {"nnc": 170, "nmc": 170, "crc": 170, "lrc": 170, "src": 2, "innc": 2}


def timed(call):
    start = time.perf_counter()
    result = call()
    return result, time.perf_counter() - start


def bare_solve(vectors, split):
    """CRC's codes for the test images, and no decision."""
    examples, queries = vectors[split], vectors[~split]
    return np.linalg.solve(examples @ examples.T + 0.001 * np.eye(len(examples)), examples @ queries.T)


def trials():
    settings = Settings.chosen(features="bif", classifier="crc")
    images, describing = timed(partial(described, data_folder() / "kth-tips", settings.features))
    splits, vectors = list(random_splits(images.labels, 41, 100)), images.descriptions.astype(np.float64)
    _, solving = timed(lambda: [bare_solve(vectors, split).shape for split in splits])
    _, evaluating = timed(partial(evaluate, images, splits, settings))
    ratio = (describing + evaluating) / (describing + solving)
    print("\n100 trials of CRC on kth-tips, in seconds\n")
    print_heading(["Features", "Bare solves", "Trials", "(Features + trials) / (features + solves)"])
    print_cells(f"{value:.2f}" for value in (describing, solving, evaluating, ratio))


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
    for part in sys.argv[1:] or ["trials", "memory"]:
        {"trials": trials, "memory": memory}[part]()
