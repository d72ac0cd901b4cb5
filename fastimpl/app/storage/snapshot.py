"""A store as it stood at one commit. Later writes do not change a snapshot."""

import json
import os
import sqlite3
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from fastimpl.app.storage.array_files import ArrayFile, checksum_of, listed
from fastimpl.app.storage.catalogue import DamagedStoreError, reading
from refimpl.arrays import Array, Counts

ENTRIES = ""  # the owner of the arrays that hold the entries' rows


@dataclass(frozen=True)
class Derived:
    """Arrays computed from the entries to save time, such as a fitted classifier. They can be rebuilt."""

    revision: int
    generation: int
    checksum: int
    details: dict[str, Any]
    files: dict[str, ArrayFile]
    arrays: dict[str, Array]

    def is_intact(self) -> bool:
        """Reads the arrays whole."""
        return checksum_of(self.arrays.values()) == self.checksum


class Snapshot:
    """The entries in key order, and their rows as memory-mapped arrays.

    Entry `i` owns `arrays[name][starts[name][i]:stops[name][i]]`. Rows lie in the order in which they were
    written, and rows of removed entries stay between them until the store is compacted. `revision` rises
    with every change to the entries; row numbers hold for as long as `generation` does.
    """

    def __init__(self, database: sqlite3.Connection, folder: Path) -> None:
        self.folder = folder
        with reading(folder):
            self.revision, self.generation = database.execute(
                "SELECT revision, generation FROM store"
            ).fetchone()
            self.files = listed(database, folder, ENTRIES)
            self.arrays = {name: file.mapped() for name, file in self.files.items()}
            self._read_entries(database)
            self.derived = {
                owner: self._read_derived(database, owner, *record)
                for owner, *record in database.execute("SELECT * FROM derived").fetchall()
            }

    def __len__(self) -> int:
        return len(self.keys)

    def arrays_of(self, position: int) -> dict[str, Array]:
        """One entry's rows, checked against their checksum."""
        arrays = {
            name: array[self.starts[name][position] : self.stops[name][position]]
            for name, array in self.arrays.items()
        }
        if checksum_of(arrays.values()) != self._checksums[position]:
            raise DamagedStoreError(self.folder, f"the rows of {self.keys[position]} fail their checksum")
        return arrays

    def _read_entries(self, database: sqlite3.Connection) -> None:
        rows = database.execute("SELECT key, label, checksum, extents FROM entries ORDER BY key").fetchall()
        self.keys = [os.fsdecode(row[0]) for row in rows]
        self.labels = [None if row[1] is None else os.fsdecode(row[1]) for row in rows]
        self._checksums = [row[2] for row in rows]
        extents = np.frombuffer(b"".join(row[3] for row in rows), "<i8").reshape(
            len(rows), len(self.arrays), 2
        )
        self.starts: dict[str, Counts] = {}
        self.stops: dict[str, Counts] = {}
        for column, (name, array) in enumerate(self.arrays.items()):
            starts, stops = extents[:, column].T.copy()
            order = np.lexsort((stops, starts))
            bounds = np.concatenate([[0], extents[order, column].ravel(), [len(array)]])
            if (bounds[1:] < bounds[:-1]).any():
                raise ValueError(f"entries overlap or lie outside array {name}")
            self.starts[name], self.stops[name] = starts, stops

    def _read_derived(
        self,
        database: sqlite3.Connection,
        owner: str,
        revision: int,
        generation: int,
        checksum: int,
        details: str,
    ) -> Derived:
        files = listed(database, self.folder, owner)
        arrays = {name: file.mapped() for name, file in files.items()}
        return Derived(revision, generation, checksum, json.loads(details), files, arrays)
