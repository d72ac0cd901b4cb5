"""Looking a picture's strongest descriptors up among the stored ones, directly and in a mirror."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fastimpl.app.retrieval.method import DESCRIPTORS, Collection, Description, Neighbours
from refimpl._common.arrays import Float32s, Int64s
from refimpl.extensions.region_search.cells import mirror_order
from refimpl.extensions.region_search.frames import mirrored_frames
from refimpl.extensions.region_search.parameters import SearchParameters
from refimpl.extensions.region_search.votes import first_of_each

_MOST_PAIRS = 256


class Budget(NamedTuple):
    """How many of the strongest rows of each kind to look up."""

    upright: int
    turned: int
    mirrored: bool = False

    def times(self, factor: float) -> "Budget":
        return Budget(round(self.upright * factor), round(self.turned * factor), self.mirrored)

    def rows(self, regions: int) -> Int64s:
        return np.append(
            np.arange(min(self.upright, regions)), regions + np.arange(min(self.turned, regions))
        )


@dataclass(frozen=True)
class Lookup:
    """Some rows of a picture, and the stored rows nearest to each."""

    frames: Float32s
    mirrored: bool
    near: Neighbours

    def pairs_with(self, image: int) -> tuple[Float32s, Int64s]:
        """The closest pairs made with one stored image, as frames of the picture and rows of that one."""
        rows, ranks = np.nonzero(self.near.images == image)
        chosen = first_of_each(rows)
        chosen = chosen[np.argsort(ranks[chosen], kind="stable")[:_MOST_PAIRS]]
        rows, ranks = rows[chosen], ranks[chosen]
        return self.frames[rows], self.near.rows[rows, ranks]


def looked_up(
    picture: Description,
    budgets: Sequence[Budget],
    collection: Collection,
    k: int,
    settings: SearchParameters,
) -> list[Lookup]:
    """One `Lookup` for each budget, from a single pass over the collection.

    A mirror only reorders a descriptor's values, so the index needs no second copy to find mirror images.
    """
    descriptors, frames = [], []
    for budget in budgets:
        rows = budget.rows(len(picture["frames"]) // 2)
        some, their_frames = picture[DESCRIPTORS][rows], picture["frames"][rows]
        descriptors.append(some[:, mirror_order(settings)] if budget.mirrored else some)
        frames.append(mirrored_frames(their_frames) if budget.mirrored else their_frames)
    near = collection.nearest(np.concatenate(descriptors), k)
    stops = np.cumsum([len(rows) for rows in frames])[:-1]
    parts = zip(*(np.split(array, stops) for array in (near.distances, near.images, near.rows)), strict=True)
    return [
        Lookup(rows, budget.mirrored, Neighbours(*part))
        for rows, budget, part in zip(frames, budgets, parts, strict=True)
    ]
