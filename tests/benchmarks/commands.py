"""Times whole commands, each beside what it cannot avoid: `python -m tests.benchmarks.commands`."""

import statistics
import subprocess
import sys
import time
from functools import partial
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from PIL import Image

from fastimpl import ImageIndex, TextureClassifier, area_opening, read_image, thread_limit
from fastimpl.app.files.folders import find_examples, find_images
from fastimpl.app.retrieval.auto import Auto
from fastimpl.app.retrieval.features import description_of
from fastimpl.app.texture.settings import Settings
from fastimpl.app.texture.splits import random_splits
from tests.benchmarks.timing import alternate, data_folder, picture
from tests.command import COMMAND


def process(*arguments):
    subprocess.run(list(map(str, arguments)), check=True, capture_output=True)


morphotex = partial(process, *COMMAND)


def seconds(*calls, rounds=7):
    return [statistics.median(times) for times in alternate(calls, 0, rounds)]


def row(job, ours, basis="", bound=None, target=""):
    beside = f"{basis}: {bound:.3f} | {ours / bound:.2f}" if bound else " | "
    print(f"| {job} | {ours:.3f} | {beside} | {target} |", flush=True)


def single_images(scratch, data):
    row("`--help`", *seconds(partial(morphotex, "--help")), target="under 0.2 s")
    imports = partial(process, sys.executable, "-c", "import numpy, scipy.linalg, PIL.Image")
    morphotex("enroll", scratch / "gallery", data / "kth-tips")
    morphotex("index", scratch / "index", data / "ucid-500/images")
    texture, photograph = find_images([data / "uiuc-half"])[0], find_images([data / "covers-40/photos"])[0]
    classifier, index = TextureClassifier.load(scratch / "gallery"), ImageIndex(scratch / "index")
    for job, arguments, work in (
        (
            "`classify` one image, 810 examples",
            ("classify", scratch / "gallery", texture),
            partial(classifier.predict, [texture]),
        ),
        (
            "`search` one image, 500 stored",
            ("search", scratch / "index", photograph),
            partial(index.search, photograph),
        ),
    ):
        ours, start, itself = seconds(partial(morphotex, *arguments), imports, work)
        row(job, ours, "twice the imports, plus the work", 2 * start + itself, "under 1")


def batches(scratch, data):
    fresh = (scratch / f"store-{number}" for number in count())
    features, method = Settings.chosen().features, Auto()
    textures, photographs = (
        [data / "fmd-third", data / "muscima-140"],
        [data / "ucid-500", data / "covers-40"],
    )
    describe_texture = partial(features.describe, backend="fast")
    for command, store, folders, describe in (
        ("enroll", lambda: next(fresh), textures, describe_texture),
        ("classify", lambda: scratch / "gallery", textures, describe_texture),
        ("index", lambda: next(fresh), photographs, partial(description_of, method)),
    ):
        paths = find_images(folders)

        def bare(paths=paths, describe=describe):
            with thread_limit(1):
                for path in paths:
                    describe(path)

        def whole(jobs, command=command, store=store, folders=folders):
            morphotex(command, store(), *folders, "--jobs", jobs)

        one, two, floor = seconds(partial(whole, 1), partial(whole, 2), bare, rounds=1)
        job = f"`{command}` {len(paths)} images, one thread"
        row(job, one, "decoding and describing", floor, "under 1.11")
        row("The same on two threads", two, "one thread", one, "under 0.59")


def evaluation(data):
    features = Settings.chosen(features="bif").features
    paths, labels = find_examples(data / "kth-tips")

    def bare():
        vectors = np.array([features.describe(path, "fast") for path in paths], np.float64)
        for split in random_splits(labels, 41, 100):
            examples = vectors[split]
            np.linalg.solve(
                examples @ examples.T + 0.001 * np.eye(len(examples)), examples @ vectors[~split].T
            )

    command = partial(morphotex, "evaluate", data / "kth-tips", "--train", 41, "--trials", 100)
    ours, floor = seconds(partial(command, "--features", "bif", "--classifier", "crc"), bare, rounds=1)
    row("`evaluate` KTH-TIPS, 100 trials of CRC", ours, "features and 100 bare solves", floor, "under 2")
    row("`evaluate` KTH-TIPS, 100 trials of the default", *seconds(command, rounds=1))


def large_files(scratch):
    Image.fromarray(picture("photograph", 4096)).save(scratch / "large.tif")
    Image.fromarray(picture("photograph", 2048)).resize((6000, 4000)).convert("RGB").save(
        scratch / "phone.jpg"
    )
    command = partial(morphotex, "filter", scratch / "large.tif", scratch / "filtered.tif", "--min", 100)
    ours, floor = seconds(command, lambda: area_opening(read_image(scratch / "large.tif"), 100), rounds=3)
    row("`filter` a 4096² TIFF", ours, "reading and opening", floor)
    index = ImageIndex(scratch / "index")
    ours, floor = seconds(
        partial(index.search, scratch / "phone.jpg"), partial(read_image, scratch / "phone.jpg")
    )
    row("`ImageIndex.search` with a 24-megapixel JPEG", ours, "decoding it", floor)


def main():
    print("| Job | Seconds | Beside | Ratio | Target |\n|---|---|---|---|---|")
    start = time.perf_counter()
    with TemporaryDirectory() as folder:
        single_images(Path(folder), data_folder())
        batches(Path(folder), data_folder())
        evaluation(data_folder())
        large_files(Path(folder))
    print(f"{time.perf_counter() - start:.0f} s in all", file=sys.stderr)


if __name__ == "__main__":
    main()
