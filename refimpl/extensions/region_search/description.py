"""A picture as the default search sees it: two descriptors a region, a palette and a spectrum."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from refimpl._common.arrays import Float32s, Float64s, Uint8s
from refimpl._common.regions import Regions
from refimpl.extensions.region_search.cells import cell_windows, sample_steps, unit_vectors, window
from refimpl.extensions.region_search.colours import NEUTRAL, as_bytes, chroma, detail, palette
from refimpl.extensions.region_search.frames import (
    determinant,
    shrunk_frames,
    strongest,
    turned_frames,
    upright_frames,
)
from refimpl.extensions.region_search.patches import checked_bytes, halved, pooled_gradients, sample_patches
from refimpl.extensions.region_search.search_parameters import DEFAULTS, SearchParameters
from refimpl.morphology.spectra import pattern_spectrum
from refimpl.morphology.stable_regions import mser


@dataclass(frozen=True, eq=False)
class SearchDescription:
    """What `search_description` returns. Of 2n rows, i and n + i are region i upright and turned.

    Attributes
    ----------
    descriptors : uint8 array (2n, 80)
        Gradients, then colour. Compare them under L1.
    frames : float32 array (2n, 6)
        (row, column, a, b, c, d): the patch's point (v, u) lies at (row + a v + b u, column + c v + d u).
    palette : uint8 array (972,)
        The whole picture's mix of colour, brightness and detail.
    spectrum : uint8 array (120,)
        Its mix of sizes and shapes: the pattern spectra of its max-tree and its min-tree.
    """

    descriptors: Uint8s
    frames: Float32s
    palette: Uint8s
    spectrum: Uint8s


class Loops(NamedTuple):
    """The hot loops of one package."""

    mser: Callable[..., Regions]
    pattern_spectrum: Callable[..., Float64s]
    halved: Callable[[ArrayLike], Uint8s]
    sample_patches: Callable[[ArrayLike, ArrayLike, ArrayLike], Float32s]
    pooled_gradients: Callable[[ArrayLike, ArrayLike, ArrayLike, float], Float32s]


def search_description(
    grey: ArrayLike, colour: ArrayLike | None = None, parameters: SearchParameters = DEFAULTS
) -> SearchDescription:
    """Describe a picture for the default search, at the size at which it is given.

    Parameters
    ----------
    grey : uint8 array (rows, columns)
    colour : uint8 array (rows, columns, 3), optional
        The same picture in RGB. Without it, the picture is taken to be grey.
    parameters : SearchParameters

    Returns
    -------
    SearchDescription

    Examples
    --------
    >>> grey = np.zeros((60, 60), np.uint8)
    >>> grey[10:21, 30:41] = 200
    >>> search_description(grey).frames[:, :2].tolist()
    [[15.0, 35.0], [15.0, 35.0]]
    """
    loops = Loops(mser, pattern_spectrum, halved, sample_patches, pooled_gradients)
    return described(loops, grey, colour, parameters)


def described(
    loops: Loops, grey: ArrayLike, colour: ArrayLike | None, parameters: SearchParameters
) -> SearchDescription:
    grey = checked_bytes(grey)
    colour = _checked_colour(colour, grey)
    greys = _Pyramid(loops, grey, parameters)
    chromas = _chroma_pyramids(loops, colour, greys.level(1), parameters)
    steps = sample_steps(parameters.samples, border=1)

    regions = _regions(loops, grey, parameters)
    kept = strongest(regions, parameters.max_regions, parameters.base_variation)
    upright = upright_frames(
        regions.centroid[kept], regions.covariance[kept], parameters.blur, parameters.reach
    )
    patches = greys.patches(upright, steps)
    turned = turned_frames(upright, _dominant_direction(loops, patches, parameters))
    upright_shapes = _shape_values(loops, patches, parameters)
    turned_shapes = _shape_values(loops, greys.patches(turned, steps), parameters)
    colours = np.hstack([_colour_values(plane, upright, parameters) for plane in chromas])
    # Turned patches are for pictures taken anyhow, so they do not trust the light either.
    descriptors = np.block([[upright_shapes, colours], [turned_shapes, np.full_like(colours, NEUTRAL)]])

    details = _Pyramid(loops, detail(grey), parameters)
    quarter_size = chromas[0].level(1), chromas[1].level(1), greys.level(2), details.level(2)
    return SearchDescription(
        descriptors,
        np.vstack([upright, turned]),
        palette(quarter_size, parameters),
        _spectrum(loops, regions, parameters),
    )


class _Pyramid:
    """A plane, halved as often as is needed."""

    def __init__(self, loops: Loops, plane: Uint8s, parameters: SearchParameters) -> None:
        self._loops = loops
        self._levels = [plane]
        self._widest_step = parameters.widest_step

    def level(self, halvings: int) -> Uint8s:
        while len(self._levels) <= halvings:
            self._levels.append(self._loops.halved(self._levels[-1]))
        return self._levels[halvings]

    def patches(self, frames: Float32s, steps: Float32s) -> Float32s:
        """Each frame's patch, from the first level at which its samples are close enough together."""
        largest_frame = self._widest_step / float(steps[1] - steps[0]) * 2 ** np.arange(24)
        levels = np.searchsorted(largest_frame * largest_frame, determinant(frames))
        patches = np.empty((len(frames), len(steps), len(steps)), np.float32)
        shrunk = shrunk_frames(frames, levels[:, None])
        for level in np.flatnonzero(np.bincount(levels)).tolist():
            here = np.flatnonzero(levels == level)
            patches[here] = self._loops.sample_patches(self.level(level), shrunk[here], steps)
        return patches


