# vectorised
"""Jets and BIF codes, a row at a time.

Why it is fast: responses go from the filters of _rows.pxd to the codes of _codes.pxd in registers. Both say
why the bits are unchanged.
"""

from libc.stdint cimport uint8_t
from libc.string cimport memcpy

from fastimpl._simd.lanes cimport LANES, store
from fastimpl._simd.memory cimport blocks
from fastimpl.texture._codes cimport Coding, code_of
from fastimpl.texture._planes cimport plane_of
from fastimpl.texture._rows cimport STRIP, Jet, JetRows, close_rows, jet_at, next_row, open_rows, start_strip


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
