"""Sum pooling over grids of cells (Timofte and Van Gool, Section 2.2), and the square root of Section 3.1."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike

from refimpl._common.arrays import Float64s, Int64s
from refimpl._common.code_checks import checked_code_map, checked_counts, checked_levels


def cell_edges(length: int, level: int) -> list[int]:
    """Cell i holds the pixels from edge i up to edge i + 1. Sizes differ by at most one."""
    return [length * i // level for i in range(level + 1)]


def pool_codes(codes: ArrayLike, bins: int, levels: Sequence[int] = (1, 2, 3)) -> Int64s:
    """Count the codes of any map in every cell of several grids.

    This is the sum pooling of Timofte and Van Gool 2012, Section 2.2.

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

    v = sqrt(h / sum(h))        Timofte and Van Gool 2012, Section 3.1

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
    h = checked_counts(counts)
    totals = h.sum(axis=-1, keepdims=True)
    h /= np.where(totals > 0, totals, 1)
    return np.sqrt(h)
