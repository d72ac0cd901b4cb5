"""A snapshot of an index, as a `Collection`."""

from collections.abc import Callable

import numpy as np

from fastimpl.app.retrieval.collection import neighbours_at
from fastimpl.app.retrieval.method import DESCRIPTORS, Description, Neighbours
from fastimpl.app.retrieval.shortlist import Segment, listed_rows
from fastimpl.app.retrieval.windows import (
    NOBODY,
    Searcher,
    groups_of,
    images_by_window,
    merged,
    packed,
    unpacked,
)
from fastimpl.app.storage.catalogue import DamagedStoreError
from fastimpl.app.storage.snapshot import Snapshot
from refimpl._common.arrays import Array, Int64s

_EFFORTS = (1, 8)


class Layout:
    """Where each image's descriptors lie in the file."""

    def __init__(self, snapshot: Snapshot) -> None:
        self.starts, stops = snapshot.starts[DESCRIPTORS], snapshot.stops[DESCRIPTORS]
        self.counts = stops - self.starts
        order = np.lexsort((stops, self.starts))
        self._starts, self._stops = self.starts[order], stops[order]
        self._shifts = (np.cumsum(self.counts) - stops)[order]

    def positions_of(self, rows: Int64s) -> Int64s:
        """The position of each stored row, or -1 if its image was removed."""
        owners = np.searchsorted(self._starts, rows, side="right") - 1
        return np.where((owners >= 0) & (rows < self._stops[owners]), rows + self._shifts[owners], -1)


class Stored:
    """Searches the rows that `segments` cover through their lists, and scans the others."""

    def __init__(
        self, snapshot: Snapshot, layout: Layout, segments: list[Segment], searcher: Searcher
    ) -> None:
        self.counts = layout.counts
        self._snapshot = snapshot
        self._layout = layout
        self._segments = segments
        self._searcher = searcher

    def nearest(self, descriptors: Array, k: int) -> Neighbours:
        best = np.full((len(descriptors), min(k, self.counts.sum())), NOBODY)
        # Where the lists hold too few live rows, look in more of them, and in the end everywhere.
        for effort in (*_EFFORTS, None) if self._segments else (None,):
            lacking = (best == NOBODY).any(axis=1)
            if lacking.any():
                best[lacking] = self._nearest(descriptors[lacking], best.shape[1], effort)
        return neighbours_at(*unpacked(best), self.counts)

    def per_image(self, name: str, measure: Callable[[Array], Array]) -> Array:
        file, starts = self._snapshot.opened[name], self._snapshot.starts[name]
        if (self._snapshot.stops[name] != starts + 1).any():
            raise DamagedStoreError(self._snapshot.folder, f"array {name} must have one row for each image")
        groups = groups_of(starts // max(1, file.window_rows // 16))  # `measure` may make wider copies
        parts = []
        for group in groups:
            first = starts[group].min()
            parts.append(measure(file.window(first, starts[group].max() + 1)[starts[group] - first]))
        return np.concatenate(parts)[np.argsort(np.concatenate(groups), kind="stable")]

    def arrays_of(self, image: int) -> Description:
        return self._snapshot.arrays_of(image)

    def _nearest(self, queries: Array, k: int, effort: int | None) -> Int64s:
        if effort is None:
            return self._scanned(queries, k, 0)
        parts = [self._scanned(queries, k, listed_rows(self._segments))]
        has_removed_rows = self.counts.sum() < self._snapshot.opened[DESCRIPTORS].shape[0]
        wanted = effort * (k + k // 2 + 1 if has_removed_rows else k)
        for segment in self._segments:
            distances, rows = unpacked(segment.nearest(queries, wanted, effort, self._searcher))
            parts.append(packed(distances, self._layout.positions_of(rows)))
        return merged(parts, k)

    def _scanned(self, queries: Array, k: int, first_row: int) -> Int64s:
        file, starts = self._snapshot.opened[DESCRIPTORS], self._layout.starts
        windows = images_by_window(starts, self.counts, starts >= first_row, self._searcher.window_rows(file))
        return self._searcher.nearest(file, windows, queries, k)
