# vectorised
"""Bins come from counting the edges that a value has reached, for a vector of nodes at a time.

Area x contrast is added in the order of the nodes, as the oracle does.
"""

from libc.stdint cimport int32_t, int64_t
from libc.stdlib cimport calloc, free

from fastimpl._simd.memory cimport doubles_only, ints_only

cdef enum:
    BLOCK = 256
    MOST_EDGES_TO_COUNT = 32


cdef inline Py_ssize_t edges_reached(double value, const double* edges, Py_ssize_t count) noexcept nogil:
    """A binary search with no branch on the value."""
    cdef Py_ssize_t low = 0, half
    while count > 1:
        half = count // 2
        low += half * (edges[low + half] <= value)
        count -= half
    return low + (edges[low] <= value)


cdef inline void count_edges(
    const double* values, Py_ssize_t count, const double[::1] edges, doubles_only reached
) noexcept nogil:
    cdef Py_ssize_t node, i
    cdef double edge
    if edges.shape[0] > MOST_EDGES_TO_COUNT:
        for node in range(count):
            reached[node] = edges_reached(values[node], &edges[0], edges.shape[0])
        return
    for node in range(count):
        reached[node] = 0
    for i in range(edges.shape[0]):
        edge = edges[i]
        for node in range(count):
            reached[node] += 1.0 if values[node] >= edge else 0.0


cdef inline void add_axis(
    const double* reached, Py_ssize_t count, int32_t bins, ints_only flat
) noexcept nogil:
    """Extend each node's row-major bin by one more axis. Outside the edges, it becomes -1."""
    cdef Py_ssize_t node
    cdef int32_t index
    for node in range(count):
        index = <int32_t>reached[node] - 1
        flat[node] = flat[node] * bins + index if (flat[node] >= 0) & (index >= 0) & (index < bins) else -1


cdef void bin_by(const double[::1] values, const double[::1] edges, int32_t* flat) noexcept nogil:
    cdef double reached[BLOCK]
    cdef Py_ssize_t block, count
    for block in range((values.shape[0] + BLOCK - 1) // BLOCK):
        count = min(<Py_ssize_t>BLOCK, values.shape[0] - block * BLOCK)
        count_edges(&values[block * BLOCK], count, edges, reached)
        add_axis(reached, count, <int32_t>edges.shape[0] - 1, flat + block * BLOCK)


def add_to_bins(axes, const int64_t[::1] area, const double[::1] contrast, double[::1] sums):
    """`axes` gives (values, edges). `sums` has a spare entry in front, for the nodes outside the edges."""
    cdef const double[::1] values, edges
    cdef Py_ssize_t node
    cdef int32_t* flat = <int32_t*>calloc(area.shape[0], sizeof(int32_t))
    if not flat:
        raise MemoryError()
    try:
        for values, edges in axes:
            with nogil:
                bin_by(values, edges, flat)
        with nogil:
            for node in range(area.shape[0]):
                sums[1 + flat[node]] += <double>area[node] * contrast[node]
    finally:
        free(flat)
