"""Which regions of two pictures pair up, and the map that most pairs agree on.

This is RANSAC (Fischler and Bolles 1981) without the chance: one pair of frames proposes a whole affine map,
so every proposal can be tried (Philbin et al. 2007). The best is refitted as in LO-RANSAC (Chum et al. 2003).
"""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from refimpl._common.arrays import Array, Bools, Float32s, Float64s, Int64s, Uint8s
from refimpl.extensions.region_search.frames import checked_frames, determinant, points_of
from refimpl.extensions.region_search.homography import fitted_homography, mapped
from refimpl.extensions.region_search.votes import first_of_each, match_weights

Nearest: TypeAlias = Callable[[ArrayLike, ArrayLike, int], tuple[Array, Int64s]]

SLACK = 0.25  # how far one pair may misplace another, as a share of the distance between them
FEWEST_INLIERS = 4
_RIVALS = 4  # a match is judged against the fourth nearest, as nested regions look alike
_LIKELY_PAIRS = 256
_TOLERANCES = (16, 8, 5, 5)  # pixels, for one fit after another
_AXIS_TOLERANCE = 0.4  # as a share of the frame's size
_AXIS_WEIGHT = 0.1
_STIFFNESS = 0.01
_PLACE = 16  # pixels


def nearest_pairs(nearest: Nearest, query: Uint8s, stored: Uint8s) -> Int64s:
    """Each row beside its nearest in the other picture, the most distinct pair first.

    Upright rows pair with upright ones and turned with turned. A picture with far fewer regions is the one
    that looks for partners, since most of the other's have none.
    """
    n, m = len(query) // 2, len(stored) // 2
    if not n or not m:
        return np.empty((0, 2), np.int64)
    if n > 2 * m:
        return nearest_pairs(nearest, stored, query)[:, ::-1]
    upright, turned = nearest(query[:n], stored[:m], _RIVALS), nearest(query[n:], stored[m:], _RIVALS)
    weights = match_weights(np.vstack([upright[0], turned[0]]))[:, 0]
    partner = np.concatenate([upright[1][:, 0], turned[1][:, 0] + m])
    rows = np.argsort(-weights, kind="stable")
    return np.column_stack([rows, partner[rows]])


def likely_pairs(pairs: Int64s, query_regions: int, stored_regions: int) -> Int64s:
    """The first pairs that use no region twice."""
    pairs = pairs[first_of_each(pairs[:, 0] % max(query_regions, 1))]
    return pairs[first_of_each(pairs[:, 1] % max(stored_regions, 1))][:_LIKELY_PAIRS]


def largest_agreement(source: Float32s, target: Float32s) -> Bools:
    """Of some pairs of frames, those that agree with the best-supported pair.

    Pair i alone gives an affine map, T_i S_i^-1. Two pairs agree if each one's map puts the other's centre
    within a quarter of their distance from its partner. This is the first step of `verify_match`.

    Parameters
    ----------
    source, target : float32 arrays (m, 6)
        The two frames of each pair, as in `SearchDescription`.

    Returns
    -------
    bool array (m,)

    Examples
    --------
    >>> source = np.float32([[0, 0, 1, 0, 0, 1], [0, 9, 1, 0, 0, 1], [9, 0, 1, 0, 0, 1]])
    >>> target = np.float32([[5, 5, 2, 0, 0, 2], [50, 1, 2, 0, 0, 2], [23, 5, 2, 0, 0, 2]])
    >>> largest_agreement(source, target).tolist()
    [True, False, True]
    """
    source, target = checked_pairs(source, target)
    if not len(source):
        return np.zeros(0, bool)
    _, _, a, b, c, d = (source / determinant(source)[:, None]).T[:, :, None]
    _, _, e, f, g, h = target.T[:, :, None]
    down, across = (source[:, axis] - source[:, axis, None] for axis in range(2))
    to_down, to_across = (target[:, axis] - target[:, axis, None] for axis in range(2))
    miss_down = (e * d - f * c) * down + (f * a - e * b) * across - to_down
    miss_across = (g * d - h * c) * down + (h * a - g * b) * across - to_across
    near = miss_down**2 + miss_across**2 <= SLACK**2 * (to_down**2 + to_across**2)
    agree = near & near.T
    return agree[np.count_nonzero(agree, axis=1).argmax()]


