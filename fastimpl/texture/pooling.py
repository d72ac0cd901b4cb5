"""Sum pooling. Only the finest grids are counted; a level that divides another is a sum of its cells."""

import math
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from fastimpl import threads
from fastimpl.documentation import twin_of
from fastimpl.instruction_sets import Kernel
from refimpl import texture
from refimpl._common.arrays import Int64s
from refimpl._common.code_checks import checked_code_map, checked_levels

if TYPE_CHECKING:
    from fastimpl.texture import _columns
else:
    _columns = Kernel("fastimpl.texture._columns")

BAND_PIXELS = 2**20
MIN_BAND_ROWS = 128  # each band reads again the rows that its filters overlap


def bands(top: int, bottom: int, width: int) -> list[tuple[int, int]]:
    """Runs of rows, so that working memory does not grow with the image's height."""
    rows = max(MIN_BAND_ROWS, BAND_PIXELS // width)
    return [(start, min(start + rows, bottom)) for start in range(top, bottom, rows)]


@lru_cache(maxsize=64)
def counted_levels(levels: tuple[int, ...], bins: int, shape: tuple[int, ...]) -> tuple[int, ...]:
    """Grids from which every level follows: one for all if its cells are large beside a histogram."""
    common = math.lcm(*levels)
    if common**2 * bins * len(levels) <= math.prod(shape):
        return (common,)
    return tuple({level for level in levels if all(other % level or other == level for other in levels)})


def pooled(
    count_band: Callable[["_columns.Grids", int, int], None],
    shape: tuple[int, ...],
    bins: int,
    levels: tuple[int, ...],
    ns_a_pixel: float,
) -> Int64s:
    """The histograms of `levels`, from `count_band(grids, top, bottom)` over every band of rows."""
    counted = counted_levels(levels, bins, shape)
    cells = sum([level**2 for level in counted])
    # Neighbouring pixels often share a bin. Counted in separate copies, they need not wait for each other.
    copies = 4 if bins <= 2048 and math.prod(shape) >= 24 * cells * bins else 1

    def count_chunk(start: int, stop: int) -> Int64s:
        counts = np.zeros((cells, copies, bins + _columns.SPARE_BINS), np.int64)
        grids = _columns.Grids(counts, np.array(counted, np.int64), shape)
        for top, bottom in bands(start, stop, shape[1]):
            count_band(grids, top, bottom)
        return counts[:, 0, :bins] if copies == 1 else counts[:, :, :bins].sum(axis=1)

    # A thread has its own counts, so it must have more pixels than counts to be worth starting.
    worth = min(ns_a_pixel * shape[1], shape[1] / (cells * bins) * threads.SMALLEST_CHUNK_NS)
    counts, *others = threads.in_chunks(count_chunk, shape[0], worth)
    for other in others:
        counts += other
    return np.ascontiguousarray(counts) if levels == counted else _summed_cells(counts, counted, levels)


def _summed_cells(counts: Int64s, counted: tuple[int, ...], levels: tuple[int, ...]) -> Int64s:
    """The histograms of each level, as sums over the cells of the coarsest counted grid that refines it."""
    grids, start = {}, 0
    for level in counted:
        grids[level] = counts[start : start + level**2]
        start += level**2
    histograms, start = np.empty((sum([level**2 for level in levels]), counts.shape[1]), np.int64), 0
    for level in levels:
        finer = min([other for other in grids if other % level == 0])
        cells = histograms[start : start + level**2]
        parts = grids[finer].reshape(level, finer // level, level, finer // level, -1)
        parts.sum(axis=(1, 3), out=cells.reshape(level, level, -1))
        start += level**2
    return histograms


@twin_of(texture.pool_codes)
def pool_codes(codes: ArrayLike, bins: int, levels: Sequence[int] = (1, 2, 3)) -> Int64s:
    array, bins = checked_code_map(codes, bins)

    def count_band(grids: "_columns.Grids", top: int, bottom: int) -> None:
        band = array[top:bottom]
        if band.dtype == np.int64:
            band = np.maximum(band, -1)
        _columns.count_codes(
            band if band.dtype == np.uint8 else band.astype(np.int32, copy=False), top, grids
        )

    return pooled(count_band, array.shape, bins, checked_levels(levels, bins), 0.5)
