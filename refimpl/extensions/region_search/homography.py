"""Plane-to-plane maps of (row, column) points, fitted without BLAS, whose rounding varies."""

import numpy as np

from refimpl._common.arrays import Float64s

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


def product(left: Float64s, right: Float64s) -> Float64s:
    return (left[:, :, None] * right).sum(axis=1)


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
