"""What a speed job is, the pictures that it runs on, and how two sides are timed."""

import os
import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from PIL import Image

SIDES = (64, 512, 2048, 4096)
KINDS = ("photograph", "texture", "noise")


@dataclass
class Race:
    """One job on one input. A race without a peer times our side alone."""

    job: str
    case: str
    ours: Callable
    peer: Callable | None = None
    peer_name: str = ""
    target: float | None = None
    check: Callable | None = None  # check(our_result, peer_result) raises if they disagree
    units: int = 1  # pixels, pairs or queries in one call
    unit: str = "call"
    floor: Callable | None = None  # a simple bound on the same input, such as one pass over memory


def data_folder():
    if not os.environ.get("MORPHOTEX_DATA"):
        raise SystemExit("Set MORPHOTEX_DATA to the folder that holds the data sets.")
    return Path(os.environ["MORPHOTEX_DATA"])


@cache
def picture(kind, side):
    """An 8-bit square. Large ones are mosaics of different real pictures, each at its own resolution."""
    if kind == "noise":
        return np.random.default_rng(0).integers(256, size=(side, side), dtype=np.uint8)
    folder, tile = {"photograph": ("ucid-500/images", 384), "texture": ("brodatz", 213)}[kind]
    files = sorted(path for path in (data_folder() / folder).rglob("*") if path.is_file())
    order = iter(np.random.default_rng(0).permutation(len(files)))
    across = -(-side // tile)
    tiles = [
        [np.asarray(Image.open(files[next(order)]).convert("L"))[:tile, :tile] for _ in range(across)]
        for _ in range(across)
    ]
    mosaic = np.block(tiles)
    start = (len(mosaic) - side) // 2
    return mosaic[start : start + side, start : start + side].copy()


def tiles(kind, side):
    """Different small pictures. A branch predictor learns a single one by heart, which flatters flooding."""
    rows = np.split(picture(kind, 8 * side), 8)
    return [tile.copy() for row in rows for tile in np.split(row, 8, axis=1)]


def deepened(image, dtype):
    """A uint16 or float32 image whose extra depth is filled with sensor-like noise."""
    fine = image + np.random.default_rng(1).random(image.shape)
    return (fine * 256).astype(np.uint16) if np.dtype(dtype) == np.uint16 else (fine / 256).astype(dtype)


def alternate(calls, seconds=0.6, min_rounds=3):
    """Time the calls in turn, round after round. Returns one list of seconds per call."""
    times = [[] for _ in calls]
    deadline = time.perf_counter() + seconds
    while len(times[0]) < min_rounds or time.perf_counter() < deadline:
        for call, record in zip(calls, times, strict=True):
            start = time.perf_counter()
            call()
            record.append(time.perf_counter() - start)
    return times


def ratio_and_spread(slow, fast):
    """The median of the per-round ratios, and half of their interquartile range."""
    low, middle, high = statistics.quantiles(np.divide(slow, fast), n=4, method="inclusive")
    return middle, (high - low) / 2
