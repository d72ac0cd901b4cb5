"""What `fit_classifier` and `fit_lda` return, and the checks that go with them."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from refimpl._common.arrays import Array, Float64s, Int64s
from refimpl._common.checks import checked_array, checked_choice, checked_number
from refimpl._common.vector_checks import check_ridge_size, checked_dictionary, checked_vectors

METHODS = ("nnc", "nmc", "src", "crc", "innc", "lrc")
DEFAULT_REGULARISATIONS = {"src": 0.05, "crc": 0.001, "innc": 0.05, "lrc": 0.001}
LOWEST_REGULARISATION = 1e-12


@dataclass(frozen=True, eq=False)
class Classifier:
    """What `fit_classifier` keeps. Building one checks every field, so it may come from a file.

    Attributes
    ----------
    method : str
        As for `fit_classifier`.
    regularisation : float
        lambda; 0 for NNC and NMC.
    pool : (n, d) array
        The dictionary, an atom in each row: the filled cells of the examples, grouped by class. For NMC,
        the class means; for LRC, the axes of its subspaces.
    classes : (n,) int64 array
        The class of each atom.
    matrix : float64 array
        What `fastimpl` works out in advance. For CRC, the inverse of the smaller of X'X + lambda I and
        XX' + lambda I. With at most 5,000 atoms, X'X for SRC and the squared distances for INNC.
        Otherwise, and from `refimpl`, its shape is (0, 0). Either package scores either's model.

    Examples
    --------
    >>> from refimpl import fit_classifier
    >>> model = fit_classifier([[0, 2], [4, 0], [0, 4]], [0, 1, 0], "src")
    >>> model.regularisation, model.pool.tolist(), model.classes.tolist()
    (0.05, [[0, 2], [0, 4], [4, 0]], [0, 0, 1])
    """

    method: str
    regularisation: float
    pool: Array
    classes: Int64s
    matrix: Float64s

    def __post_init__(self) -> None:
        regularisation = checked_regularisation(self.method, self.regularisation)
        pool = checked_array(self.pool, "pool", (2,))
        classes = checked_array(self.classes, "classes", (1,))
        matrix = checked_array(self.matrix, "matrix", (2,))
        if not pool.size or classes.shape != (len(pool),):
            raise ValueError(
                f"a pool of shape {pool.shape} does not go with classes of shape {classes.shape}"
            )
        if classes.dtype != np.int64 or classes[0] != 0 or (np.diff(classes).view(np.uint64) > 1).any():
            raise ValueError("the classes of a pool must be int64 and rise from 0 with no gaps")
        side = {"crc": min(pool.shape), "src": len(pool), "innc": len(pool)}.get(self.method, 0)
        if matrix.dtype != np.float64 or matrix.shape not in [(0, 0), (side, side)]:
            raise ValueError(
                f"a {matrix.dtype} matrix of shape {matrix.shape} does not go with {self.method} "
                f"and a pool of shape {pool.shape}"
            )
        vars(self).update(regularisation=regularisation, pool=pool, classes=classes, matrix=matrix)

    @property
    def n_classes(self) -> int:
        return int(self.classes[-1]) + 1


@dataclass(frozen=True, eq=False)
class Lda:
    """What `fit_lda` finds. Building one checks every field, so it may come from a file.

    Attributes
    ----------
    mean : (d,) float64 array
        The mean of the examples.
    directions : (k, d) float64 array
        Of unit length, the best first. One that separates nothing is all zeros.

    Examples
    --------
    >>> from refimpl import fit_lda
    >>> lda = fit_lda([[0, 0], [0, 9], [1, 0], [1, 9]], [0, 0, 1, 1])
    >>> lda.mean.tolist(), lda.directions.round(6).tolist()
    ([0.5, 4.5], [[1.0, 0.0]])
    """

    mean: Float64s
    directions: Float64s

    def __post_init__(self) -> None:
        mean = checked_array(self.mean, "mean", (1,)).astype(np.float64, copy=False)
        directions = checked_array(self.directions, "directions", (2,)).astype(np.float64, copy=False)
        if not directions.size or directions.shape[1] != len(mean):
            raise ValueError(f"directions of shape {directions.shape} do not go with a mean of {len(mean)}")
        checked_vectors(directions, "directions")
        checked_vectors(mean[None], "the values of mean")
        vars(self).update(mean=mean, directions=directions)


def checked_regularisation(method: str, regularisation: float | None) -> float:
    """The lambda that a method runs with."""
    if checked_choice(method, "method", METHODS) not in DEFAULT_REGULARISATIONS:
        if regularisation is not None and checked_number(regularisation, "regularisation", 0):
            raise ValueError(f"{method} takes no regularisation; src, crc, innc and lrc do")
        return 0.0
    if regularisation is None:
        return DEFAULT_REGULARISATIONS[method]
    limits = (1e-4, 1e3) if method == "innc" else (LOWEST_REGULARISATION, 1e12)
    return checked_number(regularisation, "regularisation", *limits)


def checked_queries(model: Classifier, queries: ArrayLike) -> Array:
    if not isinstance(model, Classifier):
        raise TypeError(f"model must come from fit_classifier, not be a {type(model).__name__}")
    return checked_vectors(queries, "queries", model.pool.shape[1])


def checked_lda_examples(
    examples: ArrayLike, classes: ArrayLike, regularisation: float
) -> tuple[Array, Int64s, float]:
    atoms, classes = checked_dictionary(examples, classes)
    check_ridge_size(atoms)
    if not classes.any():
        raise ValueError("LDA needs at least two classes to separate, but there is one class")
    return atoms, classes, checked_number(regularisation, "regularisation", LOWEST_REGULARISATION, 1e12)


def checked_lda_vectors(lda: Lda, vectors: ArrayLike) -> Array:
    if not isinstance(lda, Lda):
        raise TypeError(f"lda must come from fit_lda, not be a {type(lda).__name__}")
    return checked_vectors(vectors, "vectors", len(lda.mean))
