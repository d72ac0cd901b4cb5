"""The sparse representation classifier (Timofte and Van Gool 2012, Section 2.4)."""

import numpy as np

from refimpl._common.arrays import Float64s, Int64s
from refimpl.texture.lasso import sparse_codes


def src(X: Float64s, classes: Int64s, Y: Float64s, lambda_: float) -> Float64s:
    """score_c(y) = -‖y - X_c a_c‖, where a minimises ‖y - Xa‖² / 2 + lambda ‖a‖₁."""
    A = sparse_codes(X.T @ X, Y.T @ X, lambda_).T
    return -residuals(X, classes, Y, A)


def residuals(X: Float64s, classes: Int64s, Y: Float64s, A: Float64s) -> Float64s:
    """‖y - X_c a_c‖: how much of each query is left when one class's part of its code rebuilds it."""
    return np.array(
        [np.linalg.norm(Y - X[:, classes == c] @ A[classes == c], axis=0) for c in np.unique(classes)]
    )
