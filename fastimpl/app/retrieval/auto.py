"""The default search: region patches and histograms choose candidates, and geometry verifies them."""

import json
from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict, fields, replace
from functools import partial
from typing import Any

import numpy as np

from fastimpl.app.backends import package_of
from fastimpl.app.files.images import Picture
from fastimpl.app.retrieval.lookups import Budget, Lookup, looked_up
from fastimpl.app.retrieval.method import DESCRIPTORS, DETAILED, GREY, Collection, Description, Ranked
from refimpl._common.arrays import Float64s, Int64s, Uint8s
from refimpl.extensions.region_search import scoring
from refimpl.extensions.region_search.cells import mirrored_layout
from refimpl.extensions.region_search.consensus import homography_of, places
from refimpl.extensions.region_search.description import SearchDescription
from refimpl.extensions.region_search.frames import mirrored_frames
from refimpl.extensions.region_search.homography import mapped, outline
from refimpl.extensions.region_search.parameters import DEFAULTS, SearchParameters
from refimpl.extensions.region_search.verification import RELATIONS, SIMILAR_LAYOUTS, Verification
from refimpl.extensions.region_search.votes import first_of_each

# The rows that are looked up, for a picture of the usual working size.
DIRECT, MIRRORED, EXPANDED = Budget(800, 400), Budget(100, 60, mirrored=True), Budget(300, 0)
_DETAILED = Budget(300, 150), Budget(50, 20, mirrored=True)

_ALWAYS_VERIFIED = 2  # of the best candidates; the others must first look promising
_PROMISING_PLACES = 4
_PATIENCE = 12  # verification stops once so many candidates in a row have failed
_MOST_CANDIDATES = 100
_HISTOGRAMS = ("palette", "spectrum")
_AFFINE = 1e9  # a stiffness that allows no perspective


