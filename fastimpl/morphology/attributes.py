"""Attributes of size and grey level."""

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from fastimpl.documentation import twin_of
from fastimpl.instruction_sets import Kernel
from fastimpl.morphology.moments import measure_any
from fastimpl.morphology.passes import as_bits, pixel_counts, tree_pass
from refimpl._common.arrays import Float64s, Int64s
from refimpl._common.component_tree import ComponentTree, checked_tree
from refimpl.morphology import attributes as oracle
from refimpl.morphology.attributes import c_log_c, contrast, entropy_unit, step

if TYPE_CHECKING:
    from fastimpl.morphology import _attributes
else:
    _attributes = Kernel("fastimpl.morphology._attributes")


@twin_of(oracle.area)
def area(tree: ComponentTree) -> Int64s:
    return pixel_counts(checked_tree(tree)).astype(np.int64)


@twin_of(oracle.height)
def height(tree: ComponentTree) -> Float64s:
    tree = checked_tree(tree)
    peak = tree_pass(tree, tree.level.copy(), "max" if tree.bright else "min", to_root=True)
    return step(tree.level.take(tree.parent), peak, tree.bright)


@twin_of(oracle.volume)
def volume(tree: ComponentTree) -> Float64s:
    tree = checked_tree(tree)
    with np.errstate(over="ignore"):
        return tree_pass(tree, pixel_counts(tree) * contrast(tree), "sum", to_root=True)


@twin_of(oracle.bounding_box)
def bounding_box(tree: ComponentTree, nodes: ArrayLike | None = None) -> Int64s:
    tree = checked_tree(tree)
    if nodes is not None or len(tree.shape) == 3:
        return measure_any(tree, nodes, (), boxes=True).box
    boxes = np.zeros((len(tree) + 1, 4), np.int32)
    _attributes.boxes(tree.parent, tree.node_of_pixel, boxes)
    return boxes[1:].astype(np.int64)


@twin_of(oracle.perimeter)
def perimeter(tree: ComponentTree) -> Int64s:
    tree = checked_tree(tree, planar=True)
    sides = np.zeros(len(tree) + 1, np.int64)
    _attributes.count_sides(tree.node_of_pixel, sides)
    return tree_pass(tree, sides[1:], "sum", to_root=True)


@twin_of(oracle.entropy)
def entropy(tree: ComponentTree) -> Float64s:
    tree, size = checked_tree(tree), area(tree)
    own_area = size - np.bincount(tree.parent[1:], size[1:], len(tree)).astype(np.int64)
    # Numbers that are equal where the levels are, and small enough to index a histogram.
    small = tree.level.itemsize <= 2
    grey = (as_bits(tree.level) if small else np.unique(tree.level, return_inverse=True)[1]).astype(np.int32)
    totals, unit = np.bincount(grey, own_area), entropy_unit(size)
    table = c_log_c(np.arange(int(totals.max()) + 1), unit)
    histogram, workspace = np.zeros(len(totals), np.int32), np.empty((5, len(tree)), np.int32)
    sums = np.empty((2, len(tree)), np.int64)
    _attributes.sums_over_histograms(tree.parent, grey, own_area, table, histogram, workspace, sums)
    return (c_log_c(size, unit) - sums[0]) / unit / size
