"""Kernel ridge regression onto one-hot classes, tuned by leaving out one example at a time.

docs/methods/texture-default.md has the equations.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from refimpl._common.arrays import Float32s, Float64s, Int64s
from refimpl._common.cholesky import inverse_factor

# The first of each is the default. It wins ties, and is used when no example can be left out.
GAMMAS = (1.5, 0.1)
RIDGES = (0.1, 0.01, 1.0)


class Solution(NamedTuple):
    gamma: float
    coefficients: Float64s
    left_out: Float64s  # each example's scores from a fit to all the others
    error: float


Solver = Callable[[Float32s, Int64s, float], Iterator[Solution]]


def kernel(similarities: Float32s, gamma: float) -> Float64s:
    """k = exp(gamma (s - 1)) / gamma: a Gaussian of the distance, with slope 1 at s = 1. Eq. T11"""
    values = np.subtract(similarities, 1, dtype=np.float64)
    values *= gamma
    return np.divide(np.exp(values, out=values), gamma, out=values)


def one_hot(classes: Int64s) -> Float64s:
    return np.equal.outer(classes, np.arange(classes.max() + 1)).astype(np.float64)


def exact_solutions(similarities: Float32s, classes: Int64s, gamma: float) -> Iterator[Solution]:
    """The regression at every ridge, from the dot products of all pairs of examples. Eqs. T12, T13"""
    targets, gram = one_hot(classes), kernel(similarities, gamma)
    for ridge in RIDGES:
        factor = inverse_factor(gram + ridge * np.eye(len(gram)))
        coefficients = factor @ (factor.T @ targets)
        # Y - K A is rho A, and 1 - leverage is rho times the diagonal of (K + rho I)^-1.
        left_out = targets - coefficients / np.vecdot(factor, factor)[:, None]
        yield Solution(gamma, coefficients, left_out, left_out_error(left_out, classes))


def nystrom_solutions(similarities: Float32s, classes: Int64s, gamma: float) -> Iterator[Solution]:
    """The same from each example's similarity to the centres, which are the first examples.

    It runs on orthogonal features that span the centres (Nyström's). That costs more, but the similarities
    need not be dot products. If they are, and all examples are centres, it gives the exact solutions.
    """
    targets, count = one_hot(classes), similarities.shape[1]
    values, axes = np.linalg.eigh(kernel(similarities[:count], gamma))
    # Taking the best shift can leave negative eigenvalues, and float32 similarities leave tiny ones.
    values, axes = values[values > 1e-5], axes[:, values > 1e-5]
    basis = axes / np.sqrt(values)
    features = kernel(similarities, gamma) @ basis
    if count < len(classes):
        values, axes = np.linalg.eigh(features.T @ features)
        basis, features = basis @ axes, features @ axes
    moments = features.T @ targets
    for ridge in RIDGES:
        slopes = moments / (values + ridge)[:, None]
        leverage = np.einsum("ij,ij,j->i", features, features, 1 / (values + ridge))
        left_out = targets - (targets - features @ slopes) / (1 - leverage)[:, None]
        yield Solution(gamma, basis @ slopes, left_out, left_out_error(left_out, classes))


def best_solution(
    solver: Solver, similarities: Float32s, classes: Int64s, gamma: float | None = None
) -> Solution:
    """The solution of least error over every ridge, and over every gamma unless one is given."""
    gammas = GAMMAS if gamma is None else [gamma]
    found = (solution for one in gammas for solution in solver(similarities, classes, one))
    return min(found, key=lambda solution: solution.error)


def left_out_error(left_out: Float64s, classes: Int64s) -> float:
    """A smooth count of mistakes, with classes weighing the same. Lone examples are not counted. Eq. T14"""
    sizes, rows = np.bincount(classes)[classes], np.arange(len(classes))
    rivals = left_out.copy()
    rivals[rows, classes] = -np.inf
    margins = (left_out[rows, classes] - rivals.max(axis=1)) / (left_out.std() + 1e-9)
    return float(((1 - np.tanh(margins)) * (sizes > 1) / sizes).sum())


def size_gains(left_out: Float64s, classes: Int64s) -> Float64s:
    """A class of n examples scores its own at about exp(-b / sqrt(n)). Fit b and undo that. Eq. T15"""
    sizes = np.bincount(classes)
    own = np.bincount(classes, left_out[np.arange(len(classes)), classes]) / sizes
    x, y = (sizes[sizes > 1] - 1) ** -0.5, -np.log(own[sizes > 1].clip(0.05))
    x = x - x.sum() / max(len(x), 1)
    # The slope is b. Adding 0.01 draws it towards 1 when the classes differ too little in size to fit it.
    slope = np.clip((x @ y + 0.01) / (x @ x + 0.01), 0, 3)
    return np.exp(slope * (sizes**-0.5 - sizes.max() ** -0.5))
