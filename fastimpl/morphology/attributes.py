"""Attributes of size and grey level."""

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from fastimpl.documentation import twin_of
from fastimpl.instruction_sets import Kernel
from fastimpl.morphology.passes import accumulate, pixel_counts, towards_root
from refimpl._common.arrays import Float64s, Int64s
from refimpl._common.component_tree import ComponentTree, Nodes, check_tree, checked_nodes
from refimpl.morphology import attributes as oracle
from refimpl.morphology.attributes import contrast, detail, entropy_with, step_from_parent

if TYPE_CHECKING:
    from fastimpl.morphology import _attributes
else:
    _attributes = Kernel("fastimpl.morphology._attributes")


@twin_of(oracle.area)
def area(tree: ComponentTree) -> Int64s:
    check_tree(tree)
    return pixel_counts(tree).astype(np.int64)


@twin_of(oracle.height)
def height(tree: ComponentTree) -> Float64s:
    check_tree(tree)
    return step_from_parent(tree, accumulate(tree, tree.level, "max" if tree.bright else "min"))


@twin_of(oracle.volume)
def volume(tree: ComponentTree) -> Float64s:
    total = detail(area(tree), contrast(tree))
    towards_root(tree, total, "sum")
    return total


@twin_of(oracle.bounding_box)
def bounding_box(tree: ComponentTree, nodes: ArrayLike | None = None) -> Int64s:
    check_tree(tree, planar=True)
    chosen = slice(None) if nodes is None else checked_nodes(tree, nodes)
    boxes = np.zeros((len(tree) + 1, 4), np.int32)
    _attributes.boxes(tree.parent, tree.node_of_pixel, boxes)
    return boxes[1:][chosen].astype(np.int64)


@twin_of(oracle.perimeter)
def perimeter(tree: ComponentTree) -> Int64s:
    check_tree(tree, planar=True)
    sides = np.zeros(len(tree) + 1, np.int64)
    _attributes.count_sides(tree.node_of_pixel, sides)
    towards_root(tree, sides[1:], "sum")
    return sides[1:]


@twin_of(oracle.entropy)
def entropy(tree: ComponentTree) -> Float64s:
    return entropy_with(_sums_over_histograms, tree, area(tree))


def _sums_over_histograms(tree: ComponentTree, grey: Nodes, own_area: Int64s, table: Int64s) -> Int64s:
    histogram, workspace = np.zeros(grey.max() + 1, np.int32), np.empty((5, len(tree)), np.int32)
    sums = np.empty((2, len(tree)), np.int64)
    _attributes.sums_over_histograms(tree.parent, grey, own_area, table, histogram, workspace, sums)
    return sums[0]
