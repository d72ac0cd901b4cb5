"""Finding the entries that a moved picture has left behind."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from pathlib import Path

from fastimpl.app.files.folders import key_of
from fastimpl.app.notes import note
from fastimpl.app.storage.origins import Origin, is_gone
from fastimpl.app.storage.records import Record, Records
from fastimpl.app.storage.snapshot import Snapshot


def has_left(record: Record) -> bool:
    """Whether the entry's file is gone, or has moved and left only a link at its old path."""
    return is_gone(record.key) or key_of(record.key) != record.key


def note_gone(keys: Iterable[str], command: str) -> None:
    """Tell the user of stored files that are being shown, but are gone. `command` updates the store."""
    if gone := list(dict.fromkeys(keys)):
        named = ", ".join(gone[:3]) + (f" and {len(gone) - 3:,} more" if len(gone) > 3 else "")
        note(
            f"{len(gone):,} file(s) shown are gone: {named}. Run `morphotex {command}` on their new folder, "
            "or with --drop-missing"
        )


def with_digests(records: Records, found: Mapping[str, Origin]) -> Iterator[tuple[Record, Record]]:
    """Entries of format 1 that have plainly moved to one of the `found` files, each with that file's digest.

    Plainly means with the same name, time and size, where no other entry has that size. The uncompressed
    pictures of one archive may agree in all three.
    """
    digests = {(Path(key).name, origin.size, origin.modified): origin.digest for key, origin in found.items()}
    for position, origin in records.origins(digests={None}).items():
        if records.sizes[origin.size] == 1:
            record = records[position]
            digest = digests.get((Path(record.key).name, origin.size, origin.modified))
            if digest and has_left(record):
                yield record, record._replace(origin=origin._replace(digest=digest))


def former_selves(snapshot: Snapshot, present: Collection[str]) -> Iterator[tuple[Record, Record]]:
    """Each entry whose file has left, with the entry among the `present` keys that is the same picture."""
    records, files = snapshot.records, snapshot.records.origins(keys=present)
    by_digest = {origin.digest: at for at, origin in files.items()}
    by_checksum = {records[at].checksum: at for at in by_digest.values()}
    for position, origin in records.origins(digests={*by_digest, None}).items():
        same = by_digest.get(origin.digest) if origin.digest else by_checksum.get(records[position].checksum)
        if same is None or records.keys[position] in present or not has_left(records[position]):
            continue
        # An entry of format 1 has no digest, so it is known by its rows, and by its size if that is known.
        if origin.digest or (
            origin.size in (0, files[same].size) and _have_equal_rows(snapshot, position, same)
        ):
            yield records[position], records[same]


def _have_equal_rows(snapshot: Snapshot, one: int, other: int) -> bool:
    pairs = ([rows for _, rows in snapshot.rows_in(name, (one, other))] for name in snapshot.opened)
    return all(first.tobytes() == second.tobytes() for first, second in pairs)
