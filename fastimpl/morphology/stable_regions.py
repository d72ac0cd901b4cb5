"""MSER on the kernels. `refimpl.morphology.stable_regions` has the definition."""

from collections.abc import Callable, Sequence
from operator import add
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import ArrayLike

from fastimpl.documentation import twin_of
from fastimpl.instruction_sets import Kernel
from fastimpl.morphology.moments import covariances, plan_for
from fastimpl.morphology.trees import build_tree
from fastimpl.threads import Item, Result, chunks, in_threads
from refimpl._common.arrays import Int64s, Uint8s
from refimpl._common.checks import checked_masked_image
from refimpl._common.component_tree import ComponentTree, public_tree
from refimpl._common.grey_scale import EIGHT_BITS, GreyScale, ValueRange, on_grey_scale
from refimpl._common.regions import REJECTIONS, Regions, checked_limits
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
    plan = plan_for(image.shape, covariances(2))

    def detect(bright: bool) -> tuple[ComponentTree, "_stable_regions.Detection"]:
        tree = build_tree(mended, connectivity, mask, bright)
        if scale is not EIGHT_BITS and value_range is None and mended is image:
            KNOWN_SCALES[tree] = scale
        return public_tree(tree), _stable_regions.Detection(tree, *steps_or_ticks(tree, scale), limits, plan)

    (max_tree, bright), (min_tree, dark) = for_both_trees(
        detect, (True, False), image.size * DETECTION_NS_PER_PIXEL
    )
    count = len(bright) + len(dark)
    regions = Regions(
        bright=np.empty(count, bool),
        level=np.empty(count, image.dtype),
        variation=np.empty(count),
        area=np.empty(count, np.int64),
        box=np.empty((count, 4), np.int64),
        centroid=np.empty((count, 2)),
        covariance=np.empty((count, 2, 2)),
        parent=np.empty(count, np.int32),
        node=np.empty(count, np.int32),
        trees=(max_tree, min_tree),
        rejected=dict(zip(REJECTIONS, map(add, bright.rejected, dark.rejected), strict=True)),
        connectivity=int(connectivity),
        value_range=value_range,
    )
    bright.write(regions, 0)
    dark.write(regions, len(bright))
    return regions


def for_both_trees(work: Callable[[Item], Result], items: Sequence[Item], ns_each: float) -> list[Result]:
    """`work` for each polarity, side by side when that pays."""
    return in_threads(work, items) if len(chunks(2, ns_each)) > 1 else [work(item) for item in items]


def steps_or_ticks(tree: ComponentTree, scale: GreyScale) -> tuple[Uint8s | None, Int64s | None]:
    """The levels as the kernels take them."""
    return (tree.level, None) if scale is EIGHT_BITS else (None, scale.ticks(tree.level))
