"""Whether two pictures show the same thing: do their matched regions agree on one map between them?"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from refimpl._common.arrays import Array, Bools, Float32s, Float64s, Int64s
from refimpl.extensions.region_search.description import SearchDescription
from refimpl.extensions.region_search.frames import checked_frames, determinant
from refimpl.extensions.region_search.homography import fitted_homography, mapped
from refimpl.extensions.region_search.parameters import DEFAULTS, SearchParameters
from refimpl.extensions.region_search.votes import first_of_each, match_weights
from refimpl.retrieval.neighbours import nearest_l1

Nearest: TypeAlias = Callable[[ArrayLike, ArrayLike, int], tuple[Array, Int64s]]

VERIFIED_PLACES = 12
_RIVALS = 4  # a match is judged against the fourth nearest, as nested regions look alike
_PAIRS = 256
_SLACK = 0.25  # how far one pair may misplace another, as a share of the distance between them
_FEWEST_AGREEING = 4
_TOLERANCES = (16, 8, 5, 5)  # pixels, for one fit after another
_AXIS_TOLERANCE = 0.4  # as a share of the frame's size
_AXIS_WEIGHT = 0.1
_STIFFNESS = 0.01
_PLACE = 16  # pixels


@dataclass(frozen=True, eq=False)
class Verification:
    """What `verify_match` returns.

    Attributes
    ----------
    pairs : int64 array (m, 2)
        For each matched region that agrees with the map, its rows in the query's and the stored description.
    places : int
        How many squares of 16 x 16 pixels hold those regions' centres, in the picture that has fewer.
    homography : float64 array (3, 3), or None without pairs
        Takes the query's (row, column, 1) to a multiple of the stored picture's.
    """

    pairs: Int64s
    places: int
    homography: Float64s | None

    @property
    def verified(self) -> bool:
        """Whether there are at least 12 places."""
        return self.places >= VERIFIED_PLACES


def verify_match(
    query: SearchDescription, stored: SearchDescription, parameters: SearchParameters = DEFAULTS
) -> Verification:
    """Match two pictures' regions, and keep the pairs that agree on one homography. Colour plays no part.

    Parameters
    ----------
    query, stored : SearchDescription
    parameters : SearchParameters
        Those that both were described with.

    Returns
    -------
    Verification

    Examples
    --------
    >>> from refimpl.extensions.region_search.description import search_description
    >>> blocks = np.random.default_rng(0).integers(256, size=(20, 20), dtype=np.uint8)
    >>> grey = blocks.repeat(8, axis=0).repeat(8, axis=1)
    >>> verify_match(search_description(np.rot90(grey)), search_description(grey)).verified
    True
    """
    return verified_with(nearest_l1, query, stored, parameters)


def verified_with(
    nearest: Nearest, query: SearchDescription, stored: SearchDescription, parameters: SearchParameters
) -> Verification:
    query_frames, stored_frames = _checked_frames(query, parameters), _checked_frames(stored, parameters)
    shapes = (description.descriptors[:, : parameters.shape_length] for description in (query, stored))
    pairs = likely_pairs(nearest, *shapes)
    source, target = query_frames[pairs[:, 0]], stored_frames[pairs[:, 1]]
    agreeing = largest_agreement(source, target)
    source_points, target_points = _points(source), _points(target)
    for tolerance in _TOLERANCES:
        if agreeing.sum() < _FEWEST_AGREEING:
            break
        homography = homography_of(source[agreeing], target[agreeing])
        agreeing = _follows(homography, source_points, target_points, tolerance)
    if agreeing.sum() < _FEWEST_AGREEING:
        return Verification(pairs[:0], 0, None)
    return Verification(
        pairs[agreeing], min(_places(source[agreeing]), _places(target[agreeing])), homography
    )


def likely_pairs(nearest: Nearest, query: Array, stored: Array) -> Int64s:
    """The most distinct matches, upright with upright and turned with turned. No region is used twice."""
    n, m = len(query) // 2, len(stored) // 2
    if not n or not m:
        return np.empty((0, 2), np.int64)
    upright, turned = nearest(query[:n], stored[:m], _RIVALS), nearest(query[n:], stored[m:], _RIVALS)
    weights = match_weights(np.vstack([upright[0], turned[0]]))[:, 0]
    partner = np.concatenate([upright[1][:, 0], turned[1][:, 0] + m])
    rows = np.argsort(-weights, kind="stable")
    rows = rows[first_of_each(rows % n)]
    rows = rows[first_of_each(partner[rows] % m)][:_PAIRS]
    return np.column_stack([rows, partner[rows]])


def largest_agreement(source: Float32s, target: Float32s) -> Bools:
    """The pairs that agree with the best-supported one.

    Pair i alone gives an affine map, T_i S_i^-1. Two pairs agree if each one's map puts the other's centre
    near its partner.
    """
    if not len(source):
        return np.zeros(0, bool)
    _, _, a, b, c, d = (source / determinant(source)[:, None]).T[:, :, None]
    _, _, e, f, g, h = target.T[:, :, None]
    down, across = (source[:, axis] - source[:, axis, None] for axis in range(2))
    to_down, to_across = (target[:, axis] - target[:, axis, None] for axis in range(2))
    miss_down = (e * d - f * c) * down + (f * a - e * b) * across - to_down
    miss_across = (g * d - h * c) * down + (h * a - g * b) * across - to_across
    near = miss_down**2 + miss_across**2 <= _SLACK**2 * (to_down**2 + to_across**2)
    agree = near & near.T
    return agree[np.count_nonzero(agree, axis=1).argmax()]


def homography_of(source: Float32s, target: Float32s, stiffness: float = _STIFFNESS) -> Float64s:
    """The map that takes the source frames' centres, and less strictly their axes, to the targets'."""
    weights = np.tile([1, _AXIS_WEIGHT, _AXIS_WEIGHT], len(source))
    return fitted_homography(
        _points(source).reshape(-1, 2), _points(target).reshape(-1, 2), weights, stiffness
    )


def _points(frames: Float32s) -> Float64s:
    """(n, 3, 2): each frame's centre, and the ends of its two axes."""
    points = frames[:, [[0, 1], [2, 4], [3, 5]]].astype(np.float64, order="C")
    points[:, 1:] += points[:, :1]
    return points


def _follows(homography: Float64s, source: Float64s, target: Float64s, tolerance: float) -> Bools:
    """Whether the map puts each centre within `tolerance` pixels of the coarser picture, with like axes."""
    miss = mapped(homography, source) - target
    source_size, target_size = (_squares(points[:, 1:] - points[:, :1]) for points in (source, target))
    centred = _squares(miss[:, :1]) <= tolerance**2 * np.maximum(target_size / source_size, 1)
    return centred & (_squares(miss[:, 1:] - miss[:, :1]) <= _AXIS_TOLERANCE**2 * target_size)


def _squares(vectors: Float64s) -> Float64s:
    return (vectors * vectors).sum(axis=(1, 2))


def _places(frames: Float32s) -> int:
    return len(set(map(tuple, (frames[:, :2] // _PLACE).tolist())))


def _checked_frames(description: SearchDescription, parameters: SearchParameters) -> Float32s:
    frames = checked_frames(description.frames)
    expected = (len(frames), parameters.descriptor_length)
    if np.shape(description.descriptors) != expected or len(frames) % 2:
        raise ValueError(
            f"a description needs two frames for each region and descriptors of shape {expected}, "
            f"not {len(frames)} frames and shape {np.shape(description.descriptors)}"
        )
    return frames
