"""A picture as the default search sees it: two descriptors for each stable region, and a palette."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from refimpl.arrays import Bytes, Singles
from refimpl.morphology.regions import Regions
from refimpl.morphology.stable_regions import mser
from refimpl.retrieval.cells import cell_windows, sample_steps, unit_vectors, window
from refimpl.retrieval.colours import NEUTRAL, chroma, palette
from refimpl.retrieval.frames import determinant, shrunk_frames, strongest, turned_frames, upright_frames
from refimpl.retrieval.patches import checked_bytes, halved, pooled_gradients, sample_patches
from refimpl.retrieval.search_parameters import DEFAULTS, SearchParameters

_HALVINGS = 5
_WIDEST_STEP = 1.5  # pixels between samples, beyond which a patch is read from a halved picture
_SHAPE_CUTOFF = 0.6
_SHAPE_GAIN = 300
_SHAPE_ZERO = 80
_TURNS = 24
_TURN_CUTOFF = 0.8
_TURN_RADIUS = 1.3
_COLOUR_SAMPLES = 6
_FAINT_CHROMA = 4


@dataclass(frozen=True, eq=False)
class SearchDescription:
    """What `search_description` returns. Of 2n rows, i and n + i are region i upright and turned.

    Attributes
    ----------
    descriptors : uint8 array (2n, 80)
        Gradients, then colour. Compare them under L1.
    frames : float32 array (2n, 6)
        (row, column, a, b, c, d): the patch's point (v, u) lies at (row + a v + b u, column + c v + d u).
    palette : uint8 array (324,)
        The colours of the whole picture.
    """

    descriptors: Bytes
    frames: Singles
    palette: Bytes


class Loops(NamedTuple):
    """The hot loops of one package."""

    mser: Callable[..., Regions]
    halved: Callable[[ArrayLike], Bytes]
    sample_patches: Callable[[ArrayLike, ArrayLike, ArrayLike], Singles]
    pooled_gradients: Callable[[ArrayLike, ArrayLike, ArrayLike, float], Singles]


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
    return described(Loops(mser, halved, sample_patches, pooled_gradients), grey, colour, parameters)


def described(
    loops: Loops, grey: ArrayLike, colour: ArrayLike | None, parameters: SearchParameters
) -> SearchDescription:
    grey = checked_bytes(grey)
    colour = _checked_colour(colour, grey)
    upright = _region_frames(loops, grey, parameters)
    greys = _pyramid(loops, grey)
    patches = _patches(loops, greys, upright, parameters.samples, border=1)
    turned = turned_frames(upright, _dominant_direction(loops, patches))
    turned_patches = _patches(loops, greys, turned, parameters.samples, border=1)

    chromas = _chroma_pyramids(loops, colour, greys)
    colours = np.hstack([_colour_values(loops, plane, upright, parameters) for plane in chromas])
    # Turned patches are for pictures taken anyhow, so they must not trust the light either.
    descriptors = np.block([
        [_shape_values(loops, patches, parameters), colours],
        [_shape_values(loops, turned_patches, parameters), np.full_like(colours, NEUTRAL)],
    ])  # fmt: skip
    return SearchDescription(
        descriptors, np.vstack([upright, turned]), palette(greys[2], chromas[0][1], chromas[1][1])
    )


def _region_frames(loops: Loops, grey: Bytes, parameters: SearchParameters) -> Singles:
    regions = loops.mser(
        grey,
        parameters.delta,
        parameters.min_area,
        parameters.max_area,
        max_variation=parameters.max_variation,
        min_diversity=parameters.min_diversity,
    )
    kept = strongest(regions, parameters.max_regions)
    return upright_frames(regions.centroid[kept], regions.covariance[kept], parameters.blur, parameters.reach)


def _pyramid(loops: Loops, plane: Bytes) -> list[Bytes]:
    levels = [plane]
    for _ in range(_HALVINGS):
        levels.append(loops.halved(levels[-1]))
    return levels


def _chroma_pyramids(loops: Loops, colour: Bytes | None, greys: list[Bytes]) -> list[list[Bytes]]:
    """They start at half size, as a JPEG's chroma does."""
    if colour is None:
        return [_pyramid(loops, np.full_like(greys[1], NEUTRAL))] * 2
    planes = chroma(*(loops.halved(colour[..., channel]) for channel in range(3)))
    return [_pyramid(loops, plane) for plane in planes]


