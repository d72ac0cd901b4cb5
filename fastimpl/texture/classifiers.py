"""The way in to the classifiers. Their products run on BLAS, and meet the oracle's scores to 1e-9."""

from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from fastimpl.documentation import twin_of
from fastimpl.extensions import lrc
from fastimpl.texture import crc, innc, src
from fastimpl.texture.blocks import blocks, class_means, class_starts, doubles, gram_matrix, spans
from refimpl import texture
from refimpl._common.arrays import Float64s
from refimpl._common.classifier_records import Classifier, checked_queries, checked_regularisation
from refimpl._common.vector_checks import checked_dictionary, checked_scores, filled_cells

MAX_GRAM_SIDE = 5000  # 200 MB
NEAREST = ("nnc", "nmc")


@twin_of(texture.fit_classifier)
def fit_classifier(
    examples: ArrayLike, classes: ArrayLike, method: str = "nnc", regularisation: float | None = None
) -> Classifier:
    regularisation = checked_regularisation(method, regularisation)
    atoms, classes = checked_dictionary(examples, classes)
    matrix = np.empty((0, 0))
    if method == "nmc":
        atoms, classes = class_means(atoms, classes), np.unique(classes)
    elif method == "lrc":
        atoms, classes = lrc.subspaces(atoms, classes, regularisation)
    elif method == "crc":
        matrix = crc.ridge_inverse(atoms, regularisation)
    elif method != "nnc" and len(atoms) <= MAX_GRAM_SIDE:
        matrix = gram_matrix(atoms) if method == "src" else innc.distances_between(atoms)
    return Classifier(method, regularisation, atoms, classes, matrix)


@twin_of(texture.class_scores)
def class_scores(model: Classifier, queries: ArrayLike) -> Float64s:
    queries = checked_queries(model, queries)
    cells, filled, owners = filled_cells(queries)
    scores = np.zeros((len(queries), model.n_classes))
    # Most methods hold a number for each query and each atom at once.
    holds_codes = not crc.has_large_class(model) if model.method == "crc" else model.method not in NEAREST
    width = max(cells.shape[1], model.n_classes, len(model.pool) if holds_codes else 1024)
    with np.errstate(all="ignore"):
        score = _scorer(model)
        for span in spans(len(filled), width):
            np.add.at(scores, owners[span], score(doubles(cells[filled[span]])))
    return checked_scores(scores)


def _scorer(model: Classifier) -> Callable[[Float64s], Float64s]:
    """What scores a block of queries."""
    if model.method in ("src", "crc", "innc"):
        return {"src": src.scorer, "crc": crc.scorer, "innc": innc.scorer}[model.method](model)
    return partial(lrc.scores if model.method == "lrc" else _nearest_scores, model)


def _nearest_scores(model: Classifier, queries: Float64s) -> Float64s:
    """Minus the least ‖y - x‖² = y'y - 2 (x'y - x'x / 2) in each class."""
    greatest = np.full((len(queries), model.n_classes), -np.inf)
    for span, block in blocks(model.pool, len(queries)):
        closeness = queries @ block.T
        closeness -= np.vecdot(block, block) / 2
        starts = class_starts(model.classes[span])
        present = model.classes[span][starts]
        greatest[:, present] = np.maximum(
            greatest[:, present], np.maximum.reduceat(closeness, starts, axis=1)
        )
    return -np.maximum(np.vecdot(queries, queries)[:, None] - 2 * greatest, 0)
