"""Building the shortlist's segments, in bounded memory, and keeping them in step with the entries."""

import math
import os
from collections.abc import Callable, Iterator
from tempfile import TemporaryFile
from types import ModuleType
from typing import IO

import numpy as np

from fastimpl.app.retrieval.method import DESCRIPTORS
from fastimpl.app.retrieval.shortlist import Segment, is_due, listed_rows, owner_of, segments_of
from fastimpl.app.retrieval.stored import Layout
from fastimpl.app.retrieval.windows import taken
from fastimpl.app.storage.array_files import OpenArray
from fastimpl.app.storage.snapshot import Snapshot
from fastimpl.app.storage.store import Store
from fastimpl.app.storage.updates import Progress
from refimpl._common.arrays import Array, Int64s, Uint8s

ROWS_PER_LIST = 256
MOST_SEGMENT_ROWS = 2**28

_SEED = 0
_ROUNDS = 6
_SAMPLES_PER_CELL = 128
_SAMPLES_PER_LIST = 64
# A new segment takes in those before it that are less than this many times its size. So there are few
# segments, and a row is listed again only a few times while the index grows tenfold.
_GROWTH = 4


def update_shortlist(store: Store, impl: ModuleType, progress: Progress) -> None:
    """List the rows that have been added, if they are worth it, and drop segments that are out of date."""
    snapshot, segments = _pruned(store)
    if not is_due(snapshot, segments):
        return
    start, end = listed_rows(segments), snapshot.opened[DESCRIPTORS].shape[0]
    for segment in reversed(segments):
        if start - segment.start >= _GROWTH * (end - start) or end - segment.start > MOST_SEGMENT_ROWS:
            break
        start = segment.start
    for first in range(start, end, MOST_SEGMENT_ROWS):
        stop = min(end, first + MOST_SEGMENT_ROWS)
        _write_segment(store, snapshot, first, stop, impl, progress)
    _pruned(store)


def _pruned(store: Store) -> tuple[Snapshot, list[Segment]]:
    snapshot = store.snapshot()
    segments = segments_of(snapshot)
    if stale := snapshot.derived.keys() - {owner_of(segment.start) for segment in segments}:
        store.drop_derived(stale)
    return snapshot, segments


def centres_of(rows: Uint8s, count: int, samples_each: int, impl: ModuleType) -> Uint8s:
    """Up to `count` centres: seeded k-means on a sample, assigning by L1 distance."""
    sample = rows[np.random.default_rng(_SEED).permutation(len(rows))[: count * samples_each]]
    centres = sample[:count]
    for _ in range(_ROUNDS):
        order, sizes = _assigned(sample, centres, impl)
        sizes = sizes[sizes > 0]
        sums = np.add.reduceat(sample[order], np.cumsum(sizes) - sizes, dtype=np.int32)
        centres = np.rint(sums / sizes[:, np.newaxis]).astype(np.uint8)
    return centres


def _assigned(rows: Uint8s, centres: Uint8s, impl: ModuleType) -> tuple[Int64s, Int64s]:
    """The order that groups the rows by their nearest centre, and the size of each group."""
    nearest = impl.nearest_l1(rows, centres, 1)[1][:, 0]
    # NumPy sorts 16-bit integers by radix, several times faster.
    return np.argsort(nearest.astype(np.uint16), kind="stable"), np.bincount(nearest, minlength=len(centres))


def _write_segment(
    store: Store, snapshot: Snapshot, start: int, stop: int, impl: ModuleType, progress: Progress
) -> None:
    file = snapshot.opened[DESCRIPTORS]
    cells = math.isqrt((stop - start) // ROWS_PER_LIST) + 1
    sampled = np.random.default_rng(_SEED).integers(start, stop, cells * _SAMPLES_PER_CELL)
    centres = centres_of(taken(file, sampled), cells, _SAMPLES_PER_CELL, impl)
    record = np.dtype([("row", np.uint8, file.shape[1:]), ("origin", np.uint32)])
    layout = Layout(snapshot)
    firsts = range(start, stop, file.window_rows)
    with TemporaryFile(dir=store.folder) as scratch:
        sizes = []
        with progress("Sorting descriptors", len(firsts)) as advance:
            for first in firsts:
                records = _live_records(file, layout, first, min(stop, first + file.window_rows), record)
                records["origin"] += first - start
                order, window_sizes = _assigned(records["row"], centres, impl)
                scratch.write(records.take(order).data)
                sizes.append(window_sizes)
                advance()
        scratch.flush()
        with progress("Listing descriptors", len(centres)) as advance:
            blocks = _listed(_cells_in(scratch, np.array(sizes), record), centres, impl, advance)
            store.put_derived_blocks(owner_of(start), snapshot, blocks, {"stop": stop})


def _live_records(file: OpenArray, layout: Layout, start: int, stop: int, record: np.dtype) -> Array:
    records = np.empty(stop - start, record)
    records["row"], records["origin"] = file.window(start, stop), np.arange(stop - start)
    live = layout.positions_of(np.arange(start, stop)) >= 0
    return records if live.all() else records[live]


def _cells_in(scratch: IO[bytes], sizes: Int64s, record: np.dtype) -> Iterator[Array]:
    """Each cell's records, from a file that holds `sizes[window, cell]` of them, window after window."""
    lengths = sizes * record.itemsize
    offsets = np.cumsum(lengths).reshape(lengths.shape) - lengths
    for cell_lengths, cell_offsets in zip(lengths.T.tolist(), offsets.T.tolist(), strict=True):
        pieces = zip(cell_lengths, cell_offsets, strict=True)
        yield np.frombuffer(b"".join(os.pread(scratch.fileno(), *piece) for piece in pieces), record)


def _listed(
    cells: Iterator[Array], cell_centres: Uint8s, impl: ModuleType, advance: Callable[[], None]
) -> Iterator[dict[str, Array]]:
    """The segment's arrays, a cell at a time."""
    lists_before = rows_before = 0
    for cell_centre, records in zip(cell_centres, cells, strict=True):
        rows = np.ascontiguousarray(records["row"])
        # The cap keeps a cell of very many equal rows from costing the square of its size.
        count = min(len(rows) // ROWS_PER_LIST + 1, 8 * len(cell_centres))
        centres = centres_of(rows, count, _SAMPLES_PER_LIST, impl) if len(rows) else cell_centre[np.newaxis]
        order, sizes = _assigned(rows, centres, impl)
        centres, sizes = centres[sizes > 0], sizes[sizes > 0]
        stops = rows_before + np.cumsum(sizes)
        yield {
            "cell_centres": cell_centre[np.newaxis],
            "cell_bounds": np.array([[lists_before, lists_before + len(centres)]]),
            "list_centres": centres,
            "list_bounds": np.column_stack([stops - sizes, stops]),
            "rows": rows.take(order, axis=0),
            "origins": records["origin"][order],
        }
        lists_before += len(centres)
        rows_before += len(rows)
        advance()
