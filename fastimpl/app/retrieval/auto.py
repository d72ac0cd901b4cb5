"""The default search: region patches and two histograms choose candidates, and geometry verifies them."""

import json
from dataclasses import asdict, fields
from functools import partial
from typing import Any

import numpy as np

from fastimpl.app.backends import package_of
from fastimpl.app.files.images import Picture
from fastimpl.app.retrieval.method import DESCRIPTORS, Collection, Description, Ranked
from refimpl._common.arrays import Float64s, Int64s
from refimpl.extensions.region_search import scoring
from refimpl.extensions.region_search.description import SearchDescription
from refimpl.extensions.region_search.homography import mapped
from refimpl.extensions.region_search.parameters import SearchParameters
from refimpl.extensions.region_search.verification import Verification, homography_of
from refimpl.extensions.region_search.votes import adaptive_votes

_WHOLE = ("palette", "spectrum")
_AFFINE = 1e9  # a stiffness that allows no perspective


class Auto:
    """A description holds a `SearchDescription`'s arrays, and `size`: rows, columns and the reduction."""

    def __init__(self, parameters: dict[str, Any] | None = None, backend: str = "fast") -> None:
        self._settings = SearchParameters() if parameters is None else _stored_settings(parameters)
        self._backend = backend
        self.parameters = json.loads(json.dumps(asdict(self._settings)))  # as an index will store them
        self.longest_side = self._settings.longest_side

    def describe(self, picture: Picture) -> Description:
        found = package_of(self._backend).search_description(picture.grey, picture.colour, self._settings)
        return {
            DESCRIPTORS: found.descriptors,
            "frames": found.frames,
            "palette": found.palette[None],
            "spectrum": found.spectrum[None],
            "size": np.array([[*picture.grey.shape, picture.reduction]]),
        }

    def rank(self, query: Description, collection: Collection, top: int) -> list[Ranked]:
        scores = self.scores(query, collection)
        ranking = []
        failures = 0
        for place, image in enumerate(_best_first(scores, max(top, scoring.MOST_CANDIDATES)).tolist()):
            ranked = Ranked(image, float(scores[image]), verified=False)
            if failures < scoring.PATIENCE and place < scoring.MOST_CANDIDATES:
                ranked = self._verified(ranked, query, collection.arrays_of(image))
                failures = 0 if ranked.verified else failures + 1
            ranking.append(ranked)
        return sorted(ranking, key=lambda one: (-one.score, one.image))[:top]

    def scores(self, query: Description, collection: Collection) -> Float64s:
        """Each image's score before verification."""
        votes = self.votes(query, collection)
        scores = scoring.first_scores(votes, *(self.similarity(name, query, collection) for name in _WHOLE))
        best = int(scores.argmax())
        expanded = self.expanded_votes(collection.arrays_of(best), collection)
        return scores + scoring.expansion_scores(votes[best], expanded)

    def votes(self, query: Description, collection: Collection) -> Float64s:
        near = collection.nearest(query[DESCRIPTORS], scoring.NEIGHBOURS)
        say = scoring.centrality(query["frames"], query["size"][0, :2])
        return adaptive_votes(near.distances, near.images, near.rows, collection.counts, say)

    def similarity(self, name: str, query: Description, collection: Collection) -> Float64s:
        l1_distances = package_of(self._backend).l1_distances
        return collection.per_image(
            name, partial(scoring.bray_curtis_similarity, l1_distances, query[name][0])
        )

    def expanded_votes(self, best: Description, collection: Collection) -> Float64s:
        """The votes of the best match's strongest upright rows, which reach views that the query misses."""
        rows = min(len(best["frames"]) // 2, scoring.EXPANDED_REGIONS)
        return self.votes(
            {**best, **{name: best[name][:rows] for name in (DESCRIPTORS, "frames")}}, collection
        )

    def match(self, query: Description, stored: Description) -> Verification:
        """Its pairs are rows of the two descriptions' "frames", which are in working pixels."""
        return package_of(self._backend).verify_match(_record(query), _record(stored), self._settings)

    def _verified(self, ranked: Ranked, query: Description, stored: Description) -> Ranked:
        match = self.match(query, stored)
        if not match.verified:
            return Ranked(ranked.image, ranked.score, False, len(match.pairs))
        score = ranked.score + scoring.VERIFIED_BONUS
        return Ranked(ranked.image, score, True, len(match.pairs), corners_of(query, stored, match))


def corners_of(query: Description, stored: Description, match: Verification) -> Float64s:
    """The query's outer corners, clockwise from its top left, as (row, column) in the stored file."""
    assert match.homography is not None
    outline = np.array([[0, 0], [0, 1], [1, 1], [1, 0]]) * query["size"][0, :2] - 0.5
    corners = mapped(match.homography, outline)
    if np.isnan(corners).any():  # the query reaches past the plane's horizon
        frames = query["frames"][match.pairs[:, 0]], stored["frames"][match.pairs[:, 1]]
        corners = mapped(homography_of(*frames, _AFFINE), outline)
    return (corners + 0.5) * stored["size"][0, 2] - 0.5


def _stored_settings(parameters: dict[str, Any]) -> SearchParameters:
    """None may be missing: today's default could differ from what the index was made with."""
    if odd := parameters.keys() ^ {field.name for field in fields(SearchParameters)}:
        raise ValueError(f"these search parameters are missing or unknown: {', '.join(sorted(odd))}")
    return SearchParameters(**parameters)


def _record(description: Description) -> SearchDescription:
    return SearchDescription(
        description[DESCRIPTORS], description["frames"], *(description[name][0] for name in _WHOLE)
    )


def _best_first(scores: Float64s, count: int) -> Int64s:
    """The `count` best images, ties in image order, without sorting them all."""
    least = np.partition(scores, -count)[-count] if count < len(scores) else -np.inf
    best = np.flatnonzero(scores >= least)
    return best[np.argsort(-scores[best], kind="stable")[:count]]
