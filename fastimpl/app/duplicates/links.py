"""Verified matches between pictures, found with a few lookups and verifications for each."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from PIL import Image

from fastimpl.app.duplicates.library import Entry, Library
from fastimpl.app.duplicates.seams import ONE_PIXEL, is_crop
from fastimpl.app.duplicates.shading import Shading
from fastimpl.app.retrieval.auto import Auto, best_first, shape_of
from fastimpl.app.retrieval.lookups import Budget
from fastimpl.app.retrieval.method import GREY, Description
from refimpl._common.arrays import Bools, Float64s, Int64s, Uint8s
from refimpl.extensions.region_search.evidence import shared
from refimpl.extensions.region_search.homography import inverse, product, whole_onto_whole
from refimpl.extensions.region_search.verification import SIMILAR_LAYOUTS

_FOR_COPIES = Budget(100, 50), Budget(50, 0, mirrored=True)
_FOR_SCENES = Budget(400, 200), Budget(50, 0, mirrored=True)
_SAME_LAYOUTS = 0.85
_NEAREST_LAYOUTS = 2
_MOST_CANDIDATES = 8
_PATIENCE = 3
_FEWEST_PLACES = 6  # for a map that is worth testing on the pixels
_NEARLY_ALL = 0.95
_MOSTLY_SMOOTH = 0.5
_FEW_REGIONS = 100
_MOST_NEIGHBOURS = 2000
_NEAREST_PALETTES, _SIMILAR_PALETTES = 3, 0.5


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

    def inwards(self) -> "Link":
        """The link from the picture that shares more of itself, as a part does, to the other."""
        return self if self.shared[0] >= self.shared[1] else self.reversed()


class _Seen:
    """A picture and its description. Its file is read only once a match has to be verified."""

    def __init__(self, library: Library, entry: Entry, arrays: Description | None = None) -> None:
        self.library, self.entry = library, entry
        self.arrays = arrays or library.arrays_of(entry)
        self.shape = shape_of(self.arrays)
        self.has_few_regions = len(self.arrays["frames"]) < 2 * _FEW_REGIONS

    @cached_property
    def grey(self) -> Uint8s | None:
        if not self.entry.has_file:
            return None
        grey = self.library.picture_of(self.entry, max(self.shape)).grey
        return (
            grey if grey.shape == self.shape else np.asarray(Image.fromarray(grey).resize(self.shape[::-1]))
        )


@dataclass(frozen=True)
class Linker:
    """Matches pictures of `library` with the `candidates` of `other`, which may be the same library."""

    library: Library
    other: Library
    candidates: Sequence[Entry]
    """The best first."""
    scenes: bool

    def links_of(self, entries: Sequence[Entry]) -> list[Link]:
        """The links from these pictures, whose layouts are compared in one pass."""
        pictures = list(map(self._as_other_sees, entries))
        layouts = self.other.method.layout_similarities(
            [one.arrays for one in pictures], self.other.collection
        )
        layouts = layouts.max(axis=2)[self._positions].T
        return [
            link
            for picture, row in zip(pictures, layouts, strict=True)
            for link in self._search(picture, row)
        ]

    def _search(self, picture: _Seen, layouts: Float64s) -> Iterator[Link]:
        """A copy of a better picture leaves the search to that one, so many copies cost one match each."""
        is_within = self.library is self.other
        is_settled = self._positions == (picture.entry.position if is_within else -1)
        layouts = np.where(is_settled, 0, layouts)
        family = np.flatnonzero(layouts >= _SAME_LAYOUTS)
        nearest = [at for at in best_first(layouts, _NEAREST_LAYOUTS) if layouts[at] >= SIMILAR_LAYOUTS]
        for at in dict.fromkeys([*family[:1], *nearest]):
            is_settled[at] = True
            if link := _verified(self.other.method, picture, _Seen(self.other, self.candidates[at]), None):
                yield link
                if link.relation == "copy" and is_within and link.other.merit < link.one.merit:
                    return
        # Its own copies would fill a descriptor's list of neighbours, so that list grows with them.
        is_settled[family] = True
        yield from self._by_votes(picture, is_settled, min(2 * len(family), _MOST_NEIGHBOURS))
        yield from self._by_shading(picture, is_settled)

    def _by_votes(self, picture: _Seen, is_settled: Bools, more_neighbours: int) -> Iterator[Link]:
        method, collection = self.other.method, self.other.collection
        budgets = _FOR_SCENES if self.scenes else _FOR_COPIES
        for lookup in method.lookups(picture.arrays, budgets, collection, more_neighbours):
            votes = np.where(is_settled, 0, method.votes(picture.arrays, lookup, collection)[self._positions])
            failures = 0
            for place, at in enumerate(best_first(votes, _MOST_CANDIDATES).tolist()):
                if failures == _PATIENCE or not votes[at]:
                    break
                entry, link = self.candidates[at], None
                if (picture.has_few_regions and not place) or method.is_promising(
                    lookup, entry.position, collection
                ):
                    link = _verified(method, picture, _Seen(self.other, entry), lookup.mirrored)
                failures = 0 if link else failures + 1
                if link:
                    yield link

    def _by_shading(self, picture: _Seen, is_settled: Bools) -> Iterator[Link]:
        """Under a watermark, a smooth picture keeps only its colours and its shading."""
        method, collection = self.other.method, self.other.collection
        is_smooth = picture.has_few_regions | (collection.counts[self._positions] < 2 * _FEW_REGIONS)
        same_shape = abs(self._aspects * picture.shape[1] / picture.shape[0] - 1) < 0.02
        if not (is_possible := is_smooth & same_shape & ~is_settled).any():
            return
        palettes = method.similarity("palette", picture.arrays, collection)[self._positions] * is_possible
        for at in best_first(palettes, _NEAREST_PALETTES):
            if palettes[at] >= _SIMILAR_PALETTES:
                other = _Seen(self.other, self.candidates[at])
                if link := _verified_by_shading(picture, other, np.eye(3)):
                    yield link

    def _as_other_sees(self, entry: Entry) -> _Seen:
        """The picture is described again if the other library describes differently."""
        method = self.other.method
        if method.parameters == self.library.method.parameters:
            return _Seen(self.library, entry)
        return _Seen(
            self.library, entry, method.describe(self.library.picture_of(entry, method.longest_side, True))
        )

    @cached_property
    def _positions(self) -> Int64s:
        return np.array([entry.position for entry in self.candidates])

    @cached_property
    def _aspects(self) -> Float64s:
        return np.array([entry.shape[0] / entry.shape[1] for entry in self.candidates])


def link_between(library: Library, one: Entry, other: Entry) -> Link | None:
    """Verify two pictures of one library."""
    return _verified(library.method, _Seen(library, one), _Seen(library, other), None)


def _verified(method: Auto, one: _Seen, other: _Seen, mirrored: bool | None) -> Link | None:
    if one.entry.digest is not None and one.entry.digest == other.entry.digest:
        return Link(one.entry, other.entry, "copy", (1.0, 1.0), np.eye(3))
    if one.grey is None and other.grey is not None:
        link = _verified(method, other, one, mirrored)
        return link and link.reversed()
    match = method.match(
        one.arrays if one.grey is None else {**one.arrays, GREY: one.grey}, other.arrays, mirrored
    )
    if match.homography is None or (match.relation is None and match.places < _FEWEST_PLACES):
        return None
    from_one_pixel = product(match.homography, whole_onto_whole(ONE_PIXEL, one.shape))
    homography = product(whole_onto_whole(other.shape, ONE_PIXEL), from_one_pixel)
    if match.relation is None:
        return _verified_by_shading(one, other, homography)
    return _checked(Link(one.entry, other.entry, match.relation, match.shared, homography), one, other)


def _verified_by_shading(one: _Seen, other: _Seen, homography: Float64s) -> Link | None:
    """For a map that the regions do not bear out. One picture must lie within the other."""
    shares = shared(homography, ONE_PIXEL, ONE_PIXEL), shared(inverse(homography), ONE_PIXEL, ONE_PIXEL)
    if max(shares) < _NEARLY_ALL:
        return None
    link = Link(one.entry, other.entry, "copy" if min(shares) >= _NEARLY_ALL else "part", shares, homography)
    return _checked(link, one, other, needs_shading=True)


def _checked(link: Link, one: _Seen, other: _Seen, needs_shading: bool = False) -> Link | None:
    """The link, unless the pixels belie it. A description alone can be fooled by shared marks."""
    inner, outer = (one, other) if link.inwards() is link else (other, one)
    homography, shading = link.inwards().homography, None
    if inner.grey is not None and outer.grey is not None:
        shading = Shading(inner.grey, outer.grey, homography)
    if needs_shading and not (shading and shading.agrees()):
        return None
    # Another shot may have another sky or background, but then it shares more than a logo would.
    if shading and shading.differs() and (link.relation != "scene" or shading.smooth_share > _MOSTLY_SMOOTH):
        return None
    if link.relation != "part" or outer.grey is None:
        return link
    return replace(link, is_crop=is_crop(outer.grey, homography))
