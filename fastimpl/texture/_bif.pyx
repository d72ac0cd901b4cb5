# vectorised
"""Jets and BIF codes, a row at a time.

Why it is fast: responses go from the filters of _rows.pxd to Eq. 1 in registers, and Eq. 1 has no branches.
Why the bits are unchanged: lanes are pixels, and each takes the oracle's steps. Of each pair of blob or line
scores only the one with |lambda| is formed, since the other cannot be the first maximum.
"""

from libc.stdint cimport uint8_t
from libc.string cimport memcpy

from fastimpl.texture._lanes cimport (
    LANES, Lanes, blocks, if_greater, lanes_abs, lanes_max, lanes_of, lanes_sqrt, store
)
from fastimpl.texture._planes cimport plane_of
from fastimpl.texture._rows cimport STRIP, Jet, JetRows, close_rows, jet_at, next_row, open_rows, start_strip

cdef struct Coding:
    float flatness, leak
    int orientations
    const float* directions


cdef inline Lanes slope_direction(Lanes s10, Lanes s01, const float* axes, int n) noexcept nogil:
    cdef Lanes best = s10, axis = lanes_of(0), along, size, best_size = lanes_abs(s10)
    cdef int k
    for k in range(1, n):
        along = axes[2 * k] * s10 + axes[2 * k + 1] * s01
        size = lanes_abs(along)
        axis = if_greater(size, best_size, lanes_of(k), axis)
        best = if_greater(size, best_size, along, best)
        best_size = if_greater(size, best_size, size, best_size)
    return if_greater(lanes_of(0), best, axis + lanes_of(n), axis)


cdef inline Lanes curvature_axis(Lanes stretch, Lanes shear, const float* doubled, int n) noexcept nogil:
    cdef Lanes best = stretch, axis = lanes_of(0), along
    cdef int k
    for k in range(1, n):
        along = doubled[2 * k] * stretch + doubled[2 * k + 1] * shear
        axis = if_greater(along, best, lanes_of(k), axis)
        best = lanes_max(along, best)
    return axis


cdef inline Lanes code_of(Jet jet, const Coding* coding) noexcept nogil:
    cdef int n = coding.orientations
    cdef Lanes zero = lanes_of(0), laplacian = jet.s20 + jet.s02 - coding.leak * jet.s00
    cdef Lanes stretch = jet.s20 - jet.s02, shear = jet.s11 + jet.s11
    cdef Lanes gamma = lanes_sqrt(stretch * stretch + shear * shear)
    cdef Lanes slope = lanes_of(2) * lanes_sqrt(jet.s10 * jet.s10 + jet.s01 * jet.s01)
    cdef Lanes blob = lanes_abs(laplacian)
    cdef Lanes line = (gamma + blob) * lanes_of(0.7071067811865476)
    cdef Lanes slope_code, blob_code, line_code, saddle_code, axis, best, code
    if n:
        axis = curvature_axis(stretch, shear, coding.directions + 2 * n, n)
        slope_code = lanes_of(1) + slope_direction(jet.s10, jet.s01, coding.directions, n)
        blob_code = if_greater(zero, laplacian, lanes_of(2 * n + 2), lanes_of(2 * n + 1))
        line_code = if_greater(zero, laplacian, lanes_of(3 * n + 3), lanes_of(2 * n + 3)) + axis
        saddle_code = lanes_of(4 * n + 3) + axis
    else:
        slope_code = lanes_of(1)
        blob_code = if_greater(zero, laplacian, lanes_of(3), lanes_of(2))
        line_code = if_greater(zero, laplacian, lanes_of(5), lanes_of(4))
        saddle_code = lanes_of(6)
    best = coding.flatness * lanes_abs(jet.s00)
    code = if_greater(slope, best, slope_code, zero)
    best = lanes_max(slope, best)
    code = if_greater(blob, best, blob_code, code)
    best = lanes_max(blob, best)
    code = if_greater(line, best, line_code, code)
    best = lanes_max(line, best)
    return if_greater(gamma, best, saddle_code, code)


cdef inline void code_row(const JetRows* rows, const Coding* coding, uint8_t* out) noexcept nogil:
    cdef float codes[STRIP]
    cdef Py_ssize_t width = rows.width, block, x
    for block in range(blocks(width, LANES)):
        store(codes + block * LANES, code_of(jet_at(rows, block * LANES), coding))
    for x in range(width):
        out[x] = <uint8_t><int>codes[x]


def code_rows(
    image, double gain, const float[:, ::1] taps, float flatness, float leak,
    const float[:, :, ::1] directions, Py_ssize_t top, uint8_t[:, ::1] out,
):
    cdef Coding coding = Coding(flatness, leak, directions.shape[1], NULL)
    cdef JetRows rows
    cdef Py_ssize_t strip, left, y
    if coding.orientations:
        coding.directions = &directions[0, 0, 0]
    open_rows(&rows, plane_of(image, gain), &taps[0, 0], taps.shape[1] - 1)
    with nogil:
        for strip in range(blocks(out.shape[1], STRIP)):
            left = strip * STRIP
            start_strip(&rows, top, left, min(out.shape[1] - left, STRIP))
            for y in range(out.shape[0]):
                next_row(&rows)
                code_row(&rows, &coding, &out[y, left])
    close_rows(&rows)


cdef void write_jet_row(const JetRows* rows, float* out, Py_ssize_t plane_size) noexcept nogil:
    cdef float responses[6][STRIP]
    cdef Py_ssize_t block, x, response
    cdef Jet jet
    for block in range(blocks(rows.width, LANES)):
        x = block * LANES
        jet = jet_at(rows, x)
        store(&responses[0][x], jet.s00)
        store(&responses[1][x], jet.s10)
        store(&responses[2][x], jet.s01)
        store(&responses[3][x], jet.s20)
        store(&responses[4][x], jet.s11)
        store(&responses[5][x], jet.s02)
    for response in range(6):
        memcpy(out + response * plane_size, responses[response], rows.width * sizeof(float))


def jet_rows(image, const float[:, ::1] taps, Py_ssize_t top, Py_ssize_t bottom, float[:, :, ::1] out):
    cdef JetRows rows
    cdef Py_ssize_t strip, left, y
    open_rows(&rows, plane_of(image, 1), &taps[0, 0], taps.shape[1] - 1)
    with nogil:
        for strip in range(blocks(out.shape[2], STRIP)):
            left = strip * STRIP
            start_strip(&rows, top, left, min(out.shape[2] - left, STRIP))
            for y in range(top, bottom):
                next_row(&rows)
                write_jet_row(&rows, &out[0, y, left], out.shape[1] * out.shape[2])
    close_rows(&rows)
