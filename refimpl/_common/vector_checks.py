"""Input checks for the classifiers and LDA."""

import numpy as np
from numpy.typing import ArrayLike

from refimpl._common.arrays import Array, Float64s, Int64s
from refimpl._common.checks import checked_array, unmasked

MAX_RIDGE_SIDE = 16_384
# Squares of products of such values, summed, are still far from overflow.
MAX_LENGTH = 1e50
NOT_DOT_PRODUCTS = "gram and correlations hold NaN or infinity, or are not dot products of the same examples"
NOT_DISTANCES = "between or distances holds NaN or infinity"


def checked_vectors(values: ArrayLike, name: str, dimensions: int | None = None) -> Array:
    """Vectors (n, d), or bags of them (n, cells, d)."""
    vectors = checked_array(values, name, (2, 3))
    if 0 in vectors.shape[1:]:
        raise ValueError(f"{name} must have at least one cell and one dimension, not shape {vectors.shape}")
    if dimensions not in (None, vectors.shape[-1]):
        raise ValueError(f"{name} have {vectors.shape[-1]} dimensions, but the examples have {dimensions}")
    if vectors.dtype == np.float64 and not np.vdot(vectors, vectors) < MAX_LENGTH**2:
        raise ValueError(f"{name} are too large: their joint length must be under {MAX_LENGTH:g}")
    return vectors


def filled_cells(vectors: Array) -> tuple[Array, Int64s, Int64s]:
    """All the cells as rows, the rows in use, and the bag of each. In a bag, a cell of zeros is empty."""
    rows = vectors.reshape(-1, vectors.shape[-1])
    filled = np.flatnonzero(rows.any(axis=1)) if vectors.ndim == 3 else np.arange(len(rows))
    return rows, filled, filled // (vectors.shape[1] if vectors.ndim == 3 else 1)


def checked_dictionary(examples: ArrayLike, classes: ArrayLike) -> tuple[Array, Int64s]:
    """The atoms, which are copies of the examples' filled cells grouped by class, and the class of each."""
    examples = checked_vectors(examples, "examples")
    if not len(examples):
        raise ValueError("there are no examples")
    classes = unmasked(classes, "classes")
    if classes.dtype.kind not in "iu":
        raise TypeError(f"classes must be whole numbers from 0, not {classes.dtype}")
    if classes.shape != (len(examples),):
        raise ValueError(f"classes has shape {classes.shape}, but there are {len(examples)} examples")
    present = np.unique(classes)
    if present[0] != 0 or present[-1] != len(present) - 1:
        raise ValueError(
            f"classes must be numbered from 0 with no gaps, but {len(present)} of them "
            f"run from {present[0]} to {present[-1]}"
        )
    rows, filled, owners = filled_cells(examples)
    row_classes = classes.astype(np.int64)[owners]
    sizes = np.bincount(row_classes, minlength=len(present))
    if not sizes.all():
        raise ValueError(f"class {sizes.argmin()} has only empty cells")
    order = np.argsort(row_classes, kind="stable")
    return rows[filled[order]], row_classes[order]


def check_ridge_size(atoms: Array) -> None:
    if min(atoms.shape) > MAX_RIDGE_SIDE:
        raise ValueError(
            f"CRC, LRC and LDA need at most {MAX_RIDGE_SIDE:,} example cells or dimensions, "
            f"whichever is fewer, but there are {atoms.shape[0]:,} and {atoms.shape[1]:,}"
        )


def checked_tables(square: ArrayLike, rows: ArrayLike, *names: str) -> tuple[Float64s, Float64s]:
    """Shapes and types. Reading every value can cost more than the coding, so the loops check those."""
    square, rows = unmasked(square, names[0]), unmasked(rows, names[1])
    if rows.ndim != 2 or square.shape != (rows.shape[1],) * 2 or not square.size:
        raise ValueError(
            f"{names[0]} must be (n, n) and {names[1]} (m, n) with n > 0, not {square.shape} and {rows.shape}"
        )
    for table, name in zip((square, rows), names, strict=True):
        checked_array(table[:0], name, (2,))
    return np.require(square, np.float64, ["C", "A"]), np.require(rows, np.float64, ["C", "A"])


def checked_scores(scores: Float64s) -> Float64s:
    if not np.isfinite(scores).all():
        raise ValueError("the scores overflow: the model holds values that fit_classifier does not give")
    return scores


def usable_ridge(lambda_: float, trace: float) -> float:
    """lambda, raised if rounding would swallow it when it is added to a matrix with this trace."""
    return max(lambda_, 1e-14 * trace)
