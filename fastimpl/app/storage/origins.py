"""The file behind an entry: what tells it from other files, and whether it is still there."""

import hashlib
import io
import os
from pathlib import Path
from typing import NamedTuple

from fastimpl.app.files.decoding import FilePath

_DIGEST_BYTES = 16
_BLOCK_BYTES = 2**20


class Origin(NamedTuple):
    """What is known of the file that an entry describes. `Origin()` is a file that was not looked at."""

    size: int = 0
    """In bytes."""
    modified: int | None = None
    inode: int | None = None
    digest: bytes | None = None
    """Of the file's bytes. Entries of format 1 have none until their files are next seen."""
    mask_digest: bytes | None = None
    """Of the mask file that the description also depends on, if any."""
    depth: int | None = None
    """How many levels above the file lies the root folder, or the drive, in which it was found."""

    @property
    def stamp(self) -> tuple[int, int | None, int | None]:
        """While this stays the same, the file is taken to be unchanged, and is not read."""
        return self.size, self.modified, self.inode

    @property
    def content(self) -> tuple[bytes | None, bytes | None]:
        """Files with the same content have the same description."""
        return self.digest, self.mask_digest

    def describes(self, found: "Origin") -> bool:
        """Whether `found` has the content that was recorded here. With no digest, size and time decide."""
        if self.digest is None:
            return (self.size, self.modified, self.mask_digest) == (
                found.size,
                found.modified,
                found.mask_digest,
            )
        return self.content == found.content


def stamped(path: FilePath) -> Origin:
    """What the file system says of a file, without reading it."""
    status = Path(path).stat()
    return Origin(status.st_size, _wrapped(status.st_mtime_ns), _wrapped(status.st_ino))


def digest_of(path: FilePath) -> bytes:
    # Not `hashlib.file_digest`, which takes longer to clear its buffer than to read a small file.
    digest = hashlib.sha256()
    with io.FileIO(path) as file:
        while block := file.read(_BLOCK_BYTES):
            digest.update(block)
    return digest.digest()[:_DIGEST_BYTES]


def is_gone(path: FilePath) -> bool:
    """A file that we are not allowed to look for, or whose server does not answer, is not gone."""
    try:
        Path(path).stat()
    except OSError as error:
        return isinstance(error, FileNotFoundError | NotADirectoryError)
    return False


def holds(path: FilePath, origin: Origin) -> bool:
    """Whether the file at `path` has the content that `origin` records, as far as that is known."""
    try:
        found = stamped(path)
        if origin.modified is None or found.stamp == origin.stamp:
            return True
        return found.size == origin.size and origin.digest in (None, digest_of(path))
    except OSError:
        return False


def depth_below(folder: Path, roots: set[str]) -> int | None:
    """The `depth` of the files in a folder: to the nearest root or mount point. None outside `roots`."""
    above = [folder, *folder.parents]
    if roots.isdisjoint(map(str, above)):
        return None
    return next(depth for depth, one in enumerate(above, 1) if str(one) in roots or os.path.ismount(one))


def _wrapped(number: int) -> int:
    """SQLite's integers have 64 bits, which the nanoseconds of a date after 2262 do not fit."""
    return (number + 2**63) % 2**64 - 2**63
