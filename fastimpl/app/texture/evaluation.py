"""Accuracy over splits of images that were described once."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

import numpy as np

from fastimpl.app.notes import note
from fastimpl.app.texture.examples import Examples
from fastimpl.app.texture.settings import Settings
from fastimpl.blas_threads import blas_thread_limit
from fastimpl.texture.blocks import gram_matrix
from fastimpl.threads import in_threads, kernel_thread_limit, thread_count
from refimpl._common.arrays import Bools, Float64s, Int64s

_BYTES_AT_ONCE = 2**28  # of descriptions, which each running trial copies


@dataclass(frozen=True)
class Evaluation:
    classes: list[str]
    accuracies: Float64s
    """The share of the tested images that each trial got right."""
    confusion: Int64s
    """Summed over the trials: a row for each true class, and a column for each answer."""

    @property
    def accuracy(self) -> float:
        return float(self.accuracies.mean())

    @property
    def spread(self) -> float:
        """The standard deviation between trials; 0 for a single one."""
        return float(self.accuracies.std(ddof=1)) if len(self.accuracies) > 1 else 0.0


def counted_once(images: Examples, originals: Int64s, is_example: Bools) -> Examples:
    """One copy of each picture, so that none is on both sides of a split. Examples come before tests."""
    images.name_copies_in_two_classes(originals)
    order = np.argsort(~is_example, kind="stable")
    pictures, firsts = np.unique(originals[order], return_index=True)
    kept = order[firsts][np.searchsorted(pictures, originals)]
    if len(copies := np.flatnonzero(kept != np.arange(len(images)))):
        copy, original = images.names[copies[0]], images.names[kept[copies[0]]]
        note(f"{len(copies):,} image(s) are copies of others, and are left out, as {copy} is of {original}")
    distinct = images.subset(np.unique(kept))
    if lost := sorted(set(images.classes) - set(distinct.classes)):
        raise ValueError(f"these classes hold only copies of other classes' pictures: {', '.join(lost)}")
    return distinct


def _in_their_own_span(images: Examples, settings: Settings, trials: int) -> Examples:
    """Shorter vectors with the same dot products, which are all that the paper's classifiers see of them.

    n vectors need only n dimensions. Finding those pays if there are enough trials.
    """
    count, dimensions = len(images), images.descriptions[0].size
    needs_entries = settings.chain.is_ridge or settings.chain.wta_hashes
    if needs_entries or trials * (dimensions - count) < 30 * count:
        return images
    vectors = settings.features.as_vectors(images.descriptions)
    if vectors.ndim > 2:  # bags of cells, which nearly always outnumber their dimensions
        return images
    squared_lengths, axes = np.linalg.eigh(gram_matrix(vectors))
    return replace(images, descriptions=axes * np.sqrt(squared_lengths.clip(0)))


def evaluate(
    images: Examples,
    splits: Iterable[Bools],
    settings: Settings,
    backend: str = "fast",
    advance: Callable[[], None] = lambda: None,
) -> Evaluation:
    """Fit on the images that each split marks, and test on the others."""

    splits = list(splits)
    images = _in_their_own_span(images, settings, len(splits))

    def truth_and_answers(split: Bools) -> Int64s:
        examples, truth = images.subset(np.flatnonzero(split)), images.class_numbers[~split]
        if examples.classes != images.classes:
            lacking = ", ".join(sorted(set(images.classes) - set(examples.classes)))
            raise ValueError(f"there are images to test but no examples of: {lacking}")
        if len(truth) == 0:
            raise ValueError("no images are left to test")
        model = settings.model(examples.classes, backend).fit(examples.descriptions, examples.class_numbers)
        answers = model.scores(images.descriptions[~split])[0].argmax(axis=1)
        advance()
        return np.array([truth, answers])

    at_once = min(thread_count(), len(splits), _BYTES_AT_ONCE // images.descriptions.nbytes)
    if at_once > 1:
        # A trial on each thread keeps the cores busier than BLAS's threads do on these small systems.
        with kernel_thread_limit(at_once), blas_thread_limit(1):
            trials = in_threads(truth_and_answers, splits)
    else:
        trials = list(map(truth_and_answers, splits))
    confusion = np.zeros((len(images.classes),) * 2, np.int64)
    np.add.at(confusion, tuple(np.hstack(trials)), 1)
    return Evaluation(
        images.classes, np.array([np.mean(truth == answers) for truth, answers in trials]), confusion
    )
