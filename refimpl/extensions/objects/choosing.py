"""Chooses objects among the nodes of a component tree. docs/methods/objects.md has the equations."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from refimpl import morphology
from refimpl._common.arrays import Array, Bools, Float64s, Int64s
from refimpl._common.checks import checked_choice, checked_masked_image, checked_number
from refimpl._common.component_tree import ComponentTree, Nodes, checked_tree
from refimpl._common.tree_arguments import Spacing, checked_spacing
from refimpl.extensions.objects import outlines
from refimpl.extensions.objects.loops import Loops
from refimpl.extensions.objects.measuring import ellipse_fill, measured
from refimpl.extensions.objects.noise import ground_step, noise_step
from refimpl.extensions.objects.polarity import POLARITIES, Evidence, are_dark, evidence_of
from refimpl.extensions.objects.records import Objects
from refimpl.extensions.objects.splitting import split_clumps
from refimpl.morphology.moments import ball_radius
from refimpl.morphology.passes import paint

# An outline of length P needs a mean step of a + b / sqrt(P) deviations: these are (a, b).
ABOVE_NOISE, ABOVE_GROUND = (3, 6), (1.5, 12)
# An outline is faint below this share of the typical mean step, and slight below this one of the typical sum.
FAINT, SLIGHT = 1 / 4, 1 / 25
# A shape that is far from an ellipse, such as a fibre or a ring, is not marked down any further than this.
LEAST_FILL = 0.7
STEPS_TO_PEAK = 2
# An object with more than this share of the pixels is searched in its turn, but for a rim of this many.
FIELD, RIM = 1 / 3, 2
MOST_LEVELS = 4096
MOST_SMOOTHING = 16
# Objects are clear if nine in ten have a mean step of this many times the ground's.
CLEAR = 5
# Until they are, more smoothing is tried, for as long as it finds this many times more of them.
SMOOTHINGS, WORTH_BLURRING = (1, 2**0.5, 2, 8**0.5), 1.02
# An outline that does not stand out from the ground needs this share of the mean step of those that do.
PEERS = 0.7
# In packed grains, the median of step x radius is above this many times the ground's step x the smoothing.
PACKED = 6
# Or their steps, but for the weakest and the strongest tenth, span less than this share of their median.
ALIKE = 0.3
# But if what stands out has this many times the ground's step, the rest is ground after all.
DOMINANT = 7


class _Smoothed(NamedTuple):
    """`noise` and `ground` are the deviations of a step in the trees' levels, whose unit is `level`."""

    image: Array
    mask: Bools | None
    low: float
    high: float
    level: float
    sigma: float
    noise: float
    ground: float


class _Choice(NamedTuple):
    tree: ComponentTree
    bright: bool
    nodes: Int64s
    areas: Int64s
    is_clear: bool = False
    evidence: Evidence = Evidence()


def find_objects(
    image: ArrayLike,
    *,
    shapes: str = "bright",
    min_area: float = 10,
    max_area: float | None = None,
    smoothing: float | None = None,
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
    shapes : "bright", "dark" or "auto"
        Whether the objects are brighter or darker than their surroundings. With "auto" the picture decides,
        and a close call goes to bright.
    min_area, max_area : float
        The limits of an object's size, in pixels or voxels. A larger clump may give its parts instead.
    smoothing : float, from 0 to 16, optional
        The standard deviation of the blur, in pixels of the finest axis. The default is 1, and up to 2.8
        where noise hides the objects. Use more for speckled objects, and 0 on a clean binary image.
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
    smoothing: float | None,
    split: bool,
    mask: ArrayLike | None,
    spacing: Spacing,
) -> Objects:
    """`find_objects` on either package."""
    image, inside = checked_masked_image(image, mask, volumes=True)
    polarities = POLARITIES[checked_choice(shapes, "shapes", POLARITIES)]
    least = checked_number(min_area, "min_area", 0)
    most = math.inf if max_area is None else checked_number(max_area, "max_area", least)
    sides = checked_spacing(spacing, image.ndim)
    sigmas = SMOOTHINGS if smoothing is None else [checked_number(smoothing, "smoothing", 0, MOST_SMOOTHING)]
    counts, f = np.ones(image.shape, bool) if inside is None else inside, _as_floats(image)

    def best_within(pixels: Bools, polarities: Sequence[bool]) -> _Choice:
        smoothings = (_smoothed(loops, f, pixels, sigma, sides) for sigma in sigmas)
        return _best(_choices(loops, smoothings, polarities, least, most))

    choice = best_within(counts, polarities)
    labels = _labels(loops, choice)
    if max_area is None and choice.areas.max(initial=0) > FIELD * np.count_nonzero(counts):
        # This may be the lit field within a dark margin. It is an object only if nothing lies on it.
        field = _without_rim(labels == choice.areas.argmax() + 1)
        if field.any():
            inner = best_within(field, [choice.bright])
            is_ground = 2 * field.sum() > counts.sum() and (
                field[..., [0, -1]].any() or field[..., [0, -1], :].any()
            )
            if len(inner.nodes) or is_ground:
                choice, labels, counts = inner, _labels(loops, inner), field
    if split:
        split_clumps(loops, labels, sides, least)
    return measured(loops, labels, image, counts, sides, choice.bright)


