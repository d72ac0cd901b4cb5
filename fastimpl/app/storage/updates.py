"""Bringing a store up to date with files, in small commits, so that a rerun carries on after a kill.

A file is known by its stamp, which needs no reading, and otherwise by the digest of its bytes. Only a picture
that the store has never seen is described.
"""

import os
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

from fastimpl.app.batches import results_or_failures
from fastimpl.app.failures import Failure, explained
from fastimpl.app.files.decoding import FilePath
from fastimpl.app.files.folders import key_of
from fastimpl.app.files.images import Source, is_path
from fastimpl.app.storage.moves import former_selves, has_left, with_digests
from fastimpl.app.storage.origins import Origin, depth_below, digest_of, stamped
from fastimpl.app.storage.records import Record
from fastimpl.app.storage.snapshot import Snapshot
from fastimpl.app.storage.store import Entry, Store
from refimpl._common.arrays import Array

if TYPE_CHECKING:
    from distributed import Client

Progress: TypeAlias = Callable[[str, int], AbstractContextManager[Callable[[], None]]]
Describe: TypeAlias = Callable[..., Mapping[str, Array]]

_COMMIT_SECONDS = 1.0
_COMMIT_BYTES = 64 * 2**20


@dataclass(frozen=True)
class Wanted:
    """An image that the store should hold. A file's key is its `key_of`."""

    key: str
    source: Source
    label: str | None = None
    """None keeps the label that the picture has, wherever it has moved."""
    mask: FilePath | None = None
    """A second file that the description depends on."""


@dataclass
class Changes:
    """How many images an update `added`, `refreshed`, found `moved` and `skipped`, and what failed."""

    added: int = 0
    refreshed: int = 0
    skipped: int = 0
    moved: int = 0
    failures: list[str] = field(default_factory=list)


def no_progress(description: str, total: int) -> AbstractContextManager[Callable[[], None]]:
    return nullcontext(lambda: None)


def bring_up_to_date(
    store: Store,
    wanted: Iterable[Wanted],
    describe: Describe,
    client: "Client | None" = None,
    progress: Progress = no_progress,
    *,
    roots: Iterable[FilePath] = (),
) -> Changes:
    """Follow files that have moved, and describe those that are new, changed, outdated or damaged.

    An image that fails keeps the entry that it had.

    Parameters
    ----------
    describe : callable
        Gives an image's arrays, as `describe(source)`, or `describe(source, mask)` if it has a mask.
    roots : paths
        The folders in which the files were found. `missing_keys` refuses to drop a whole one.
    """
    images = list({image.key: image for image in wanted}.values())
    update = _Update(store, {image.key for image in images})
    pending = update.stamp(images, roots)
    pending = update.add_digests(pending, progress)
    pending = update.reuse_rows(pending)
    update.describe(pending, describe, client, progress)
    update.drop_former_selves()
    changes = Changes(**Counter(update.outcomes.values()), failures=update.failures)
    if changes.refreshed or changes.moved:
        store.compact()
    return changes


class _Pending(NamedTuple):
    image: Wanted
    origin: Origin | None


class _Masked(NamedTuple):
    source: str
    mask: str


