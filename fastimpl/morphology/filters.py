"""Connected filters."""

from numpy.typing import ArrayLike

from fastimpl.documentation import twin_of
from fastimpl.morphology import passes
from fastimpl.morphology.trees import max_tree, min_tree
from refimpl._common.arrays import Array
from refimpl._common.component_tree import ComponentTree
from refimpl.morphology import filters as oracle
from refimpl.morphology.filters import Rule, area_filter_with, attribute_filter_with


@twin_of(oracle.area_opening)
def area_opening(
    image: ArrayLike,
    area: int,
    connectivity: int = 1,
    mask: ArrayLike | None = None,
    *,
    channel_axis: int | None = None,
) -> Array:
    return area_filter_with(
        max_tree, passes.without_small_nodes, image, area, connectivity, mask, channel_axis
    )


@twin_of(oracle.area_closing)
def area_closing(
    image: ArrayLike,
    area: int,
    connectivity: int = 1,
    mask: ArrayLike | None = None,
    *,
    channel_axis: int | None = None,
) -> Array:
    return area_filter_with(
        min_tree, passes.without_small_nodes, image, area, connectivity, mask, channel_axis
    )


@twin_of(oracle.attribute_filter)
def attribute_filter(tree: ComponentTree, keep: ArrayLike, rule: Rule = "subtractive") -> Array:
    return attribute_filter_with(passes, tree, keep, rule)
