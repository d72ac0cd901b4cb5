"""Exact neighbours under the L1 distance."""

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from fastimpl.instruction_sets import Kernel
from fastimpl.threads import in_shares
from refimpl._common.arrays import Array, Int64s
from refimpl.retrieval import neighbours as oracle
from refimpl.retrieval.neighbours import checked_ranges, checked_vectors, empty_neighbours

if TYPE_CHECKING:
    from fastimpl.retrieval import _neighbours
else:
    _neighbours = Kernel("fastimpl.retrieval._neighbours")

_NO_NEIGHBOUR = np.uint64(2**63 - 1)  # a key above all others
_ENOUGH_QUERIES_TO_SHARE = 256
_NS_PER_BYTE = 0.003


def l1_distances(queries: ArrayLike, vectors: ArrayLike) -> Array:
    queries, vectors = checked_vectors(queries, vectors)
    bits = np.empty((len(queries), len(vectors)), np.int32)
    if bits.size:
        in_shares(
            lambda start, stop: _neighbours.distances(queries, vectors, start, stop, bits),
            len(vectors),
            _ns_per_vector(queries),
        )
    return bits.astype(np.int64) if queries.dtype == np.uint8 else bits.view(np.float32)


def nearest_l1(queries: ArrayLike, vectors: ArrayLike, k: int) -> tuple[Array, Int64s]:
    queries, vectors = _checked_but_for_nan(queries, vectors)
    distances, indices = empty_neighbours(queries, vectors, k)
    if not indices.size:
        return distances, indices

    def keys_of(some: Array, start: int, stop: int) -> Array:
        heaps = np.full((len(some), indices.shape[1]), _NO_NEIGHBOUR)
        if not _neighbours.nearest(some, vectors, start, stop, heaps):
            checked_vectors(queries, vectors)  # which names the cause
        return heaps

    if len(queries) < _ENOUGH_QUERIES_TO_SHARE:
        parts = in_shares(lambda *rows: keys_of(queries, *rows), len(vectors), _ns_per_vector(queries))
        return _unpacked(np.concatenate(parts, axis=1), distances, indices)
    parts = in_shares(
        lambda start, stop: keys_of(queries[start:stop], 0, len(vectors)),
        len(queries),
        vectors.nbytes * _NS_PER_BYTE,
    )
    return _unpacked(np.concatenate(parts), distances, indices)


def nearest_l1_within(
    queries: ArrayLike, vectors: ArrayLike, ranges: ArrayLike, k: int
) -> tuple[Array, Int64s]:
    queries, vectors = checked_vectors(queries, vectors)
    distances, indices = empty_neighbours(queries, vectors, k)
    ranges = checked_ranges(ranges, queries, vectors)
    if not indices.size:
        return distances, indices
    heaps = np.full(indices.shape, _NO_NEIGHBOUR)
    rows_each = (ranges[..., 1] - ranges[..., 0]).sum() / len(queries)
    in_shares(
        lambda start, stop: _neighbours.nearest_within(
            queries[start:stop], vectors, ranges[start:stop], heaps[start:stop]
        ),
        len(queries),
        rows_each * _ns_per_vector(queries[:1]),
    )
    _unpacked(heaps, distances, indices)
    missing = heaps == _NO_NEIGHBOUR
    distances[missing], indices[missing] = -1, -1
    return distances, indices


def _checked_but_for_nan(queries: ArrayLike, vectors: ArrayLike) -> tuple[Array, Array]:
    """Leaves float32 vectors for the kernel to check as it reads them: a pass costs as much as a query."""
    vectors = np.asarray(vectors)
    plain = vectors.dtype == np.float32 and vectors.ndim == 2 and vectors.flags.c_contiguous
    if plain and vectors.flags.aligned and np.size(queries) and len(vectors) <= oracle.MAX_VECTORS:
        return checked_vectors(queries, vectors[:0])[0], vectors
    return checked_vectors(queries, vectors)


def _ns_per_vector(queries: Array) -> float:
    # Fetching a vector costs about as much as comparing it with eight queries.
    return (len(queries) + 8) * queries[0].nbytes * _NS_PER_BYTE


def _unpacked(keys: Array, distances: Array, indices: Int64s) -> tuple[Array, Int64s]:
    """Sort the keys in place, and split the lowest into `distances` and `indices`."""
    keys.sort(axis=1)
    lowest = keys[:, : indices.shape[1]].view(np.int64)
    np.bitwise_and(lowest, 2**32 - 1, out=indices)
    bits = distances.view(np.int32) if distances.dtype == np.float32 else distances
    np.right_shift(lowest, 32, out=bits, casting="unsafe")
    return distances, indices


l1_distances.__doc__ = oracle.l1_distances.__doc__
nearest_l1.__doc__ = oracle.nearest_l1.__doc__
nearest_l1_within.__doc__ = oracle.nearest_l1_within.__doc__
