# vectorised
"""Iterative nearest neighbours on a matrix of squared distances.

A step is one pass over one row of that matrix, which updates each distance and finds the least without a
branch. Each example gets the oracle's operations in the oracle's order, so the bits are equal. While they fit
in the first cache, two queries take turns, so that one works while the other waits for its next row.

The examples go by in blocks of four registers. The last block ends on the last example, so it may overlap the
one before; it has its own place in the scratch array, and the examples that it repeats only tie with
themselves.
"""

from libc.math cimport INFINITY
from libc.stdint cimport int64_t
from libc.stdlib cimport free
from libc.string cimport memcpy

from fastimpl.texture._doubles cimport WIDTH, Doubles, all_finite, doubles_of, load, store, where_greater
from fastimpl.texture._lanes cimport line_aligned, rounded_up, scratch

cdef extern from *:
    """
    #ifdef __SSE2__
    #define lanes_min(one, other) WIDEST(min_pd)(one, other)
    #else
    #define lanes_min(one, other) where_greater(other, one, one, other)
    #endif
    """
    Doubles lanes_min(Doubles one, Doubles other) nogil  # `other` unless `one` is less
    void prefetch "__builtin_prefetch" (const void *address) nogil

cdef enum:
    LOOK_AHEAD = 256  # examples
    LONGEST_PAIR = 1400  # examples


cdef struct Leaders:
    Doubles distance  # the least that each lane has seen
    Doubles start  # of the block in which it first saw that


cdef inline double least_lane(Doubles values) noexcept nogil:
    cdef double lanes[WIDTH]
    cdef Py_ssize_t lane, half = WIDTH // 2
    store(lanes, values)
    while half:
        for lane in range(half):
            lanes[lane] = lanes[lane] if lanes[lane] < lanes[lane + half] else lanes[lane + half]
        half //= 2
    return lanes[0]


cdef inline Py_ssize_t first_least(const Leaders *leaders) noexcept nogil:
    """Always a valid index, even after a NaN: a NaN never becomes a leader."""
    cdef double offsets[4 * WIDTH]
    cdef Doubles least = leaders[0].distance
    cdef Doubles first = doubles_of(INFINITY)
    cdef Doubles examples
    cdef Py_ssize_t i
    for i in range(4 * WIDTH):
        offsets[i] = i
    for i in range(1, 4):
        least = lanes_min(least, leaders[i].distance)
    least = doubles_of(least_lane(least))
    for i in range(4):
        examples = leaders[i].start + load(offsets + i * WIDTH)
        first = where_greater(leaders[i].distance, least, first, lanes_min(first, examples))
    return <Py_ssize_t> least_lane(first)


cdef inline Py_ssize_t move_away(
    double *distances, const double *row, double weight, Py_ssize_t length
) noexcept nogil:
    """One step. Returns the example that is now nearest."""
    cdef Leaders leaders[4]
    cdef Doubles moved
    cdef Py_ssize_t i, start, place = 0
    for i in range(4):
        leaders[i] = Leaders(doubles_of(INFINITY), doubles_of(0))
    for i in range(0, LOOK_AHEAD, 8):
        prefetch(row + i)
    while place < length:
        start = min(place, length - 4 * WIDTH)
        for i in range(0, 4 * WIDTH, 8):
            prefetch(row + start + LOOK_AHEAD + i)
        for i in range(4):
            moved = load(distances + place + i * WIDTH) - doubles_of(weight) * load(row + start + i * WIDTH)
            store(distances + place + i * WIDTH, moved)
            leaders[i].start = where_greater(leaders[i].distance, moved, doubles_of(start), leaders[i].start)
            leaders[i].distance = lanes_min(moved, leaders[i].distance)
        place += 4 * WIDTH
    return first_least(leaders)


cdef inline void lay_out(double *blocks, const double *values, Py_ssize_t length) noexcept nogil:
    cdef Py_ssize_t last = rounded_up(length, 4 * WIDTH) - 4 * WIDTH
    memcpy(blocks, values, last * sizeof(double))
    memcpy(blocks + last, values + length - 4 * WIDTH, 4 * WIDTH * sizeof(double))


def iterative_neighbours(
    const double[:, ::1] between,
    const double[:, ::1] distances,
    const double[::1] weights,
    int64_t[:, ::1] chosen,
):
    """Fill `chosen`, from 32 examples or more. Returns whether every number met was finite."""
    cdef Py_ssize_t length = between.shape[0], padded = rounded_up(length, 4 * WIDTH)
    cdef Py_ssize_t first = 0, count, turn, step, nearest
    cdef double weight
    cdef const double *rows[2]
    cdef bint finite = True
    cdef void *memory = scratch(2 * padded * sizeof(double))
    cdef double *moving = <double *> line_aligned(memory)
    with nogil:
        while first < distances.shape[0]:
            count = 2 if length <= LONGEST_PAIR and first + 1 < distances.shape[0] else 1
            for turn in range(count):
                rows[turn] = &distances[first + turn, 0]
                lay_out(moving + turn * padded, rows[turn], length)
            for step in range(weights.shape[0]):
                weight = weights[step - 1] if step else 0  # the first step only finds the nearest
                for turn in range(count):
                    nearest = move_away(moving + turn * padded, rows[turn], weight, length)
                    chosen[first + turn, step] = nearest
                    rows[turn] = &between[nearest, 0]
            finite &= all_finite(moving, count * padded)
            first += count
    free(memory)
    return finite
