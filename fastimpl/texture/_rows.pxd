"""Gaussian jets of a strip of columns, one row after another, with the oracle's bits.

Why it is fast: each source row is converted once into a ring that stays in cache; one pass down gives three
filtered rows, and one pass along gives all six responses in registers. Opposite pixels are paired once for
all the filters that use them. Lanes are pixels, so every sum keeps the oracle's order.

    open_rows(&rows, plane, &taps[0, 0], taps.shape[1] - 1)
    for each strip of at most STRIP columns:
        start_strip(&rows, top, left, width)
        for each row from top:
            next_row(&rows)
            for block in range(blocks(width, LANES)):    # lanes past the width hold rubbish
                jet = jet_at(&rows, block * LANES)
    close_rows(&rows)

`add_scale` gives the same ring a finer scale too, whose jets come from `jet_of_scale`.
"""

from libc.stdlib cimport free
from libc.string cimport memset

from fastimpl._simd.lanes cimport LANES, FloatLanes, floats_of, in_register, load_floats, store
from fastimpl._simd.memory cimport blocks, line_aligned, rounded_up, scratch
from fastimpl.texture._planes cimport Plane, read_row

cdef enum:
    STRIP = 1024
    MAX_RADIUS = 384
    MAX_SCALES = 3

cdef struct Jet:
    FloatLanes s00, s10, s01, s20, s11, s02

cdef struct Scale:
    const float* taps  # refimpl's derivative_taps: three rows of radius + 1
    Py_ssize_t radius
    float* in_y  # the current row's derivatives of order 0, 1 and 2 in y, a stride apart

cdef struct JetRows:
    Plane plane
    Scale scales[MAX_SCALES]  # the first is the widest
    Py_ssize_t scale_count
    Py_ssize_t radius, margin, stride  # the margin is the radius rounded up to whole vectors
    Py_ssize_t y, left, width, oldest
    float* ring[2 * (2 * MAX_RADIUS + 1)]  # each row twice, so that any window is a plain slice
    void* memory


cdef inline int open_rows(JetRows* rows, Plane plane, const float* taps, Py_ssize_t radius) except -1 nogil:
    cdef Py_ssize_t count = 2 * radius + 1, k
    rows.plane = plane
    rows.radius = radius
    rows.margin = rounded_up(radius, LANES)
    # An odd number of cache lines spreads the rows over the cache's sets.
    rows.stride = rounded_up(min(plane.width, STRIP) + 2 * rows.margin, 16) | 16
    rows.memory = scratch((count + 3 * MAX_SCALES) * rows.stride * sizeof(float))
    for k in range(2 * count):
        rows.ring[k] = <float*>line_aligned(rows.memory) + k % count * rows.stride
    memset(rows.ring[0], 0, count * rows.stride * sizeof(float))
    rows.scale_count = 0
    add_scale(rows, taps, radius)
    return 0


cdef inline void add_scale(JetRows* rows, const float* taps, Py_ssize_t radius) noexcept nogil:
    cdef float* in_y = rows.ring[2 * rows.radius] + (1 + 3 * rows.scale_count) * rows.stride
    memset(in_y, 0, 3 * rows.stride * sizeof(float))
    rows.scales[rows.scale_count] = Scale(taps, radius, in_y)
    rows.scale_count += 1


cdef inline void close_rows(JetRows* rows) noexcept nogil:
    free(rows.memory)


cdef inline void take_row(JetRows* rows) noexcept nogil:
    """Replace the ring's oldest row by the next one of the image."""
    cdef float* target = rows.ring[rows.oldest] + (rows.margin - rows.radius)
    read_row(&rows.plane, rows.y, rows.left - rows.radius, rows.left + rows.width + rows.radius, target)
    rows.y += 1
    rows.oldest = rows.oldest + 1 if rows.oldest < 2 * rows.radius else 0


cdef inline void start_strip(JetRows* rows, Py_ssize_t top, Py_ssize_t left, Py_ssize_t width) noexcept nogil:
    rows.y = top - rows.radius
    rows.left = left
    rows.width = width
    rows.oldest = 0
    while rows.y < top + rows.radius:
        take_row(rows)


cdef inline void filter_down(const JetRows* rows, const Scale* scale, Py_ssize_t radius) noexcept nogil:
    cdef float* const* window = &rows.ring[rows.oldest + rows.radius]
    cdef const float* taps = scale.taps
    cdef float* out = scale.in_y
    cdef Py_ssize_t stride = rows.stride, block, x, k
    cdef FloatLanes centre, twice, before, after, pair, smooth, first, second
    for block in range(blocks(rows.margin + rows.width + radius, LANES)):
        x = block * LANES
        centre = load_floats(window[0] + x)
        twice = centre + centre
        smooth = taps[0] * centre
        first = floats_of(0)
        second = floats_of(0)
        for k in range(1, radius + 1):
            before = in_register(load_floats(window[-k] + x))
            after = in_register(load_floats(window[k] + x))
            pair = after + before
            smooth += taps[k] * pair
            first += taps[radius + 1 + k] * (after - before)
            second += taps[2 * radius + 2 + k] * (pair - twice)
        store(out + x, smooth)
        store(out + stride + x, first)
        store(out + 2 * stride + x, second)


cdef inline void next_row(JetRows* rows) noexcept nogil:
    cdef Py_ssize_t k
    take_row(rows)
    for k in range(rows.scale_count):
        # A constant radius, the usual one, lets the compiler unroll.
        if rows.scales[k].radius == 3:
            filter_down(rows, &rows.scales[k], 3)
        else:
            filter_down(rows, &rows.scales[k], rows.scales[k].radius)


cdef inline Jet jet_at(const JetRows* rows, Py_ssize_t x) noexcept nogil:
    """The responses of the current row, from column x of the strip."""
    return jet_of_scale(rows, &rows.scales[0], x)


cdef inline Jet jet_of_scale(const JetRows* rows, const Scale* scale, Py_ssize_t x) noexcept nogil:
    if scale.radius == 3:
        return filter_along(rows, scale, x, 3)
    return filter_along(rows, scale, x, scale.radius)


cdef inline Jet filter_along(
    const JetRows* rows, const Scale* scale, Py_ssize_t x, Py_ssize_t radius
) noexcept nogil:
    cdef Py_ssize_t k
    cdef const float* taps = scale.taps
    cdef const float* y0 = scale.in_y + rows.margin + x
    cdef const float* y1 = y0 + rows.stride
    cdef const float* y2 = y1 + rows.stride
    cdef FloatLanes twice = load_floats(y0) + load_floats(y0), before, after
    cdef Jet jet
    jet.s00 = taps[0] * load_floats(y0)
    jet.s01 = taps[0] * load_floats(y1)
    jet.s02 = taps[0] * load_floats(y2)
    jet.s10 = floats_of(0)
    jet.s11 = floats_of(0)
    jet.s20 = floats_of(0)
    for k in range(1, radius + 1):
        before, after = in_register(load_floats(y0 - k)), in_register(load_floats(y0 + k))
        jet.s00 += taps[k] * (after + before)
        jet.s10 += taps[radius + 1 + k] * (after - before)
        jet.s20 += taps[2 * radius + 2 + k] * (after + before - twice)
        before, after = in_register(load_floats(y1 - k)), in_register(load_floats(y1 + k))
        jet.s01 += taps[k] * (after + before)
        jet.s11 += taps[radius + 1 + k] * (after - before)
        jet.s02 += taps[k] * (load_floats(y2 + k) + load_floats(y2 - k))
    return jet