def _labels(loops: Loops, choice: _Choice) -> Nodes:
    label = np.zeros(len(choice.tree), np.int32)
    label[choice.nodes] = np.arange(1, len(choice.nodes) + 1)
    return loops.paint(choice.tree, loops.morphology.propagate(choice.tree, label, "max"), 0)


def _choices(
    loops: Loops, smoothings: Iterator[_Smoothed], polarities: Sequence[bool], least: float, most: float
) -> Iterator[_Choice]:
    """The choice at each smoothing. The first with any objects decides whether they are bright or dark."""
    for smoothed in smoothings:
        choice = _choice(loops, smoothed, polarities[0], least, most)
        if len(polarities) > 1 and not choice.evidence.is_plain:
            dark = _choice(loops, smoothed, False, least, most)
            choice = dark if are_dark(choice.evidence, dark.evidence) else choice
        if len(choice.nodes):
            polarities = [choice.bright]
        yield choice


def _best(choices: Iterator[_Choice]) -> _Choice:
    """Of the choices at ever more smoothing, the first that is clear, or that the next does not better."""
    best = next(choices)
    while not best.is_clear and (following := next(choices, None)) is not None:
        if len(best.nodes) and len(following.nodes) <= WORTH_BLURRING * len(best.nodes):
            break
        best = following
    return best


def _without_rim(pixels: Bools) -> Bools:
    from scipy.ndimage import binary_erosion

    return binary_erosion(pixels, iterations=RIM, border_value=True)


