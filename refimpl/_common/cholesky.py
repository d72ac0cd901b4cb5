"""Inverting a positive definite matrix, in half the time that a general one takes."""

import numpy as np

from refimpl._common.arrays import Array, Float64s

SMALL = 32  # rows, below which halving saves nothing


def inverse_factor(matrix: Float64s) -> Array:
    """The upper triangular W with W W' = matrix^-1. It is the inverse of the Cholesky factor."""
    factor = np.linalg.cholesky(matrix, upper=True)
    _invert_triangle(factor)
    return factor


def _invert_triangle(upper: Array) -> None:
    """In place, by halves. NumPy has no call for it, and loading SciPy takes longer than most fits."""
    if len(upper) <= SMALL:
        upper[:] = np.linalg.inv(upper)
        return
    first, second = np.s_[: len(upper) // 2], np.s_[len(upper) // 2 :]
    _invert_triangle(upper[first, first])
    _invert_triangle(upper[second, second])
    upper[first, second] = upper[first, first] @ -upper[first, second] @ upper[second, second]
