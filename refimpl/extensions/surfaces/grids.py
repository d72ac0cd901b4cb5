"""Operations on stacks of planes: (planes, rows, columns) arrays of float32.

All arithmetic is float32, in the order written here. Past its edge, a plane repeats its last row or column.
The equations are those of docs/methods/surfaces.md.
"""

from functools import cache, reduce

import numpy as np

from refimpl._common.arrays import Array, Float32s, Uint8s


def halved(planes: Float32s) -> Float32s:
    """The mean of each block of 2 x 2."""
    _, rows, columns = planes.shape
    even = np.pad(planes, [(0, 0), (0, rows % 2), (0, columns % 2)], mode="edge")
    pairs = even[:, ::2] + even[:, 1::2]
    return (pairs[:, :, ::2] + pairs[:, :, 1::2]) * np.float32(0.25)


def doubled(planes: Float32s, shape: tuple[int, ...]) -> Float32s:
    """Bilinear interpolation back to the grid of this shape, from which the planes were halved."""
    for axis, length in enumerate(shape, 1):
        position = np.arange(length)
        near = position // 2
        far = np.clip(near + np.where(position % 2, 1, -1), 0, planes.shape[axis] - 1)
        planes = 0.75 * planes.take(near, axis) + 0.25 * planes.take(far, axis)
    return planes


@cache
def tent_taps(radius: int) -> Float32s:
    """Weights at offsets 0 to `radius`, which fall evenly and sum to one over both sides."""
    return (np.arange(radius + 1, 0, -1) / (radius + 1) ** 2).astype(np.float32)


def smoothed(planes: Float32s, radius: int) -> Float32s:
    """The mean of the places within `radius`, weighted by a tent: down the columns, then along the rows."""
    taps = tent_taps(radius)
    for axis in (1, 2):
        position = np.arange(planes.shape[axis])
        total = taps[0] * planes
        for k in range(1, radius + 1):
            before, after = (planes.take(position + step, axis, mode="clip") for step in (-k, k))
            total += taps[k] * (before + after)
        planes = total
    return planes


def greatest_plane(planes: Float32s) -> Uint8s:
    """At each place, the first of up to 256 planes that has the greatest value."""
    return planes.argmax(axis=0).astype(np.uint8)


def dilated(values: Array, radius: int, outside: int = 0) -> Array:
    """The greatest value of one plane within `radius` rows and columns of each place."""
    rows, columns = values.shape
    padded = np.full((rows + 2 * radius, columns + 2 * radius), outside, values.dtype)
    padded[radius:-radius, radius:-radius] = values
    down = reduce(np.maximum, (padded[at : at + rows] for at in range(2 * radius + 1)))
    return reduce(np.maximum, (down[:, at : at + columns] for at in range(2 * radius + 1)))
