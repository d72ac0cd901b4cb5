"""The two passes over a tree, and painting its nodes' values onto the pixels."""

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from fastimpl.documentation import twin_of
from fastimpl.instruction_sets import Kernel
from fastimpl.threads import chunks, in_chunks, in_threads, kernel_thread_limit
from refimpl._common.arrays import Array, Bools
from refimpl._common.checks import checked_integer
from refimpl._common.component_tree import ComponentTree, checked_tree
from refimpl._common.tree_arguments import Combine, checked_pass_values
from refimpl.morphology import passes as oracle

if TYPE_CHECKING:
    from fastimpl.morphology import _passes
else:
    _passes = Kernel("fastimpl.morphology._passes")

_COMBINE = ("sum", "min", "max", "sum of gains")
NS_PER_PIXEL = 0.4
# Each thread counts into an array of its own, and adding many of those costs more than it saves.
_MOST_COUNTERS = 4
_WIDEST = {"b": np.int64, "i": np.int64, "u": np.uint64, "f": np.float64}
_UNSIGNED = {size: np.dtype(f"u{size}") for size in (1, 2, 4, 8)}


@twin_of(oracle.accumulate)
def accumulate(tree: ComponentTree, values: ArrayLike, combine: Combine = "sum") -> Array:
    return tree_pass(checked_tree(tree), checked_pass_values(tree, values, combine), combine, to_root=True)


@twin_of(oracle.propagate)
def propagate(tree: ComponentTree, values: ArrayLike, combine: Combine = "sum") -> Array:
    return tree_pass(checked_tree(tree), checked_pass_values(tree, values, combine), combine, to_root=False)


@twin_of(oracle.node_mask)
def node_mask(tree: ComponentTree, node: int) -> Bools:
    tree = checked_tree(tree)
    is_node = np.arange(len(tree)) == checked_integer(node, "node", 0, len(tree) - 1)
    return paint(tree, tree_pass(tree, is_node, "max", to_root=False), False)


def tree_pass(tree: ComponentTree, values: Array, combine: str, to_root: bool) -> Array:
    """Either pass, with no checks. It may overwrite `values`."""
    wide = values.astype(_WIDEST[values.dtype.kind], copy=False)
    if values.size:
        _passes.tree_pass(tree.parent, wide.reshape(len(tree), -1), _COMBINE.index(combine), to_root)
    return wide.astype(values.dtype, copy=False)


def paint(tree: ComponentTree, values: Array, outside: Any, out: Array | None = None) -> Array:
    """The image in which each pixel has the value of its node."""
    image = np.empty(tree.shape, values.dtype) if out is None else out
    nodes, pixels, table = tree.node_of_pixel.ravel(), as_bits(image), as_bits(values)
    blank = np.array(outside, values.dtype).view(table.dtype).item()
    in_chunks(
        lambda start, stop: _passes.paint(nodes[start:stop], table, blank, pixels[start:stop]),
        image.size,
        NS_PER_PIXEL,
    )
    return image


def pixel_counts(tree: ComponentTree) -> Array:
    """Each node's area, as int32."""
    nodes = tree.node_of_pixel.ravel()

    def count(chunk: tuple[int, int]) -> Array:
        own = np.zeros(len(tree) + 1, np.int32)
        _passes.count_pixels(nodes[chunk[0] : chunk[1]], own)
        return own

    parts = chunks(len(nodes), NS_PER_PIXEL)
    if len(parts) > _MOST_COUNTERS:
        with kernel_thread_limit(_MOST_COUNTERS):
            parts = chunks(len(nodes), NS_PER_PIXEL)
    own, *others = in_threads(count, parts)
    for other in others:
        own += other
    _passes.total(tree.parent, own)
    return own[1:]


def as_bits(array: Array) -> Array:
    """A flat unsigned view, so that a kernel that only moves values needs one version for each width."""
    return array.ravel().view(_UNSIGNED[array.itemsize])
