"""The 8-bit planes that a picture is described from, and their joint colour histogram."""

from collections.abc import Sequence

import numpy as np

from refimpl._common.arrays import Array, Uint8s
from refimpl.extensions.region_search.parameters import SearchParameters

NEUTRAL = 128  # the chroma of grey
FEWEST_LEVELS = 3  # the histogram is taken at a quarter of the size, however small the picture


def halved(plane: Uint8s) -> Uint8s:
    """Blur by (1, 3, 3, 1) / 8 along both axes, and keep every second pixel. Edge pixels repeat."""
    blurred = np.pad(plane, (1, 2), "edge").astype(np.int64)
    for _ in range(2):
        blurred = (blurred[:-3] + 3 * blurred[1:-2] + 3 * blurred[2:-1] + blurred[3:])[::2].T
    return ((blurred + 32) // 64).astype(np.uint8, order="C")


def pyramid(plane: Uint8s) -> list[Uint8s]:
    """The plane, its half, its quarter and so on, down to one pixel."""
    levels = [plane]
    while levels[-1].size > 1 or len(levels) < FEWEST_LEVELS:
        levels.append(halved(levels[-1]))
    return levels


def chromas(colour: Uint8s, parameters: SearchParameters) -> tuple[Uint8s, Uint8s]:
    """Red against green and yellow against blue, each over the brightness. Like a JPEG's, they are halved."""
    red, green, blue = (halved(colour[..., channel]).astype(np.float32) for channel in range(3))
    gain = parameters.chroma_gain / (red + green + blue + parameters.darkness)
    return as_bytes(NEUTRAL + (red - green) * gain), as_bytes(NEUTRAL + ((red + green) / 2 - blue) * gain)


def gradient_magnitude(grey: Uint8s) -> Uint8s:
    """|below - above| + |right - left| at each pixel, up to 255. Edge pixels repeat."""
    f = np.pad(grey, 1, "edge").astype(np.int16)
    total = np.abs(f[2:, 1:-1] - f[:-2, 1:-1]) + np.abs(f[1:-1, 2:] - f[1:-1, :-2])
    return np.minimum(total, 255).astype(np.uint8)


def joint_histogram(planes: Sequence[Uint8s], edges: Sequence[tuple[int, ...]]) -> Array:
    """The weight of the pixels in each combination of the planes' bins. An edge is a bin's last level.

    A subject tends to be mid-picture, so a pixel's weight falls to the sides, as a parabola along each axis.
    """
    bins, count = np.zeros(planes[0].shape, np.int64), 1
    for plane, plane_edges in zip(planes, edges, strict=True):
        bins = bins * (len(plane_edges) + 1) + np.searchsorted(plane_edges, plane)
        count *= len(plane_edges) + 1
    down, across = (np.arange(1, side + 1) * np.arange(side, 0, -1.0) for side in planes[0].shape)
    return np.bincount(bins.ravel(), (down[:, None] * across).ravel(), count)


def as_bytes(values: Array) -> Uint8s:
    """The nearest of 0 to 255."""
    return np.rint(values).clip(0, 255).astype(np.uint8)
