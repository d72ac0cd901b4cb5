"""Regions over their image."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import EllipseCollection
from matplotlib.colors import to_rgba
from matplotlib.patches import Patch
from numpy.typing import ArrayLike

from fastimpl.app.plots.canvas import axes_or_new
from fastimpl.morphology import Regions, propagate
from refimpl._common.checks import checked_masked_image

_POLARITIES = {"bright": "#ff9f1c", "dark": "#00b4f0"}


def plot_regions(image: ArrayLike, regions: Regions, ax: Axes | None = None) -> Axes:
    """Draw the regions that `mser` found over their image: their pixels tinted, and their ellipses.

    Parameters
    ----------
    image : 2-D array
        It may be masked.
    regions : Regions
    ax : Axes, optional

    Returns
    -------
    Axes

    Examples
    --------
    >>> from fastimpl import mser
    >>> image = np.pad(np.ones((8, 8)), 20)
    >>> plot_regions(image, mser(image)).get_legend().get_texts()[0].get_text()
    '1 bright'
    """
    image, _ = checked_masked_image(image, None)
    if image.shape != regions.trees[0].shape:
        raise ValueError(f"the regions were not found in an image of shape {image.shape}")
    ax = axes_or_new(ax)
    ax.imshow(image, cmap="gray")
    handles = []
    for tree, (name, colour) in zip(regions.trees, _POLARITIES.items(), strict=True):
        chosen = regions.bright == tree.bright
        is_region = np.bincount(regions.node[chosen], minlength=len(tree))
        covered = propagate(tree, is_region)[tree.node_of_pixel] > 0
        ax.imshow(covered[..., None] * np.rint(255 * np.array(to_rgba(colour, 0.25))).astype(np.uint8))
        rows, columns, major, minor, angle = regions.ellipse[chosen].T
        ellipses = EllipseCollection(
            2 * major,
            2 * minor,
            np.degrees(angle),
            units="xy",
            offsets=np.column_stack([columns, rows]),
            offset_transform=ax.transData,
        )
        ellipses.set(facecolor="none", edgecolor=colour, linewidth=0.8)
        ax.add_collection(ellipses, autolim=False)
        handles.append(Patch(color=colour, label=f"{chosen.sum():,} {name}"))
    ax.legend(handles=handles, loc="upper center", bbox_to_anchor=(0.5, 0), ncols=2, frameon=False)
    ax.set_axis_off()
    return ax
