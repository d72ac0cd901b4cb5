# vectorised
"""Log levels, and the pooled energies of one octave.

Why it is fast: the jet goes from the filters of _rows.pxd to its 12 energies in registers, and only their
means over 2 x 2 pixels reach memory. Lanes are pixels, so every sum keeps the oracle's order.
"""

from libc.stdint cimport uint8_t
from libc.stdlib cimport free

from fastimpl._simd.lanes cimport LANES, FloatLanes, floats_of, load_floats, store
from fastimpl._simd.memory cimport blocks, line_aligned, scratch
from fastimpl._simd.reals cimport floats_max
from fastimpl.texture._planes cimport plane_of
from fastimpl.texture._rows cimport STRIP, Jet, JetRows, close_rows, jet_at, next_row, open_rows, start_strip

cdef enum:
    ENERGIES = 12
    STRIDE = STRIP + 16  # between the rows of sums; the extra keeps them in different sets of the cache


def look_up(
    const uint8_t[:, :] channel, const float[::1] table, float[:, ::1] out, Py_ssize_t top, Py_ssize_t bottom
):
    cdef Py_ssize_t y, x
    with nogil:
        for y in range(top, bottom):
            for x in range(out.shape[1]):
                out[y, x] = table[channel[y, x]]


cdef inline void add_square(float* sums, FloatLanes response, bint is_first) noexcept nogil:
    cdef FloatLanes square = response * response
    store(sums, square if is_first else <FloatLanes>(load_floats(sums) + square))


cdef inline void add_direction(
    float* sums, FloatLanes slope, FloatLanes curvature, bint is_first
) noexcept nogil:
    add_square(sums, slope, is_first)
    add_square(sums + 4 * STRIDE, floats_max(curvature, floats_of(0)), is_first)
    add_square(sums + 8 * STRIDE, floats_max(-curvature, floats_of(0)), is_first)


cdef inline void add_row(const JetRows* rows, float half_root, float* sums, bint is_first) noexcept nogil:
    cdef Py_ssize_t block
    cdef float* at
    cdef Jet jet
    cdef FloatLanes mean_curvature
    for block in range(blocks(rows.width, LANES)):
        at = sums + block * LANES
        jet = jet_at(rows, block * LANES)
        mean_curvature = (jet.s20 + jet.s02) * <float>0.5
        add_direction(at, jet.s10, jet.s20, is_first)
        add_direction(at + STRIDE, (jet.s10 + jet.s01) * half_root, mean_curvature + jet.s11, is_first)
        add_direction(at + 2 * STRIDE, jet.s01, jet.s02, is_first)
        add_direction(at + 3 * STRIDE, (jet.s10 - jet.s01) * half_root, mean_curvature - jet.s11, is_first)


cdef inline void write_means(float* sums, Py_ssize_t width, float* out) noexcept nogil:
    cdef Py_ssize_t x
    sums[width] = sums[width - 1]
    for x in range(blocks(width, 2)):
        out[x] = (sums[2 * x] + sums[2 * x + 1]) * <float>0.25


def pool_energies(
    levels, const float[:, ::1] taps, float half_root, float[:, :, ::1] out, Py_ssize_t top, Py_ssize_t bottom
):
    """Fill the rows `top` to `bottom` of each plane of `out`."""
    cdef JetRows rows
    cdef Py_ssize_t strip, left, y, energy
    cdef void* memory = scratch(ENERGIES * STRIDE * sizeof(float))
    cdef float* sums = <float*>line_aligned(memory)
    open_rows(&rows, plane_of(levels, 1), &taps[0, 0], taps.shape[1] - 1)
    with nogil:
        for strip in range(blocks(rows.plane.width, STRIP)):
            left = strip * STRIP
            start_strip(&rows, 2 * top, left, min(rows.plane.width - left, STRIP))
            for y in range(top, bottom):
                next_row(&rows)
                add_row(&rows, half_root, sums, True)
                if 2 * y + 1 < rows.plane.height:  # a last odd row counts twice
                    next_row(&rows)
                add_row(&rows, half_root, sums, False)
                for energy in range(ENERGIES):
                    write_means(sums + energy * STRIDE, rows.width, &out[energy, y, left // 2])
    close_rows(&rows)
    free(memory)
