"""The pictures of a job, in the order in which they deserve to be kept."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from fastimpl.app.retrieval.auto import source_shape_of
from fastimpl.app.retrieval.index import ImageIndex
from fastimpl.app.storage.origins import holds


@dataclass(frozen=True)
class Entry:
    """A picture of an index."""

    key: str
    position: int
    shape: tuple[int, int]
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


def entries_of(index: ImageIndex) -> list[Entry]:
    """One entry for each file or array, the best first."""
    if not len(index):
        return []
    _, snapshot, collection = index.collection()
    sizes = collection.per_image("size", np.array)
    entries = []
    for position, (key, size) in enumerate(zip(snapshot.keys, sizes, strict=True)):
        picture = key, position, source_shape_of(size), bool(size[2] > 1)
        origin = snapshot.records[position].origin
        if origin is None or not holds(key, origin):
            entries.append(Entry(*picture, None, None, key))
        else:
            status = Path(key).stat()
            identity = (status.st_dev, status.st_ino) if status.st_ino else key
            entries.append(Entry(*picture, status.st_size, origin.digest, identity))
    distinct: dict[object, Entry] = {}
    for entry in sorted(entries, key=lambda entry: entry.merit):
        distinct.setdefault(entry.identity, entry)
    return list(distinct.values())
