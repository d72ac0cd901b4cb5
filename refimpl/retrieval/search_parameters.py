"""The numbers that shape the default search's descriptions. An index stores them."""

from dataclasses import dataclass, fields

from refimpl.checks import checked_integer, checked_number

_RANGES = {
    "longest_side": (16, 4096),
    "delta": (0, 255),
    "min_area": (1, 10**6),
    "max_area": (0, 1),
    "max_variation": (0, 100),
    "min_diversity": (0, 1),
    "max_regions": (1, 20_000),
    "blur": (0.01, 100),
    "reach": (0.5, 20),
    "samples": (4, 32),
    "ring_cells": (2, 16),
    "directions": (4, 16),
    "mean_removed": (0, 1),
    "colour_gain": (0, 100),
}


@dataclass(frozen=True)
class SearchParameters:
    """Every setting that shapes `search_description`.

    Attributes
    ----------
    longest_side : int
        The working size in pixels, to which an index reduces larger pictures before describing them.
    delta, min_area, max_area, max_variation, min_diversity
        As for `mser`: in grey levels, pixels, a share of the picture, and two ratios.
    max_regions : int
        How many regions are kept, the largest and most stable first.
    blur : float
        A variance, in square pixels, added to each region's own along both axes.
    reach : float
        From a patch's centre to its side, in the region's standard deviations.
    samples : int
        Gradients along a patch's side.
    ring_cells : int
        Pooling cells around the central one.
    directions : int
        Gradient directions in each cell.
    mean_removed : float
        The share of a patch's mean that is taken from each of its cells.
    colour_gain : float
        Descriptor levels for each root of a level of chroma. At 0, regions are described without colour.

    Examples
    --------
    >>> SearchParameters().shape_length
    64
    """

    longest_side: int = 640
    delta: float = 4.0
    min_area: int = 30
    max_area: float = 0.1
    max_variation: float = 1.5
    min_diversity: float = 0.3
    max_regions: int = 800
    blur: float = 4.0
    reach: float = 4.5
    samples: int = 16
    ring_cells: int = 7
    directions: int = 8
    mean_removed: float = 0.6
    colour_gain: float = 18.0

    def __post_init__(self) -> None:
        for field in fields(self):
            checked = checked_integer if field.type is int else checked_number
            value = checked(getattr(self, field.name), field.name, *_RANGES[field.name])
            object.__setattr__(self, field.name, value)

    @property
    def shape_length(self) -> int:
        """How many of a descriptor's values, from the first, describe gradients. The rest describe colour."""
        return (self.ring_cells + 1) * self.directions

    @property
    def descriptor_length(self) -> int:
        return (self.ring_cells + 1) * (self.directions + 2)


DEFAULTS = SearchParameters()
