"""The lasso, by the feature-sign search that the paper uses for SRC (Section 3.1)."""

import numpy as np
from numpy.typing import ArrayLike

from refimpl._common.arrays import Float64s
from refimpl._common.checks import checked_number
from refimpl._common.classifier_records import LOWEST_REGULARISATION
from refimpl._common.vector_checks import NOT_DOT_PRODUCTS, checked_tables

# Rounding keeps r from ever being exactly optimal. It may miss by this share of the terms that it sums.
TOLERANCE = 2e-13
# Atoms that are multiples of each other make G singular. A diagonal larger by this share keeps it solvable.
DAMPING = 1e-13


def sparse_codes(gram: ArrayLike, correlations: ArrayLike, regularisation: float = 0.05) -> Float64s:
    """Minimise ‖y - Xa‖² / 2 + lambda ‖a‖₁ for each query y, by feature-sign search (Lee et al. 2007).

    X is the dictionary, with an atom in each column. Only the dot products X'X and X'y are needed.

    Parameters
    ----------
    gram : (n, n) array
        The dot products of the atoms with each other.
    correlations : (m, n) array
        The dot products of the queries with the atoms.
    regularisation : float
        lambda, in the units of the dot products. More of it gives fewer non-zero coefficients.

    Returns
    -------
    (m, n) float64 array
        The coefficients a. Of two equal atoms, the first is used.

    Examples
    --------
    >>> sparse_codes([[1, 0], [0, 1]], [[0.75, 0.125]], 0.25)
    array([[0.5, 0. ]])
    """
    gram, correlations = checked_tables(gram, correlations, "gram", "correlations")
    regularisation = checked_number(regularisation, "regularisation", LOWEST_REGULARISATION)
    with np.errstate(all="ignore"):
        return np.reshape(
            [feature_sign_search(gram, b, regularisation) for b in correlations], correlations.shape
        )


def step_limit(atoms: int) -> int:
    """Far more steps than feature-sign search takes on any true Gram matrix."""
    return 200 + 30 * atoms


def feature_sign_search(G: Float64s, b: Float64s, lambda_: float) -> Float64s:
    """The code a of one query, from G = X'X and b = X'y.

    a is optimal when r = X'(y - Xa), each atom's correlation with the residual, is lambda sign(a) for the
    atoms in use and at most lambda in size for the others. Once those in use are right, the atom with the
    greatest |r| joins them.
    """
    a = np.zeros(len(G))
    for _ in range(step_limit(len(G))):
        signs, used = np.sign(a), a != 0
        r = b - (a[used, None] * G[used]).sum(axis=0)  # b - Ga; `@` might round equal atoms differently
        slack = TOLERANCE * (abs(b).max() + G.diagonal().max() * abs(a).sum())
        if not np.isfinite(r + slack).all():
            break
        if (abs(r - lambda_ * signs)[used] <= slack).all():
            entering = np.where(used, 0, abs(r)).argmax()
            if used[entering] or abs(r[entering]) <= lambda_ + slack:
                return a
            signs[entering], used[entering] = np.sign(r[entering]), True
        a[used] = feature_sign_step(G[np.ix_(used, used)], a[used], r[used], signs[used], lambda_)
    raise ValueError(NOT_DOT_PRODUCTS)


def feature_sign_step(G: Float64s, a: Float64s, r: Float64s, signs: Float64s, lambda_: float) -> Float64s:
    """Head for the optimum under these signs. Stop there or where a coefficient is 0, whichever is best.

    With the signs fixed the cost is quadratic, and its optimum is at a + G^-1 (r - lambda signs).
    A move by d changes the error ‖y - Xa‖² / 2 by d'(G d / 2 - r).
    """
    try:
        step = np.linalg.solve(G + DAMPING * np.diag(G.diagonal()), r - lambda_ * signs)
    except np.linalg.LinAlgError:
        raise ValueError(NOT_DOT_PRODUCTS) from None
    crossings = -a / step  # the share of the step at which each coefficient reaches 0
    stops = np.append(np.sort(crossings[(crossings > 0) & (crossings < 1)]), 1.0)[:, None]
    points = np.where(crossings == stops, 0.0, a + stops * step)
    error_changes = np.vecdot(points - a, (points - a) @ G / 2 - r)
    penalty_changes = lambda_ * (abs(points) - abs(a)).sum(axis=1)
    return points[(error_changes + penalty_changes).argmin()]
