"""Connected filters, which remove nodes and so never move an edge (Bosilj et al. 2016, section 2.3)."""

import numpy as np
from numpy.typing import ArrayLike

from refimpl._common.arrays import Array, Bools
from refimpl._common.channels import Channels
from refimpl._common.checks import checked_integer
from refimpl._common.component_tree import ComponentTree, checked_tree, without_negative_zero
from refimpl._common.tree_arguments import Rule, checked_keep
from refimpl.morphology import attributes
from refimpl.morphology.passes import accumulate, paint, propagate
from refimpl.morphology.trees import max_tree, min_tree


def area_opening(
    image: ArrayLike,
    area: int,
    connectivity: int = 1,
    mask: ArrayLike | None = None,
    *,
    channel_axis: int | None = None,
) -> Array:
    """Remove the bright components of fewer than `area` pixels (Bosilj et al. 2016, section 2.4).

    Parameters
    ----------
    image : 2-D or 3-D array, with one more axis if it has channels
        It may be a NumPy masked array.
    area : int, at least 0
        In pixels or voxels.
    connectivity, mask
        As for `max_tree`. A mask without the axis of channels serves them all.
    channel_axis : int, optional
        The axis of channels, each of which is filtered alone. Without it, three axes are a volume.

    Returns
    -------
    array of the image's shape and dtype
        Pixels that are masked, or outside `mask`, are as they were.

    Examples
    --------
    >>> area_opening([[0, 5, 2, 7, 7]], 2).tolist()
    [[0, 2, 2, 7, 7]]
    """
    channels, least = Channels(image, mask, channel_axis), checked_integer(area, "area", 0)
    trees = (max_tree(grey, connectivity, inside) for grey, inside in channels)
    return channels.joined([attribute_filter(tree, attributes.area(tree) >= least) for tree in trees])


def area_closing(
    image: ArrayLike,
    area: int,
    connectivity: int = 1,
    mask: ArrayLike | None = None,
    *,
    channel_axis: int | None = None,
) -> Array:
    """Remove the dark components of fewer than `area` pixels.

    Parameters
    ----------
    image, area, connectivity, mask, channel_axis
        As for `area_opening`.

    Returns
    -------
    array of the image's shape and dtype

    Examples
    --------
    >>> area_closing([[0, 5, 2, 7, 7]], 2).tolist()
    [[5, 5, 5, 7, 7]]
    """
    channels, least = Channels(image, mask, channel_axis), checked_integer(area, "area", 0)
    trees = (min_tree(grey, connectivity, inside) for grey, inside in channels)
    return channels.joined([attribute_filter(tree, attributes.area(tree) >= least) for tree in trees])


def attribute_filter(tree: ComponentTree, keep: ArrayLike, rule: Rule = "subtractive") -> Array:
    """The image that is left when nodes are removed. A removed node takes its parent's new level.

    The subtractive rule is that of Urbach et al. 2007, and the others are those of Salembier et al. 1998.

    Parameters
    ----------
    tree : ComponentTree
    keep : bool array, one per node
        Which nodes pass. The root is always kept.
    rule : str
        "direct" keeps the nodes that pass. "subtractive" does too, and moves each by the contrast of its
        removed ancestors. "min" keeps a node if it and all its ancestors pass, "max" if it or a descendant
        passes, and "viterbi" if the pruning that disagrees least with `keep` does; a tie keeps.

    Returns
    -------
    array of the image's shape and dtype
        Pixels outside the tree's mask get the root's level.

    Examples
    --------
    >>> attribute_filter(max_tree([[0, 5, 2, 7]]), [True, False, True, True]).tolist()
    [[0, 3, 0, 5]]
    """
    tree = checked_tree(tree)
    kept = kept_nodes(tree, checked_keep(tree, keep, rule), rule)
    if rule == "subtractive":
        level = subtracted_levels(tree, kept)
    else:
        nearest_kept = propagate(tree, np.where(kept, np.arange(len(tree)), 0), "max")
        level = tree.level[nearest_kept]
    return paint(tree, level, level[0])


def kept_nodes(tree: ComponentTree, passes: Bools, rule: Rule) -> Bools:
    """The nodes that a rule keeps, given those that pass. "viterbi", "min" and "max" prune (section 2.3)."""
    if rule == "viterbi":
        # Keeping a node gains 1 if it passes and loses 1 if not, plus the gain of each child worth keeping.
        gain = np.where(passes, 1, -1)
        for node in reversed(range(1, len(tree))):
            gain[tree.parent[node]] += max(gain[node], 0)
        return propagate(tree, gain >= 0, "min")
    if rule == "min":
        return propagate(tree, passes, "min")
    return accumulate(tree, passes, "max") if rule == "max" else passes


def subtracted_levels(tree: ComponentTree, kept: Bools) -> Array:
    """Each node's level, less the steps of the removed nodes on the way from the root to it."""
    if tree.level.dtype.kind != "f":
        # Differences of 64-bit levels may wrap around, but the result fits, so it is still exact.
        level = tree.level.astype(np.int64)
        return (level - propagate(tree, (level - level[tree.parent]) * ~kept)).astype(tree.level.dtype)

    # Quartering keeps the differences of the largest float64 levels finite.
    scale = 0.25 if float(np.abs(tree.level).max()) > 2.0**1021 else 1.0
    scaled = tree.level.astype(np.float64) * scale
    removed = propagate(tree, (scaled - scaled[tree.parent]) * ~kept)
    with np.errstate(over="ignore"):
        moved = np.where(removed == 0, tree.level, (scaled - removed) / scale)
    # Despite rounding, a removed node must get exactly its parent's level, and no node may fall behind its
    # parent. So removed nodes start at the root's level, and each node is then brought up to its parent's.
    moved[~kept] = tree.level[0]
    level = propagate(tree, moved, "max" if tree.bright else "min")
    return without_negative_zero(level.astype(tree.level.dtype))
