"""An index as it stood at one commit, with all that its queries share."""

from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from fastimpl.app.files.images import Reading
from fastimpl.app.notes import note
from fastimpl.app.retrieval.features import method_of
from fastimpl.app.retrieval.inverted_file import Segment, is_due, segments_of
from fastimpl.app.retrieval.method import DETAILED, GREY, Description
from fastimpl.app.retrieval.positions import Positions
from fastimpl.app.retrieval.precision import precision_of
from fastimpl.app.retrieval.searcher import Searcher
from fastimpl.app.retrieval.stored import Stored
from fastimpl.app.storage.catalogue import DamagedStoreError, reading
from fastimpl.app.storage.snapshot import Snapshot
from fastimpl.app.storage.store import Store, is_store
from refimpl._common.arrays import Int64s

KIND = "index"

# In a larger index, checking every row would outlast the search, so `ImageIndex.check` does it on request.
_MOST_IMAGES_CHECKED = 1000


class OpenedIndex:
    def __init__(self, path: Path, backend: str) -> None:
        self.store = Store(path, KIND)
        self._path = path
        self._state = self.store.state()
        with reading(self.store.folder):
            self.features: str = self.store.parameters["features"]
            self.method = method_of(self.features, dict(self.store.parameters["method"]), backend)
            self.precision = precision_of(self.store.parameters.get("levels"), backend)
            self.reading = Reading.from_json(self.store.parameters.get("reading"))

    def is_current(self) -> bool:
        """False once the index was written to, deleted or rebuilt, or a link leads to another."""
        is_there = is_store(self._path) and self._path.resolve() == self.store.folder
        return is_there and self.store.state() == self._state

    def check_options(self, features: str | None, method_options: Mapping[str, Any]) -> None:
        stored = {"features": self.features} | self.method.parameters
        for name, asked in {"features": features, **method_options}.items():
            if asked not in (None, stored[name]):
                raise ValueError(
                    f"{self._path}: the index was made with {name.replace('_', ' ')} {stored[name]}, "
                    f"not {asked}. Leave the option out, or make another index"
                )

    def check_reading(self, asked: Reading) -> None:
        if conflicts := self.reading.conflicts(asked):
            raise ValueError(
                f"{self._path}: the index was made with {'; '.join(conflicts)}. "
                "Leave the option out, or make another index"
            )

    @cached_property
    def snapshot(self) -> Snapshot:
        return self.store.snapshot(for_mending=True)

    @cached_property
    def categories(self) -> Int64s:
        """Numbered in the order of their first images. An image without a category is one by itself."""
        numbers: dict[str | int, int] = {}
        names = (image if label is None else label for image, label in enumerate(self.snapshot.labels))
        return np.array([numbers.setdefault(name, len(numbers)) for name in names])

    def collection(self, searcher: Searcher, exact: bool) -> Stored:
        """There must be at least one image."""
        positions, segments = self._searchable
        if not exact and is_due(self.snapshot, segments):
            note(f"{self._path}: the inverted file is not up to date; `morphotex index --check` builds it")
        return Stored(self.snapshot, positions, self.precision, [] if exact else segments, searcher)

    def check_fit(self, query: Description) -> None:
        stored = {name: (file.dtype, file.shape[1:]) for name, file in self.snapshot.opened.items()}
        arrays = {name: array for name, array in query.items() if name != GREY and DETAILED not in name}
        if stored != {
            name: (one.dtype, one.shape[1:]) for name, one in self.precision.stored(arrays).items()
        }:
            raise DamagedStoreError(self.store.folder, "its arrays do not fit its parameters")

    @cached_property
    def _searchable(self) -> tuple[Positions, list[Segment]]:
        self.snapshot.check_layout()
        if len(self.snapshot) < _MOST_IMAGES_CHECKED:
            self.snapshot.check_rows()
        with reading(self.store.folder):
            return Positions(self.snapshot), segments_of(self.snapshot)
