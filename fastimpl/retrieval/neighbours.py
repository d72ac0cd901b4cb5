"""Exact neighbours under the L1 distance."""

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from fastimpl.documentation import twin_of
from fastimpl.instruction_sets import Kernel
from fastimpl.threads import in_chunks
from refimpl._common.arrays import Array, Int64s
from refimpl._common.retrieval import MAX_VECTORS, checked_vectors, empty_neighbours
from refimpl.retrieval import neighbours as oracle

if TYPE_CHECKING:
    from fastimpl.retrieval import _neighbours
else:
    _neighbours = Kernel("fastimpl.retrieval._neighbours")

_NO_NEIGHBOUR = np.uint64(2**63 - 1)  # a key above all others
_ENOUGH_QUERIES_TO_SHARE = 256
_NS_PER_BYTE = 0.003


@twin_of(oracle.l1_distances)
def l1_distances(queries: ArrayLike, vectors: ArrayLike) -> Array:
    queries, vectors = checked_vectors(queries, vectors)
    bits = np.empty((len(queries), len(vectors)), np.int32)
    if bits.size:
        in_chunks(
            lambda start, stop: _neighbours.distances(queries, vectors, start, stop, bits),
            len(vectors),
            ns_per_vector(queries),
        )
    return bits.astype(np.int64) if queries.dtype == np.uint8 else bits.view(np.float32)


@twin_of(oracle.nearest_l1)
def nearest_l1(queries: ArrayLike, vectors: ArrayLike, k: int) -> tuple[Array, Int64s]:
    queries, vectors = _checked_but_for_nan(queries, vectors)
    distances, indices = empty_neighbours(queries, vectors, k)
    if not indices.size:
        return distances, indices

    def keys_of(some: Array, start: int, stop: int) -> Array:
        heaps = empty_heaps(len(some), indices.shape[1])
        if not _neighbours.nearest(some, vectors, start, stop, heaps):
            checked_vectors(queries, vectors)  # which names the cause
        return heaps

    if len(queries) < _ENOUGH_QUERIES_TO_SHARE:
        parts = in_chunks(lambda *rows: keys_of(queries, *rows), len(vectors), ns_per_vector(queries))
        return neighbours_in(np.concatenate(parts, axis=1), indices.shape[1], distances.dtype)
    parts = in_chunks(
        lambda start, stop: keys_of(queries[start:stop], 0, len(vectors)),
        len(queries),
        vectors.nbytes * _NS_PER_BYTE,
    )
    return neighbours_in(np.concatenate(parts), indices.shape[1], distances.dtype)


def empty_heaps(queries: int, k: int) -> Array:
    return np.full((queries, k), _NO_NEIGHBOUR)


def neighbours_in(heaps: Array, k: int, dtype: DTypeLike) -> tuple[Array, Int64s]:
    """The distances and rows of each query's `k` lowest keys, or -1 where it has fewer. Sorts in place."""
    heaps.sort(axis=1)
    lowest = heaps[:, :k].view(np.int64)
    bits, rows = lowest >> 32, lowest & (2**32 - 1)
    distances = bits.astype(np.int32).view(np.float32) if dtype == np.float32 else bits
    if lowest.size and heaps[:, k - 1].max() == _NO_NEIGHBOUR:
        missing = heaps[:, :k] == _NO_NEIGHBOUR
        distances[missing], rows[missing] = -1, -1
    return distances, rows


def ns_per_vector(queries: Array) -> float:
    # Fetching a vector costs about as much as comparing it with eight queries.
    return (len(queries) + 8) * queries[0].nbytes * _NS_PER_BYTE


def _checked_but_for_nan(queries: ArrayLike, vectors: ArrayLike) -> tuple[Array, Array]:
    """Leaves float32 vectors for the kernel to check as it reads them: a pass costs as much as a query."""
    vectors = np.asarray(vectors)
    plain = vectors.dtype == np.float32 and vectors.ndim == 2 and vectors.flags.c_contiguous
    if plain and vectors.flags.aligned and np.size(queries) and len(vectors) <= MAX_VECTORS:
        return checked_vectors(queries, vectors[:0])[0], vectors
    return checked_vectors(queries, vectors)
