"""A small component tree beside its level sets."""

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes

from fastimpl.app.plots.canvas import axes_or_new
from fastimpl.morphology import ComponentTree, area, area_closing, area_opening, max_tree, min_tree, node_mask
from refimpl._common.arrays import Array, Float64s
from refimpl._common.component_tree import checked_tree

MOST_NODES = 24
MOST_LEVELS = 8


def plot_tree(tree: ComponentTree, ax: Axes | None = None) -> Axes:
    """Draw a row for each grey level: its level set, and its nodes in the same colours with their areas.

    Parameters
    ----------
    tree : ComponentTree of a 2-D image
        Of at most 24 nodes on 8 levels; `small_tree` makes one.
    ax : Axes, optional

    Returns
    -------
    Axes

    Examples
    --------
    >>> len(plot_tree(max_tree([[0, 5, 2, 7]])).images)
    4
    """
    checked_tree(tree, planar=True)
    levels = np.unique(tree.level)[:: 1 if tree.bright else -1]
    if len(tree) > MOST_NODES or len(levels) > MOST_LEVELS:
        raise ValueError(
            f"the tree has {len(tree):,} nodes on {len(levels):,} levels, and the picture holds "
            f"{MOST_NODES} on {MOST_LEVELS}; make a smaller one with small_tree"
        )
    ax = axes_or_new(ax)
    rows = np.argmax(tree.level[:, None] == levels, axis=1)
    colours = colormaps["tab20"]((np.arange(len(tree)) * 2 + np.arange(len(tree)) // 10) % 20)
    height, width = tree.node_of_pixel.shape
    half_width, half_height = 0.9 * np.array([width, height]) / max(width, 2 * height)
    for row, level in enumerate(levels):
        picture = np.full((height, width, 4), (0.93, 0.93, 0.93, 1))
        # A component keeps its colour from just above its parent's level up to its own.
        for node in np.flatnonzero((rows >= row) & ((rows[tree.parent] < row) | (np.arange(len(tree)) == 0))):
            picture[node_mask(tree, int(node))] = colours[node]
        ax.imshow(picture, extent=(-2 * half_width, 0, row - half_height, row + half_height))
        ax.text(
            -2 * half_width - 0.1, row, f"{'≥' if tree.bright else '≤'} {level:g}", ha="right", va="center"
        )
    columns = 0.6 + 0.55 * _columns(tree.parent)
    for node, parent, pixels in zip(np.arange(len(tree)), tree.parent, area(tree), strict=True):
        ax.plot(columns[[node, parent]], rows[[node, parent]], color="0.5", linewidth=1, zorder=1)
        box = {"boxstyle": "round", "facecolor": colours[node], "edgecolor": "none"}
        ax.text(columns[node], rows[node], str(pixels), ha="center", va="center", fontsize="small", bbox=box)
    ax.set(xlim=(-2 * half_width - 0.7, columns.max() + 0.5), ylim=(-0.5, len(levels) - 0.5))
    ax.set_axis_off()
    return ax


def small_tree(image: Array, bright: bool = True, levels: int = 5, nodes: int = 16) -> ComponentTree:
    """The image's tree if `plot_tree` can draw it; else that of its largest components on a few levels.

    Parameters
    ----------
    image : 2-D array
        It may be masked.
    bright : bool
        True for the max-tree, and False for the min-tree.
    levels, nodes : int
        How many of each to keep, if there are too many.

    Returns
    -------
    ComponentTree

    Examples
    --------
    >>> len(small_tree(np.arange(100).reshape(10, 10)))
    5
    """
    build, sieve = (max_tree, area_opening) if bright else (min_tree, area_closing)
    values = np.ma.compressed(image)
    if len(np.unique(values)) > MOST_LEVELS:
        kept = np.unique(np.quantile(values, np.arange(levels) / levels, method="lower"))
        image = np.ma.array(kept[np.searchsorted(kept, image, side="right") - 1], mask=np.ma.getmask(image))
    tree = build(image)
    if len(tree) <= MOST_NODES:
        return tree
    return build(sieve(image, int(np.sort(area(tree))[-nodes - 1]) + 1))


def _columns(parent: Array) -> Float64s:
    """Each leaf gets a column of its own, and each other node stands amid its leaves."""
    leaves = np.zeros(len(parent))
    for node in range(len(parent) - 1, 0, -1):
        leaves[node] = max(leaves[node], 1)
        leaves[parent[node]] += leaves[node]
    first, taken = np.zeros(len(parent)), np.zeros(len(parent))
    for node in range(1, len(parent)):
        first[node] = first[parent[node]] + taken[parent[node]]
        taken[parent[node]] += leaves[node]
    return first + (leaves.clip(1) - 1) / 2
