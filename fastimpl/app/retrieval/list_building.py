"""Building the inverted file's segments, in bounded memory, and keeping them in step with the entries."""

import math
import os
from collections.abc import Callable, Iterable, Iterator
from tempfile import TemporaryFile
from types import ModuleType
from typing import IO, NamedTuple

import numpy as np

from fastimpl.app.retrieval.clustering import SEED, centroids_of, codebook_of, nearest_centroid
from fastimpl.app.retrieval.inverted_file import (
    Segment,
    codes_of,
    in_whole_parts,
    is_due,
    listed_rows,
    owner_of,
    segments_of,
    stored_rows,
)
from fastimpl.app.retrieval.method import DESCRIPTORS
from fastimpl.app.retrieval.positions import Positions
from fastimpl.app.retrieval.precision import Precision
from fastimpl.app.storage.snapshot import Overview, Snapshot
from fastimpl.app.storage.store import Store
from fastimpl.app.storage.updates import Progress
from fastimpl.threads import streamed
from refimpl._common.arrays import Array, Int64s, Uint8s
from refimpl.extensions.inverted_file.codes import BLOCK_ROWS, in_blocks

ROWS_PER_LIST = 256
MOST_SEGMENT_ROWS = 2**28

_ROWS_SORTED_AT_ONCE = 2**16
_SAMPLES_PER_COARSE_CENTROID = 128
_SAMPLES_PER_LIST = 48
# A new segment takes in those before it that are less than this many times its size. So there are few
# segments, and a row is listed again only a few times while the index grows tenfold.
_GROWTH = 4


def update_inverted_file(store: Store, precision: Precision, impl: ModuleType, progress: Progress) -> None:
    """List the rows that have been added, if they are worth it, and drop segments that are out of date."""
    overview = store.overview()
    if not is_due(overview, _pruned(store, overview)):
        return
    snapshot = store.snapshot()
    segments = segments_of(snapshot)
    start, end = listed_rows(segments), stored_rows(snapshot)
    for segment in reversed(segments):
        if start - segment.start >= _GROWTH * (end - start) or end - segment.start > MOST_SEGMENT_ROWS:
            break
        start = segment.start
    for first in range(start, end, MOST_SEGMENT_ROWS):
        stop = min(end, first + MOST_SEGMENT_ROWS)
        _SegmentBuilder(snapshot, first, stop, precision, impl).write(store, progress)
    _pruned(store, store.overview())


def _pruned(store: Store, overview: Overview) -> list[Segment]:
    segments = segments_of(overview)
    if stale := overview.derived.keys() - {owner_of(segment.start) for segment in segments}:
        store.drop_derived(stale)
    return segments


class _Lists(NamedTuple):
    """The lists under one coarse centroid."""

    coarse_centroid: Uint8s
    codebook: Uint8s
    centroids: Uint8s
    sizes: Int64s
    codes: Uint8s
    members: Array


