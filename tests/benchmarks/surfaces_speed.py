"""The speed and memory of `inspect` and `segment`, on one thread.

    python -m tests.benchmarks.surfaces_speed [inspect|alloy|coating|scan]

The peer for `segment` is what ilastik and Weka do: scikit-image's multiscale features into a random forest.
"""

# ruff: noqa: B023 (each lambda is called before its loop moves on)

import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from PIL import Image
from skimage.feature import multiscale_basic_features
from sklearn.ensemble import RandomForestClassifier

import fastimpl
from tests.benchmarks.segment_accuracy import mean_iou, micrographs
from tests.benchmarks.timing import alternate, data_folder, picture

SCAN_SIDE = 10_000
PEAK_MEMORY = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True)
print(f"peak memory {resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1e6:.2f} GB")
"""


def timed(call):
    start = time.perf_counter()
    return call(), time.perf_counter() - start


def best(call):
    return min(alternate([call])[0])


def inspect():
    for name in ("magnetic-tile", "paper-bdp01"):
        good, tests = (
            sorted((data_folder() / "defects" / name / part).glob("*/*")) for part in ("train", "test")
        )
        detector = fastimpl.DefectDetector()
        fitting = best(lambda: detector.fit(good))
        arrays = [np.asarray(Image.open(path)) for path in tests]
        pixels = sum(len(array) * array.shape[1] for array in arrays)
        calls = {
            "arrays": lambda: detector.score_samples(arrays),
            "files": lambda: detector.score_samples(tests),
            "arrays, with outlines": lambda: list(map(detector.inspect, arrays)),
        }
        figures = "; ".join(f"{kind} {1e9 * best(call) / pixels:.0f}" for kind, call in calls.items())
        print(f"{name}: fitting {len(good)} files {fitting:.2f} s; ns a pixel: {figures}", flush=True)
    large = picture("texture", 2048)
    print(f"2048 x 2048: {1e9 * best(lambda: detector.score_samples([large])) / large.size:.0f} ns a pixel")


def forest_features(image):
    return multiscale_basic_features(image, sigma_min=1, sigma_max=16, workers=1).reshape(image.size, -1)


def fit_forest(examples, annotations):
    random = np.random.default_rng(0)
    drawn = [random.choice(image.size, 15_000, replace=False) for image in examples]
    rows = np.vstack([forest_features(image)[at] for image, at in zip(examples, drawn, strict=True)])
    classes = np.concatenate([labels.take(at) for labels, at in zip(annotations, drawn, strict=True)])
    return RandomForestClassifier(50, random_state=0).fit(rows, classes)


def segment(name):
    (examples, annotations), (images, truths) = micrographs(name, "train"), micrographs(name, "test")
    ours, our_fit = timed(lambda: fastimpl.fit_segmenter(examples, annotations=annotations))
    forest, forest_fit = timed(lambda: fit_forest(examples, annotations))
    sides = {
        "morphotex": (our_fit, lambda image: ours.segment(image).labels),
        "forest": (forest_fit, lambda image: forest.predict(forest_features(image))),
    }
    for side, (fitting, labels_of) in sides.items():
        answers, seconds = zip(*(timed(lambda: labels_of(image)) for image in images), strict=True)
        speed, score = 1e9 * np.median(seconds) / images[0].size, mean_iou(truths, answers)
        print(
            f"{name}, {side}: fitting {fitting:.2f} s; {speed:.0f} ns a pixel; mean IoU {score:.1f}",
            flush=True,
        )


def scan():
    """Both commands on 100 megapixels of mirrored paper, with one flaw of 10 pixels."""
    paper, alloy = data_folder() / "defects/paper-bdp01", data_folder() / "micrographs/alloy"
    tile = np.asarray(Image.open(min((paper / "test/good").iterdir())))
    pixels = np.pad(tile, [(0, SCAN_SIDE - len(tile))] * 2 + [(0, 0)], mode="symmetric")
    pixels[7001:7003, 4321:4326] //= 2
    with TemporaryDirectory() as folder:
        Image.fromarray(pixels).save(path := Path(folder, "scan.tif"))
        for arguments in (
            [
                "inspect",
                paper / "train/good",
                path,
                "--report",
                "defects",
                "--html",
                Path(folder, "scan.html"),
            ],
            ["segment", alloy / "train", path, "--annotations", alloy / "train-labels"],
        ):
            command = [sys.executable, "-m", "fastimpl", *arguments, "--out", folder, "--jobs", "1"]
            _, seconds = timed(
                lambda: subprocess.run([sys.executable, "-c", PEAK_MEMORY, *command], check=True)
            )
            print(f"{arguments[0]}: {seconds:.1f} s", flush=True)


if __name__ == "__main__":
    jobs = {
        "inspect": inspect,
        "alloy": lambda: segment("alloy"),
        "coating": lambda: segment("coating"),
        "scan": scan,
    }
    with fastimpl.thread_limit(1):
        for job in sys.argv[1:] or jobs:
            jobs[job]()
