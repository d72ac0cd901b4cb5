"""Scanning a file of rows through one mapped window at a time.

A neighbour travels as one integer, its distance above its index. Merging is then sorting, so the result does
not depend on how the file was cut or on the order of the pieces.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from types import ModuleType

import numpy as np

from fastimpl.app.retrieval.precision import Precision
from fastimpl.app.storage.array_files import OpenArray
from refimpl._common.arrays import Array, Int64s

NOBODY = np.iinfo(np.int64).max
_INDEX_BITS = 40


def packed(distances: Int64s, indices: Int64s) -> Int64s:
    """Index -1 becomes NOBODY, which sorts last."""
    return np.where(indices < 0, NOBODY, distances << _INDEX_BITS | indices)


def unpacked(neighbours: Int64s) -> tuple[Int64s, Int64s]:
    return neighbours >> _INDEX_BITS, np.where(neighbours == NOBODY, -1, neighbours & 2**_INDEX_BITS - 1)


def merged(parts: Sequence[Int64s], k: int) -> Int64s:
    return np.sort(np.concatenate(parts, axis=1), axis=1)[:, :k]


@dataclass(frozen=True)
class Images:
    """Some images' rows, which lie near each other in the file. A neighbour's index is its position."""

    starts: Int64s
    counts: Int64s
    positions: Int64s
    """Of each image's first row, in rising order."""

    def rows(self, file: OpenArray) -> Array:
        starts, stops = self.starts, self.starts + self.counts
        first = starts.min()
        window = file.window(first, stops.max())
        if np.array_equal(starts[1:], stops[:-1]):
            return window
        return np.concatenate([window[a:b] for a, b in zip(starts - first, stops - first, strict=True)])

    def positions_of(self, rows: Int64s) -> Int64s:
        """From places in what `rows` returns."""
        stops = np.cumsum(self.counts)
        return rows + (self.positions + self.counts - stops)[np.searchsorted(stops, rows, side="right")]


def scan(
    file: OpenArray, windows: Sequence[Images], precision: Precision, queries: Array, k: int, impl: ModuleType
) -> Int64s:
    """(queries, k) packed neighbours among all the rows of these windows."""
    best = np.full((len(queries), k), NOBODY)
    for images in windows:
        distances, rows = impl.nearest_l1(queries, precision.descriptors(images.rows(file)), k)
        best = merged([best, packed(distances, images.positions_of(rows))], k)
    return best


def images_by_window(starts: Int64s, counts: Int64s, chosen: Array, window_rows: int) -> list[Images]:
    """Group the `chosen` images that have rows."""
    positions = np.cumsum(counts) - counts
    images = np.flatnonzero(chosen & (counts > 0))
    groups = (images[group] for group in _groups_of(starts[images] // window_rows))
    return [Images(starts[group], counts[group], positions[group]) for group in groups]


def _groups_of(values: Int64s) -> list[Int64s]:
    """The rising positions of each value, from the lowest value up."""
    order = np.argsort(values, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(values[order])) + 1) if len(values) else []
