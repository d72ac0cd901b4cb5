"""Exact neighbours among some of the rows."""

from typing import TYPE_CHECKING

from numpy.typing import ArrayLike

from fastimpl.documentation import twin_of
from fastimpl.instruction_sets import Kernel
from fastimpl.retrieval.neighbours import empty_heaps, neighbours_in, ns_per_vector
from fastimpl.threads import in_chunks
from refimpl._common.arrays import Array, Int64s
from refimpl._common.retrieval import checked_ranges, checked_vectors, empty_neighbours
from refimpl.extensions.inverted_file import ranges as oracle

if TYPE_CHECKING:
    from fastimpl.retrieval import _neighbours
else:
    _neighbours = Kernel("fastimpl.retrieval._neighbours")


@twin_of(oracle.nearest_l1_within)
def nearest_l1_within(
    queries: ArrayLike, vectors: ArrayLike, ranges: ArrayLike, k: int
) -> tuple[Array, Int64s]:
    queries, vectors = checked_vectors(queries, vectors)
    distances, indices = empty_neighbours(queries, vectors, k)
    ranges = checked_ranges(ranges, queries, vectors)
    if not indices.size:
        return distances, indices
    heaps = empty_heaps(*indices.shape)
    rows_each = (ranges[..., 1] - ranges[..., 0]).sum() / len(queries)
    in_chunks(
        lambda start, stop: _neighbours.nearest_within(
            queries[start:stop], vectors, ranges[start:stop], heaps[start:stop]
        ),
        len(queries),
        rows_each * ns_per_vector(queries[:1]),
    )
    return neighbours_in(heaps, indices.shape[1], distances.dtype)
