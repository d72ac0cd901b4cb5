"""Grey levels of any dtype on the paper's scale of 0 to 255, as integers that add up exactly."""

import math
from fractions import Fraction
from typing import NamedTuple, TypeAlias

import numpy as np

from refimpl._common.arrays import Array, Int64s
from refimpl._common.checks import checked_number

ValueRange: TypeAlias = tuple[float, float] | None

# A step is a 255th of the value range. Its ticks resolve the range to 24 bits, like a float32.
TICKS_PER_STEP = 2**16
# This lets a float copy of an 8-bit image, whose steps are rounded, compare like the original.
SLACK_TICKS = 64
# With more, pixels x ticks could pass 63 bits.
MOST_RANGES = 512


class GreyScale(NamedTuple):
    """The level that has 0 ticks, and the difference in level that makes 255 steps."""

    origin: float
    span: Fraction

    def ticks(self, level: Array) -> Int64s:
        # Halving keeps differences between the largest floats finite.
        shrink = 2 if self.span > 2**1000 else 1
        if level.dtype.kind != "f" and level.dtype.itemsize == 8:
            above = (level.view(np.uint64) - np.uint64(self.origin % 2**64)) / shrink
        else:
            above = level.astype(np.float64) / shrink - self.origin / shrink
        return np.rint(above / float(self.span / shrink) * (255 * TICKS_PER_STEP)).astype(np.int64)


EIGHT_BITS = GreyScale(0, Fraction(255))


def grey_scale(levels: Array, value_range: ValueRange) -> GreyScale:
    """The scale of an image or of a tree's levels: by default 0 to 255 for uint8, else their own range."""
    if value_range is None and levels.dtype == np.uint8:
        return EIGHT_BITS
    lowest, highest = levels.min().item(), levels.max().item()
    own_span = Fraction(highest) - Fraction(lowest)
    if value_range is None:
        return GreyScale(lowest, own_span or Fraction(1))
    low, high = checked_value_range(value_range)
    span = Fraction(high) - Fraction(low)
    if own_span > MOST_RANGES * span:
        raise ValueError(f"value_range {low, high} is far too narrow for levels from {lowest} to {highest}")
    return GreyScale(lowest, span)


def checked_value_range(value_range: tuple[float, float]) -> tuple[float, float]:
    if np.shape(value_range) != (2,):
        raise ValueError(f"value_range must be a pair (low, high), not {value_range!r}")
    low, high = (checked_number(end, "value_range", -math.inf) for end in value_range)
    if low >= high:
        raise ValueError(f"value_range must rise from low to high, not {value_range!r}")
    return low, high
