"""Input checks for pooling and hashing."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from refimpl._common.arrays import Array, Float64s, Uint8s
from refimpl._common.checks import checked_array, checked_image, checked_integer

MAX_BINS = 2**23
MAX_LEVEL = 256
MAX_COUNTS = 2**27  # cells times bins: 1 GB
MAX_WINDOW = 256  # a WTA code is one byte
MAX_HASHES = 2**20


def checked_levels(levels: Any, bins: int) -> tuple[int, ...]:
    if isinstance(levels, str) or not isinstance(levels, Iterable):
        raise TypeError(f"levels must be a list of whole numbers, such as (1, 2, 3), not {levels!r}")
    checked = tuple([checked_integer(level, "each level", 1, MAX_LEVEL) for level in levels])
    cells = sum([level**2 for level in checked])
    if not cells:
        raise ValueError("levels must hold at least one level")
    if cells * bins > MAX_COUNTS:
        raise ValueError(
            f"levels ask for {cells:,} cells of {bins:,} bins; the limit is {MAX_COUNTS:,} counts"
        )
    return checked


def checked_code_map(codes: ArrayLike, bins: Any) -> tuple[Array, int]:
    array, bins = checked_image(codes), checked_integer(bins, "bins", 1, MAX_BINS)
    if array.dtype.kind == "f":
        raise TypeError(f"codes must be whole numbers, not {array.dtype}")
    if int(array.max()) >= bins:
        raise ValueError(f"codes reach {array.max()}, but must be less than bins, which is {bins}")
    return array, bins


def checked_counts(counts: ArrayLike) -> Float64s:
    """A copy of histograms whose sums are finite."""
    array = checked_array(counts, "counts", (1, 2, 3, 4)).astype(np.float64)
    if array.min(initial=0) < 0:
        raise ValueError(f"counts must not be negative, but one is {array.min():g}")
    with np.errstate(over="ignore"):
        if np.isinf(array.sum(axis=-1)).any():
            raise ValueError("counts are too large: their sum overflows float64")
    return array


def checked_hashing(length: int, n_hashes: Any, window: Any, seed: Any) -> tuple[int, int, int, int]:
    n_hashes = checked_integer(n_hashes, "n_hashes", 1, MAX_HASHES)
    window = checked_integer(window, "window", 2, MAX_WINDOW)
    if window > checked_integer(length, "the length of a vector", 0, 2**32):
        raise ValueError(f"window is {window}, but the vectors have only {length} entries")
    return length, n_hashes, window, checked_integer(seed, "seed", 0, 2**32 - 1)


def checked_codes(codes: ArrayLike, name: str, axes: tuple[int, ...], window: int = MAX_WINDOW) -> Uint8s:
    array = checked_array(codes, name, axes)
    if array.dtype.kind == "f":
        raise TypeError(f"{name} must be whole numbers, as wta_hash gives, not {array.dtype}")
    always_in_range = array.dtype == np.uint8 and window == MAX_WINDOW
    if array.size and not always_in_range and not 0 <= int(array.min()) <= int(array.max()) < window:
        raise ValueError(f"{name} must be between 0 and {window - 1}, not {array.min()} to {array.max()}")
    return array.astype(np.uint8, copy=False)


def checked_hamming(queries: ArrayLike, codes: ArrayLike, k: Any) -> tuple[Uint8s, Uint8s, int]:
    """Both sets of codes, and k clamped to the number stored."""
    asked, stored = checked_codes(queries, "queries", (2,)), checked_codes(codes, "codes", (2,))
    if not 1 <= stored.shape[1] <= MAX_HASHES:
        raise ValueError(f"codes must have 1 to {MAX_HASHES:,} hashes each, not {stored.shape[1]:,}")
    if asked.shape[1] != stored.shape[1]:
        raise ValueError(f"queries have {asked.shape[1]} hashes each, but codes have {stored.shape[1]}")
    return asked, stored, min(checked_integer(k, "k", 1), len(stored))
