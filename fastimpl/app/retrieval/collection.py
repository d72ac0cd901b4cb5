"""Descriptions held in memory, as a `Collection`."""

from collections.abc import Callable, Sequence

import numpy as np

from fastimpl.app.backends import package_of
from fastimpl.app.retrieval.method import DESCRIPTORS, Description, Neighbours
from refimpl._common.arrays import Array, Int64s


def neighbours_at(distances: Int64s, positions: Int64s, counts: Int64s) -> Neighbours:
    """A descriptor's position is its row when all images' descriptors are joined in image order."""
    stops = np.cumsum(counts)
    images = np.searchsorted(stops, positions, side="right")
    return Neighbours(distances, images, positions - (stops - counts)[images])


class InMemory:
    def __init__(self, descriptions: Sequence[Description], backend: str = "fast") -> None:
        self._descriptions = descriptions
        self._backend = backend
        self._descriptors = self._joined(DESCRIPTORS)
        self.counts = np.array([len(description[DESCRIPTORS]) for description in descriptions])

    def nearest(self, descriptors: Array, k: int) -> Neighbours:
        distances, positions = package_of(self._backend).nearest_l1(descriptors, self._descriptors, k)
        return neighbours_at(distances, positions, self.counts)

    def per_image(self, name: str, measure: Callable[[Array], Array]) -> Array:
        return measure(self._joined(name))

    def arrays_of(self, image: int) -> Description:
        return self._descriptions[image]

    def _joined(self, name: str) -> Array:
        return np.concatenate([description[name] for description in self._descriptions])
