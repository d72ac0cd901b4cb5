"""The pictures of a job, in the order in which they deserve to be kept."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import cast

import numpy as np

from fastimpl.app.files.images import Picture, as_picture
from fastimpl.app.notes import collecting_notes
from fastimpl.app.retrieval.auto import Auto, source_shape_of
from fastimpl.app.retrieval.index import ImageIndex
from fastimpl.app.retrieval.method import Collection, Description, Method
from fastimpl.app.storage.origins import holds
from fastimpl.app.storage.snapshot import Snapshot
from refimpl._common.arrays import Float64s

_SMALL_SIDE = 256  # a JPEG is quickest to decode at a fraction of its size


@dataclass(frozen=True)
class Entry:
    """A picture of an index."""

    key: str
    position: int
    shape: tuple[int, int]
    """Of a picture that was reduced, to within a few pixels."""
    is_reduced: bool
    size: int | None
    """In bytes. None unless the picture is a file that is still as it was described."""
    digest: bytes | None
    identity: object
    """The same for all the paths to one file."""

    @property
    def has_file(self) -> bool:
        return self.size is not None

    @property
    def merit(self) -> tuple[bool, int, int, int, str]:
        """Sorts the best first: most pixels, then most bytes, then "a.jpg" before "a (copy).jpg"."""
        name_length = len(Path(self.key).name)
        return not self.has_file, -self.shape[0] * self.shape[1], -(self.size or 0), name_length, self.key


class Library:
    """An index as it stood when it was first looked at. A worker that is sent one opens it again."""

    def __init__(self, index: ImageIndex) -> None:
        if index.features != "auto":
            raise ValueError(
                f"{index.path}: duplicates need an index with auto features, not {index.features}"
            )
        self._index = index
        self.reading = index.reading
        self._exact_shapes: dict[Entry, tuple[int, int] | None] = {}

    def __reduce__(self) -> tuple[type, tuple[ImageIndex]]:
        return Library, (self._index,)

    @property
    def method(self) -> Auto:
        return cast(Auto, self._opened[0])

    @property
    def collection(self) -> Collection:
        return self._opened[2]

    def entries(self) -> list[Entry]:
        """One for each file or array, the best first."""
        if not len(self._index):
            return []
        sizes = self.collection.per_image("size", np.array)
        distinct: dict[object, Entry] = {}
        for entry in sorted(map(self._entry, range(len(sizes)), sizes), key=lambda entry: entry.merit):
            distinct.setdefault(entry.identity, entry)
        return list(distinct.values())

    def arrays_of(self, entry: Entry) -> Description:
        """Its description."""
        if self._opened[1].keys[entry.position : entry.position + 1] != [entry.key]:
            raise ValueError(f"{self._index.path}: the index changed during the search for duplicates")
        return self.collection.arrays_of(entry.position)

    def picture_of(self, entry: Entry, longest_side: int, colour: bool = False) -> Picture:
        """Read its file again."""
        with collecting_notes():  # describing it has given them already
            picture = as_picture(entry.key, longest_side, colour, self.reading)
        self._exact_shapes[entry] = picture.source_shape
        return picture

    def exact_shape(self, entry: Entry) -> tuple[int, int] | None:
        """The rows and columns of its file, which has usually been read already."""
        return self._exact_shapes.get(entry) or self.picture_of(entry, _SMALL_SIDE).source_shape

    def _entry(self, position: int, size: Float64s) -> Entry:
        record = self._opened[1].records[position]
        picture = record.key, position, source_shape_of(size), bool(size[2] > 1)
        if record.origin is None or not holds(record.key, record.origin):
            return Entry(*picture, None, None, record.key)
        status = Path(record.key).stat()
        identity = (status.st_dev, status.st_ino) if status.st_ino else record.key
        return Entry(*picture, status.st_size, record.origin.digest, identity)

    @cached_property
    def _opened(self) -> tuple[Method, Snapshot, Collection]:
        return self._index.collection()
