"""Pattern spectra, and the image detail behind their bins."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from fastimpl.app.plots.canvas import axes_or_new
from fastimpl.morphology import (
    ComponentTree,
    accumulate,
    area,
    pattern_spectrum,
    spectrum_detail,
    spectrum_edges,
)
from refimpl._common.checks import checked_array
from refimpl._common.component_tree import checked_tree
from refimpl._common.tree_arguments import SHAPE_SIZE, Bins, Bounds

_MOST_LABELLED = 12
_UNITS = {"area": "Area (pixels)", "noncompactness": "Noncompactness (1 is a disc)"}


def plot_spectrum(
    spectrum: ArrayLike,
    edges: Sequence[ArrayLike],
    attributes: Sequence[str] = SHAPE_SIZE,
    ax: Axes | None = None,
) -> Axes:
    """Draw a `pattern_spectrum` of two axes as a heat map, cut down to the bins that hold anything.

    Parameters
    ----------
    spectrum : 2-D array
    edges : two arrays
        From `spectrum_edges`.
    attributes : two names
        For the axes' titles.
    ax : Axes, optional

    Returns
    -------
    Axes

    Examples
    --------
    >>> from fastimpl import max_tree
    >>> tree = max_tree(np.eye(9))
    >>> plot_spectrum(pattern_spectrum(tree), spectrum_edges(tree)).get_xlabel()
    'Area (pixels)'
    """
    values = checked_array(spectrum, "spectrum", (2,))
    edge_arrays = [checked_array(axis, "edges", (1,)) for axis in edges]
    if tuple(len(axis) - 1 for axis in edge_arrays) != values.shape:
        raise ValueError(f"edges must be two arrays, each one longer than its axis of {values.shape}")
    ax = axes_or_new(ax)
    shading = ax.pcolormesh(np.ma.masked_equal(values.T, 0), cmap="Blues", vmin=0, edgecolor="white")
    ax.figure.colorbar(shading, ax=ax, label="Area x contrast")
    for axis, bounds, name in zip((ax.xaxis, ax.yaxis), edge_arrays, attributes, strict=True):
        shown = range(0, len(bounds), 1 + len(bounds) // 16)
        axis.set_ticks(shown, [_rounded(bounds[at]) for at in shown])
        axis.set_label_text(_UNITS.get(name, name.capitalize()))
    ax.tick_params("x", labelrotation=90)
    if not values.any():
        return ax
    filled = np.argwhere(values)
    (left, bottom), (right, top) = filled.min(axis=0), filled.max(axis=0) + 1
    ax.set(xlim=(left, right), ylim=(bottom, top))
    for x, y in filled if max(right - left, top - bottom) <= _MOST_LABELLED else []:
        share, colour = values[x, y] / values.sum(), "white" if values[x, y] > values.max() / 2 else "black"
        label = f"{share:.0%}" if share >= 0.005 else "<1%"
        ax.text(x + 0.5, y + 0.5, label, color=colour, ha="center", va="center", fontsize="x-small")
    return ax


def plot_inner_spectrum(
    tree: ComponentTree, pixel_area: float = 1, unit: str = "pixels", ax: Axes | None = None
) -> Axes:
    """Draw the shape-size spectrum without the ground, which would outweigh all that lies on it.

    The ground is every node that touches the edge of the image or of its mask.

    Parameters
    ----------
    tree : ComponentTree of a 2-D image
    pixel_area : float
        The area of a pixel, in `unit`.
    unit : str
    ax : Axes, optional

    Returns
    -------
    Axes

    Examples
    --------
    >>> from fastimpl import max_tree
    >>> plot_inner_spectrum(max_tree(np.eye(9)), 0.25, "um²").get_xlabel()
    'Area (um²)'
    """
    from scipy.ndimage import binary_erosion

    node = checked_tree(tree, planar=True).node_of_pixel
    on_edge = node[(node >= 0) & ~binary_erosion(node >= 0)]
    is_ground = accumulate(tree, np.bincount(on_edge, minlength=len(tree))) > 0
    sizes, shapes = spectrum_edges(tree)
    # An area of 0 lies below the first bin.
    spectrum = pattern_spectrum(tree, (area(tree) * ~is_ground, "noncompactness"), upper=(node.size, None))
    ax = plot_spectrum(spectrum, (sizes * pixel_area, shapes), ax=ax)
    ax.set_xlabel(f"Area ({unit})", parse_math=False)
    return ax


def plot_detail(
    tree: ComponentTree,
    index: Sequence[int],
    attributes: Sequence[str] = SHAPE_SIZE,
    bins: Bins = None,
    upper: Bounds = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw what one bin of `pattern_spectrum` counts, over the faded image.

    Parameters
    ----------
    tree, index, attributes, bins, upper
        As for `spectrum_detail`.
    ax : Axes, optional

    Returns
    -------
    Axes

    Examples
    --------
    >>> from fastimpl import max_tree
    >>> plot_detail(max_tree(np.eye(32)), (0, 0)).get_title()
    'area 1 to 2, noncompactness 1 to 1.94'
    """
    detail = spectrum_detail(tree, index, attributes, bins, upper)
    if detail.ndim != 2:
        raise ValueError("this needs the tree of a 2-D image, not of a volume")
    ax = axes_or_new(ax)
    image = np.ma.masked_where(tree.node_of_pixel < 0, tree.level[tree.node_of_pixel])
    ax.imshow(image, cmap="gray", alpha=0.35)
    shading = ax.imshow(np.ma.masked_equal(detail, 0), cmap="plasma", vmin=0, vmax=detail.max() or 1)
    ax.figure.colorbar(shading, ax=ax, label="Contrast (grey levels)", shrink=0.7)
    bounds = zip(attributes, spectrum_edges(tree, attributes, bins, upper), index, strict=True)
    ranges = (f"{name} {_rounded(axis[at])} to {_rounded(axis[at + 1])}" for name, axis, at in bounds)
    ax.set_title(", ".join(ranges), fontsize="medium")
    ax.set_axis_off()
    return ax


def _rounded(edge: float) -> str:
    return f"{edge:,.0f}" if abs(edge) >= 100 else f"{edge:.3g}"
