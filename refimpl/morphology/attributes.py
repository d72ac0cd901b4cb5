"""Attributes of size and grey level: one value for each node of a tree (Bosilj et al. 2016, section 2.3)."""

from collections import Counter

import numpy as np
from numpy.typing import ArrayLike

from refimpl._common.arrays import Array, Float64s, Int64s
from refimpl._common.component_tree import OUTSIDE, ComponentTree, checked_nodes, checked_tree
from refimpl.morphology.passes import accumulate


def area(tree: ComponentTree) -> Int64s:
    """A: the number of pixels, or voxels, in each node.

    Parameters
    ----------
    tree : ComponentTree

    Returns
    -------
    int64 array, one per node

    Examples
    --------
    >>> from refimpl import max_tree
    >>> area(max_tree([[0, 5, 2, 7]])).tolist()
    [4, 3, 1, 1]
    """
    return accumulate(tree, times_named(tree, checked_tree(tree).node_of_pixel))


def contrast(tree: ComponentTree) -> Float64s:
    """The step from the parent's level to the node's: delta_h in Bosilj et al. 2016, section 2.4.

    Parameters
    ----------
    tree : ComponentTree

    Returns
    -------
    float64 array, one per node
        In grey levels. The root has 0.

    Examples
    --------
    >>> from refimpl import max_tree
    >>> contrast(max_tree([[0, 5, 2, 7]])).tolist()
    [0.0, 2.0, 3.0, 5.0]
    """
    tree = checked_tree(tree)
    return step(tree.level.take(tree.parent), tree.level, tree.bright)


def height(tree: ComponentTree) -> Float64s:
    """The step from the parent's level to the node's most extreme pixel.

    Parameters
    ----------
    tree : ComponentTree

    Returns
    -------
    float64 array, one per node
        In grey levels.

    Examples
    --------
    >>> from refimpl import max_tree
    >>> height(max_tree([[0, 5, 2, 7]])).tolist()
    [7.0, 7.0, 3.0, 5.0]
    """
    tree = checked_tree(tree)
    peak = accumulate(tree, tree.level, "max" if tree.bright else "min")
    return step(tree.level[tree.parent], peak, tree.bright)


def volume(tree: ComponentTree) -> Float64s:
    """The sum, over the node's pixels, of their distance from the parent's level.

    V = sum of A x contrast, over the node and its descendants

    Parameters
    ----------
    tree : ComponentTree

    Returns
    -------
    float64 array, one per node
        In pixels x grey levels. It is exact for integer images while it is below 2^53.

    Examples
    --------
    >>> from refimpl import max_tree
    >>> volume(max_tree([[0, 5, 2, 7]])).tolist()
    [14.0, 14.0, 3.0, 5.0]
    """
    with np.errstate(over="ignore"):
        return accumulate(tree, area(tree) * contrast(tree))


def bounding_box(tree: ComponentTree, nodes: ArrayLike | None = None) -> Int64s:
    """The smallest box around each node.

    Parameters
    ----------
    tree : ComponentTree
    nodes : integer array, optional
        The nodes to measure; by default, all.

    Returns
    -------
    int64 array (nodes, 4), or (nodes, 6) for a volume
        The start on each axis, then the stop: (top, left, bottom, right) is image[top:bottom, left:right].

    Examples
    --------
    >>> from refimpl import max_tree
    >>> bounding_box(max_tree([[0, 5, 2, 7]]), [1]).tolist()
    [[0, 1, 1, 4]]
    """
    node = checked_tree(tree).node_of_pixel
    inside = node != OUTSIDE
    start, stop = np.full((len(tree), node.ndim), node.size), np.zeros((len(tree), node.ndim), np.int64)
    np.minimum.at(start, node[inside], np.argwhere(inside))
    np.maximum.at(stop, node[inside], np.argwhere(inside) + 1)
    boxes = np.hstack([accumulate(tree, start, "min"), accumulate(tree, stop, "max")])
    return boxes[checked_nodes(tree, nodes)]


def perimeter(tree: ComponentTree) -> Int64s:
    """The number of pixel sides that face out of the node, at holes and the image's edge too.

    P = 4 A - 2 (pairs of 4-neighbours within the node)

    Parameters
    ----------
    tree : ComponentTree of a 2-D image

    Returns
    -------
    int64 array, one per node

    Examples
    --------
    >>> from refimpl import max_tree
    >>> perimeter(max_tree([[0, 5, 2, 7]])).tolist()
    [10, 8, 4, 4]
    """
    node = checked_tree(tree, planar=True).node_of_pixel
    # The nodes of two neighbours are nested, so the earlier one is the smallest that holds both.
    pairs = np.append(np.minimum(node[1:], node[:-1]), np.minimum(node[:, 1:], node[:, :-1]))
    return 4 * area(tree) - 2 * accumulate(tree, times_named(tree, pairs))


def entropy(tree: ComponentTree) -> Float64s:
    """The entropy of the grey levels of each node's pixels.

    H = -sum p log2 p = (A log2 A - sum c log2 c) / A, where c counts the pixels of each level

    Parameters
    ----------
    tree : ComponentTree

    Returns
    -------
    float64 array, one per node
        In bits.

    Examples
    --------
    >>> from refimpl import max_tree
    >>> entropy(max_tree([[0, 5, 2, 7]])).round(2).tolist()
    [2.0, 1.58, 0.0, 0.0]
    """
    tree, size = checked_tree(tree), area(tree)
    own_pixels = zip(tree.level.tolist(), times_named(tree, tree.node_of_pixel).tolist(), strict=True)
    histograms = [Counter({level: count}) for level, count in own_pixels]
    unit, sums = entropy_unit(size), np.zeros(len(tree), np.int64)
    for node in reversed(range(len(tree))):
        histogram = histograms.pop()
        sums[node] = c_log_c(np.array(list(histogram.values())), unit).sum()
        if node:
            histograms[tree.parent[node]].update(histogram)
    return (c_log_c(size, unit) - sums) / unit / size


def entropy_unit(area: Int64s) -> float:
    """What stands for 1 in `c_log_c`. As log2 A < 2^5, the root's A log2 A in this unit is under 2^62."""
    return 2.0 ** (57 - int(area[0]).bit_length())


def c_log_c(count: Int64s, unit: float) -> Int64s:
    """c log2 c in fixed point, so that its sum is the same in any order."""
    return np.rint(count * np.log2(np.maximum(count, 1)) * unit).astype(np.int64)


def step(start: Array, end: Array, rising: bool) -> Float64s:
    """|end - start| for levels of any dtype, rounded once."""
    high, low = (end, start) if rising else (start, end)
    if start.dtype.kind != "f":
        # The difference may wrap around in a signed type, but it always fits the unsigned one.
        unsigned = f"u{start.itemsize}"
        return (high.view(unsigned) - low.view(unsigned)).astype(np.float64)
    with np.errstate(over="ignore"):
        return np.subtract(high, low, dtype=np.float64)


def times_named(tree: ComponentTree, nodes: Array) -> Int64s:
    """How often each node's number appears in an array."""
    return np.bincount(nodes[nodes != OUTSIDE], minlength=len(tree))
