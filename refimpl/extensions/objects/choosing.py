"""Chooses objects among the nodes of a component tree. docs/methods/objects.md has the equations."""

import math

import numpy as np
from numpy.typing import ArrayLike

from refimpl import morphology
from refimpl._common.arrays import Array, Bools, Float64s, Int64s
from refimpl._common.checks import checked_choice, checked_masked_image, checked_number
from refimpl._common.component_tree import ComponentTree, checked_tree
from refimpl._common.tree_arguments import Spacing, checked_spacing
from refimpl.extensions.objects import outlines
from refimpl.extensions.objects.loops import Loops
from refimpl.extensions.objects.measuring import ellipse_fill, measured
from refimpl.extensions.objects.noise import ground_step, noise_step
from refimpl.extensions.objects.records import Objects
from refimpl.extensions.objects.splitting import split_clumps
from refimpl.morphology.moments import ball_radius
from refimpl.morphology.passes import paint

# An outline of length P needs a mean step of SIGNIFICANT + SHORT / sqrt(P) times the noise's.
SIGNIFICANT, SHORT = 3, 6
# An outline is faint below this share of the typical mean step, and slight below this one of the typical sum.
FAINT, SLIGHT = 1 / 4, 1 / 25
# A shape that is far from an ellipse, such as a fibre or a ring, is not marked down any further than this.
LEAST_FILL = 0.7
STEPS_TO_PEAK = 2
MOST_LEVELS = 4096
MOST_SMOOTHING = 16


def find_objects(
    image: ArrayLike,
    *,
    shapes: str = "bright",
    min_area: float = 10,
    max_area: float | None = None,
    smoothing: float = 1,
    split: bool = True,
    mask: ArrayLike | None = None,
    spacing: Spacing = None,
) -> Objects:
    """Find and measure grains, cells or pores, each at a threshold of its own, so that light may be uneven.

    Every node of the component tree is a candidate. It scores by e, the mean step in grey level across its
    outline, and the objects are the disjoint nodes with the greatest total score:

    s = e^2 x (how well it fills its ellipse)^3 x (outline's length) x sqrt(radius)        Eq. O4

    Parameters
    ----------
    image : 2-D or 3-D array of bools, integers or floats
        It may be a NumPy masked array.
    shapes : "bright" or "dark"
        Whether the objects are brighter or darker than their surroundings.
    min_area, max_area : float
        The limits of an object's size, in pixels or voxels. A larger clump may give its parts instead.
    smoothing : float, from 0 to 16
        The standard deviation of the blur, in pixels of the finest axis. Raise it for large, blurred or
        speckled objects, and use 0 on a clean binary image.
    split : bool
        Whether to cut a clump of round objects apart at the necks of its outline.
    mask : array shaped like the image, optional
        Objects keep to the pixels where it is not zero. The others may be NaN.
    spacing : float, or one for each axis, optional
        The size of a pixel, whose unit the results take.

    Returns
    -------
    Objects

    Examples
    --------
    >>> y, x = np.mgrid[:40, :80]
    >>> image = 2 * x + 50 * (np.hypot(y - 20, x % 40 - 20) < 8)  # two discs on a steep slope
    >>> objects = find_objects(image, spacing=0.5)
    >>> objects.centroid.round().tolist(), objects.equivalent_diameter.round().tolist()
    ([[10.0, 10.0], [10.0, 30.0]], [8.0, 8.0])
    """
    loops = Loops(
        morphology,
        paint,
        outlines.smoothed,
        outlines.outline_sums,
        outlines.outscore_their_parts,
        outlines.shapes,
    )
    return objects_on(loops, image, shapes, min_area, max_area, smoothing, split, mask, spacing)


def objects_on(
    loops: Loops,
    image: ArrayLike,
    shapes: str,
    min_area: float,
    max_area: float | None,
    smoothing: float,
    split: bool,
    mask: ArrayLike | None,
    spacing: Spacing,
) -> Objects:
    """`find_objects` on either package."""
    image, inside = checked_masked_image(image, mask, volumes=True)
    bright = checked_choice(shapes, "shapes", ("bright", "dark")) == "bright"
    least = checked_number(min_area, "min_area", 0)
    most = math.inf if max_area is None else checked_number(max_area, "max_area", least)
    sides = checked_spacing(spacing, image.ndim)
    sigma = checked_number(smoothing, "smoothing", 0, MOST_SMOOTHING) * sides.min() / sides
    counts = np.ones(image.shape, bool) if inside is None else inside

    # Each pass of [1, 2, 1] / 4 adds a variance of 1 / 2.
    levels, noise = _levels(
        loops, _as_floats(image, bright), counts, np.rint(2 * sigma**2).astype(int).tolist()
    )
    tree = checked_tree(loops.morphology.max_tree(levels, mask=inside))
    nodes = _chosen(loops, tree, least, most, noise, ground_step(levels, counts))
    label = np.zeros(len(tree), np.int32)
    label[nodes] = np.arange(1, len(nodes) + 1)
    labels = loops.paint(tree, loops.morphology.propagate(tree, label, "max"), 0)
    if split:
        split_clumps(loops, labels, sides, least)
    return measured(loops, labels, image, counts, sides)


