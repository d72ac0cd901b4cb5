"""Whether two pictures show the same thing, and how they are related."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

from refimpl._common.arrays import Array, Bools, Float32s, Float64s, Int64s, Uint8s
from refimpl.extensions.region_search import consensus, evidence
from refimpl.extensions.region_search.cells import mirror_order, mirrored_layout
from refimpl.extensions.region_search.description import FAINT, SearchDescription, checked_description
from refimpl.extensions.region_search.descriptors import gradient_descriptors
from refimpl.extensions.region_search.evidence import Probes
from refimpl.extensions.region_search.frames import mirrored_frames, points_of
from refimpl.extensions.region_search.homography import (
    Shape,
    fitted_similarity,
    fitted_stretch,
    inverse,
    mapped,
    whole_onto_whole,
)
from refimpl.extensions.region_search.parameters import DEFAULTS, SearchParameters
from refimpl.extensions.region_search.planes import pyramid
from refimpl.extensions.region_search.scoring import bray_curtis_similarity
from refimpl.retrieval.neighbours import l1_distances, nearest_l1

Relation: TypeAlias = Literal["copy", "part", "scene"]

RELATIONS = ("copy", "part", "scene", None)  # the closest first
SIMILAR_LAYOUTS = 0.7
_FEWEST_PLACES, _SCENE_PLACES, _ENOUGH_PLACES = 3, 9, 12
_MANY_REGIONS = 150
_LEVEL = 0.02  # the tangent of the largest tilt that counts as none
_CENTRED = 0.005  # of a side
_SMALLEST_EXTENT, _LARGEST_LOGO = 0.04, 0.08  # shares of a picture's area
_EXACT_ERROR, _OVERLAP_ERROR, _CROP_ERROR, _EDIT_ERROR = 0.3, 0.5, 0.85, 1.5  # median errors, in pixels
_PARTNER_ERROR = 3  # pixels
_ALIKE, _VERY_ALIKE, _IDENTICAL = 0.85, 0.97, 0.985  # cosines
_SOME, _HALF, _MOST, _NEARLY_ALL = 0.3, 0.5, 0.6, 0.85  # weighted shares
_OPAQUE = 0.8
_SAME_HISTOGRAMS = 0.97


@dataclass(frozen=True, eq=False)
class Verification:
    """What `verify_match` returns.

    Attributes
    ----------
    pairs : int64 array (m, 2)
        For each matched region that agrees with the map, its rows in the query's and the stored description.
    places : int
        How many squares of 16 x 16 pixels hold those regions' centres, in the picture that has fewer.
    homography : float64 array (3, 3), or None if no map was found
        Takes the query's (row, column, 1) to a multiple of the stored picture's.
    mirrored : bool
        Whether that map flips the picture.
    relation : {"copy", "part", "scene"}, or None if the match is not verified
        The same picture, however it was resized or edited; one is a crop of the other, or is pasted in it;
        or another shot of the same thing.
    shared : (float, float)
        The share of the query that lies in the stored picture, and the reverse. Zeros if not verified.

    Examples
    --------
    >>> from refimpl import search_description
    >>> square = search_description(np.pad(np.full((11, 11), 200, np.uint8), 25))
    >>> match = verify_match(square, square)
    >>> match.verified, match.relation, match.shared
    (True, 'copy', (1.0, 1.0))
    """

    pairs: Int64s
    places: int
    homography: Float64s | None
    mirrored: bool = False
    relation: Relation | None = None
    shared: tuple[float, float] = (0.0, 0.0)

    @property
    def verified(self) -> bool:
        """Whether the pictures show the same thing, and not just the same caption, logo or frame."""
        return self.relation is not None


class Loops(NamedTuple):
    """The hot loops of one package. Each has its own form of pyramid."""

    pyramid: Callable[[Uint8s], Any]
    gradient_descriptors: Callable[..., Uint8s]
    l1_distances: Callable[..., Array]
    nearest: consensus.Nearest
    largest_agreement: Callable[[Float32s, Float32s], Bools]


_LOOPS = Loops(pyramid, gradient_descriptors, l1_distances, nearest_l1, consensus.largest_agreement)


def verify_match(
    query: SearchDescription,
    stored: SearchDescription,
    parameters: SearchParameters = DEFAULTS,
    *,
    mirrored: bool | None = None,
) -> Verification:
    """Find the map between two pictures, and test whether it explains them. Colour plays no part.

    Matched regions propose a homography, as in RANSAC. If an editor could have made that map, the pictures
    must also agree where they overlap, since a shared caption or frame gives just such a map.

    Parameters
    ----------
    query, stored : SearchDescription
        The test is much stronger if the query still has its `grey`.
    parameters : SearchParameters
        Those that both were described with.
    mirrored : bool, optional
        Look only for a mirror image (True) or only for a direct one (False). By default both are tried.

    Returns
    -------
    Verification

    Examples
    --------
    >>> from refimpl.extensions.region_search.description import search_description
    >>> blocks = np.random.default_rng(0).integers(256, size=(20, 20), dtype=np.uint8)
    >>> grey = blocks.repeat(8, axis=0).repeat(8, axis=1)
    >>> match = verify_match(search_description(grey[:80, ::-1]), search_description(grey))
    >>> match.relation, match.mirrored, match.shared
    ('part', True, (1.0, 0.5))
    """
    return verification_with(_LOOPS, query, stored, parameters, mirrored)


def verification_with(
    loops: Loops,
    query: SearchDescription,
    stored: SearchDescription,
    parameters: SearchParameters,
    mirrored: bool | None,
) -> Verification:
    """`verify_match` on one package's loops."""
    query, stored = checked_description(query, parameters), checked_description(stored, parameters)
    first = _Comparison(loops, query, stored, parameters, bool(mirrored)).verdict()
    if mirrored is not None or first.relation in ("copy", "part"):
        return first
    second = _Comparison(loops, query, stored, parameters, True).verdict()
    return min(first, second, key=lambda match: (RELATIONS.index(match.relation), -match.places))


