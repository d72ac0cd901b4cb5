"""Products with a dictionary in float64, a block at a time. Its atoms are rows, grouped by class.

A dictionary keeps the dtype that it came in, so a large one is never copied whole.
"""

from collections.abc import Iterator

import numpy as np

from refimpl._common.arrays import Array, Float64s, Int64s
from refimpl._common.vector_checks import check_ridge_size, usable_ridge

BLOCK_VALUES = 2**23  # 64 MB of float64


def class_starts(classes: Int64s) -> Int64s:
    """Where each run of equal classes begins."""
    return np.flatnonzero(np.diff(classes, prepend=-1))


def class_spans(classes: Int64s) -> list[slice]:
    starts = class_starts(classes).tolist()
    return list(map(slice, starts, [*starts[1:], len(classes)]))


def class_means(atoms: Array, classes: Int64s) -> Float64s:
    return np.array([atoms[span].mean(axis=0, dtype=np.float64) for span in class_spans(classes)])


def spans(length: int, width: int) -> list[slice]:
    """Cut `length` rows into blocks that hold BLOCK_VALUES when they are `width` wide."""
    step = max(1, BLOCK_VALUES // width)
    return [slice(start, start + step) for start in range(0, length, step)]


def blocks(atoms: Array, width: int = 1) -> Iterator[tuple[slice, Float64s]]:
    """The atoms in float64, in blocks that stay small when multiplied by `width` vectors.

    Each block overwrites the last, since fresh memory costs more than the conversion.
    """
    buffer = None
    for span in spans(len(atoms), max(width, atoms.shape[1])):
        rows = atoms[span]
        if buffer is None or atoms.dtype == np.float64:
            buffer = doubles(rows)
        else:
            buffer[: len(rows)] = rows
        yield span, buffer[: len(rows)]


def doubles(values: Array) -> Float64s:
    return values.astype(np.float64, copy=False)


def products(vectors: Float64s, atoms: Array) -> Float64s:
    """The dot product of each vector with each atom."""
    result = np.empty((len(vectors), len(atoms)))
    for span, block in blocks(atoms):
        np.matmul(vectors, block.T, out=result[:, span])
    return result


def gram_matrix(rows: Array) -> Float64s:
    """The dot products of all pairs of rows."""
    first, *others = spans(rows.shape[1], len(rows))
    columns = doubles(rows[:, first])
    gram = columns @ columns.T
    for span in others:
        columns = doubles(rows[:, span])
        gram += columns @ columns.T
    return gram


def smaller_gram_matrix(atoms: Array) -> Float64s:
    """X'X, or XX' when the atoms outnumber the dimensions."""
    check_ridge_size(atoms)
    return gram_matrix(atoms if len(atoms) <= atoms.shape[1] else atoms.T)


def add_ridge(gram: Float64s, regularisation: float) -> Float64s:
    """Add lambda to the diagonal, in place."""
    gram.flat[:: len(gram) + 1] += usable_ridge(regularisation, gram.trace())
    return gram