class _SegmentBuilder:
    """Sorts the rows by coarse centroid into a scratch file, and then makes each coarse centroid's lists."""

    def __init__(
        self, snapshot: Snapshot, start: int, stop: int, precision: Precision, impl: ModuleType
    ) -> None:
        self._snapshot, self._start, self._stop = snapshot, start, stop
        self._precision, self._impl = precision, impl
        self._file, self._positions = snapshot.opened[DESCRIPTORS], Positions(snapshot)
        self._record = np.dtype([("row", np.uint8, self._file.shape[1:]), ("member", np.uint32)])
        # As many coarse centroids as each has lists, so that the two steps of a search cost alike.
        count = math.isqrt((stop - start) // ROWS_PER_LIST) + 1
        sampled = np.random.default_rng(SEED).integers(start, stop, count * _SAMPLES_PER_COARSE_CENTROID)
        sample = self._vectors(self._file.read_each(sampled))
        self._coarse = centroids_of(sample, count, _SAMPLES_PER_COARSE_CENTROID, impl)

    def write(self, store: Store, progress: Progress) -> None:
        firsts = range(self._start, self._stop, _ROWS_SORTED_AT_ONCE)
        with TemporaryFile(dir=store.folder) as scratch:
            sizes = []
            with progress("Sorting descriptors", len(firsts)) as advance:
                for records, run_sizes in streamed(self._sorted_run, firsts, ahead=2):
                    scratch.write(records.data)
                    sizes.append(run_sizes)
                    advance()
            scratch.flush()
            lengths = np.array(sizes) * self._record.itemsize
            offsets = np.cumsum(lengths).reshape(lengths.shape) - lengths

            def lists_under(coarse: int) -> _Lists:
                return self._lists(coarse, _pieces(scratch, lengths[:, coarse], offsets[:, coarse]))

            with progress("Listing descriptors", len(self._coarse)) as advance:
                blocks = _blocks(streamed(lists_under, range(len(self._coarse)), ahead=2), advance)
                store.put_derived_blocks(owner_of(self._start), self._snapshot, blocks, {"stop": self._stop})

    def _vectors(self, rows: Uint8s) -> Uint8s:
        return in_whole_parts(self._precision.descriptors(np.ascontiguousarray(rows)))

    def _sorted_run(self, first: int) -> tuple[Array, Int64s]:
        """The live rows from `first` on, in the order of their coarse centroids, and how many each has."""
        stop = min(self._stop, first + _ROWS_SORTED_AT_ONCE)
        rows, live = (
            self._file.window(first, stop),
            np.flatnonzero(self._positions.is_live(np.arange(first, stop))),
        )
        nearest = nearest_centroid(self._vectors(rows), self._coarse, self._impl)[live]
        order = live[_grouping(nearest)]
        records = np.empty(len(order), self._record)
        records["row"], records["member"] = rows.take(order, axis=0), order + (first - self._start)
        return records, np.bincount(nearest, minlength=len(self._coarse))

    def _lists(self, coarse: int, content: bytes) -> _Lists:
        records, impl = np.frombuffer(content, self._record), self._impl
        # A coarse centroid with no rows gets one list, of a row that is then left out.
        vectors = self._vectors(records["row"]) if len(records) else self._coarse[[coarse]]
        # The cap keeps a crowd of equal rows from costing the square of its size.
        count = min(len(vectors) // ROWS_PER_LIST + 1, 8 * len(self._coarse))
        centroids = centroids_of(vectors, count, _SAMPLES_PER_LIST, impl)
        nearest = nearest_centroid(vectors, centroids, impl)
        order = _grouping(nearest)
        residuals = codes_of(impl).residuals(vectors.take(order, axis=0), centroids, nearest[order])
        codebook = codebook_of(residuals, impl)
        codes = in_blocks(codes_of(impl).product_codes(residuals[: len(records)], codebook))
        members = np.zeros(len(codes) * BLOCK_ROWS, np.uint32)
        members[: len(records)] = records["member"][order[: len(records)]]
        sizes = np.bincount(nearest[: len(records)], minlength=len(centroids))
        return _Lists(self._coarse[coarse], codebook, centroids[sizes > 0], sizes[sizes > 0], codes, members)


def _grouping(groups: Int64s) -> Int64s:
    """The order that brings each group together. NumPy sorts 16-bit integers by radix, which is faster."""
    return np.argsort(groups.astype(np.uint16), kind="stable")


def _pieces(file: IO[bytes], lengths: Int64s, offsets: Int64s) -> bytes:
    pieces = zip(lengths.tolist(), offsets.tolist(), strict=True)
    return b"".join(os.pread(file.fileno(), *piece) for piece in pieces)


def _blocks(all_lists: Iterable[_Lists], advance: Callable[[], None]) -> Iterator[dict[str, Array]]:
    """The next rows of each of a segment's arrays, a coarse centroid at a time."""
    lists_before = members_before = 0
    for coarse, lists in enumerate(all_lists):
        numbers, stops = lists_before + np.arange(len(lists.sizes)), members_before + np.cumsum(lists.sizes)
        yield {
            "coarse_centroids": lists.coarse_centroid[np.newaxis],
            "coarse_bounds": np.array([[lists_before, lists_before + len(numbers)]]),
            "codebooks": lists.codebook[np.newaxis],
            "centroids": lists.centroids,
            "lists": np.column_stack([numbers, np.full_like(numbers, coarse), stops - lists.sizes, stops]),
            "codes": lists.codes,
            "members": lists.members,
        }
        lists_before += len(numbers)
        members_before += len(lists.members)
        advance()
