"""How finely an index stores descriptors and frames. Queries are never rounded."""

from typing import Any, Protocol

import numpy as np

from fastimpl.app.retrieval.method import DESCRIPTORS, Description
from refimpl._common.arrays import Float32s, Uint8s
from refimpl._common.checks import checked_integer

# For each kind of features, runs of (values, lowest level, step between its 16 levels). These leave close to
# the least squared error on photographs, and keep the 128 of a patch with no colour exact.
DEFAULT_LEVELS = {"auto": [[64, 48, 9], [16, 30, 14]]}

_FRAMES = "frames"
_CENTRE_STEP = 0.25  # pixels, so that 14 bits reach across the largest working picture
_FINEST_AXIS_STEP = 2.0**-5


class Precision(Protocol):
    """Turns what a method gives into what is stored, and back. Picklable."""

    def stored(self, description: Description) -> Description: ...

    def restored(self, arrays: Description) -> Description: ...

    def descriptors(self, stored_rows: Uint8s) -> Uint8s:
        """`restored`, for rows of descriptors alone."""


def precision_of(levels: Any) -> Precision:
    """From the stored parameter, which format 1 lacks."""
    return Full() if levels is None else Compact(levels)


class Full:
    """Stores every array as it is."""

    def stored(self, description: Description) -> Description:
        return description

    def restored(self, arrays: Description) -> Description:
        return arrays

    def descriptors(self, stored_rows: Uint8s) -> Uint8s:
        return stored_rows


class Compact:
    """Stores a descriptor's values in 4 bits each, and a frame in 8 bytes."""

    def __init__(self, levels: list[list[int]]) -> None:
        columns = []
        for count, lowest, step in levels:
            checked_integer(lowest, "the lowest level", 0, 255 - 15 * checked_integer(step, "a step", 1, 17))
            columns += [(lowest, step)] * checked_integer(count, "a count of values", 1, 4096)
        self._lowest, self._steps = np.array(columns, np.uint8).T.copy()

    def stored(self, description: Description) -> Description:
        above_lowest = description[DESCRIPTORS].astype(np.float32) - self._lowest
        levels = np.rint(above_lowest / self._steps).clip(0, 15).astype(np.uint8)
        pairs = levels[:, 0::2] + 16 * levels[:, 1::2]
        return {**description, DESCRIPTORS: pairs, _FRAMES: packed_frames(description[_FRAMES])}

    def restored(self, arrays: Description) -> Description:
        descriptors, frames = self.descriptors(arrays[DESCRIPTORS]), unpacked_frames(arrays[_FRAMES])
        return {**arrays, DESCRIPTORS: descriptors, _FRAMES: frames}

    def descriptors(self, stored_rows: Uint8s) -> Uint8s:
        # Widening each byte and moving its upper half up is several times faster than two strided copies.
        pairs = stored_rows.astype("<u2")
        pairs |= pairs << 4
        pairs &= 0x0F0F
        values = pairs.view(np.uint8)
        values *= self._steps
        values += self._lowest
        return values


def packed_frames(frames: Float32s) -> Uint8s:
    """Two 16-bit words with a centre's 14 bits each above half of a shared exponent, then 4 signed axes."""
    centres = np.rint(frames[:, :2] / _CENTRE_STEP).clip(0, 2**14 - 1).astype(np.int32)
    exponents = np.frexp(abs(frames[:, 2:]).max(axis=1) / (127 * _FINEST_AXIS_STEP))[1].clip(0, 15)
    axes = np.rint(np.ldexp(frames[:, 2:] / _FINEST_AXIS_STEP, -exponents[:, np.newaxis]))
    words = (4 * centres + np.column_stack(np.divmod(exponents, 4))).astype("<u2")
    return np.hstack([words.view(np.uint8), axes.clip(-127, 127).astype(np.int8).view(np.uint8)])


def unpacked_frames(packed: Uint8s) -> Float32s:
    words = packed.view("<u2")[:, :2].astype(np.int32)
    exponents = 4 * (words[:, :1] % 4) + words[:, 1:] % 4
    axes = packed.view(np.int8)[:, 4:].astype(np.float32)
    # Rounding can flatten a very thin frame, which would then have no inverse. It becomes a round one.
    a, b, c, d = axes.T
    axes[a * d <= b * c] = 64, 0, 0, 64
    centres = (words // 4).astype(np.float32) * np.float32(_CENTRE_STEP)
    return np.hstack([centres, np.ldexp(axes * np.float32(_FINEST_AXIS_STEP), exponents)])
