"""Bringing a store up to date with files, in small commits, so that a rerun carries on after a kill."""

import os
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

from fastimpl.app.batches import Failure, described
from fastimpl.app.files.decoding import FilePath
from fastimpl.app.files.folders import key_of
from fastimpl.app.files.images import Source
from fastimpl.app.storage.store import Entry, Store
from refimpl._common.arrays import Array

if TYPE_CHECKING:
    from distributed import Client

Progress: TypeAlias = Callable[[str, int], AbstractContextManager[Callable[[], None]]]

_COMMIT_SECONDS = 1.0
_COMMIT_BYTES = 64 * 2**20


@dataclass(frozen=True)
class Wanted:
    """An image that the store should hold. A file's key is its `key_of`."""

    key: str
    source: Source
    label: str | None = None


@dataclass
class Changes:
    added: int = 0
    refreshed: int = 0
    skipped: int = 0
    failures: list[str] = field(default_factory=list)


def no_progress(description: str, total: int) -> AbstractContextManager[Callable[[], None]]:
    return nullcontext(lambda: None)


def bring_up_to_date(
    store: Store,
    wanted: Iterable[Wanted],
    describe: Callable[[Source], Mapping[str, Array]],
    client: "Client | None" = None,
    progress: Progress = no_progress,
) -> Changes:
    """Describe and store what is new or changed. An image that fails keeps the entry that it had."""
    stored = store.stamps()
    changes = Changes()
    due = []
    for image in {image.key: image for image in wanted}.values():
        # Stamped before it is read, so that a file that changes meanwhile is refreshed next time.
        stamp = _stamp_of(image.source)
        if stamp is not None and stored.get(image.key) == (image.label, stamp):
            changes.skipped += 1
        else:
            due.append((image, stamp))
    batch: list[Entry] = []
    batch_bytes, deadline = 0, time.monotonic() + _COMMIT_SECONDS
    with progress("Describing", len(due)) as advance:
        results = described(describe, [image.source for image, _ in due], client)
        for (image, stamp), arrays in zip(due, results, strict=True):
            advance()
            if isinstance(arrays, Failure):
                named = isinstance(image.source, str | os.PathLike)
                changes.failures.append(arrays.message if named else f"{image.key}: {arrays.message}")
                continue
            changes.refreshed += image.key in stored
            changes.added += image.key not in stored
            batch.append(Entry(image.key, image.label, arrays, stamp))
            batch_bytes += sum(array.nbytes for array in arrays.values())
            if batch_bytes > _COMMIT_BYTES or time.monotonic() > deadline:
                store.put(batch)
                batch, batch_bytes, deadline = [], 0, time.monotonic() + _COMMIT_SECONDS
    store.put(batch)
    if changes.refreshed:
        store.compact()
    return changes


def keys_matching(store: Store, targets: Sequence[FilePath]) -> list[str]:
    """The keys that are named, or are files given, or lie below folders given. None need still exist."""
    stored = store.stamps()
    keys: dict[str, None] = {}
    for target in targets:
        path = key_of(target)
        matches = [key for key in (os.fspath(target), path) if key in stored][:1]
        matches = matches or [key for key in stored if key.startswith(path.rstrip(os.sep) + os.sep)]
        if not matches:
            raise ValueError(f"{target}: not among the entries of {store.folder}")
        keys |= dict.fromkeys(matches)
    return list(keys)


def missing_keys(store: Store) -> list[str]:
    """The entries whose files are gone."""
    return [key for key, (_, stamp) in store.stamps().items() if stamp and not Path(key).exists()]


def _stamp_of(source: Source) -> tuple[int, int] | None:
    if not isinstance(source, str | os.PathLike):
        return None
    try:
        status = Path(source).stat()
    except OSError:
        return None  # describing it will fail too, and say why
    return status.st_size, status.st_mtime_ns
