"""Joint histograms of quantised features. refimpl.extensions.signatures.quantised defines them."""

from functools import reduce
from typing import TYPE_CHECKING

import numpy as np

from fastimpl.instruction_sets import Kernel
from fastimpl.texture.tables import directions
from fastimpl.threads import in_chunks
from refimpl._common.arrays import Array, Bools
from refimpl.extensions.signatures.recipe import (
    GREY_LENGTH,
    ORIENTATION_BINS,
    QUARTERS,
    SignatureParameters,
    tables_of,
)

if TYPE_CHECKING:
    from fastimpl.extensions.signatures import _quantised
else:
    _quantised = Kernel("fastimpl.extensions.signatures._quantised")

NS_A_PIXEL = 7


def quarter_counts(image: Array, inside: Bools | None, parameters: SignatureParameters) -> Array:
    """The grey histograms of each quarter of a checked image, end to end."""
    tables, axes = tables_of(parameters), (directions(4), directions(ORIENTATION_BINS // 2))
    mask = None if inside is None else np.ascontiguousarray(inside).view(np.uint8)

    def count_band(top: int, bottom: int) -> Array:
        counts = np.zeros((QUARTERS, GREY_LENGTH), np.int32)
        _quantised.count_band(image, mask, tables, *axes, top, bottom, counts)
        return counts

    return reduce(np.add, in_chunks(count_band, len(image), image.shape[1] * NS_A_PIXEL))
