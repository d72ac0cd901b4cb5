"""The settings of a BIF dictionary, and the tables that both packages take from them."""

import math
from collections.abc import Iterable
from functools import lru_cache
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

from refimpl._common.arrays import Array, Float32s
from refimpl._common.checks import checked_choice, checked_integer, checked_number
from refimpl.texture.jets import checked_sigma, peak

Scaling: TypeAlias = Literal["full", "shrink"]

SCALINGS: tuple[Scaling, ...] = ("full", "shrink")
BIF_NAMES = ("flat", "slope", "dark blob", "light blob", "dark line", "light line", "saddle")
MAX_ORIENTATIONS = 50  # 5 n + 3 codes must fit in a byte
MAX_BINS = 2**23
NOT_COUNTED = -1


class Dictionary(NamedTuple):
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


def checked_dictionary(
    scales: Any,
    oriented: Any,
    orientations: Any,
    flatness: Any,
    scaling: Any,
    leak: Any = 0.0,
    name: str = "each scale",
) -> Dictionary:
    if isinstance(scales, str) or not isinstance(scales, Iterable):
        raise TypeError(f"scales must be a list of numbers, such as (1, 2, 4, 8), not {scales!r}")
    settings = (name, oriented, orientations, flatness, scaling, leak, *scales)
    try:
        return _remembered_dictionary(*settings)
    except TypeError:  # a value that cannot be a key gets its own message
        return _dictionary(*settings)


def _dictionary(
    name: str, oriented: Any, orientations: Any, flatness: Any, scaling: Any, leak: Any, *scales: Any
) -> Dictionary:
    if not isinstance(oriented, bool | np.bool_):
        raise TypeError(f"oriented must be True or False, not {oriented!r}; see also `orientations`")
    dictionary = Dictionary(
        tuple([checked_sigma(sigma, name) for sigma in scales]),
        checked_integer(orientations, "orientations", 1, MAX_ORIENTATIONS) * bool(oriented),
        checked_number(flatness, "flatness", 0, 1),
        checked_choice(scaling, "scaling", SCALINGS),
        checked_number(leak, "leak", 0, 1),
    )
    if not dictionary.scales:
        raise ValueError("scales must hold at least one scale")
    if dictionary.bins > MAX_BINS:
        count = len(dictionary.scales)
        raise ValueError(f"{count} scales need {dictionary.base}^{count} bins; the limit is {MAX_BINS:,}")
    return dictionary


# On a small image the checks would take a tenth of the time.
_remembered_dictionary = lru_cache(maxsize=64, typed=True)(_dictionary)


def gain(image: Array) -> float:
    """A power of two that keeps squared responses within float32. Eq. 1 does not depend on it."""
    if image.dtype.kind != "f" and image.itemsize < 8:
        return 1.0
    _, exponent = math.frexp(peak(image))
    return math.ldexp(1.0, min(40 - exponent, 1023))


@lru_cache(maxsize=MAX_ORIENTATIONS + 1)
def directions(orientations: int) -> Float32s:
    """Shape (2, n, 2): cosine and sine of each angle k pi / n, and then of twice that angle."""
    angles = np.outer([1, 2], np.linspace(0, np.pi, orientations, endpoint=False))
    # Rounding makes the cosine of a right angle exactly zero.
    table = np.stack([np.cos(angles), np.sin(angles)], axis=-1).round(12).astype(np.float32)
    table.flags.writeable = False
    return table