def _as_floats(image: Array, bright: bool) -> Array:
    """Values in which the objects are bright, as float32. Wide types first lose their offset and scale."""
    if image.itemsize > 2:
        halves = image.astype(np.float64) / 2
        middle = np.median(halves.ravel()[:: image.size // 1000 + 1])
        image = (halves - middle) / (max(halves.max() - middle, middle - halves.min()) or 1)
    return np.multiply(image, 1 if bright else -1, dtype=np.float32)


def _levels(loops: Loops, image: Array, inside: Bools, passes: list[int]) -> tuple[Array, float]:
    """The smoothed image in whole levels, about as fine as its noise; and the noise's step, in levels."""
    noise, f = noise_step(image, inside, passes), loops.smoothed(image, inside, passes)
    counted = f if inside.all() else f[inside]
    low, high = counted.min(), counted.max()
    level = np.float32(max(noise, (high - low) / MOST_LEVELS) or 1)
    f.clip(low, high, out=f)
    f -= low
    f /= level
    return np.rint(f, out=f).astype(np.uint16), noise / float(level)


def _chosen(
    loops: Loops, tree: ComponentTree, least: float, most: float, noise: float, ground: float
) -> Int64s:
    """The nodes that are objects."""
    area, (flux, length) = loops.morphology.area(tree), loops.outline_sums(tree).T
    length = np.maximum(length, 1)  # The root has no outline.
    step = flux / length
    is_sharp = step > (SIGNIFICANT + SHORT / np.sqrt(length)) * noise  # Eq. O3
    candidate = is_sharp & (least <= area) & (area <= most)
    candidate[0] = True  # The root scores nothing, but its box shows which nodes are ground.
    score = np.zeros(len(tree))
    score[candidate] = scores(loops, tree, np.flatnonzero(candidate), area, step, length)
    first, _ = _outermost(loops, tree, loops.outscore_their_parts(tree, score))
    if not len(first):
        return first

    # Texture in the ground is sharper than noise, but much fainter than the objects.        Eq. O6
    faint = step < FAINT * np.average(step[first], weights=flux[first])
    slight = flux < SLIGHT * np.average(flux[first].astype(np.float64), weights=flux[first])
    score[faint & (slight | (step < SIGNIFICANT * ground))] = 0
    nodes, owner = _outermost(loops, tree, loops.outscore_their_parts(tree, score))

    # The score favours size, so it draws a blurred edge too far out. F^2 / length does not.        Eq. O7
    (rivals,) = np.nonzero((owner > 0) & (score > 0) & (2 * area > area[owner]))
    fit = flux[rivals] ** 2.0 / (length[rivals] + _round_length(area[rivals], len(tree.shape)))
    ranked = rivals[np.lexsort((-fit, owner[rivals]))]
    return ranked[np.searchsorted(owner[ranked], nodes)]


def scores(
    loops: Loops, tree: ComponentTree, nodes: Int64s, area: Int64s, step: Float64s, length: Int64s
) -> Float64s:
    """Eq. O4. A node that spans all the rows and columns is the ground, and scores nothing."""
    _, _, covariance, box = loops.shapes(tree, nodes)
    axes = len(tree.shape)
    is_ground = (box == box[0])[:, [axes - 2, axes - 1, -2, -1]].all(axis=1)
    fill = np.maximum(ellipse_fill(area[nodes], covariance), LEAST_FILL)
    # An outline just under its peak is a ripple on something larger, such as the ridge of a fibre.
    rise = np.minimum(loops.morphology.height(tree)[nodes] / STEPS_TO_PEAK, step[nodes])
    # A ragged outline earns no more than a round one.
    smooth_length = np.minimum(length[nodes], _round_length(area[nodes], axes))
    score = rise**2 * (fill * fill * fill) * smooth_length * np.sqrt(ball_radius(area[nodes], axes))
    return np.where(is_ground, 0, score)


def _round_length(area: Int64s, axes: int) -> Float64s:
    """The number of pixel sides that bound a disc, or a ball, of this size."""
    radius = ball_radius(area, axes)
    return 8 * radius if axes == 2 else 6 * np.pi * radius**2


def _outermost(loops: Loops, tree: ComponentTree, chosen: Bools) -> tuple[Int64s, Int64s]:
    """The chosen nodes with none around them; and for each node the one that holds it, or 0."""
    owner = loops.morphology.propagate(tree, np.where(chosen, np.arange(len(tree)), len(tree)), "min") % len(
        tree
    )
    return np.flatnonzero(chosen & (owner == np.arange(len(tree)))), owner
