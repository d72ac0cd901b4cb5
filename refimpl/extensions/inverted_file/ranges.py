"""Exact neighbours among some of the rows."""

import numpy as np
from numpy.typing import ArrayLike

from refimpl._common.arrays import Array, Int64s
from refimpl._common.retrieval import checked_ranges, checked_vectors, empty_neighbours
from refimpl.retrieval.neighbours import nearest_l1


def nearest_l1_within(
    queries: ArrayLike, vectors: ArrayLike, ranges: ArrayLike, k: int
) -> tuple[Array, Int64s]:
    """As `nearest_l1`, but each query sees only its own ranges of rows. Inverted lists are searched so.

    Parameters
    ----------
    queries, vectors, k
        As for `nearest_l1`.
    ranges : (q, r, 2) integer array
        For each query, r pairs (start, stop) of rows of `vectors`, in rising order and not overlapping.

    Returns
    -------
    distances, indices : (q, k) arrays
        Where a query's ranges hold fewer than `k` rows, both are filled up with -1.

    Examples
    --------
    >>> nearest_l1_within(np.uint8([[5]]), np.uint8([[9], [5], [4], [0]]), [[(0, 1), (2, 3)]], k=3)
    (array([[ 1,  4, -1]]), array([[ 2,  0, -1]]))
    """
    queries, vectors = checked_vectors(queries, vectors)
    distances, indices = empty_neighbours(queries, vectors, k)
    distances[:], indices[:] = -1, -1
    for query, own_ranges in enumerate(checked_ranges(ranges, queries, vectors)):
        rows = np.array([row for start, stop in own_ranges for row in range(start, stop)], np.int64)
        (near,), (positions,) = nearest_l1(queries[[query]], vectors[rows], k)
        distances[query, : len(near)], indices[query, : len(near)] = near, rows[positions]
    return distances, indices
