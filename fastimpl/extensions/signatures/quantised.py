"""Joint histograms of quantised features. refimpl.extensions.signatures.quantised defines them."""

from typing import TYPE_CHECKING

import numpy as np

from fastimpl.instruction_sets import Kernel
from fastimpl.texture.tables import directions
from fastimpl.threads import chunks, in_threads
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

NS_A_PIXEL = 10


def quarter_counts(image: Array, inside: Bools | None, parameters: SignatureParameters) -> Array:
    """The grey histograms of each quarter of a checked image, end to end."""
    tables, axes = tables_of(parameters), (directions(4), directions(ORIENTATION_BINS // 2))
    orientations = np.zeros(image.shape, np.uint8) if inside is None else ~inside * np.uint8(ORIENTATION_BINS)
    bands = chunks(len(image), image.shape[1] * NS_A_PIXEL)
    counts = np.zeros((len(bands), QUARTERS, GREY_LENGTH), np.int32)
    numbers = range(len(bands))
    in_threads(
        lambda k: _quantised.count_pixels(image, tables, *axes, *bands[k], orientations, counts[k]), numbers
    )
    in_threads(lambda k: _quantised.count_turns(orientations, tables.along, *bands[k], counts[k]), numbers)
    return counts[0] if len(bands) == 1 else counts.sum(axis=0)