class Auto:
    """A description holds a `SearchDescription`'s arrays, and `size`: rows, columns and the reduction."""

    uses_colour = verifies = True

    def __init__(self, parameters: dict[str, Any] | None = None, backend: str = "fast") -> None:
        self.settings = SearchParameters() if parameters is None else _stored_settings(parameters)
        self._backend = backend
        self.parameters = json.loads(json.dumps(asdict(self.settings)))  # as an index will store them
        self.longest_side = self.settings.longest_side
        self.weights = scoring.WEIGHTS if self.settings.layout_side else scoring.WEIGHTS_OF_FORMAT_1

    def describe(self, picture: Picture) -> Description:
        settings, factor = self.settings, _area_factor(picture.grey.shape)
        if factor > 1:
            settings = replace(settings, max_regions=round(settings.max_regions * factor))
        found = package_of(self._backend).search_description(picture.grey, picture.colour, settings)
        arrays = {
            DESCRIPTORS: found.descriptors,
            "frames": found.frames,
            "palette": found.palette[None],
            "spectrum": found.spectrum[None],
            "size": np.array([[*picture.grey.shape, picture.reduction]]),
        }
        return arrays | ({"layout": found.layout[None]} if self.settings.layout_side else {})

    def rank(self, query: Description, collection: Collection, top: int) -> list[Ranked]:
        # Scores need the farther neighbours too. A detailed look only seeks copies, which are near.
        thorough = collection.thorough()
        direct, mirrored = self.lookups(query, (DIRECT, MIRRORED), thorough)
        similarities = [self.similarity(name, query, collection) for name in _HISTOGRAMS]
        scores = self.scores(query, direct, similarities, thorough)
        shortlist = _Shortlist(self, collection, scores)
        shortlist.verify_by_votes(query, direct, scores, _ALWAYS_VERIFIED)
        searches = [(query, mirrored)]
        if detailed := {name.removeprefix(DETAILED): query[name] for name in query if DETAILED in name}:
            searches += [(detailed, lookup) for lookup in self.lookups(detailed, _DETAILED, collection)]
        for picture, lookup in searches:
            own_scores = scoring.first_scores(
                self.votes(picture, lookup, collection), similarities, self.weights
            )
            shortlist.verify_by_votes(picture, lookup, own_scores, always=0)
        if self.settings.layout_side:
            shortlist.verify_by_layout(query)
        return shortlist.best(top)

    def rank_categories(
        self, query: Description, collection: Collection, top: int, categories: Int64s
    ) -> list[Ranked]:
        ranking = self.rank(query, collection, len(categories))
        firsts = first_of_each(categories[[ranked.image for ranked in ranking]])
        return [ranking[first] for first in firsts[:top]]

    def with_voting(self, **options: float) -> "Auto":
        raise ValueError("k and w_cat belong to si-lps and sv-lps, but this index has auto features")

    def lookups(
        self,
        picture: Description,
        budgets: Iterable[Budget],
        collection: Collection,
        more_neighbours: int = 0,
    ) -> list[Lookup]:
        """A larger picture has larger budgets."""
        factor, k = _area_factor(shape_of(picture)), self._neighbours(collection) + more_neighbours
        return looked_up(picture, [one.times(factor) for one in budgets], collection, k, self.settings)

    def scores(
        self, query: Description, lookup: Lookup, similarities: list[Float64s], collection: Collection
    ) -> Float64s:
        """Each image's score before verification."""
        votes = self.votes(query, lookup, collection, self.weights.centrality_power)
        scores = scoring.first_scores(votes, similarities, self.weights)
        best = int(scores.argmax())
        expanded = self.expanded_votes(collection.arrays_of(best), collection)
        return scores + scoring.expansion_scores(votes[best], expanded)

    def votes(
        self, picture: Description, lookup: Lookup, collection: Collection, centrality_power: int = 0
    ) -> Float64s:
        """The higher the power, the less say a region near the picture's edge has."""
        near = lookup.near
        say = scoring.centrality(lookup.frames, picture["size"][0, :2]) ** centrality_power
        adaptive_votes = package_of(self._backend).adaptive_votes
        return adaptive_votes(near.distances, near.images, near.rows, collection.counts, say)

    def expanded_votes(self, best: Description, collection: Collection) -> Float64s:
        """Query expansion: the best match's own votes, which reach views that the query misses."""
        (lookup,) = looked_up(best, [EXPANDED], collection, self._neighbours(collection), self.settings)
        return self.votes(best, lookup, collection, centrality_power=1)

    def similarity(self, name: str, query: Description, collection: Collection) -> Float64s:
        """Of each stored image's histogram to the query's."""
        return self._similarities(name, query[name], collection)[:, 0]

    def layout_similarities(self, pictures: Sequence[Description], collection: Collection) -> Float64s:
        """(stored images, pictures, direct or mirrored). Without layouts, the colour histogram has to do."""
        if not self.settings.layout_side:
            histograms = np.concatenate([picture["palette"] for picture in pictures])
            return self._similarities("palette", histograms, collection)[..., None]
        layouts = [picture["layout"][0] for picture in pictures]
        both = np.array(
            [one for layout in layouts for one in (layout, mirrored_layout(layout, self.settings))]
        )
        similarities = self._similarities("layout", both, collection, self.settings.shape_zero)
        return similarities.reshape(-1, len(pictures), 2)

    def is_promising(self, lookup: Lookup, image: int, collection: Collection) -> bool:
        """Whether the pairs that the lookup made with an image begin to agree on a map. This costs little."""
        source, rows = lookup.pairs_with(image)
        if len(source) < _PROMISING_PLACES:
            return False
        target = collection.arrays_of(image)["frames"][rows]
        agreeing = package_of(self._backend).largest_agreement(source, target)
        return min(places(source[agreeing]), places(target[agreeing])) >= _PROMISING_PLACES

    def match(self, query: Description, stored: Description, mirrored: bool | None = None) -> Verification:
        """Its pairs are rows of the two descriptions' "frames", which are in working pixels."""
        verify_match = package_of(self._backend).verify_match
        return verify_match(self._record(query), self._record(stored), self.settings, mirrored=mirrored)

    def _neighbours(self, collection: Collection) -> int:
        return scoring.NEIGHBOURS if collection.is_thorough else self.weights.listed_neighbours

    def _similarities(self, name: str, rows: Uint8s, collection: Collection, zero: float = 0) -> Float64s:
        l1_distances = package_of(self._backend).l1_distances
        measure = partial(scoring.bray_curtis_similarity, l1_distances, rows, zero=zero)
        return collection.per_image(name, measure)

    def _record(self, arrays: Description) -> SearchDescription:
        no_layout = np.empty((0, self.settings.shape_length), np.uint8)
        return SearchDescription(
            arrays[DESCRIPTORS],
            arrays["frames"],
            arrays["palette"][0],
            arrays["spectrum"][0],
            arrays["layout"][0] if self.settings.layout_side else no_layout,
            shape_of(arrays),
            arrays.get(GREY),
        )


