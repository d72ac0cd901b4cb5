"""Regularised linear discriminant analysis (Timofte and Van Gool 2012, Section 3.4)."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from refimpl._common.arrays import Array, Float64s, Int64s
from refimpl._common.checks import checked_array, checked_number
from refimpl.texture import pools
from refimpl.texture.coding import LOWEST_REGULARISATION


@dataclass(frozen=True, eq=False)
class Lda:
    """What `fit_lda` finds. Building one checks every field, so it may come from a file.

    Attributes
    ----------
    mean : (d,) float64 array
        The mean of the examples.
    directions : (k, d) float64 array
        Of unit length, the best first. One that separates nothing is all zeros.
    """

    mean: Float64s
    directions: Float64s

    def __post_init__(self) -> None:
        mean = pools.doubles(checked_array(self.mean, "mean", (1,)))
        directions = pools.doubles(checked_array(self.directions, "directions", (2,)))
        if not directions.size or directions.shape[1] != len(mean):
            raise ValueError(f"directions of shape {directions.shape} do not go with a mean of {len(mean)}")
        pools.checked_vectors(directions, "directions")
        pools.checked_vectors(mean[None], "the values of mean")
        vars(self).update(mean=mean, directions=directions)


def fit_lda(examples: ArrayLike, classes: ArrayLike, regularisation: float = 0.001) -> Lda:
    """Solve S_b v = eta (S_t + lambda I) v for the C - 1 directions that best separate C classes.

    Parameters
    ----------
    examples : (n, d) or (n, cells, d) array
        Vectors, or bags of regions, whose filled cells are then the examples.
    classes : (n,) integer array
        Numbered from 0, with no gaps. There must be at least two.
    regularisation : float
        lambda, in the units of the total scatter S_t, a sum of squared differences from the mean.

    Examples
    --------
    >>> fit_lda([[0, 0], [0, 9], [1, 0], [1, 9]], [0, 0, 1, 1]).directions
    array([[1., 0.]])
    """
    regularisation = checked_number(regularisation, "regularisation", LOWEST_REGULARISATION, 1e12)
    pool, classes = pools.pooled(examples, classes)
    sizes = np.bincount(classes)
    if len(sizes) < 2:
        raise ValueError("LDA needs at least two classes to separate, but there is one class")
    mean = pool.mean(axis=0, dtype=np.float64)
    between = np.sqrt(sizes)[:, None] * (pools.class_means(pool, classes) - mean)  # S_b = between' between
    solved = _divided_by_total_scatter(between, pool, classes, mean, regularisation)
    # Every solution lies in the span of `solved`, which leaves a problem of C by C.
    separations, mixtures = np.linalg.eigh(between @ solved.T)
    best = np.argsort(-separations, kind="stable")[: min(len(sizes) - 1, pool.shape[1])]
    directions = mixtures[:, best].T @ solved
    directions[separations[best] <= 1e-12 * separations.max()] = 0
    greatest = np.take_along_axis(directions, abs(directions).argmax(axis=1, keepdims=True), axis=1)
    return Lda(mean, _unit_length(directions * np.sign(greatest)) + 0.0)


def lda_project(lda: Lda, vectors: ArrayLike) -> Float64s:
    """Subtract the mean, project on the directions, and scale the result to unit length.

    Parameters
    ----------
    lda : Lda
    vectors : (m, d) or (m, cells, d) array

    Returns
    -------
    (m, k) or (m, cells, k) float64 array
        Empty cells stay empty.

    Examples
    --------
    >>> lda_project(Lda(np.array([1.0, 1.0]), np.eye(2)), [[4, 5]])
    array([[0.6, 0.8]])
    """
    if not isinstance(lda, Lda):
        raise TypeError(f"lda must come from fit_lda, not be a {type(lda).__name__}")
    vectors = pools.checked_vectors(vectors, "vectors", len(lda.mean))
    cells, filled = pools.filled_cells(vectors)
    projected = np.zeros((len(cells), len(lda.directions)))
    for span in pools.spans(len(filled), len(lda.mean)):
        projected[filled[span]] = _unit_length((cells[filled[span]] - lda.mean) @ lda.directions.T)
    return projected.reshape(*vectors.shape[:-1], len(lda.directions))


def _divided_by_total_scatter(
    between: Float64s, pool: Array, classes: Int64s, mean: Float64s, regularisation: float
) -> Float64s:
    """between (S_t + lambda I)^-1, through the smaller of two systems as in CRC."""
    pools.check_ridge_size(pool)
    if len(pool) > pool.shape[1]:
        scatter = sum(pools.gram_matrix((block - mean).T) for _, block in pools.blocks(pool))
        return pools.doubles(
            np.linalg.solve(pools.add_ridge(np.asarray(scatter), regularisation), between.T).T
        )
    centred = pool - mean
    members = classes[:, None] == np.arange(len(between))
    gram = pools.add_ridge(pools.gram_matrix(centred), regularisation)
    shares = members / np.sqrt(members.sum(axis=0))  # between = shares' centred
    return np.linalg.solve(gram, shares - shares.mean(axis=0)).T @ centred


def _unit_length(rows: Float64s) -> Float64s:
    lengths = np.linalg.norm(rows, axis=1, keepdims=True)
    return rows / np.where(lengths > 0, lengths, 1)
