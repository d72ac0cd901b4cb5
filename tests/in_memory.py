"""Descriptions held in memory, as the plainest `Collection`."""

from collections.abc import Callable, Sequence

import numpy as np

from fastimpl.app.backends import package_of
from fastimpl.app.retrieval.method import DESCRIPTORS, Description, Neighbours
from refimpl._common.arrays import Array


class InMemory:
    is_thorough = True

    def __init__(self, descriptions: Sequence[Description], backend: str = "fast") -> None:
        self._descriptions = descriptions
        self._backend = backend
        self._descriptors = self._joined(DESCRIPTORS)
        self.counts = np.array([len(description[DESCRIPTORS]) for description in descriptions])

    def thorough(self) -> "InMemory":
        return self

    def nearest(self, descriptors: Array, k: int) -> Neighbours:
        distances, positions = package_of(self._backend).nearest_l1(descriptors, self._descriptors, k)
        images = np.repeat(np.arange(len(self.counts)), self.counts)[positions]
        return Neighbours(distances, images, positions - (np.cumsum(self.counts) - self.counts)[images])

    def per_image(self, name: str, measure: Callable[[Array], Array]) -> Array:
        return measure(self._joined(name))

    def arrays_of(self, image: int) -> Description:
        return self._descriptions[image]

    def _joined(self, name: str) -> Array:
        return np.concatenate([description[name] for description in self._descriptions])
