"""From a stored row to its image. A descriptor's position is its row if all are joined in image order."""

import numpy as np

from fastimpl.app.retrieval.method import DESCRIPTORS, Neighbours
from fastimpl.app.storage.snapshot import Snapshot
from refimpl._common.arrays import Bools, Int64s

_GUESSES_PER_SPAN = 8


class Positions:
    """Where each image's descriptors lie in the file, which is in the order of writing and may have gaps."""

    def __init__(self, snapshot: Snapshot) -> None:
        self.starts, stops = snapshot.starts[DESCRIPTORS], snapshot.stops[DESCRIPTORS]
        self.counts = stops - self.starts
        self._firsts = np.cumsum(self.counts) - self.counts
        self._in_image_order = _Spans(self._firsts)
        self._file_order = np.lexsort((stops, self.starts))
        self._in_file_order = _Spans(self.starts[self._file_order])
        self.has_removed_rows = self.counts.sum() < snapshot.opened[DESCRIPTORS].shape[0]
        self._are_rows = not self.has_removed_rows and (self._firsts == self.starts)[self.counts > 0].all()

    def of(self, rows: Int64s) -> Int64s:
        """The position of each stored row, or -1 if its image was removed. Row -1 stays -1."""
        if self._are_rows:
            return rows
        images = self._file_order[self._in_file_order.holding(np.maximum(rows, 0))]
        within = rows - self.starts[images]
        return np.where((within >= 0) & (within < self.counts[images]), self._firsts[images] + within, -1)

    def is_live(self, rows: Int64s) -> Bools:
        return (self.of(rows) if self.has_removed_rows else rows) >= 0

    def neighbours(self, distances: Int64s, positions: Int64s) -> Neighbours:
        images = self._in_image_order.holding(positions)
        return Neighbours(distances, images, positions - self._firsts[images])


class _Spans:
    """Finds the last of some rising `starts` at or below each number, mostly by a table of guesses."""

    def __init__(self, starts: Int64s) -> None:
        self._nexts = np.append(starts[1:], np.iinfo(np.int64).max)
        self._shift = (int(starts.max(initial=0)) // (_GUESSES_PER_SPAN * len(self._nexts))).bit_length()
        self._guesses = self._searched(np.arange(_GUESSES_PER_SPAN * len(self._nexts) + 1) << self._shift)

    def holding(self, numbers: Int64s) -> Int64s:
        spans = self._guesses.take(numbers >> self._shift, mode="clip")
        too_low = self._nexts.take(spans) <= numbers
        spans[too_low] = self._searched(numbers[too_low])
        return spans

    def _searched(self, numbers: Int64s) -> Int64s:
        return np.searchsorted(self._nexts, numbers, side="right")
