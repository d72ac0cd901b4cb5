"""The catalogue's record of each entry, read alike from every format and wherever the store now lies."""

import os
import sqlite3
import sys
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from fastimpl.app.storage.catalogue import reading, seal_of, version_of
from fastimpl.app.storage.origins import Origin, holds

# In format 1, a gallery saved from Python has its files' paths for keys, but no sizes.
_SIZE = "coalesce(size, (SELECT 0 FROM store WHERE kind = 'gallery' AND substr(key, 1, 1) = x'2F'))"
_SELECT = {
    1: f"SELECT key, label, {_SIZE}, modified, NULL, NULL, NULL, NULL, 0, checksum, extents, 0 FROM entries",
    2: "SELECT * FROM entries",
}
_BROKEN_SEAL = -1
_ENCODING, _ERRORS = sys.getfilesystemencoding(), sys.getfilesystemencodeerrors()


class Record(NamedTuple):
    key: str
    """A file's real path, or the name of a picture that came from memory."""
    label: str | None
    origin: Origin | None
    """None if there was no file."""
    outdated: bool
    """Whether the rows are to be made again when the file is next seen."""
    checksum: int
    """Of the rows."""
    extents: bytes
    """The start and stop of the entry's rows in each array, as int64."""
    intact: bool = True
    """False if the record itself fails its checksum. Writing it again does not hide that."""


class Records:
    """All the records, in the order of their stored keys. Each is unpacked and checked on request."""

    def __init__(self, database: sqlite3.Connection, folder: Path) -> None:
        self._folder = folder
        self._rows = database.execute(f"{_SELECT[version_of(database)]} ORDER BY key").fetchall()
        self._sealed = version_of(database) > 1
        with reading(folder):
            # As `os.fsdecode` would, in half the time.
            self.keys = [str(row[0], _ENCODING, _ERRORS) for row in self._rows]
            self.labels = [None if row[1] is None else str(row[1], _ENCODING, _ERRORS) for row in self._rows]
        self.extents = [row[-2] for row in self._rows]
        if (home := home_of(database)) not in (None, folder):
            self._follow_store(home)

    def __len__(self) -> int:
        return len(self._rows)

    def __getitem__(self, position: int) -> Record:
        row = self._rows[position]
        origin = None if row[2] is None else Origin(*row[2:8])
        intact = not self._sealed or row[-1] == seal_of(row[:-1])
        return Record(
            self.keys[position], self.labels[position], origin, bool(row[8]), row[9], row[10], intact
        )

    @cached_property
    def sizes(self) -> Counter[int | None]:
        """How many entries have a file of each size."""
        return Counter([row[2] for row in self._rows])

    def origins(self, keys: Collection[str] = (), digests: Collection[object] = ()) -> dict[int, Origin]:
        """Of the entries that have files, and one of these keys or digests. By position, and unchecked."""
        return {
            position: Origin._make(row[2:8])
            for position, row in enumerate(self._rows)
            if (row[5] in digests or self.keys[position] in keys) and row[2] is not None
        }

    @cached_property
    def positions(self) -> dict[str, int]:
        return {key: position for position, key in enumerate(self.keys)}

    def get(self, key: str) -> Record | None:
        return self[self.positions[key]] if key in self.positions else None

    def all(self) -> list[Record]:
        return [self[position] for position in range(len(self))]

    def _follow_store(self, home: Path) -> None:
        """Give new keys to the files that were moved or copied along with the store, a folder at a time."""
        by_folder: dict[str, dict[int, tuple[str, Origin]]] = defaultdict(dict)
        for position, record in enumerate(self.all()):
            if record.origin and record.intact:
                folder, name = os.path.split(record.key)
                by_folder[folder][position] = name, record.origin
        taken = set(self.keys)
        for folder, files in by_folder.items():
            beside = Path(os.path.realpath(self._folder / os.path.relpath(folder, home)))
            keys = {position: str(beside / name) for position, (name, _) in files.items()}
            if taken.isdisjoint(keys.values()) and any(holds(keys[at], files[at][1]) for at in files):
                taken.update(keys.values())
                for position, key in keys.items():
                    self.keys[position] = key


def home_of(database: sqlite3.Connection) -> Path | None:
    """Where the store lay when it was last written. Format 1 does not say."""
    home = database.execute("SELECT home FROM store").fetchone()[0] if version_of(database) > 1 else None
    return home and Path(os.fsdecode(home))


def write_records(database: sqlite3.Connection, records: Iterable[Record]) -> None:
    """In place of any with the same keys."""
    database.executemany(f"INSERT OR REPLACE INTO entries VALUES ({', '.join('?' * 12)})", map(_row, records))


def delete_records(database: sqlite3.Connection, keys: Iterable[str]) -> int:
    rows = [(os.fsencode(key),) for key in keys]
    return max(0, database.executemany("DELETE FROM entries WHERE key = ?", rows).rowcount)


def _row(record: Record) -> tuple[Any, ...]:
    label = None if record.label is None else os.fsencode(record.label)
    origin = record.origin or (None,) * len(Origin._fields)
    row = os.fsencode(record.key), label, *origin, int(record.outdated), record.checksum, record.extents
    return *row, seal_of(row) if record.intact else _BROKEN_SEAL
