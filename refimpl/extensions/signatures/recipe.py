"""The numbers that shape the default texture signature, its layout, and tables that both packages use."""

import math
from dataclasses import dataclass
from functools import lru_cache
from itertools import accumulate, pairwise, starmap
from typing import NamedTuple

import numpy as np

from refimpl._common.arrays import Float32s, Float64s, Int64s
from refimpl._common.checks import checked_integer, checked_number
from refimpl.texture.jets import derivative_taps

ORIENTATION_BINS = 16  # directions of the gradient
QUARTERS = 4
LEVELS = 4  # the picture itself, and ever smaller copies
VIEWS = QUARTERS + LEVELS - 1

# Each histogram counts two or three quantised features jointly. These are their numbers of bins.
HISTOGRAMS = {
    "growth": (6, 6, 7),
    "tone": (6, 9, 8),
    "shapes": (8, 8, 8),
    "oriented": (22, 22),
    "turns": (ORIENTATION_BINS, ORIENTATION_BINS),
    "colour": (7, 7, 4),
}


def end_to_end(widths: dict[str, int]) -> dict[str, slice]:
    """Where each of several named parts lies once they are joined."""
    return dict(zip(widths, starmap(slice, pairwise([0, *accumulate(widths.values())])), strict=True))


PARTS = end_to_end({name: math.prod(bins) for name, bins in HISTOGRAMS.items()})
GREY_LENGTH, LENGTH = PARTS["colour"].start, PARTS["colour"].stop


def bin_names() -> list[str]:
    """A name for each value of a view: its histogram, then its bin along each axis, as in `tone_0_3_1`."""
    return ["_".join([name, *map(str, at)]) for name, bins in HISTOGRAMS.items() for at in np.ndindex(bins)]


@dataclass(frozen=True)
class SignatureParameters:
    """Every number that shapes a signature. None changes its length.

    Parameters
    ----------
    sigma : float
        The finest of three scales an octave apart, in pixels, from 0.25 to 8.
    level_step : float
        How many times smaller each copy of the picture is than the last, from 1 to 4.
    reach : float
        How far along an edge its turn is measured, in pixels, from 1 to 32.
    flat_below : float
        Pixels of no more strength than this, in grey levels, are not counted.
    lowest_contrast : float
        The first edge between bins of strength, in grey levels. Each later edge is twice the last.
    growth_step : float
        The ratio between the edges of the bins of growth, from 1 to 4.
    shape_step : float
        The width of a bin of shape in degrees, from 1 to 29.
    chroma_step : float
        The first edge between bins of chroma, as a share of brightness. Each later edge is thrice the last.
    colour_samples : int
        Colour is counted on a grid of about this many pixels.

    Examples
    --------
    >>> SignatureParameters(sigma=1).sigma
    1.0
    """

    sigma: float = 0.75
    level_step: float = 1.414
    reach: float = 5.0
    flat_below: float = 0.05
    lowest_contrast: float = 0.5
    growth_step: float = 1.414
    shape_step: float = 20.0
    chroma_step: float = 0.02
    colour_samples: int = 4096

    def __post_init__(self) -> None:
        for name, lowest, highest in [
            ("sigma", 0.25, 8),
            ("level_step", 1, 4),
            ("reach", 1, 32),
            ("flat_below", 0, 255),
            ("lowest_contrast", 0, 255),
            ("growth_step", 1, 4),
            ("shape_step", 1, 29),
            ("chroma_step", 0, 1),
        ]:
            object.__setattr__(self, name, checked_number(getattr(self, name), name, lowest, highest))
        object.__setattr__(self, "colour_samples", checked_integer(self.colour_samples, "colour_samples", 1))


DEFAULTS = SignatureParameters()


class Tables(NamedTuple):
    """Filters and bin edges. Edges of strength and growth are squared, as energies are."""

    taps: tuple[Float32s, ...]  # for the fine, middle and coarse scale
    flat: np.float32
    contrast: Float32s
    brightness: Float32s
    growth: Float32s
    shape: Float32s
    chroma: Float64s
    along: Int64s  # (ORIENTATION_BINS, 2): the step along an edge, a quarter turn from the gradient


@lru_cache(maxsize=16)
def tables_of(parameters: SignatureParameters) -> Tables:
    angles = np.linspace(0, 2 * np.pi, ORIENTATION_BINS, endpoint=False)
    # The first rounding removes the error of cos and sin, so that a half rounds alike in every quadrant.
    along = (parameters.reach * np.column_stack([np.cos(angles), -np.sin(angles)])).round(9).round()
    return Tables(
        taps=tuple(derivative_taps(parameters.sigma * 2**octave) for octave in range(3)),
        flat=np.float32(parameters.flat_below**2),
        contrast=((parameters.lowest_contrast * 2.0 ** np.arange(8)) ** 2).astype(np.float32),
        brightness=np.arange(31.5, 255, 32, dtype=np.float32),
        growth=(parameters.growth_step ** (2.0 * np.arange(-3, 3))).astype(np.float32),
        shape=np.tan(np.radians(parameters.shape_step * np.arange(-3, 4))).astype(np.float32),
        chroma=parameters.chroma_step * np.array([-9, -3, -1, 1, 3, 9]),
        along=along.astype(np.int64),
    )
