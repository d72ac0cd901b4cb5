"""The collaborative representation classifier (Timofte and Van Gool 2012, Section 2.4)."""

import numpy as np

from refimpl._common.arrays import Array, Float64s, Int64s
from refimpl._common.vector_checks import usable_ridge
from refimpl.texture.src import residuals

SHORTEST_CODE = 1e-12  # a class with no part in the code would score minus infinity


def crc(X: Float64s, classes: Int64s, Y: Float64s, lambda_: float) -> Float64s:
    """score_c(y) = -‖y - X_c a_c‖ / ‖a_c‖, where a minimises ‖y - Xa‖² + lambda ‖a‖².

    Departure: a large class would win by its number of coefficients, so ‖a_c‖ is multiplied by the root of
    the mean class size over the class's own. With the paper's classes of equal size, that is 1.
    """
    A = projection(X, lambda_) @ Y
    sizes = np.bincount(classes)
    lengths = np.array([np.linalg.norm(A[classes == c], axis=0) for c in np.unique(classes)])
    lengths *= np.sqrt(sizes.mean() / sizes)[:, None]
    return -residuals(X, classes, Y, A) / np.maximum(lengths, SHORTEST_CODE)


def projection(X: Float64s, lambda_: float) -> Array:
    """P = (X'X + lambda I)^-1 X', so that a = Py.

    If atoms outnumber dimensions we take the equal X'(XX' + lambda I)^-1: Section 2.4's "transposed data".
    Departure: a lambda so small that rounding would swallow it is raised.
    """
    d, n = X.shape
    lambda_ = usable_ridge(lambda_, (X**2).sum())
    if n <= d:
        return np.linalg.solve(X.T @ X + lambda_ * np.eye(n), X.T)
    return np.linalg.solve(X @ X.T + lambda_ * np.eye(d), X).T
