"""BIF codes, columns and histograms, a band of rows at a time. See refimpl.texture.bif for the definition."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastimpl.documentation import twin_of
from fastimpl.instruction_sets import Kernel
from fastimpl.texture.pooling import bands, pooled
from fastimpl.texture.tables import derivative_taps, directions, shrinking
from fastimpl.threads import in_chunks
from refimpl import texture
from refimpl._common.arrays import Array, Int64s, Uint8s
from refimpl._common.bif_settings import (
    BifSettings,
    Scaling,
    checked_image_with_gaps,
    checked_settings,
    checked_sigma,
    gain,
)
from refimpl._common.checks import checked_mask, unmasked
from refimpl._common.code_checks import checked_levels

if TYPE_CHECKING:
    from fastimpl.texture import _bif, _columns, _shrinking
else:
    _bif = Kernel("fastimpl.texture._bif")
    _columns = Kernel("fastimpl.texture._columns")
    _shrinking = Kernel("fastimpl.texture._shrinking")

SMALL_RADIUS = 3  # of the 7x7 filters


@lru_cache(64, typed=True)
def _remembered_settings(*values: Any) -> BifSettings:
    return checked_settings(values[5:], *values[:5])


def _settings(scales: Any, *others: Any) -> BifSettings:
    """`checked_settings`, which on a small image would take a tenth of the time if it were not remembered."""
    with suppress(TypeError):  # the check below then says which value is of the wrong type
        return _remembered_settings(*others, *scales)
    return checked_settings(scales, *others)


def _mask_bytes(mask: ArrayLike | None, shape: tuple[int, ...]) -> Uint8s | None:
    """The kernel tests bytes against zero, so a mask of bytes needs no copy."""
    if not (type(mask) is np.ndarray and mask.dtype in (bool, np.uint8) and mask.shape == shape):
        mask = checked_mask(mask, shape)
    return None if mask is None else np.ascontiguousarray(mask).view(np.uint8)


class Coder:
    """Codes any band of one image's rows."""

    def __init__(self, image: ArrayLike, mask: ArrayLike | None, settings: BifSettings) -> None:
        self.image, mask = checked_image_with_gaps(image, mask)
        self.height, self.width = self.image.shape
        self.mask = _mask_bytes(mask, self.image.shape)
        self.settings = settings
        self.gain = gain(self.image)
        self.ns_a_pixel = sum([0.5 if settings.shrinks(s) else 0.9 + 0.55 * s for s in settings.scales])

    def code(self, source: Array, source_gain: float, sigma: float, top: int, out: Uint8s) -> None:
        taps, turns = derivative_taps(sigma), directions(self.settings.orientations)
        _bif.code_rows(source, source_gain, taps, self.settings.flatness, self.settings.leak, turns, top, out)

    def _code_map(self, sigma: float, top: int, bottom: int) -> tuple[Uint8s, float, tuple[Int64s, ...]]:
        """The codes that cover the rows, how many times smaller they are, and the way from pixel to code."""
        if not self.settings.shrinks(sigma):
            codes = np.empty((bottom - top, self.width), np.uint8)
            self.code(self.image, self.gain, sigma, top, codes)
            return codes, 1, ()
        down, across = shrinking(self.height, sigma), shrinking(self.width, sigma)
        first, last = down.small_of.item(top), down.small_of.item(bottom - 1) + 1
        start, stop = max(first - SMALL_RADIUS, 0), min(last + SMALL_RADIUS, len(down.first))
        small = np.empty((stop - start, len(across.first)), np.float32)
        _shrinking.shrink_rows(
            self.image, self.gain, sigma, down.first, down.weights, across.first, across.weights, start, small
        )
        codes = np.empty((last - first, len(across.first)), np.uint8)
        self.code(small, 1, 1.0, first - start, codes)
        return codes, sigma, (down.small_of, across.small_of)

    def band(self, top: int, bottom: int) -> "_columns.Band":
        maps = [self._code_map(sigma, top, bottom) for sigma in self.settings.scales]
        return _columns.Band(maps, self.settings.base, self.mask, top, bottom, self.width)

    def on_every_band(self, work: Callable[[int, int], None]) -> None:
        def work_on_chunk(start: int, stop: int) -> None:
            for top, bottom in bands(start, stop, self.width):
                work(top, bottom)

        in_chunks(work_on_chunk, self.height, self.width * self.ns_a_pixel)

    def histograms(self, levels: tuple[int, ...]) -> Int64s:
        def count_band(grids: "_columns.Grids", top: int, bottom: int) -> None:
            self.band(top, bottom).count(grids)

        return pooled(count_band, self.image.shape, self.settings.bins, levels, self.ns_a_pixel)


@twin_of(texture.bif_codes)
def bif_codes(
    image: ArrayLike,
    sigma: float = 1,
    oriented: bool = False,
    *,
    orientations: int = 4,
    flatness: float = 1e-4,
    scaling: Scaling = "full",
    leak: float = 0.0,
) -> Uint8s:
    sigma = checked_sigma(sigma)
    settings = _settings([sigma], oriented, orientations, flatness, scaling, leak)
    coder = Coder(unmasked(image, "image"), None, settings)
    codes = np.empty(coder.image.shape, np.uint8)
    if settings.shrinks(sigma):
        coder.on_every_band(lambda top, bottom: coder.band(top, bottom).write_codes(codes))
    else:
        coder.on_every_band(
            lambda top, bottom: coder.code(coder.image, coder.gain, sigma, top, codes[top:bottom])
        )
    return codes


@twin_of(texture.bif_columns)
def bif_columns(
    image: ArrayLike,
    scales: Sequence[float] = (1, 2, 4, 8),
    oriented: bool = False,
    mask: ArrayLike | None = None,
    *,
    orientations: int = 4,
    flatness: float = 1e-4,
    scaling: Scaling = "full",
    leak: float = 0.0,
) -> NDArray[np.int32]:
    coder = Coder(image, mask, _settings(scales, oriented, orientations, flatness, scaling, leak))
    columns = np.empty(coder.image.shape, np.int32)
    coder.on_every_band(lambda top, bottom: coder.band(top, bottom).write_columns(columns))
    return columns


@twin_of(texture.bif_histogram)
def bif_histogram(
    image: ArrayLike,
    scales: Sequence[float] = (1, 2, 4, 8),
    oriented: bool = False,
    mask: ArrayLike | None = None,
    *,
    orientations: int = 4,
    flatness: float = 1e-4,
    scaling: Scaling = "full",
    leak: float = 0.0,
) -> Int64s:
    settings = _settings(scales, oriented, orientations, flatness, scaling, leak)
    return Coder(image, mask, settings).histograms((1,))[0]


@twin_of(texture.pooled_histograms)
def pooled_histograms(
    image: ArrayLike,
    scales: Sequence[float] = (1, 2, 4, 8),
    oriented: bool = False,
    mask: ArrayLike | None = None,
    levels: Sequence[int] = (1, 2, 3),
    *,
    orientations: int = 4,
    flatness: float = 1e-4,
    scaling: Scaling = "full",
    leak: float = 0.0,
) -> Int64s:
    settings = _settings(scales, oriented, orientations, flatness, scaling, leak)
    return Coder(image, mask, settings).histograms(checked_levels(levels, settings.bins))
