"""A whole image, smaller. See refimpl.texture.shrinking for the definition."""

from typing import TYPE_CHECKING

import numpy as np

from fastimpl.instruction_sets import Kernel
from fastimpl.texture.tables import shrinking
from fastimpl.threads import in_chunks
from refimpl._common.arrays import Array, Float32s

if TYPE_CHECKING:
    from fastimpl.texture import _shrinking
else:
    _shrinking = Kernel("fastimpl.texture._shrinking")


def shrunk(grey: Array, factor: float) -> Float32s:
    """A checked image, from 1 to 128 times smaller on each side."""
    down, across = shrinking(grey.shape[0], factor), shrinking(grey.shape[1], factor)
    small = np.empty((len(down.first), len(across.first)), np.float32)

    def shrink_rows(top: int, bottom: int) -> None:
        _shrinking.shrink_rows(
            grey, 1.0, factor, down.first, down.weights, across.first, across.weights, top, small[top:bottom]
        )

    in_chunks(shrink_rows, len(small), 0.4 * grey.shape[1])
    return small
