"""The two passes over a tree, from which most attributes and every filter are built."""

from collections.abc import Callable
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from refimpl._common.arrays import Array, Bools
from refimpl._common.checks import checked_choice, checked_integer
from refimpl._common.component_tree import OUTSIDE, ComponentTree, check_tree, checked_per_node

Combine: TypeAlias = Literal["sum", "min", "max"]
Pass: TypeAlias = Callable[[ComponentTree, Array, str], None]

_COMBINE: dict[str, Callable[[Any, Any], Any]] = {
    "sum": np.add,
    "min": np.minimum,
    "max": np.maximum,
    "sum of gains": lambda total, gain: total + np.maximum(gain, 0),
}


def accumulate(tree: ComponentTree, values: ArrayLike, combine: Combine = "sum") -> Array:
    """Towards the root: combine each node's value with those of all its descendants.

    Parameters
    ----------
    tree : ComponentTree
    values : array of shape (nodes,) or (nodes, columns)
    combine : "sum", "min" or "max"
        Sums are int64 or float64, and are taken from the last node to the first. The others keep the dtype.

    Examples
    --------
    >>> from refimpl import max_tree
    >>> accumulate(max_tree([[0, 5, 2, 7]]), [1, 1, 1, 1]).tolist()  # nodes in each subtree
    [4, 3, 1, 1]
    """
    return checked_pass(towards_root, tree, values, combine)


def propagate(tree: ComponentTree, values: ArrayLike, combine: Combine = "sum") -> Array:
    """Towards the leaves: combine each node's value with those of all its ancestors. See `accumulate`.

    Examples
    --------
    >>> from refimpl import max_tree
    >>> propagate(max_tree([[0, 5, 2, 7]]), [0, 1, 1, 1]).tolist()  # depth
    [0, 1, 2, 2]
    """
    return checked_pass(towards_leaves, tree, values, combine)


def node_mask(tree: ComponentTree, node: int) -> Bools:
    """True on the pixels of one node, its descendants' included."""
    return paint(tree, propagate(tree, only(tree, node), "max"), False)


def towards_root(tree: ComponentTree, values: Array, combine: str) -> None:
    """`accumulate` in place, on int64 or float64."""
    for node in range(len(tree) - 1, 0, -1):
        parent = tree.parent[node]
        values[parent] = _COMBINE[combine](values[parent], values[node])


def towards_leaves(tree: ComponentTree, values: Array, combine: str) -> None:
    """`propagate` in place, on int64 or float64."""
    for node in range(1, len(tree)):
        values[node] = _COMBINE[combine](values[node], values[tree.parent[node]])


def paint(tree: ComponentTree, values: Array, outside: Any) -> Array:
    """The image in which each pixel has the value of its node."""
    return np.where(tree.node_of_pixel == OUTSIDE, values.dtype.type(outside), values[tree.node_of_pixel])


def only(tree: ComponentTree, node: int) -> Bools:
    check_tree(tree)
    return np.arange(len(tree)) == checked_integer(node, "node", 0, len(tree) - 1)


def checked_pass(loop: Pass, tree: ComponentTree, values: ArrayLike, combine: str) -> Array:
    """Run either package's `towards_root` or `towards_leaves` on a 64-bit copy of the values."""
    checked_choice(combine, "combine", ("sum", "min", "max"))
    array = checked_per_node(tree, values, "values", (1, 2))
    dtype = array.dtype.newbyteorder("=")
    wide: Array = array.astype(np.float64 if dtype.kind == "f" else np.int64, order="C")
    if dtype.kind == "f":
        wide += 0.0  # The least of -0.0 and +0.0 would depend on the order.
    # Flipping the top bit gives uint64 values the same order as int64 ones.
    flip = np.iinfo(np.int64).min if dtype == np.uint64 and combine != "sum" else 0
    if flip:
        wide ^= flip
    with np.errstate(over="ignore"):
        loop(tree, wide, combine)
    if flip:
        wide ^= flip
    return wide if combine == "sum" else wide.astype(dtype, copy=False)
