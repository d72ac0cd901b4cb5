"""From a query's description to its matches, in one snapshot of an index."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fastimpl.app.retrieval.method import Description, Method, Ranked
from fastimpl.app.retrieval.shortlist import MIN_IMAGES, is_due, segments_of
from fastimpl.app.retrieval.spectra import Spectra
from fastimpl.app.retrieval.stored import Layout, Stored
from fastimpl.app.retrieval.windows import Searcher
from fastimpl.app.storage.catalogue import DamagedStoreError, reading
from fastimpl.app.storage.snapshot import Snapshot
from refimpl._common.arrays import Int64s


@dataclass(frozen=True)
class Match:
    """A stored image that a search found.

    Attributes
    ----------
    key : str
        The image's real path, or its name if it was added as an array.
    score : float
        Higher is better. Scores compare the matches of one query; they are not probabilities.
    category : str or None
    verified : bool or None
        Whether the two pictures' regions agree on one geometric map. None for the paper's features.
    inliers : int
        How many pairs of regions agree on that map.
    corners : four (row, column) pairs, or None
        Where the query's corners lie in the stored file, clockwise from its top left. They may lie outside.
    """

    key: str
    score: float
    category: str | None = None
    verified: bool | None = None
    inliers: int = 0
    corners: tuple[tuple[float, float], ...] | None = None


class Matcher:
    """Holds what all the queries on a snapshot share. The snapshot has at least one entry."""

    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot = snapshot
        with reading(snapshot.folder):
            self._layout = Layout(snapshot)
            self._segments = segments_of(snapshot)
            self.lacks_shortlist = is_due(snapshot, self._segments)
        # In a larger index this would outlast the search, so `ImageIndex.check` does it on request.
        if len(snapshot) < MIN_IMAGES:
            snapshot.check_rows()

    def matches(
        self, query: Description, method: Method, searcher: Searcher, top: int, exact: bool, by_category: bool
    ) -> list[Match]:
        self._check_fit(query)
        stored = Stored(self.snapshot, self._layout, [] if exact else self._segments, searcher)
        if not by_category:
            ranking = method.rank(query, stored, top)
        elif isinstance(method, Spectra):
            ranking = method.rank_categories(query, stored, top, self._categories)
        else:
            ranking = method.rank(query, stored, len(self.snapshot))
            firsts = np.unique(self._categories[[one.image for one in ranking]], return_index=True)[1]
            ranking = [ranking[first] for first in np.sort(firsts)[:top]]
        return list(map(self._match, ranking))

    @cached_property
    def _categories(self) -> Int64s:
        """Numbered in the order of their first images. An image without a category is one by itself."""
        numbers: dict[str | int, int] = {}
        names = (image if label is None else label for image, label in enumerate(self.snapshot.labels))
        return np.array([numbers.setdefault(name, len(numbers)) for name in names])

    def _check_fit(self, query: Description) -> None:
        stored = {name: (file.dtype, file.shape[1:]) for name, file in self.snapshot.opened.items()}
        if stored != {name: (array.dtype, array.shape[1:]) for name, array in query.items()}:
            raise DamagedStoreError(self.snapshot.folder, "its arrays do not fit its parameters")

    def _match(self, ranked: Ranked) -> Match:
        corners = None if ranked.corners is None else tuple(map(tuple, ranked.corners.tolist()))
        key, category = self.snapshot.keys[ranked.image], self.snapshot.labels[ranked.image]
        return Match(key, float(ranked.score), category, ranked.verified, int(ranked.inliers), corners)
