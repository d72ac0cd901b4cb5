"""The classifiers on the compiled coders. Their matrix products exist once, in refimpl."""

from numpy.typing import ArrayLike

from fastimpl.texture.coding import iterative_neighbours, sparse_codes
from refimpl._common.arrays import Float64s
from refimpl.texture.classifiers import Classifier
from refimpl.texture.decisions import scores_with


def class_scores(model: Classifier, queries: ArrayLike) -> Float64s:
    """Score every class for every query; the greatest score wins. See `refimpl.class_scores`."""
    return scores_with(sparse_codes, iterative_neighbours, model, queries)
