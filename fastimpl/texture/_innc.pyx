# vectorised
"""Iterative nearest neighbours on a matrix of squared distances.

A step is one pass over one row of that matrix, which updates each distance and finds the least without a
branch. Each atom gets the oracle's operations in the oracle's order, so the bits are equal. While they fit
in the first cache, two queries take turns, so that one works while the other waits for its next row.

The atoms go by in blocks of four registers. The last block ends on the last atom, so it may overlap the
one before; it has its own place in the scratch array, and the atoms that it repeats only tie with
themselves.
"""

from libc.math cimport INFINITY
from libc.stdint cimport int64_t
from libc.stdlib cimport free
from libc.string cimport memcpy

from fastimpl._simd.lanes cimport DOUBLE_LANES, DoubleLanes, doubles_of, load_doubles, store
from fastimpl._simd.memory cimport line_aligned, prefetch, rounded_up, scratch
from fastimpl._simd.reals cimport all_finite, doubles_min, if_greater

cdef enum:
    BLOCK = 4 * DOUBLE_LANES  # atoms
    LOOK_AHEAD = 256  # atoms
    LONGEST_PAIR = 1400  # atoms


cdef struct Leaders:
    DoubleLanes distance  # the least that each lane has seen
    DoubleLanes start  # of the block in which it first saw that


cdef inline double least_lane(DoubleLanes values) noexcept nogil:
    cdef double lanes[DOUBLE_LANES]
    cdef Py_ssize_t lane, half = DOUBLE_LANES // 2
    store(lanes, values)
    while half:
        for lane in range(half):
            lanes[lane] = lanes[lane] if lanes[lane] < lanes[lane + half] else lanes[lane + half]
        half //= 2
    return lanes[0]


cdef inline Py_ssize_t first_least(const Leaders *leaders) noexcept nogil:
    """Always a valid index, even after a NaN: a NaN never becomes a leader."""
    cdef double offsets[BLOCK]
    cdef DoubleLanes least = leaders[0].distance
    cdef DoubleLanes first = doubles_of(INFINITY)
    cdef DoubleLanes atoms
    cdef Py_ssize_t i
    for i in range(BLOCK):
        offsets[i] = i
    for i in range(1, 4):
        least = doubles_min(least, leaders[i].distance)
    least = doubles_of(least_lane(least))
    for i in range(4):
        atoms = leaders[i].start + load_doubles(offsets + i * DOUBLE_LANES)
        first = if_greater(leaders[i].distance, least, first, doubles_min(first, atoms))
    return <Py_ssize_t> least_lane(first)


cdef inline Py_ssize_t move_away(
    double *distances, const double *row, double weight, Py_ssize_t length
) noexcept nogil:
    """One step. Returns the atom that is now nearest."""
    cdef Leaders leaders[4]
    cdef DoubleLanes moved
    cdef Py_ssize_t i, start, place = 0
    for i in range(4):
        leaders[i] = Leaders(doubles_of(INFINITY), doubles_of(0))
    for i in range(0, LOOK_AHEAD, 8):
        prefetch(row + i)
    while place < length:
        start = min(place, length - BLOCK)
        for i in range(0, BLOCK, 8):
            prefetch(row + start + LOOK_AHEAD + i)
        for i in range(4):
            moved = load_doubles(distances + place + i * DOUBLE_LANES)
            moved -= doubles_of(weight) * load_doubles(row + start + i * DOUBLE_LANES)
            store(distances + place + i * DOUBLE_LANES, moved)
            leaders[i].start = if_greater(leaders[i].distance, moved, doubles_of(start), leaders[i].start)
            leaders[i].distance = doubles_min(moved, leaders[i].distance)
        place += BLOCK
    return first_least(leaders)


cdef inline void lay_out(double *blocks, const double *values, Py_ssize_t length) noexcept nogil:
    cdef Py_ssize_t last = rounded_up(length, BLOCK) - BLOCK
    memcpy(blocks, values, last * sizeof(double))
    memcpy(blocks + last, values + length - BLOCK, BLOCK * sizeof(double))


def iterative_neighbours(
    const double[:, ::1] between,
    const double[:, ::1] distances,
    const double[::1] weights,
    int64_t[:, ::1] chosen,
):
    """Fill `chosen`, from 32 atoms or more. Returns whether every number met was finite."""
    cdef Py_ssize_t length = between.shape[0], padded = rounded_up(length, BLOCK)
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