def _patches(loops: Loops, pyramid: list[Bytes], frames: Singles, samples: int, border: int) -> Singles:
    """Each frame's patch, from the first level at which its samples are close enough together."""
    steps = sample_steps(samples, border)
    widest = _WIDEST_STEP * samples / 2 * 2.0 ** np.arange(_HALVINGS)
    levels = np.searchsorted(widest * widest, determinant(frames))
    patches = np.empty((len(frames), len(steps), len(steps)), np.float32)
    for level in np.unique(levels).tolist():
        here = levels == level
        patches[here] = loops.sample_patches(pyramid[level], shrunk_frames(frames[here], level), steps)
    return patches


def _dominant_direction(loops: Loops, patches: Singles) -> Singles:
    """The unit vector along which each patch has most gradient: the top of a parabola through three turns."""
    turns = unit_vectors(_TURNS)
    middle = window(patches.shape[1] - 2, _TURN_RADIUS)
    strength = loops.pooled_gradients(patches, middle[None], turns, _TURN_CUTOFF)[:, 0]
    best = strength.argmax(axis=1)
    before, peak, after = (strength[np.arange(len(best)), (best + step) % _TURNS] for step in (-1, 0, 1))
    offset = _ratio(after - before, 2 * ((peak - before) + (peak - after)))
    direction = turns[best] + offset[:, None] * (turns[(best + 1) % _TURNS] - turns[best - 1]) / 2
    return direction / _length(direction)


def _shape_values(loops: Loops, patches: Singles, parameters: SearchParameters) -> Bytes:
    """Roots of pooled gradients, less part of what all cells share, at unit length."""
    windows = cell_windows(parameters.samples, parameters.ring_cells)
    pooled = loops.pooled_gradients(patches, windows, unit_vectors(parameters.directions), _SHAPE_CUTOFF)
    values = _less_mean(np.sqrt(pooled), parameters.mean_removed).reshape(-1, parameters.shape_length)
    return _as_bytes(_SHAPE_ZERO + _SHAPE_GAIN * _ratio(values, _length(values)))


def _colour_values(
    loops: Loops, pyramid: list[Bytes], frames: Singles, parameters: SearchParameters
) -> Bytes:
    """Signed roots of the cells' chroma, less part of what all cells share."""
    patches = _patches(loops, pyramid, shrunk_frames(frames, 1), _COLOUR_SAMPLES, border=0) - NEUTRAL
    windows = cell_windows(_COLOUR_SAMPLES, parameters.ring_cells)
    cells = np.zeros((len(windows), len(frames)), np.float32)
    for v, u in np.ndindex(windows.shape[1:]):
        cells += windows[:, v, u, None] * patches[:, v, u]
    values = _less_mean(cells.T, parameters.mean_removed)
    return _as_bytes(NEUTRAL + parameters.colour_gain * values / np.sqrt(np.abs(values) + _FAINT_CHROMA))


def _less_mean(cells: Singles, share: float) -> Singles:
    return cells - np.float32(share) * cells.mean(axis=1, keepdims=True)


def _length(vectors: Singles) -> Singles:
    return np.sqrt((vectors * vectors).sum(axis=1, keepdims=True))


def _ratio(above: Singles, below: Singles) -> Singles:
    """Zero for a flat patch, where both are zero."""
    return above / np.where(below > 0, below, np.float32(1))


def _as_bytes(values: Singles) -> Bytes:
    return np.clip(np.rint(values), 0, 255).astype(np.uint8)


def _checked_colour(colour: ArrayLike | None, grey: Bytes) -> Bytes | None:
    if colour is None:
        return None
    colour = np.asarray(colour)
    if colour.dtype != np.uint8 or colour.shape != (*grey.shape, 3):
        raise ValueError(
            f"colour must be uint8 of shape {(*grey.shape, 3)}, not {colour.dtype} {colour.shape}"
        )
    return colour
