# vectorised
"""Bins come from counting the edges that a value has reached, for a vector of nodes at a time.

Area x contrast is added in the order of the nodes, as the oracle does.
"""

from numpy import zeros

from libc.math cimport fabs
from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t
from libc.stdlib cimport calloc, free

from fastimpl._simd.memory cimport blocks, doubles_only, ints_only
from fastimpl.morphology._inertia cimport add_to_parents, own_sums, shapes_from_sums

ctypedef fused level_t:
    uint8_t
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


cdef inline void add_axis(
    const double* reached, Py_ssize_t count, int32_t bins, ints_only flat
) noexcept nogil:
    """Extend each node's row-major bin by one more axis. Outside the edges, it becomes -1."""
    cdef Py_ssize_t node
    cdef int32_t index
    for node in range(count):
        index = <int32_t>reached[node] - 1
        flat[node] = flat[node] * bins + index if (flat[node] >= 0) & (index >= 0) & (index < bins) else -1


cdef void bin_by(
    const double* values, Py_ssize_t nodes, const double[::1] edges, int32_t* flat
) noexcept nogil:
    cdef double reached[BLOCK]
    cdef Py_ssize_t block, count
    for block in range(blocks(nodes, BLOCK)):
        count = min(<Py_ssize_t>BLOCK, nodes - block * BLOCK)
        count_edges(values + block * BLOCK, count, edges, reached)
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
                bin_by(&values[0], values.shape[0], edges, flat)
        with nogil:
            for node in range(area.shape[0]):
                sums[1 + flat[node]] += <double>area[node] * contrast[node]
    finally:
        free(flat)


def add_by_size_and_shape(
    const int32_t[::1] parent,
    const int32_t[:, ::1] node_of_pixel,
    const level_t[::1] level,
    const double[::1] area_edges,
    const double[::1] shape_edges,
    double[::1] sums,
):
    """`add_to_bins` by area and noncompactness, which are found on the way and never leave the cache."""
    cdef uint64_t[::1] workspace = zeros(4 * parent.shape[0] + 8, "u8")
    cdef uint64_t* moments
    cdef int64_t[BLOCK] area
    cdef double[BLOCK] size, shape
    cdef int32_t[BLOCK] flat
    cdef Py_ssize_t block, start, count, i
    with nogil:
        moments = own_sums(node_of_pixel, workspace)
        add_to_parents(&parent[0], 0, parent.shape[0], moments)
        for block in range(blocks(parent.shape[0], BLOCK)):
            start = block * BLOCK
            count = min(<Py_ssize_t>BLOCK, parent.shape[0] - start)
            shapes_from_sums(moments + 4 * start, count, True, area, shape)
            for i in range(count):
                size[i] = <int32_t>area[i]
                flat[i] = 0
            bin_by(size, count, area_edges, flat)
            bin_by(shape, count, shape_edges, flat)
            for i in range(count):
                sums[1 + flat[i]] += size[i] * fabs(<double>level[start + i] - level[parent[start + i]])
