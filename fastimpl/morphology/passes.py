"""The two passes over a tree, and painting its nodes' values onto the pixels."""

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from fastimpl.documentation import twin_of
from fastimpl.instruction_sets import Kernel
from fastimpl.threads import in_shares, in_threads, shares, thread_limit
from refimpl._common.arrays import Array, Bools
from refimpl._common.component_tree import ComponentTree
from refimpl.morphology import passes as oracle
from refimpl.morphology.passes import Combine, checked_pass, only

if TYPE_CHECKING:
    from fastimpl.morphology import _passes
else:
    _passes = Kernel("fastimpl.morphology._passes")

_COMBINE = ("sum", "min", "max", "sum of gains")
_NS_PER_PIXEL = 0.4
# Each thread counts into an array of its own, and adding many of those costs more than it saves.
_MOST_COUNTERS = 4
_UNSIGNED = {size: np.dtype(f"u{size}") for size in (1, 2, 4, 8)}


@twin_of(oracle.accumulate)
def accumulate(tree: ComponentTree, values: ArrayLike, combine: Combine = "sum") -> Array:
    return checked_pass(towards_root, tree, values, combine)


@twin_of(oracle.propagate)
def propagate(tree: ComponentTree, values: ArrayLike, combine: Combine = "sum") -> Array:
    return checked_pass(towards_leaves, tree, values, combine)


@twin_of(oracle.node_mask)
def node_mask(tree: ComponentTree, node: int) -> Bools:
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
        _NS_PER_PIXEL,
    )
    return image


def pixel_counts(tree: ComponentTree) -> Array:
    """Each node's area, as int32."""
    nodes = tree.node_of_pixel.ravel()

    def count(share: tuple[int, int]) -> Array:
        own = np.zeros(len(tree) + 1, np.int32)
        _passes.count_pixels(nodes[share[0] : share[1]], own)
        return own

    parts = shares(len(nodes), _NS_PER_PIXEL)
    if len(parts) > _MOST_COUNTERS:
        with thread_limit(_MOST_COUNTERS):
            parts = shares(len(nodes), _NS_PER_PIXEL)
    own, *others = in_threads(count, parts)
    for other in others:
        own += other
    _passes.total(tree.parent, own)
    return own[1:]


def without_small_nodes(tree: ComponentTree, least: int) -> Array:
    """The image in which each pixel has the level of its smallest node of at least this area."""
    nodes, old = tree.node_of_pixel, as_bits(tree.level)
    if len(shares(nodes.size, _NS_PER_PIXEL)) == 1:
        image = np.empty(nodes.shape, tree.level.dtype)
        _passes.area_filter(old, tree.parent, nodes.ravel(), least, as_bits(image))
        return image
    level = np.empty_like(tree.level)
    _passes.levels_of_large(tree.parent, pixel_counts(tree), least, old, as_bits(level))
    return paint(tree, level, level[0])


def as_bits(array: Array) -> Array:
    """A flat unsigned view, so that a kernel that only moves values needs one version for each width."""
    return array.ravel().view(_UNSIGNED[array.itemsize])


def _run_pass(tree: ComponentTree, values: Array, combine: str, to_root: bool) -> None:
    if values.size:
        _passes.tree_pass(tree.parent, values.reshape(len(tree), -1), _COMBINE.index(combine), to_root)
