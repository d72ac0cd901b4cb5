"""Reading ordinary files, beside Pillow alone, on one thread and on all.

python -m tests.benchmarks.reading

Run under another release's interpreter, as `python tests/benchmarks/reading.py`, it times that release.
"""

import os
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from PIL import Image

import fastimpl

SIZES = {"small": (200, 200), "medium": (512, 384), "large": (2560, 1600)}
KINDS = [
    ("jpg", "RGB"),
    ("png", "L"),
    ("png", "RGB"),
    ("tif", "L"),
    ("tif", "RGB"),
    ("tif", "I;16"),
    ("lzw.tif", "RGB"),
]


def milliseconds(read, path, threads, seconds=0.2):
    """The best of several rounds, for each file."""
    start = time.perf_counter()
    read(path)
    count = threads * max(1, int(seconds / 10 / (time.perf_counter() - start)))
    rounds = []
    with ThreadPoolExecutor(threads) as pool:
        for _ in range(5):
            start = time.perf_counter()
            list(pool.map(lambda _: [read(path).shape for _ in range(count // threads)], range(threads)))
            rounds.append((time.perf_counter() - start) / count)
    return 1000 * min(rounds)


def by_pillow(path):
    with Image.open(path) as image:
        return np.array(image.convert("L") if image.mode == "RGB" else image)


def main():
    photograph = Image.open(min((Path(os.environ["MORPHOTEX_DATA"]) / "large-photos").glob("*.jpg"))).convert(
        "RGB"
    )
    print(f"file | size | read_image, ms | on {os.cpu_count()} threads | Pillow alone")
    with tempfile.TemporaryDirectory() as folder:
        for suffix, mode in KINDS:
            for name, size in SIZES.items():
                path, image = Path(folder, f"{name}.{suffix}"), photograph.resize(size)
                image = image.convert("L").convert(mode) if mode != "RGB" else image
                image.save(path, compress_level=1, compression="tiff_lzw" if "lzw" in suffix else None)
                fastimpl.read_image(path)
                times = [milliseconds(fastimpl.read_image, path, threads) for threads in (1, os.cpu_count())]
                times.append(milliseconds(by_pillow, path, 1))
                print(f"{suffix} {mode} | {name} | " + " | ".join(f"{one:.2f}" for one in times))


if __name__ == "__main__":
    main()
