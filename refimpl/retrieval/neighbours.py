"""Exact neighbours under the L1 distance."""

import numpy as np
from numpy.typing import ArrayLike

from refimpl._common.arrays import Array, Int64s
from refimpl._common.checks import checked_array, checked_integer

MAX_LENGTH = 8_000_000  # keeps every uint8 distance below 2^31
MAX_VECTORS = 2**32 - 1

_PAIRS_AT_ONCE = 2**20


def l1_distances(queries: ArrayLike, vectors: ArrayLike) -> Array:
    """The L1 distance from every query to every vector.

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
    working = np.int32 if queries.dtype == np.uint8 else np.float32
    total = np.zeros((len(queries), len(vectors)), working)
    with np.errstate(over="ignore"):
        for query_values, vector_values in zip(queries.T.astype(working), vectors.T, strict=True):
            total += np.abs(query_values[:, np.newaxis] - vector_values)
    return total.astype(distance_dtype(queries))


def nearest_l1(queries: ArrayLike, vectors: ArrayLike, k: int) -> tuple[Array, Int64s]:
    """The `k` vectors nearest to each query, exactly.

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
    step = max(1, _PAIRS_AT_ONCE // max(1, len(vectors)))
    for start in range(0, len(queries), step):
        some = slice(start, start + step)
        to_all = l1_distances(queries[some], vectors)
        indices[some] = np.argsort(to_all, axis=1, kind="stable")[:, :k]
        distances[some] = np.take_along_axis(to_all, indices[some], axis=1)
    return distances, indices


def nearest_l1_within(
    queries: ArrayLike, vectors: ArrayLike, ranges: ArrayLike, k: int
) -> tuple[Array, Int64s]:
    """As `nearest_l1`, but each query sees only its own ranges of rows. Inverted lists are searched so.

    Parameters
    ----------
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


def checked_ranges(ranges: ArrayLike, queries: Array, vectors: Array) -> Int64s:
    ranges = checked_array(ranges, "ranges", (3,))
    if ranges.dtype.kind not in "iu" or ranges.shape[::2] != (len(queries), 2):
        raise ValueError(
            f"ranges must be integers of shape ({len(queries)}, r, 2), not {ranges.dtype}{ranges.shape}"
        )
    bounds = ranges.astype(np.int64).reshape(len(queries), 2 * ranges.shape[1])
    if (bounds < 0).any() or (bounds > len(vectors)).any() or (bounds[:, 1:] < bounds[:, :-1]).any():
        raise ValueError(f"each query's ranges must rise from 0 to at most {len(vectors)}, without overlap")
    return bounds.reshape(ranges.shape)


def checked_vectors(queries: ArrayLike, vectors: ArrayLike) -> tuple[Array, Array]:
    """Both as contiguous uint8, or both as contiguous float32."""
    arrays = checked_array(queries, "queries", (2,)), checked_array(vectors, "vectors", (2,))
    length, other_length = (array.shape[1] for array in arrays)
    if length != other_length:
        raise ValueError(f"queries have {length} values each, but vectors have {other_length}")
    checked_integer(length, "the length of a vector", 1, MAX_LENGTH)
    checked_integer(len(arrays[1]), "the number of vectors", 0, MAX_VECTORS)
    if arrays[0].dtype == arrays[1].dtype == np.uint8:
        return arrays
    return _as_singles(arrays[0], "queries"), _as_singles(arrays[1], "vectors")


def distance_dtype(queries: Array) -> type[np.generic]:
    return np.int64 if queries.dtype == np.uint8 else np.float32


def empty_neighbours(queries: Array, vectors: Array, k: int) -> tuple[Array, Int64s]:
    """Room for the distances and the indices, with `k` checked and clamped."""
    shape = len(queries), min(checked_integer(k, "k", 1), len(vectors))
    return np.empty(shape, distance_dtype(queries)), np.empty(shape, np.int64)


def _as_singles(array: Array, name: str) -> Array:
    if array.dtype == np.float32:
        return array
    with np.errstate(over="ignore"):
        return checked_array(array.astype(np.float32), f"{name}, as float32,", (2,))
