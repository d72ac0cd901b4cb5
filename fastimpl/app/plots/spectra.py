"""Pattern spectra, and the image detail behind their bins."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm
from numpy.typing import ArrayLike

from fastimpl.app.plots.canvas import axes_or_new
from fastimpl.morphology import ComponentTree, spectrum_detail, spectrum_edges
from refimpl._common.checks import checked_array
from refimpl._common.tree_arguments import SHAPE_SIZE, Bins, Bounds

_UNITS = {"area": "Area (pixels)", "noncompactness": "Noncompactness (1 is a disc)"}


def plot_spectrum(
    spectrum: ArrayLike,
    edges: Sequence[ArrayLike],
    attributes: Sequence[str] = SHAPE_SIZE,
    ax: Axes | None = None,
) -> Axes:
    """A two-axis `pattern_spectrum` as a heat map, between the edges that `spectrum_edges` gives."""
    values = checked_array(spectrum, "spectrum", (2,))
    edge_arrays = [checked_array(axis, "edges", (1,)) for axis in edges]
    if tuple(len(axis) - 1 for axis in edge_arrays) != values.shape:
        raise ValueError(f"edges must be two arrays, each one longer than its axis of {values.shape}")
    ax = axes_or_new(ax)
    # The bins span orders of magnitude. Empty ones are left blank.
    shading = ax.pcolormesh(np.ma.masked_equal(values.T, 0), norm=LogNorm() if values.any() else None)
    ax.figure.colorbar(shading, ax=ax, label="Area x contrast")
    for axis, bounds, name in zip((ax.xaxis, ax.yaxis), edge_arrays, attributes, strict=True):
        shown = range(0, len(bounds), 1 + len(bounds) // 16)
        axis.set_ticks(shown, [_rounded(bounds[at]) for at in shown])
        axis.set_label_text(_UNITS.get(name, name.capitalize()))
    ax.tick_params("x", labelrotation=90)
    return ax


def plot_detail(
    tree: ComponentTree,
    index: Sequence[int],
    attributes: Sequence[str] = SHAPE_SIZE,
    bins: Bins = None,
    upper: Bounds = None,
    ax: Axes | None = None,
) -> Axes:
    """What one bin of `pattern_spectrum(tree, attributes, bins, upper)` counts, over the faded image."""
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
