"""The numbers that shape the default search's descriptions. An index stores them."""

from dataclasses import dataclass, fields
from typing import Any

from refimpl._common.checks import checked_integer, checked_number

_DETECTION = ("delta", "min_area", "max_area", "max_variation", "min_diversity")
_MOST_EDGES = 15
_RANGES = {
    "longest_side": (16, 4096),
    "delta": (0, 255),
    "min_area": (1, 10**6),
    "max_area": (0, 1),
    "max_variation": (0, 100),
    "min_diversity": (0, 1),
    "max_regions": (1, 10**6),
    "base_variation": (0, 100),
    "blur": (0.01, 100),
    "reach": (0.5, 20),
    "samples": (4, 32),
    "widest_step": (0.25, 100),
    "turns": (4, 64),
    "turn_cutoff": (0, 1),
    "turn_radius": (0.4, 100),
    "ring_cells": (2, 16),
    "ring_radius": (0, 1),
    "cell_radius": (0.4, 100),
    "directions": (4, 16),
    "cutoff": (0, 1),
    "mean_removed": (0, 1),
    "shape_gain": (1, 1000),
    "shape_zero": (0, 255),
    "chroma_gain": (0, 1000),
    "darkness": (1, 1000),
    "colour_samples": (4, 32),
    "colour_gain": (0, 100),
    "faint_chroma": (0.01, 255),
    "chroma_edges": (0, 254),
    "grey_edges": (0, 254),
    "detail_edges": (0, 254),
    "size_bins": (1, 64),
    "shape_bins": (1, 64),
    "layout_side": (0, 16),
}


@dataclass(frozen=True)
class SearchParameters:
    """Every number that shapes `search_description`. A patch runs from -1 to 1 along both axes.

    Attributes
    ----------
    longest_side : int
        The working size in pixels, to which an index reduces larger pictures before describing them.
    delta, min_area, max_area, max_variation, min_diversity
        As for `mser`: in grey levels, pixels, a share of the picture, and two ratios.
    max_regions, base_variation
        So many regions are kept: those with the least (variation + base_variation) / sqrt(area).
    blur : float
        A variance, in square pixels, added to each region's own along both axes.
    reach : float
        From a patch's centre to its side, in the region's standard deviations.
    samples, colour_samples : int
        Gradients, and colours, along a patch's side.
    widest_step : float
        Pixels between samples, beyond which a patch is read from a halved picture.
    turns, turn_cutoff, turn_radius
        The directions tried for turning a patch, the cosine of the widest angle between a gradient and a
        direction that it counts for, and the radius of the window.
    ring_cells, ring_radius, cell_radius
        How many cells lie around the central one, how far from it, and the radius of each.
    directions, cutoff
        Gradient directions in each cell, and their cosine, as `turn_cutoff`.
    mean_removed : float
        The share of the mean over a patch's cells that is taken from each.
    shape_gain, shape_zero : float
        The length of a descriptor's gradient part, and the byte that stands for 0.
    chroma_gain, darkness : float
        Chroma is chroma_gain x a difference of channels / (R + G + B + darkness), about a grey of 128.
    colour_gain, faint_chroma : float
        A cell's chroma c is stored as 128 + colour_gain x c / sqrt(|c| + faint_chroma).
    chroma_edges, grey_edges, detail_edges : tuple of int
        The bins of the joint colour histogram, whose `detail` is gradient magnitude:
        the last level in each but the top one.
    size_bins, shape_bins : int
        The bins of the whole picture's pattern spectra, by area and by noncompactness.
    layout_side : int
        The whole picture is also described by a grid of so many patches a side.

    Examples
    --------
    >>> SearchParameters().descriptor_length
    80
    """

    longest_side: int = 640
    delta: float = 2.0
    min_area: int = 30
    max_area: float = 0.1
    max_variation: float = 1.0
    min_diversity: float = 0.3
    max_regions: int = 800
    base_variation: float = 0.02
    blur: float = 4.0
    reach: float = 4.5
    samples: int = 16
    widest_step: float = 1.5
    turns: int = 24
    turn_cutoff: float = 0.8
    turn_radius: float = 1.3
    ring_cells: int = 7
    ring_radius: float = 0.65
    cell_radius: float = 0.7
    directions: int = 8
    cutoff: float = 0.6
    mean_removed: float = 0.6
    shape_gain: float = 300.0
    shape_zero: float = 80.0
    chroma_gain: float = 384.0
    darkness: float = 30.0
    colour_samples: int = 6
    colour_gain: float = 18.0
    faint_chroma: float = 4.0
    chroma_edges: tuple[int, ...] = (80, 104, 116, 124, 132, 140, 152, 176)
    grey_edges: tuple[int, ...] = (63, 127, 191)
    detail_edges: tuple[int, ...] = (8, 32)
    size_bins: int = 10
    shape_bins: int = 6
    layout_side: int = 5

    def __post_init__(self) -> None:
        checks: dict[Any, Any] = {int: checked_integer, float: checked_number}
        for field in fields(self):
            checked = checks.get(field.type, _checked_edges)
            value = checked(getattr(self, field.name), field.name, *_RANGES[field.name])
            object.__setattr__(self, field.name, value)

    @property
    def shape_length(self) -> int:
        """How many of a descriptor's values, from the first, describe gradients. The rest describe colour."""
        return (self.ring_cells + 1) * self.directions

    @property
    def descriptor_length(self) -> int:
        return (self.ring_cells + 1) * (self.directions + 2)

    @property
    def detection(self) -> dict[str, Any]:
        """The arguments of `mser`."""
        return {name: getattr(self, name) for name in _DETECTION}

    @property
    def histogram_edges(self) -> tuple[tuple[int, ...], ...]:
        """For each plane of the joint colour histogram: two chromas, brightness and gradient magnitude."""
        return self.chroma_edges, self.chroma_edges, self.grey_edges, self.detail_edges


def _checked_edges(edges: Any, name: str, lowest: int, highest: int) -> tuple[int, ...]:
    if not isinstance(edges, tuple | list):
        raise TypeError(f"{name} must be a tuple of levels, not {edges!r}")
    levels = [checked_integer(edge, name, lowest, highest) for edge in edges]
    if len(levels) > _MOST_EDGES or levels != sorted(set(levels)):
        raise ValueError(f"{name} must be at most {_MOST_EDGES} rising levels, not {edges}")
    return tuple(levels)


DEFAULTS = SearchParameters()
