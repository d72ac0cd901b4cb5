"""The tree that both packages build, and the checks that let kernels trust its indices."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from refimpl._common.arrays import Array
from refimpl._common.checks import MAX_PIXELS, checked_array, checked_integer, checked_masked_image

Nodes: TypeAlias = NDArray[np.int32]

OUTSIDE = -1


@dataclass(frozen=True, eq=False, repr=False)
class ComponentTree:
    """The connected components of an image's level sets, nested. `len(tree)` counts them.

    Node 0 is the root, and every other node comes after its parent, so a pass over the tree is one loop.
    `max_tree` and `min_tree` number the nodes by level, away from the root, and those of one level by
    the last of their own pixels in row-major order.

    A tree that is built by hand is copied and checked. It cannot be changed: the three arrays that you read
    are read-only copies, each made when it is first read.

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
    shape : tuple
        That of the image.

    Examples
    --------
    >>> ComponentTree(parent=[0, 0], level=[3, 8], node_of_pixel=[[0, 1, 1]])
    <max-tree of 2 nodes, int64 image (1, 3)>
    """

    parent: Nodes
    level: Array
    node_of_pixel: Nodes
    bright: bool = True

    # Kernels follow a tree's indices unchecked, and `np.add.at` writes even to a read-only array. So the tree
    # that a user holds keeps its arrays in a private tree, which only `checked_tree` hands out.
    _private = None

    def __post_init__(self) -> None:
        level = without_negative_zero(checked_array(self.level, "level", (1,))).copy()
        if not level.size:
            raise ValueError("level is empty, but a tree has at least a root")
        parent = _checked_indices(self.parent, "parent", (1,), 0, len(level))
        node_of_pixel = _checked_indices(self.node_of_pixel, "node_of_pixel", (2, 3), OUTSIDE, len(level))
        bright = bool(self.bright)
        _check_nesting(parent, level, node_of_pixel, bright)
        vars(self).clear()
        private = private_tree(parent, level, node_of_pixel, bright)
        vars(self).update(_private=private, bright=bright)

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> Array:
            if name not in ("parent", "level", "node_of_pixel"):
                raise AttributeError(f"a ComponentTree has no attribute {name!r}")
            array = getattr(self._private, name)
            copy = np.frombuffer(array.tobytes(), array.dtype).reshape(array.shape)
            return vars(self).setdefault(name, copy)

    @property
    def shape(self) -> tuple[int, ...]:
        return checked_tree(self).node_of_pixel.shape

    def __len__(self) -> int:
        return len(checked_tree(self).parent)

    def __repr__(self) -> str:
        kind, dtype = "max" if self.bright else "min", checked_tree(self).level.dtype
        return f"<{kind}-tree of {len(self):,} nodes, {dtype} image {self.shape}>"

    def __reduce__(self) -> tuple[Any, ...]:
        tree = checked_tree(self)
        return ComponentTree, (tree.parent, tree.level, tree.node_of_pixel, tree.bright)


def private_tree(parent: Nodes, level: Array, node_of_pixel: Nodes, bright: bool) -> ComponentTree:
    """A tree that takes over arrays which a kernel has just made, with no copy and no check."""
    tree = object.__new__(ComponentTree)
    vars(tree).update(parent=parent, level=level, node_of_pixel=node_of_pixel, bright=bright)
    return tree


def public_tree(private: ComponentTree) -> ComponentTree:
    """The same tree, safe to give to a user."""
    tree = object.__new__(ComponentTree)
    vars(tree).update(_private=private, bright=private.bright)
    return tree


def checked_tree(tree: ComponentTree, *, planar: bool = False) -> ComponentTree:
    """The private tree, whose indices are surely in range; with `planar`, it must be that of a 2-D image."""
    if type(tree) is not ComponentTree:
        raise TypeError(f"tree must be a ComponentTree, as from max_tree, not a {type(tree).__name__}")
    private = tree if tree._private is None else tree._private
    if planar and private.node_of_pixel.ndim != 2:
        raise ValueError(f"this needs the tree of a 2-D image, not of a volume of shape {tree.shape}")
    return private


def checked_nodes(tree: ComponentTree, nodes: ArrayLike | None) -> Nodes:
    """Node numbers; None stands for all of them."""
    if nodes is None:
        return np.arange(len(tree), dtype=np.int32)
    return _checked_indices(nodes, "nodes", (1,), 0, len(tree))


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
    if array.size and not lowest <= array.item(array.argmin()) <= array.item(array.argmax()) < count:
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
