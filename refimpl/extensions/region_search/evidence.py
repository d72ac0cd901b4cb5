"""What speaks for or against a map, beyond the pairs of regions that it was fitted to.

Captions, credits, frames and axes lie around a picture's edge, so its middle counts most.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from refimpl._common.arrays import Bools, Float32s, Float64s, Int64s, Uint8s
from refimpl.extensions.region_search.description import SearchDescription
from refimpl.extensions.region_search.frames import determinant, frames_of, layout_frames, points_of
from refimpl.extensions.region_search.homography import Shape, inverse, mapped, outline
from refimpl.extensions.region_search.parameters import SearchParameters

_CELLS = 8  # along each side of a picture
_MOST_PROBES = 256
_SMALLEST_PROBE = 6  # pixels from its centre to its side
_INSIDE = 0.6  # the part of a probe, from its centre outwards, that both pictures must show
_OUTLINE_SLACK = 0.015  # of a side
_LEAST_WEIGHT = 0.3  # where one cell at the very middle has 1
_SHARE_SAMPLES = 50


class Probes(NamedTuple):
    """Patches of the stored picture, each compared with what the query shows in the same place."""

    cosine: Float64s
    """Between the two descriptors."""
    query_contrast: Float64s
    stored_contrast: Float64s
    """Each descriptor's squared length: 0 for a blank patch, and near 1 for a strong one."""
    weight: Float64s
    middle: Float64s
    """1 at the middle of the picture, and 0 at its edge."""

    @property
    def contrast(self) -> Float64s:
        """In the picture that has more."""
        return np.maximum(self.query_contrast, self.stored_contrast)

    @property
    def reach_the_middle(self) -> bool:
        """Without a layout, the only probes of a bar chart may be the labels of its axes."""
        return bool(self.weight.sum() >= _LEAST_WEIGHT)

    def share_above(self, cosine: float, emphasis: Float64s | None = None) -> float:
        """The weighted share of the probes that reach a cosine. By default, a blank probe does not count."""
        emphasis = self.query_contrast if emphasis is None else emphasis
        return _weighted_share(self.cosine >= cosine, self.weight * emphasis)


