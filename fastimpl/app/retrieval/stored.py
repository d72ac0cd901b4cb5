"""A snapshot of an index, as a `Collection`."""

import copy
import math
from collections.abc import Callable
from functools import partial

import numpy as np

from fastimpl.app.retrieval.inverted_file import Effort, Segment, listed_rows
from fastimpl.app.retrieval.method import DESCRIPTORS, Description, Neighbours
from fastimpl.app.retrieval.positions import Positions
from fastimpl.app.retrieval.precision import Precision
from fastimpl.app.retrieval.searcher import Searcher
from fastimpl.app.retrieval.windows import NOBODY, images_by_window, merged, packed, scan, unpacked
from fastimpl.app.storage.catalogue import DamagedStoreError
from fastimpl.app.storage.snapshot import Snapshot
from refimpl._common.arrays import Array, Int64s

# Codes are rough, so twice the rows asked for are measured, besides these candidates.
QUICK, THOROUGH = Effort(8, 32, 56), Effort(8, 48, 260)
MOST_THOROUGH_ROWS = 2**21  # in a larger index each candidate waits for memory, or for the disk

_FACTORS = (1, 4)
_LEAST_EFFORT = 0.25
_CANDIDATES_AT_ONCE = 2**17
_SCANNED_AT_ONCE = 2**17
_MEASURED_BYTES = 2**21


class Stored:
    """Searches the rows that `segments` cover through their lists, and scans the others."""

    def __init__(
        self,
        snapshot: Snapshot,
        positions: Positions,
        precision: Precision,
        segments: list[Segment],
        searcher: Searcher,
    ) -> None:
        self.counts = positions.counts
        self.is_thorough = not segments
        self._snapshot = snapshot
        self._file = snapshot.opened[DESCRIPTORS]
        self._positions = positions
        self._precision = precision
        self._segments = segments
        self._searcher = searcher

    def thorough(self) -> "Stored":
        other = copy.copy(self)
        other.is_thorough |= listed_rows(self._segments) <= MOST_THOROUGH_ROWS
        return other

    def nearest(self, descriptors: Array, k: int) -> Neighbours:
        best = np.full((len(descriptors), min(k, self.counts.sum())), NOBODY)
        # Where the lists hold too few live rows, look in more of them, and in the end everywhere.
        for factor in (*_FACTORS, None) if self._segments else (None,):
            lacking = (best[:, -1:] == NOBODY).any(axis=1)
            if lacking.any():
                best[lacking] = self._nearest(descriptors[lacking], best.shape[1], factor)
        return self._positions.neighbours(*unpacked(best))

    def per_image(self, name: str, measure: Callable[[Array], Array]) -> Array:
        file, starts = self._snapshot.opened[name], self._snapshot.starts[name]
        if (self._snapshot.stops[name] != starts + 1).any():
            raise DamagedStoreError(self._snapshot.folder, f"array {name} must have one row for each image")
        step = _MEASURED_BYTES // file.row_size + 1
        blocks = (
            file.view(first, min(first + step, file.shape[0])) for first in range(0, file.shape[0], step)
        )
        return np.concatenate(list(map(measure, blocks)))[starts]

    def arrays_of(self, image: int) -> Description:
        return self._precision.restored(self._snapshot.arrays_of(image))

    def _nearest(self, queries: Array, k: int, factor: int | None) -> Int64s:
        if factor is None:
            return self._scanned(queries, k, 0)
        effort = THOROUGH if self.is_thorough else QUICK
        effort = effort._replace(candidates=2 * k + effort.candidates).times(factor)
        step = max(1, _CANDIDATES_AT_ONCE // effort.candidates)
        batches = (queries[start : start + step] for start in range(0, len(queries), step))
        # The lists do not know which rows have been removed since they were built.
        kept = k * factor * (3 if self._positions.has_removed_rows else 1)
        distances, rows = unpacked(np.concatenate([self._listed(batch, kept, effort) for batch in batches]))
        listed = packed(distances, self._positions.of(rows))
        return merged([listed, self._scanned(queries, k, listed_rows(self._segments))], k)

    def _listed(self, queries: Array, k: int, effort: Effort) -> Int64s:
        largest = max(segment.stop - segment.start for segment in self._segments)
        tasks, files = [], [self._file]
        for segment in self._segments:
            # Each list of a smaller segment covers more of the space, so fewer need to be searched.
            share = max(_LEAST_EFFORT, math.sqrt((segment.stop - segment.start) / largest))
            tasks.append(partial(segment.nearest, queries, k, effort.times(share), self._precision.levels))
            files.append(segment.files["codes"])
        return merged(self._searcher.run(tasks, files), k)

    def _scanned(self, queries: Array, k: int, first_row: int) -> Int64s:
        starts, shards = self._positions.starts, self._searcher.shards
        window_rows = min(_SCANNED_AT_ONCE, (self._file.shape[0] - first_row) // shards + 1)
        windows = images_by_window(starts, self.counts, starts >= first_row, window_rows)
        tasks = [
            partial(scan, self._file, windows[shard::shards], self._precision, queries, k)
            for shard in range(min(shards, len(windows)))
        ]
        return merged([np.full((len(queries), k), NOBODY), *self._searcher.run(tasks, [self._file])], k)
