"""A store as it stood at one commit. Later writes do not change a snapshot."""

import json
import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from fastimpl.app.storage.array_files import OpenArray, checksum_of, listed
from fastimpl.app.storage.catalogue import ENTRIES, DamagedStoreError, reading, seal_of, version_of
from fastimpl.app.storage.origins import is_gone
from fastimpl.app.storage.records import Records
from refimpl._common.arrays import Array, Int64s

_MOST_DEAD_SHARE = 0.25
_REMEDY = "run the command that stored it again, or remove it"


@dataclass(frozen=True)
class Derived:
    """Arrays computed from the entries to save time, such as a fitted classifier. They can be rebuilt."""

    revision: int
    generation: int
    checksum: int
    details: dict[str, Any]
    opened: dict[str, OpenArray]

    @property
    def arrays(self) -> dict[str, Array]:
        return {name: file.mapped for name, file in self.opened.items()}

    def is_intact(self) -> bool:
        """Reads every byte."""
        complete = all(file.is_complete for file in self.opened.values())
        basis = self.revision, self.generation, self.details
        return complete and derived_checksum(self.opened, *basis) == self.checksum


def derived_checksum(
    files: Mapping[str, OpenArray], revision: int, generation: int, details: Mapping[str, Any]
) -> int:
    layout = [(name, file.dtype.str, file.shape) for name, file in files.items()]
    windows = (window for file in files.values() for window in file.windows())
    return checksum_of(windows, seal_of((layout, revision, generation, json.dumps(details))))


class Overview:
    """The open files of the entries' rows, and what was derived from them.

    `revision` rises with every change to the entries; row numbers hold for as long as `generation` does.
    """

    def __init__(self, database: sqlite3.Connection, folder: Path) -> None:
        self.folder = folder
        with reading(folder):
            self.revision, self.generation = database.execute(
                "SELECT revision, generation FROM store"
            ).fetchone()
            self.opened = self._open(database, ENTRIES)
        self.derived = dict(self._read_derived(database))

    def _open(self, database: sqlite3.Connection, owner: str) -> dict[str, OpenArray]:
        return {name: OpenArray(file) for name, file in listed(database, self.folder, owner).items()}

    def _read_derived(self, database: sqlite3.Connection) -> Iterator[tuple[str, Derived]]:
        """Those of format 1, which were laid out differently, and any that cannot be read count as absent."""
        rows = database.execute("SELECT * FROM derived").fetchall() if version_of(database) > 1 else []
        for owner, revision, generation, checksum, details in rows:
            try:
                files = self._open(database, owner)
                yield owner, Derived(revision, generation, checksum, dict(json.loads(details)), files)
            except (ValueError, TypeError):
                continue


class Snapshot(Overview):
    """The entries in key order, and the open files of their rows.

    Entry `i` owns rows `starts[name][i]` to `stops[name][i]` of `opened[name]`, perhaps none. Rows lie in the
    order of writing, and rows of removed entries stay between them until the store is compacted.
    """

    def __init__(self, database: sqlite3.Connection, folder: Path) -> None:
        super().__init__(database, folder)
        self.records = Records(database, folder)
        self.keys, self.labels = self.records.keys, self.records.labels
        with reading(folder):
            self._read_extents()

    def __len__(self) -> int:
        return len(self.keys)

    def arrays_of(self, position: int) -> dict[str, Array]:
        """One entry's rows, checked against their checksum."""
        arrays = {
            name: file.read(self.starts[name][position], self.stops[name][position])
            for name, file in self.opened.items()
        }
        if not self._is_sound(position, checksum_of(arrays.values())):
            raise self.damage([position])
        return arrays

    def rows_in(self, name: str, positions: Iterable[int]) -> Iterator[tuple[int, Array]]:
        """These entries' rows in one array, unchecked. Neighbours in the file share a window."""
        file, starts, stops = self.opened[name], self.starts[name].tolist(), self.stops[name].tolist()
        first, window = 0, file.window(0, 0)
        for position in positions:
            start, stop = starts[position], stops[position]
            if not first <= start <= stop <= first + len(window):
                first = start
                window = file.window(start, max(stop, min(start + file.window_rows, file.rows_present)))
            yield position, window[start - first : stop - first]

    def damaged(self, positions: Iterable[int]) -> list[int]:
        """Those of the entries whose records or rows fail their checksums. Reads all their rows."""
        checksums = dict.fromkeys(positions, 0)
        for name in self.opened:
            for position, rows in self.rows_in(name, sorted(checksums, key=self.starts[name].item)):
                checksums[position] = checksum_of([rows], checksums[position])
        return [position for position, found in checksums.items() if not self._is_sound(position, found)]

    def check_rows(self) -> None:
        """Check every entry against its checksums."""
        if damaged := self.damaged(range(len(self))):
            raise self.damage(damaged)

    def check_layout(self) -> None:
        """Raise unless every entry's rows lie within their files, and apart. This reads no rows."""
        if self.misplaced:
            raise self.damage(sorted(self.misplaced))
        for name, starts in self.starts.items():
            filled = np.flatnonzero(self.stops[name] > starts)
            order = filled[np.argsort(starts[filled])]
            if (starts[order[1:]] < self.stops[name][order[:-1]]).any():
                self.check_rows()  # which names the entry at fault, if it can
                raise DamagedStoreError(self.folder, f"entries overlap in array {name}")

    def needs_compacting(self) -> bool:
        """Whether much of the files is dead space, or one was cut short and no entry lacks its rows."""
        files = self.opened
        live = sum(int((self.stops[name] - self.starts[name]).sum()) * files[name].row_size for name in files)
        wasteful = live < (1 - _MOST_DEAD_SHARE) * sum(file.source.size for file in files.values())
        return not self.misplaced and (wasteful or not all(file.is_complete for file in files.values()))

    def damage(self, positions: list[int]) -> DamagedStoreError:
        others = f" and {len(positions) - 1:,} more" if len(positions) > 1 else ""
        cause = f"the rows or the record of {self.keys[positions[0]]}{others} fail their checksum"
        return DamagedStoreError(self.folder, cause, _REMEDY)

    def is_gone(self, position: int) -> bool:
        """Whether the entry describes a file that is no longer at its path."""
        return self.records[position].origin is not None and is_gone(self.keys[position])

    def _is_sound(self, position: int, checksum: int) -> bool:
        record = self.records[position]
        return record.intact and record.checksum == checksum and position not in self.misplaced

    def _read_extents(self) -> None:
        """An entry whose extents make no sense is `misplaced`, and gets no rows, so that it can be mended."""
        length = 16 * len(self.opened)
        blobs = (
            blob if isinstance(blob, bytes) and len(blob) == length else b"\xff" * length
            for blob in self.records.extents
        )
        extents = np.frombuffer(b"".join(blobs), "<i8").reshape(len(self), len(self.opened), 2)
        starts, stops = extents.transpose(2, 1, 0).copy()
        present = np.array([file.rows_present for file in self.opened.values()], np.int64)[:, np.newaxis]
        empty = (starts == stops) & (starts >= 0)
        misplaced = (~empty & ((starts < 0) | (starts > stops) | (stops > present))).any(axis=0)
        starts[empty | misplaced] = stops[empty | misplaced] = 0
        self.misplaced = set(np.flatnonzero(misplaced).tolist())
        self.starts: dict[str, Int64s] = dict(zip(self.opened, starts, strict=True))
        self.stops: dict[str, Int64s] = dict(zip(self.opened, stops, strict=True))
