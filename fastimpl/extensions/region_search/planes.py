"""The planes that a picture is described from. `refimpl.extensions.region_search.planes` defines them."""

from collections.abc import Sequence
from functools import cache, lru_cache
from typing import TYPE_CHECKING

import numpy as np

from fastimpl.instruction_sets import Kernel
from refimpl._common.arrays import Array, Int64s, Uint8s
from refimpl.extensions.region_search.parameters import SearchParameters
from refimpl.extensions.region_search.planes import FEWEST_LEVELS

if TYPE_CHECKING:
    from fastimpl.extensions.region_search import _planes
else:
    _planes = Kernel("fastimpl.extensions.region_search._planes")


class Pyramid:
    """All the levels in one buffer, so that a kernel reaches any of them by an offset."""

    def __init__(self, plane: Uint8s) -> None:
        self.levels = _levels(*plane.shape)
        # Interpolation also fetches the pixels after and below a level's last ones, at a weight of zero.
        self.pixels = np.zeros(self.levels[-1, 0] + plane.shape[1] + 2, np.uint8)
        self[0][...] = plane
        _planes.fill_pyramid(self.pixels, self.levels)

    def __getitem__(self, level: int) -> Uint8s:
        start, rows, columns = self.levels[level].tolist()
        return self.pixels[start : start + rows * columns].reshape(rows, columns)


def chromas(colour: Uint8s, parameters: SearchParameters) -> tuple[Uint8s, Uint8s]:
    both = np.empty((2, (colour.shape[0] + 1) // 2, (colour.shape[1] + 1) // 2), np.uint8)
    _planes.fill_chromas(np.ascontiguousarray(colour), parameters.chroma_gain, parameters.darkness, both)
    return both[0], both[1]


def gradient_magnitude(grey: Uint8s) -> Uint8s:
    magnitudes = np.empty(grey.shape, np.uint8)
    _planes.fill_magnitudes(np.ascontiguousarray(grey), magnitudes)
    return magnitudes


def joint_histogram(planes: Sequence[Uint8s], edges: Sequence[tuple[int, ...]]) -> Array:
    offsets, count = _bin_offsets(tuple(edges))
    histogram = np.zeros(count)
    _planes.add_to_histogram(np.array(planes), offsets, histogram)
    return histogram


@lru_cache(maxsize=64)
def _levels(rows: int, columns: int) -> Int64s:
    """(start, rows, columns) of each level."""
    levels = [(0, rows, columns)]
    while rows * columns > 1 or len(levels) < FEWEST_LEVELS:
        start = levels[-1][0] + rows * columns
        rows, columns = (rows + 1) // 2, (columns + 1) // 2
        levels.append((start, rows, columns))
    return np.array(levels, np.int64)


@cache
def _bin_offsets(edges: tuple[tuple[int, ...], ...]) -> tuple[Array, int]:
    """What each level of each plane adds to the number of a joint bin, and how many bins there are."""
    offsets, count = np.empty((len(edges), 256), np.int32), 1
    for plane in reversed(range(len(edges))):
        offsets[plane] = count * np.searchsorted(edges[plane], np.arange(256))
        count *= len(edges[plane]) + 1
    return offsets, count
