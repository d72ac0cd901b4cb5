"""What `mser` is asked for, and what it returns."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import NamedTuple

import numpy as np

from refimpl._common.arrays import Array, Bools, Float64s, Int64s
from refimpl._common.checks import MAX_PIXELS, checked_integer, checked_number
from refimpl._common.component_tree import ComponentTree, Nodes, checked_nodes, checked_tree
from refimpl._common.grey_scale import SLACK_TICKS, TICKS_PER_STEP, ValueRange

REJECTIONS = ("too_small", "too_large", "too_variable", "not_a_minimum", "too_similar")
NO_PARENT = -1
_ROOT = np.zeros(1, np.int32)


class Limits(NamedTuple):
    """The detector's parameters, with grey levels in ticks and areas in pixels."""

    delta: int
    one_step: int
    min_area: int
    max_area: int
    max_variation: float
    min_diversity: float


class TreeRegions(NamedTuple):
    """The regions of one tree, in the order of its nodes. `rejected` follows REJECTIONS."""

    node: Nodes
    parent: Nodes
    level: Array
    variation: Float64s
    area: Int64s
    box: Int64s
    centroid: Float64s
    covariance: Float64s
    rejected: Sequence[int]


@dataclass(frozen=True, eq=False, repr=False)
class Regions:
    """Maximally stable extremal regions: the bright ones, then the dark, each after its parent.

    Attributes
    ----------
    bright : bool array (n,)
        The polarity: True for a region of the max-tree, which is brighter than its surroundings.
    level : array (n,) of the image's dtype
        The threshold that cuts the region out.
    variation : float64 array (n,)
        The stability function q of Eq. 1. Lower is more stable.
    area : int64 array (n,)
        In pixels.
    box : int64 array (n, 4)
        (top, left, bottom, right): the region lies in image[top:bottom, left:right].
    centroid, covariance : float64 arrays (n, 2) and (n, 2, 2)
        Of the pixels' (row, column).
    parent : int32 array (n,)
        The smallest region of the same polarity around this one, or -1.
    node : int32 array (n,)
        The region's node in its tree.
    trees : (max-tree, min-tree)
    rejected : dict
        How many nodes of the two trees each rule was the first to reject.
    connectivity, value_range
        As given to `mser`.

    Examples
    --------
    >>> from refimpl import mser
    >>> mser(np.pad(np.ones((8, 8)), 20))
    <1 regions: 1 bright, 0 dark>
    """

    bright: Bools
    level: Array
    variation: Float64s
    area: Int64s
    box: Int64s
    centroid: Float64s
    covariance: Float64s
    parent: Nodes
    node: Nodes
    trees: tuple[ComponentTree, ComponentTree]
    rejected: dict[str, int]
    connectivity: int
    value_range: ValueRange

    def __len__(self) -> int:
        return len(self.node)

    def __repr__(self) -> str:
        return f"<{len(self):,} regions: {self.bright.sum():,} bright, {(~self.bright).sum():,} dark>"

    @property
    def ellipse(self) -> Float64s:
        """(row, column, semi-major axis, semi-minor axis, angle) of the ellipse with each region's moments.

        Pixels count as unit squares, so a line has a width. The angle is that of the major axis, in radians
        from the direction of rising columns towards that of rising rows, between -pi / 2 and pi / 2.
        """
        yy, xy, _, xx = self.covariance.reshape(-1, 4).T
        mean, spread = (xx + yy) / 2, np.hypot((xx - yy) / 2, xy)
        major, minor = (2 * np.sqrt(np.maximum(mean + sign * spread, 0) + 1 / 12) for sign in (1, -1))
        return np.column_stack([self.centroid, major, minor, np.arctan2(2 * xy, xx - yy) / 2])

    def mask(self, index: int) -> Bools:
        """True on the pixels of one region; shaped like the image."""
        from scipy import ndimage

        index = checked_integer(index, "index", -len(self), len(self) - 1)
        node_of_pixel = checked_tree(self.trees[0 if self.bright[index] else 1]).node_of_pixel
        top, left, bottom, right = self.box[index]
        in_box, node = node_of_pixel[top:bottom, left:right], self.node[index]
        # Nodes are numbered by level, so the later ones lie within this node's level set.
        component, _ = ndimage.label(in_box >= node, ndimage.generate_binary_structure(2, self.connectivity))
        mask = np.zeros(node_of_pixel.shape, bool)
        mask[top:bottom, left:right] = component == component.flat[np.argmax(in_box == node)]
        return mask

    def columns(self) -> dict[str, Array]:
        """One array for each column of a table of the regions, in pixels, as `pandas.DataFrame` takes."""
        row, column, semi_major, semi_minor, angle = self.ellipse.T
        columns = {name: getattr(self, name) for name in ("bright", "level", "variation", "parent", "area")}
        columns |= {"centroid_y": row, "centroid_x": column}
        columns |= dict(zip(("min_y", "min_x", "max_y", "max_x"), self.box.T, strict=True))
        return columns | {"major_axis": 2 * semi_major, "minor_axis": 2 * semi_minor, "angle": angle}


