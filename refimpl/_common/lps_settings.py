"""The parameters of local pattern spectra (Table 3), the bins that follow from them, and the stored form."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from refimpl._common.arrays import Bools, Float64s, Int64s, Uint8s
from refimpl._common.checks import checked_array, checked_integer, checked_number
from refimpl.morphology.moments import PAPER_ORDERS
from refimpl.morphology.spectra import log_edges

MOST_BINS = 64
BYTES_PER_UNIT = 40
BYTE_OF_ZERO = 60
# More than the error of `pow`, so that an edge which is a whole number stays one: area 8 at base 2.
POW_SLACK = 1e-14


@dataclass(frozen=True)
class LpsSettings:
    """How a region is described. The defaults are SI-LPS; `reference_scale=None` gives SV-LPS.

    Parameters
    ----------
    reference_scale : float, from 2 to 1e9, or None
        RS: the area in pixels to which every region is rescaled. None leaves each at its own size.
    area_bins, shape_bins : int, from 1 to 64
        The numbers of logarithmic bins of area and of noncompactness.
    area_bound : float, from 0 to 1
        m_A: the last edge of area, as a share of the region's.
    noncompactness_bound : float, from 1 to 1e9
        m_NC: the last edge of noncompactness.
    growth : float, from 1 to 1e9
        chi: a region is measured on its largest ancestor of at most this many times its area.
    drop_thin : bool
        Drop the shapes that would be under one pixel wide at the reference scale (section 4.1).
    moment_weights : five floats from 0 to 1e6, or None
        The weights of n11, n20, n02, n40 and n04. None leaves these five columns out.
    indicator : float from 0 to 1e6, or None
        The last column's value for a bright region; a dark one has 0. None leaves the column out.
    global_spectra : bool
        Follow an image's regions with two rows for the whole of its max-tree and min-tree.
    single_pass : bool
        Section 6's variant: round each region's size up to a power of the base, so that a region's bins
        are also its parent's. It needs a reference scale, and an `area_bound` of 1.

    Examples
    --------
    >>> LpsSettings().length, LpsSettings(area_bins=9, moment_weights=None).length
    (66, 55)
    """

    reference_scale: float | None = 1000
    area_bins: int = 10
    shape_bins: int = 6
    area_bound: float = 1
    noncompactness_bound: float = 53
    growth: float = 7.5
    drop_thin: bool = True
    moment_weights: tuple[float, ...] | None = (20, 10, 10, 10, 10)
    indicator: float | None = 2
    global_spectra: bool = True
    single_pass: bool = False

    def __post_init__(self) -> None:
        # Plain Python numbers hash, compare and turn into JSON alike, whatever was passed.
        values = vars(self)
        for name in ("area_bins", "shape_bins"):
            values[name] = checked_integer(values[name], name, 1, MOST_BINS)
        for name, limits in {
            "area_bound": (0, 1),
            "noncompactness_bound": (1, 1e9),
            "growth": (1, 1e9),
        }.items():
            values[name] = checked_number(values[name], name, *limits)
        for name, limits in {"reference_scale": (2, 1e9), "indicator": (0, 1e6)}.items():
            values[name] = None if values[name] is None else checked_number(values[name], name, *limits)
        for name in ("drop_thin", "global_spectra", "single_pass"):
            if not isinstance(values[name], bool | np.bool_):
                raise TypeError(f"{name} must be True or False, not {values[name]!r}")
            values[name] = bool(values[name])
        if (weights := self.moment_weights) is not None:
            if np.shape(weights) != (len(PAPER_ORDERS),):
                raise ValueError(f"moment_weights must be five numbers or None, not {weights!r}")
            values["moment_weights"] = tuple(checked_number(one, "moment_weights", 0, 1e6) for one in weights)
        if self.single_pass and (self.reference_scale is None or self.area_bound != 1):
            raise ValueError("single_pass needs a reference_scale, and an area_bound of 1")

    @property
    def length(self) -> int:
        """The number of values in a descriptor."""
        return (
            self.area_bins * self.shape_bins + len(self.moment_weights or ()) + (self.indicator is not None)
        )

    @property
    def shape_edges(self) -> Float64s:
        return log_edges(self.noncompactness_bound, self.shape_bins)

    def area_edges(self, region_area: Int64s) -> Int64s:
        """For each region of area m, the least whole area in each bin, and the first beyond the last.

        A shape of area A is in bin floor(log_b(A RS / m)), where b = (m_A RS)^(1 / N)        Eqs. 3 and 4
        """
        if self.reference_scale is None:
            edges = self._rescaled_edges(region_area[:, None])
        elif self.single_pass:
            powers = self.first_power(region_area)[:, None] + np.arange(self.area_bins + 1)
            edges = self.reference_scale ** (powers / self.area_bins)
        else:
            edges = self._common_edges * (region_area[:, None] / self.reference_scale)
        return np.ceil(edges * (1 - POW_SLACK)).astype(np.int64)

    def first_power(self, region_area: Int64s) -> Int64s:
        """The single-pass bins of a region run from b^(ceil(log_b m) - N) to b^ceil(log_b m).    Section 6"""
        logarithm = np.log(region_area) * self.area_bins / math.log(self.reference_scale or 2)
        return np.ceil(logarithm * (1 - POW_SLACK)).astype(np.int64) - self.area_bins

    def wide_enough(self, region_area: Int64s) -> Bools:
        """The too-thin rule, as the bins to keep. With a reference scale, one table serves all regions."""
        if self.reference_scale is None:
            return self._reached_by_lines(self._rescaled_edges(region_area[:, None]))
        return self._common_reach

    def _rescaled_edges(self, reference_scale: ArrayLike) -> Float64s:
        bound = np.maximum(np.multiply(self.area_bound, reference_scale), 1)
        return bound ** (np.arange(self.area_bins + 1) / self.area_bins)

    def _reached_by_lines(self, rescaled_edges: Float64s) -> Bools:
        """The longest line in area bin i has L = floor(b^(i + 1)) pixels, and NC = pi (L^2 + 1) / (6 L)."""
        length = np.floor(rescaled_edges[:, 1:] * (1 + POW_SLACK))
        noncompactness = np.pi * (length**2 + 1) / (6 * length)
        return self.shape_edges[:-1] <= noncompactness[:, :, None]

    @cached_property
    def _common_edges(self) -> Float64s:
        return self._rescaled_edges(np.array([[self.reference_scale]]))

    @cached_property
    def _common_reach(self) -> Bools:
        return self._reached_by_lines(self._common_edges)


SI_LPS = LpsSettings()


def check_settings(settings: LpsSettings) -> None:
    if type(settings) is not LpsSettings:
        raise TypeError(f"settings must be an LpsSettings, not a {type(settings).__name__}")


def spectra_as_bytes(spectra: ArrayLike) -> Uint8s:
    """Descriptors in a quarter of the space: round(40 v + 60), clipped to 0 to 255.

    Divide L1 distances between such rows by `BYTES_PER_UNIT`, which is 40, before Eq. 5.

    Examples
    --------
    >>> spectra_as_bytes([[-2, 0, 1.5, 9]]).tolist()
    [[0, 60, 120, 255]]
    """
    values = checked_array(spectra, "spectra", (2,)).astype(np.float64).clip(-255, 255)
    return np.rint(values * BYTES_PER_UNIT + BYTE_OF_ZERO).clip(0, 255).astype(np.uint8)
