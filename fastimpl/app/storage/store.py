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
from fastimpl.app.storage.catalogue import ENTRIES, reading, transaction
from fastimpl.app.storage.origins import Origin
from fastimpl.app.storage.records import Record, Records, delete_records, home_of, write_records
from fastimpl.app.storage.snapshot import Overview, Snapshot, derived_checksum
from refimpl._common.arrays import Array

_BYTES_BETWEEN_SYNCS = 32 * 2**20


@dataclass(frozen=True)
class Entry:
    key: str
    label: str | None
    arrays: Mapping[str, Array]
    origin: Origin | None = None
    """The file at `key` that was described; None if there was no file."""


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
                    catalogue.lay_out(database, kind, json.dumps(parameters))
                    catalogue.seal(database)
        elif not is_store(folder):
            raise FileExistsError(f"{path}: exists and is not a morphotex {kind}; choose another name")
        return cls(folder, kind)

    def snapshot(self, *, for_mending: bool = False) -> Snapshot:
        """The store as it is now. Unless it is `for_mending`, no entry may be misplaced."""
        with self._transaction() as database:
            snapshot = Snapshot(database, self.folder)
        if not for_mending:
            snapshot.check_layout()
        return snapshot

    def overview(self) -> Overview:
        """A snapshot without the entries, which takes no longer in a larger store."""
        with self._transaction() as database:
            return Overview(database, self.folder)

    def is_writable(self) -> bool:
        return os.access(self.folder, os.W_OK)

    def state(self) -> object:
        """A cheap value that changes with every write, and when another store takes this one's place."""
        with transaction(self.folder) as database:
            return [database.execute(f"SELECT * FROM {name}").fetchall() for name in ("store", "arrays")]

    def records(self) -> list[Record]:
        with self._transaction() as database:
            return Records(database, self.folder).all()

    def labels(self) -> dict[str, str | None]:
        """The label of each key."""
        with self._transaction() as database:
            records = Records(database, self.folder)
        return dict(zip(records.keys, records.labels, strict=True))

    def check(self) -> list[str]:
        """Read every byte, and raise at any damage but to derived arrays, whose owners are returned."""
        with self._transaction() as database:
            catalogue.check_pages(database, self.folder)
        snapshot = self.snapshot()
        snapshot.check_rows()
        return [owner for owner, kept in snapshot.derived.items() if not kept.is_intact()]

    def settle(self) -> None:
        """Write down what readers work out for themselves: the present format, and the keys after a move."""
        with self._transaction() as database:
            is_settled = home_of(database) == self.folder
        if not is_settled:
            with self._writing():
                pass

    def put(self, entries: Sequence[Entry]) -> None:
        """Add the entries, all or none, in place of any with the same keys."""
        if entries:
            with self._writing() as database:
                self._append(database, entries)

    def amend(self, amendments: Sequence[tuple[Record, Record | None]]) -> None:
        """Replace each old record by a new one with the same rows, or by none, all in one step.

        A record that another writer has changed meanwhile is left as it is.
        """
        if not amendments:
            return
        with self._writing() as database:
            present = Records(database, self.folder)
            amendments = [(old, new) for old, new in amendments if present.get(old.key) == old]
            delete_records(database, (old.key for old, _ in amendments))
            write_records(database, (new for _, new in amendments if new))
            _revise(database)

    def set_parameters(self, parameters: Mapping[str, Any], outdated: Iterable[str] = ()) -> None:
        """Replace the parameters. The `outdated` entries are described again when they are next seen."""
        keys = set(outdated)
        with self._writing() as database:
            database.execute("UPDATE store SET parameters = ?", (json.dumps(parameters),))
            records = Records(database, self.folder).all() if keys else []
            write_records(database, (one._replace(outdated=True) for one in records if one.key in keys))
            _revise(database)
        self.parameters = json.loads(json.dumps(parameters))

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
        if not (keys := list(keys)):
            return 0
        with self._writing() as database:
            if removed := delete_records(database, keys):
                _revise(database)
        return removed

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
        if not self.snapshot(for_mending=True).needs_compacting():
            return
        with self._writing() as database:
            old = Snapshot(database, self.folder)
            if not old.needs_compacting():
                return
            files = {
                name: ArrayFile.new(self.folder, file.dtype, file.shape[1:]).appended(
                    rows for _, rows in old.rows_in(name, range(len(old)))
                )
                for name, file in old.opened.items()
            }
            record(database, self.folder, ENTRIES, files)
            lengths = np.column_stack([old.stops[name] - old.starts[name] for name in files])
            moved = zip(old.records.all(), _extents(lengths, [0] * len(files)), strict=True)
            write_records(database, (one._replace(extents=extents) for one, extents in moved))
            database.execute("UPDATE store SET generation = generation + 1")
            _revise(database)

    def _record_derived(
        self,
        database: sqlite3.Connection,
        owner: str,
        basis: Snapshot,
        files: dict[str, ArrayFile],
        details: Mapping[str, Any],
    ) -> None:
        opened = {name: OpenArray(file) for name, file in files.items()}
        checksum = derived_checksum(opened, basis.revision, basis.generation, details)
        record(database, self.folder, owner, files)
        database.execute("DELETE FROM derived WHERE owner = ?", (owner,))
        database.execute(
            "INSERT INTO derived VALUES (?, ?, ?, ?, ?)",
            (owner, basis.revision, basis.generation, checksum, json.dumps(details)),
        )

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
        records = []
        for entry, extent in zip(entries, extents, strict=True):
            checksum = checksum_of(entry.arrays[name] for name in files)
            records.append(Record(entry.key, entry.label, entry.origin, False, checksum, extent))
        write_records(database, records)
        _revise(database)

    @contextmanager
    def _transaction(self, write: bool = False) -> Iterator[sqlite3.Connection]:
        with transaction(self.folder, write=write) as database:
            catalogue.check_format(database, self.folder)
            with reading(self.folder):
                stored = json.loads(database.execute("SELECT parameters FROM store").fetchone()[0])
            if stored != self.parameters:
                raise ValueError(f"{self.folder}: was given other parameters meanwhile; open it again")
            yield database

    @contextmanager
    def _writing(self) -> Iterator[sqlite3.Connection]:
        try:
            with self._transaction(write=True) as database:
                self._settle(database)
                yield database
                catalogue.seal(database)
        except OSError as error:
            raise OSError(error.errno, error.strerror, str(self.folder)) if error.errno else error from None
        finally:
            # Whatever this fails to tidy, the next write does.
            with suppress(OSError, ValueError):
                self._delete_unlisted_files()

    def _settle(self, database: sqlite3.Connection) -> None:
        if home_of(database) == self.folder:
            return
        records = Records(database, self.folder)
        if catalogue.version_of(database) < catalogue.FORMAT_VERSION:
            catalogue.upgrade(database)
        database.execute("DELETE FROM entries")
        write_records(database, records.all())
        database.execute("UPDATE store SET home = ?", (os.fsencode(self.folder),))
        # Derived arrays stay good unless the new keys put the entries in another order.
        if records.keys != sorted(records.keys, key=os.fsencode):
            _revise(database)

    def _delete_unlisted_files(self) -> None:
        """Readers that have opened such a file keep their view of it."""
        with transaction(self.folder, write=True, wait=False) as database:
            in_use = {file for (file,) in database.execute("SELECT file FROM arrays")}
            # A listed file that is absent means damage, and then an unlisted one may be all that is left.
            if not all((self.folder / str(file)).exists() for file in in_use):
                return
            for path in self.folder.iterdir():
                if FILE_PATTERN.fullmatch(path.name) and path.name not in in_use:
                    path.unlink()


def _revise(database: sqlite3.Connection) -> None:
    database.execute("UPDATE store SET revision = revision + 1")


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
