"""Connected filters."""

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from fastimpl.documentation import twin_of
from fastimpl.instruction_sets import Kernel
from fastimpl.morphology.passes import NS_PER_PIXEL, as_bits, paint, pixel_counts, tree_pass
from fastimpl.morphology.trees import build_tree
from fastimpl.threads import chunks
from refimpl._common.arrays import Array, Bools
from refimpl._common.channels import Channels
from refimpl._common.checks import checked_integer
from refimpl._common.component_tree import ComponentTree, checked_tree
from refimpl._common.tree_arguments import Rule, checked_keep
from refimpl.morphology import filters as oracle

if TYPE_CHECKING:
    from fastimpl.morphology import _passes
else:
    _passes = Kernel("fastimpl.morphology._passes")


@twin_of(oracle.area_opening)
def area_opening(
    image: ArrayLike,
    area: int,
    connectivity: int = 1,
    mask: ArrayLike | None = None,
    *,
    channel_axis: int | None = None,
) -> Array:
    return _area_filter(Channels(image, mask, channel_axis), area, connectivity, bright=True)


@twin_of(oracle.area_closing)
def area_closing(
    image: ArrayLike,
    area: int,
    connectivity: int = 1,
    mask: ArrayLike | None = None,
    *,
    channel_axis: int | None = None,
) -> Array:
    return _area_filter(Channels(image, mask, channel_axis), area, connectivity, bright=False)


@twin_of(oracle.attribute_filter)
def attribute_filter(tree: ComponentTree, keep: ArrayLike, rule: Rule = "subtractive") -> Array:
    tree = checked_tree(tree)
    level = filtered_levels(tree, checked_keep(tree, keep, rule), rule)
    return paint(tree, level, level[0])


def filtered_levels(tree: ComponentTree, passes: Bools, rule: Rule) -> Array:
    """Each node's level after the filter. The root must pass."""
    if rule == "viterbi":
        passes = tree_pass(tree, 2 * passes.astype(np.int64) - 1, "sum of gains", to_root=True) >= 0
    if rule in ("min", "max", "viterbi"):
        passes = tree_pass(tree, passes, "max" if rule == "max" else "min", to_root=rule == "max")
    kept, level = passes.view(np.uint8), np.empty_like(tree.level)
    if rule != "subtractive":
        _passes.direct_levels(tree.parent, kept, 1, as_bits(tree.level), as_bits(level))
    elif level.dtype.kind != "f":
        _passes.subtracted_integers(tree.parent, kept, as_bits(tree.level), as_bits(level))
    else:
        old, (removed, new) = tree.level.astype(np.float64), np.empty((2, len(tree)))
        scale = 0.25 if np.abs(old).max() > 2.0**1021 else 1.0
        _passes.subtracted_floats(tree.parent, kept, old, scale, tree.bright, removed, new)
        level = new.astype(level.dtype) + 0  # -0.0 becomes +0.0
    return level


def _area_filter(channels: Channels, area: int, connectivity: int, bright: bool) -> Array:
    least = checked_integer(area, "area", 0)
    trees = (build_tree(grey, connectivity, inside, bright) for grey, inside in channels)
    return channels.joined(
        [_without_small_nodes(tree, min(least, tree.node_of_pixel.size)) for tree in trees]
    )


def _without_small_nodes(tree: ComponentTree, least: int) -> Array:
    nodes, old = tree.node_of_pixel, as_bits(tree.level)
    if len(chunks(nodes.size, NS_PER_PIXEL)) == 1:
        image = np.empty(nodes.shape, tree.level.dtype)
        _passes.area_filter(old, tree.parent, nodes.ravel(), least, as_bits(image))
        return image
    level = np.empty_like(tree.level)
    _passes.direct_levels(tree.parent, pixel_counts(tree), least, old, as_bits(level))
    return paint(tree, level, level[0])
