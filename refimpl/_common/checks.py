"""Input checks that both packages share. Each returns the value in the form that the loops expect."""

import math
from collections.abc import Collection
from numbers import Integral, Real
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from refimpl._common.arrays import Array, Bools

Choice = TypeVar("Choice")

MAX_PIXELS = 500_000_000
MAX_ORACLE_PIXELS = 8_000_000


def as_array(values: Any) -> Array:
    """`np.asanyarray`, but a Pillow image with a palette gives its colours, or its greys, not its indices."""
    if hasattr(values, "getpalette") and values.mode in ("P", "PA"):
        colours = np.asarray(values.convert("RGB"))
        return colours[..., 0] if (colours == colours[..., :1]).all() else colours
    return np.asanyarray(values)


def unmasked(values: ArrayLike, name: str) -> Array:
    """A plain array. One with masked entries is refused, since the values behind them are not data."""
    if type(values) is np.ndarray:
        return values
    array = as_array(values)
    if np.ma.is_masked(array):
        raise ValueError(f"{name} has masked entries, which this function cannot leave out; fill them first")
    return np.asarray(array)


def checked_array(values: ArrayLike, name: str, axes: Collection[int]) -> Array:
    """Finite real numbers, contiguous, aligned and in native byte order. It may be the input itself."""
    array = unmasked(values, name)
    if array.dtype.kind not in "biuf" or array.dtype.itemsize > 8:
        raise TypeError(f"{name} must hold bools, integers or floats of up to 64 bits, not {array.dtype}")
    if array.ndim not in axes:
        raise ValueError(f"{name} must have {' or '.join(map(str, axes))} axes, not shape {array.shape}")
    if (
        array.dtype.kind == "f"
        and array.size
        and not (math.isfinite(array.min()) and math.isfinite(array.max()))
    ):
        raise ValueError(f"{name} holds NaN or infinity")
    if array.dtype.kind == "b":
        # Pillow stores True as 255, which a kernel would read as a grey level.
        return np.not_equal(array.view(np.uint8), 0, order="C")
    if array.flags.c_contiguous and array.flags.aligned and array.dtype.isnative:
        return array
    return array.astype(array.dtype.newbyteorder("="), order="C")


def checked_image(image: ArrayLike, *, volumes: bool = False) -> Array:
    """A grey image with at least one pixel; with `volumes`, a 3-D array is accepted too."""
    array = unmasked(image, "image")
    # The bands of a Pillow image are colours, never the slices of a volume.
    if array.ndim == 3 and (not volumes or hasattr(image, "getbands")):
        refused = "colour" if volumes else "colour or volumes"
        raise ValueError(f"image must have 2 axes, not shape {array.shape}: this function takes no {refused}")
    if array.size == 0:
        raise ValueError(f"image has no pixels: its shape is {array.shape}")
    if array.size > MAX_PIXELS:
        raise ValueError(f"image has {array.size:,} pixels; the limit is {MAX_PIXELS:,}")
    return checked_array(array, "image", (2, 3) if volumes else (2,))


def checked_mask(mask: ArrayLike | None, shape: tuple[int, ...]) -> Bools | None:
    """True wherever the mask is not zero."""
    if mask is None:
        return None
    array = checked_array(mask, "mask", (len(shape),))
    if array.shape != shape:
        raise ValueError(f"mask has shape {array.shape}, but the image has shape {shape}")
    return array if array.dtype == bool else array != 0  # `checked_array` has copied a bool array


def checked_masked_image(
    image: ArrayLike, mask: ArrayLike | None, *, volumes: bool = False
) -> tuple[Array, Bools | None]:
    """The image, and the pixels that count, or None for all: those within `mask` and not masked by NumPy.

    Masked entries, and NaN or infinity outside `mask`, are replaced by the lowest level that counts.
    """
    if mask is None and (type(image) is np.ndarray or not np.ma.is_masked(image)):
        return checked_image(image, volumes=volumes), None
    array = as_array(image)
    gaps, within = np.ma.getmask(array), checked_mask(mask, array.shape)
    inside = np.asarray(~gaps if within is None else within if gaps is np.ma.nomask else within & ~gaps)
    if not inside.any():
        raise ValueError("mask selects no pixels")
    values = np.asarray(array)
    if values.dtype.kind == "f":
        gaps = gaps | ~(inside | np.isfinite(values))
    if gaps is not np.ma.nomask and gaps.any():
        image = np.where(gaps, values[inside].min(), values)
    return checked_image(image, volumes=volumes), inside


def checked_integer(value: Any, name: str, lowest: float, highest: float = math.inf) -> int:
    if isinstance(value, bool) or not isinstance(value, (int, Integral)):
        raise TypeError(f"{name} must be a whole number, not {value!r}")
    _check_range(int(value), name, lowest, highest)
    return int(value)


def checked_number(value: Any, name: str, lowest: float, highest: float = math.inf) -> float:
    if isinstance(value, bool) or not isinstance(value, (float, int, Real)):
        raise TypeError(f"{name} must be a number, not {value!r}")
    if not math.isfinite(value):
        raise ValueError(f"{name} must be finite, not {value}")
    _check_range(float(value), name, lowest, highest)
    return float(value)


def checked_choice(value: Choice, name: str, choices: Collection[Choice]) -> Choice:
    if value not in tuple(choices):
        raise ValueError(f"{name} must be one of {', '.join(map(str, choices))}, not {value!r}")
    return value


def check_oracle_size(pixels: int, limit: int = MAX_ORACLE_PIXELS) -> None:
    """The oracle states definitions, which are slow: refuse at once what it would not finish."""
    if pixels > limit:
        raise ValueError(f"refimpl takes at most {limit:,} pixels here, not {pixels:,}; use fastimpl")


def _check_range(value: float, name: str, lowest: float, highest: float) -> None:
    if not lowest <= value <= highest:
        allowed = f"at least {lowest}" if highest == math.inf else f"between {lowest} and {highest}"
        raise ValueError(f"{name} must be {allowed}, not {value}")
