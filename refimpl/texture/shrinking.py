"""The paper's way to a coarse scale: shrink the image and keep the 7x7 filters (Section 3.1)."""

import math
from typing import NamedTuple

import numpy as np

from refimpl._common.arrays import Float32s, Float64s, Int64s


class Shrinking(NamedTuple):
    """How one axis shrinks. Small pixel j covers the positions from j * factor to (j + 1) * factor."""

    first: Int64s  # for each small pixel, the first pixel that it draws on; it may lie beyond the border
    weights: Float32s  # (taps, small pixels)
    small_of: Int64s  # for each pixel, the small pixel that holds its centre


def cubic(distance: Float64s) -> Float64s:
    """Keys's bicubic kernel with a = -1/2."""
    d = np.abs(distance)
    return np.select([d < 1, d < 2], [(1.5 * d - 2.5) * d * d + 1, ((2.5 - 0.5 * d) * d - 4) * d + 2])


def shrinking(length: int, factor: float) -> Shrinking:
    """Antialiased bicubic weights: the kernel is widened by `factor`. The paper names no method."""
    small_of = ((np.arange(length) + 0.5) / factor).astype(np.int64)
    centres = (np.arange(small_of[-1] + 1) + 0.5) * factor - 0.5
    first = np.floor(centres - 2 * factor).astype(np.int64) + 1
    weights = cubic((first + np.arange(math.ceil(4 * factor))[:, None] - centres) / factor)
    return Shrinking(first, (weights / weights.sum(axis=0)).astype(np.float32), small_of)


def mirrored(positions: Int64s, length: int) -> Int64s:
    """The pixel seen at each position when the borders are mirrors: ... 1 0 | 0 1 2 | 2 1 ..."""
    folded = positions % (2 * length)
    return np.minimum(folded, 2 * length - 1 - folded)


def shrunk_down(values: Float32s, factor: float) -> Float32s:
    """`factor` times fewer rows, each a weighted mean of the rows f_0, f_1, ... around it.

    The weights sum to 1, so the mean is f_0 + sum of w_k (f_k - f_0). In that form a constant stays exact.
    """
    first, weights, _ = shrinking(len(values), factor)
    start = values[mirrored(first, len(values))]
    total = start.copy()
    for k in range(1, len(weights)):
        total += weights[k][:, None] * (values[mirrored(first + k, len(values))] - start)
    return total


def shrunk(grey: Float32s, factor: float) -> Float32s:
    """The image, `factor` times smaller on each side."""
    return shrunk_down(shrunk_down(grey, factor).T, factor).T
