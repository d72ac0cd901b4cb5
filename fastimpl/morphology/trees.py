"""Max-trees and min-trees. Every dtype is turned into unsigned keys that rise towards the leaves."""

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from fastimpl.documentation import twin_of
from fastimpl.instruction_sets import Kernel
from fastimpl.morphology.high_depth_tree import high_depth_tree
from fastimpl.morphology.neighbourhoods import as_planes, neighbourhood
from fastimpl.threads import chunks, in_threads
from refimpl._common.arrays import Array
from refimpl._common.component_tree import (
    OUTSIDE,
    ComponentTree,
    Nodes,
    checked_tree_input,
    private_tree,
    public_tree,
)
from refimpl.morphology import trees as oracle

if TYPE_CHECKING:
    from fastimpl.morphology import _low_depth_tree
else:
    _low_depth_tree = Kernel("fastimpl.morphology._low_depth_tree")

# A strip should stay in the cache, yet be tall enough that few of its pixels are on a border.
STRIP_PIXELS = 262_144
STRIP_PLANES = 64
_NS_PER_PIXEL = 5

# glibc gives free memory back to the system once there is twice as much as the largest block yet freed.
# Faulting it in again on each call would add half to the time of a 512 x 512 image, so we free a large one.
np.empty(24 * 2**20, np.uint8)


@twin_of(oracle.max_tree)
def max_tree(image: ArrayLike, connectivity: int = 1, mask: ArrayLike | None = None) -> ComponentTree:
    return public_tree(build_tree(image, connectivity, mask, bright=True))


@twin_of(oracle.min_tree)
def min_tree(image: ArrayLike, connectivity: int = 1, mask: ArrayLike | None = None) -> ComponentTree:
    return public_tree(build_tree(image, connectivity, mask, bright=False))


def build_tree(image: ArrayLike, connectivity: int, mask: ArrayLike | None, bright: bool) -> ComponentTree:
    """The private form of either tree, which must not reach a user."""
    image, connectivity, inside = checked_tree_input(image, connectivity, mask, bright)
    if image.itemsize == 1:
        parent, level, node_of_pixel = _low_depth(image, connectivity, bright)
    elif image.dtype.kind != "f" and int(image.max()) - int(lowest := image.min()) < 256:
        parent, level, node_of_pixel = _low_depth((image - lowest).astype(np.uint8), connectivity, bright)
        level = level.astype(image.dtype) + lowest
    else:
        parent, level, node_of_pixel = high_depth_tree(image, connectivity, bright)
    if inside is not None:
        node_of_pixel |= np.multiply(~inside, OUTSIDE, dtype=np.int8)
    return private_tree(parent, level, node_of_pixel, bright)


def _low_depth(image: Array, connectivity: int, bright: bool) -> tuple[Nodes, Array, Nodes]:
    planes = len(image)
    plane_size = image.size // planes
    threads = len(chunks(planes, plane_size * _NS_PER_PIXEL))
    each = planes // threads // max(STRIP_PLANES, STRIP_PIXELS // plane_size) or 1

    node_of_pixel = np.empty(image.shape, np.int32)
    strips = _low_depth_tree.Strips(
        image.ravel().view(np.uint8),
        (0x80 if image.dtype.kind == "i" else 0) ^ (0 if bright else 0xFF),
        as_planes(image.shape),
        neighbourhood(image.ndim, connectivity),
        threads * each,
        node_of_pixel.ravel(),
    )
    if threads * each == 1:
        count = strips.build(0, 1)
        parent, level = np.empty(count, np.int32), np.empty(count, image.dtype)
        strips.finish_alone(parent, level.view(np.uint8))
        return parent, level, node_of_pixel

    runs = range(0, threads * each, each)
    count = sum(in_threads(lambda first: strips.build(first, first + each), runs))
    for first in runs[1:]:
        count -= strips.join(first)
    parent, level = np.empty(count, np.int32), np.empty(count, image.dtype)
    strips.number(level.view(np.uint8))
    in_threads(lambda first: strips.finish(first, first + each, parent), runs)
    return parent, level, node_of_pixel