class _Comparison:
    """Two pictures, one of them perhaps in a mirror, and the pairs of regions that agree on a map."""

    def __init__(
        self,
        loops: Loops,
        query: SearchDescription,
        stored: SearchDescription,
        parameters: SearchParameters,
        mirrored: bool,
    ) -> None:
        self.loops, self.query, self.stored = loops, query, stored
        self.parameters, self.mirrored = parameters, mirrored
        self.frames = mirrored_frames(query.frames) if mirrored else query.frames
        gradients = slice(parameters.shape_length)
        rows = query.descriptors[:, mirror_order(parameters)[gradients] if mirrored else gradients]
        self.nearest = consensus.nearest_pairs(loops.nearest, rows, stored.descriptors[:, gradients])
        pairs = consensus.likely_pairs(self.nearest, len(rows) // 2, len(stored.frames) // 2)
        source, target = self.frames[pairs[:, 0]], stored.frames[pairs[:, 1]]
        inliers, homography = consensus.refitted(source, target, loops.largest_agreement(source, target))
        self.source, self.target = source[inliers], target[inliers]
        self.places = min(consensus.places(self.source), consensus.places(self.target))
        self.unverified = Verification(pairs[inliers], self.places, homography, mirrored)

    def verdict(self) -> Verification:
        """The closest relation that the evidence bears out."""
        edit, error = self._edit()
        relation = None if edit is None else self._relation_under(edit, error)
        if edit is not None and relation in ("copy", "part"):
            return self._verified(edit, relation)
        whole = whole_onto_whole(self.query.shape, self.stored.shape, self.mirrored)
        if self._is_whole_copy(whole):
            return self._verified(whole, "copy")
        homography = self.unverified.homography
        if homography is not None and (relation == "scene" or self._is_another_shot(edit, whole)):
            return self._verified(homography, "scene")
        return self.unverified

    def _edit(self) -> tuple[Float64s | None, float]:
        """The map as an editor makes them, by turning, resizing and shifting, if one fits; and its error."""
        if self.places < _FEWEST_PLACES:
            return None, np.inf
        fit_similarity = partial(fitted_similarity, mirrored=self.mirrored)
        edit, error = consensus.trimmed_fit(fit_similarity, self.source, self.target)
        # A stretch is tried only with many places, since it can map almost any few points onto any others.
        if self.places >= _SCENE_PLACES and error > _EXACT_ERROR:
            stretch, its_error = consensus.trimmed_fit(fitted_stretch, self.source, self.target)
            if its_error < 0.7 * error:
                edit, error = stretch, its_error
        return edit if error <= _EDIT_ERROR else None, error

    def _relation_under(self, edit: Float64s, error: float) -> Relation | None:
        """None unless the pictures agree where they overlap, or would but for something laid over one."""
        has_enough = self.places >= _ENOUGH_PLACES
        probes = None if self.query.grey is None else self._probed(edit)
        if probes is None:
            agree = has_enough and self._is_explained(edit)
        elif not probes.reach_the_middle:
            agree = False
        elif has_enough:
            agree = _all_agree(probes, _ALIKE) or (_is_overlaid(probes) and self._is_explained(edit))
        else:
            in_both = probes.share_above(_IDENTICAL, probes.query_contrast * probes.stored_contrast)
            agree = in_both >= _NEARLY_ALL and (_all_agree(probes, _ALIKE) or self._is_explained(edit))
        if not agree:
            return None
        relation = _by_outlines(edit, self.query.shape, self.stored.shape)
        is_exact = error <= _CROP_ERROR and (probes is None or probes.share_above(_VERY_ALIKE) >= _SOME)
        is_same_shot = error <= _OVERLAP_ERROR and probes is not None and _all_agree(probes, _VERY_ALIKE)
        if relation == "scene" and is_same_shot and has_enough:
            relation = "part"  # two crops of one picture
        if relation == "part" and not is_exact:
            relation = "scene"  # a closer shot
        if relation == "copy" and probes is not None and self._may_be_a_repeat(edit, probes):
            relation = "scene"
        return relation if has_enough or relation != "scene" else None

    def _is_another_shot(self, edit: Float64s | None, whole: Float64s) -> bool:
        """Whether the camera moved. A shared caption stays level and in its place, and a logo is small."""
        if self.places < _SCENE_PLACES * (2 if self.mirrored else 1):
            return False
        is_level = edit is not None and min(abs(edit[0, :2])) <= _LEVEL * max(abs(edit[0, :2]))
        unmoved = consensus.follows(whole, points_of(self.source), points_of(self.target), _EDIT_ERROR)
        if is_level or unmoved.mean() >= _SOME:
            return False
        pictures = (self.source, self.query.shape), (self.target, self.stored.shape)
        extent = max(evidence.extent(*picture) for picture in pictures)
        return extent >= (_SMALLEST_EXTENT if edit is None else _LARGEST_LOGO)

    def _is_whole_copy(self, whole: Float64s) -> bool:
        """A thumbnail or a smooth picture has too few regions to propose a map, but this one needs none."""
        query, stored, parameters, l1 = self.query, self.stored, self.parameters, self.loops.l1_distances
        if parameters.layout_side:
            layout = mirrored_layout(query.layout, parameters) if self.mirrored else query.layout
            similarity = bray_curtis_similarity(l1, layout[None], stored.layout[None], parameters.shape_zero)
            if similarity < SIMILAR_LAYOUTS:
                return False
            if query.grey is None:
                return _all_agree(evidence.layouts_compared(layout, stored.layout, parameters), _VERY_ALIKE)
        probes = None if query.grey is None else self._probed(whole)
        if probes is not None and probes.reach_the_middle:
            agree = _all_agree(probes, _ALIKE) and probes.share_above(_VERY_ALIKE) >= _HALF
            return agree and not self._may_be_a_repeat(whole, probes)
        histograms = (query.palette, stored.palette), (query.spectrum, stored.spectrum)
        return all(bray_curtis_similarity(l1, a[None], b[None]) >= _SAME_HISTOGRAMS for a, b in histograms)

    def _may_be_a_repeat(self, edit: Float64s, probes: Probes) -> bool:
        """Two pieces of a weave look alike all over, but are nowhere exact, and their regions differ."""
        has_many = min(len(self.query.frames), len(self.stored.frames)) >= 2 * _MANY_REGIONS
        return has_many and probes.share_above(_IDENTICAL) < _SOME and not self._is_explained(edit)

    def _probed(self, homography: Float64s) -> Probes:
        assert self.query.grey is not None
        greys = self.loops.pyramid(self.query.grey)
        describe = partial(self.loops.gradient_descriptors, greys, parameters=self.parameters, faint=FAINT)
        return evidence.probed(describe, self.query, self.stored, homography, self.parameters)

    def _is_explained(self, edit: Float64s) -> bool:
        """Whether regions found their partners in most of at least one of the pictures."""
        source, target = self.frames[self.nearest[:, 0]], self.stored.frames[self.nearest[:, 1]]
        partners = self.nearest[consensus.follows(edit, points_of(source), points_of(target), _PARTNER_ERROR)]
        pictures = zip((self.query, self.stored), partners.T, strict=True)
        return any(evidence.explained(one.frames, rows, one.shape) >= _MOST for one, rows in pictures)

    def _verified(self, homography: Float64s, relation: Relation) -> Verification:
        query, stored = self.query.shape, self.stored.shape
        shares = (
            evidence.shared(homography, query, stored),
            evidence.shared(inverse(homography), stored, query),
        )
        return replace(self.unverified, homography=homography, relation=relation, shared=shares)


def _by_outlines(edit: Float64s, query: Shape, stored: Shape) -> Relation:
    inside = evidence.lies_within(edit, query, stored), evidence.lies_within(inverse(edit), stored, query)
    if any(inside):
        return "copy" if all(inside) else "part"
    # A picture that was straightened in its own frame has lost its corners, but kept its centre.
    drift = (mapped(edit, np.subtract(query, 1) / 2) + 0.5) / stored - 0.5
    shares = evidence.shared(edit, query, stored), evidence.shared(inverse(edit), stored, query)
    return "copy" if abs(drift).max() < _CENTRED and min(shares) >= _NEARLY_ALL else "scene"


def _all_agree(probes: Probes, cosine: float) -> bool:
    """Whether nearly all the patches that have contrast in either picture reach this cosine."""
    return probes.share_above(cosine, probes.contrast) >= _NEARLY_ALL


def _is_overlaid(probes: Probes) -> bool:
    """Whether the disagreement is that of a watermark or a caption, and not of another picture in one frame.

    A watermark disturbs even the patches that agree. If those are exact, then what differs is opaque, and it
    must leave the middle alone.
    """
    where_strong = probes.query_contrast**2
    alike, exact = (probes.share_above(cosine, where_strong) for cosine in (_ALIKE, _VERY_ALIKE))
    if exact >= _OPAQUE * alike:
        return probes.share_above(_ALIKE, probes.contrast * probes.middle) >= _OPAQUE
    return alike >= _HALF
