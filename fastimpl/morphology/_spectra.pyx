# vectorised
"""Bins come from counting the edges that a value has reached, for a vector of nodes at a time.

The detail is added in the order of the nodes, as the oracle does.
"""

from libc.stdint cimport int32_t, int64_t

cdef extern from *:
    ctypedef double* doubles_only "double* __restrict"
    ctypedef int32_t* ints_only "int32_t* __restrict"

ctypedef fused number_t:
    int64_t
    double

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


cdef inline void add_axis(const double* reached, Py_ssize_t count, int32_t bins, ints_only flat) noexcept nogil:
    """Extend each node's row-major bin by one more axis. Outside the edges, it becomes -1."""
    cdef Py_ssize_t node
    cdef int32_t index
    for node in range(count):
        index = <int32_t>reached[node] - 1
        flat[node] = flat[node] * bins + index if (flat[node] >= 0) & (index >= 0) & (index < bins) else -1


def bin_by(const number_t[::1] values, const double[::1] edges, int32_t[::1] bin_of_node):
    cdef double block_values[BLOCK]
    cdef double reached[BLOCK]
    cdef Py_ssize_t block, count, node
    with nogil:
        for block in range((values.shape[0] + BLOCK - 1) // BLOCK):
            count = min(<Py_ssize_t>BLOCK, values.shape[0] - block * BLOCK)
            for node in range(count):
                block_values[node] = <double>values[block * BLOCK + node]
            count_edges(block_values, count, edges, reached)
            add_axis(reached, count, <int32_t>edges.shape[0] - 1, &bin_of_node[block * BLOCK])


def add_detail(const int32_t[::1] bin_of_node, const int64_t[::1] area, const double[::1] step, double[::1] sums):
    """`sums` has a spare entry in front, for the nodes outside the edges."""
    cdef Py_ssize_t node
    with nogil:
        for node in range(bin_of_node.shape[0]):
            sums[1 + bin_of_node[node]] += <double>area[node] * step[node]
