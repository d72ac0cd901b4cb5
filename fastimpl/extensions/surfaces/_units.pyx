# vectorised
"""Linear units applied to many cells.

Why it is fast: a block of cells is copied once into the first-level cache, and meets the units six at a
time, with all their sums in registers. An answer is used at once, so those of thousands of units never reach
memory. Lanes are cells, so every sum keeps the oracle's order.

Each function fills the columns `start` to `stop` of `out`.
"""

from libc.math cimport INFINITY
from libc.stdint cimport int32_t
from libc.stdlib cimport free
from libc.string cimport memcpy, memset

from fastimpl._simd.lanes cimport LANES, FloatLanes, IntLanes, floats_of, ints_of
from fastimpl._simd.memory cimport blocks, line_aligned, scratch
from fastimpl._simd.reals cimport floats_max, if_greater

cdef enum:
    VECTORS = 2  # of cells in a block
    GROUP = 6  # units at a time

cdef struct Row:  # one value for each cell of a block
    FloatLanes part[VECTORS]

cdef struct Units:
    const float* weights
    const float* offsets
    Py_ssize_t count, features


cdef inline Units units_of(const float[:, ::1] weights, const float[::1] offsets) noexcept:
    return Units(&weights[0, 0], &offsets[0], weights.shape[0], weights.shape[1])


cdef inline Py_ssize_t load_block(
    const float[:, ::1] cells, Py_ssize_t first, Py_ssize_t stop, Row* block
) noexcept nogil:
    """Copy the cells from `first` on, and return how many there are. Spare lanes hold zero."""
    cdef Py_ssize_t count = min(stop - first, VECTORS * LANES), feature
    for feature in range(cells.shape[0]):
        if count == VECTORS * LANES:  # a copy of constant size needs no call
            memcpy(&block[feature], &cells[feature, first], sizeof(Row))
        else:
            memset(&block[feature], 0, sizeof(Row))
            memcpy(&block[feature], &cells[feature, first], count * sizeof(float))
    return count


cdef inline void answer(const Row* block, const Units* units, Py_ssize_t first, Row* answers) noexcept nogil:
    """The answers of GROUP units from `first` on. Past the last unit, that one is repeated."""
    cdef const float* weights[GROUP]
    cdef Row sums[GROUP]
    cdef Py_ssize_t member, unit, feature, v
    for member in range(GROUP):
        unit = min(first + member, units.count - 1)
        weights[member] = units.weights + unit * units.features
        for v in range(VECTORS):
            sums[member].part[v] = floats_of(units.offsets[unit])
    for feature in range(units.features):
        for member in range(GROUP):
            for v in range(VECTORS):
                sums[member].part[v] += weights[member][feature] * block[feature].part[v]
    for member in range(GROUP):
        for v in range(VECTORS):
            answers[member].part[v] = sums[member].part[v]


cdef inline void write_answers(
    const Row* block, const Units* units, float[:, ::1] out, Py_ssize_t start, Py_ssize_t count
) noexcept nogil:
    cdef Row answers[GROUP]
    cdef Py_ssize_t group, unit
    for group in range(blocks(units.count, GROUP)):
        answer(block, units, group * GROUP, answers)
        for unit in range(group * GROUP, min(group * GROUP + GROUP, units.count)):
            memcpy(&out[unit, start], &answers[unit % GROUP], count * sizeof(float))


def respond(
    const float[:, ::1] cells, const float[:, ::1] weights, const float[::1] offsets,
    float[:, ::1] out, Py_ssize_t start, Py_ssize_t stop,
):
    cdef Units units = units_of(weights, offsets)
    cdef void* memory = scratch(units.features * sizeof(Row))
    cdef Row* block = <Row*>line_aligned(memory)
    cdef Py_ssize_t count
    with nogil:
        while start < stop:
            count = load_block(cells, start, stop, block)
            write_answers(block, &units, out, start, count)
            start += count
    free(memory)


cdef inline void strongest_of_block(const Row* block, const Units* units, IntLanes* strongest) noexcept nogil:
    cdef Row answers[GROUP]
    cdef Row greatest
    cdef Py_ssize_t group, member, v
    cdef IntLanes unit
    for v in range(VECTORS):
        greatest.part[v] = floats_of(-INFINITY)
        strongest[v] = ints_of(0)
    for group in range(blocks(units.count, GROUP)):
        answer(block, units, group * GROUP, answers)
        for member in range(GROUP):
            unit = ints_of(group * GROUP + member)
            for v in range(VECTORS):
                strongest[v] = if_greater(answers[member].part[v], greatest.part[v], unit, strongest[v])
                greatest.part[v] = floats_max(answers[member].part[v], greatest.part[v])


def find_strongest(
    const float[:, ::1] cells, const float[:, ::1] weights, const float[::1] offsets,
    int32_t[::1] out, Py_ssize_t start, Py_ssize_t stop,
):
    cdef Units units = units_of(weights, offsets)
    cdef void* memory = scratch(units.features * sizeof(Row))
    cdef Row* block = <Row*>line_aligned(memory)
    cdef IntLanes strongest[VECTORS]
    cdef Py_ssize_t count
    with nogil:
        while start < stop:
            count = load_block(cells, start, stop, block)
            strongest_of_block(block, &units, strongest)
            memcpy(&out[start], strongest, count * sizeof(int32_t))
            start += count
    free(memory)


cdef inline void rectified_answers(const Row* block, const Units* units, Row* out) noexcept nogil:
    """`out` needs room for a whole number of groups."""
    cdef Row answers[GROUP]
    cdef Py_ssize_t group, member, v
    for group in range(blocks(units.count, GROUP)):
        answer(block, units, group * GROUP, answers)
        for member in range(GROUP):
            for v in range(VECTORS):
                out[group * GROUP + member].part[v] = floats_max(answers[member].part[v], floats_of(0))


def run_network(
    const float[:, ::1] cells,
    const float[:, ::1] hidden_weights, const float[::1] hidden_offsets,
    const float[:, ::1] output_weights, const float[::1] output_offsets,
    float[:, ::1] out, Py_ssize_t start, Py_ssize_t stop,
):
    cdef Units hidden = units_of(hidden_weights, hidden_offsets)
    cdef Units output = units_of(output_weights, output_offsets)
    cdef void* memory = scratch((hidden.features + hidden.count + GROUP) * sizeof(Row))
    cdef Row* block = <Row*>line_aligned(memory)
    cdef Row* activity = block + hidden.features
    cdef Py_ssize_t count
    with nogil:
        while start < stop:
            count = load_block(cells, start, stop, block)
            rectified_answers(block, &hidden, activity)
            write_answers(activity, &output, out, start, count)
            start += count
    free(memory)
