"""An inverted file over the stored descriptors, so that a query measures a few hundred of them, not all.

A segment covers one span of stored rows. Similar rows form a list, which has a centroid, and similar lists
share a coarse centroid. A query descriptor picks its nearest coarse centroids, then the nearest of their
lists, and ranks those lists' rows by an 8-byte code of each. Only the best are then read and measured.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from importlib import import_module
from types import ModuleType
from typing import NamedTuple

import numpy as np

from fastimpl.app.retrieval.method import DESCRIPTORS
from fastimpl.app.retrieval.windows import packed
from fastimpl.app.storage.array_files import OpenArray
from fastimpl.app.storage.catalogue import DamagedStoreError
from fastimpl.app.storage.snapshot import Overview
from refimpl._common.arrays import Array, Int64s, Uint8s
from refimpl.extensions.inverted_file.candidates import NO_ROW, Levels
from refimpl.extensions.inverted_file.codes import BLOCK_ROWS, PARTS, WORDS

MOST_SCANNED_ROWS = 2**17  # a smaller index has no inverted file
MOST_UNLISTED_ROWS = 2**15


class Effort(NamedTuple):
    """How much of a segment each query descriptor looks at."""

    coarse_centroids: int
    lists: int
    candidates: int
    """The rows that are measured."""

    def times(self, factor: float) -> "Effort":
        return Effort(*(math.ceil(factor * count) for count in self))


@dataclass(frozen=True)
class Segment:
    """The lists of stored rows `start` to `stop`, in these `files`:

    coarse_centroids, coarse_bounds, codebooks
        For each coarse centroid, the start and stop of its lists, and the codebook that they share.
    centroids, lists
        For each list, its own number, its codebook's, and the start and stop of its members.
    codes, members
        For each member, its code, in blocks, and its stored row less `start`.
    """

    start: int
    stop: int
    files: Mapping[str, OpenArray]
    descriptors: OpenArray

    def nearest(self, queries: Uint8s, k: int, effort: Effort, levels: Levels, impl: ModuleType) -> Int64s:
        """Packed neighbours. Their indices are stored rows, which may have been removed."""
        if not self.files["lists"].shape[0]:
            return np.empty((len(queries), 0), np.int64)
        members = self._candidates(in_whole_parts(queries), effort, impl)
        if self.descriptors.is_worth_mapping(members.size):
            stored, rows = self.descriptors.mapped[self.start : self.stop], members
        else:
            is_there = members < self.stop - self.start
            stored = self.descriptors.read_each(members[is_there].astype(np.int64) + self.start)
            rows = np.full_like(members, NO_ROW)
            rows[is_there] = np.arange(len(stored))
        distances, places = impl.nearest_candidates(queries, stored, rows, k, levels)
        found = np.take_along_axis(members, places, axis=1).astype(np.int64) + self.start
        return packed(distances, np.where(places < 0, -1, found))

    def _candidates(self, queries: Uint8s, effort: Effort, impl: ModuleType) -> Array:
        """The members that are nearest by their codes, or NO_ROW."""
        arrays = {name: file.mapped for name, file in self.files.items()}
        try:
            _, coarse = impl.nearest_l1(queries, arrays["coarse_centroids"], effort.coarse_centroids)
            ranges = arrays["coarse_bounds"].take(np.sort(coarse, axis=1), axis=0)
            _, lists = impl.nearest_l1_within(queries, arrays["centroids"], ranges, effort.lists)
            probes = arrays["lists"].take(lists, axis=0)
            probes[lists < 0] = 0
            _, places = codes_of(impl).nearest_codes(
                queries, probes, arrays["centroids"], arrays["codebooks"], arrays["codes"], effort.candidates
            )
        except ValueError as error:
            folder = self.files["lists"].source.path.parent
            raise DamagedStoreError(folder, f"its inverted file: {error}", "--check mends it") from None
        members = arrays["members"].take(places)
        members[places < 0] = NO_ROW
        return members


def codes_of(impl: ModuleType) -> ModuleType:
    """The package's functions for product codes."""
    return import_module(f"{impl.__name__}.extensions.inverted_file.codes")


def in_whole_parts(descriptors: Uint8s) -> Uint8s:
    """With zeros added, if need be, so that each part of a code gets as many values."""
    spare = -descriptors.shape[1] % PARTS
    return np.pad(descriptors, [(0, 0), (0, spare)]) if spare else descriptors


def owner_of(start: int) -> str:
    return f"lists-{start}"


def segments_of(overview: Overview) -> list[Segment]:
    """The usable segments, which cover the stored rows from the first onwards without a gap."""
    segments: list[Segment] = []
    start, end = 0, stored_rows(overview)
    while kept := overview.derived.get(owner_of(start)):
        stop = kept.details.get("stop")
        is_current = kept.generation == overview.generation and isinstance(stop, int) and start < stop <= end
        if not (is_current and stop and _is_well_formed(kept.opened)):
            break
        segments.append(Segment(start, stop, kept.opened, overview.opened[DESCRIPTORS]))
        start = stop
    return segments


def stored_rows(overview: Overview) -> int:
    return overview.opened[DESCRIPTORS].shape[0] if DESCRIPTORS in overview.opened else 0


def listed_rows(segments: list[Segment]) -> int:
    return segments[-1].stop if segments else 0


def is_due(overview: Overview, segments: list[Segment]) -> bool:
    """Whether enough rows have come since the last segment to slow a search down."""
    unlisted = stored_rows(overview) - listed_rows(segments)
    return unlisted > (MOST_UNLISTED_ROWS if segments else MOST_SCANNED_ROWS)


def _is_well_formed(files: Mapping[str, OpenArray]) -> bool:
    found = {name: (file.dtype, file.shape) for name, file in files.items() if file.is_complete}
    try:
        (coarse, length), (lists, _), (blocks, _, _) = (
            found[name][1] for name in ("coarse_centroids", "centroids", "codes")
        )
    except (KeyError, ValueError):
        return False
    return found == {
        "coarse_centroids": (np.uint8, (coarse, length)),
        "coarse_bounds": (np.int64, (coarse, 2)),
        "codebooks": (np.uint8, (coarse, length, WORDS)),
        "centroids": (np.uint8, (lists, length)),
        "lists": (np.int64, (lists, 4)),
        "codes": (np.uint8, (blocks, PARTS // 2, BLOCK_ROWS)),
        "members": (np.uint32, (blocks * BLOCK_ROWS,)),
    }
