"""The SQLite file that says what a store holds. A change takes effect when, and only when, it commits."""

import sqlite3
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

FORMAT_VERSION = 2
FILE_NAME = "catalogue.sqlite"
ENTRIES = ""  # the owner of the arrays that hold the entries' rows

_APPLICATION_ID = int.from_bytes(b"MTEX", "big")
_COMMON_TABLES = {
    "arrays": "CREATE TABLE arrays (owner TEXT, name TEXT, file TEXT, dtype TEXT, shape TEXT)",
    "derived": "CREATE TABLE derived (owner TEXT, revision INTEGER, generation INTEGER, checksum INTEGER,"
    " details TEXT)",
}
_TABLES = {
    1: _COMMON_TABLES
    | {
        "store": "CREATE TABLE store (kind TEXT, parameters TEXT, revision INTEGER, generation INTEGER)",
        "entries": "CREATE TABLE entries (key BLOB PRIMARY KEY, label BLOB, size INTEGER, modified INTEGER,"
        " checksum INTEGER, extents BLOB) WITHOUT ROWID",
    },
    2: _COMMON_TABLES
    | {
        "store": "CREATE TABLE store (kind TEXT, parameters TEXT, revision INTEGER, generation INTEGER,"
        " home BLOB, seal INTEGER)",
        "entries": "CREATE TABLE entries (key BLOB PRIMARY KEY, label BLOB, size INTEGER, modified INTEGER,"
        " inode INTEGER, digest BLOB, mask_digest BLOB, depth INTEGER, outdated INTEGER, checksum INTEGER,"
        " extents BLOB, seal INTEGER) WITHOUT ROWID",
    },
}
# Python cannot act on Ctrl-C while SQLite waits for a lock, so SQLite waits only briefly, again and again.
_WAIT_SECONDS = 0.1
_DAMAGE_CODES = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR)


class DamagedStoreError(ValueError):
    """A store's files do not hold what was written to them."""

    def __init__(self, folder: Path, cause: object, remedy: str = "restore it, or build it again") -> None:
        super().__init__(folder, cause, remedy)

    def __str__(self) -> str:
        return "{}: the store is damaged ({}); {}".format(*self.args)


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
def transaction(
    folder: Path, *, write: bool = False, create: bool = False, wait: bool = True
) -> Iterator[sqlite3.Connection]:
    """One transaction. Writers take turns, and no writer commits while a reader is inside one."""
    address = f"{(folder / FILE_NAME).absolute().as_uri()}?mode={'rwc' if create else 'rw'}"
    try:
        with closing(sqlite3.connect(address, _WAIT_SECONDS, isolation_level=None, uri=True)) as database:
            for statement in (
                "PRAGMA trusted_schema = OFF",
                "PRAGMA synchronous = EXTRA",
                "PRAGMA cache_spill = OFF",  # so that only the commit has to wait for readers
                "BEGIN IMMEDIATE" if write else "BEGIN",
                "SELECT count(*) FROM sqlite_master",  # a reader gets its lock with its first read
            ):
                _execute_in_turn(database, statement, wait)
            yield database
            _execute_in_turn(database, "COMMIT", wait)
    except sqlite3.Error as error:
        if _code_of(error) in _DAMAGE_CODES:
            raise DamagedStoreError(folder, f"{FILE_NAME}: {error}") from None
        raise OSError(f"{folder}: {error}") from None


def is_blank(database: sqlite3.Connection) -> bool:
    """Whether the catalogue is new, or its creation was cut short."""
    return not database.execute("SELECT 1 FROM sqlite_master").fetchone()


def version_of(database: sqlite3.Connection) -> int:
    return database.execute("PRAGMA user_version").fetchone()[0]


def lay_out(database: sqlite3.Connection, kind: str, parameters: str) -> None:
    """Make the tables of an empty store."""
    database.execute(f"PRAGMA application_id = {_APPLICATION_ID}")
    database.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
    for table in _TABLES[FORMAT_VERSION].values():
        database.execute(table)
    database.execute("INSERT INTO store VALUES (?, ?, 0, 0, NULL, NULL)", (kind, parameters))


def upgrade(database: sqlite3.Connection) -> None:
    """Give a format-1 catalogue the present tables. The caller writes the entries' records into them."""
    store = database.execute("SELECT * FROM store").fetchone()
    for name in ("store", "entries"):
        database.execute(f"DROP TABLE {name}")
        database.execute(_TABLES[FORMAT_VERSION][name])
    database.execute("INSERT INTO store VALUES (?, ?, ?, ?, NULL, NULL)", store)
    database.execute("DELETE FROM derived")
    database.execute("DELETE FROM arrays WHERE owner != ?", (ENTRIES,))
    database.execute(f"PRAGMA user_version = {FORMAT_VERSION}")


def seal_of(values: object) -> int:
    """CRC-32 of some values from the catalogue, since SQLite keeps no checksums of its own."""
    return zlib.crc32(ascii(values).encode())


def seal(database: sqlite3.Connection) -> None:
    database.execute("UPDATE store SET seal = ?", (_present_seal(database),))


def check_format(database: sqlite3.Connection, folder: Path) -> None:
    if database.execute("PRAGMA application_id").fetchone()[0] != _APPLICATION_ID:
        raise DamagedStoreError(folder, f"{FILE_NAME} is empty or was not written by morphotex")
    version = version_of(database)
    if version > FORMAT_VERSION:
        raise ValueError(
            f"{folder}: the store has format version {version}, and this morphotex reads up to "
            f"{FORMAT_VERSION}; upgrade morphotex"
        )
    # Exactly our tables, so that a stranger's views and triggers never run.
    if dict(database.execute("SELECT name, sql FROM sqlite_master")) != _TABLES.get(version):
        raise DamagedStoreError(folder, f"{FILE_NAME} has unexpected tables")
    if version > 1 and database.execute("SELECT seal FROM store").fetchall() != [(_present_seal(database),)]:
        raise DamagedStoreError(folder, "its parameters or its list of arrays fail their checksum")


def check_pages(database: sqlite3.Connection, folder: Path) -> None:
    """Have SQLite read its whole file."""
    (verdict,) = database.execute("PRAGMA integrity_check(1)").fetchone()
    if verdict != "ok":
        raise DamagedStoreError(folder, f"{FILE_NAME}: {verdict}")


def _present_seal(database: sqlite3.Connection) -> int:
    store = database.execute("SELECT kind, parameters, revision, generation, home FROM store").fetchall()
    arrays = database.execute("SELECT * FROM arrays WHERE owner = ? ORDER BY name", (ENTRIES,)).fetchall()
    return seal_of((store, arrays, database.execute("SELECT count(*) FROM entries").fetchone()))


def _execute_in_turn(database: sqlite3.Connection, statement: str, wait: bool) -> None:
    while True:
        try:
            database.execute(statement).fetchall()
            return
        except sqlite3.OperationalError as error:
            if not wait or _code_of(error) != sqlite3.SQLITE_BUSY:
                raise


def _code_of(error: sqlite3.Error) -> int:
    return getattr(error, "sqlite_errorcode", sqlite3.SQLITE_ERROR) & 0xFF
