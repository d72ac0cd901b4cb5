"""The tree that both packages build, and the checks that let kernels trust its indices."""

from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from refimpl._common.arrays import Array
from refimpl._common.checks import MAX_PIXELS, checked_array, checked_integer, checked_masked_image, unmasked

Nodes: TypeAlias = NDArray[np.int32]

OUTSIDE = -1


@dataclass(frozen=True, eq=False, repr=False)
class ComponentTree:
    """The connected components of an image's level sets, nested. `len(tree)` counts them.

    Node 0 is the root, and every other node comes after its parent, so a pass over the tree is one loop.
    `max_tree` and `min_tree` number the nodes by level, away from the root, and those of one level by
    the last of their own pixels in row-major order.

    A tree that is built by hand is copied and checked. The arrays cannot be written.

    Attributes
    ----------
    parent : int32 array, one per node
        The smallest component that contains the node. The root is its own parent.
    level : array of the image's dtype, one per node
        The grey level of the node's own pixels. Zero is stored as +0.0.
    node_of_pixel : int32 array, shaped like the image
        The smallest component that contains the pixel, or -1 outside the mask.
    bright : bool
        True for a max-tree, whose levels rise towards the leaves; False for a min-tree.
    """

    parent: Nodes
    level: Array
    node_of_pixel: Nodes
    bright: bool = True

    def __post_init__(self) -> None:
        level = without_negative_zero(checked_array(self.level, "level", (1,))).copy()
        if not level.size:
            raise ValueError("level is empty, but a tree has at least a root")
        parent = _checked_indices(self.parent, "parent", (1,), 0, len(level))
        node_of_pixel = _checked_indices(self.node_of_pixel, "node_of_pixel", (2, 3), OUTSIDE, len(level))
        _check_nesting(parent, level, node_of_pixel, bool(self.bright))
        _fill(self, parent, level, node_of_pixel, bool(self.bright))

    def __len__(self) -> int:
        return len(self.parent)

    def __repr__(self) -> str:
        kind = "max" if self.bright else "min"
        return f"<{kind}-tree of {len(self):,} nodes, {self.level.dtype} image {self.node_of_pixel.shape}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return ComponentTree, (self.parent, self.level, self.node_of_pixel, self.bright)


def trusted_tree(parent: Nodes, level: Array, node_of_pixel: Nodes, bright: bool) -> ComponentTree:
    """A tree that takes over arrays which a kernel has just made, with no copy and no check."""
    tree = object.__new__(ComponentTree)
    _fill(tree, parent, level, node_of_pixel, bright)
    return tree


def check_tree(tree: ComponentTree, *, planar: bool = False) -> None:
    """Require a real tree, whose indices are therefore in range; with `planar`, that of a 2-D image."""
    if type(tree) is not ComponentTree:
        raise TypeError(f"tree must be a ComponentTree, as from max_tree, not a {type(tree).__name__}")
    if tree.level.shape != tree.parent.shape:
        raise ValueError("the shape or dtype of one of the tree's arrays has been changed in place")
    if planar and tree.node_of_pixel.ndim != 2:
        shape = tree.node_of_pixel.shape
        raise ValueError(f"this needs the tree of a 2-D image, not of a volume of shape {shape}")


def checked_nodes(tree: ComponentTree, nodes: ArrayLike) -> Nodes:
    return _checked_indices(nodes, "nodes", (1,), 0, len(tree))


def checked_per_node(
    tree: ComponentTree, values: ArrayLike, name: str, axes: tuple[int, ...] = (1,)
) -> Array:
    """One value, or one row, for each node. Infinity is allowed, since float64 volumes can reach it."""
    check_tree(tree)
    array = unmasked(values, name)
    if array.dtype.kind not in "biuf" or array.dtype.itemsize > 8:
        raise TypeError(f"{name} must hold bools, integers or floats of up to 64 bits, not {array.dtype}")
    if array.ndim not in axes or len(array) != len(tree):
        raise ValueError(f"{name} has shape {array.shape}, but the tree has {len(tree)} nodes")
    if array.dtype.kind == "f" and np.isnan(array).any():
        raise ValueError(f"{name} holds NaN")
    return array


def checked_tree_input(
    image: ArrayLike, connectivity: int, mask: ArrayLike | None, bright: bool
) -> tuple[Array, int, Array | None]:
    """The image, connectivity and mask. Pixels outside the mask are given the root's level."""
    image, inside = checked_masked_image(image, mask, volumes=True)
    connectivity = checked_integer(connectivity, "connectivity", 1, image.ndim)
    if inside is not None:
        levels = image[inside]
        image = np.where(inside, image, levels.min() if bright else levels.max())
    return image, connectivity, inside


def without_negative_zero(values: Array) -> Array:
    return values + values.dtype.type(0) if values.dtype.kind == "f" else values


def _checked_indices(values: ArrayLike, name: str, axes: tuple[int, ...], lowest: int, count: int) -> Nodes:
    array = checked_array(values, name, axes)
    if array.size and array.dtype.kind not in "iu":
        raise TypeError(f"{name} must hold node numbers, not {array.dtype}")
    if array.size > MAX_PIXELS:
        raise ValueError(f"{name} has {array.size:,} entries; the limit is {MAX_PIXELS:,}")
    if array.size and not lowest <= int(array.min()) <= int(array.max()) < count:
        raise ValueError(f"{name} must lie between {lowest} and {count - 1}, as the tree has {count} nodes")
    return array.astype(np.int32)


def _check_nesting(parent: Nodes, level: Array, node_of_pixel: Nodes, bright: bool) -> None:
    if len(parent) != len(level):
        raise ValueError(f"parent has {len(parent)} entries, but level has {len(level)}")
    if parent[0] != 0 or (parent[1:] >= np.arange(1, len(parent))).any():
        raise ValueError("parent[0] must be 0, the root, and every other node must come after its parent")
    beyond = np.greater if bright else np.less
    if not beyond(level[1:], level[parent[1:]]).all():
        raise ValueError(f"each node's level must be {'above' if bright else 'below'} its parent's")
    if not np.bincount(node_of_pixel[node_of_pixel != OUTSIDE], minlength=len(parent)).all():
        raise ValueError("every node must appear in node_of_pixel")


def _fill(tree: ComponentTree, parent: Nodes, level: Array, node_of_pixel: Nodes, bright: bool) -> None:
    vars(tree).update(
        parent=_frozen(parent), level=_frozen(level), node_of_pixel=_frozen(node_of_pixel), bright=bright
    )


def _frozen(array: Array) -> Array:
    """A view whose `writeable` flag cannot be set again."""
    array.setflags(write=False)
    return np.asarray(array.data)
