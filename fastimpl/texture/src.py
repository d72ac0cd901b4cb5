"""SRC: the lasso's kernel on the stored Gram matrix, or on a few atoms at a time if there is none."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from fastimpl.documentation import twin_of
from fastimpl.instruction_sets import Kernel
from fastimpl.texture.blocks import class_spans, doubles, products
from fastimpl.texture.screening import Screen, not_below
from fastimpl.threads import in_chunks
from refimpl import texture
from refimpl._common.arrays import Array, Float32s, Float64s, Int64s
from refimpl._common.checks import checked_number
from refimpl._common.classifier_records import LOWEST_REGULARISATION, Classifier
from refimpl._common.vector_checks import NOT_DOT_PRODUCTS, checked_tables
from refimpl.texture.lasso import DAMPING, TOLERANCE, step_limit

if TYPE_CHECKING:
    from fastimpl.texture import _lasso
else:
    _lasso = Kernel("fastimpl.texture._lasso")

NEWCOMERS = 64  # atoms that join a query's working set in each round


@twin_of(texture.sparse_codes)
def sparse_codes(gram: ArrayLike, correlations: ArrayLike, regularisation: float = 0.05) -> Float64s:
    matrix, queries = checked_tables(gram, correlations, "gram", "correlations")
    regularisation = checked_number(regularisation, "regularisation", LOWEST_REGULARISATION)
    limits = TOLERANCE, DAMPING, matrix.diagonal().max(), step_limit(len(matrix))
    codes = np.zeros(queries.shape)

    def solve(start: int, stop: int) -> bool:
        return _lasso.sparse_codes(matrix, queries[start:stop], regularisation, *limits, codes[start:stop])

    if not all(in_chunks(solve, len(queries), 2000 + 25 * len(matrix))):
        raise ValueError(NOT_DOT_PRODUCTS)
    return codes


def scorer(model: Classifier) -> Callable[[Float64s], Float64s]:
    if model.matrix.size:
        return partial(_scores_from_gram, model)
    return partial(_scores_from_working_sets, model, Screen(model.pool))


def _scores_from_gram(model: Classifier, queries: Float64s) -> Float64s:
    """‖y - X_c a_c‖² = y'y + a_c'(X_c'X_c a_c - 2 X_c'y)"""
    correlations = products(queries, model.pool)
    codes = sparse_codes(model.matrix, correlations, model.regularisation)
    changes = [
        np.vecdot(codes[:, span], codes[:, span] @ model.matrix[span, span] - 2 * correlations[:, span])
        for span in class_spans(model.classes)
    ]
    return -np.sqrt(np.maximum(np.vecdot(queries, queries) + changes, 0)).T


def _scores_from_working_sets(model: Classifier, screen: Screen, queries: Float64s) -> Float64s:
    """Each round screens the whole dictionary once, for all the queries that are not yet solved."""
    unsolved = every = [_WorkingSet(model, query) for query in queries]
    while unsolved:
        residuals = np.array([working.residual for working in unsolved])
        errors = screen.error(np.linalg.norm(residuals, axis=1))
        rounds = zip(unsolved, screen.products(residuals), errors.tolist(), strict=True)
        unsolved = [working for working, rough, error in rounds if working.improve(rough, error)]
    return np.array([working.scores() for working in every])


class _WorkingSet:
    """One query's lasso over the atoms in use and those that correlate most with its residual.

    When no other atom correlates by more than lambda, that is the lasso over the whole dictionary.
    """

    def __init__(self, model: Classifier, query: Float64s) -> None:
        self.model, self.query, self.residual = model, query, query
        self.used, self.code = np.empty(0, np.int64), np.empty(0)
        self.objective = query @ query / 2

    def newcomers(self, rough: Float32s, error: float) -> Int64s:
        """Some of the unused atoms whose correlation with the residual passes lambda, if any does."""
        strengths: Array = abs(rough)
        strengths[self.used] = 0
        candidates = not_below(strengths, self.model.regularisation - error)
        strengths = strengths[candidates]
        # The rough values will do while one of them is surely over lambda.
        if not strengths.max(initial=0) > self.model.regularisation + error:
            strengths = abs(self.model.pool[candidates] @ self.residual)
        weakest = np.partition(strengths, -NEWCOMERS)[-NEWCOMERS] if len(strengths) > NEWCOMERS else 0
        return candidates[(strengths >= weakest) & (strengths > self.model.regularisation)][: 2 * NEWCOMERS]

    def improve(self, rough: Float32s, error: float) -> bool:
        """One round, given the rough correlations with the residual. Returns whether it gained anything."""
        working = np.sort(np.append(self.used, self.newcomers(rough, error)))
        if len(working) == len(self.used):
            return False
        atoms = doubles(self.model.pool[working])
        (code,) = sparse_codes(atoms @ atoms.T, [atoms @ self.query], self.model.regularisation)
        self.used, self.code, self.residual = working[code != 0], code[code != 0], self.query - code @ atoms
        before = self.objective
        self.objective = self.residual @ self.residual / 2 + self.model.regularisation * abs(code).sum()
        return bool(self.objective < before)

    def scores(self) -> Float64s:
        by_class = (self.model.classes[self.used] == np.arange(self.model.n_classes)[:, None]) * self.code
        return -np.linalg.norm(self.query - by_class @ self.model.pool[self.used], axis=1)
