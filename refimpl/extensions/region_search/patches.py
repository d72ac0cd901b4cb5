"""The three loops behind a region's descriptor: halve a picture, cut out patches, and pool their gradients.

A frame is six numbers (row, column, a, b, c, d). It puts the point (v, u) of a patch at
(row + a v + b u, column + c v + d u) in the picture.
"""

import numpy as np
from numpy.typing import ArrayLike

from refimpl._common.arrays import Array, Float32s, Uint8s
from refimpl._common.checks import checked_array, checked_image, checked_number

MAX_SIDE = 2**20  # float32 still tells fractions of a pixel apart
_MAX_VALUE = 1e9  # so that no product overflows


def halved(image: ArrayLike) -> Uint8s:
    """Blur by (1, 3, 3, 1) / 8 along both axes, and keep every second pixel. Edge pixels repeat."""
    blurred = np.pad(checked_bytes(image), (1, 2), "edge").astype(np.int64)
    for _ in range(2):
        blurred = (blurred[:-3] + 3 * blurred[1:-2] + 3 * blurred[2:-1] + blurred[3:])[::2].T
    return ((blurred + 32) // 64).astype(np.uint8, order="C")


def sample_patches(image: ArrayLike, frames: ArrayLike, steps: ArrayLike) -> Float32s:
    """For each frame, the image at every (v, u) in `steps` x `steps`, bilinearly. Edge pixels repeat."""
    image, frames, steps = checked_sampling(image, frames, steps)
    row, column, a, b, c, d = frames.T[:, :, None, None]
    v, u = steps[:, None], steps
    y = np.clip(row + (a * v + b * u), 0, image.shape[0] - 1)
    x = np.clip(column + (c * v + d * u), 0, image.shape[1] - 1)
    top, left = y.astype(np.int64), x.astype(np.int64)
    down, right = y - top.astype(np.float32), x - left.astype(np.float32)
    f = np.pad(image, (0, 1), "edge").astype(np.float32)
    upper = f[top, left] + right * (f[top, left + 1] - f[top, left])
    lower = f[top + 1, left] + right * (f[top + 1, left + 1] - f[top + 1, left])
    return np.ascontiguousarray(upper + down * (lower - upper))


def pooled_gradients(
    patches: ArrayLike, windows: ArrayLike, directions: ArrayLike, cutoff: float
) -> Float32s:
    """How much gradient each patch has under each window, in each direction: (patches, windows, directions).

    h[window, e] = sum over pixels of window * max(0, g . e - cutoff |g|)

    `cutoff` is the cosine of the widest angle that counts. Windows leave out the patches' outer pixels.
    """
    patches, windows, directions, least = checked_pooling(patches, windows, directions, cutoff)
    g_v = (patches[:, 2:, 1:-1] - patches[:, :-2, 1:-1])[..., None]
    g_u = (patches[:, 1:-1, 2:] - patches[:, 1:-1, :-2])[..., None]
    along = g_v * directions[:, 0] + g_u * directions[:, 1]
    response = np.maximum(along - least * np.sqrt(g_v * g_v + g_u * g_u), 0)
    pooled = np.zeros((len(patches), len(windows), len(directions)), np.float32)
    for v, u in np.ndindex(windows.shape[1:]):
        pooled += windows[:, v, u, None] * response[:, v, u, None]
    return pooled


def checked_bytes(image: ArrayLike) -> Uint8s:
    image = checked_image(image)
    if image.dtype != np.uint8:
        raise TypeError(f"image must be uint8, not {image.dtype}")
    if max(image.shape) > MAX_SIDE:
        raise ValueError(f"image has shape {image.shape}; the limit is {MAX_SIDE:,} pixels a side")
    return image


def checked_frames(frames: ArrayLike) -> Float32s:
    frames = _checked_singles(frames, "frames", 2)
    if frames.shape[1] != 6:
        raise ValueError(f"frames must have 6 columns, not {frames.shape[1]}")
    return frames


def checked_sampling(
    image: ArrayLike, frames: ArrayLike, steps: ArrayLike
) -> tuple[Uint8s, Float32s, Float32s]:
    return checked_bytes(image), checked_frames(frames), _checked_singles(steps, "steps", 1)


def checked_pooling(
    patches: ArrayLike, windows: ArrayLike, directions: ArrayLike, cutoff: float
) -> tuple[Float32s, Float32s, Float32s, np.float32]:
    patches = _checked_singles(patches, "patches", 3)
    windows = _checked_singles(windows, "windows", 3)
    directions = _checked_singles(directions, "directions", 2)
    if patches.shape[1:] != (windows.shape[1] + 2, windows.shape[2] + 2):
        raise ValueError(
            f"patches of {patches.shape[1:]} must be 2 wider than windows of {windows.shape[1:]}"
        )
    if directions.shape[1] != 2:
        raise ValueError(f"directions must have 2 columns, not {directions.shape[1]}")
    return patches, windows, directions, np.float32(checked_number(cutoff, "cutoff", 0, 1))


def _checked_singles(values: ArrayLike, name: str, axes: int) -> Float32s:
    array: Array = checked_array(values, name, (axes,))
    if array.size and max(-float(array.min()), float(array.max())) > _MAX_VALUE:
        raise ValueError(f"{name} must lie within +-{_MAX_VALUE:g}")
    return array.astype(np.float32, copy=False)
