"""The SQLite file that says what a store holds. A change takes effect when, and only when, it commits."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

FORMAT_VERSION = 1
FILE_NAME = "catalogue.sqlite"

_APPLICATION_ID = int.from_bytes(b"MTEX", "big")
_TABLES = (
    "CREATE TABLE store (kind TEXT, parameters TEXT, revision INTEGER, generation INTEGER)",
    "CREATE TABLE entries (key BLOB PRIMARY KEY, label BLOB, size INTEGER, modified INTEGER,"
    " checksum INTEGER, extents BLOB) WITHOUT ROWID",
    "CREATE TABLE arrays (owner TEXT, name TEXT, file TEXT, dtype TEXT, shape TEXT)",
    "CREATE TABLE derived (owner TEXT, revision INTEGER, generation INTEGER, checksum INTEGER, details TEXT)",
)
_WAIT_FOR_WRITER_SECONDS = 3600
_DAMAGE_CODES = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR)


class DamagedStoreError(ValueError):
    def __init__(self, folder: Path, cause: object) -> None:
        super().__init__(folder, cause)

    def __str__(self) -> str:
        return "{}: the store is damaged ({}); restore it, or build it again".format(*self.args)


@contextmanager
def reading(folder: Path) -> Iterator[None]:
    """Report stored values that make no sense as damage, whichever way they fail."""
    try:
        yield
    except DamagedStoreError:
        raise
    except (ValueError, TypeError, LookupError) as error:
        raise DamagedStoreError(folder, error) from None


@contextmanager
def transaction(folder: Path, *, write: bool = False, create: bool = False) -> Iterator[sqlite3.Connection]:
    """One transaction. Writers take turns, and no writer commits while a reader is inside one."""
    address = f"{(folder / FILE_NAME).absolute().as_uri()}?mode={'rwc' if create else 'rw'}"
    try:
        with closing(
            sqlite3.connect(address, timeout=_WAIT_FOR_WRITER_SECONDS, isolation_level=None, uri=True)
        ) as database:
            database.execute("PRAGMA trusted_schema = OFF")
            database.execute("PRAGMA synchronous = EXTRA")
            database.execute("BEGIN IMMEDIATE" if write else "BEGIN")
            yield database
            database.execute("COMMIT")
    except sqlite3.Error as error:
        if getattr(error, "sqlite_errorcode", sqlite3.SQLITE_ERROR) & 0xFF in _DAMAGE_CODES:
            raise DamagedStoreError(folder, f"{FILE_NAME}: {error}") from None
        raise OSError(f"{folder}: {error}") from None


def is_blank(database: sqlite3.Connection) -> bool:
    """Whether the catalogue is new, or its creation was cut short."""
    return not database.execute("SELECT 1 FROM sqlite_master").fetchone()


def create_tables(database: sqlite3.Connection) -> None:
    database.execute(f"PRAGMA application_id = {_APPLICATION_ID}")
    database.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
    for table in _TABLES:
        database.execute(table)


def check_format(database: sqlite3.Connection, folder: Path) -> None:
    if database.execute("PRAGMA application_id").fetchone()[0] != _APPLICATION_ID:
        raise DamagedStoreError(folder, f"{FILE_NAME} is empty or was not written by morphotex")
    (version,) = database.execute("PRAGMA user_version").fetchone()
    if version > FORMAT_VERSION:
        raise ValueError(
            f"{folder}: the store has format version {version}, and this morphotex reads up to "
            f"{FORMAT_VERSION}; upgrade morphotex"
        )
    # Exactly our tables, so that a stranger's views and triggers never run.
    if {sql for (sql,) in database.execute("SELECT sql FROM sqlite_master")} != set(_TABLES):
        raise DamagedStoreError(folder, f"{FILE_NAME} has unexpected tables")