def _as_floats(image: Array) -> Array:
    """The values as float32. Wide types first lose their offset and scale."""
    if image.itemsize > 2:
        halves = image.astype(np.float64) / 2
        middle = np.median(halves.ravel()[:: image.size // 1000 + 1])
        image = (halves - middle) / (max(halves.max() - middle, middle - halves.min()) or 1)
    return image.astype(np.float32)


def _smoothed(loops: Loops, image: Array, inside: Bools, sigma: float, sides: Float64s) -> _Smoothed:
    """The smoothed image, and a unit for its levels that is about as fine as its noise."""
    # Each pass of [1, 2, 1] / 4 adds a variance of 1 / 2.
    passes = np.rint(2 * (sigma * sides.min() / sides) ** 2).astype(int).tolist()
    f, mask = loops.smoothed(image, inside, passes), None if inside.all() else inside
    noise, ground = noise_step(image, inside, passes), ground_step(f, inside)
    counted = f if mask is None else f[mask]
    low, high = counted.min(), counted.max()
    level = float(np.float32(max(noise, (high - low) / MOST_LEVELS) or 1))
    f.clip(low, high, out=f)
    return _Smoothed(f, mask, low, high, level, max(sigma, 1), noise / level, ground / level)


def _tree(loops: Loops, smoothed: _Smoothed, bright: bool) -> ComponentTree:
    """The max-tree of the smoothed image, or of its negative, in whole levels."""
    f = smoothed.image - smoothed.low if bright else smoothed.high - smoothed.image
    f /= smoothed.level
    f = np.rint(f, out=f).astype(np.uint16)
    return checked_tree(loops.morphology.max_tree(f, mask=smoothed.mask))


def _choice(loops: Loops, smoothed: _Smoothed, bright: bool, least: float, most: float) -> _Choice:
    """The nodes that are objects, at one smoothing and of one polarity."""
    tree, noise, ground = _tree(loops, smoothed, bright), smoothed.noise, smoothed.ground
    area, (flux, length) = loops.morphology.area(tree), loops.outline_sums(tree).T
    length = np.maximum(length, 1)  # The root has no outline.
    step = flux / length
    candidate = (step > _needed(ABOVE_NOISE, length) * noise) & (least <= area) & (area <= most)  # Eq. O3
    candidate[0] = True  # The root scores nothing, but its box shows which nodes are ground.
    # An outline just under its peak is a ripple on something larger, such as the ridge of a fibre.
    rise = np.minimum(loops.morphology.height(tree) / STEPS_TO_PEAK, step)
    score, fill, on_edge = scores(loops, tree, np.flatnonzero(candidate), area, rise, length)
    first, _ = _chosen(loops, tree, score)
    if not len(first):
        return _Choice(tree, bright, first, area[first])

    # Compression, and texture in the ground, make outlines that white noise could not.        Eq. O6
    least_step = _needed(ABOVE_GROUND, length) * ground
    stands_out, excess = step > least_step, rise - least_step
    # What reaches the edge, or is as large as a field, may be a piece of the ground, and is no witness.
    witnesses, _ = _chosen(loops, tree, score * ((excess > 0) & ~on_edge & (area <= FIELD * area[0])))
    evidence = evidence_of(tree, witnesses, area, length, fill, excess, score)

    typical, peers = first[stands_out[first]], PEERS
    is_grainy = _are_grains(step[first], ball_radius(area[first], len(tree.shape)), smoothed)
    if is_grainy and not (len(typical) and _mean(step, flux, typical) > DOMINANT * ground):
        typical, peers = first, FAINT  # There is no ground to be seen, only packed grains.
    if not len(typical):
        return _Choice(tree, bright, typical, area[typical])
    usual_step, usual_flux = _mean(step, flux, typical), _mean(flux, flux, typical)
    score[~stands_out & (step < peers * usual_step)] = 0
    score[(step < FAINT * usual_step) & (flux < SLIGHT * usual_flux)] = 0
    nodes, owner = _chosen(loops, tree, score)

    # The score favours size, so it draws a blurred edge too far out. F^2 / length does not.        Eq. O7
    (rivals,) = np.nonzero((owner > 0) & (score > 0) & (2 * area > area[owner]))
    fit = flux[rivals] ** 2.0 / (length[rivals] + _round_length(area[rivals], len(tree.shape)))
    ranked = rivals[np.lexsort((-fit, owner[rivals]))]
    is_clear = len(nodes) > 0 and bool(np.quantile(step[nodes], 0.1) > CLEAR * max(noise, ground))
    nodes = ranked[np.searchsorted(owner[ranked], nodes)]
    return _Choice(tree, bright, nodes, area[nodes], is_clear, evidence)


def _are_grains(step: Float64s, radius: Float64s, smoothed: _Smoothed) -> bool:
    """Whether these shapes are too large, or too much alike, to be the blotches of noise."""
    low, middle, high = np.quantile(step, [0.1, 0.5, 0.9])
    are_alike = len(step) >= 20 and high - low < ALIKE * middle and middle > DOMINANT * smoothed.noise
    return bool(are_alike or np.median(step * radius) > PACKED * smoothed.ground * smoothed.sigma)


def _needed(rule: tuple[float, float], length: Int64s) -> Float64s:
    """How many deviations a mean step must reach. A short outline is more often sharp by chance."""
    return rule[0] + rule[1] / np.sqrt(length)


def _mean(values: Array, flux: Int64s, nodes: Int64s) -> float:
    """The mean over some nodes, in which a long or sharp outline counts for more."""
    return float(np.average(values[nodes].astype(np.float64), weights=flux[nodes]))


def scores(
    loops: Loops, tree: ComponentTree, nodes: Int64s, area: Int64s, rise: Float64s, length: Int64s
) -> tuple[Float64s, Float64s, Bools]:
    """Each node's score by Eq. O4, its fill, and whether it reaches the edge; all 0 but for `nodes`."""
    _, _, covariance, box = loops.shapes(tree, nodes)
    axes = len(tree.shape)
    sides_reached = (box == box[0])[:, [axes - 2, axes - 1, -2, -1]].sum(axis=1)
    fill = np.maximum(ellipse_fill(area[nodes], covariance), LEAST_FILL)
    # A ragged outline earns no more than a round one.
    smooth_length = np.minimum(length[nodes], _round_length(area[nodes], axes))
    score = rise[nodes] ** 2 * (fill * fill * fill) * smooth_length * np.sqrt(ball_radius(area[nodes], axes))
    score[sides_reached == 4] = 0  # This is the ground.
    table = np.zeros((3, len(tree)))
    table[:, nodes] = score, fill, sides_reached
    return table[0], table[1], table[2] > 0


def _round_length(area: Int64s, axes: int) -> Float64s:
    """The number of pixel sides that bound a disc, or a ball, of this size."""
    radius = ball_radius(area, axes)
    return 8 * radius if axes == 2 else 6 * np.pi * radius**2


def _chosen(loops: Loops, tree: ComponentTree, score: Float64s) -> tuple[Int64s, Int64s]:
    """The disjoint nodes with the greatest total score; and for each node the one that holds it, or 0."""
    wins, numbers = loops.outscore_their_parts(tree, score), np.arange(len(tree))
    owner = loops.morphology.propagate(tree, np.where(wins, numbers, len(tree)), "min") % len(tree)
    return np.flatnonzero(wins & (owner == numbers)), owner
