"""Plane-to-plane maps of (row, column) points, fitted without BLAS, whose rounding varies."""

from typing import TypeAlias

import numpy as np

from refimpl._common.arrays import Float64s

Shape: TypeAlias = tuple[int, int]

_RIDGE = 1e-9  # keeps the equations solvable whatever the points


def mapped(homography: Float64s, points: Float64s) -> Float64s:
    """Where (..., 2) points go. A point on or beyond the horizon becomes NaN."""
    image = points[..., :1] * homography[:, 0] + points[..., 1:] * homography[:, 1] + homography[:, 2]
    return image[..., :2] / np.where(image[..., 2:] > 0, image[..., 2:], np.nan)


def fitted_homography(source: Float64s, target: Float64s, weights: Float64s, stiffness: float) -> Float64s:
    """The 3 x 3 map that best takes (n, 2) `source` to `target`, by weighted linear least squares.

    `stiffness` penalises perspective, so that few or clustered points give a nearly affine map.
    """
    (source, to_source, _), (target, _, from_target) = _standardised(source), _standardised(target)
    equations = np.zeros((2, 9, len(source)))
    for axis in range(2):
        equations[axis, 3 * axis : 3 * axis + 2] = source.T
        equations[axis, 3 * axis + 2] = 1
        equations[axis, 6:8] = -source.T * target[:, axis]
        equations[axis, 8] = target[:, axis]
    terms = np.hstack(list(equations * weights))
    normal = (terms[:8, None] * terms).sum(axis=2)
    normal[range(8), range(8)] += [_RIDGE] * 6 + [stiffness] * 2
    return product(from_target, product(np.append(_solved(normal), 1).reshape(3, 3), to_source))


def fitted_similarity(source: Float64s, target: Float64s, weights: Float64s, mirrored: bool) -> Float64s:
    """The best map that only turns, resizes and shifts, after a flip if `mirrored`."""
    flip = np.array([1, -1 if mirrored else 1])
    (y, x), (to_y, to_x) = _centred(source * flip, weights).T, _centred(target, weights).T
    spread = (y * y + x * x).sum()
    cosine, sine = (y * to_y + x * to_x).sum() / spread, (y * to_x - x * to_y).sum() / spread
    return _through_centres(np.array([[cosine, -sine], [sine, cosine]]) * flip, source, target, weights)


def fitted_stretch(source: Float64s, target: Float64s, weights: Float64s) -> Float64s:
    """The best map that only resizes and shifts, along each axis by itself."""
    points, to_points = _centred(source, weights), _centred(target, weights)
    scales = (points * to_points).sum(axis=0) / (points * points).sum(axis=0)
    return _through_centres(np.diag(scales), source, target, weights)


def whole_onto_whole(source: Shape, target: Shape, mirrored: bool = False) -> Float64s:
    """The stretch that takes the outline of one picture to that of another."""
    down, across = target[0] / source[0], target[1] / source[1] * (-1 if mirrored else 1)
    left = target[1] if mirrored else 0
    return np.array([[down, 0, (down - 1) / 2], [0, across, left + (across - 1) / 2], [0, 0, 1]])


def outline(shape: Shape) -> Float64s:
    """A picture's outer corners, clockwise from its top left. Pixel centres are at whole numbers."""
    return np.array([[0, 0], [0, 1], [1, 1], [1, 0]]) * shape - 0.5


def inverse(homography: Float64s) -> Float64s:
    """The map back, from the cofactors."""
    (a, b, c), (d, e, f), (g, h, i) = homography.tolist()
    adjugate = [
        [e * i - f * h, c * h - b * i, b * f - c * e],
        [f * g - d * i, a * i - c * g, c * d - a * f],
        [d * h - e * g, b * g - a * h, a * e - b * d],
    ]
    return np.array(adjugate) / (a * adjugate[0][0] + b * adjugate[1][0] + c * adjugate[2][0] or np.nan)


def product(left: Float64s, right: Float64s) -> Float64s:
    """The map that applies `right`, then `left`."""
    return (left[:, :, None] * right).sum(axis=1)


def _mean(points: Float64s, weights: Float64s) -> Float64s:
    return (points * weights[:, None] ** 2).sum(axis=0) / (weights**2).sum()


def _centred(points: Float64s, weights: Float64s) -> Float64s:
    return (points - _mean(points, weights)) * weights[:, None]


def _through_centres(linear: Float64s, source: Float64s, target: Float64s, weights: Float64s) -> Float64s:
    """The affine map with this linear part that takes the source's mean to the target's."""
    shift = _mean(target, weights) - (linear * _mean(source, weights)).sum(axis=1)
    return np.vstack([np.column_stack([linear, shift]), [0, 0, 1]])


def _standardised(points: Float64s) -> tuple[Float64s, Float64s, Float64s]:
    """The points at mean 0 and unit spread, the map that takes them there, and its inverse."""
    row, column = mean = points.mean(axis=0)
    spread = np.sqrt(((points - mean) ** 2).mean()) or 1.0
    forward = np.array([[1, 0, -row], [0, 1, -column], [0, 0, spread]]) / spread
    return (points - mean) / spread, forward, np.array([[spread, 0, row], [0, spread, column], [0, 0, 1]])


def _solved(system: Float64s) -> Float64s:
    """Gauss-Jordan on [A | b]. A is positive definite, so it needs no pivoting."""
    for step in range(len(system)):
        pivot_row = system[step] / system[step, step]
        system = system - system[:, step, None] * pivot_row
        system[step] = pivot_row
    return system[:, -1]
