"""Colour as two chroma planes, and the palette of a whole picture."""

import numpy as np

from refimpl._common.arrays import Array, Uint8s
from refimpl.extensions.region_search.search_parameters import SearchParameters

NEUTRAL = 128


def chroma(red: Uint8s, green: Uint8s, blue: Uint8s, parameters: SearchParameters) -> tuple[Uint8s, Uint8s]:
    """Red against green and yellow against blue, each over the brightness. Grey is `NEUTRAL`."""
    r, g, b = (plane.astype(np.float32) for plane in (red, green, blue))
    gain = parameters.chroma_gain / (r + g + b + parameters.darkness)
    return as_bytes(NEUTRAL + (r - g) * gain), as_bytes(NEUTRAL + ((r + g) / 2 - b) * gain)


def detail(grey: Uint8s) -> Uint8s:
    """|below - above| + |right - left| at each pixel, up to 255. Edge pixels repeat."""
    f = np.pad(grey, 1, "edge").astype(np.int16)
    total = np.abs(f[2:, 1:-1] - f[:-2, 1:-1]) + np.abs(f[1:-1, 2:] - f[1:-1, :-2])
    return np.minimum(total, 255).astype(np.uint8)


def palette(planes: tuple[Uint8s, Uint8s, Uint8s, Uint8s], parameters: SearchParameters) -> Uint8s:
    """255 x the root of the picture's share in each joint bin of both chromas, grey and detail.

    A pixel's weight falls from the middle of the picture to its edges, as a parabola along each axis.
    """
    all_edges = (*[parameters.chroma_edges] * 2, parameters.grey_edges, parameters.detail_edges)
    bins, count = np.zeros(planes[0].shape, np.int64), 1
    for plane, edges in zip(planes, all_edges, strict=True):
        bins = bins * (len(edges) + 1) + np.searchsorted(edges, np.arange(256)).take(plane)
        count *= len(edges) + 1
    down, across = (np.arange(1, side + 1) * np.arange(side, 0, -1.0) for side in planes[0].shape)
    weights = np.bincount(bins.ravel(), (down[:, None] * across).ravel(), count)
    return as_bytes(255 * np.sqrt(weights / weights.sum()))


def as_bytes(values: Array) -> Uint8s:
    return np.clip(np.rint(values), 0, 255).astype(np.uint8)
