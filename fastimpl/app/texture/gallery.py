"""Examples kept in a store, with the fitted model beside them so that classifying starts at once."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

import fastimpl
from fastimpl.app.files.decoding import FilePath
from fastimpl.app.files.eight_bits import Scale, shared_scale
from fastimpl.app.files.folders import key_of
from fastimpl.app.files.images import Source, reading_for
from fastimpl.app.files.masks import Masked, find_masks
from fastimpl.app.storage.catalogue import reading
from fastimpl.app.storage.origins import Origin, is_gone
from fastimpl.app.storage.records import Record
from fastimpl.app.storage.snapshot import Snapshot
from fastimpl.app.storage.store import Entry, Store
from fastimpl.app.storage.updates import Changes, Progress, Wanted, bring_up_to_date, no_progress
from fastimpl.app.texture.examples import Examples
from fastimpl.app.texture.model import Model
from fastimpl.app.texture.settings import CHAIN_OPTIONS, FEATURE_OPTIONS, Settings, asked_reading
from refimpl._common.arrays import Array

if TYPE_CHECKING:
    from distributed import Client

KIND = "gallery"
_ROWS, _MODEL = "descriptions", "model"
_WAITING_SCALE = "waiting_scale"


class Gallery:
    """Opens a gallery. Options for the classifier override the stored ones; those for features must agree."""

    def __init__(self, path: FilePath, options: Mapping[str, Any], backend: str) -> None:
        self.store = Store(path, KIND)
        self.backend = backend
        with reading(self.store.folder):
            self._stored = Settings.recorded(self.store.parameters)
        self._refuse(self._stored.conflicts(options, FEATURE_OPTIONS))
        of_queries = self._stored.reading.for_queries(asked_reading(options))
        self.settings = replace(self._stored.with_chain(options), reading=of_queries)

    @classmethod
    def for_enrolling(cls, path: FilePath, options: Mapping[str, Any], backend: str, count: int) -> "Gallery":
        """Creates the gallery if it is to get `count` examples. Options must agree with an existing one."""
        if count and not Store.exists(path):
            settings = Settings.chosen(**options)
            settings.check_example_count(count)
            Store.open_or_create(path, KIND, settings.record())
        gallery = cls(path, {name: options.get(name) for name in FEATURE_OPTIONS}, backend)
        gallery._refuse(gallery._stored.conflicts(options, CHAIN_OPTIONS))
        gallery._refuse(gallery._stored.reading.conflicts(asked_reading(options)))
        return gallery

    @classmethod
    def save(
        cls, path: FilePath, settings: Settings, model: Model, examples: Examples, label_type: str
    ) -> None:
        """Make the gallery hold these examples and no others."""
        parameters = settings.record() | {"label_type": label_type}
        store = Store.open_or_create(path, KIND, parameters)
        rows = zip(examples.names, examples.labels, examples.descriptions, strict=True)
        entries = [
            Entry(name, label, {_ROWS: one[None]}, Origin() if Path(name).is_absolute() else None)
            for name, label, one in rows
        ]
        snapshot = store.rewrite(parameters, entries)
        _keep_model(store, snapshot, model)

    def enroll(
        self,
        paths: Sequence[FilePath],
        labels: Sequence[str],
        client: "Client | None" = None,
        progress: Progress = no_progress,
        roots: Sequence[FilePath] = (),
        masks: FilePath | None = None,
    ) -> Changes:
        wanted = list(map(Wanted, map(key_of, paths), paths, labels, find_masks(paths, masks)))
        if masks is None:
            self._refuse_to_unmask(wanted)
        self.settings.check_example_count(len({image.key for image in wanted}.union(self.store.labels())))
        self._fit_grey_scale(wanted, client)
        outdated = [one.key for one in self.store.records() if one.outdated and _file_of(one)]
        wanted = [*(Wanted(key, key) for key in outdated), *wanted]  # of two with one key, the later counts
        describe = partial(_rows_of, self.settings, self.backend)
        return bring_up_to_date(self.store, wanted, describe, client, progress, roots=roots)

    def keys_of(self, classes: Sequence[str]) -> list[str]:
        label_of = self.store.labels()
        if absent := [name for name in classes if name not in label_of.values()]:
            raise ValueError(f"{self.store.folder}: the gallery has no class {', '.join(absent)}")
        return [key for key, label in label_of.items() if label in classes]

    def remove(self, keys: Sequence[str]) -> int:
        if not keys:
            return 0
        removed = self.store.remove(keys)
        self.store.compact()
        return removed

    def refit(self) -> None:
        """Store the model for the present examples, unless it is there or they are too few."""
        snapshot = self.store.snapshot()
        if len(set(snapshot.labels)) > 1 and self._kept_model(snapshot) is None:
            _keep_model(self.store, snapshot, self.model(snapshot))

    def model(self, snapshot: Snapshot) -> Model:
        return self._kept_model(snapshot) or self.settings.fitted(self.examples(snapshot), self.backend)

    def examples(self, snapshot: Snapshot) -> Examples:
        with reading(snapshot.folder):
            numbered = ((at, snapshot.arrays_of(at)[_ROWS][0]) for at in range(len(snapshot)))
            return Examples.gathered(snapshot.keys, self._labels(snapshot), numbered)

    def _labels(self, snapshot: Snapshot) -> list[str]:
        labels = [label for label in snapshot.labels if label is not None]
        with reading(snapshot.folder):
            if len(labels) < len(snapshot):
                raise ValueError("an example has no class")
        return labels

    def _kept_model(self, snapshot: Snapshot) -> Model | None:
        kept = snapshot.derived.get(_MODEL)
        if kept is None or kept.revision != snapshot.revision:
            return None
        model = self.settings.model(sorted(set(self._labels(snapshot))), self.backend)
        with reading(snapshot.folder):
            if kept.details["basis"] != _basis(model) or not kept.is_intact():
                return None
            return model.restore(kept.arrays, kept.details["model"])

    def _fit_grey_scale(self, wanted: Sequence[Wanted], client: "Client | None") -> None:
        """Set the stored scale from the first deep examples, and widen it for later ones that pass it.

        That outdates the earlier examples. While one cannot be read again, the wider scale waits for it.
        """
        ours, stored = self.settings.reading, self.store.labels().keys()
        parameters = dict(self.store.parameters)
        new = [one.source for one in wanted if one.key not in stored]
        found = reading_for(new, replace(ours, scale=None), client).scale
        needed = [found] if found and (ours.scale is None or found.passes(ours.scale)) else []
        if waiting := parameters.pop(_WAITING_SCALE, None):
            with reading(self.store.folder):
                needed.append(Scale(**waiting))
        if not needed:
            return
        scale = shared_scale([ours.scale, *needed] if ours.scale else needed)
        readable = {one.key for one in wanted}.union(filter(None, map(_file_of, self.store.records())))
        if ours.scale is None or stored <= readable:
            self.settings = replace(self.settings, reading=replace(ours, scale=scale))
            parameters["reading"] = self.settings.reading.to_json()
            self.store.set_parameters(parameters, outdated=stored if ours.scale else ())
        elif scale and asdict(scale) != waiting:
            self.store.set_parameters(parameters | {_WAITING_SCALE: asdict(scale)})

    def _refuse_to_unmask(self, wanted: Sequence[Wanted]) -> None:
        masked = {one.key for one in self.store.records() if one.origin and one.origin.mask_digest}
        if keys := masked.intersection(one.key for one in wanted):
            raise ValueError(
                f"{min(keys)}: was enrolled with a mask. Give --masks again, or first --remove the example"
            )

    def _refuse(self, conflicts: list[str]) -> None:
        if conflicts:
            raise ValueError(
                f"{self.store.folder}: the gallery was made with {'; '.join(conflicts)}. "
                "Leave the option out, or make another gallery"
            )


def _file_of(record: Record) -> str | None:
    """The example's file, if it is still there and is all that its description needs."""
    is_enough = record.origin is not None and record.origin.mask_digest is None
    return record.key if is_enough and not is_gone(record.key) else None


def _rows_of(settings: Settings, backend: str, source: Source, mask: str | None = None) -> dict[str, Array]:
    return {_ROWS: settings.describe(Masked(source, mask), backend)[None]}


def _basis(model: Model) -> list[Any]:
    """All that a model depends on besides the rows. NumPy's generator draws the WTA permutations."""
    return [fastimpl.__version__, np.__version__, model.backend, repr(model.chain), list(model.classes)]


def _keep_model(store: Store, snapshot: Snapshot, model: Model) -> None:
    arrays, numbers = model.flattened()
    store.put_derived(_MODEL, snapshot, arrays, {"basis": _basis(model), "model": numbers})
