# vectorised
"""Joins code maps into columns, and counts codes in the cells of grids. All of it is integer work.

Why it is fast: a row of columns is counted while it is in cache, and never stored. A shrunken row is widened
once for all the rows that share it. Pixels that do not count go to spare bins, so counting has no branch.
Neighbours often share a bin, and with separate copies of the counts they do not wait for each other.
"""

from libc.stdint cimport int32_t, int64_t, uint8_t
from libc.stdlib cimport free
from libc.string cimport memcpy

from fastimpl._simd.memory cimport line_aligned, rounded_up, scratch

ctypedef fused Code:
    uint8_t
    int32_t

cdef enum:
    MAX_SCALES = 8
    SPARE = 8  # several, so that a run of flat pixels is not one chain of dependent additions
    OVERHANG = 128  # the widest small pixel

SPARE_BINS = SPARE

cdef struct CodeMap:
    const uint8_t* codes
    Py_ssize_t width
    # The rest is for shrunken maps. `small_row_of` starts at the band's first row.
    const int64_t* small_row_of
    const int64_t* small_column_of
    double factor
    Py_ssize_t widened_row
    uint8_t* widened


cdef inline void repeat(const uint8_t* codes, Py_ssize_t count, int factor, uint8_t* out) noexcept nogil:
    cdef Py_ssize_t j, copy
    for j in range(count):
        for copy in range(factor):
            out[j * factor + copy] = codes[j]


cdef const uint8_t* full_row(CodeMap* layer, Py_ssize_t y, Py_ssize_t width) noexcept nogil:
    if layer.factor == 1:
        return layer.codes + y * width
    cdef Py_ssize_t row = layer.small_row_of[y] - layer.small_row_of[0], x
    cdef const uint8_t* codes = layer.codes + row * layer.width
    cdef const int64_t* small_column_of = layer.small_column_of
    cdef uint8_t* out = layer.widened
    if row == layer.widened_row:
        return out
    layer.widened_row = row
    # A constant factor lets the compiler use shuffles.
    if layer.factor == 2:
        repeat(codes, layer.width, 2, out)
    elif layer.factor == 4:
        repeat(codes, layer.width, 4, out)
    elif layer.factor == 8:
        repeat(codes, layer.width, 8, out)
    else:
        for x in range(width):
            out[x] = codes[small_column_of[x]]
    return out


cdef void count_span(const int32_t* codes, Py_ssize_t length, int64_t* counts) noexcept nogil:
    cdef Py_ssize_t group, x
    for group in range(length // 8):
        for x in range(8):
            counts[codes[8 * group + x]] += 1
    for x in range(length // 8 * 8, length):
        counts[codes[x]] += 1


cdef class Grids:
    """Counts of shape (cells, copies, bins and spare bins). Pixels take turns between 1, 2 or 4 copies."""

    cdef int64_t[:, :, ::1] counts
    cdef const int64_t[::1] levels
    cdef Py_ssize_t height, width

    def __init__(self, counts, levels, shape):
        self.counts = counts
        self.levels = levels
        self.height, self.width = shape

    cdef void count_row(self, int32_t* codes, Py_ssize_t y) noexcept nogil:
        cdef Py_ssize_t width = self.width, first_cell = 0, grid, level, cell, i, left, right
        cdef int32_t size = self.counts.shape[2], last_copy = self.counts.shape[1] - 1, x
        for x in range(<int32_t>width):
            codes[x] = (x & last_copy) * size + (codes[x] if codes[x] >= 0 else size - 1 - (x & (SPARE - 1)))
        for grid in range(self.levels.shape[0]):
            level = self.levels[grid]
            cell = first_cell + ((y + 1) * level - 1) // self.height * level
            left = 0
            for i in range(level):
                right = width * (i + 1) // level
                count_span(codes + left, right - left, &self.counts[cell + i, 0, 0])
                left = right
            first_cell += level * level


def count_codes(const Code[:, ::1] codes, Py_ssize_t top, Grids grids):
    cdef Py_ssize_t width = codes.shape[1], x, y
    cdef int32_t* row = <int32_t*>scratch(width * sizeof(int32_t))
    cdef const Code* source
    with nogil:
        for y in range(codes.shape[0]):
            source = &codes[y, 0]
            for x in range(width):
                row[x] = source[x]
            grids.count_row(row, top + y)
    free(row)


cdef class Band:
    """Rows `top` to `bottom` of each scale's codes."""

    cdef object arrays  # keeps alive what the pointers point into
    cdef CodeMap maps[MAX_SCALES]
    cdef Py_ssize_t scales, top, bottom, width
    cdef int32_t base
    cdef const uint8_t* mask
    cdef int32_t* row
    cdef void* memory

    def __init__(self, list maps, int base, const uint8_t[:, ::1] mask, top, bottom, width):
        cdef const uint8_t[:, ::1] codes
        cdef const int64_t[::1] small_row_of, small_column_of
        cdef Py_ssize_t stride = rounded_up(width + OVERHANG, 64), scale
        cdef CodeMap* layer
        self.arrays = (maps, mask)
        self.scales, self.base = len(maps), base
        self.top, self.bottom, self.width = top, bottom, width
        if mask is not None:
            self.mask = &mask[self.top, 0]
        self.memory = scratch((sizeof(int32_t) + self.scales) * stride)
        self.row = <int32_t*>line_aligned(self.memory)
        for scale in range(self.scales):
            layer = &self.maps[scale]
            codes, layer.factor, tables = maps[scale]
            layer.codes = &codes[0, 0]
            layer.width = codes.shape[1]
            if layer.factor != 1:
                small_row_of, small_column_of = tables
                layer.small_row_of = &small_row_of[self.top]
                layer.small_column_of = &small_column_of[0]
                layer.widened = <uint8_t*>(self.row + stride) + scale * stride
                layer.widened_row = -1

    def __dealloc__(self):
        free(self.memory)

    cdef void join_row(self, Py_ssize_t y, int32_t* out) noexcept nogil:
        """A flat pixel becomes -1, and no later digit lifts it back to zero."""
        cdef Py_ssize_t width = self.width, scale, x
        cdef int32_t base = self.base, joined
        cdef const uint8_t* codes = full_row(&self.maps[0], y, width)
        for x in range(width):
            out[x] = codes[x] - 1
        for scale in range(1, self.scales):
            codes = full_row(&self.maps[scale], y, width)
            for x in range(width):
                joined = out[x] * base + codes[x] - 1
                out[x] = joined if codes[x] and joined >= 0 else -1
        if self.mask:
            codes = self.mask + y * width
            for x in range(width):
                out[x] = out[x] if codes[x] else -1

    def write_columns(self, int32_t[:, ::1] out):
        cdef Py_ssize_t y
        with nogil:
            for y in range(self.bottom - self.top):
                self.join_row(y, &out[self.top + y, 0])

    def write_codes(self, uint8_t[:, ::1] out):
        """The first scale's codes at full size."""
        cdef Py_ssize_t y
        with nogil:
            for y in range(self.bottom - self.top):
                memcpy(&out[self.top + y, 0], full_row(&self.maps[0], y, self.width), self.width)

    def count(self, Grids grids):
        cdef Py_ssize_t y
        with nogil:
            for y in range(self.bottom - self.top):
                self.join_row(y, self.row)
                grids.count_row(self.row, self.top + y)
