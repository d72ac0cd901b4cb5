"""Cutting patches out of a picture, and pooling their gradients.

A frame is six numbers (row, column, a, b, c, d). It puts the point (v, u) of a patch at
(row + a v + b u, column + c v + d u) in the picture.
"""

from collections.abc import Sequence

import numpy as np

from refimpl._common.arrays import Float32s, Uint8s
from refimpl.extensions.region_search.frames import determinant, shrunk_frames


def sample_patches(plane: Uint8s, frames: Float32s, steps: Float32s) -> Float32s:
    """For each frame, the plane at every (v, u) in `steps` x `steps`, bilinearly. Edge pixels repeat."""
    row, column, a, b, c, d = frames.T[:, :, None, None]
    v, u = steps[:, None], steps
    y = np.clip(row + (a * v + b * u), 0, plane.shape[0] - 1)
    x = np.clip(column + (c * v + d * u), 0, plane.shape[1] - 1)
    top, left = y.astype(np.int64), x.astype(np.int64)
    down, right = y - top.astype(np.float32), x - left.astype(np.float32)
    f = np.pad(plane, (0, 1), "edge").astype(np.float32)
    upper = f[top, left] + right * (f[top, left + 1] - f[top, left])
    lower = f[top + 1, left] + right * (f[top + 1, left + 1] - f[top + 1, left])
    return upper + down * (lower - upper)


def pyramid_patches(
    pyramid: Sequence[Uint8s], frames: Float32s, steps: Float32s, widest_step: float
) -> Float32s:
    """Each patch from the first level at which its samples are at most `widest_step` pixels apart."""
    largest_frame = widest_step / float(steps[1] - steps[0]) * 2 ** np.arange(len(pyramid) - 1)
    levels = np.searchsorted(largest_frame * largest_frame, abs(determinant(frames)))
    patches = np.empty((len(frames), len(steps), len(steps)), np.float32)
    for level in np.unique(levels).tolist():
        here = levels == level
        patches[here] = sample_patches(pyramid[level], shrunk_frames(frames[here], level), steps)
    return patches


def pooled_gradients(patches: Float32s, windows: Float32s, directions: Float32s, cutoff: float) -> Float32s:
    """How much gradient g each patch has under each window, in each direction e: (patches, windows, e).

    h[window, e] = sum over pixels of window * max(0, g . e - cutoff |g|)

    `cutoff` is the cosine of the widest angle that counts. Windows leave out the patches' outer pixels.
    """
    g_v = (patches[:, 2:, 1:-1] - patches[:, :-2, 1:-1])[..., None]
    g_u = (patches[:, 1:-1, 2:] - patches[:, 1:-1, :-2])[..., None]
    along = g_v * directions[:, 0] + g_u * directions[:, 1]
    return pooled(np.maximum(along - cutoff * np.sqrt(g_v * g_v + g_u * g_u), 0), windows)


def pooled(values: Float32s, windows: Float32s) -> Float32s:
    """The weighted sums of (patches, v, u, channels) under each window: (patches, windows, channels)."""
    sums = np.zeros((len(values), len(windows), values.shape[3]), np.float32)
    for v, u in np.ndindex(windows.shape[1:]):
        sums += windows[:, v, u, None] * values[:, v, u, None]
    return sums
