"""A query as a mixture of a few examples: the lasso of SRC, and iterative nearest neighbours.

Neither needs the vectors: the lasso works on their dot products, and INNC on their squared distances.
"""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from refimpl._common.arrays import Float64s, Int64s
from refimpl._common.checks import checked_array, checked_number

# The lasso is solved to this share of the size of the terms in its gradient, some 1,000 roundings.
TOLERANCE = 2e-13
# Enlarging the diagonal by this share lets collinear examples be active together for one step.
DAMPING = 1e-13
UNSPENT_WEIGHT = 0.05
LOWEST_REGULARISATION = 1e-12
INNC_REGULARISATIONS = (1e-4, 1e3)
NOT_DOT_PRODUCTS = "gram and correlations hold NaN or infinity, or are not dot products of the same examples"
NOT_DISTANCES = "between or distances holds NaN or infinity"


def sparse_codes(gram: ArrayLike, correlations: ArrayLike, regularisation: float = 0.05) -> Float64s:
    """Minimise ‖y - Xa‖² / 2 + lambda ‖a‖₁ for each query y, by feature-sign search (Lee et al. 2007).

    Parameters
    ----------
    gram : (n, n) array
        The dot products of the examples with each other.
    correlations : (m, n) array
        The dot products of the queries with the examples.
    regularisation : float
        lambda, in the units of the dot products. More of it gives fewer non-zero coefficients.

    Returns
    -------
    (m, n) float64 array
        The coefficients a. Of two equal examples, the first is used.

    Examples
    --------
    >>> sparse_codes([[1, 0], [0, 1]], [[0.75, 0.125]], 0.25)
    array([[0.5, 0. ]])
    """
    gram, correlations = checked_tables(gram, correlations, "gram", "correlations")
    regularisation = checked_number(regularisation, "regularisation", LOWEST_REGULARISATION)
    codes = np.zeros(correlations.shape)
    with np.errstate(all="ignore"):
        for code, correlation in zip(codes, correlations, strict=True):
            code[:] = _feature_sign_search(gram, correlation, regularisation)
    return codes


def iterative_neighbours(between: ArrayLike, distances: ArrayLike, regularisation: float = 0.05) -> Int64s:
    """Find the example x nearest to q, push q away from it by q += lambda (q - x), and repeat.

    Parameters
    ----------
    between : (n, n) array
        The squared distances between the examples.
    distances : (m, n) array
        The squared distances from the queries to the examples.
    regularisation : float
        lambda, as a share of the distance from x. Step k = 1, 2, ... has the weight lambda / (1 + lambda)^k.

    Returns
    -------
    (m, steps) int64 array
        The example chosen at each step, the first of equals, until the weights add up to 0.95.

    Examples
    --------
    The query 3 lies between the examples 0 and 10, and is pushed to 6, 2, 4 and 8.

    >>> iterative_neighbours([[0, 100], [100, 0]], [[9, 49]], 1.0)
    array([[0, 1, 0, 0, 1]])
    """
    between, distances = checked_tables(between, distances, "between", "distances")
    return neighbours_by_rows(between.__getitem__, distances, step_weights(regularisation))


def step_weights(regularisation: float) -> Float64s:
    """lambda / (1 + lambda)^k for k = 1..K, where K = ceil(-ln 0.05 / ln(1 + lambda))."""
    regularisation = checked_number(regularisation, "regularisation", *INNC_REGULARISATIONS)
    steps = math.ceil(-math.log(UNSPENT_WEIGHT) / math.log1p(regularisation))
    return regularisation / np.cumprod(np.full(steps, 1 + regularisation))


def neighbours_by_rows(
    distances_from: Callable[[Int64s], Float64s], distances: Float64s, weights: Float64s
) -> Int64s:
    """INNC's loop, without the vectors.

    Pushing q away from x turns ‖q - z‖² into (1 + lambda) ‖q - z‖² - lambda ‖x - z‖² plus a term that is the
    same for all z. That term and the growth by 1 + lambda change no choice, and are left out.
    """
    chosen = np.empty((len(distances), len(weights)), np.int64)
    chosen[:, 0] = distances.argmin(axis=1)
    with np.errstate(all="ignore"):
        for step, weight in enumerate(weights[:-1]):
            distances = distances - weight * distances_from(chosen[:, step])
            chosen[:, step + 1] = distances.argmin(axis=1)
    if not np.isfinite(distances).all():
        raise ValueError(NOT_DISTANCES)
    return chosen


def checked_tables(square: ArrayLike, rows: ArrayLike, *names: str) -> tuple[Float64s, Float64s]:
    """Shapes and types. Reading every value can cost more than the coding, so the loops check those."""
    square, rows = np.asarray(square), np.asarray(rows)
    if rows.ndim != 2 or square.shape != (rows.shape[1],) * 2 or not square.size:
        raise ValueError(
            f"{names[0]} must be (n, n) and {names[1]} (m, n) with n > 0, not {square.shape} and {rows.shape}"
        )
    for table, name in zip((square, rows), names, strict=True):
        checked_array(table[:0], name, (2,))
    return np.require(square, np.float64, ["C", "A"]), np.require(rows, np.float64, ["C", "A"])


def step_limit(examples: int) -> int:
    """Far more steps than feature-sign search takes on any true Gram matrix."""
    return 200 + 30 * examples


def _feature_sign_search(gram: Float64s, correlation: Float64s, regularisation: float) -> Float64s:
    code = np.zeros(len(gram))
    for _ in range(step_limit(len(gram))):
        signs = np.sign(code)
        # The pull is minus the gradient of the squared error. Row by row, equal examples get equal pulls.
        pull = correlation - (code[signs != 0, None] * gram[signs != 0]).sum(axis=0)
        slack = TOLERANCE * (abs(correlation).max() + gram.diagonal().max() * abs(code).sum())
        if not np.isfinite(pull + slack).all():
            break
        if (abs(pull - regularisation * signs)[signs != 0] <= slack).all():
            entering = np.where(signs == 0, abs(pull), 0).argmax()
            if signs[entering] or abs(pull[entering]) <= regularisation + slack:
                return code
            signs[entering] = np.sign(pull[entering])
        active = np.flatnonzero(signs)
        code[active] = _feature_sign_step(
            gram[np.ix_(active, active)], code[active], pull[active], signs[active], regularisation
        )
    raise ValueError(NOT_DOT_PRODUCTS)


def _feature_sign_step(
    gram: Float64s, code: Float64s, pull: Float64s, signs: Float64s, regularisation: float
) -> Float64s:
    """Head for the optimum under these signs. Stop there or where a coefficient is 0, whichever is best."""
    try:
        step = np.linalg.solve(gram + DAMPING * np.diag(gram.diagonal()), pull - regularisation * signs)
    except np.linalg.LinAlgError:
        raise ValueError(NOT_DOT_PRODUCTS) from None
    crossings = -code / step
    stops = np.append(np.sort(crossings[(crossings > 0) & (crossings < 1)]), 1.0)[:, None]
    points = np.where(crossings == stops, 0.0, code + stops * step)
    moves = points - code
    changes = np.vecdot(moves, moves @ gram / 2 - pull) + regularisation * (abs(points) - abs(code)).sum(
        axis=1
    )
    return points[changes.argmin()]
