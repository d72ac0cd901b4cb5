"""The settings that define a set of BIF codes, and the checks of those and of the image."""

import math
from collections.abc import Iterable
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from refimpl._common.arrays import Array
from refimpl._common.checks import (
    as_array,
    checked_choice,
    checked_image,
    checked_integer,
    checked_mask,
    checked_number,
)
from refimpl._common.code_checks import MAX_BINS

Scaling: TypeAlias = Literal["full", "shrink"]

SCALINGS: tuple[Scaling, ...] = ("full", "shrink")
MIN_SIGMA, MAX_SIGMA = 0.25, 128
MAX_ORIENTATIONS = 50  # 5 n + 3 codes must fit in a byte
MAX_JET_LEVEL = 1e36


class BifSettings(NamedTuple):
    """Checked settings. Plain BIFs have `orientations` 0."""

    scales: tuple[float, ...]
    orientations: int
    flatness: float
    scaling: Scaling
    leak: float

    @property
    def base(self) -> int:
        """The number of codes at one scale, flat left out."""
        return 5 * self.orientations + 2 if self.orientations else 6

    @property
    def bins(self) -> int:
        return self.base ** len(self.scales)

    def shrinks(self, sigma: float) -> bool:
        return self.scaling == "shrink" and sigma > 1


def checked_settings(
    scales: Any, oriented: Any, orientations: Any, flatness: Any, scaling: Any, leak: Any
) -> BifSettings:
    if isinstance(scales, str) or not isinstance(scales, Iterable):
        raise TypeError(f"scales must be a list of numbers, such as (1, 2, 4, 8), not {scales!r}")
    if not isinstance(oriented, bool | np.bool_):
        raise TypeError(f"oriented must be True or False, not {oriented!r}; see also `orientations`")
    settings = BifSettings(
        tuple([checked_sigma(sigma, "each scale") for sigma in scales]),
        checked_integer(orientations, "orientations", 1, MAX_ORIENTATIONS) * bool(oriented),
        checked_number(flatness, "flatness", 0, 1),
        checked_choice(scaling, "scaling", SCALINGS),
        checked_number(leak, "leak", 0, 1),
    )
    if not settings.scales:
        raise ValueError("scales must hold at least one scale")
    if settings.bins > MAX_BINS:
        count = len(settings.scales)
        raise ValueError(f"{count} scales need {settings.base}^{count} bins; the limit is {MAX_BINS:,}")
    return settings


def checked_sigma(sigma: Any, name: str = "sigma") -> float:
    return checked_number(sigma, name, MIN_SIGMA, MAX_SIGMA)


def peak(image: Array) -> float:
    """The greatest absolute grey level."""
    return max(-float(image.min()), float(image.max()))


def gain(image: Array) -> float:
    """A power of two that brings the peak near 2^40, so that squared responses fit in float32.

    All seven scores grow with the image, and a power of two rounds nothing, so it changes no code.
    """
    if image.dtype.kind != "f" and image.itemsize < 8:
        return 1.0
    _, exponent = math.frexp(peak(image))
    return math.ldexp(1.0, min(40 - exponent, 1023))


def checked_jet_image(image: ArrayLike) -> Array:
    """An image whose responses fit in float32."""
    array = checked_image(image)
    if array.dtype.kind == "f" and peak(array) > MAX_JET_LEVEL:
        raise ValueError(f"image reaches {peak(array):g}, but float32 jets take at most {MAX_JET_LEVEL:g}")
    return array


def checked_image_with_gaps(image: ArrayLike, mask: ArrayLike | None) -> tuple[Array, ArrayLike | None]:
    """The image, and a mask that also leaves out its gaps: masked entries, and NaN outside `mask`.

    Filters must see something in a gap. The nearest valid pixel makes no false edge around it.
    """
    array = as_array(image)
    values, gaps = np.asarray(array), getattr(array, "mask", False)
    if mask is not None and values.dtype.kind == "f" and not np.isfinite(values).all():
        gaps = gaps | ~(np.isfinite(values) | np.asarray(checked_mask(mask, values.shape)))
    if gaps is False or not np.any(gaps):
        return checked_image(values), mask
    if np.all(gaps):
        raise ValueError("every pixel of the image is masked or NaN")
    from scipy.ndimage import distance_transform_edt

    nearest = distance_transform_edt(gaps, return_distances=False, return_indices=True)
    inside = checked_mask(mask, values.shape)
    return checked_image(values[tuple(nearest)]), ~np.asarray(gaps) & (True if inside is None else inside)
