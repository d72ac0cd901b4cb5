"""Searching a file of rows through one mapped window at a time, here or in shards on a Dask cluster.

A neighbour travels as one integer, its distance above its index. Merging is then sorting, so the result does
not depend on how the file was cut or on the order of the pieces.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from types import ModuleType
from typing import TYPE_CHECKING

import numpy as np

from fastimpl.app.backends import package_of
from fastimpl.app.storage.array_files import ArrayFile, OpenArray
from fastimpl.threads import thread_limit
from refimpl._common.arrays import Array, Int64s

if TYPE_CHECKING:
    from distributed import Client

NOBODY = np.iinfo(np.int64).max
_INDEX_BITS = 40


def packed(distances: Int64s, indices: Int64s) -> Int64s:
    """Index -1 becomes NOBODY, which sorts last."""
    return np.where(indices < 0, NOBODY, distances << _INDEX_BITS | indices)


def unpacked(neighbours: Int64s) -> tuple[Int64s, Int64s]:
    return neighbours >> _INDEX_BITS, np.where(neighbours == NOBODY, -1, neighbours % 2**_INDEX_BITS)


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

    def lower(self, best: Int64s, impl: ModuleType, file: OpenArray, queries: Array) -> None:
        distances, rows = impl.nearest_l1(queries, self.rows(file), best.shape[1])
        stops = np.cumsum(self.counts)
        positions = rows + (self.positions + self.counts - stops)[np.searchsorted(stops, rows, side="right")]
        best[:] = merged([best, packed(distances, positions)], best.shape[1])


@dataclass(frozen=True)
class Ranges:
    """The parts of some queries' ranges that lie in one window. A neighbour's index is its row."""

    start: int
    stop: int
    queries: Int64s
    ranges: Int64s

    def lower(self, best: Int64s, impl: ModuleType, file: OpenArray, queries: Array) -> None:
        window, k = file.window(self.start, self.stop), best.shape[1]
        distances, rows = impl.nearest_l1_within(queries[self.queries], window, self.ranges, k)
        found = packed(distances, np.where(rows < 0, -1, rows + self.start))
        best[self.queries] = merged([best[self.queries], found], k)


def images_by_window(starts: Int64s, counts: Int64s, chosen: Array, window_rows: int) -> list[Images]:
    """Group the `chosen` images that have rows."""
    positions = np.cumsum(counts) - counts
    images = np.flatnonzero(chosen & (counts > 0))
    groups = (images[group] for group in groups_of(starts[images] // window_rows))
    return [Images(starts[group], counts[group], positions[group]) for group in groups]


def ranges_by_window(ranges: Int64s, window_rows: int) -> Iterator[Ranges]:
    starts, stops = ranges[..., 0].ravel(), ranges[..., 1].ravel()
    filled = np.flatnonzero(stops > starts)
    if not len(filled):
        return
    firsts, lasts = starts[filled] // window_rows, (stops[filled] - 1) // window_rows
    asking = np.zeros((lasts.max() + 1, len(ranges)), bool)
    for ahead in range((lasts - firsts).max() + 1):
        asking[np.minimum(firsts + ahead, lasts), filled // ranges.shape[1]] = True
    end = int(stops.max())
    for window in np.flatnonzero(asking.any(axis=1)).tolist():
        start, stop = window * window_rows, min(end, (window + 1) * window_rows)
        queries = np.flatnonzero(asking[window])
        yield Ranges(start, stop, queries, np.clip(ranges[queries], start, stop) - start)


def groups_of(values: Int64s) -> list[Int64s]:
    """The rising positions of each value, from the lowest value up."""
    order = np.argsort(values, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(values[order])) + 1) if len(values) else []


def taken(file: OpenArray, rows: Int64s) -> Array:
    """The array at any `rows`."""
    flat = rows.ravel()
    values = np.empty((len(flat), *file.shape[1:]), file.dtype)
    for group in groups_of(flat // file.window_rows):
        first = flat[group].min()
        values[group] = file.window(first, flat[group].max() + 1)[flat[group] - first]
    return values.reshape(*rows.shape, *file.shape[1:])


class Searcher:
    """Runs searches on one backend, and on the workers of a cluster if there is one."""

    def __init__(self, backend: str, client: "Client | None" = None) -> None:
        self.backend = backend
        self._client = client
        self.shards = 1
        if client is not None:
            from fastimpl.app.cluster import checked_slots

            self.shards = checked_slots(client)

    def window_rows(self, file: OpenArray) -> int:
        """Few enough to give every shard some."""
        return min(file.window_rows, file.shape[0] // self.shards + 1)

    def nearest(self, file: OpenArray, windows: Sequence[Images | Ranges], queries: Array, k: int) -> Int64s:
        """(queries, k) packed neighbours."""
        if self._client is None or not windows:
            return _nearest(file, queries, k, self.backend, windows)
        from fastimpl.app.cluster import ClusterError, results_on

        shards = [windows[first :: self.shards] for first in range(min(self.shards, len(windows)))]
        work = partial(_nearest_on_worker, file.source, queries, k, self.backend)
        try:
            return merged(list(results_on(self._client, work, shards, self.shards)), k)
        except ClusterError:
            if file.source.path.exists():
                raise
        # A writer has replaced the file. Only this process, which has it open, can still read it.
        return _nearest(file, queries, k, self.backend, windows)


def _nearest(
    file: OpenArray, queries: Array, k: int, backend: str, windows: Sequence[Images | Ranges]
) -> Int64s:
    best = np.full((len(queries), k), NOBODY)
    for window in windows:
        window.lower(best, package_of(backend), file, queries)
    return best


def _nearest_on_worker(
    source: ArrayFile, queries: Array, k: int, backend: str, windows: Sequence[Images | Ranges]
) -> Int64s:
    from fastimpl.app.cluster import check_visible

    file = OpenArray(source)
    check_visible(source.path)
    with thread_limit(1):  # the worker's own threads already use its cores
        return _nearest(file, queries, k, backend, windows)
