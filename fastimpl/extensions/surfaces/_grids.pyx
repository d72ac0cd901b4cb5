# vectorised
"""Halving, doubling and smoothing planes, a row at a time.

Why it is fast: a row goes down the columns into a buffer that stays in cache, and from there along itself
to the result. Lanes are places, so each sum keeps the oracle's order.

Each function fills the lines `start` to `stop` of `out`, counting rows through all the planes.
"""

from libc.stdint cimport uint8_t
from libc.stdlib cimport free

from fastimpl._simd.lanes cimport LANES, FloatLanes, load_floats, store
from fastimpl._simd.memory cimport blocks, scratch

cdef enum:
    VECTORS = 4  # that are smoothed at a time


cdef inline Py_ssize_t clamped(Py_ssize_t position, Py_ssize_t length) noexcept nogil:
    return max(0, min(position, length - 1))


cdef inline void halve_row(
    const float* upper, const float* lower, Py_ssize_t width, float* out
) noexcept nogil:
    cdef Py_ssize_t x
    cdef float pair
    for x in range(width // 2):
        out[x] = ((upper[2 * x] + lower[2 * x]) + (upper[2 * x + 1] + lower[2 * x + 1])) * <float>0.25
    if width % 2:
        pair = upper[width - 1] + lower[width - 1]
        out[width // 2] = (pair + pair) * <float>0.25


def halve(const float[:, :, ::1] planes, float[:, :, ::1] out, Py_ssize_t start, Py_ssize_t stop):
    cdef Py_ssize_t line, plane, y, below
    with nogil:
        for line in range(start, stop):
            plane, y = line // out.shape[1], line % out.shape[1]
            below = clamped(2 * y + 1, planes.shape[1])
            halve_row(&planes[plane, 2 * y, 0], &planes[plane, below, 0], planes.shape[2], &out[plane, y, 0])


cdef inline float between(float near, float far) noexcept nogil:
    return <float>0.75 * near + <float>0.25 * far


cdef inline void double_row(const float* row, Py_ssize_t width, float* out) noexcept nogil:
    """`row` has one more value at each end."""
    cdef Py_ssize_t x
    for x in range(width // 2):
        out[2 * x] = between(row[x], row[x - 1])
        out[2 * x + 1] = between(row[x], row[x + 1])
    if width % 2:
        out[width - 1] = between(row[width // 2], row[width // 2 - 1])


def interpolate(const float[:, :, ::1] planes, float[:, :, ::1] out, Py_ssize_t start, Py_ssize_t stop):
    cdef Py_ssize_t width = planes.shape[2], line, plane, y, x
    cdef float* row = <float*>scratch((width + 2) * sizeof(float)) + 1
    cdef const float* near
    cdef const float* far
    with nogil:
        for line in range(start, stop):
            plane, y = line // out.shape[1], line % out.shape[1]
            near = &planes[plane, y // 2, 0]
            far = &planes[plane, clamped(y // 2 + (1 if y % 2 else -1), planes.shape[1]), 0]
            for x in range(width):
                row[x] = between(near[x], far[x])
            row[-1] = row[0]
            row[width] = row[width - 1]
            double_row(row, out.shape[2], &out[plane, y, 0])
    free(row - 1)


cdef inline void weigh_block(
    const float** lines, const float* taps, Py_ssize_t radius, Py_ssize_t x, float* out
) noexcept nogil:
    """Several sums at once, since each addition has to wait for the one before it."""
    cdef FloatLanes totals[VECTORS]
    cdef Py_ssize_t k, v
    for v in range(VECTORS):
        totals[v] = taps[0] * load_floats(lines[0] + x + v * LANES)
    for k in range(1, radius + 1):
        for v in range(VECTORS):
            totals[v] += taps[k] * (
                load_floats(lines[-k] + x + v * LANES) + load_floats(lines[k] + x + v * LANES)
            )
    for v in range(VECTORS):
        store(out + x + v * LANES, totals[v])


cdef inline void weigh_lines(
    const float** lines, const float* taps, Py_ssize_t radius, Py_ssize_t width, float* out
) noexcept nogil:
    """The weighted sum of `lines[-radius]` to `lines[radius]`."""
    cdef Py_ssize_t block, k, x
    if width >= VECTORS * LANES:
        for block in range(blocks(width, VECTORS * LANES)):  # the last may overlap the one before
            weigh_block(lines, taps, radius, min(block * VECTORS * LANES, width - VECTORS * LANES), out)
        return
    for x in range(width):
        out[x] = taps[0] * lines[0][x]
    for k in range(1, radius + 1):
        for x in range(width):
            out[x] += taps[k] * (lines[-k][x] + lines[k][x])


def smooth(
    const float[:, :, ::1] planes, const float[::1] taps, float[:, :, ::1] out,
    Py_ssize_t start, Py_ssize_t stop,
):
    cdef Py_ssize_t height = out.shape[1], width = out.shape[2], radius = taps.shape[0] - 1
    cdef Py_ssize_t span = 2 * radius + 1, line, plane, y, k
    cdef void* memory = scratch(span * sizeof(float*) + (width + span) * sizeof(float))
    cdef const float** lines = <const float**>memory + radius
    cdef float* row = <float*>(<float**>memory + span) + radius
    with nogil:
        for line in range(start, stop):
            plane, y = line // height, line % height
            for k in range(-radius, radius + 1):
                lines[k] = &planes[plane, clamped(y + k, height), 0]
            weigh_lines(lines, &taps[0], radius, width, row)
            for k in range(1, radius + 1):
                row[-k] = row[0]
                row[width - 1 + k] = row[width - 1]
            for k in range(-radius, radius + 1):
                lines[k] = row + k
            weigh_lines(lines, &taps[0], radius, width, &out[plane, y, 0])
    free(memory)


cdef inline void take_greater(
    const float* values, uint8_t plane, Py_ssize_t width, float* greatest, uint8_t* out
) noexcept nogil:
    cdef Py_ssize_t x
    for x in range(width):
        out[x] = plane if values[x] > greatest[x] else out[x]
        greatest[x] = max(greatest[x], values[x])


def find_greatest(const float[:, :, ::1] planes, uint8_t[:, ::1] out, Py_ssize_t start, Py_ssize_t stop):
    """`out` starts at zero."""
    cdef Py_ssize_t width = out.shape[1], plane, y, x
    cdef float* greatest = <float*>scratch(width * sizeof(float))
    with nogil:
        for y in range(start, stop):
            for x in range(width):
                greatest[x] = planes[0, y, x]
            for plane in range(1, planes.shape[0]):
                take_greater(&planes[plane, y, 0], plane, width, greatest, &out[y, 0])
    free(greatest)