def probed(
    describe: Callable[[Float32s], Uint8s],
    query: SearchDescription,
    stored: SearchDescription,
    homography: Float64s,
    parameters: SearchParameters,
) -> Probes:
    """Carry the stored picture's frames into the query, and describe them again there.

    This needs no stored pixels, and does not depend on the detector finding the same regions twice.
    `describe` gives the query's gradient descriptors in some frames.
    """
    regions = len(stored.frames) // 2
    frames = np.vstack([stored.frames[:regions], layout_frames(stored.shape, parameters.layout_side)])
    expected = np.vstack([stored.descriptors[:regions, : parameters.shape_length], stored.layout])
    carried = frames_of(mapped(inverse(homography), points_of(frames)))
    is_shown = _is_inside(frames, stored.shape) & _is_inside(carried, query.shape)
    chosen = np.flatnonzero(is_shown & (abs(determinant(carried)) >= _SMALLEST_PROBE**2))
    chosen = chosen[(chosen >= regions) | (np.arange(len(chosen)) % (len(chosen) // _MOST_PROBES + 1) == 0)]
    found = describe(carried[chosen])
    places = _in_smaller_picture(carried[chosen], frames[chosen], query.shape, stored.shape, homography)
    return compared(found, expected[chosen], places, parameters)


def compared(query: Uint8s, stored: Uint8s, places: Float64s, parameters: SearchParameters) -> Probes:
    """Compare gradient descriptors row by row. `places` are where they lie, in a unit square."""
    one, other = ((rows - parameters.shape_zero) / parameters.shape_gain for rows in (query, stored))
    one_squared, other_squared = (one * one).sum(axis=1), (other * other).sum(axis=1)
    cosine = (one * other).sum(axis=1) / np.maximum(np.sqrt(one_squared * other_squared), 1e-9)
    return Probes(cosine, one_squared, other_squared, middle_weights(places), _middle(places))


def layouts_compared(query: Uint8s, stored: Uint8s, parameters: SearchParameters) -> Probes:
    """The probes of a map from the whole of one picture to the whole of the other."""
    places = _unit_places(layout_frames((1, 1), parameters.layout_side), (1, 1))
    return compared(query, stored, places, parameters)


def explained(frames: Float32s, rows: Int64s, shape: Shape) -> float:
    """Of the picture's cells that hold regions, the weighted share in which one of `rows` lies."""
    places = _unit_places(frames, shape)
    cell = _cells(places)
    return _weighted_share(np.isin(cell, cell[rows]), middle_weights(places))


def middle_weights(places: Float64s) -> Float64s:
    """(16 y (1 - y) x (1 - x))^3 for places in a unit square, shared among those in one cell."""
    cell = _cells(places)
    return _middle(places) / np.bincount(cell)[cell]


def _weighted_share(flags: Bools, weights: Float64s) -> float:
    """0 if there is no weight at all."""
    return float(weights[flags].sum() / (weights.sum() or 1))


def extent(frames: Float32s, shape: Shape) -> float:
    """The share of the picture that the frames' centres would fill if they were evenly scattered.

    The fifth of them that lie farthest off are left out, since a few pairs follow any map by chance.
    """
    places = _unit_places(frames, shape)
    y, x, (yy, yx, xx) = _scatter(places)
    remoteness = xx * y * y - 2 * yx * y * x + yy * x * x
    _, _, (yy, yx, xx) = _scatter(places[np.argsort(remoteness, kind="stable")[: len(places) * 4 // 5]])
    return float(12 * np.sqrt(max(yy * xx - yx * yx, 0)))


def shared(homography: Float64s, source: Shape, target: Shape) -> float:
    """The share of the source picture that the map puts inside the target."""
    centres = layout_frames(source, _SHARE_SAMPLES)[:, :2].astype(np.float64)
    places = (mapped(homography, centres) + 0.5) / target
    return float(((places >= 0) & (places <= 1)).all(axis=1).mean())


def lies_within(homography: Float64s, source: Shape, target: Shape) -> bool:
    """Whether all of the source picture lands in the target, give or take the error of a fit."""
    corners = mapped(homography, outline(source))
    slack = 1 + _OUTLINE_SLACK * np.ptp(corners, axis=0)
    return bool((abs(corners + 0.5 - np.divide(target, 2)) <= np.divide(target, 2) + slack).all())


def _in_smaller_picture(
    in_query: Float32s, in_stored: Float32s, query: Shape, stored: Shape, homography: Float64s
) -> Float64s:
    """A crop's middle is what counts, not that of the picture it was cut from."""
    scale = abs(homography[0, 0] * homography[1, 1] - homography[0, 1] * homography[1, 0])
    is_query_smaller = scale * query[0] * query[1] < stored[0] * stored[1]
    return _unit_places(in_query, query) if is_query_smaller else _unit_places(in_stored, stored)


def _middle(places: Float64s) -> Float64s:
    bump = (4 * places * (1 - places)).prod(axis=1)
    return bump * bump * bump


def _scatter(places: Float64s) -> tuple[Float64s, Float64s, tuple[float, float, float]]:
    """The places from their mean, and their covariance."""
    y, x = (places - places.mean(axis=0)).T
    return y, x, ((y * y).mean(), (y * x).mean(), (x * x).mean())


def _unit_places(frames: Float32s, shape: Shape) -> Float64s:
    return ((frames[:, :2].astype(np.float64) + 0.5) / shape).clip(0, 1)


def _cells(places: Float64s) -> Int64s:
    row, column = np.minimum(places * _CELLS, _CELLS - 1).astype(np.int64).T
    return row * _CELLS + column


def _is_inside(frames: Float32s, shape: Shape) -> Bools:
    reach = _INSIDE * np.sqrt(frames[:, 2::2] ** 2 + frames[:, 3::2] ** 2)
    return (abs(frames[:, :2] + 0.5 - np.divide(shape, 2)) + reach <= np.divide(shape, 2)).all(axis=1)