def nodes_by_tree(regions: Regions) -> list[tuple[ComponentTree, Nodes]]:
    """The max-tree and the min-tree, each with its regions' nodes and then its root."""
    if not isinstance(regions, Regions):
        raise TypeError(f"regions must be the result of mser, not a {type(regions).__name__}")
    trees = [checked_tree(tree, planar=True) for tree in regions.trees]
    chosen = regions.node[regions.bright], regions.node[~regions.bright]
    return [
        (tree, checked_nodes(tree, np.concatenate((nodes, _ROOT))))
        for tree, nodes in zip(trees, chosen, strict=True)
    ]


def checked_limits(
    pixels: int, delta: float, min_area: float, max_area: float, max_variation: float, min_diversity: float
) -> Limits:
    delta = checked_number(delta, "delta, in 255ths of the value range,", 0, 255)
    least, most = _in_pixels(min_area, "min_area", pixels), _in_pixels(max_area, "max_area", pixels)
    # In different units, the limits cross on a small enough image, which simply has no regions.
    if least > most and isinstance(min_area, Integral) == isinstance(max_area, Integral):
        raise ValueError(f"min_area, {min_area}, is above max_area, {max_area}")
    return Limits(
        round(delta * TICKS_PER_STEP) + SLACK_TICKS,
        TICKS_PER_STEP + SLACK_TICKS,
        math.ceil(min(least, MAX_PIXELS + 1)),
        math.floor(min(most, MAX_PIXELS + 1)),
        checked_number(max_variation, "max_variation", 0),
        checked_number(min_diversity, "min_diversity", 0, 1),
    )


def joined(
    trees: tuple[ComponentTree, ComponentTree],
    found: tuple[TreeRegions, TreeRegions],
    connectivity: int,
    value_range: ValueRange,
) -> Regions:
    """The regions of the max-tree, followed by those of the min-tree."""
    bright, dark = found
    count = len(bright.node)
    dark_parent = np.where(dark.parent == NO_PARENT, dark.parent, dark.parent + count)
    return Regions(
        bright=np.arange(count + len(dark.node)) < count,
        level=np.concatenate((bright.level, dark.level)),
        variation=np.concatenate((bright.variation, dark.variation)),
        area=np.concatenate((bright.area, dark.area)),
        box=np.concatenate((bright.box, dark.box)),
        centroid=np.concatenate((bright.centroid, dark.centroid)),
        covariance=np.concatenate((bright.covariance, dark.covariance)),
        parent=np.concatenate((bright.parent, dark_parent)),
        node=np.concatenate((bright.node, dark.node)),
        trees=trees,
        rejected={rule: bright.rejected[i] + dark.rejected[i] for i, rule in enumerate(REJECTIONS)},
        connectivity=int(connectivity),
        value_range=value_range,
    )


def _in_pixels(limit: float, name: str, pixels: int) -> float:
    if isinstance(limit, (int, Integral)):
        return checked_integer(limit, name, 0)
    share = checked_number(limit, f"{name}, which as a float is a share of the image,", 0, 1)
    # 0.29 of 100 pixels is 29, though the product of the floats is less.
    return round(share * pixels, 6)
