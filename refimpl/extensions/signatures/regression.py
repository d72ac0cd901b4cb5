"""Kernel ridge regression onto one-hot classes, tuned by leaving out one example at a time.

docs/methods/texture-default.md has the equations.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from refimpl._common.arrays import Float32s, Float64s, Int64s

# The first of each is the default. It wins ties, and is used when no example can be left out.
GAMMAS = (1.5, 0.1)
RIDGES = (0.1, 0.01, 1.0)


class Solution(NamedTuple):
    gamma: float
    coefficients: Float64s
    left_out: Float64s  # each example's scores from a fit to all the others
    error: float


def kernel(similarities: Float32s, gamma: float) -> Float64s:
    """k = exp(gamma (s - 1)) / gamma: a Gaussian of the distance, with slope 1 at s = 1. Eq. T11"""
    values = np.subtract(similarities, 1, dtype=np.float64)
    values *= gamma
    return np.divide(np.exp(values, out=values), gamma, out=values)


def solutions(similarities: Float32s, centres: Int64s, classes: Int64s) -> Iterator[Solution]:
    """The regression at every gamma and ridge, from each example's similarity to the centres. Eqs. T12, T13

    It runs on orthogonal features that span the centres (Nyström's). If all examples are centres, that is
    kernel ridge itself.
    """
    targets = np.equal.outer(classes, np.arange(classes.max() + 1)).astype(np.float64)
    for gamma in GAMMAS:
        values, axes = np.linalg.eigh(kernel(similarities[centres], gamma))
        # Taking the best shift can leave negative eigenvalues, and float32 similarities leave tiny ones.
        values, axes = values[values > 1e-5], axes[:, values > 1e-5]
        basis = axes / np.sqrt(values)
        features = kernel(similarities, gamma) @ basis
        if len(centres) < len(classes):
            values, axes = np.linalg.eigh(features.T @ features)
            basis, features = basis @ axes, features @ axes
        moments = features.T @ targets
        for ridge in RIDGES:
            slopes = moments / (values + ridge)[:, None]
            leverage = np.einsum("ij,ij,j->i", features, features, 1 / (values + ridge))
            left_out = targets - (targets - features @ slopes) / (1 - leverage)[:, None]
            yield Solution(gamma, basis @ slopes, left_out, left_out_error(left_out, classes))


def best_solution(similarities: Float32s, centres: Int64s, classes: Int64s) -> Solution:
    return min(solutions(similarities, centres, classes), key=lambda solution: solution.error)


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
