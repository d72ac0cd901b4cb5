"""Exact neighbours under the L1 distance."""

import numpy as np
from numpy.typing import ArrayLike

from refimpl._common.arrays import Array, Int64s
from refimpl._common.retrieval import checked_vectors, distance_dtype, empty_neighbours


def l1_distances(queries: ArrayLike, vectors: ArrayLike) -> Array:
    """The L1 distance from every query to every vector.

    L1(d, q) = sum over i of |d_i - q_i|        the distance of Bosilj et al. 2016, Eq. 5

    Parameters
    ----------
    queries, vectors : (q, length) and (n, length) arrays
        Two uint8 arrays are compared exactly. Anything else is rounded to float32, and each distance is
        summed in float32 from the first value to the last.

    Returns
    -------
    (q, n) array : int64 for uint8 input, otherwise float32

    Examples
    --------
    >>> l1_distances(np.uint8([[0, 0]]), np.uint8([[3, 4], [1, 0]]))
    array([[7, 1]])
    """
    queries, vectors = checked_vectors(queries, vectors)
    distances = np.empty((len(queries), len(vectors)), distance_dtype(queries))
    for number, query in enumerate(queries):
        distances[number] = _distances_from(query, vectors)
    return distances


def nearest_l1(queries: ArrayLike, vectors: ArrayLike, k: int) -> tuple[Array, Int64s]:
    """The `k` vectors nearest to each query, exactly.

    Bosilj et al. 2016, section 3, search a k-d tree from FLANN. We compare each query with every vector.

    Parameters
    ----------
    queries, vectors : (q, length) and (n, length) arrays
        As for `l1_distances`. uint8 is several times faster than float32.
    k : int
        Neighbours for each query, at least 1. It is clamped to n.

    Returns
    -------
    distances : (q, k) array, int64 for uint8 input, otherwise float32
    indices : (q, k) int64 array
        Rows of `vectors`. Each query's neighbours are ordered by (distance, index).

    Examples
    --------
    >>> nearest_l1(np.uint8([[0, 0]]), np.uint8([[3, 4], [1, 0], [0, 1]]), k=2)
    (array([[1, 1]]), array([[1, 2]]))
    """
    queries, vectors = checked_vectors(queries, vectors)
    distances, indices = empty_neighbours(queries, vectors, k)
    for number, query in enumerate(queries):
        to_all = _distances_from(query, vectors)
        indices[number] = np.argsort(to_all, kind="stable")[:k]
        distances[number] = to_all[indices[number]]
    return distances, indices


def _distances_from(query: Array, vectors: Array) -> Array:
    """L1(d, q) for each row d of `vectors`."""
    if query.dtype == np.uint8:
        return np.abs(query.astype(np.int16) - vectors).sum(axis=1, dtype=np.int64)
    with np.errstate(over="ignore"):
        return np.abs(query - vectors).cumsum(axis=1)[:, -1]  # `sum` would not promise the order of adding
