"""A folder of entries, each with a key, perhaps a label, and some rows in each of a few named arrays."""

import json
import os
import sqlite3
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from fastimpl.app.files.decoding import FilePath
from fastimpl.app.storage import catalogue
from fastimpl.app.storage.array_files import FILE_PATTERN, ArrayFile, OpenArray, checksum_of, listed, record
from fastimpl.app.storage.catalogue import reading, transaction
from fastimpl.app.storage.snapshot import ENTRIES, Snapshot, checksum_of_files
from refimpl._common.arrays import Array

_MOST_DEAD_SHARE = 0.25
_BYTES_BETWEEN_SYNCS = 32 * 2**20


@dataclass(frozen=True)
class Entry:
    key: str
    label: str | None
    arrays: Mapping[str, Array]
    stamp: tuple[int, int] | None = None
    """Size and modification time of the file that was described; None if there was no file."""


def is_store(path: FilePath) -> bool:
    return (Path(path) / catalogue.FILE_NAME).is_file()


class Store:
    """Opens an existing store of one kind. It holds nothing open, so threads and processes may share it."""

    def __init__(self, path: FilePath, kind: str) -> None:
        if not Path(path).exists():
            raise FileNotFoundError(f"{path}: no such {kind}")
        if not is_store(path):
            raise ValueError(f"{path}: not a morphotex {kind}; it has no {catalogue.FILE_NAME}")
        self.folder = Path(path).resolve()
        with transaction(self.folder) as database:
            catalogue.check_format(database, self.folder)
            with reading(self.folder):
                stored_kind, parameters = database.execute("SELECT kind, parameters FROM store").fetchone()
                self.parameters: dict[str, Any] = dict(json.loads(parameters))
        if stored_kind != kind:
            raise ValueError(f"{path}: is a morphotex {stored_kind}, but this needs a morphotex {kind}")

    @staticmethod
    def exists(path: FilePath) -> bool:
        """Whether there is a store at the path whose creation was finished."""
        if not is_store(path):
            return False
        with transaction(Path(path)) as database:
            return not catalogue.is_blank(database)

    @classmethod
    def open_or_create(cls, path: FilePath, kind: str, parameters: Mapping[str, Any]) -> "Store":
        """`parameters` are recorded if the store is new. An existing store keeps its own."""
        folder = Path(path)
        if not folder.exists():
            folder.mkdir(parents=True, exist_ok=True)
        own = (catalogue.FILE_NAME, f"{catalogue.FILE_NAME}-journal", ".DS_Store")
        if folder.is_dir() and all(file.name in own for file in folder.iterdir()):
            with transaction(folder, write=True, create=True) as database:
                if catalogue.is_blank(database):
                    catalogue.create_tables(database)
                    database.execute("INSERT INTO store VALUES (?, ?, 0, 0)", (kind, json.dumps(parameters)))
        elif not is_store(folder):
            raise FileExistsError(f"{path}: exists and is not a morphotex {kind}; choose another name")
        return cls(folder, kind)

    def snapshot(self) -> Snapshot:
        with transaction(self.folder) as database:
            self._check_parameters(database)
            return Snapshot(database, self.folder)

    def revision(self) -> int:
        """A cheap way to tell whether a snapshot still shows the present entries."""
        with transaction(self.folder) as database:
            return database.execute("SELECT revision FROM store").fetchone()[0]

    def stamps(self) -> dict[str, tuple[str | None, tuple[int, int] | None]]:
        """The label and stamp of each key."""
        with transaction(self.folder) as database, reading(self.folder):
            return {
                os.fsdecode(key): (label and os.fsdecode(label), None if size is None else (size, modified))
                for key, label, size, modified in database.execute(
                    "SELECT key, label, size, modified FROM entries ORDER BY key"
                )
            }

    def put(self, entries: Sequence[Entry]) -> None:
        """Add the entries, all or none, in place of any with the same keys."""
        if not entries:
            return
        with self._writing() as database:
            self._check_parameters(database)
            self._append(database, entries)

    def rewrite(self, parameters: Mapping[str, Any], entries: Sequence[Entry]) -> Snapshot:
        """Replace the parameters and all the entries, in one step."""
        with self._writing() as database:
            for table in ("entries", "arrays", "derived"):
                database.execute(f"DELETE FROM {table}")
            database.execute(
                "UPDATE store SET parameters = ?, generation = generation + 1", (json.dumps(parameters),)
            )
            self._append(database, entries)
            snapshot = Snapshot(database, self.folder)
        self.parameters = json.loads(json.dumps(parameters))
        return snapshot

    def remove(self, keys: Iterable[str]) -> int:
        """Returns how many of the keys were there."""
        with self._writing() as database:
            rows = [(os.fsencode(key),) for key in keys]
            removed = database.executemany("DELETE FROM entries WHERE key = ?", rows).rowcount
            if removed > 0:
                database.execute("UPDATE store SET revision = revision + 1")
        return max(removed, 0)

    def put_derived(
        self, owner: str, basis: Snapshot, arrays: Mapping[str, Array], details: Mapping[str, Any]
    ) -> None:
        """Keep arrays that were computed from `basis`, in place of this owner's earlier ones."""
        arrays = {name: np.asarray(array) for name, array in sorted(arrays.items())}
        with self._writing() as database:
            files = {}
            for name, array in arrays.items():
                written = ArrayFile.new(self.folder, array.dtype, array.shape).appended([array[np.newaxis]])
                files[name] = replace(written, shape=array.shape)
            self._record_derived(database, owner, basis, files, details)

    def put_derived_blocks(
        self, owner: str, basis: Snapshot, blocks: Iterable[Mapping[str, Array]], details: Mapping[str, Any]
    ) -> None:
        """As `put_derived`, for arrays too large to hold. Each block has the next rows of every array."""
        with self._writing() as database:
            files: dict[str, ArrayFile] = {}
            for batch in _batches(blocks):
                for name, first in sorted(batch[0].items()):
                    file = files.get(name) or ArrayFile.new(self.folder, first.dtype, first.shape[1:])
                    files[name] = file.appended([np.concatenate([block[name] for block in batch])])
            self._record_derived(database, owner, basis, files, details)

    def drop_derived(self, owners: Iterable[str]) -> None:
        with self._writing() as database:
            for owner in set(owners) - {ENTRIES}:
                database.execute("DELETE FROM derived WHERE owner = ?", (owner,))
                database.execute("DELETE FROM arrays WHERE owner = ?", (owner,))

    def compact(self) -> None:
        """Give back the space of removed and replaced entries, once it is a good part of the whole."""
        with self._writing() as database:
            old = Snapshot(database, self.folder)
            lengths = {name: old.stops[name] - old.starts[name] for name in old.opened}
            live = sum(int(lengths[name].sum()) * file.row_size for name, file in old.opened.items())
            if live >= (1 - _MOST_DEAD_SHARE) * sum(file.source.size for file in old.opened.values()):
                return
            files = {
                name: ArrayFile.new(self.folder, file.dtype, file.shape[1:]).appended(
                    rows for _, rows in old.rows_in(name, range(len(old)))
                )
                for name, file in old.opened.items()
            }
            record(database, self.folder, ENTRIES, files)
            extents = _extents(np.column_stack(list(lengths.values())), [0] * len(files))
            database.executemany(
                "UPDATE entries SET extents = ? WHERE key = ?",
                zip(extents, map(os.fsencode, old.keys), strict=True),
            )
            database.execute("UPDATE store SET generation = generation + 1, revision = revision + 1")

    def _record_derived(
        self,
        database: sqlite3.Connection,
        owner: str,
        basis: Snapshot,
        files: dict[str, ArrayFile],
        details: Mapping[str, Any],
    ) -> None:
        checksum = checksum_of_files(map(OpenArray, files.values()))
        record(database, self.folder, owner, files)
        database.execute("DELETE FROM derived WHERE owner = ?", (owner,))
        database.execute(
            "INSERT INTO derived VALUES (?, ?, ?, ?, ?)",
            (owner, basis.revision, basis.generation, checksum, json.dumps(details)),
        )

    def _check_parameters(self, database: sqlite3.Connection) -> None:
        with reading(self.folder):
            stored = json.loads(database.execute("SELECT parameters FROM store").fetchone()[0])
        if stored != self.parameters:
            raise ValueError(f"{self.folder}: was rewritten with other parameters meanwhile; open it again")

    def _append(self, database: sqlite3.Connection, entries: Sequence[Entry]) -> None:
        files = listed(database, self.folder, ENTRIES) or {
            name: ArrayFile.new(self.folder, array.dtype, array.shape[1:])
            for name, array in sorted(entries[0].arrays.items())
        }
        if any(entry.arrays.keys() != files.keys() for entry in entries):
            raise ValueError(f"{self.folder}: each entry must have the arrays {', '.join(files)}")
        lengths = [[len(entry.arrays[name]) for name in files] for entry in entries]
        extents = _extents(np.array(lengths), [file.shape[0] for file in files.values()])
        grown = {name: file.appended(entry.arrays[name] for entry in entries) for name, file in files.items()}
        record(database, self.folder, ENTRIES, grown)
        for entry, extent in zip(entries, extents, strict=True):
            label = None if entry.label is None else os.fsencode(entry.label)
            checksum = checksum_of(entry.arrays[name] for name in files)
            database.execute(
                "INSERT OR REPLACE INTO entries VALUES (?, ?, ?, ?, ?, ?)",
                (os.fsencode(entry.key), label, *(entry.stamp or (None, None)), checksum, extent),
            )
        database.execute("UPDATE store SET revision = revision + 1")

    @contextmanager
    def _writing(self) -> Iterator[sqlite3.Connection]:
        try:
            with transaction(self.folder, write=True) as database:
                yield database
        except OSError as error:
            raise OSError(error.errno, error.strerror, str(self.folder)) if error.errno else error from None
        finally:
            # Whatever this fails to tidy, the next write does.
            with suppress(OSError, ValueError):
                self._delete_unlisted_files()

    def _delete_unlisted_files(self) -> None:
        """Readers that have opened such a file keep their view of it."""
        with transaction(self.folder, write=True) as database:
            in_use = {file for (file,) in database.execute("SELECT file FROM arrays")}
            # A listed file that is absent means damage, and then an unlisted one may be all that is left.
            if not all((self.folder / str(file)).exists() for file in in_use):
                return
            for path in self.folder.iterdir():
                if FILE_PATTERN.fullmatch(path.name) and path.name not in in_use:
                    path.unlink()


def _batches(blocks: Iterable[Mapping[str, Array]]) -> Iterator[list[Mapping[str, Array]]]:
    batch, size = [], 0
    for block in blocks:
        batch.append(block)
        size += sum(array.nbytes for array in block.values())
        if size > _BYTES_BETWEEN_SYNCS:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _extents(lengths: Array, firsts: Sequence[int]) -> list[bytes]:
    """For each entry, (start, stop) in every array, given its row counts and the first free rows."""
    stops = np.cumsum(lengths, axis=0) + firsts
    return [extent.tobytes() for extent in np.stack([stops - lengths, stops], axis=-1).astype("<i8")]
