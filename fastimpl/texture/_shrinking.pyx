# vectorised
"""Antialiased shrinking, a row at a time.

Why it is fast: source rows are converted once into a ring. At a whole-number factor every small pixel has the
same weights, so the row is dealt into `factor` phases and the pass along it becomes a sum of rows too.
Why the bits are unchanged: lanes are pixels, and each sums its taps in the oracle's order.
"""

from libc.stdint cimport int64_t
from libc.stdlib cimport free
from libc.string cimport memcpy, memset

from fastimpl._simd.lanes cimport LANES, FloatLanes, load_floats, store
from fastimpl._simd.memory cimport blocks, line_aligned, rounded_up, scratch
from fastimpl.texture._planes cimport Plane, mirror_overhang, plane_of, read_inside

cdef enum:
    STRIP = 1024  # source columns
    MAX_TAPS = 512
    GROUP = 4  # vectors summed side by side, to hide the latency of an addition

cdef struct Axis:
    const int64_t* first
    const float* weights
    Py_ssize_t length  # small pixels


cdef void sum_rows(
    const float** rows, const float* weights, Py_ssize_t weight_step, Py_ssize_t taps, Py_ssize_t width,
    float* out,
) noexcept nogil:
    cdef FloatLanes start[GROUP]
    cdef FloatLanes total[GROUP]
    cdef Py_ssize_t group, x, k, g
    for group in range(blocks(width, GROUP * LANES)):
        x = group * GROUP * LANES
        for g in range(GROUP):
            start[g] = load_floats(rows[0] + x + g * LANES)
            total[g] = start[g]
        for k in range(1, taps):
            for g in range(GROUP):
                total[g] += weights[k * weight_step] * (load_floats(rows[k] + x + g * LANES) - start[g])
        for g in range(GROUP):
            store(out + x + g * LANES, total[g])


cdef inline void deal(const float* row, Py_ssize_t factor, Py_ssize_t count, float* phases) noexcept nogil:
    cdef Py_ssize_t j, phase
    for j in range(count):
        for phase in range(factor):
            phases[phase * phase_stride(factor) + j] = row[j * factor + phase]


cdef inline Py_ssize_t phase_stride(Py_ssize_t factor) noexcept nogil:
    return rounded_up(STRIP // factor + 4, GROUP * LANES) + LANES


cdef void deal_row(const float* row, Py_ssize_t factor, Py_ssize_t count, float* phases) noexcept nogil:
    """A constant factor lets the compiler use shuffles."""
    count = rounded_up(count, LANES)
    if factor == 2:
        deal(row, 2, count, phases)
    elif factor == 3:
        deal(row, 3, count, phases)
    elif factor == 4:
        deal(row, 4, count, phases)
    elif factor == 8:
        deal(row, 8, count, phases)
    else:
        deal(row, factor, count, phases)


cdef void sum_along(
    const float* row, Axis across, Py_ssize_t taps, Py_ssize_t width, float* out
) noexcept nogil:
    """The pass along a row when each small pixel has its own weights."""
    cdef const float* source
    cdef float total
    cdef Py_ssize_t j, k
    for j in range(width):
        source = row + (across.first[j] - across.first[0])
        total = source[0]
        for k in range(1, taps):
            total += across.weights[k * across.length + j] * (source[k] - source[0])
        out[j] = total


cdef int shrink_strip(
    const Plane* plane, Axis down, Axis across, Py_ssize_t taps, Py_ssize_t whole_factor,
    Py_ssize_t height, Py_ssize_t width, float* out,
) except -1 nogil:
    cdef Py_ssize_t right = across.first[width - 1] + taps
    cdef Py_ssize_t left = min(across.first[0], max(2 * plane.width - right, 0))  # with all that is mirrored
    cdef Py_ssize_t start = max(left, 0), stop = min(right, plane.width)
    cdef Py_ssize_t stride = rounded_up(stop - start, GROUP * LANES) + 16
    cdef Py_ssize_t phases_size = whole_factor * phase_stride(whole_factor) if whole_factor else 0
    cdef Py_ssize_t row_size = rounded_up(right - left + (GROUP + whole_factor + 1) * LANES, LANES)
    cdef Py_ssize_t size = ((taps + 1) * stride + row_size + phases_size) * sizeof(float)
    cdef void* memory = scratch(size)
    cdef float* ring = <float*>line_aligned(memory)
    cdef float* small_row = ring + taps * stride
    cdef float* row = small_row + stride
    cdef float* phases = row + row_size
    cdef const float* window[2 * MAX_TAPS]
    cdef const float* tap_rows[MAX_TAPS]
    cdef Py_ssize_t y = down.first[0], oldest = 0, i, k
    memset(ring, 0, size)
    for k in range(taps):
        window[k] = ring + k * stride
        window[taps + k] = window[k]
        if whole_factor:
            tap_rows[k] = phases + k % whole_factor * phase_stride(whole_factor) + k // whole_factor
    for i in range(height):
        while y < down.first[i] + taps:
            read_inside(plane, y, start, stop, ring + oldest * stride)
            oldest = oldest + 1 if oldest + 1 < taps else 0
            y += 1
        sum_rows(window + oldest, down.weights + i, down.length, taps, stop - start, row + (start - left))
        mirror_overhang(row, left, right, plane.width)
        if whole_factor:
            deal_row(row + (across.first[0] - left), whole_factor, width + 3, phases)
            sum_rows(tap_rows, across.weights, across.length, taps, width, small_row)
        else:
            sum_along(row + (across.first[0] - left), across, taps, width, small_row)
        memcpy(out + i * across.length, small_row, width * sizeof(float))
    free(memory)
    return 0


def shrink_rows(
    image, double gain, double factor,
    const int64_t[::1] first_rows, const float[:, ::1] row_weights,
    const int64_t[::1] first_columns, const float[:, ::1] column_weights,
    Py_ssize_t top, float[:, ::1] out,
):
    cdef Plane plane = plane_of(image, gain)
    cdef Py_ssize_t whole_factor = <Py_ssize_t>factor if <Py_ssize_t>factor == factor else 0
    cdef Py_ssize_t step = <Py_ssize_t>(STRIP / factor), width = out.shape[1], left = 0
    cdef Axis down = Axis(&first_rows[top], &row_weights[0, top], first_rows.shape[0]), across
    with nogil:
        while left < width:
            across = Axis(&first_columns[left], &column_weights[0, left], width)
            shrink_strip(
                &plane, down, across, row_weights.shape[0], whole_factor,
                out.shape[0], min(step, width - left), &out[0, left],
            )
            left += step
