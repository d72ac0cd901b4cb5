"""Transposing, so that the lanes of a register hold one entry of each of several rows."""

from libc.string cimport memcpy

from fastimpl._simd.lanes cimport LANES, VECTOR_BYTES, load_ints, store

ctypedef fused Real:
    float
    double

cdef enum:
    TILE = 16  # registers that are filled at once


cdef inline void rows_to_lanes(const Real* rows, Py_ssize_t stride, Real* registers) noexcept nogil:
    """TILE entries of as many rows as there are lanes. The tile is local so that the compiler may shuffle."""
    cdef Real tile[TILE * LANES]
    cdef Py_ssize_t lanes = VECTOR_BYTES // sizeof(Real), entry, lane
    for entry in range(TILE):
        for lane in range(lanes):
            tile[entry * lanes + lane] = rows[lane * stride + entry]
    for entry in range(TILE):
        store(registers + entry * lanes, load_ints(tile + entry * lanes))


cdef inline void lanes_to_rows(const Real* registers, void* rows, Py_ssize_t byte_stride) noexcept nogil:
    """The inverse of `rows_to_lanes`. The rows need not be aligned."""
    cdef Real tile[LANES][TILE]
    cdef Py_ssize_t lanes = VECTOR_BYTES // sizeof(Real), entry, lane
    for entry in range(TILE):
        for lane in range(lanes):
            tile[lane][entry] = registers[entry * lanes + lane]
    for lane in range(lanes):
        memcpy(<char*>rows + lane * byte_stride, tile[lane], TILE * sizeof(Real))
