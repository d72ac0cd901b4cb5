"""A store as it stood at one commit. Later writes do not change a snapshot."""

import json
import os
import sqlite3
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from fastimpl.app.storage.array_files import OpenArray, checksum_of, listed
from fastimpl.app.storage.catalogue import DamagedStoreError, reading
from refimpl._common.arrays import Array, Int64s

ENTRIES = ""  # the owner of the arrays that hold the entries' rows


@dataclass(frozen=True)
class Derived:
    """Arrays computed from the entries to save time, such as a fitted classifier. They can be rebuilt."""

    revision: int
    generation: int
    checksum: int
    details: dict[str, Any]
    opened: dict[str, OpenArray]

    @cached_property
    def arrays(self) -> dict[str, Array]:
        return {name: file.whole() for name, file in self.opened.items()}

    def is_intact(self) -> bool:
        """Reads every byte."""
        files = self.opened.values()
        return all(file.is_complete for file in files) and checksum_of_files(files) == self.checksum


def checksum_of_files(files: Iterable[OpenArray]) -> int:
    return checksum_of(window for file in files for window in file.windows())


class Snapshot:
    """The entries in key order, and the open files of their rows.

    Entry `i` owns rows `starts[name][i]` to `stops[name][i]` of `opened[name]`. Rows lie in the order of
    writing, and rows of removed entries stay between them until the store is compacted. `revision` rises
    with every change to the entries; row numbers hold for as long as `generation` does.
    """

    def __init__(self, database: sqlite3.Connection, folder: Path) -> None:
        self.folder = folder
        with reading(folder):
            self.revision, self.generation = database.execute(
                "SELECT revision, generation FROM store"
            ).fetchone()
            self.opened = self._open(database, ENTRIES)
            for file in self.opened.values():
                file.check_complete()
            self._read_entries(database)
            records = database.execute("SELECT * FROM derived").fetchall()
            self.derived = {
                owner: Derived(
                    revision, generation, checksum, dict(json.loads(details)), self._open(database, owner)
                )
                for owner, revision, generation, checksum, details in records
            }

    def __len__(self) -> int:
        return len(self.keys)

    def arrays_of(self, position: int) -> dict[str, Array]:
        """One entry's rows, checked against their checksum."""
        arrays = {
            name: file.window(self.starts[name][position], self.stops[name][position]).copy()
            for name, file in self.opened.items()
        }
        self._check(position, checksum_of(arrays.values()))
        return arrays

    def check_rows(self) -> None:
        """Check every entry against its checksum."""
        checksums = [0] * len(self)
        for name in self.opened:
            for position, rows in self.rows_in(name, np.argsort(self.starts[name]).tolist()):
                checksums[position] = checksum_of([rows], checksums[position])
        for position, checksum in enumerate(checksums):
            self._check(position, checksum)

    def rows_in(self, name: str, positions: Iterable[int]) -> Iterator[tuple[int, Array]]:
        """These entries' rows in one array, unchecked. Neighbours in the file share a window."""
        file, starts, stops = self.opened[name], self.starts[name].tolist(), self.stops[name].tolist()
        first, window = 0, file.window(0, 0)
        for position in positions:
            start, stop = starts[position], stops[position]
            if not first <= start <= stop <= first + len(window):
                first, window = (
                    start,
                    file.window(start, max(stop, min(start + file.window_rows, file.shape[0]))),
                )
            yield position, window[start - first : stop - first]

    def _check(self, position: int, checksum: int) -> None:
        if checksum != self._checksums[position]:
            raise DamagedStoreError(self.folder, f"the rows of {self.keys[position]} fail their checksum")

    def _open(self, database: sqlite3.Connection, owner: str) -> dict[str, OpenArray]:
        return {name: OpenArray(file) for name, file in listed(database, self.folder, owner).items()}

    def _read_entries(self, database: sqlite3.Connection) -> None:
        rows = database.execute("SELECT key, label, checksum, extents FROM entries ORDER BY key").fetchall()
        self.keys = [os.fsdecode(row[0]) for row in rows]
        self.labels = [None if row[1] is None else os.fsdecode(row[1]) for row in rows]
        self._checksums = [row[2] for row in rows]
        extents = np.frombuffer(b"".join(row[3] for row in rows), "<i8").reshape(
            len(rows), len(self.opened), 2
        )
        self.starts: dict[str, Int64s] = {}
        self.stops: dict[str, Int64s] = {}
        for column, (name, file) in enumerate(self.opened.items()):
            starts, stops = extents[:, column].T.copy()
            order = np.lexsort((stops, starts))
            bounds = np.concatenate([[0], extents[order, column].ravel(), [file.shape[0]]])
            if (bounds[1:] < bounds[:-1]).any():
                raise ValueError(f"entries overlap or lie outside array {name}")
            self.starts[name], self.stops[name] = starts, stops
