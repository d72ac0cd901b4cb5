"""The two passes over a tree, from which most attributes and every filter are built."""

import numpy as np
from numpy.typing import ArrayLike

from refimpl._common.arrays import Array, Bools
from refimpl._common.checks import checked_integer
from refimpl._common.component_tree import OUTSIDE, ComponentTree, checked_tree
from refimpl._common.tree_arguments import Combine, checked_pass_values

COMBINE: dict[str, np.ufunc] = {"sum": np.add, "min": np.minimum, "max": np.maximum}


def accumulate(tree: ComponentTree, values: ArrayLike, combine: Combine = "sum") -> Array:
    """Towards the root: combine each node's value with those of all its descendants.

    Parameters
    ----------
    tree : ComponentTree
    values : array of shape (nodes,) or (nodes, columns)
    combine : "sum", "min" or "max"

    Returns
    -------
    array shaped like `values`
        Sums are int64 or float64, and are taken from the last node to the first. The others keep the dtype.

    Examples
    --------
    >>> from refimpl import max_tree
    >>> accumulate(max_tree([[0, 5, 2, 7]]), [1, 1, 1, 1]).tolist()  # nodes in each subtree
    [4, 3, 1, 1]
    """
    parent, result = checked_tree(tree).parent, checked_pass_values(tree, values, combine)
    with np.errstate(over="ignore"):
        for node in reversed(range(1, len(tree))):
            result[parent[node]] = COMBINE[combine](result[parent[node]], result[node])
    return result


def propagate(tree: ComponentTree, values: ArrayLike, combine: Combine = "sum") -> Array:
    """Towards the leaves: combine each node's value with those of all its ancestors.

    Parameters
    ----------
    tree : ComponentTree
    values : array of shape (nodes,) or (nodes, columns)
    combine : "sum", "min" or "max"

    Returns
    -------
    array shaped like `values`
        Sums are int64 or float64. The others keep the dtype.

    Examples
    --------
    >>> from refimpl import max_tree
    >>> propagate(max_tree([[0, 5, 2, 7]]), [0, 1, 1, 1]).tolist()  # depth
    [0, 1, 2, 2]
    """
    parent, result = checked_tree(tree).parent, checked_pass_values(tree, values, combine)
    with np.errstate(over="ignore"):
        for node in range(1, len(tree)):
            result[node] = COMBINE[combine](result[node], result[parent[node]])
    return result


def node_mask(tree: ComponentTree, node: int) -> Bools:
    """The pixels of one node, its descendants' included.

    Parameters
    ----------
    tree : ComponentTree
    node : int, from 0 to len(tree) - 1

    Returns
    -------
    bool array shaped like the image

    Examples
    --------
    >>> from refimpl import max_tree
    >>> node_mask(max_tree([[0, 5, 2, 7]]), 1).tolist()
    [[False, True, True, True]]
    """
    tree = checked_tree(tree)
    is_node = np.arange(len(tree)) == checked_integer(node, "node", 0, len(tree) - 1)
    return paint(tree, propagate(tree, is_node, "max"), False)


def paint(tree: ComponentTree, values: Array, outside: float) -> Array:
    """The image in which each pixel has the value of its node."""
    return np.where(tree.node_of_pixel == OUTSIDE, values.dtype.type(outside), values[tree.node_of_pixel])
