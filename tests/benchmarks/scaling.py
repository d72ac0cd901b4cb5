"""Whether time and memory grow in step with the pixel count. Prints a Markdown table.

    python -m tests.benchmarks.scaling [--megapixels 1,4,25] [--only WORD] [--kinds photograph,ramp]

Each cell is nanoseconds and peak bytes a pixel, on one thread. The bytes include the result, not the input.
"""

import argparse
import math
import re
from functools import partial

import numpy as np

import fastimpl
from tests.benchmarks.memory import peak_megabytes
from tests.benchmarks.timing import alternate, deepened, picture

KINDS = ("photograph", "noise", "ramp", "checkerboard")
JOBS = (
    ("max_tree", np.uint8),
    ("max_tree", np.float32),
    ("mser", np.uint8),
    ("local_pattern_spectra", np.uint8),
)


def image_of(kind, side, dtype):
    """In float32, a ramp has as many levels as the dtype allows, and a checkerboard still has two."""
    if kind == "ramp":
        return np.linspace(0, 255.99, side * side).astype(dtype).reshape(side, side)
    if kind == "checkerboard":
        odd = np.arange(side) % 2 == 1
        return (odd[:, None] ^ odd).astype(dtype) * dtype(255)
    image = picture(kind, side)
    return image if dtype == np.uint8 else deepened(image, dtype)


def cost_per_pixel(job, image):
    call = partial(getattr(fastimpl, job), image)
    megabytes = peak_megabytes(call)
    (seconds,) = alternate([call], seconds=0.3, min_rounds=2)
    return min(seconds) / image.size * 1e9, megabytes * 1e6 / image.size


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--megapixels", default="1,4,25")
    parser.add_argument("--only", default="", help="only the jobs whose name matches this pattern")
    parser.add_argument("--kinds", default=",".join(KINDS))
    options = parser.parse_args()
    sizes = [float(size) for size in options.megapixels.split(",")]
    columns = ["Job", "Input", *(f"{size:g} MP" for size in sizes), "Growth in ns a pixel"]
    print("|", " | ".join(columns), "|\n" + "|---" * len(columns) + "|")
    for job, dtype in JOBS:
        name = f"`{job}`, {dtype.__name__}"
        for kind in options.kinds.split(",") if re.search(options.only, name) else []:
            with fastimpl.thread_limit(1):
                costs = [
                    cost_per_pixel(job, image_of(kind, math.isqrt(int(size * 1e6)), dtype)) for size in sizes
                ]
            cells = [f"{time:.1f} ns, {memory:.1f} B" for time, memory in costs]
            print(
                "|", " | ".join([name, kind, *cells, f"{costs[-1][0] / costs[0][0]:.2f}x"]), "|", flush=True
            )


if __name__ == "__main__":
    main()
