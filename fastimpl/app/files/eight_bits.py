"""Deep pictures on the 256 grey levels that recognition works on. docs/methods/grey-scale.md has the rule."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from fastimpl.app.files.rasters import Raster
from refimpl._common.arrays import Array, Bools, Uint8s
from refimpl._common.value_range import FEWEST_LEVELS, robust_range, sampled_levels, without_outliers

# What one 8-bit level becomes in a copy of 16, 14, 12, 10 or 8 bits, by scaling or shifting, or in floats.
_STEPS = np.array([257, 256, 16383 / 255, 64, 4095 / 255, 16, 1023 / 255, 4, 1, 1 / 255])[:, np.newaxis]
# A picture in the upper half of a usual range keeps that range's white. Between ranges, white moves smoothly.
_HIGHEST = (0, 0.5, 1, 128, 255, 2048, 4095, 32768, 65535)
_WHITE = (0, 1, 1, 255, 255, 4095, 4095, 65535, 65535)
# The fewest grey levels that a lone picture covers, and that the pictures of a set cover between them.
_LEVELS_OF_A_PICTURE, _LEVELS_OF_A_SET = 128, 224
# One picture of a set that covers fewer than this is helped half way, on a log scale, so that a faint one
# keeps its texture and is still the fainter.
_FAINT = 64
# Values are cut here, so that the distance between any two is finite.
_LARGEST = 1e300


@dataclass(frozen=True)
class Scale:
    """The values that a deep picture takes, or a set of them, from which black and white follow."""

    low: float
    high: float
    step: float
    """The spacing of the values, if they lie on one of the usual grids, or 0."""

    @property
    def is_copy(self) -> bool:
        """Whether the values are those of an 8-bit picture, times `step`."""
        return self.low >= 0 and self.high < 255.5 * self.step

    def bounds(self, fewest_levels: int = _LEVELS_OF_A_PICTURE) -> tuple[float, float]:
        """Black and white."""
        if self.is_copy:
            return 0, 255 * self.step
        white = max(self.high, float(np.interp(self.high, _HIGHEST, _WHITE)))
        return self._covering(fewest_levels, min(self.low, 0), white)

    def shared_bounds(self) -> tuple[float, float]:
        """Black and white for a set of pictures."""
        return self.bounds(_LEVELS_OF_A_SET)

    def bounds_within(self, shared: "Scale | None") -> tuple[float, float]:
        """Black and white for one picture on a shared scale, which widens where the picture passes it."""
        if shared is None or self._is_foreign_copy(shared.step):
            return self.bounds()
        black, white = shared.shared_bounds()
        black, white = min(black, self.low), max(white, self.high)
        covered = 255 * (self.high - self.low) / (white - black or 1)
        return self._covering(math.sqrt(_FAINT * covered) or _FAINT, black, white)

    def passes(self, shared: "Scale") -> bool:
        """Whether the values lie beyond the shared scale by over a tenth of it."""
        black, white = shared.shared_bounds()
        beyond = max(black - self.low, self.high - white)
        return beyond > 0.1 * (white - black) and not self._is_foreign_copy(shared.step)

    def _is_foreign_copy(self, step: float) -> bool:
        """A copy of an 8-bit picture at another depth did not come from the camera that has this step."""
        return self.is_copy and self.step != step

    def _covering(self, levels: float, black: float, white: float) -> tuple[float, float]:
        """Close in, if the values would cover fewer levels. They keep their place between black and white."""
        own = self.high - self.low
        span = max(own * 255 / levels, 255 * self.step)
        if not own < span < white - black:
            return black, white
        new_black = self.low - (self.low - black) / (white - black - own) * (span - own)
        return new_black, new_black + span


def scale_of(raster: Raster) -> Scale | None:
    """The scale of a deep picture. An 8-bit or 1-bit picture needs none, nor does one with no data."""
    planes, mask = _planes(raster)
    if planes.dtype in (np.uint8, np.bool_) or (mask is not None and not mask.any()):
        return None
    low, high = robust_range(planes, mask)
    step = _step(sampled_levels(planes, low, high, mask).astype(np.float64))
    return Scale(max(float(low), -_LARGEST), min(float(high), _LARGEST), step)


def shared_scale(scales: Sequence[Scale]) -> Scale | None:
    """The scale that holds all these pictures."""
    if not scales:
        return None
    originals = [scale for scale in scales if not scale.is_copy] or scales
    counts = Counter(scale.step for scale in originals)
    step = max(sorted(counts), key=counts.__getitem__)
    members = [scale for scale in scales if not scale._is_foreign_copy(step)]
    return Scale(min(scale.low for scale in members), max(scale.high for scale in members), step)


def eight_bit(raster: Raster, own: Scale | None, shared: Scale | None = None) -> Raster:
    """The picture from 0 to 255. `own` is its `scale_of`."""
    if own is None:
        return _with_levels(raster, raster.pixels * np.uint8(255 if raster.pixels.dtype == bool else 1))
    black, white = own.bounds_within(shared)
    planes, mask = _planes(raster)
    if mask is not None:
        planes = np.where(mask, planes, np.array(own.low).astype(planes.dtype))
    # A copy of an 8-bit picture keeps its specks, as the original does.
    planes = without_outliers(planes, *((0, 256 * own.step) if own.is_copy else (own.low, own.high)))
    levels = (planes - np.float64(black)) * (255 / (white - black or 1))
    return _with_levels(raster, np.moveaxis(np.rint(levels.clip(0, 255, out=levels), out=levels), 0, -1))


def eight_bit_of_format_1(raster: Raster, is_file: bool) -> Raster:
    """As the pictures of a format-1 store were read, which its queries must be too.

    White is the first of 1, 255, 4095 and 65535 that holds the values. Data that fit none, or that would be
    crushed into under half of the levels, are stretched. A colour file gives the upper 8 of its 16 bits.
    """
    values, mask = raster.pixels, raster.data_mask
    if values.dtype.itemsize == 1 and values.dtype.kind != "i":
        return eight_bit(raster, None)
    if is_file and raster.is_rgb and values.dtype == np.uint16:
        return _with_levels(raster, values >> 8)
    if mask is not None and mask.any():
        values = np.where(mask[..., np.newaxis], values, values[mask].min())
    low, high = float(values.min()), float(values.max())
    if low >= 0 and high <= 65535:
        if high <= 1:
            nominal = np.rint(values * np.float32(255))
        else:
            nominal = np.rint(values).astype(np.uint16) >> (0 if high <= 255 else 4 if high <= 4095 else 8)
        if np.ptp(nominal) >= 128 or len(np.unique(nominal)) == len(np.unique(values)):
            return _with_levels(raster, nominal)
    # Halves, because the range of a float64 image can overflow.
    return _with_levels(
        raster, np.rint((values / np.float64(2) - low / 2) / (high / 2 - low / 2 or 1.0) * 255)
    )


def _planes(raster: Raster) -> tuple[Array, Bools | None]:
    """The channels first, and which of their samples count."""
    planes = np.ascontiguousarray(np.moveaxis(raster.pixels, -1, 0))
    if planes.dtype == np.float16:
        planes = planes.astype(np.float32)
    mask = raster.data_mask
    if raster.alpha is not None and not raster.alpha.all():
        mask = raster.alpha > 0 if mask is None else mask & (raster.alpha > 0)
    if mask is None:
        return planes, None
    has_data = True if raster.has_data is None else np.moveaxis(raster.has_data, -1, 0)
    return planes, np.broadcast_to(mask & has_data, planes.shape)


def _step(levels: Array) -> float:
    """The coarsest of the usual grids on which nearly all these levels lie, or 0 if there is none."""
    if not levels.size or np.abs(levels).max() > 65535:
        return 0
    errors = np.abs(levels - np.rint(levels / _STEPS) * _STEPS)
    is_on_grid = (errors < np.minimum(_STEPS / 8, 1)).mean(axis=1) > 0.9
    fits = is_on_grid & (np.ptp(levels) > (FEWEST_LEVELS - 2) * _STEPS[:, 0])
    return _STEPS[fits.argmax()].item() if fits.any() else 0


def _with_levels(raster: Raster, levels: Array) -> Raster:
    """The raster with these pixels, alpha from 0 to 255, and for no-data the mean, the faintest edge."""
    mask, alpha = raster.data_mask, raster.alpha
    if mask is not None:
        levels = np.where(
            mask[..., np.newaxis], levels, np.rint(levels[mask].mean(axis=0)) if mask.any() else 0
        )
    if alpha is not None and alpha.dtype != np.uint8:
        alpha = np.rint(alpha * (255 / raster.full_alpha)).astype(np.uint8)
    pixels: Uint8s = np.ascontiguousarray(levels, np.uint8)
    has_data = None if mask is None else np.broadcast_to(mask[..., np.newaxis], pixels.shape)
    return replace(raster, pixels=pixels, alpha=alpha, has_data=has_data)
