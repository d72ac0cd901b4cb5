"""Inverted lists over the stored descriptors, so that a query measures some ten thousand of them, not all.

A segment holds a copy of the descriptors in one span of stored rows, sorted into lists of similar ones. The
lists are grouped into cells, and both have centres. A query descriptor picks its nearest cells, then the
nearest lists in those, and the exact kernel ranks the rows of those lists.
"""

from dataclasses import dataclass

import numpy as np

from fastimpl.app.backends import package_of
from fastimpl.app.retrieval.method import DESCRIPTORS
from fastimpl.app.retrieval.windows import Searcher, packed, ranges_by_window, taken, unpacked
from fastimpl.app.storage.array_files import OpenArray
from fastimpl.app.storage.catalogue import DamagedStoreError
from fastimpl.app.storage.snapshot import Snapshot
from refimpl._common.arrays import Array, Int64s

MIN_IMAGES = 1000
MOST_UNLISTED_ROWS = 2**16
CELLS_PROBED = 12
LISTS_PROBED = 32


@dataclass(frozen=True)
class Segment:
    start: int
    stop: int
    files: dict[str, OpenArray]
    """`cell_centres` and `cell_bounds`, which delimit `list_centres` and `list_bounds`, which delimit `rows`
    and their `origins`: the stored row of each, less `start`."""

    def nearest(self, queries: Array, k: int, effort: int, searcher: Searcher) -> Int64s:
        """Packed neighbours whose indices are stored rows, some of which may have been removed since."""
        if not self.files["rows"].shape[0]:
            return np.empty((len(queries), 0), np.int64)
        centres = self.files["cell_centres"].whole()
        _, cells = package_of(searcher.backend).nearest_l1(queries, centres, effort * CELLS_PROBED)
        here = Searcher(searcher.backend)
        _, lists = self._within("cell_bounds", cells, "list_centres", queries, effort * LISTS_PROBED, here)
        distances, rows = self._within("list_bounds", lists, "rows", queries, k, searcher)
        origins = taken(self.files["origins"], np.maximum(rows, 0)).astype(np.int64)
        return packed(distances, np.where(rows < 0, -1, origins + self.start))

    def _within(
        self, bounds: str, chosen: Int64s, name: str, queries: Array, k: int, searcher: Searcher
    ) -> tuple[Int64s, Int64s]:
        file, chosen = self.files[name], np.sort(chosen, axis=1)
        ranges = taken(self.files[bounds], np.maximum(chosen, 0))
        ranges[chosen < 0] = 0
        if (np.diff(ranges.reshape(len(ranges), -1), prepend=0, append=file.shape[0]) < 0).any():
            raise DamagedStoreError(
                file.source.path.parent, "the shortlist is out of order; --check mends it"
            )
        windows = list(ranges_by_window(ranges, searcher.window_rows(file)))
        return unpacked(searcher.nearest(file, windows, queries, k))


def owner_of(start: int) -> str:
    return f"shortlist-{start}"


def segments_of(snapshot: Snapshot) -> list[Segment]:
    """The usable segments, which cover the stored rows from the first onwards without a gap."""
    segments: list[Segment] = []
    start = 0
    while len(snapshot) >= MIN_IMAGES and (kept := snapshot.derived.get(owner_of(start))):
        stop, stored = kept.details.get("stop"), snapshot.opened[DESCRIPTORS]
        if kept.generation != snapshot.generation or not isinstance(stop, int):
            break
        if not (start < stop <= stored.shape[0] and _is_well_formed(kept.opened, stored)):
            break
        segments.append(Segment(start, stop, kept.opened))
        start = stop
    return segments


def listed_rows(segments: list[Segment]) -> int:
    return segments[-1].stop if segments else 0


def is_due(snapshot: Snapshot, segments: list[Segment]) -> bool:
    """Whether enough rows have come since the last segment to slow a search down."""
    if len(snapshot) < MIN_IMAGES:
        return False
    unlisted = snapshot.opened[DESCRIPTORS].shape[0] - listed_rows(segments)
    return unlisted > (MOST_UNLISTED_ROWS if segments else 0)


def _is_well_formed(files: dict[str, OpenArray], stored: OpenArray) -> bool:
    def length(name: str) -> tuple[int, ...]:
        return files[name].shape[:1] if name in files else ()

    row = stored.shape[1:]
    expected = {
        "cell_centres": (np.uint8, length("cell_bounds") + row),
        "cell_bounds": (np.int64, (*length("cell_centres"), 2)),
        "list_centres": (np.uint8, length("list_bounds") + row),
        "list_bounds": (np.int64, (*length("list_centres"), 2)),
        "rows": (np.uint8, length("origins") + row),
        "origins": (np.uint32, length("rows")),
    }
    return expected == {name: (file.dtype, file.shape) for name, file in files.items() if file.is_complete}
