"""Sum pooling over grids of cells (Timofte and Van Gool, Section 2.2), and the square root of Section 3.1."""

from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from refimpl._common.arrays import Array, Float64s, Int64s
from refimpl._common.checks import checked_array, checked_image, checked_integer
from refimpl.texture.dictionary import MAX_BINS

MAX_LEVEL = 256
MAX_COUNTS = 2**27  # cells times bins: 1 GB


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


def cell_edges(length: int, level: int) -> list[int]:
    """Cell i holds the pixels from edge i up to edge i + 1. Sizes differ by at most one."""
    return [length * i // level for i in range(level + 1)]


def pool_codes(codes: ArrayLike, bins: int, levels: Sequence[int] = (1, 2, 3)) -> Int64s:
    """Count the codes of any map in every cell of several grids.

    Parameters
    ----------
    codes : (height, width) integer array
        Values under `bins`, such as those of `bif_columns`. Negative ones are not counted.
    bins : int
        Length of each histogram.
    levels : sequence of int
        Level l, from 1 to 256, cuts the map into l x l cells. More than 2^27 counts in all are refused.

    Returns
    -------
    (cells, bins) int64 array
        Level by level, and row by row within a level. A cell with no pixels is all zero.

    Examples
    --------
    >>> pool_codes([[0, 1], [1, -1]], bins=2, levels=(1, 2)).tolist()
    [[1, 2], [1, 0], [0, 1], [0, 1], [0, 0]]
    """
    array, bins = checked_code_map(codes, bins)
    cells = [
        array[top:bottom, left:right].astype(np.int64)
        for level in checked_levels(levels, bins)
        for top, bottom in pairwise(cell_edges(array.shape[0], level))
        for left, right in pairwise(cell_edges(array.shape[1], level))
    ]
    return np.array([np.bincount(cell[cell >= 0], minlength=bins) for cell in cells], np.int64)


def root_normalised(counts: ArrayLike) -> Float64s:
    """Histograms scaled to sum to one, then square-rooted, which gives them unit length.

    Parameters
    ----------
    counts : array of 1 to 4 axes
        Histograms along the last axis. An empty one stays zero.

    Returns
    -------
    float64 array of the same shape

    Examples
    --------
    >>> root_normalised([[9, 16], [0, 0]]).tolist()
    [[0.6, 0.8], [0.0, 0.0]]
    """
    shares = checked_array(counts, "counts", (1, 2, 3, 4)).astype(np.float64)
    if shares.size and shares.min() < 0:
        raise ValueError(f"counts must not be negative, but one is {shares.min():g}")
    with np.errstate(over="ignore"):
        totals = shares.sum(axis=-1, keepdims=True)
    if np.isinf(totals).any():
        raise ValueError("counts are too large: their sum overflows float64")
    shares /= np.where(totals > 0, totals, 1)
    return np.sqrt(shares, out=shares)
