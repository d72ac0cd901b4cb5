# The area and inertia of every node, from four 64-bit sums: of 1, x, y and x^2 + y^2.
#
# A pixel adds to all four in one vector step, and so does a node to its parent's.

from libc.math cimport M_PI
from libc.stdint cimport int32_t, int64_t, uint64_t

from fastimpl._simd.integers cimport add_four
from fastimpl._simd.memory cimport doubles_only, prefetch
from fastimpl.morphology._raw_moments cimport rounded, wrapping_t

cdef enum:
    AHEAD = 96  # pixels or nodes, by which memory is fetched early


cdef inline void sum_row(
    const int32_t* nodes, Py_ssize_t columns, Py_ssize_t readable, uint64_t y, uint64_t* sums
) noexcept nogil:
    """Differences carry (1, x, y, x^2 + y^2) along the row."""
    cdef uint64_t[4] pixel = [1, 0, y, y * y]
    cdef uint64_t[4] step = [0, 1, 0, 1]
    cdef uint64_t[4] bend = [0, 0, 0, 2]
    cdef Py_ssize_t x, ahead = min(<Py_ssize_t>AHEAD, readable - columns)
    for x in range(columns):
        prefetch(sums + 4 * <Py_ssize_t>nodes[x + ahead])
        add_four(sums + 4 * <Py_ssize_t>nodes[x], pixel)
        add_four(pixel, step)
        add_four(step, bend)


cdef inline uint64_t* own_sums(const int32_t[:, ::1] node_of_pixel, uint64_t[::1] zeros) noexcept nogil:
    """The sums over each node's own pixels.

    `zeros` has four entries for each node, four for the pixels outside the mask, and four to spare.
    """
    # Sums that straddled two cache lines would be fetched ahead only in part.
    cdef uint64_t* sums = &zeros[8] - <size_t>&zeros[0] % 32 // 8
    cdef Py_ssize_t rows = node_of_pixel.shape[0], columns = node_of_pixel.shape[1], y
    for y in range(rows):
        sum_row(&node_of_pixel[y, 0], columns, (rows - y) * columns, y, sums)
    return sums


cdef inline void add_to_parents(
    const int32_t* parent, Py_ssize_t start, Py_ssize_t stop, uint64_t* sums
) noexcept nogil:
    cdef Py_ssize_t node
    for node in range(stop - 1, max(start, 1) - 1, -1):
        prefetch(sums + 4 * <Py_ssize_t>parent[max(node - AHEAD, 0)])
        add_four(sums + 4 * <Py_ssize_t>parent[node], sums + 4 * node)


cdef inline double area_times_inertia(
    uint64_t area, uint64_t x, uint64_t y, wrapping_t squares
) noexcept nogil:
    return rounded[wrapping_t](squares * area - <wrapping_t>x * x - <wrapping_t>y * y)


cdef inline void finish(
    const int64_t* area, doubles_only shape, Py_ssize_t count, bint noncompactness
) noexcept nogil:
    """Turn area x inertia into the inertia, or into the noncompactness."""
    cdef Py_ssize_t node
    cdef double size
    for node in range(count):
        size = <int32_t>area[node]
        shape[node] /= size
        if noncompactness:
            shape[node] = 2 * M_PI * (shape[node] / (size * size) + 1.0 / (6.0 * size))


cdef inline void shapes_from_sums(
    const uint64_t* sums, Py_ssize_t count, bint noncompactness, int64_t* area, double* shape
) noexcept nogil:
    cdef const uint64_t* m
    cdef Py_ssize_t node
    for node in range(count):
        m = sums + 4 * node
        area[node] = m[0]
        shape[node] = area_times_inertia(m[0], m[1], m[2], m[3])
    finish(area, shape, count, noncompactness)
