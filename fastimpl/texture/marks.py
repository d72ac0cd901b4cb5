"""Joint counts of the pixels' marks. See refimpl.texture.marks for the definition."""

from typing import TYPE_CHECKING

import numpy as np

from fastimpl.instruction_sets import Kernel
from fastimpl.threads import in_threads, shares
from refimpl.arrays import Array, Counts
from refimpl.texture.dictionary import directions
from refimpl.texture.recipe import GREY_LENGTH, HEADINGS, QUARTERS, SignatureParameters, tables_of

if TYPE_CHECKING:
    from fastimpl.texture import _marks
else:
    _marks = Kernel("fastimpl.texture._marks")

NS_A_PIXEL = 10


def quarter_counts(image: Array, parameters: SignatureParameters) -> Counts:
    """The grey histograms of each quarter of a checked image, end to end."""
    tables, axes = tables_of(parameters), (directions(4), directions(HEADINGS // 2))
    headings = np.empty(image.shape, np.uint8)
    rows = shares(len(image), image.shape[1] * NS_A_PIXEL)
    counts = np.zeros((len(rows), QUARTERS, GREY_LENGTH), np.int32)
    bands = range(len(rows))
    in_threads(lambda k: _marks.count_pixels(image, tables, *axes, *rows[k], headings, counts[k]), bands)
    in_threads(lambda k: _marks.count_edges(headings, tables.along, *rows[k], counts[k]), bands)
    return counts.sum(axis=0, dtype=np.int64)