def _chroma_pyramids(
    loops: Loops, colour: Uint8s | None, half_grey: Uint8s, parameters: SearchParameters
) -> list[_Pyramid]:
    """They start at half size, as a JPEG's chroma does."""
    red, green, blue = (half_grey if colour is None else loops.halved(colour[..., i]) for i in range(3))
    return [_Pyramid(loops, plane, parameters) for plane in chroma(red, green, blue, parameters)]


def _regions(loops: Loops, grey: Uint8s, parameters: SearchParameters) -> Regions:
    return loops.mser(
        grey,
        parameters.delta,
        parameters.min_area,
        parameters.max_area,
        max_variation=parameters.max_variation,
        min_diversity=parameters.min_diversity,
    )


def _spectrum(loops: Loops, regions: Regions, parameters: SearchParameters) -> Uint8s:
    """255 x the fourth root of each bin's share."""
    bins = parameters.size_bins, parameters.shape_bins
    volumes = np.ravel([loops.pattern_spectrum(tree, bins=bins) for tree in regions.trees])
    return as_bytes(255 * np.sqrt(np.sqrt(volumes / max(volumes.sum(), 1))))


def _dominant_direction(loops: Loops, patches: Float32s, parameters: SearchParameters) -> Float32s:
    """The unit vector along which each patch has most gradient: the top of a parabola through three turns."""
    turns = unit_vectors(parameters.turns)
    middle = window(parameters.samples, parameters.turn_radius)
    strength = loops.pooled_gradients(patches, middle[None], turns, parameters.turn_cutoff)[:, 0]
    around_best = (strength.argmax(axis=1)[:, None] + [-1, 0, 1]) % len(turns)
    before, peak, after = np.take_along_axis(strength, around_best, axis=1).T
    offset = _ratio(after - before, 2 * ((peak - before) + (peak - after)))
    previous, best, following = turns[around_best.T]
    direction = best + offset[:, None] * (following - previous) / 2
    return direction / _length(direction)


def _shape_values(loops: Loops, patches: Float32s, parameters: SearchParameters) -> Uint8s:
    """Roots of pooled gradients, less part of what all cells share, at a fixed length."""
    windows, directions = _windows(parameters.samples, parameters), unit_vectors(parameters.directions)
    pooled = loops.pooled_gradients(patches, windows, directions, parameters.cutoff)
    values = _less_mean(np.sqrt(pooled), parameters.mean_removed).reshape(-1, parameters.shape_length)
    return as_bytes(parameters.shape_zero + parameters.shape_gain * _ratio(values, _length(values)))


def _colour_values(plane: _Pyramid, frames: Float32s, parameters: SearchParameters) -> Uint8s:
    """Signed roots of the cells' chroma, less part of what all cells share."""
    patches = plane.patches(shrunk_frames(frames, 1), sample_steps(parameters.colour_samples)) - NEUTRAL
    windows = _windows(parameters.colour_samples, parameters)
    cells = np.zeros((len(windows), len(frames)), np.float32)
    by_sample = np.ascontiguousarray(patches.transpose(1, 2, 0))
    for v, u in np.ndindex(windows.shape[1:]):
        cells += windows[:, v, u, None] * by_sample[v, u]
    values = _less_mean(cells.T, parameters.mean_removed)
    return as_bytes(
        NEUTRAL + parameters.colour_gain * values / np.sqrt(abs(values) + parameters.faint_chroma)
    )


def _windows(samples: int, parameters: SearchParameters) -> Float32s:
    return cell_windows(samples, parameters.ring_cells, parameters.ring_radius, parameters.cell_radius)


def _less_mean(cells: Float32s, share: float) -> Float32s:
    return cells - np.float32(share) * cells.mean(axis=1, keepdims=True)


def _length(vectors: Float32s) -> Float32s:
    return np.sqrt((vectors * vectors).sum(axis=1, keepdims=True))


def _ratio(above: Float32s, below: Float32s) -> Float32s:
    """Zero for a flat patch, where both are zero."""
    return np.divide(above, np.where(below > 0, below, np.float32(1)))


def _checked_colour(colour: ArrayLike | None, grey: Uint8s) -> Uint8s | None:
    if colour is None:
        return None
    colour = np.asarray(colour)
    if colour.dtype != np.uint8 or colour.shape != (*grey.shape, 3):
        raise ValueError(
            f"colour must be uint8 of shape {(*grey.shape, 3)}, not {colour.dtype} {colour.shape}"
        )
    return colour
