"""A fitted model with the names of its classes. The commands and `TextureClassifier` both run on this."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from fastimpl.app.texture.examples import Examples
from fastimpl.app.texture.model import Model
from fastimpl.app.texture.settings import Settings
from refimpl._common.arrays import Float32s

_BATCH_BYTES = 16 * 2**20


@dataclass(frozen=True)
class Decision:
    """Scores rank the classes for one image. They are not probabilities."""

    label: str
    score: float
    runner_up: str
    margin: float
    familiarity: float | None
    """How well the examples explain the image. Only the default classifier measures it."""
    known: bool | None


@dataclass(frozen=True)
class Recogniser:
    settings: Settings
    classes: list[str]
    model: Model

    @classmethod
    def fitted(cls, examples: Examples, settings: Settings, backend: str) -> "Recogniser":
        check_class_count(examples.classes)
        model = Model.fitted(examples.descriptions, examples.class_numbers, settings, backend)
        return cls(settings, examples.classes, model)

    def decide(self, descriptions: Float32s, backend: str) -> list[Decision]:
        scores, familiarity = self.model.scores(descriptions, self.settings, backend)
        ranking = np.argsort(-scores, axis=1, kind="stable")[:, :2]
        best, second = np.take_along_axis(scores, ranking, axis=1).T
        familiar = [None] * len(scores) if familiarity is None else familiarity.tolist()
        return [
            Decision(self.classes[first], score, self.classes[other], margin, value, self.model.knows(value))
            for (first, other), score, margin, value in zip(
                ranking.tolist(), best.tolist(), (best - second).tolist(), familiar, strict=True
            )
        ]


def check_class_count(classes: Sequence[str]) -> None:
    if len(classes) < 2:
        found = f"there is only one class, {classes[0]}" if classes else "there are none"
        raise ValueError(f"classifying needs examples of at least two classes, but {found}")


def in_batches(described: Iterable[tuple[int, Float32s]]) -> Iterator[tuple[list[int], Float32s]]:
    """Stacks (position, description) pairs: enough at a time for BLAS, and never all of them."""
    positions, descriptions = [], []
    for position, description in described:
        positions.append(position)
        descriptions.append(description)
        if len(descriptions) * description.nbytes >= _BATCH_BYTES:
            yield positions, np.stack(descriptions)
            positions, descriptions = [], []
    if positions:
        yield positions, np.stack(descriptions)
