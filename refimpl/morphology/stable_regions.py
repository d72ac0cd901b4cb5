"""Maximally stable extremal regions, read from the two trees (Bosilj et al. 2016, section 2.2)."""

import numpy as np
from numpy.typing import ArrayLike

from refimpl._common.arrays import Bools, Float64s, Int64s
from refimpl._common.checks import checked_masked_image
from refimpl._common.component_tree import ComponentTree
from refimpl._common.grey_scale import GreyScale, ValueRange, on_grey_scale
from refimpl._common.regions import NO_PARENT, Limits, Regions, TreeRegions, checked_limits, joined
from refimpl.morphology import attributes
from refimpl.morphology.moments import centroid, covariance
from refimpl.morphology.trees import max_tree, min_tree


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
    """The bright and dark blobs whose area changes least as the threshold moves.

    They are the nodes R of the max-tree and the min-tree at which this has a local minimum:

    q(R) = (A(R grown by delta grey levels) - A(R)) / A(R)        Bosilj et al. 2016, Eq. 1

    Parameters
    ----------
    image : 2-D array of bools, integers or floats
    delta : float, from 0 to 255
        How far the threshold moves in Eq. 1, in 255ths of `value_range`: grey levels for uint8.
    min_area, max_area : int or float
        The limits, both included: pixels as an int, or a share of the image as a float from 0 to 1.
    max_variation : float, at least 0
        A region must grow by less than this share of its area over `delta`.
    min_diversity : float, from 0 to 1
        A region must be smaller than the region around it by at least this share of the latter's area.
    connectivity : 1 or 2
        4-connected or 8-connected regions.
    mask : array shaped like the image, optional
        Regions keep to the pixels where it is not zero, and that a NumPy masked array does not mask.
    value_range : (low, high), optional
        The levels that stand for 0 and 255. It clips nothing. By default they are those for uint8. For any
        other dtype they are the image's lowest and highest level, apart from isolated hot and dead pixels,
        which take the level around them.

    Returns
    -------
    Regions
        The bright ones, then the dark.

    Examples
    --------
    >>> image = np.zeros((60, 60), np.uint8)
    >>> image[:10, :10] = 200
    >>> regions = mser(image)
    >>> regions.area.tolist(), regions.centroid.tolist(), regions.bright.tolist()
    ([100], [[4.5, 4.5]], [True])
    """
    image, mask = checked_masked_image(image, mask)
    limits = checked_limits(image.size, delta, min_area, max_area, max_variation, min_diversity)
    image, scale = on_grey_scale(image, value_range, mask)  # ours: the paper has 8 bits only
    trees = max_tree(image, connectivity, mask), min_tree(image, connectivity, mask)
    bright, dark = (tree_regions(tree, scale, limits) for tree in trees)
    return joined(trees, (bright, dark), connectivity, value_range)


def tree_regions(tree: ComponentTree, scale: GreyScale, limits: Limits) -> TreeRegions:
    """Reject the nodes that are too small, too large, too variable, no local minimum, or too like another.

    Section 2.2 lists these rules, but not their limits. The whole image is never a region. `ticks` are the
    levels on the paper's scale of 0 to 255, as integers in 65,536ths of a level; `limits` has the same unit.
    """
    area, ticks = attributes.area(tree), scale.ticks(tree.level)
    q = variation(tree, area, ticks, limits.delta)
    is_root = np.arange(len(tree)) == 0
    kept, rejected = np.ones(len(tree), bool), []
    for fails in (
        area < limits.min_area,
        (area > limits.max_area) | is_root,
        q >= limits.max_variation,
        ~is_local_minimum(tree, q, ticks, limits.one_step),
    ):
        rejected.append(int(np.sum(kept & fails)))
        kept &= ~fails
    nodes, parents = diverse(tree, area, kept, limits.min_diversity)
    rejected.append(int(kept.sum()) - len(nodes))

    node, parent = np.array(nodes, np.int32), np.array(parents, np.int32)
    shapes = attributes.bounding_box(tree, node), centroid(tree, node), covariance(tree, node)
    return TreeRegions(node, parent, tree.level[node], q[node], area[node], *shapes, rejected)


def variation(tree: ComponentTree, area: Int64s, ticks: Int64s, delta: int) -> Float64s:
    """How much each node R grows when the threshold gives way by delta.

    q(R) = (A(top) - A(R)) / A(R)        Bosilj et al. 2016, Eq. 1

    where top is the largest ancestor whose level is within delta of R's.
    """
    top = np.arange(len(tree))
    while (climbs := (top != 0) & (abs(ticks - ticks[tree.parent[top]]) <= delta)).any():
        top[climbs] = tree.parent[top[climbs]]
    return (area[top] - area) / area


def is_local_minimum(tree: ComponentTree, q: Float64s, ticks: Int64s, one_step: int) -> Bools:
    """Compare each node with its parent, if that is within one grey level: the greater q is no minimum.

    A tie rules out the child. The paper says only "local minima". This rule, and that of `diverse`, are those
    of VLFeat, which it cites.
    """
    child = np.flatnonzero(abs(ticks - ticks[tree.parent]) <= one_step)
    parent = tree.parent[child]
    minimum = np.ones(len(tree), bool)
    minimum[np.where(q[child] < q[parent], parent, child)] = False
    return minimum


def diverse(
    tree: ComponentTree, area: Int64s, candidate: Bools, min_diversity: float
) -> tuple[list[int], list[int]]:
    """From the root on, keep each candidate that is enough smaller than its nearest kept ancestor.

    Returns the kept nodes and, for each, that ancestor's place among them.
    """
    nodes: list[int] = []
    parents: list[int] = []
    region_around = [NO_PARENT] * len(tree)
    for node in range(1, len(tree)):
        around = region_around[node] = region_around[tree.parent[node]]
        if not candidate[node]:
            continue
        if around == NO_PARENT or (area[nodes[around]] - area[node]) / area[nodes[around]] >= min_diversity:
            region_around[node] = len(nodes)
            nodes.append(node)
            parents.append(around)
    return nodes, parents
