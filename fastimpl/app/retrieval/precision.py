"""How finely an index stores descriptors and frames. Queries are never rounded."""

from functools import cache
from importlib import import_module
from types import ModuleType
from typing import Any, Protocol

import numpy as np

from fastimpl.app.backends import package_of
from fastimpl.app.retrieval.method import DESCRIPTORS, Description
from refimpl._common.arrays import Uint8s
from refimpl._common.checks import checked_integer
from refimpl.extensions.inverted_file.candidates import Levels

# For each kind of features, runs of (values, lowest level, step between its 16 levels). These leave close to
# the least squared error on photographs, and keep the 128 of a patch with no colour exact.
DEFAULT_LEVELS = {"auto": [[64, 48, 9], [16, 30, 14]]}

_FRAMES = "frames"


class Precision(Protocol):
    """Turns what a method gives into what is stored, and back. Picklable."""

    @property
    def levels(self) -> Levels:
        """Those with which descriptors are packed, if they are."""

    def stored(self, description: Description) -> Description: ...

    def restored(self, arrays: Description) -> Description: ...

    def descriptors(self, stored_rows: Uint8s) -> Uint8s:
        """`restored`, for rows of descriptors alone."""


def precision_of(levels: Any, backend: str) -> Precision:
    """From the stored parameter, which format 1 lacks."""
    return Full() if levels is None else Compact(levels, backend)


class Full:
    """Stores every array as it is."""

    levels = None

    def stored(self, description: Description) -> Description:
        return description

    def restored(self, arrays: Description) -> Description:
        return arrays

    def descriptors(self, stored_rows: Uint8s) -> Uint8s:
        return stored_rows


class Compact:
    """Stores a descriptor's values in 4 bits each, and a frame in 8 bytes."""

    def __init__(self, levels: list[list[int]], backend: str) -> None:
        self._backend = backend
        columns = []
        for count, lowest, step in levels:
            checked_integer(lowest, "the lowest level", 0, 255 - 15 * checked_integer(step, "a step", 1, 17))
            columns += [(lowest, step)] * checked_integer(count, "a count of values", 1, 4096)
        lowest_levels, steps = np.array(columns, np.uint8).T.copy()
        self.levels = lowest_levels, steps

    def stored(self, description: Description) -> Description:
        packing = _packing(self._backend)
        return {
            **description,
            DESCRIPTORS: packing.packed_values(description[DESCRIPTORS], *self.levels),
            _FRAMES: packing.packed_frames(description[_FRAMES]),
        }

    def restored(self, arrays: Description) -> Description:
        frames = _packing(self._backend).unpacked_frames(arrays[_FRAMES])
        return {**arrays, DESCRIPTORS: self.descriptors(arrays[DESCRIPTORS]), _FRAMES: frames}

    def descriptors(self, stored_rows: Uint8s) -> Uint8s:
        return _packing(self._backend).unpacked_values(stored_rows, *self.levels)


@cache
def _packing(backend: str) -> ModuleType:
    return import_module(f"{package_of(backend).__name__}.extensions.inverted_file.packing")
