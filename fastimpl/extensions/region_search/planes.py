"""The planes that a picture is described from. `refimpl.extensions.region_search.planes` defines them."""

from functools import cache, lru_cache
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from fastimpl.instruction_sets import Kernel
from refimpl._common.arrays import Array, Float64s, Int64s, Uint8s
from refimpl.extensions.region_search.parameters import SearchParameters
from refimpl.extensions.region_search.planes import FEWEST_LEVELS

if TYPE_CHECKING:
    from fastimpl.extensions.region_search import _planes
else:
    _planes = Kernel("fastimpl.extensions.region_search._planes")


class Pyramids(NamedTuple):
    """A row of `pixels` holds all the levels of one plane, so that a kernel reaches any by an offset.

    The planes are grey; then perhaps gradient magnitude; then perhaps two chromas, which begin at level 1.
    """

    pixels: Uint8s
    levels: Int64s
    """(start, rows, columns) of each."""


def pyramid(grey: Uint8s) -> Pyramids:
    greys = _empty_pyramids(1, grey.shape)
    _planes.fill_pyramid(np.ascontiguousarray(grey), *greys)
    return greys


def planes_and_histogram(
    grey: Uint8s, colour: Uint8s | None, parameters: SearchParameters
) -> tuple[Pyramids, Float64s]:
    """The pyramids of all the planes, and their `joint_histogram` at a quarter of the size."""
    planes = _empty_pyramids(2 if colour is None else 4, grey.shape)
    offsets, count = _bin_offsets(parameters.histogram_edges)
    histogram = np.zeros(count)
    _planes.fill_planes(
        grey, colour, parameters.chroma_gain, parameters.darkness, offsets, *planes, histogram
    )
    return planes, histogram


def roots_of_shares(weights: Float64s, roots: int) -> Uint8s:
    """255 x each weight's share, under so many square roots. The weights are whole numbers."""
    shares = np.empty(len(weights), np.uint8)
    _planes.fill_roots(weights, roots, shares)
    return shares


def _empty_pyramids(planes: int, shape: tuple[int, ...]) -> Pyramids:
    levels = _levels(*shape)
    # Interpolation also fetches the pixels after and below a level's last ones, at a weight of zero.
    return Pyramids(np.empty((planes, levels.item(-1, 0) + shape[1] + 2), np.uint8), levels)


@lru_cache(maxsize=64)
def _levels(rows: int, columns: int) -> Int64s:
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
