# vectorised
"""Antialiased shrinking, a few rows at a time.

Why it is fast: source rows are converted once into a ring, and summed down whole registers at a time. Along a
row each small pixel has its own weights, so several rows are transposed and summed side by side.
Why the bits are unchanged: lanes are pixels, and each sums its taps in the oracle's order.
"""

from libc.stdint cimport int64_t
from libc.stdlib cimport free
from libc.string cimport memcpy, memset

from fastimpl._simd.lanes cimport LANES, FloatLanes, load_floats, store
from fastimpl._simd.memory cimport blocks, line_aligned, rounded_up, scratch
from fastimpl._simd.tiles cimport TILE, lanes_to_rows, rows_to_lanes
from fastimpl.texture._planes cimport Plane, mirror_overhang, plane_of, read_inside

cdef enum:
    STRIP = 512  # source columns
    MAX_TAPS = 512
    GROUP = 4  # vectors summed side by side, to hide the latency of an addition

cdef struct Axis:
    const int64_t* first
    const float* weights
    Py_ssize_t taps
    Py_ssize_t length  # small pixels


cdef void sum_down(const float** rows, Axis down, Py_ssize_t i, Py_ssize_t width, float* out) noexcept nogil:
    """Small row i, still at its full width."""
    cdef FloatLanes start[GROUP]
    cdef FloatLanes total[GROUP]
    cdef Py_ssize_t group, x, k, g
    cdef float weight
    for group in range(blocks(width, GROUP * LANES)):
        x = group * GROUP * LANES
        for g in range(GROUP):
            start[g] = load_floats(rows[0] + x + g * LANES)
            total[g] = start[g]
        for k in range(1, down.taps):
            weight = down.weights[k * down.length + i]
            for g in range(GROUP):
                total[g] += weight * (load_floats(rows[k] + x + g * LANES) - start[g])
        for g in range(GROUP):
            store(out + x + g * LANES, total[g])


cdef inline FloatLanes small_column(const float* columns, Axis across, Py_ssize_t j) noexcept nogil:
    """Small pixel j of LANES rows. `columns` starts at the first that it draws on."""
    cdef FloatLanes start = load_floats(columns), total = start
    cdef Py_ssize_t k
    for k in range(1, across.taps):
        total += across.weights[k * across.length + j] * (load_floats(columns + k * LANES) - start)
    return total


cdef void sum_along(
    float* rows, Py_ssize_t stride, Py_ssize_t left, Axis across, Py_ssize_t width, float* columns
) noexcept nogil:
    """Replace LANES rows, which begin at column `left`, by their first `width` small pixels."""
    cdef float means[TILE * LANES]
    cdef Py_ssize_t tile, k, j
    for tile in range(blocks(across.first[width - 1] + across.taps - left, TILE)):
        rows_to_lanes(rows + tile * TILE, stride, columns + tile * TILE * LANES)
    for tile in range(blocks(width, TILE)):
        for k in range(TILE):
            j = min(tile * TILE + k, width - 1)
            store(means + k * LANES, small_column(columns + (across.first[j] - left) * LANES, across, j))
        lanes_to_rows(<float*>means, rows + tile * TILE, stride * sizeof(float))


cdef int shrink_strip(
    const Plane* plane, Axis down, Axis across, Py_ssize_t height, Py_ssize_t width, float* out
) except -1 nogil:
    cdef Py_ssize_t taps = down.taps, right = across.first[width - 1] + taps
    cdef Py_ssize_t left = min(across.first[0], max(2 * plane.width - right, 0))  # with all that is mirrored
    cdef Py_ssize_t start = max(left, 0), stop = min(right, plane.width)
    # An odd number of cache lines spreads the rows over the cache's sets.
    cdef Py_ssize_t stride = rounded_up(right - left + GROUP * LANES, 16) | 16
    cdef void* memory = scratch((taps + 2 * LANES) * stride * sizeof(float))
    cdef float* ring = <float*>line_aligned(memory)
    cdef float* rows = ring + taps * stride
    cdef const float* window[2 * MAX_TAPS]
    cdef Py_ssize_t y = down.first[0], oldest = 0, block, top, count, k
    memset(ring, 0, (taps + LANES) * stride * sizeof(float))
    for k in range(2 * taps):
        window[k] = ring + k % taps * stride
    for block in range(blocks(height, LANES)):
        top = block * LANES
        count = min(height - top, LANES)
        for k in range(count):
            while y < down.first[top + k] + taps:
                read_inside(plane, y, start, stop, ring + oldest * stride)
                oldest = oldest + 1 if oldest + 1 < taps else 0
                y += 1
            sum_down(window + oldest, down, top + k, stop - start, rows + k * stride + (start - left))
            mirror_overhang(rows + k * stride, left, right, plane.width)
        sum_along(rows, stride, left, across, width, rows + LANES * stride)
        for k in range(count):
            memcpy(out + (top + k) * across.length, rows + k * stride, width * sizeof(float))
    free(memory)
    return 0


def shrink_rows(
    image, double gain, double factor,
    const int64_t[::1] first_rows, const float[:, ::1] row_weights,
    const int64_t[::1] first_columns, const float[:, ::1] column_weights,
    Py_ssize_t top, float[:, ::1] out,
):
    cdef Plane plane = plane_of(image, gain)
    cdef Py_ssize_t step = rounded_up(<Py_ssize_t>(STRIP / factor), TILE), width = out.shape[1], left = 0
    cdef Py_ssize_t taps = row_weights.shape[0]
    cdef Axis down = Axis(&first_rows[top], &row_weights[0, top], taps, first_rows.shape[0]), across
    with nogil:
        while left < width:
            across = Axis(&first_columns[left], &column_weights[0, left], taps, width)
            shrink_strip(&plane, down, across, out.shape[0], min(step, width - left), &out[0, left])
            left += step
