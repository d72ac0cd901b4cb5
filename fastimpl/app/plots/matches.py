"""Regions that match between two pictures."""

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.patches import Rectangle

from fastimpl.app.files.images import Picture, Reading, Source, as_picture
from fastimpl.app.plots.canvas import axes_or_new
from fastimpl.app.retrieval.auto import Auto, corners_of
from fastimpl.app.retrieval.method import GREY
from refimpl._common.arrays import Array, Float64s

_GAP = 16
_MOST_DRAWN = 40


def plot_matches(
    query: Source, stored: Source, ax: Axes | None = None, reading: Reading | None = None
) -> Axes:
    """Two pictures side by side, with the regions that the default search matches between them.

    If the match is verified, a frame shows where the first picture lies in the second. `reading` chooses
    the channel and the plane of the files.
    """
    method = Auto()
    pictures = [as_picture(source, method.longest_side, reading=reading) for source in (query, stored)]
    left, right = map(method.describe, pictures)
    match = method.match({**left, GREY: pictures[0].grey}, right)
    ax = axes_or_new(ax)
    ax.imshow(_side_by_side(*pictures))
    offset = np.array([pictures[0].grey.shape[1] + _GAP, 0])
    pairs = match.pairs[:: max(1, -(-len(match.pairs) // _MOST_DRAWN))]
    colours = colormaps["hsv"](np.linspace(0, 0.9, len(pairs)))
    frames = left["frames"][pairs[:, 0]], right["frames"][pairs[:, 1]]
    # A frame reaches further than its region, whose own ellipse lies at two standard deviations.
    radius = 2 / method.parameters["reach"]
    links = np.stack([frames[0][:, 1::-1], frames[1][:, 1::-1] + offset], axis=1)
    for lines, width in (
        (links, 0.5),
        (_outlines(frames[0], radius), 1),
        (_outlines(frames[1], radius) + offset, 1),
    ):
        ax.add_collection(LineCollection(list(lines), colors=colours, linewidths=width), autolim=False)
    if match.verified:
        corners = (corners_of(left, right, match) + 0.5) / pictures[1].reduction - 0.5
        ax.autoscale(False)
        (outline,) = ax.fill(*(corners[:, ::-1] + offset).T, fill=False, edgecolor="lime", linewidth=2)
        # The first picture may reach beyond the second, and its outline must not then run across the first.
        rows, columns = pictures[1].grey.shape
        outline.set_clip_path(Rectangle((offset[0] - 0.5, -0.5), columns, rows, transform=ax.transData))
    drawn = f", {len(pairs)} drawn" if len(pairs) < len(match.pairs) else ""
    verdict = (
        f"Verified as a {'mirrored ' * match.mirrored}{match.relation}" if match.verified else "Not verified"
    )
    ax.set_title(f"{verdict}: {len(match.pairs)} matches agree{drawn}")
    ax.set_axis_off()
    return ax


def _outlines(frames: Array, radius: float) -> Float64s:
    """For each frame, (x, y) points around its ellipse."""
    angles = np.linspace(0, 2 * np.pi, 33)
    around = frames[:, 2:].reshape(-1, 2, 2) @ (radius * np.array([np.sin(angles), np.cos(angles)]))
    return (frames[:, :2, None] + around).transpose(0, 2, 1)[..., ::-1]


def _side_by_side(left: Picture, right: Picture) -> Array:
    (left_rows, left_columns), (right_rows, right_columns) = left.grey.shape, right.grey.shape
    canvas = np.full((max(left_rows, right_rows), left_columns + _GAP + right_columns, 3), 255, np.uint8)
    for picture, part in (
        (left, canvas[:left_rows, :left_columns]),
        (right, canvas[:right_rows, -right_columns:]),
    ):
        part[...] = picture.grey[..., None] if picture.colour is None else picture.colour
    return canvas
