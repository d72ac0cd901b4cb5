"""Whether a part was cut out of a larger picture, or pasted into it."""

from collections.abc import Iterator

import numpy as np

from refimpl._common.arrays import Array, Float64s, Uint8s
from refimpl.extensions.region_search.homography import mapped, outline

ONE_PIXEL = (1, 1)
"""The maps of this package take each picture for a single pixel, so that they hold at any size."""

_SEAM_REACH = 6  # pixels to either side of an edge


def is_crop(grey: Uint8s, homography: Float64s) -> bool:
    """Whether a part, which the map places in `grey`, was cut from it and not pasted in it.

    A crop's edges run through the picture, so detail crosses them and they have no seam. One edge may follow
    a roof or a post by chance, if two others show that the picture carries on.
    """
    strips = list(_strips_along_edges(grey, box_of(homography) * grey.shape))
    seamless = [strip for strip in strips if not (_has_seam(strip) or _is_reflected(strip))]
    seams = len(strips) - len(seamless)
    return seams <= 1 and sum(map(_is_crossed, seamless)) > seams


def box_of(homography: Float64s) -> Float64s:
    """[[top, left], [bottom, right]] of where a map puts one picture, from 0 to 1 in the other."""
    corners = mapped(homography, outline(ONE_PIXEL)) + 0.5
    return np.array([corners.min(axis=0), corners.max(axis=0)])


def _strips_along_edges(grey: Uint8s, box: Float64s) -> Iterator[Array]:
    """For each edge of the box that has room beyond it, the lines from inside it to outside."""
    (top, left), (bottom, right) = np.rint(box).astype(int).clip(0, grey.shape).tolist()
    across = np.arange(-_SEAM_REACH, _SEAM_REACH + 1)
    for lines, first, last in ((grey[:, left:right], top, bottom - 1), (grey[top:bottom].T, left, right - 1)):
        for rows in (first - across, last + across):
            if lines.size and rows.min() >= 0 and rows.max() < len(lines):
                yield lines[rows].astype(np.float32)


def _has_seam(strip: Array) -> bool:
    """Whether most of the edge has a sharper step than the lines beside it, or the detail stops there."""
    steps = np.median(abs(strip[2:] - strip[:-2]), axis=1)
    inside, edge, outside = steps[:3].mean(), steps[4:-3].max(), steps[-3:].mean()
    return bool(edge > 1.5 * max(inside, outside) + 1 or outside < inside / 5 - 0.5)


def _is_reflected(strip: Array) -> bool:
    """Whether the lines beyond the edge mirror those before it, as in a border that was made by padding."""
    pairs = ((3, 8), (3, 9), (4, 9), (4, 10))  # the edge is only known to within a pixel
    return (
        min(abs(strip[one] - strip[other]).mean() for one, other in pairs)
        < abs(strip[0] - strip[5]).mean() / 3
    )


def _is_crossed(strip: Array) -> bool:
    """Whether the lines to either side of the edge have the same pattern."""
    before, after = (line - line.mean() for line in strip[[_SEAM_REACH - 2, _SEAM_REACH + 2]])
    return bool((before * after).mean() > max(0.4 * before.std() * after.std(), 16))
