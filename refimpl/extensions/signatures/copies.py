"""Finding copies of one picture, exact or saved again, from signatures alone.

Two pictures of one texture differ at least by the chance of which pixels each shows. A pair that is closer
than chance allows shows the same pixels. The smallest level is compared, as compression harms it least.
"""

import numpy as np

from refimpl._common.arrays import Float32s, Int64s
from refimpl.extensions.signatures.histograms import between_quarters
from refimpl.extensions.signatures.recipe import GREY_LENGTH, QUARTERS

# Pictures are sorted by how evenly they fill their bins, and each is compared with this many on either side.
WINDOW = 500
SHARE_OF_QUARTERS = 0.1  # in a large picture chance is tiny, and the quarters' differences set the scale
OTHER_COLOUR = 0.5  # a squared distance between colour histograms that no compression gives


def tolerances(signatures: Float32s) -> Float32s:
    """The squared distance between smallest levels that two different pictures would exceed. Eq. T19"""
    smallest = signatures[:, -1, :GREY_LENGTH]
    one_pixel = np.where(smallest > 0, smallest, 1).min(axis=1) ** 2  # the rarest bin holds one pixel
    chance = np.count_nonzero(smallest, axis=1) * one_pixel / 2
    quarters = between_quarters(signatures[:, :QUARTERS, :GREY_LENGTH])
    return np.maximum(chance, SHARE_OF_QUARTERS * quarters)


def squared_distances(rows: Float32s, others: Float32s) -> Float32s:
    return np.vecdot(rows, rows)[:, None] + np.vecdot(others, others) - 2 * (rows @ others.T)


def originals(signatures: Float32s) -> Int64s:
    """For each signature, the first one of the same picture. That is itself, unless it is a later copy."""
    grey, colour = signatures[:, -1, :GREY_LENGTH], signatures[:, -1, GREY_LENGTH:]
    starts = range(0, len(signatures), WINDOW)
    tolerance = np.concatenate([tolerances(signatures[start : start + WINDOW]) for start in starts])
    order, first = np.argsort(grey.sum(axis=1), kind="stable"), np.arange(len(signatures))
    for start in starts:
        rows, near = order[start : start + WINDOW], order[max(start - WINDOW, 0) : start + 2 * WINDOW]
        same = squared_distances(grey[rows], grey[near]) <= np.minimum.outer(tolerance[rows], tolerance[near])
        same &= squared_distances(colour[rows], colour[near]) < OTHER_COLOUR
        first[rows] = np.where(same, near, rows[:, None]).min(axis=1)
    while (first != first[first]).any():  # a copy of a copy
        first = first[first]
    return first


def first_in_each_class(originals: Int64s, classes: Int64s) -> Int64s:
    """The positions that are left when each picture counts once in a class."""
    return np.sort(np.unique([originals, classes], axis=1, return_index=True)[1])
