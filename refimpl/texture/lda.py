"""Regularised linear discriminant analysis (Timofte and Van Gool 2012, Section 3.4)."""

import numpy as np
from numpy.typing import ArrayLike

from refimpl._common.arrays import Float64s
from refimpl._common.classifier_records import Lda, checked_lda_examples, checked_lda_vectors
from refimpl._common.vector_checks import filled_cells, usable_ridge
from refimpl.texture.nmc import class_means


def fit_lda(examples: ArrayLike, classes: ArrayLike, regularisation: float = 0.001) -> Lda:
    """Solve S_b v = eta (S_t + lambda I) v for the C - 1 directions that best separate C classes.

    S_b is the scatter of the class means, each counted once for each of its examples, and S_t is the scatter
    of the examples. Timofte and Van Gool 2012, Section 3.4, which names the method and lambda only.

    Parameters
    ----------
    examples : (n, d) or (n, cells, d) array
        Vectors, or bags of regions, whose filled cells are then the examples.
    classes : (n,) integer array
        Numbered from 0, with no gaps. There must be at least two.
    regularisation : float
        lambda, in the units of the total scatter S_t, a sum of squared differences from the mean.

    Returns
    -------
    Lda

    Examples
    --------
    >>> fit_lda([[0, 0], [0, 9], [1, 0], [1, 9]], [0, 0, 1, 1]).directions
    array([[1., 0.]])
    """
    from scipy.linalg import eigh

    atoms, classes, lambda_ = checked_lda_examples(examples, classes, regularisation)
    mean = atoms.mean(axis=0, dtype=np.float64)
    # A direction outside the span of the examples separates nothing, so we work in a basis of that span.
    basis = np.linalg.qr((atoms - mean).T).Q if len(atoms) < len(mean) else np.eye(len(mean))
    X = basis.T @ (atoms - mean).T
    M = class_means(X, classes)[:, classes]  # each example replaced by the mean of its class
    S_b, S_t = M @ M.T, X @ X.T
    eta, V = eigh(S_b, S_t + usable_ridge(lambda_, S_t.trace()) * np.eye(len(X)))
    return Lda(mean, best_directions(eta, (basis @ V).T, classes.max()))


def best_directions(eta: Float64s, directions: Float64s, count: int) -> Float64s:
    """The `count` directions of greatest eta, at unit length.

    One whose eta is 0 but for rounding separates nothing, and becomes zeros. An eigenvector may have either
    sign, so we choose the one that makes its largest entry positive.
    """
    best = np.argsort(-eta, kind="stable")[: min(count, directions.shape[1])]
    separating = directions[best] * (eta[best, None] > 1e-12 * eta.max())
    largest = np.take_along_axis(separating, abs(separating).argmax(axis=1, keepdims=True), axis=1)
    return unit_length(separating * np.sign(largest)) + 0.0  # adding 0 turns -0 into 0


def lda_project(lda: Lda, vectors: ArrayLike) -> Float64s:
    """Subtract the mean, project on the directions, and scale the result to unit length.

    z = V(y - mean) / ‖V(y - mean)‖        Timofte and Van Gool 2012, Section 3.4

    Parameters
    ----------
    lda : Lda
        From `fit_lda`.
    vectors : (m, d) or (m, cells, d) array
        Vectors, or bags of regions.

    Returns
    -------
    (m, k) or (m, cells, k) float64 array
        Empty cells stay empty.

    Examples
    --------
    >>> lda_project(Lda(np.array([1.0, 1.0]), np.eye(2)), [[4, 5]])
    array([[0.6, 0.8]])
    """
    vectors = checked_lda_vectors(lda, vectors)
    cells, filled, _ = filled_cells(vectors)
    projected = np.zeros((len(cells), len(lda.directions)))
    projected[filled] = unit_length((cells[filled] - lda.mean) @ lda.directions.T)
    return projected.reshape(*vectors.shape[:-1], len(lda.directions))


def unit_length(rows: Float64s) -> Float64s:
    """Each row divided by its length. A row of zeros stays so."""
    lengths = np.linalg.norm(rows, axis=1, keepdims=True)
    return rows / np.where(lengths > 0, lengths, 1)
