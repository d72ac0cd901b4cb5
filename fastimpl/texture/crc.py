"""CRC from one stored inverse. No class's part of a query is rebuilt where dot products give its length."""

from collections.abc import Callable, Iterator

import numpy as np

from fastimpl.texture.blocks import add_ridge, blocks, class_spans, doubles, products, smaller_gram_matrix
from refimpl._common.arrays import Array, Float64s
from refimpl._common.cholesky import inverse_factor
from refimpl._common.classifier_records import Classifier
from refimpl.texture.crc import SHORTEST_CODE


def ridge_inverse(atoms: Array, regularisation: float) -> Array:
    factor = inverse_factor(add_ridge(smaller_gram_matrix(atoms), regularisation))
    return factor @ factor.T


def has_large_class(model: Classifier) -> bool:
    """Whether a class has more atoms than dimensions, so that its codes would be longer than the queries."""
    return bool(np.bincount(model.classes).max() > model.pool.shape[1])


def scorer(model: Classifier) -> Callable[[Float64s], Float64s]:
    inverse = model.matrix if model.matrix.size else ridge_inverse(model.pool, model.regularisation)
    squared_lengths = _without_codes if has_large_class(model) else _with_codes
    sizes = np.bincount(model.classes)

    def scores(queries: Float64s) -> Float64s:
        residuals, codes = np.maximum(np.transpose([*squared_lengths(model, inverse, queries)], (1, 2, 0)), 0)
        return -np.sqrt(residuals / np.maximum(codes * (sizes.mean() / sizes), SHORTEST_CODE**2))

    return scores


def _with_codes(
    model: Classifier, inverse: Float64s, queries: Float64s
) -> Iterator[tuple[Float64s, Float64s]]:
    """For each class, ‖y - X_c a_c‖² = y'y + a_c'(X_c'X_c a_c - 2 X_c'y), and ‖a_c‖²."""
    correlations, squares = products(queries, model.pool), np.vecdot(queries, queries)
    few_atoms = len(model.pool) <= model.pool.shape[1]
    codes = correlations @ inverse if few_atoms else products(queries @ inverse, model.pool)
    for span in class_spans(model.classes):
        code, atoms = codes[:, span], doubles(model.pool[span])
        change = np.vecdot(code, np.linalg.multi_dot([code, atoms, atoms.T]) - 2 * correlations[:, span])
        yield squares + change, np.vecdot(code, code)


def _without_codes(
    model: Classifier, inverse: Float64s, queries: Float64s
) -> Iterator[tuple[Float64s, Float64s]]:
    """The same from z = (XX' + lambda I)^-1 y, since X_c a_c = X_c X_c'z and ‖a_c‖² = z'X_c X_c'z."""
    z = queries @ inverse
    for span in class_spans(model.classes):
        rebuilt = sum(np.linalg.multi_dot([z, block.T, block]) for _, block in blocks(model.pool[span]))
        code_squares = np.vecdot(rebuilt, z)
        rebuilt -= queries
        yield np.vecdot(rebuilt, rebuilt), code_squares
