"""Connected filters, which remove nodes and so never move an edge (section 2.3)."""

from collections.abc import Callable
from types import ModuleType
from typing import Literal, TypeAlias, get_args

import numpy as np
from numpy.typing import ArrayLike

from refimpl._common.arrays import Array, Bools
from refimpl._common.channels import Channels
from refimpl._common.checks import checked_choice, checked_integer
from refimpl._common.component_tree import ComponentTree, checked_per_node
from refimpl.morphology import attributes, passes
from refimpl.morphology.trees import max_tree, min_tree

Rule: TypeAlias = Literal["direct", "min", "max", "subtractive", "viterbi"]

RULES: tuple[Rule, ...] = get_args(Rule)


def area_opening(
    image: ArrayLike,
    area: int,
    connectivity: int = 1,
    mask: ArrayLike | None = None,
    *,
    channel_axis: int | None = None,
) -> Array:
    """Remove the bright components of fewer than `area` pixels.

    Parameters
    ----------
    image : 2-D or 3-D array
    area : int, at least 0
        In pixels or voxels.
    connectivity, mask
        As for `max_tree`. Pixels outside the mask are returned unchanged.

    Returns
    -------
    array of the image's shape and dtype

    Examples
    --------
    >>> area_opening([[0, 5, 2, 7, 7]], 2).tolist()
    [[0, 2, 2, 7, 7]]
    """
    return area_filter_with(max_tree, _without_small_nodes, image, area, connectivity, mask, channel_axis)


def area_closing(
    image: ArrayLike,
    area: int,
    connectivity: int = 1,
    mask: ArrayLike | None = None,
    *,
    channel_axis: int | None = None,
) -> Array:
    """Remove the dark components of fewer than `area` pixels. See `area_opening`."""
    return area_filter_with(min_tree, _without_small_nodes, image, area, connectivity, mask, channel_axis)


def attribute_filter(tree: ComponentTree, keep: ArrayLike, rule: Rule = "subtractive") -> Array:
    """The image that is left when nodes are removed. A removed node takes its parent's new level.

    Parameters
    ----------
    tree : ComponentTree
    keep : bool array, one per node
        Which nodes pass. The root is always kept, and pixels outside the tree's mask get its level.
    rule : str
        "direct" keeps the nodes that pass. "subtractive" does too, and moves each by the contrast of its
        removed ancestors. "min" keeps a node if it and all its ancestors pass, "max" if it or a descendant
        passes, and "viterbi" if the pruning that disagrees least with `keep` does; a tie keeps.

    Examples
    --------
    >>> attribute_filter(max_tree([[0, 5, 2, 7]]), [True, False, True, True]).tolist()
    [[0, 3, 0, 5]]
    """
    return attribute_filter_with(passes, tree, keep, rule)


def area_filter_with(
    build: Callable[..., ComponentTree],
    without_small_nodes: Callable[[ComponentTree, int], Array],
    image: ArrayLike,
    area: int,
    connectivity: int,
    mask: ArrayLike | None,
    channel_axis: int | None,
) -> Array:
    area = checked_integer(area, "area", 0)
    channels = Channels(image, mask, channel_axis)
    return channels.joined(
        [
            without_small_nodes(build(grey, connectivity, inside), min(area, grey.size))
            for grey, inside in channels
        ]
    )


def attribute_filter_with(loops: ModuleType, tree: ComponentTree, keep: ArrayLike, rule: Rule) -> Array:
    """`attribute_filter` on the `passes` module of either package."""
    checked_choice(rule, "rule", RULES)
    passing = checked_per_node(tree, keep, "keep")
    if passing.dtype.kind == "f" or (
        passing.dtype.kind != "b" and not 0 <= passing.min() <= passing.max() <= 1
    ):
        raise TypeError(f"keep must hold bools, such as area(tree) >= 100, not these {passing.dtype} values")
    kept = _kept(loops, tree, passing != 0, rule)
    if rule == "subtractive":
        level = _subtracted_levels(loops, tree, kept)
    else:
        nearest_kept = np.arange(len(tree)) * kept
        loops.towards_leaves(tree, nearest_kept, "max")
        level = tree.level.take(nearest_kept)
    return loops.paint(tree, level, level[0])


def _without_small_nodes(tree: ComponentTree, area: int) -> Array:
    return attribute_filter(tree, attributes.area(tree) >= area, "direct")


def _kept(loops: ModuleType, tree: ComponentTree, passing: Bools, rule: Rule) -> Bools:
    if rule == "viterbi":
        # The disagreements that are saved by keeping a node, and pruning its subtree as well as possible.
        gain = 2 * passing.astype(np.int64) - 1
        loops.towards_root(tree, gain, "sum of gains")
        passing = gain >= 0
    passing[0] = True
    if rule == "max":
        return loops.accumulate(tree, passing, "max")
    if rule in ("min", "viterbi"):
        return loops.propagate(tree, passing, "min")
    return passing


def _subtracted_levels(loops: ModuleType, tree: ComponentTree, kept: Bools) -> Array:
    if tree.level.dtype.kind != "f":
        # Differences of 64-bit levels may wrap around, but the result fits, so it is still exact.
        level = tree.level.astype(np.int64)
        removed = (level - level.take(tree.parent)) * ~kept
        loops.towards_leaves(tree, removed, "sum")
        return (level - removed).astype(tree.level.dtype)

    # Quartering keeps the differences of the largest float64 levels finite.
    scale = 0.25 if float(np.abs(tree.level).max()) > 2.0**1021 else 1.0
    scaled = tree.level.astype(np.float64) * scale
    removed = (scaled - scaled.take(tree.parent)) * ~kept
    loops.towards_leaves(tree, removed, "sum")
    with np.errstate(over="ignore"):
        moved = np.where(removed == 0, tree.level, (scaled - removed) / scale)
    # Rounding must not carry a node past its parent, nor part a removed node from it.
    moved[~kept] = tree.level[0]
    return loops.propagate(tree, moved, "max" if tree.bright else "min").astype(tree.level.dtype) + 0
