"""Accuracy over splits of images that were described once."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np

from fastimpl.app.texture.examples import Examples
from fastimpl.app.texture.recogniser import Recogniser
from fastimpl.app.texture.settings import Settings
from refimpl.arrays import Counts, Flags, Floats


@dataclass(frozen=True)
class Evaluation:
    classes: list[str]
    accuracies: Floats
    """The share of the tested images that each trial got right."""
    confusion: Counts
    """Summed over the trials: a row for each true class, and a column for each answer."""

    @property
    def accuracy(self) -> float:
        return float(self.accuracies.mean())

    @property
    def spread(self) -> float:
        """The standard deviation between trials; 0 for a single one."""
        return float(self.accuracies.std(ddof=1)) if len(self.accuracies) > 1 else 0.0


def evaluate(
    images: Examples,
    splits: Iterable[Flags],
    settings: Settings,
    backend: str = "fast",
    advance: Callable[[], None] = lambda: None,
) -> Evaluation:
    """Fit on the images that each split marks, and test on the others."""
    accuracies = []
    confusion = np.zeros((len(images.classes),) * 2, np.int64)
    for split in splits:
        examples, truth = images.subset(np.flatnonzero(split)), images.class_numbers[~split]
        if examples.classes != images.classes:
            lacking = ", ".join(sorted(set(images.classes) - set(examples.classes)))
            raise ValueError(f"there are images to test but no examples of: {lacking}")
        if len(truth) == 0:
            raise ValueError("no images are left to test")
        model = Recogniser.fitted(examples, settings, backend).model
        answers = model.scores(images.descriptions[~split], settings, backend)[0].argmax(axis=1)
        accuracies.append(np.mean(answers == truth))
        np.add.at(confusion, (truth, answers), 1)
        advance()
    return Evaluation(images.classes, np.array(accuracies), confusion)
