"""The iterative nearest neighbours classifier (Timofte and Van Gool 2012, Section 2.4)."""

import math

import numpy as np
from numpy.typing import ArrayLike

from refimpl._common.arrays import Float64s, Int64s
from refimpl._common.classifier_records import checked_regularisation
from refimpl._common.vector_checks import NOT_DISTANCES, checked_tables
from refimpl.texture.nnc import squared_distances


def innc(X: Float64s, classes: Int64s, Y: Float64s, lambda_: float) -> Float64s:
    """score_c(y) = the sum of the weights of the steps that chose an atom of class c.

    A step chooses the atom x nearest to q, which starts as y, and then pushes q away from it. The next step
    thus looks for what x failed to explain.
    """
    scores = np.zeros((classes.max() + 1, Y.shape[1]))
    for y, score in zip(Y.T, scores.T, strict=True):
        q = y.copy()
        for weight in step_weights(lambda_):
            nearest = squared_distances(X, q[:, None]).argmin()
            score[classes[nearest]] += weight
            x = X[:, nearest]
            q += lambda_ * (q - x)
    return scores


def step_weights(lambda_: float) -> Float64s:
    """lambda / (1 + lambda)^k for k = 1 to K. They add up to 1 - (1 + lambda)^-K.

    The paper gives no K. As in the program of INNC's authors, it is the least at which they reach 0.95.
    """
    steps = math.ceil(-math.log(0.05) / math.log1p(lambda_))
    return lambda_ / np.cumprod(np.full(steps, 1 + lambda_))


def iterative_neighbours(between: ArrayLike, distances: ArrayLike, regularisation: float = 0.05) -> Int64s:
    """The atoms that INNC chooses, found from distances alone.

    INNC (Timofte and Van Gool 2012, Section 2.4) takes the atom x nearest to q, pushes q away from it by
    q += lambda (q - x), and repeats. This form of it is ours, not the paper's.

    A push turns ‖q - z‖² into (1 + lambda) ‖q - z‖² - lambda ‖x - z‖², plus a term that is the same for every
    atom z. Neither that term nor a common factor changes which z is nearest. So step k need only do

        distance(z) -= lambda / (1 + lambda)^k ‖x - z‖²

    Parameters
    ----------
    between : (n, n) array
        The squared distances between the atoms.
    distances : (m, n) array
        The squared distances from the queries to the atoms.
    regularisation : float
        lambda, as a share of the distance from x. Step k = 1, 2, ... has the weight lambda / (1 + lambda)^k.

    Returns
    -------
    (m, steps) int64 array
        The atom chosen at each step, the first of equals, until the weights add up to 0.95.

    Examples
    --------
    The query 3 lies between the atoms 0 and 10, and is pushed to 6, 2, 4 and 8.

    >>> iterative_neighbours([[0, 100], [100, 0]], [[9, 49]], 1.0)
    array([[0, 1, 0, 0, 1]])
    """
    between, distances = checked_tables(between, distances, "between", "distances")
    chosen = [distances.argmin(axis=1)]
    with np.errstate(all="ignore"):
        for weight in step_weights(checked_regularisation("innc", regularisation))[:-1]:
            distances = distances - weight * between[chosen[-1]]
            chosen.append(distances.argmin(axis=1))
    if not np.isfinite(distances).all():
        raise ValueError(NOT_DISTANCES)
    return np.stack(chosen, axis=1)
