"""Grey levels of any dtype on the paper's scale of 0 to 255, as integers that add up exactly."""

import math
from fractions import Fraction
from typing import NamedTuple, TypeAlias

import numpy as np

from refimpl._common.arrays import Array, Bools, Int64s
from refimpl._common.checks import checked_number
from refimpl._common.component_tree import OUTSIDE, ComponentTree
from refimpl._common.value_range import MOST_OUTLIERS, robust_range, sampled_levels, without_outliers

ValueRange: TypeAlias = tuple[float, float] | None

# A step is a 255th of the value range. Its ticks resolve the range to 24 bits, like a float32.
TICKS_PER_STEP = 2**16
# This lets a float copy of an 8-bit image, whose steps are rounded, compare like the original.
SLACK_TICKS = 64
# With more, pixels x ticks could pass 63 bits.
MOST_RANGES = 512
_MOST_WIDENING = Fraction(5, 4)


class GreyScale(NamedTuple):
    """The levels to which all others are clipped, and the difference in level that makes 255 steps."""

    lowest: float
    highest: float
    span: Fraction

    def ticks(self, level: Array) -> Int64s:
        level = level.clip(self.lowest, self.highest)
        # Halving keeps differences between the largest floats finite.
        shrink = 2 if self.span > 2**1000 else 1
        if level.dtype.kind != "f" and level.dtype.itemsize == 8:
            above = (level.view(np.uint64) - np.uint64(self.lowest % 2**64)) / shrink
        else:
            above = level.astype(np.float64) / shrink - self.lowest / shrink
        return np.rint(above / float(self.span / shrink) * (255 * TICKS_PER_STEP)).astype(np.int64)


EIGHT_BITS = GreyScale(0, 255, Fraction(255))


def grey_scale(image: Array, value_range: ValueRange, mask: Bools | None = None) -> GreyScale:
    """The scale of an image: that of `value_range`, else 0 to 255 for uint8, else its `robust_range`."""
    if value_range is None and image.dtype == np.uint8:
        return EIGHT_BITS
    counted = image if mask is None else image[mask]
    lowest, highest = counted.min().item(), counted.max().item()
    if value_range is not None:
        low, high = checked_value_range(value_range)
        span = Fraction(high) - Fraction(low)
        if Fraction(highest) - Fraction(lowest) > MOST_RANGES * span:
            raise ValueError(
                f"value_range {low, high} is far too narrow for levels from {lowest} to {highest}"
            )
        return GreyScale(lowest, highest, span)
    low, high = robust_range(image, mask)
    own = Fraction(high) - Fraction(low)
    # The few darkest and brightest pixels of a copy of an 8-bit picture are part of its scale all the same.
    steps = _steps_in(own, sampled_levels(image, low, high, mask)) if counted.size * MOST_OUTLIERS >= 1 else 0
    if not 0 < steps < 255:
        return GreyScale(low, high, own or Fraction(1))
    span = own * min(Fraction(255, steps), _MOST_WIDENING)
    ends = max(Fraction(lowest), Fraction(high) - span), min(Fraction(highest), Fraction(low) + span)
    low, high = np.array([*map(float if image.dtype.kind == "f" else int, ends)], image.dtype).tolist()
    return GreyScale(low, high, span)


def tree_grey_scale(tree: ComponentTree, value_range: ValueRange) -> GreyScale:
    """The scale of the image from which a tree was built."""
    if value_range is not None or tree.level.dtype == np.uint8:
        return grey_scale(tree.level, value_range)
    inside = tree.node_of_pixel != OUTSIDE
    return grey_scale(tree.level.take(tree.node_of_pixel), None, None if inside.all() else inside)


def on_grey_scale(
    image: Array, value_range: ValueRange, mask: Bools | None = None
) -> tuple[Array, GreyScale]:
    """The image without the hot and dead pixels that its scale leaves out, and that scale."""
    scale = grey_scale(image, value_range, mask)
    if scale is EIGHT_BITS or value_range is not None:
        return image, scale
    return without_outliers(image, scale.lowest, scale.highest, mask), scale


def checked_value_range(value_range: tuple[float, float]) -> tuple[float, float]:
    if np.shape(value_range) != (2,):
        raise ValueError(f"value_range must be a pair (low, high), not {value_range!r}")
    low, high = (checked_number(end, "value_range", -math.inf) for end in value_range)
    if low >= high:
        raise ValueError(f"value_range must rise from low to high, not {value_range!r}")
    return low, high


def _steps_in(span: Fraction, levels: Array) -> int:
    """How many of the usual gaps between neighbouring levels make up the span; 0 if there are no levels."""
    if not levels.size:
        return 0
    gaps = np.diff(GreyScale(levels[0].item(), levels[-1].item(), span).ticks(levels))
    # A wider gap is one where the sample skips a level.
    usual = gaps[gaps <= 1.5 * np.median(gaps)].mean()
    return round(255 * TICKS_PER_STEP / usual) if usual else 0
