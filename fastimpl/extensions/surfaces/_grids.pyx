# vectorised
"""Halving, doubling and smoothing planes, a row at a time.

Why it is fast: a row goes down the columns into a buffer that stays in cache, and from there along itself
to the result. The compiler vectorises across places, so each sum keeps the oracle's order.

Each function fills the lines `start` to `stop` of `out`, counting rows through all the planes.
"""

from libc.stdint cimport uint8_t
from libc.stdlib cimport free

from fastimpl._simd.lanes cimport LANES, FloatLanes, load_floats, store
from fastimpl._simd.memory cimport blocks, scratch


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


cdef inline void smooth_down(
    const float* plane, Py_ssize_t height, Py_ssize_t width, Py_ssize_t y,
    const float* taps, Py_ssize_t radius, float* out,
) noexcept nogil:
    cdef Py_ssize_t k, x
    cdef const float* before
    cdef const float* after
    cdef float tap = taps[0]
    for x in range(width):
        out[x] = tap * plane[y * width + x]
    for k in range(1, radius + 1):
        before = plane + clamped(y - k, height) * width
        after = plane + clamped(y + k, height) * width
        tap = taps[k]
        for x in range(width):
            out[x] += tap * (before[x] + after[x])


cdef inline void smooth_along(
    const float* row, Py_ssize_t width, const float* taps, Py_ssize_t radius, float* out
) noexcept nogil:
    """Works in whole vectors, so both rows need room past their ends."""
    cdef Py_ssize_t block, k, x
    cdef FloatLanes total
    for block in range(blocks(width, LANES)):
        x = block * LANES
        total = taps[0] * load_floats(row + x)
        for k in range(1, radius + 1):
            total += taps[k] * (load_floats(row + x - k) + load_floats(row + x + k))
        store(out + x, total)


def smooth(
    const float[:, :, ::1] planes, const float[::1] taps, float[:, :, ::1] out,
    Py_ssize_t start, Py_ssize_t stop,
):
    cdef Py_ssize_t height = out.shape[1], width = out.shape[2], radius = taps.shape[0] - 1
    cdef Py_ssize_t room = width + LANES + 2 * radius, line, plane, y, x
    cdef float* result = <float*>scratch(2 * room * sizeof(float))
    cdef float* row = result + room + radius
    with nogil:
        for line in range(start, stop):
            plane, y = line // height, line % height
            smooth_down(&planes[plane, 0, 0], height, width, y, &taps[0], radius, row)
            for x in range(-radius, 0):
                row[x] = row[0]
            for x in range(width, width + radius + LANES):
                row[x] = row[width - 1]
            smooth_along(row, width, &taps[0], radius, result)
            for x in range(width):
                out[plane, y, x] = result[x]
    free(result)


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
