"""From a query's description to its matches, in one snapshot of an index."""

from dataclasses import dataclass

from fastimpl.app.retrieval.method import Description, Ranked
from fastimpl.app.retrieval.opened import OpenedIndex
from fastimpl.app.retrieval.searcher import Searcher


@dataclass(frozen=True)
class Match:
    """A stored image that a search found.

    Attributes
    ----------
    key : str
        The image's real path, or its name if it was added without one.
    score : float
        Higher is better. Scores compare the matches of one query; they are not probabilities.
    category : str or None
    verified : bool or None
        Whether they show the same picture, object or scene. None for the paper's features.
    inliers : int
        How many pairs of regions agree on one map between them.
    corners : four (row, column) pairs, or None
        Where the query's corners lie in the stored file, clockwise from its top left. They may lie outside.
    gone : bool
        Whether the stored file is no longer at its path.
    relation : {"copy", "part", "scene"}, or None if not verified
        The same picture, however it was resized, edited or mirrored; one is a crop of the other, or is pasted
        in it; or another shot.
    mirrored : bool
        Whether the query is a mirror image of what is stored.
    query_shared, match_shared : float, or None if not verified
        The share of the query's area that the stored picture shows too, and the reverse.
    shape : (rows, columns), or None if not verified
        Of the stored file, to within a pixel at the size at which it was described.
    """

    key: str
    score: float
    category: str | None = None
    verified: bool | None = None
    inliers: int = 0
    corners: tuple[tuple[float, float], ...] | None = None
    gone: bool = False
    relation: str | None = None
    mirrored: bool = False
    query_shared: float | None = None
    match_shared: float | None = None
    shape: tuple[int, int] | None = None


class Matcher:
    """Answers queries with one set of the options of `ImageIndex.search`."""

    def __init__(
        self,
        index: OpenedIndex,
        searcher: Searcher,
        top: int,
        *,
        exact: bool = False,
        by_category: bool = False,
        k: int | None = None,
        w_cat: float | None = None,
    ) -> None:
        voting = {name: value for name, value in {"k": k, "w_cat": w_cat}.items() if value is not None}
        self.method = index.method.with_voting(**voting) if voting else index.method
        self._index = index
        self._stored = index.collection(searcher, exact) if len(index.snapshot) else None
        self._top = top
        self._by_category = by_category

    def matches(self, query: Description) -> list[Match]:
        return list(map(self._match, self._ranking(query, self._top)))

    def matches_of_stored(self, image: int) -> list[Match]:
        """The matches of a stored image, but for itself."""
        assert self._stored
        ranking = self._ranking(self._stored.arrays_of(image), self._top + 1)
        return [self._match(ranked) for ranked in ranking if ranked.image != image][: self._top]

    def _ranking(self, query: Description, top: int) -> list[Ranked]:
        if self._stored is None:
            return []
        self._index.check_fit(query)
        if self._by_category:
            return self.method.rank_categories(query, self._stored, top, self._index.categories)
        return self.method.rank(query, self._stored, top)

    def _match(self, ranked: Ranked) -> Match:
        snapshot, image = self._index.snapshot, ranked.image
        return Match(
            key=snapshot.keys[image],
            score=float(ranked.score),
            category=snapshot.labels[image],
            verified=ranked.verified,
            inliers=int(ranked.inliers),
            corners=None if ranked.corners is None else tuple(map(tuple, ranked.corners.tolist())),
            gone=snapshot.is_gone(image),
            shape=ranked.shape,
            relation=ranked.relation,
            mirrored=ranked.mirrored,
            query_shared=ranked.shared and ranked.shared[0],
            match_shared=ranked.shared and ranked.shared[1],
        )
