"""Verified matches between pictures, found with a few lookups and verifications for each."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from PIL import Image

from fastimpl.app.duplicates.entries import Entry
from fastimpl.app.duplicates.pixels import is_crop
from fastimpl.app.files.images import as_picture
from fastimpl.app.notes import collecting_notes
from fastimpl.app.retrieval.auto import Auto, best_first, shape_of
from fastimpl.app.retrieval.index import ImageIndex
from fastimpl.app.retrieval.lookups import Budget
from fastimpl.app.retrieval.method import GREY, Description
from refimpl._common.arrays import Bools, Float64s, Int64s, Uint8s
from refimpl.extensions.region_search.homography import inverse, product, whole_onto_whole
from refimpl.extensions.region_search.verification import SIMILAR_LAYOUTS

_FOR_COPIES = Budget(100, 50), Budget(50, 0, mirrored=True)
_FOR_SCENES = Budget(400, 200), Budget(50, 0, mirrored=True)
_SAME_LAYOUTS = 0.85
_NEAREST_LAYOUTS = 2
_MOST_CANDIDATES = 8
_PATIENCE = 3
_FEW_REGIONS = 100
_MOST_NEIGHBOURS = 2000


@dataclass(frozen=True)
class Link:
    """A verified match from one picture to another."""

    one: Entry
    other: Entry
    relation: str
    shared: tuple[float, float]
    homography: Float64s
    """From `one` to `other`, each taken as a single pixel, so that it holds at any size."""
    is_crop: bool = False
    """For a part: whether the larger picture carries on past its edges, with no seam."""

    def reversed(self) -> "Link":
        homography = inverse(self.homography)
        return replace(self, one=self.other, other=self.one, shared=self.shared[::-1], homography=homography)

    def between(self, one: tuple[int, int], other: tuple[int, int]) -> Float64s:
        """The map for the two pictures at these sizes."""
        into, out_of = whole_onto_whole(one, (1, 1), False), whole_onto_whole((1, 1), other, False)
        return product(out_of, product(self.homography, into))


class _Stored:
    """A stored picture. Its file is read only once a match has to be verified."""

    def __init__(self, entry: Entry, index: ImageIndex, arrays: Description) -> None:
        self.entry, self.arrays, self._index = entry, arrays, index

    @cached_property
    def grey(self) -> Uint8s | None:
        if not self.entry.has_file:
            return None
        shape = shape_of(self.arrays)
        with collecting_notes():  # describing it has given them already
            grey = as_picture(self.entry.key, max(shape), False, self._index.reading).grey
        return grey if grey.shape == shape else np.asarray(Image.fromarray(grey).resize(shape[::-1]))


@dataclass(frozen=True)
class Linker:
    """Matches pictures of `index` with the `candidates` of `other`, which may be the same index."""

    index: ImageIndex
    other: ImageIndex
    candidates: Sequence[Entry]
    """The best first."""
    scenes: bool

    def links_of(self, entries: Sequence[Entry]) -> list[Link]:
        pictures = [_stored(self.index, entry) for entry in entries]
        method, collection = _method(self.other), self.other.collection()[2]
        views = [self._as_other_sees(picture) for picture in pictures]
        layouts = method.layout_similarities([view.arrays for view in views], collection)[self._positions]
        return [
            link for at, view in enumerate(views) for link in self._search(view, layouts[:, at].max(axis=1))
        ]

    def _search(self, picture: _Stored, layouts: Float64s) -> Iterator[Link]:
        """A copy of a better picture leaves the search to that one, so many copies cost one match each."""
        is_itself = self._positions == (picture.entry.position if self.index is self.other else -1)
        layouts = np.where(is_itself, 0, layouts)
        family = np.flatnonzero(layouts >= _SAME_LAYOUTS)
        nearest = [at for at in best_first(layouts, _NEAREST_LAYOUTS) if layouts[at] >= SIMILAR_LAYOUTS]
        tried = list(dict.fromkeys([*family[:1], *nearest]))
        for at in tried:
            if link := _verified(picture, self.other, self.candidates[at], None):
                yield link
                is_better = self.index is not self.other or link.other.merit < link.one.merit
                if link.relation == "copy" and is_better:
                    return
        is_settled = is_itself | np.isin(np.arange(len(layouts)), [*family, *tried])
        yield from self._by_votes(picture, is_settled, min(2 * len(family), _MOST_NEIGHBOURS))

    def _by_votes(self, picture: _Stored, is_settled: Bools, more_neighbours: int) -> Iterator[Link]:
        method, collection = _method(self.other), self.other.collection()[2]
        has_few_regions = len(picture.arrays["frames"]) < 2 * _FEW_REGIONS
        for lookup in method.lookups(
            picture.arrays, _FOR_SCENES if self.scenes else _FOR_COPIES, collection, more_neighbours
        ):
            votes = np.where(is_settled, 0, method.votes(picture.arrays, lookup, collection)[self._positions])
            failures = 0
            for place, at in enumerate(best_first(votes, _MOST_CANDIDATES).tolist()):
                if failures == _PATIENCE or not votes[at]:
                    break
                candidate, link = self.candidates[at], None
                if (has_few_regions and not place) or method.is_promising(
                    lookup, candidate.position, collection
                ):
                    link = _verified(picture, self.other, candidate, lookup.mirrored)
                failures = 0 if link else failures + 1
                if link:
                    yield link

    def _as_other_sees(self, picture: _Stored) -> _Stored:
        """The picture described again, if the other index describes differently."""
        method = _method(self.other)
        if method.parameters == _method(self.index).parameters:
            return picture
        with collecting_notes():
            arrays = method.describe(
                as_picture(picture.entry.key, method.longest_side, True, self.index.reading)
            )
        return _Stored(picture.entry, self.index, arrays)

    @cached_property
    def _positions(self) -> Int64s:
        return np.array([entry.position for entry in self.candidates])


def link_between(index: ImageIndex, one: Entry, other: Entry) -> Link | None:
    """Verify two pictures of one index."""
    return _verified(_stored(index, one), index, other, None)


def _verified(picture: _Stored, index: ImageIndex, entry: Entry, mirrored: bool | None) -> Link | None:
    if picture.entry.digest is not None and picture.entry.digest == entry.digest:
        return Link(picture.entry, entry, "copy", (1.0, 1.0), np.eye(3))
    other = _stored(index, entry)
    if picture.grey is None and other.grey is not None:
        query = {**other.arrays, GREY: other.grey}
        link = _link(_method(index), other, query, picture, mirrored)
        return link and link.reversed()
    query = {**picture.arrays, **({} if picture.grey is None else {GREY: picture.grey})}
    return _link(_method(index), picture, query, other, mirrored)


def _link(
    method: Auto, one: _Stored, query: Description, other: _Stored, mirrored: bool | None
) -> Link | None:
    match = method.match(query, other.arrays, mirrored)
    if match.relation is None or match.homography is None:
        return None
    into, out_of = (
        whole_onto_whole((1, 1), shape_of(one.arrays), False),
        whole_onto_whole(shape_of(other.arrays), (1, 1), False),
    )
    link = Link(
        one.entry, other.entry, match.relation, match.shared, product(out_of, product(match.homography, into))
    )
    if match.relation != "part":
        return link
    inwards, outer = (link, other) if link.shared[0] >= link.shared[1] else (link.reversed(), one)
    if outer.grey is None:
        return link
    return replace(link, is_crop=is_crop(outer.grey, inwards.between((1, 1), shape_of(outer.arrays))))


def _stored(index: ImageIndex, entry: Entry) -> _Stored:
    _, snapshot, collection = index.collection()
    if snapshot.keys[entry.position : entry.position + 1] != [entry.key]:
        raise ValueError(f"{index.path}: the index changed during the search for duplicates")
    return _Stored(entry, index, collection.arrays_of(entry.position))


def _method(index: ImageIndex) -> Auto:
    method = index.collection()[0]
    assert isinstance(method, Auto)
    return method
