"""Finding the entries that a moved picture has left behind."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from functools import cache

from fastimpl.app.files.folders import key_of
from fastimpl.app.notes import note
from fastimpl.app.storage.array_files import checksum_of
from fastimpl.app.storage.origins import is_gone
from fastimpl.app.storage.records import Record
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


def former_selves(snapshot: Snapshot, present: Collection[str]) -> Iterator[tuple[Record, Record]]:
    """Each entry whose file has left, with the entry among the `present` keys that is the same picture.

    An entry of format 1 has no digest, so it is known by its file's size and by its rows.
    """
    records = snapshot.records.all()
    by_size, by_digest = defaultdict(list), {}
    for position, record in enumerate(records):
        if record.origin and record.key in present:
            by_size[record.origin.size].append(position)
            by_digest[record.origin.digest] = record

    @cache
    def by_rows(size: int, names: tuple[str, ...]) -> dict[int, Record]:
        return {
            checksum_of(map(snapshot.arrays_of(position).__getitem__, names)): records[position]
            for position in by_size[size]
        }

    for position, record in enumerate(records):
        origin = record.origin
        if not origin or record.key in present or origin.size not in by_size or not has_left(record):
            continue
        if origin.digest:
            same = by_digest.get(origin.digest)
        else:
            same = by_rows(origin.size, tuple(snapshot.names_in(position))).get(record.checksum)
        if same:
            yield record, same
