"""The loops over pixels and nodes behind `find_objects`. docs/methods/objects.md has the equations."""

from collections.abc import Iterator, Sequence

import numpy as np

from refimpl._common.arrays import Array, Bools, Float64s, Int64s
from refimpl._common.component_tree import OUTSIDE, ComponentTree
from refimpl.morphology import accumulate, area, bounding_box, centroid, covariance


def neighbours(values: Array, inside: Bools, axis: int) -> Iterator[tuple[Array, Bools]]:
    """Each pixel's neighbour before it on an axis, then that after it; and where there is one."""
    for shift, border in (1, 0), (-1, -1):
        exists = inside & np.roll(inside, shift, axis)
        np.moveaxis(exists, axis, 0)[border] = False
        yield np.roll(values, shift, axis), exists


def despeckled(image: Array, inside: Bools) -> Array:
    """Bring each pixel within the range of its neighbours, which removes hot and dead pixels."""
    lowest, highest = np.full(image.shape, np.inf), np.full(image.shape, -np.inf)
    for axis in range(image.ndim):
        for other, exists in neighbours(image, inside, axis):
            lowest = np.where(exists, np.minimum(lowest, other), lowest)
            highest = np.where(exists, np.maximum(highest, other), highest)
    return np.where(lowest <= highest, np.clip(image, lowest, highest), image).astype(np.float32)


def smoothed(image: Array, inside: Bools, passes: Sequence[int]) -> Array:
    """`despeckled`, then so many passes of [1, 2, 1] / 4 along each axis.        Eq. O1

    A pixel stands in for a neighbour that it lacks, so nothing leaks in from beyond the mask.
    """
    f = despeckled(image, inside)
    for axis, count in enumerate(passes):
        for _ in range(count):
            before, after = (np.where(exists, other, f) for other, exists in neighbours(f, inside, axis))
            f = (before + after) * np.float32(0.25) + f * np.float32(0.5)
    return f


def outline_sums(tree: ComponentTree) -> Int64s:
    """For each node, the sum F of the steps down across its outline, and the number P of those.        Eq. O2

    Each pixel adds its steps down to all its neighbours. Between two pixels of a node, those cancel.
    """
    inside = tree.node_of_pixel != OUTSIDE
    f = tree.level[tree.node_of_pixel].astype(np.int64)
    own = np.zeros((len(tree), 2), np.int64)
    for axis in range(f.ndim):
        for other, exists in neighbours(f, inside, axis):
            step = (f - other)[exists]
            np.add.at(own, tree.node_of_pixel[exists], np.column_stack([step, np.sign(step)]))
    return accumulate(tree, own)


def shapes(tree: ComponentTree, nodes: Int64s) -> tuple[Int64s, Float64s, Float64s, Int64s]:
    """The area, centroid, covariance and box of distinct nodes, given in rising order."""
    return area(tree)[nodes], centroid(tree, nodes), covariance(tree, nodes), bounding_box(tree, nodes)


def outscore_their_parts(tree: ComponentTree, score: Float64s) -> Bools:
    """The nodes that score more than any set of disjoint nodes inside them does.        Eq. O5"""
    parts = np.zeros(len(tree))
    for node in reversed(range(1, len(tree))):
        parts[tree.parent[node]] += max(score[node], parts[node])
    return score > parts