class _Update:
    """The steps of `bring_up_to_date`. Each deals with the images that it can, and returns the others."""

    def __init__(self, store: Store, keys: set[str]) -> None:
        self.outcomes: dict[str, str] = {}
        self.failures: list[str] = []
        self._store = store
        self._digests: set[bytes | None] = {None}  # of the files seen; None stands for any in format 1
        store.settle()
        self._state: object = None
        self._before = self._present().records
        self._drop_lost_rows(keys)

    def stamp(self, images: list[Wanted], roots: Iterable[FilePath]) -> list[_Pending]:
        """Files are stamped before they are read, so one that changes meanwhile is refreshed next time."""
        depth_in = cache(partial(depth_below, roots=set(map(key_of, roots))))
        pending = []
        for image in images:
            try:
                origin = stamped(image.source) if isinstance(image.source, str | os.PathLike) else None
                if origin:
                    mask_digest = None if image.mask is None else digest_of(image.mask)
                    origin = origin._replace(mask_digest=mask_digest, depth=depth_in(Path(image.key).parent))
                pending.append(_Pending(image, origin))
            except OSError as error:
                self.failures.append(explained(error))
        return pending

    def add_digests(self, pending: list[_Pending], progress: Progress) -> list[_Pending]:
        """Read the files that may be stored already, going by their size, unless their stamps say so."""
        origins = {image.key: origin for image, origin in pending if origin}
        unread = []
        for key, origin in origins.items():
            old = self._before.get(key)
            if old and old.intact and old.origin and old.origin.digest and old.origin.stamp == origin.stamp:
                origins[key] = origin._replace(digest=old.origin.digest)
            elif origin.size in self._before.sizes:
                unread.append(key)
        with (progress if unread else no_progress)("Recognising", len(unread)) as advance:
            for key, digest in zip(unread, results_or_failures(digest_of, unread), strict=True):
                advance()
                if not isinstance(digest, Failure):  # else describing will fail too, and say why
                    origins[key] = origins[key]._replace(digest=digest)
        self._store.amend(list(with_digests(self._before, {key: origins[key] for key in unread})))
        return [_Pending(image, origins.get(image.key)) for image, _ in pending]

    def reuse_rows(self, pending: list[_Pending]) -> list[_Pending]:
        """Deal with the files that are unchanged, have moved, or are copies of stored ones."""
        snapshot = self._present()
        keys = {image.key for image, _ in pending}
        digests = {origin.digest for _, origin in pending if origin and origin.digest}
        own, by_content, vacated = {}, {}, defaultdict(list)
        for position, record, known in _reusable(snapshot, keys, digests):
            own[record.key], by_content[known.content] = (record, known), position
            if record.key not in keys and has_left(record):
                vacated[known.content].append(record)
        self._digests |= digests
        amendments, copies, rest = [], [], []
        for image, origin in pending:
            if not (origin and origin.digest):
                rest.append(_Pending(image, origin))
            elif image.key in own and own[image.key][1].describes(origin):
                old, known = own[image.key]
                depth = (
                    max(origin.depth or 0, known.depth or 0) or None
                )  # the widest root that it was seen in
                amendments.append((old, _relinked(old, image, origin._replace(depth=depth))))
                self.outcomes[image.key] = "skipped" if image.label in (None, old.label) else "refreshed"
            elif vacated[origin.content]:
                old = vacated[origin.content].pop()
                amendments.append((old, _relinked(old, image, origin)))
                self.outcomes[image.key] = "moved"
            elif origin.content in by_content:
                copies.append((image, origin, by_content[origin.content]))
            else:
                rest.append(_Pending(image, origin))
        self._store.amend([(old, new) for old, new in amendments if new != old])
        self._put(self._entry(image, origin, snapshot.arrays_of(at)) for image, origin, at in copies)
        return rest

    def describe(
        self, pending: list[_Pending], describe: Describe, client: "Client | None", progress: Progress
    ) -> None:
        def entries(advance: Callable[[], None]) -> Iterator[Entry]:
            tasks = [
                image.source if image.mask is None else _Masked(image.key, key_of(image.mask))
                for image, _ in pending
            ]
            results = results_or_failures(partial(_digest_and_arrays, describe), tasks, client)
            for (image, origin), result in zip(pending, results, strict=True):
                advance()
                if isinstance(result, Failure):
                    named = is_path(image.source) and image.mask is None
                    self.failures.append(result.message if named else f"{image.key}: {result.message}")
                else:
                    self._digests.add(result[0])
                    yield self._entry(image, origin and origin._replace(digest=result[0]), result[1])

        with progress("Describing", len(pending)) as advance:
            self._put(entries(advance))

    def drop_former_selves(self) -> None:
        """Forget entries whose files are gone, where the same picture is now stored at another path."""
        # Reading the whole catalogue again costs more than describing a picture, and is seldom needed.
        alike = self._before.origins(digests=self._digests)
        if all(self._before.keys[position] in self.outcomes for position in alike):
            return
        amendments: dict[Record, Record | None] = {}
        for former, present in former_selves(self._present(), self.outcomes):
            amendments[former] = None
            if present.label is None and former.label and former.intact:
                amendments[present] = present._replace(label=former.label)
            self.outcomes[present.key] = "moved"
        self._store.amend(list(amendments.items()))

    def _drop_lost_rows(self, keys: set[str]) -> None:
        """Nothing can be added to a file that was cut short. It is replaced if `keys` make up its loss."""
        snapshot = self._present()
        if lost := [at for at in sorted(snapshot.misplaced) if snapshot.keys[at] not in keys]:
            raise snapshot.damage(lost)
        self._store.remove(snapshot.keys[at] for at in snapshot.misplaced)
        if self._present().needs_compacting():
            self._store.compact()

    def _present(self) -> Snapshot:
        if (state := self._store.state()) != self._state:
            self._state, self._snapshot = state, self._store.snapshot(for_mending=True)
        return self._snapshot

    def _entry(self, image: Wanted, origin: Origin | None, arrays: Mapping[str, Array]) -> Entry:
        old = self._before.get(image.key)
        self.outcomes[image.key] = "refreshed" if old else "added"
        return Entry(image.key, image.label or (old.label if old and old.intact else None), arrays, origin)

    def _put(self, entries: Iterable[Entry]) -> None:
        batch, batch_bytes, deadline = [], 0, time.monotonic() + _COMMIT_SECONDS
        for entry in entries:
            batch.append(entry)
            batch_bytes += sum(array.nbytes for array in entry.arrays.values())
            if batch_bytes > _COMMIT_BYTES or time.monotonic() > deadline:
                self._store.put(batch)
                batch, batch_bytes, deadline = [], 0, time.monotonic() + _COMMIT_SECONDS
        self._store.put(batch)


def _reusable(snapshot: Snapshot, keys: set[str], digests: set[bytes]) -> list[tuple[int, Record, Origin]]:
    """The entries of files with one of these keys or digests, unless they are outdated or damaged."""
    found = [
        (position, snapshot.records[position], origin)
        for position, origin in snapshot.records.origins(keys, digests).items()
    ]
    damaged = set(snapshot.damaged(position for position, _, _ in found))
    return [(at, record, origin) for at, record, origin in found if not (at in damaged or record.outdated)]


def _relinked(record: Record, image: Wanted, origin: Origin) -> Record:
    """The record of `image`, on the rows of an older one."""
    return record._replace(key=image.key, label=image.label or record.label, origin=origin)


def _digest_and_arrays(
    describe: Describe, task: Source | _Masked
) -> tuple[bytes | None, Mapping[str, Array]]:
    source, *mask = task if isinstance(task, _Masked) else (task,)
    return digest_of(source) if isinstance(source, str | os.PathLike) else None, describe(source, *mask)
