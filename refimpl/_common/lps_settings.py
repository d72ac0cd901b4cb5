"""The parameters of local pattern spectra (Bosilj et al. 2016, Table 3), and their stored form."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from refimpl._common.arrays import Uint8s
from refimpl._common.checks import checked_array, checked_integer, checked_number

MOST_BINS = 64
BYTES_PER_UNIT = 40
BYTE_OF_ZERO = 60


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
            if np.shape(weights) != (5,):
                raise ValueError(f"moment_weights must be five numbers or None, not {weights!r}")
            values["moment_weights"] = tuple(checked_number(one, "moment_weights", 0, 1e6) for one in weights)
        if self.single_pass and (self.reference_scale is None or self.area_bound != 1):
            raise ValueError("single_pass needs a reference_scale, and an area_bound of 1")

    @property
    def length(self) -> int:
        """The number of values in a descriptor."""
        return self.moment_columns.stop + (self.indicator is not None)

    @property
    def moment_columns(self) -> slice:
        """Where the moments lie in a descriptor: after the bins."""
        bins = self.area_bins * self.shape_bins
        return slice(bins, bins + len(self.moment_weights or ()))


SI_LPS = LpsSettings()


def check_settings(settings: LpsSettings) -> None:
    if type(settings) is not LpsSettings:
        raise TypeError(f"settings must be an LpsSettings, not a {type(settings).__name__}")


def spectra_as_bytes(spectra: ArrayLike) -> Uint8s:
    """Descriptors in a quarter of the space: round(40 v + 60), clipped to 0 to 255.

    This form is ours, not the paper's. Divide L1 distances between such rows by `BYTES_PER_UNIT`, which is
    40, before the paper's Eq. 5.

    Parameters
    ----------
    spectra : array (regions, values)
        As from `local_pattern_spectra`.

    Returns
    -------
    uint8 array of the same shape

    Examples
    --------
    >>> spectra_as_bytes([[-2, 0, 1.5, 9]]).tolist()
    [[0, 60, 120, 255]]
    """
    values = checked_array(spectra, "spectra", (2,)).astype(np.float64).clip(-255, 255)
    return np.rint(values * BYTES_PER_UNIT + BYTE_OF_ZERO).clip(0, 255).astype(np.uint8)
