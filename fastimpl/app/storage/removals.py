"""Choosing the entries to forget, in ways that a slip or an absent drive cannot turn into all of them."""

import os
from collections.abc import Sequence
from pathlib import Path

from fastimpl.app.files.decoding import FilePath
from fastimpl.app.files.folders import key_of
from fastimpl.app.storage.origins import is_gone
from fastimpl.app.storage.records import Record
from fastimpl.app.storage.store import Store


def keys_matching(store: Store, targets: Sequence[FilePath]) -> list[str]:
    """The keys that are named, or are files given, or lie below folders given. None need still exist."""
    stored = store.labels()
    keys: dict[str, None] = {}
    for target in targets:
        # An unset shell variable gives "" or "/", which would otherwise stand for everything.
        if not os.fspath(target).strip(os.sep) and target not in stored:
            raise ValueError(f"{os.fspath(target)!r} names no picture or folder to remove")
        path = key_of(target)
        matches = [key for key in (os.fspath(target), path) if key in stored][:1]
        matches = matches or [key for key in stored if key.startswith(path + os.sep)]
        if not matches:
            raise ValueError(f"{target}: not among the entries of {store.folder}")
        keys |= dict.fromkeys(matches)
    return list(keys)


def missing_keys(store: Store) -> list[str]:
    """The entries whose files are gone. Raises if a whole root folder is, as when a drive is unplugged."""
    missing = [record for record in store.records() if record.origin and is_gone(record.key)]
    for root in sorted(set(map(_root_of, missing))):
        if not root.is_dir() or all(one.name[0] == "." or one == store.folder for one in root.iterdir()):
            raise ValueError(
                f"{root}: this whole folder is absent or empty, as when a drive is unplugged, so no missing "
                "picture was dropped. To forget its pictures all the same, name it with --remove"
            )
    return [record.key for record in missing]


def _root_of(record: Record) -> Path:
    """The folder in which the file was found. If none was recorded, its own, or the one above its class."""
    above = Path(record.key).parents
    depth = (record.origin and record.origin.depth) or (2 if above[0].name == record.label else 1)
    return above[min(depth, len(above)) - 1]
