"""Files of bare array rows. Rows are only ever appended, and the catalogue says how many of them count."""

import json
import math
import mmap
import os
import re
import resource
import secrets
import sqlite3
import weakref
import zlib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path

import numpy as np

from fastimpl.app.storage.catalogue import DamagedStoreError, reading
from refimpl._common.arrays import Array, Int64s

FILE_PATTERN = re.compile(r"rows-[0-9a-f]{16}\.bin")
WINDOW_BYTES = 32 * 2**20

_MOST_BYTES_MAPPED_AT_ONCE = 256 * 2**20
_MOST_BYTES_MAPPED_UNDER_A_CAP = 96 * 2**20
_ROWS_READ_BEFORE_MAPPING = 2**18  # about two queries' worth

_DTYPE_PATTERN = re.compile(r"[<|][biufU]\d+")


def checksum_of(arrays: Iterable[Array], checksum: int = 0) -> int:
    """CRC-32 of the arrays' bytes, one after another, carrying on from `checksum`."""
    for array in arrays:
        checksum = zlib.crc32(np.ascontiguousarray(array).data, checksum)
    return checksum


@dataclass(frozen=True)
class ArrayFile:
    """Where an array is stored. It is small and picklable, so a worker can open the array itself."""

    path: Path
    dtype: np.dtype
    shape: tuple[int, ...]

    @classmethod
    def new(cls, folder: Path, dtype: np.dtype, row_shape: tuple[int, ...]) -> "ArrayFile":
        """A file with no rows yet, under a name that no reader has seen."""
        if not _DTYPE_PATTERN.fullmatch(dtype.str):
            raise TypeError(f"a store holds little-endian numbers and text, not {dtype}")
        return cls(folder / f"rows-{secrets.token_hex(8)}.bin", dtype, (0, *row_shape))

    @property
    def size(self) -> int:
        return math.prod(self.shape) * self.dtype.itemsize

    def cut_short(self) -> DamagedStoreError:
        return DamagedStoreError(self.path.parent, f"{self.path.name} is missing or cut short")

    def appended(self, blocks: Iterable[Array]) -> "ArrayFile":
        """Put rows safely on disk after the counted ones, over whatever a killed writer left there."""
        if not OpenArray(self).is_complete:
            raise self.cut_short()
        rows = self.shape[0]
        # A link in a stranger's store must not lead a write to some other file.
        descriptor = os.open(self.path, os.O_WRONLY | os.O_CREAT | os.O_NOFOLLOW, 0o666)
        with os.fdopen(descriptor, "wb") as file:
            file.truncate(self.size)
            file.seek(self.size)
            for block in blocks:
                if (block.dtype, block.shape[1:]) != (self.dtype, self.shape[1:]):
                    raise ValueError(
                        f"{self.path.parent}: rows of {block.dtype}{block.shape[1:]} do not fit the stored "
                        f"{self.dtype}{self.shape[1:]}"
                    )
                file.write(np.ascontiguousarray(block).data)
                rows += len(block)
            file.flush()
            os.fsync(descriptor)
        return replace(self, shape=(rows, *self.shape[1:]))


