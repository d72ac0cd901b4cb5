"""A patch as bytes: histograms of gradient directions, as in SIFT, pooled in a ring of cells, as in DAISY.

Sums are spelled out term by term, because their order fixes the bits that the kernel must give.
"""

from collections.abc import Sequence

import numpy as np

from refimpl._common.arrays import Float32s, Uint8s
from refimpl.extensions.region_search.cells import cell_windows, sample_steps, unit_vectors, window
from refimpl.extensions.region_search.frames import shrunk_frames, turned_frames
from refimpl.extensions.region_search.parameters import SearchParameters
from refimpl.extensions.region_search.patches import pooled, pooled_gradients, pyramid_patches
from refimpl.extensions.region_search.planes import NEUTRAL, as_bytes


def gradient_descriptors(
    greys: Sequence[Uint8s], frames: Float32s, parameters: SearchParameters, faint: float = 0
) -> Uint8s:
    """The roots of each patch's pooled gradients, less part of what all its cells share, at a fixed length.

    A descriptor whose squared length was not well above `faint` stays short, so a blank patch looks blank.
    """
    windows, directions = cell_windows(parameters.samples, parameters), unit_vectors(parameters.directions)
    histograms = pooled_gradients(_patches(greys, frames, parameters), windows, directions, parameters.cutoff)
    values = _less_mean(np.sqrt(histograms), parameters.mean_removed)
    length = np.sqrt(_sum_by_pairs(_sum_of_cells(values * values)) + faint)
    unit = _ratio(values.reshape(-1, parameters.shape_length), length[:, None])
    return as_bytes(parameters.shape_zero + parameters.shape_gain * unit)


def upright_descriptors(
    greys: Sequence[Uint8s], frames: Float32s, parameters: SearchParameters
) -> tuple[Uint8s, Float32s]:
    """`gradient_descriptors`, and the frames turned to face each patch's dominant gradient."""
    direction = dominant_direction(_patches(greys, frames, parameters), parameters)
    return gradient_descriptors(greys, frames, parameters), turned_frames(frames, direction)


def dominant_direction(patches: Float32s, parameters: SearchParameters) -> Float32s:
    """The unit vector along which each patch has most gradient: the top of a parabola through three turns."""
    turns = unit_vectors(parameters.turns)
    middle = window(parameters.samples, parameters.turn_radius)
    strength = pooled_gradients(patches, middle[None], turns, parameters.turn_cutoff)[:, 0]
    around_best = (strength.argmax(axis=1)[:, None] + [-1, 0, 1]) % len(turns)
    before, peak, after = np.take_along_axis(strength, around_best, axis=1).T
    offset = _ratio(after - before, 2 * ((peak - before) + (peak - after)))
    previous, best, following = turns[around_best.T]
    direction = best + offset[:, None] * (following - previous) / 2
    return direction / np.sqrt(_sum_by_pairs(direction * direction))[:, None]


def colour_descriptors(chromas: Sequence[Uint8s], frames: Float32s, parameters: SearchParameters) -> Uint8s:
    """The signed roots of the cells' chroma, less part of what all cells share. `chromas` is half size."""
    steps = sample_steps(parameters.colour_samples)
    patches = pyramid_patches(chromas, shrunk_frames(frames, 1), steps, parameters.widest_step) - NEUTRAL
    cells = pooled(patches[..., None], cell_windows(parameters.colour_samples, parameters))
    values = _less_mean(cells, parameters.mean_removed)[..., 0]
    return as_bytes(
        NEUTRAL + parameters.colour_gain * values / np.sqrt(abs(values) + parameters.faint_chroma)
    )


def _patches(greys: Sequence[Uint8s], frames: Float32s, parameters: SearchParameters) -> Float32s:
    return pyramid_patches(greys, frames, sample_steps(parameters.samples, border=1), parameters.widest_step)


def _less_mean(cells: Float32s, share: float) -> Float32s:
    return cells - share * (_sum_of_cells(cells)[:, None] / cells.shape[1])


def _sum_of_cells(cells: Float32s) -> Float32s:
    return np.cumsum(cells, axis=1)[:, -1]


def _sum_by_pairs(rows: Float32s) -> Float32s:
    """The sum of each row's first half, plus that of its second."""
    half = rows.shape[1] // 2
    return _sum_by_pairs(rows[:, :half]) + _sum_by_pairs(rows[:, half:]) if half else rows[:, 0]


def _ratio(above: Float32s, below: Float32s) -> Float32s:
    """Zero for a flat patch, where both are zero."""
    return np.divide(above, np.where(below > 0, below, np.float32(1)))
