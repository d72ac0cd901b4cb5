"""The two passes over a tree, and painting its nodes' values onto the pixels."""

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from fastimpl.instruction_sets import Kernel
from fastimpl.morphology.documentation import twin_of
from fastimpl.threads import in_shares
from refimpl.arrays import Array, Flags
from refimpl.morphology import passes as oracle
from refimpl.morphology.component_tree import ComponentTree
from refimpl.morphology.passes import Combine, checked_pass, only

if TYPE_CHECKING:
    from fastimpl.morphology import _passes
else:
    _passes = Kernel("fastimpl.morphology._passes")

_COMBINE = ("sum", "min", "max", "sum of gains")
_UNSIGNED = {1: np.uint8, 2: np.uint16, 4: np.uint32, 8: np.uint64}


@twin_of(oracle.accumulate)
def accumulate(tree: ComponentTree, values: ArrayLike, combine: Combine = "sum") -> Array:
    return checked_pass(towards_root, tree, values, combine)


@twin_of(oracle.propagate)
def propagate(tree: ComponentTree, values: ArrayLike, combine: Combine = "sum") -> Array:
    return checked_pass(towards_leaves, tree, values, combine)


@twin_of(oracle.node_mask)
def node_mask(tree: ComponentTree, node: int) -> Flags:
    return paint(tree, propagate(tree, only(tree, node), "max"), False)


def towards_root(tree: ComponentTree, values: Array, combine: str) -> None:
    _run_pass(tree, values, combine, to_root=True)


def towards_leaves(tree: ComponentTree, values: Array, combine: str) -> None:
    _run_pass(tree, values, combine, to_root=False)


def paint(tree: ComponentTree, values: Array, outside: Any) -> Array:
    image = np.empty(tree.node_of_pixel.shape, values.dtype)
    nodes, pixels, table = tree.node_of_pixel.ravel(), as_bits(image), as_bits(values.reshape(len(tree)))
    blank = np.array(outside, values.dtype).view(table.dtype).item()
    in_shares(
        lambda start, stop: _passes.paint(nodes[start:stop], table, blank, pixels[start:stop]),
        image.size,
        0.4,
    )
    return image


def levels_of_large(tree: ComponentTree, area: Array, least: int) -> Array:
    """The level of each node's nearest ancestor whose area is at least `least`."""
    level = np.empty_like(tree.level)
    _passes.levels_of_large(tree.parent, area.reshape(len(tree)), least, as_bits(tree.level), as_bits(level))
    return level


def as_bits(array: Array) -> Array:
    """A flat unsigned view, so that a kernel that only moves values needs one version for each width."""
    return array.ravel().view(_UNSIGNED[array.itemsize])


def _run_pass(tree: ComponentTree, values: Array, combine: str, to_root: bool) -> None:
    if values.size:
        _passes.tree_pass(tree.parent, values.reshape(len(tree), -1), _COMBINE.index(combine), to_root)
