"""Maps of BIF and oBIF codes."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import hsv_to_rgb, to_rgb
from matplotlib.patches import Patch
from numpy.typing import ArrayLike

from fastimpl.app.plots.canvas import axes_or_new
from refimpl._common.checks import checked_image
from refimpl.texture import BIF_NAMES

# The customary colours, in the order of Eq. 1.
_COLOURS = ("#f4b6d2", "#8c8c8c", "#000000", "#ffffff", "#2456c7", "#f2d013", "#2fa84f")
# For each oriented class: its hue's saturation and value.
_SHADES = {1: (0.25, 0.7), 4: (1.0, 0.55), 5: (0.45, 1.0), 6: (1.0, 1.0)}


def plot_bif(codes: ArrayLike, oriented: bool = False, orientations: int = 4, ax: Axes | None = None) -> Axes:
    """Draw a map of BIF codes in their customary colours, with a legend.

    Parameters
    ----------
    codes : (height, width) integer array
        From `bif_codes`.
    oriented, orientations
        As they were for that call. For oriented codes, the hue gives the angle.
    ax : Axes, optional
        Where to draw; by default, a new figure.

    Returns
    -------
    Axes

    Examples
    --------
    >>> from fastimpl import bif_codes
    >>> len(plot_bif(bif_codes(np.eye(9))).get_legend().get_texts())
    7
    """
    codes = checked_image(codes)
    legend = (
        _oriented_legend(orientations)
        if oriented
        else list(zip(BIF_NAMES, map(to_rgb, _COLOURS), strict=True))
    )
    if codes.dtype.kind not in "iu" or codes.min() < 0 or codes.max() >= len(legend):
        raise ValueError(f"codes must be whole numbers below {len(legend)}; pass oriented as for bif_codes")
    ax = axes_or_new(ax)
    palette = np.rint(255 * np.array([colour for _, colour in legend])).astype(np.uint8)
    ax.imshow(palette[codes])
    ax.set_axis_off()
    ax.legend(
        handles=[Patch(facecolor=colour, edgecolor="0.3", label=name) for name, colour in legend],
        loc="center left",
        bbox_to_anchor=(1, 0.5),
        frameon=False,
        fontsize="small",
        ncols=1 + len(legend) // 26,
    )
    return ax


def _oriented_legend(orientations: int) -> list[tuple[str, tuple[float, float, float]]]:
    """The hue gives the angle, and the shade gives the class."""
    legend: list[tuple[str, tuple[float, float, float]]] = []
    for number, name in enumerate(BIF_NAMES):
        if number not in _SHADES:
            legend.append((name, to_rgb(_COLOURS[number])))
            continue
        count = 2 * orientations if name == "slope" else orientations
        for step in range(count):
            red, green, blue = hsv_to_rgb((step / count, *_SHADES[number]))
            legend.append((f"{name} {180 * step / orientations:.3g}°", (red, green, blue)))
    return legend
