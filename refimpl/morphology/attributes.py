"""Attributes of size and grey level: one value for each node of a tree (section 2.3)."""

from collections import Counter
from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from refimpl._common.arrays import Array, Float64s, Int64s
from refimpl._common.component_tree import OUTSIDE, ComponentTree, Nodes, check_tree, checked_nodes
from refimpl.morphology.passes import accumulate


def area(tree: ComponentTree) -> Int64s:
    """The number of pixels, or voxels, in each node.

    Examples
    --------
    >>> from refimpl import max_tree
    >>> area(max_tree([[0, 5, 2, 7]])).tolist()
    [4, 3, 1, 1]
    """
    check_tree(tree)
    return accumulate(tree, _own_area(tree))


def contrast(tree: ComponentTree) -> Float64s:
    """The step in grey levels from the parent's level to the node's. The root has 0."""
    check_tree(tree)
    return step_from_parent(tree, tree.level)


def height(tree: ComponentTree) -> Float64s:
    """The step in grey levels from the parent's level to the node's most extreme pixel."""
    check_tree(tree)
    return step_from_parent(tree, accumulate(tree, tree.level, "max" if tree.bright else "min"))


def volume(tree: ComponentTree) -> Float64s:
    """The sum, over the node's pixels, of their distance in grey levels from the parent's level.

    It is summed in float64, and so is exact for integer images while it is below 2^53.
    """
    return accumulate(tree, detail(area(tree), contrast(tree)))


def bounding_box(tree: ComponentTree, nodes: ArrayLike | None = None) -> Int64s:
    """(top, left, bottom, right) of each node, or of `nodes` alone: it lies in [top:bottom, left:right]."""
    check_tree(tree, planar=True)
    inside = tree.node_of_pixel != OUTSIDE
    start = np.full((len(tree), 2), tree.node_of_pixel.size)
    stop = np.zeros((len(tree), 2), np.int64)
    np.minimum.at(start, tree.node_of_pixel[inside], np.argwhere(inside))
    np.maximum.at(stop, tree.node_of_pixel[inside], np.argwhere(inside) + 1)
    boxes = np.hstack([accumulate(tree, start, "min"), accumulate(tree, stop, "max")])
    return boxes if nodes is None else boxes[checked_nodes(tree, nodes)]


def perimeter(tree: ComponentTree) -> Int64s:
    """The number of pixel sides that face out of the node, at holes and the image's edge too.

    P = 4 A - 2 (pairs of 4-neighbours within the node)
    """
    check_tree(tree, planar=True)
    node = tree.node_of_pixel
    # The nodes of two neighbours are nested, so the earlier one is the smallest that holds both.
    pairs = np.append(np.minimum(node[1:], node[:-1]), np.minimum(node[:, 1:], node[:, :-1]))
    own_pairs = np.bincount(pairs[pairs != OUTSIDE], minlength=len(tree))
    return 4 * area(tree) - 2 * accumulate(tree, own_pairs)


def entropy(tree: ComponentTree) -> Float64s:
    """The entropy in bits of the grey levels of each node's pixels.

    H = -sum p log2 p = (A log2 A - sum c log2 c) / A, where c counts the pixels of each level.
    """
    return entropy_with(_sums_over_histograms, tree, area(tree))


def detail(area: Int64s, contrast: Float64s) -> Float64s:
    """What removing a node takes from the sum of the image: area x contrast."""
    with np.errstate(over="ignore"):
        return area * contrast


def step_from_parent(tree: ComponentTree, level: Array, nodes: slice = slice(None)) -> Float64s:
    """|level - the parent's level|, rounded once."""
    below = tree.level.take(tree.parent[nodes])
    high, low = (level, below) if tree.bright else (below, level)
    if level.dtype.kind != "f":
        # The difference may wrap around in a signed type, but it always fits the unsigned one.
        unsigned = f"u{level.itemsize}"
        return (high.view(unsigned) - low.view(unsigned)).astype(np.float64)
    with np.errstate(over="ignore"):
        return np.subtract(high, low, dtype=np.float64)


def entropy_with(
    sums_over_histograms: Callable[[ComponentTree, Nodes, Int64s, Int64s], Int64s],
    tree: ComponentTree,
    area: Int64s,
) -> Float64s:
    """`entropy` on either package's loop. Each c log2 c is a fixed-point integer, which sums in any order."""
    check_tree(tree, planar=True)
    unit = 2.0 ** (57 - int(area[0]).bit_length())

    def c_log_c(count: Int64s) -> Int64s:
        return np.rint(count * np.log2(np.maximum(count, 1)) * unit).astype(np.int64)

    own_area = area - np.bincount(tree.parent[1:], area[1:], len(tree)).astype(np.int64)
    grey = _small_codes(tree.level)
    table = c_log_c(np.arange(int(np.bincount(grey, own_area).max()) + 1))
    return (c_log_c(area) - sums_over_histograms(tree, grey, own_area, table)) / unit / area


def _small_codes(level: Array) -> Nodes:
    """Numbers that are equal where the levels are, and small enough to index a histogram."""
    if level.itemsize <= 2:
        return level.view(f"u{level.itemsize}").astype(np.int32)
    return np.unique(level, return_inverse=True)[1].astype(np.int32)


def _own_area(tree: ComponentTree) -> Int64s:
    return np.bincount(tree.node_of_pixel[tree.node_of_pixel != OUTSIDE], minlength=len(tree))


def _sums_over_histograms(tree: ComponentTree, grey: Nodes, own_area: Int64s, table: Int64s) -> Int64s:
    """For each node, the sum of table[c] over the counts c of its histogram."""
    histograms = [
        Counter({level: count}) for level, count in zip(grey.tolist(), own_area.tolist(), strict=True)
    ]
    sums = np.zeros(len(tree), np.int64)
    for node in reversed(range(len(tree))):
        histogram = histograms.pop()
        sums[node] = table[list(histogram.values())].sum()
        if node:
            histograms[tree.parent[node]].update(histogram)
    return sums
