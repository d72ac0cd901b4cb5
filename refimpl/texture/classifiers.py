"""What the training-free classifiers keep of their examples (Timofte and Van Gool 2012, Section 2.4).

In the formulas, X holds the examples as columns, and c marks one class's part.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from refimpl._common.arrays import Array, Float64s, Int64s
from refimpl._common.checks import checked_array, checked_choice, checked_number
from refimpl.texture import coding, pools

METHODS = ("nnc", "nmc", "src", "crc", "innc", "lrc")
PAPER_REGULARISATIONS = {"src": 0.05, "crc": 0.001, "innc": 0.05, "lrc": 0.001}
MAX_GRAM_SIDE = 5000  # 200 MB


@dataclass(frozen=True, eq=False)
class Classifier:
    """What `fit_classifier` keeps. Building one checks every field, so it may come from a file.

    Attributes
    ----------
    method : str
    regularisation : float
        lambda; 0 for NNC and NMC.
    pool : (n, d) array
        The filled cells of the examples, grouped by class. For NMC, the class means; for LRC, the
        axes of its subspaces, shortened by the ridge. Each subspace has as many as the smallest class.
    classes : (n,) int64 array
        The class of each row of the pool.
    matrix : float64 array
        For CRC, the inverse of the smaller of X'X + lambda I and XX' + lambda I. For a pool of at most
        5,000 rows, SRC has X'X and INNC the squared distances. Otherwise its shape is (0, 0).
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
        sides = {"crc": [min(pool.shape)], "src": [0, len(pool)], "innc": [0, len(pool)]}.get(
            self.method, [0]
        )
        if matrix.dtype != np.float64 or matrix.shape not in [(side, side) for side in sides]:
            raise ValueError(
                f"a {matrix.dtype} matrix of shape {matrix.shape} does not go with {self.method} "
                f"and a pool of shape {pool.shape}"
            )
        vars(self).update(regularisation=regularisation, pool=pool, classes=classes, matrix=matrix)

    @property
    def n_classes(self) -> int:
        return int(self.classes[-1]) + 1


def fit_classifier(
    examples: ArrayLike, classes: ArrayLike, method: str = "nnc", regularisation: float | None = None
) -> Classifier:
    """Prepare labelled examples for `class_scores`.

    Parameters
    ----------
    examples : (n, d) or (n, cells, d) array
        Vectors, or bags of regions. In a bag, a cell of zeros is empty and is left out.
    classes : (n,) integer array
        Numbered from 0, with no gaps.
    method : {"nnc", "nmc", "src", "crc", "innc", "lrc"}
        Nearest neighbour, nearest mean, sparse or collaborative representation, iterative neighbours, or
        CRC's regression on one class at a time.
    regularisation : float, optional
        lambda, for vectors of unit length. The paper's is the default: 0.05 for SRC and INNC, and 0.001
        for CRC and LRC. NNC and NMC have none.

    Examples
    --------
    >>> fit_classifier([[0, 2], [4, 0], [0, 4]], [0, 1, 0], "nmc").pool
    array([[0., 3.],
           [4., 0.]])
    """
    regularisation = checked_regularisation(method, regularisation)
    pool, classes = pools.pooled(examples, classes)
    matrix: Array = np.empty((0, 0))
    if method == "nmc":
        pool, classes = pools.class_means(pool, classes), np.unique(classes)
    elif method == "crc":
        matrix = np.linalg.inv(pools.add_ridge(_smaller_gram_matrix(pool), regularisation))
    elif method == "lrc":
        pool, classes = _subspaces(pool, classes, regularisation)
    elif method != "nnc" and len(pool) <= MAX_GRAM_SIDE:
        matrix = pools.gram_matrix(pool)
        if method == "innc":
            squares = matrix.diagonal().copy()
            matrix = pools.squared_distances(matrix, squares, squares)
    return Classifier(method, regularisation, pool, classes, matrix)


def checked_regularisation(method: str, regularisation: float | None) -> float:
    """The lambda that a method runs with."""
    if checked_choice(method, "method", METHODS) not in PAPER_REGULARISATIONS:
        if regularisation is not None and checked_number(regularisation, "regularisation", 0):
            raise ValueError(f"{method} takes no regularisation; src, crc, innc and lrc do")
        return 0.0
    if regularisation is None:
        return PAPER_REGULARISATIONS[method]
    limits = coding.INNC_REGULARISATIONS if method == "innc" else (coding.LOWEST_REGULARISATION, 1e12)
    return checked_number(regularisation, "regularisation", *limits)


def _smaller_gram_matrix(pool: Array) -> Float64s:
    """X'X, or XX' when the examples outnumber the dimensions."""
    pools.check_ridge_size(pool)
    return pools.gram_matrix(pool if len(pool) <= pool.shape[1] else pool.T)


def _subspaces(pool: Array, classes: Int64s, regularisation: float) -> tuple[Float64s, Int64s]:
    """Equally many axes for each group of examples, and the class of each axis.

    More examples explain more of anything, so a large class is cut into groups the size of the smallest.
    """
    smallest = np.bincount(classes).min()
    axes, owners = [], []
    for index, span in enumerate(pools.class_spans(classes)):
        for group in np.array_split(pool[span], len(pool[span]) // smallest):
            axes.append(_ridge_axes(group, regularisation)[-smallest:])
            owners.append(index)
    return np.concatenate(axes), np.repeat(owners, len(axes[0]))


def _ridge_axes(examples: Array, regularisation: float) -> Float64s:
    """Rows R such that the ridge regression of any y on the examples leaves ‖y - Xa‖² = ‖y‖² - ‖Ry‖².

    Along an axis of XX' with eigenvalue w, the share lambda / (w + lambda) of y stays unexplained. The rows
    come in order of rising w.
    """
    eigenvalues, axes = np.linalg.eigh(_smaller_gram_matrix(examples))
    eigenvalues, ridge = eigenvalues.clip(0), max(regularisation, pools.LEAST_RIDGE * eigenvalues.sum())
    scaled = (axes * np.sqrt(eigenvalues + 2 * ridge) / (eigenvalues + ridge)).T
    return scaled @ examples if len(examples) <= examples.shape[1] else scaled * np.sqrt(eigenvalues)[:, None]
