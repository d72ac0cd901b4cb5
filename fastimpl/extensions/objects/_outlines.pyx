# vectorised
"""A row meets its neighbours on one side at a time, in a loop with no branch that the compiler vectorises.

Floats are added in the oracle's order, and all other sums are integers. Rows are numbered through the planes.
"""

from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t, uint8_t
from libc.stdlib cimport free

from fastimpl._simd.memory cimport scratch

cdef enum:
    SIDES = 6  # before and after, on each of three axes


cdef struct Side:
    # The pixels of a row from `start` to `stop` have a neighbour, which lies `offset` entries away.
    Py_ssize_t start, stop, offset


cdef inline Side side_of(const Py_ssize_t* shape, Py_ssize_t row, int side) noexcept nogil:
    cdef Py_ssize_t columns = shape[2], step = 1 if side % 2 else -1
    cdef int axis = side // 2
    if axis == 2:
        return Side(step < 0, columns - (step > 0), step)
    cdef Py_ssize_t position = step + (row % shape[1] if axis else row // shape[1])
    return Side(0, columns if 0 <= position < shape[axis] else 0, step * columns * (1 if axis else shape[1]))


def despeckle(
    const float[:, :, ::1] image, const uint8_t[:, :, ::1] inside, float[:, :, ::1] result,
    Py_ssize_t start, Py_ssize_t stop,
):
    cdef Py_ssize_t columns = image.shape[2], row, x
    cdef float* lowest = <float*>scratch(2 * columns * sizeof(float))
    cdef float* highest = lowest + columns
    cdef const float* f
    cdef const uint8_t* counts
    cdef float* out
    cdef float other, value, low, high
    cdef bint exists
    cdef Side side
    cdef int number
    with nogil:
        for row in range(start, stop):
            f = &image[0, 0, 0] + row * columns
            counts = &inside[0, 0, 0] + row * columns
            out = &result[0, 0, 0] + row * columns
            for x in range(columns):
                lowest[x] = INFINITY
                highest[x] = -INFINITY
            for number in range(SIDES):
                side = side_of(image.shape, row, number)
                for x in range(side.start, side.stop):
                    other, low, high = f[x + side.offset], lowest[x], highest[x]
                    exists = counts[x] & counts[x + side.offset]
                    lowest[x] = other if exists & (other < low) else low
                    highest[x] = other if exists & (other > high) else high
            for x in range(columns):
                value, low, high = f[x], lowest[x], highest[x]
                out[x] = min(max(value, low), high) if low <= high else value
    free(lowest)


cdef inline void add_neighbours(
    const float* f, const uint8_t* counts, Side side, Py_ssize_t columns, float* out
) noexcept nogil:
    """Add the neighbour on one side, or the pixel itself where it has none."""
    cdef Py_ssize_t x
    cdef float other, own
    for x in range(side.start):
        out[x] += f[x]
    for x in range(side.start, side.stop):
        other, own = f[x + side.offset], f[x]
        out[x] += other if counts[x] & counts[x + side.offset] else own
    for x in range(side.stop, columns):
        out[x] += f[x]


def smooth(
    const float[:, :, ::1] image, const uint8_t[:, :, ::1] inside, int axis, float[:, :, ::1] result,
    Py_ssize_t start, Py_ssize_t stop,
):
    cdef Py_ssize_t columns = image.shape[2], row, x
    cdef const float* f
    cdef const uint8_t* counts
    cdef float* out
    with nogil:
        for row in range(start, stop):
            f = &image[0, 0, 0] + row * columns
            counts = &inside[0, 0, 0] + row * columns
            out = &result[0, 0, 0] + row * columns
            for x in range(columns):
                out[x] = 0
            add_neighbours(f, counts, side_of(image.shape, row, 2 * axis), columns, out)
            add_neighbours(f, counts, side_of(image.shape, row, 2 * axis + 1), columns, out)
            for x in range(columns):
                out[x] = out[x] * <float>0.25 + f[x] * <float>0.5


def sum_steps(const int32_t[:, :, ::1] node_of_pixel, const int32_t[::1] level, int64_t[:, ::1] own):
    """`level` and `own` have a spare entry in front, for the pixels outside the mask."""
    cdef Py_ssize_t columns = node_of_pixel.shape[2], row, x
    cdef Py_ssize_t size = node_of_pixel.shape[0] * node_of_pixel.shape[1] * columns
    cdef int32_t* steps = <int32_t*>scratch((2 * columns + size) * sizeof(int32_t))
    cdef int32_t* signs = steps + columns
    cdef int32_t* image = signs + columns
    cdef const int32_t* nodes = &node_of_pixel[0, 0, 0]
    cdef const int32_t* level_of = &level[1]
    cdef int64_t* sums = &own[1, 0]
    cdef int32_t step
    cdef Side side
    cdef int number
    with nogil:
        for x in range(size):
            image[x] = level_of[nodes[x]]
        for row in range(size // columns):
            for x in range(2 * columns):
                steps[x] = 0
            for number in range(SIDES):
                side = side_of(node_of_pixel.shape, row, number)
                for x in range(side.start, side.stop):
                    step = (image[x] - image[x + side.offset]) * (nodes[x + side.offset] >= 0)
                    steps[x] += step
                    signs[x] += (step > 0) - (step < 0)
            for x in range(columns):
                sums[2 * <Py_ssize_t>nodes[x]] += steps[x]
                sums[2 * <Py_ssize_t>nodes[x] + 1] += signs[x]
            nodes += columns
            image += columns
    free(steps)


def sum_best_parts(const int32_t[::1] parent, const double[::1] score, double[::1] parts):
    cdef Py_ssize_t node
    with nogil:
        for node in range(parent.shape[0] - 1, 0, -1):
            parts[parent[node]] += max(score[node], parts[node])
