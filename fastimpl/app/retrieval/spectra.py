"""The search of Bosilj et al. 2016: local pattern spectra of MSERs, and the vote of Eq. 5."""

from dataclasses import asdict, fields
from typing import Any

import numpy as np

from fastimpl.app.backends import package_of
from fastimpl.app.files.images import Picture
from fastimpl.app.retrieval.method import DESCRIPTORS, Collection, Description, Ranked
from refimpl._common.arrays import Float64s, Int64s
from refimpl._common.checks import checked_integer, checked_number
from refimpl._common.lps_settings import BYTES_PER_UNIT, LpsSettings, spectra_as_bytes
from refimpl._common.retrieval import MAX_W_CAT
from refimpl.retrieval.votes import vote_scores

MOST_NEIGHBOURS = 1000

_REGIONS = {
    "delta": 10,
    "min_area": 50,
    "max_area": 0.2,
    "max_variation": 0.45,
    "min_diversity": 0.2,
    "connectivity": 1,
}


def paper_parameters(features: str) -> dict[str, Any]:
    """Table 3, for "si-lps" or "sv-lps"."""
    settings = LpsSettings() if features == "si-lps" else LpsSettings(reference_scale=None)
    return {"longest_side": 640, "regions": _REGIONS, "spectra": asdict(settings), "k": 7, "w_cat": 0.5}


class Spectra:
    uses_colour = verifies = False

    def __init__(self, parameters: dict[str, Any], backend: str = "fast") -> None:
        self.parameters = parameters
        self.longest_side = checked_integer(parameters["longest_side"], "longest_side", 1)
        self._backend = backend
        self._regions = {name: parameters["regions"][name] for name in _REGIONS}
        self._settings = LpsSettings(
            **{one.name: parameters["spectra"][one.name] for one in fields(LpsSettings)}
        )
        self._k = checked_integer(parameters["k"], "k", 1, MOST_NEIGHBOURS)
        self._w_cat = checked_number(parameters["w_cat"], "w_cat", 0, MAX_W_CAT)
        package_of(backend).mser(np.zeros((1, 1), np.uint8), **self._regions)  # which checks them

    def describe(self, picture: Picture) -> Description:
        impl = package_of(self._backend)
        spectra = impl.region_spectra(impl.mser(picture.grey, **self._regions), self._settings)
        return {DESCRIPTORS: spectra_as_bytes(spectra)}

    def rank(self, query: Description, collection: Collection, top: int) -> list[Ranked]:
        (scores,) = self._scores(query, collection, np.arange(len(collection.counts)))
        return [Ranked(image, float(scores[image])) for image in _best_first(scores)[:top].tolist()]

    def rank_categories(
        self, query: Description, collection: Collection, top: int, categories: Int64s
    ) -> list[Ranked]:
        """The images of a category vote as one. It is shown by its own best image."""
        by_image, scores = self._scores(query, collection, np.arange(len(categories)), categories)
        order = _best_first(by_image)
        best_images = order[np.unique(categories[order], return_index=True)[1]]
        return [Ranked(int(best_images[one]), float(scores[one])) for one in _best_first(scores)[:top]]

    def with_voting(self, **options: float) -> "Spectra":
        return Spectra(self.parameters | options, self._backend)

    def _scores(self, query: Description, collection: Collection, *groupings: Int64s) -> list[Float64s]:
        """Eq. 5 for each way of grouping the images."""
        near = collection.thorough().nearest(query[DESCRIPTORS], self._k)
        return [
            vote_scores(
                near.distances / BYTES_PER_UNIT,
                groups[near.images],
                np.bincount(groups, collection.counts).astype(np.int64),
                self._w_cat,
            )
            for groups in groupings
        ]


def _best_first(scores: Float64s) -> Int64s:
    return np.argsort(-scores, kind="stable")
