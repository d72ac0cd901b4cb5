"""Examples as the rows of one pool, and products with it in float64, a block at a time.

A pool keeps the dtype that it came in, so a large one is never copied whole.
"""

from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike

from refimpl._common.arrays import Array, Float64s, Int64s
from refimpl._common.checks import checked_array

BLOCK_VALUES = 2**23  # 64 MB of float64
MAX_RIDGE_SIDE = 16_384
LEAST_RIDGE = 1e-14  # of the trace: rounding would swallow a smaller one
# Squares of products of such values, summed, are still far from overflow.
MAX_LENGTH = 1e50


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


def filled_cells(vectors: Array) -> tuple[Array, Int64s]:
    """All the cells as rows, and the numbers of the rows in use. In a bag, a cell of zeros is empty."""
    rows = vectors.reshape(-1, vectors.shape[-1])
    return rows, np.flatnonzero(rows.any(axis=1)) if vectors.ndim == 3 else np.arange(len(rows))


def pooled(examples: ArrayLike, classes: ArrayLike) -> tuple[Array, Int64s]:
    """A copy of every filled cell of every example, grouped by class, and the class of each."""
    examples = checked_vectors(examples, "examples")
    if not len(examples):
        raise ValueError("there are no examples")
    classes = np.asarray(classes)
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
    rows, filled = filled_cells(examples)
    row_classes = classes.astype(np.int64)[filled // (len(rows) // len(examples))]
    sizes = np.bincount(row_classes, minlength=len(present))
    if not sizes.all():
        raise ValueError(f"class {sizes.argmin()} has only empty cells")
    order = np.argsort(row_classes, kind="stable")
    return rows[filled[order]], row_classes[order]


def class_starts(classes: Int64s) -> Int64s:
    """Where each run of equal classes begins."""
    return np.flatnonzero(np.diff(classes, prepend=-1))


def class_spans(classes: Int64s) -> list[slice]:
    starts = class_starts(classes).tolist()
    return list(map(slice, starts, [*starts[1:], len(classes)]))


def class_means(pool: Array, classes: Int64s) -> Float64s:
    return np.array([pool[span].mean(axis=0, dtype=np.float64) for span in class_spans(classes)])


def spans(length: int, width: int) -> list[slice]:
    """Cut `length` rows into blocks that hold BLOCK_VALUES when they are `width` wide."""
    step = max(1, BLOCK_VALUES // width)
    return [slice(start, start + step) for start in range(0, length, step)]


def blocks(pool: Array, width: int = 1) -> Iterator[tuple[slice, Float64s]]:
    """The pool in float64, in blocks that stay small when multiplied by `width` vectors.

    Each block overwrites the last, since fresh memory costs more than the conversion.
    """
    buffer = None
    for span in spans(len(pool), max(width, pool.shape[1])):
        rows = pool[span]
        if buffer is None or pool.dtype == np.float64:
            buffer = doubles(rows)
        else:
            buffer[: len(rows)] = rows
        yield span, buffer[: len(rows)]


def doubles(values: Array) -> Float64s:
    return values.astype(np.float64, copy=False)


def squared_lengths(pool: Array) -> Float64s:
    return np.concatenate([np.vecdot(block, block) for _, block in blocks(pool)])


def products(vectors: Float64s, pool: Array) -> Float64s:
    """The dot product of each vector with each row of the pool."""
    result = np.empty((len(vectors), len(pool)))
    for span, block in blocks(pool):
        np.matmul(vectors, block.T, out=result[:, span])
    return result


def squared_distances(dots: Float64s, row_squares: Float64s, column_squares: Float64s) -> Float64s:
    """Turn dot products into ‖y - x‖² = y'y + x'x - 2 x'y, in place."""
    dots *= -2
    dots += column_squares
    dots += row_squares[:, None]
    return dots


def gram_matrix(rows: Array) -> Float64s:
    """The dot products of all pairs of rows."""
    first, *others = spans(rows.shape[1], len(rows))
    columns = doubles(rows[:, first])
    gram = columns @ columns.T
    for span in others:
        columns = doubles(rows[:, span])
        gram += columns @ columns.T
    return gram


def check_ridge_size(pool: Array) -> None:
    if min(pool.shape) > MAX_RIDGE_SIDE:
        raise ValueError(
            f"CRC, LRC and LDA need at most {MAX_RIDGE_SIDE:,} example cells or dimensions, "
            f"whichever is fewer, but there are {pool.shape[0]:,} and {pool.shape[1]:,}"
        )


def add_ridge(gram: Float64s, regularisation: float) -> Float64s:
    """Add lambda to the diagonal, in place."""
    gram.flat[:: len(gram) + 1] += max(regularisation, LEAST_RIDGE * gram.trace())
    return gram
