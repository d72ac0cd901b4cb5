"""Reads rows of an image of any dtype as float32, with mirrored borders and no copy of the image."""

from libc.stdint cimport int8_t, int16_t, int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t
from libc.string cimport memcpy

ctypedef fused Narrow:
    uint8_t
    int8_t
    uint16_t
    int16_t
    uint32_t
    int32_t

ctypedef fused Wide:
    uint64_t
    int64_t
    float
    double

cdef struct Plane:
    const char* data
    Py_ssize_t height, width, itemsize
    char kind  # as NumPy's dtype.kind
    double gain  # multiplies floats and 64-bit integers


cdef inline Plane plane_of(image, double gain):
    """Points into a non-empty contiguous 2-D array, which the caller keeps alive."""
    cdef const uint8_t[:, ::1] raw = image.view("u1")
    cdef Py_ssize_t itemsize = image.itemsize
    cdef char kind = ord(image.dtype.kind)
    return Plane(<const char*>&raw[0, 0], raw.shape[0], raw.shape[1] // itemsize, itemsize, kind, gain)


cdef inline Py_ssize_t mirrored(Py_ssize_t position, Py_ssize_t length) noexcept nogil:
    while position < 0 or position >= length:
        position = -1 - position if position < 0 else 2 * length - 1 - position
    return position


cdef inline void convert(const Narrow* source, Py_ssize_t count, float* out) noexcept nogil:
    cdef Py_ssize_t x
    for x in range(count):
        out[x] = <float>source[x]


cdef inline void convert_scaled(const Wide* source, Py_ssize_t count, double gain, float* out) noexcept nogil:
    cdef Py_ssize_t x
    for x in range(count):
        out[x] = <float>(<double>source[x] * gain)


cdef inline void convert_halves(
    const uint16_t* source, Py_ssize_t count, double gain, float* out
) noexcept nogil:
    """A float16 moved into the fields of a float32 is its value times 2^-112."""
    cdef Py_ssize_t x
    cdef uint32_t bits
    cdef float moved = 0
    for x in range(count):
        bits = <uint32_t>(source[x] & 0x8000) << 16 | <uint32_t>(source[x] & 0x7fff) << 13
        memcpy(&moved, &bits, 4)
        out[x] = <float>(moved * (2.0 ** 112 * gain))


cdef inline void convert_pixels(
    const Plane* plane, Py_ssize_t first, Py_ssize_t count, float* out
) noexcept nogil:
    cdef const char* source = plane.data + first * plane.itemsize
    if plane.kind == c"f":
        if plane.itemsize == 2:
            convert_halves(<const uint16_t*>source, count, plane.gain, out)
        elif plane.itemsize == 4:
            convert_scaled(<const float*>source, count, plane.gain, out)
        else:
            convert_scaled(<const double*>source, count, plane.gain, out)
    elif plane.kind == c"i":
        if plane.itemsize == 1:
            convert(<const int8_t*>source, count, out)
        elif plane.itemsize == 2:
            convert(<const int16_t*>source, count, out)
        elif plane.itemsize == 4:
            convert(<const int32_t*>source, count, out)
        else:
            convert_scaled(<const int64_t*>source, count, plane.gain, out)
    elif plane.itemsize == 1:
        convert(<const uint8_t*>source, count, out)
    elif plane.itemsize == 2:
        convert(<const uint16_t*>source, count, out)
    elif plane.itemsize == 4:
        convert(<const uint32_t*>source, count, out)
    else:
        convert_scaled(<const uint64_t*>source, count, plane.gain, out)


cdef inline void read_row(
    const Plane* plane, Py_ssize_t y, Py_ssize_t left, Py_ssize_t right, float* out
) noexcept nogil:
    """Columns `left` to `right` of row y, of which at least one lies within the image."""
    cdef Py_ssize_t start = max(left, 0), stop = min(right, plane.width), x, seen
    cdef Py_ssize_t row = mirrored(y, plane.height) * plane.width
    convert_pixels(plane, row + start, stop - start, out + (start - left))
    x = left if left < 0 else stop
    while x < right:
        seen = mirrored(x, plane.width)
        if start <= seen < stop:
            out[x - left] = out[seen - left]
        else:
            convert_pixels(plane, row + seen, 1, out + (x - left))
        x = stop if x == -1 else x + 1