class OpenArray:
    """Reads a stored array, even after a writer has deleted its file. It takes no memory until then."""

    def __init__(self, source: ArrayFile) -> None:
        self.source, self.dtype, self.shape = source, source.dtype, source.shape
        self.row_size = math.prod(self.shape[1:]) * self.dtype.itemsize
        self.window_rows = max(1, WINDOW_BYTES // max(1, self.row_size))
        self._descriptor = -1
        self._rows_taken = 0
        with suppress(FileNotFoundError):
            # Without O_NONBLOCK, a pipe in a stranger's store would hang the call.
            self._descriptor = os.open(source.path, os.O_RDONLY | os.O_NONBLOCK)
            weakref.finalize(self, os.close, self._descriptor)

    @property
    def is_complete(self) -> bool:
        return self._size_on_disk() >= self.source.size

    @property
    def rows_present(self) -> int:
        """All the rows, unless the file is missing or cut short."""
        return self.shape[0] if self.is_complete else self._size_on_disk() // self.row_size

    def __reduce__(self) -> tuple[type["OpenArray"], tuple[ArrayFile]]:
        """Another process opens the file for itself."""
        return OpenArray, (self.source,)

    @cached_property
    def mapped(self) -> Array:
        """The whole array, read as it is used. It stays mapped, so a page is faulted in only once."""
        return self._mapped(0, self.shape)

    def view(self, start: int, stop: int) -> Array:
        """Rows that will be wanted again: part of `mapped`, unless the address space is capped."""
        return self.window(start, stop) if _is_address_space_capped() else self.mapped[start:stop]

    def is_worth_mapping(self, scattered_rows: int) -> bool:
        """To read so many more rows. Mapping a large file pays only in a program that keeps coming back."""
        self._rows_taken += scattered_rows
        if _is_address_space_capped():
            return self.source.size <= _MOST_BYTES_MAPPED_UNDER_A_CAP
        return self.source.size <= _MOST_BYTES_MAPPED_AT_ONCE or self._rows_taken > _ROWS_READ_BEFORE_MAPPING

    def read_each(self, rows: Int64s) -> Array:
        read = partial(os.pread, self._descriptor, self.row_size)
        content = b"".join(map(read, (rows * self.row_size).tolist()))
        if len(content) < len(rows) * self.row_size:
            raise self.source.cut_short()
        return np.frombuffer(content, self.dtype).reshape(len(rows), *self.shape[1:])

    def read(self, start: int, stop: int) -> Array:
        """A copy of some rows, which for a few is quicker than mapping them."""
        rows = np.empty((stop - start, *self.shape[1:]), self.dtype)
        if rows.size and os.preadv(self._descriptor, [rows.data], start * self.row_size) < rows.nbytes:
            return self.window(start, stop).copy()  # one call reads 2 GB at most; or the file is cut short
        return rows

    def window(self, start: int, stop: int) -> Array:
        """Rows mapped read-only. They are read as they are used, and unmapped when the result is dropped."""
        if not 0 <= start <= stop <= self.shape[0]:
            raise DamagedStoreError(self.source.path.parent, f"{self.source.path.name} has no row {stop - 1}")
        return self._mapped(int(start) * self.row_size, (int(stop - start), *self.shape[1:]))

    def windows(self) -> Iterator[Array]:
        if not self.shape:
            yield self.mapped
            return
        for start in range(0, self.shape[0], self.window_rows):
            yield self.window(start, min(self.shape[0], start + self.window_rows))

    def _size_on_disk(self) -> int:
        return os.fstat(self._descriptor).st_size if self._descriptor >= 0 else 0

    def _mapped(self, offset: int, shape: tuple[int, ...]) -> Array:
        size, slack = math.prod(shape) * self.dtype.itemsize, offset % mmap.ALLOCATIONGRANULARITY
        if size == 0:
            return np.empty(shape, self.dtype)
        if offset + size > self._size_on_disk():
            raise self.source.cut_short()
        pages = mmap.mmap(self._descriptor, slack + size, access=mmap.ACCESS_READ, offset=offset - slack)
        return np.ndarray(shape, self.dtype, pages, slack)


def _is_address_space_capped() -> bool:
    """As by `ulimit -v`. Otherwise a file of any size can be mapped, however little memory there is."""
    return resource.getrlimit(resource.RLIMIT_AS)[0] != resource.RLIM_INFINITY


def listed(database: sqlite3.Connection, folder: Path, owner: str) -> dict[str, ArrayFile]:
    """The catalogue's arrays for one owner, in name order."""
    files = {}
    query = "SELECT name, file, dtype, shape FROM arrays WHERE owner = ? ORDER BY name"
    for name, file, dtype, sides in database.execute(query, (owner,)):
        with reading(folder):
            shape = tuple(json.loads(sides))
            whole = all(isinstance(side, int) and side >= 0 for side in shape)
            if not (whole and FILE_PATTERN.fullmatch(file) and _DTYPE_PATTERN.fullmatch(dtype)):
                raise ValueError(f"the record of array {name} is not valid")
            files[name] = ArrayFile(folder / file, np.dtype(dtype), shape)
    return files


def record(database: sqlite3.Connection, folder: Path, owner: str, files: dict[str, ArrayFile]) -> None:
    """Make these the owner's arrays, once the transaction commits."""
    # The names of new files must reach the disk before the catalogue refers to them.
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
    database.execute("DELETE FROM arrays WHERE owner = ?", (owner,))
    database.executemany(
        "INSERT INTO arrays VALUES (?, ?, ?, ?, ?)",
        [
            (owner, name, file.path.name, file.dtype.str, json.dumps(file.shape))
            for name, file in files.items()
        ],
    )