def refitted(source: Float32s, target: Float32s, inliers: Bools) -> tuple[Bools, Float64s | None]:
    """Fit a homography to the inliers and collect those that follow it, ever more strictly."""
    source_points, target_points = points_of(source), points_of(target)
    homography, fitted_to = None, None
    for tolerance in _TOLERANCES:
        if np.count_nonzero(inliers) < FEWEST_INLIERS:
            break
        if homography is None or (inliers != fitted_to).any():
            homography, fitted_to = homography_of(source[inliers], target[inliers]), inliers
        inliers = follows(homography, source_points, target_points, tolerance)
    if np.count_nonzero(inliers) < FEWEST_INLIERS:
        return np.zeros_like(inliers), None
    return inliers, homography


def homography_of(source: Float32s, target: Float32s, stiffness: float = _STIFFNESS) -> Float64s:
    """The map that takes the source frames' centres, and less strictly their axes, to the targets'."""
    return fitted_homography(*_weighted_points(source, target), stiffness)


def trimmed_fit(fit: Callable[..., Float64s], source: Float32s, target: Float32s) -> tuple[Float64s, float]:
    """A map refitted without its worst third of the pairs, and its median error in the coarser picture."""
    points, to_points, weights = _weighted_points(source, target)

    def squared_errors(homography: Float64s) -> Float64s:
        return ((mapped(homography, points[::3]) - to_points[::3]) ** 2).sum(axis=1)

    order = np.argsort(squared_errors(fit(points, to_points, weights)), kind="stable")
    trimmed = weights.reshape(-1, 3).copy()
    trimmed[order[len(order) - len(order) // 3 :]] = 0
    homography = fit(points, to_points, trimmed.ravel())
    coarseness = max(abs(homography[0, 0] * homography[1, 1] - homography[0, 1] * homography[1, 0]), 1)
    return homography, float(np.sqrt(np.sort(squared_errors(homography))[len(order) // 2] / coarseness))


def follows(homography: Float64s, source: Float64s, target: Float64s, tolerance: float) -> Bools:
    """Whether the map puts each centre within `tolerance` pixels of the coarser picture, with like axes."""
    miss = mapped(homography, source) - target
    source_size, target_size = (_squares(points[:, 1:] - points[:, :1]) for points in (source, target))
    centred = _squares(miss[:, :1]) <= tolerance**2 * np.maximum(target_size / source_size, 1)
    return centred & (_squares(miss[:, 1:] - miss[:, :1]) <= _AXIS_TOLERANCE**2 * target_size)


def places(frames: Float32s) -> int:
    """How many squares of 16 x 16 pixels hold the frames' centres. Nested regions thus count once."""
    return len(set(map(tuple, (frames[:, :2] // _PLACE).tolist())))


def checked_pairs(source: Float32s, target: Float32s) -> tuple[Float32s, Float32s]:
    """As many frames of one picture as of the other."""
    if len(source) != len(target):
        raise ValueError(f"there are {len(source)} source frames for {len(target)} target frames")
    return checked_frames(source), checked_frames(target)


def _weighted_points(source: Float32s, target: Float32s) -> tuple[Float64s, Float64s, Float64s]:
    weights = np.tile([1, _AXIS_WEIGHT, _AXIS_WEIGHT], len(source))
    return points_of(source).reshape(-1, 2), points_of(target).reshape(-1, 2), weights


def _squares(vectors: Float64s) -> Float64s:
    return (vectors * vectors).sum(axis=(1, 2))
