"""MSER on the kernels. `refimpl.morphology.stable_regions` has the definition."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import ArrayLike

from fastimpl.documentation import twin_of
from fastimpl.instruction_sets import Kernel
from fastimpl.morphology.moments import covariances, measure
from fastimpl.morphology.trees import build_tree
from fastimpl.threads import Item, Result, chunks, in_threads
from refimpl._common.arrays import Int64s, Uint8s
from refimpl._common.checks import checked_masked_image
from refimpl._common.component_tree import ComponentTree, public_tree
from refimpl._common.grey_scale import EIGHT_BITS, GreyScale, ValueRange, on_grey_scale
from refimpl._common.regions import Limits, Regions, TreeRegions, checked_limits, joined
from refimpl.morphology import stable_regions as oracle

if TYPE_CHECKING:
    from fastimpl.morphology import _stable_regions
else:
    _stable_regions = Kernel("fastimpl.morphology._stable_regions")

DETECTION_NS_PER_PIXEL = 12
# The default grey scale of each tree that `mser` has built, which the spectra would otherwise find again.
KNOWN_SCALES: WeakKeyDictionary[ComponentTree, GreyScale] = WeakKeyDictionary()


@twin_of(oracle.mser)
def mser(
    image: ArrayLike,
    delta: float = 10,
    min_area: float = 50,
    max_area: float = 0.2,
    *,
    max_variation: float = 0.45,
    min_diversity: float = 0.2,
    connectivity: int = 1,
    mask: ArrayLike | None = None,
    value_range: ValueRange = None,
) -> Regions:
    image, mask = checked_masked_image(image, mask)
    limits = checked_limits(image.size, delta, min_area, max_area, max_variation, min_diversity)
    mended, scale = on_grey_scale(image, value_range, mask)

    def detect(bright: bool) -> tuple[ComponentTree, TreeRegions]:
        tree = build_tree(mended, connectivity, mask, bright)
        if scale is not EIGHT_BITS and value_range is None and mended is image:
            KNOWN_SCALES[tree] = scale
        return public_tree(tree), _tree_regions(tree, scale, limits)

    bright, dark = for_both_trees(detect, (True, False), image.size * DETECTION_NS_PER_PIXEL)
    return joined((bright[0], dark[0]), (bright[1], dark[1]), connectivity, value_range)


def for_both_trees(work: Callable[[Item], Result], items: Sequence[Item], ns_each: float) -> list[Result]:
    """`work` for each polarity, side by side when that pays."""
    return in_threads(work, items) if len(chunks(2, ns_each)) > 1 else [work(item) for item in items]


def steps_or_ticks(tree: ComponentTree, scale: GreyScale) -> tuple[Uint8s | None, Int64s | None]:
    """The levels as the kernels take them."""
    return (tree.level, None) if scale is EIGHT_BITS else (None, scale.ticks(tree.level))


def _tree_regions(tree: ComponentTree, scale: GreyScale, limits: Limits) -> TreeRegions:
    """The tree must be sorted by level, as built trees are."""
    # Rows for the regions' nodes and parents, of which few pages are touched, and for one number a node.
    scratch, variation = np.empty((3, len(tree.parent) + 1), np.int32), np.empty(len(tree.parent))
    count, rejected = _stable_regions.select(
        tree.parent, tree.node_of_pixel, *steps_or_ticks(tree, scale), limits, scratch, variation
    )
    node, parent, q = scratch[0, :count], scratch[1, :count], variation[:count]  # `joined` copies them
    area, centroid, central, box = measure(tree, node, covariances(2), boxes=True)
    level, covariance = tree.level.take(node), central.reshape(count, 2, 2)
    return TreeRegions(node, parent, level, q, area, box, centroid, covariance, rejected)
