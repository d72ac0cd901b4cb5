"""Cuts apart round objects that touch with no darker line between them, where their outline has a neck."""

from types import ModuleType

import numpy as np

from refimpl._common.arrays import Array, Bools, Float64s
from refimpl._common.component_tree import Nodes, checked_tree
from refimpl.extensions.objects.loops import Loops
from refimpl.extensions.objects.measuring import ellipse_fill, flat_tree
from refimpl.morphology.moments import ball_radius

# An object that fills less of its ellipse than this may be a clump.
CLUMP_FILL = 0.95
# A neck is at most this share of the width of the lobes that it joins, and its radius this many pixels less.
NECK_SHARE, NECK_DEPTH = 0.8, 0.8
# The least radius of a lobe, as a share of that of the largest.
LEAST_LOBE = 0.4
# The balls within the lobes must together reach this share of the clump's radius. Those in a fibre do not.
ROUNDNESS = 0.7


def split_clumps(loops: Loops, labels: Nodes, sides: Float64s, least: float) -> None:
    """Give new labels, in place, to all but one of the lobes of each clump.        Eq. O8"""
    tree = flat_tree(labels)
    objects, count = np.arange(1, len(tree)), len(tree) - 1
    area, _, covariance, boxes = loops.shapes(tree, objects)
    for label in objects[ellipse_fill(area, covariance) < CLUMP_FILL]:
        start, stop = boxes[label - 1].reshape(2, -1)
        box = labels[tuple(map(slice, start, stop))]
        clump = box == label
        lobe = _lobes(loops.morphology, clump, sides / sides.min())
        if lobe.any() and np.bincount(lobe).min() >= max(least, 1):
            box[clump] = np.where(lobe, count + lobe, label)
            count += int(lobe.max())


def _lobes(morphology: ModuleType, clump: Bools, sides: Float64s) -> Array:
    """The number of each pixel's lobe, from 0."""
    from scipy import ndimage, spatial

    inner = (slice(1, -1),) * clump.ndim
    padded = np.zeros(np.add(clump.shape, 2), bool)
    padded[inner] = clump
    ground, _ = ndimage.label(~padded)  # A hole is no neck, so only the ground around the clump counts.
    depth = ndimage.distance_transform_edt(ground != 1, sides)[inner]
    centres = _deepest_points(morphology, depth)
    radii, pixels = depth[tuple(centres.T)], np.argwhere(clump)
    whole = ROUNDNESS * ball_radius(np.array(len(pixels) * sides.prod()), clump.ndim)
    if len(radii) < 2 or (radii**clump.ndim).sum() < whole**clump.ndim:
        return np.zeros(len(pixels), np.int64)
    # A pixel goes to the ball with the least distance^2 - radius^2, which parts two balls along their chord.
    # Lifting each centre by sqrt(largest radius^2 - radius^2) on a new axis makes that the nearest centre.
    lifted = np.column_stack([centres * sides, np.sqrt(radii.max() ** 2 - radii**2)])
    return spatial.KDTree(lifted).query(np.column_stack([pixels * sides, np.zeros(len(pixels))]))[1]


def _deepest_points(morphology: ModuleType, depth: Float64s) -> Array:
    """One pixel for each lobe: each peak of the depth that a neck parts from the others."""
    tree = checked_tree(morphology.max_tree(depth.astype(np.float32), depth.ndim))
    peak, neck = morphology.accumulate(tree, tree.level, "max"), tree.level[tree.parent]
    is_apart = (neck <= NECK_SHARE * peak) & (neck <= peak - NECK_DEPTH) & (peak >= LEAST_LOBE * peak[0])
    is_lobe = is_apart & (morphology.accumulate(tree, is_apart) == 1)
    lobe = morphology.propagate(tree, np.where(is_lobe, np.arange(len(tree)), 0), "max")[tree.node_of_pixel]
    is_peak = (lobe > 0) & (tree.level[tree.node_of_pixel] == peak[lobe])
    return np.argwhere(is_peak)[np.unique(lobe[is_peak], return_index=True)[1]]
