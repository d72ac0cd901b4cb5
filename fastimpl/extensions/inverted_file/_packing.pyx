# vectorised
"""Packing and unpacking in one pass each, without the GIL.

A row is too short for a vectorised loop, so the levels are repeated for a run of rows, which is then treated
as one long row. The bits are the oracle's: a float quotient of small whole numbers has the right whole part,
and a frame is only ever scaled by powers of two.
"""

from libc.math cimport fabsf, rintf
from libc.stdint cimport int8_t, uint8_t

from fastimpl._simd.memory cimport blocks

cdef enum:
    RUN_ROWS = 32
    LAST_CENTRE = (1 << 14) - 1

cdef float CENTRE_STEP = 0.25, FINEST_AXIS_STEP = 1.0 / 32


cdef inline uint8_t level_of(uint8_t value, uint8_t lowest, uint8_t step) noexcept nogil:
    cdef int level = <int>(<float>(value - lowest + (step >> 1)) / <float>step)
    return min(max(level, 0), 15)


def pack_values(const uint8_t[:, ::1] vectors, bytes lowest, bytes steps, uint8_t[:, ::1] packed):
    cdef bytes run_lowest = lowest * RUN_ROWS, run_steps = steps * RUN_ROWS
    cdef const uint8_t* low = run_lowest
    cdef const uint8_t* step = run_steps
    cdef const uint8_t* values
    cdef uint8_t* pairs
    cdef Py_ssize_t run, first, i
    with nogil:
        for run in range(blocks(packed.shape[0], RUN_ROWS)):
            first = run * RUN_ROWS
            values = &vectors[first, 0]
            pairs = &packed[first, 0]
            for i in range(min(packed.shape[0] - first, <Py_ssize_t>RUN_ROWS) * packed.shape[1]):
                pairs[i] = (
                    level_of(values[2 * i], low[2 * i], step[2 * i])
                    + 16 * level_of(values[2 * i + 1], low[2 * i + 1], step[2 * i + 1])
                )


def unpack_values(const uint8_t[:, ::1] packed, bytes lowest, bytes steps, uint8_t[:, ::1] vectors):
    cdef bytes run_lowest = lowest * RUN_ROWS, run_steps = steps * RUN_ROWS
    cdef const uint8_t* low = run_lowest
    cdef const uint8_t* step = run_steps
    cdef const uint8_t* pairs
    cdef uint8_t* values
    cdef uint8_t even, odd
    cdef Py_ssize_t run, first, i
    with nogil:
        for run in range(blocks(packed.shape[0], RUN_ROWS)):
            first = run * RUN_ROWS
            values = &vectors[first, 0]
            pairs = &packed[first, 0]
            for i in range(min(packed.shape[0] - first, <Py_ssize_t>RUN_ROWS) * packed.shape[1]):
                even = low[2 * i] + step[2 * i] * (pairs[i] & 15)
                odd = low[2 * i + 1] + step[2 * i + 1] * (pairs[i] >> 4)
                values[2 * i] = even
                values[2 * i + 1] = odd


cdef inline int rounded(float value, float least, float most) noexcept nogil:
    return <int>rintf(min(most, max(least, value)))


cdef inline void store_centre(uint8_t* target, float centre, int spare_bits) noexcept nogil:
    cdef int word = 4 * rounded(centre / CENTRE_STEP, 0, LAST_CENTRE) + spare_bits
    target[0] = word & 255
    target[1] = word >> 8


def pack_frames(const float[:, ::1] frames, uint8_t[:, ::1] packed):
    cdef Py_ssize_t row, i
    cdef int exponent
    cdef float longest, step
    with nogil:
        for row in range(frames.shape[0]):
            longest = 0
            for i in range(2, 6):
                longest = max(longest, fabsf(frames[row, i]))
            exponent = 0
            for i in range(15):
                exponent += longest > 127 * FINEST_AXIS_STEP * (1 << i)
            step = FINEST_AXIS_STEP * (1 << exponent)
            store_centre(&packed[row, 0], frames[row, 0], exponent // 4)
            store_centre(&packed[row, 2], frames[row, 1], exponent % 4)
            for i in range(4):
                packed[row, 4 + i] = <uint8_t>rounded(frames[row, 2 + i] / step, -127, 127)


def unpack_frames(const uint8_t[:, ::1] packed, float[:, ::1] frames):
    cdef int8_t[4] round_axes = [64, 0, 0, 64]
    cdef const int8_t* axes
    cdef Py_ssize_t row, i
    cdef float step
    with nogil:
        for row in range(frames.shape[0]):
            for i in range(2):
                frames[row, i] = (packed[row, 2 * i] // 4 + 64 * packed[row, 2 * i + 1]) * CENTRE_STEP
            step = FINEST_AXIS_STEP * (1 << (4 * (packed[row, 0] % 4) + packed[row, 2] % 4))
            axes = <const int8_t*>&packed[row, 4]
            if axes[0] * axes[3] <= axes[1] * axes[2]:
                axes = round_axes
            for i in range(4):
                frames[row, 2 + i] = axes[i] * step
