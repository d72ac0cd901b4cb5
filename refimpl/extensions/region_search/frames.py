"""Frames: the affine maps from a patch to the picture. See `patches` for their six numbers."""

import numpy as np

from refimpl._common.arrays import Array, Float32s, Float64s, Int64s
from refimpl._common.checks import checked_array
from refimpl._common.regions import Regions

_MAX_VALUE = 1e9  # so that no product overflows


def strongest(regions: Regions, count: int, base_variation: float) -> Int64s:
    """The positions of the `count` regions with the least (q + base_variation) / sqrt(area)."""
    weakness = (regions.variation + base_variation) / np.sqrt(regions.area)
    return np.argsort(weakness, kind="stable")[:count]


def upright_frames(centroid: Float64s, covariance: Float64s, blur: float, reach: float) -> Float32s:
    """The frames that make each region round, and keep vertical lines vertical.

    F F' = reach^2 (covariance + blur I), with F upper triangular.
    """
    yy, yx, xx = covariance[:, 0, 0] + blur, covariance[:, 0, 1], covariance[:, 1, 1] + blur
    d = np.sqrt(xx)
    b = yx / d
    a = np.sqrt(yy - b * b)
    return np.column_stack([centroid, reach * a, reach * b, np.zeros_like(a), reach * d]).astype(np.float32)


def turned_frames(frames: Float32s, direction: Float32s) -> Float32s:
    """The frames turned so that each patch's unit vector (v, u) `direction` becomes (1, 0)."""
    row, column, a, b, c, d = frames.T
    v, u = direction.T
    return np.column_stack([row, column, a * v + b * u, b * v - a * u, c * v + d * u, d * v - c * u])


def shrunk_frames(frames: Float32s, halvings: int) -> Float32s:
    """The same frames in a picture that was halved so many times."""
    scale = np.float32(0.5**halvings)
    shrunk = frames * scale
    shrunk[:, :2] += (scale - 1) / 2
    return shrunk


def layout_frames(shape: tuple[int, int], side: int) -> Float32s:
    """Upright frames on a grid of `side` x `side` that covers the picture, in raster order."""
    rows, columns = (np.indices((side, side)).reshape(2, -1) + 0.5) / max(side, 1)
    frames = np.zeros((side * side, 6), np.float32)
    frames[:, 0], frames[:, 1] = rows * shape[0] - 0.5, columns * shape[1] - 0.5
    frames[:, 2], frames[:, 5] = (length / max(2 * side, 1) for length in shape)
    return frames


def mirrored_frames(frames: Float32s) -> Float32s:
    """The same patches, read from right to left."""
    return frames * np.array([1, 1, 1, -1, 1, -1], np.float32)


def points_of(frames: Float32s) -> Float64s:
    """(n, 3, 2): each frame's centre, and the ends of its two axes."""
    points = frames[:, [[0, 1], [2, 4], [3, 5]]].astype(np.float64, order="C")
    points[:, 1:] += points[:, :1]
    return points


def frames_of(points: Float64s) -> Float32s:
    """The inverse of `points_of`."""
    axes = (points[:, 1:] - points[:, :1]).transpose(0, 2, 1).reshape(-1, 4)
    return np.hstack([points[:, 0], axes]).astype(np.float32)


def determinant(frames: Array) -> Array:
    """A quarter of each patch's area in the picture."""
    return frames[:, 2] * frames[:, 5] - frames[:, 3] * frames[:, 4]


def checked_frames(frames: Array) -> Float32s:
    """Rows of six numbers, each of which maps a patch onto an area."""
    frames = checked_array(frames, "frames", (2,)).astype(np.float32, copy=False)
    if frames.shape[1] != 6:
        raise ValueError(f"frames must have 6 columns, not {frames.shape[1]}")
    if abs(frames).max(initial=0) > _MAX_VALUE:
        raise ValueError(f"frames must lie within +-{_MAX_VALUE:g}")
    if not determinant(frames).all():
        raise ValueError("a frame is flat")
    return frames
