"""The one factorisation behind the whitening and the regression."""

import numpy as np

from refimpl._common.arrays import Float64s

SMALL = 48  # rows, below which halving saves nothing


def inverse_factor(matrix: Float64s) -> Float64s:
    """The upper triangular W with W W' = matrix^-1, for a positive definite matrix.

    It is the inverse of the Cholesky factor. NumPy cannot invert a triangle as such, and loading SciPy takes
    longer than most fits. Working by halves turns nearly all of the work into matrix products.
    """
    if len(matrix) <= SMALL:
        return np.linalg.inv(np.linalg.cholesky(matrix, upper=True))
    first, second = np.s_[: len(matrix) // 2], np.s_[len(matrix) // 2 :]
    factor = np.zeros_like(matrix)
    factor[first, first] = inverse_factor(matrix[first, first])
    shared = factor[first, first].T @ matrix[first, second]
    factor[second, second] = inverse_factor(matrix[second, second] - shared.T @ shared)
    factor[first, second] = -factor[first, first] @ shared @ factor[second, second]
    return factor