class _Shortlist:
    """The candidates of one query that have been verified, or have failed."""

    def __init__(self, method: Auto, collection: Collection, scores: Float64s) -> None:
        self._method, self._collection, self._scores = method, collection, scores
        self._found: dict[int, Ranked] = {}

    def verify_by_votes(self, picture: Description, lookup: Lookup, scores: Float64s, always: int) -> None:
        factor = _area_factor(shape_of(picture))
        candidates = best_first(scores, round(_MOST_CANDIDATES * factor**0.5)).tolist()

        def verify(image: int) -> bool:
            is_worth_it = image in candidates[:always] or self._method.is_promising(
                lookup, image, self._collection
            )
            return is_worth_it and self._verify(picture, image, lookup.mirrored, scores[image])

        self._try_each(candidates, verify, _PATIENCE // 3 if lookup.mirrored else _PATIENCE)

    def verify_by_layout(self, query: Description) -> None:
        """Thumbnails and smooth pictures get few votes, but their layouts find their copies."""
        direct, mirrored = self._method.layout_similarities([query], self._collection)[:, 0].T
        similarity = np.maximum(direct, mirrored)
        candidates = best_first(similarity, _MOST_CANDIDATES)

        def verify(image: int) -> bool:
            return self._verify(query, image, bool(mirrored[image] > direct[image]), self._scores[image])

        self._try_each(candidates[similarity[candidates] >= SIMILAR_LAYOUTS].tolist(), verify, _PATIENCE // 3)

    def best(self, top: int) -> list[Ranked]:
        """By score, ties in image order."""
        by_score = best_first(self._scores, top).tolist()
        ranking = {
            image: Ranked(image, float(self._scores[image]), False) for image in by_score
        } | self._found
        return sorted(ranking.values(), key=lambda one: (-one.score, one.image))[:top]

    def _try_each(self, candidates: list[int], verify: Callable[[int], bool], patience: int) -> None:
        failures = 0
        for image in candidates:
            is_settled = image in self._found and self._found[image].relation in ("copy", "part")
            failures = 0 if is_settled or verify(image) else failures + 1
            if failures == patience:
                break

    def _verify(self, query: Description, image: int, mirrored: bool, score: float) -> bool:
        stored = self._collection.arrays_of(image)
        match = self._method.match(query, stored, mirrored)
        ranked = Ranked(image, float(self._scores[image]), False, len(match.pairs))
        if match.verified:
            score = float(max(score, self._scores[image])) + scoring.VERIFIED_BONUS
            found = (
                corners_of(query, stored, match),
                match.relation,
                match.mirrored,
                match.shared,
                source_shape_of(stored["size"][0]),
            )
            ranked = Ranked(image, score, True, len(match.pairs), *found)
        earlier = self._found.get(image, ranked)
        self._found[image] = min(earlier, ranked, key=lambda one: RELATIONS.index(one.relation))
        return match.verified


def shape_of(picture: Description) -> tuple[int, int]:
    """The rows and columns at which a picture was described."""
    return int(picture["size"][0, 0]), int(picture["size"][0, 1])


def source_shape_of(size: Float64s) -> tuple[int, int]:
    """From a row of "size". The shorter side of a picture that was reduced may be a few pixels off."""
    rows, columns, reduction = size.tolist()
    return round(rows * reduction), round(columns * reduction)


def corners_of(query: Description, stored: Description, match: Verification) -> Float64s:
    """The query's outer corners, clockwise from its top left, as (row, column) in the stored file."""
    assert match.homography is not None
    corners = mapped(match.homography, outline(shape_of(query)))
    if np.isnan(corners).any():  # the query reaches past the plane's horizon
        source, target = query["frames"][match.pairs[:, 0]], stored["frames"][match.pairs[:, 1]]
        affine = homography_of(mirrored_frames(source) if match.mirrored else source, target, _AFFINE)
        corners = mapped(affine, outline(shape_of(query)))
    return (corners + 0.5) * stored["size"][0, 2] - 0.5


def best_first(scores: Float64s, count: int) -> Int64s:
    """The `count` best images, ties in image order, without sorting them all."""
    least = np.partition(scores, -count)[-count] if count < len(scores) else -np.inf
    best = np.flatnonzero(scores >= least)
    return best[np.argsort(-scores[best], kind="stable")[:count]]


def _area_factor(shape: tuple[int, ...]) -> float:
    """The area that a picture covers, in pictures of the same shape at the usual working size. At least 1."""
    return max(max(shape) / DEFAULTS.longest_side, 1) ** 2


def _stored_settings(parameters: dict[str, Any]) -> SearchParameters:
    """None may be missing: today's default could differ from what the index was made with."""
    parameters = {"layout_side": 0} | parameters  # format 1 has no layouts
    if odd := parameters.keys() ^ {field.name for field in fields(SearchParameters)}:
        raise ValueError(f"these search parameters are missing or unknown: {', '.join(sorted(odd))}")
    return SearchParameters(**parameters)
