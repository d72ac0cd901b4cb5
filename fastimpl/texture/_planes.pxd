"""Reads rows of an image of any dtype as float32, with mirrored borders and no copy of the image."""

from cpython.buffer cimport PyBUF_C_CONTIGUOUS, PyBuffer_Release, PyObject_GetBuffer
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
    cdef Py_buffer view
    PyObject_GetBuffer(image, &view, PyBUF_C_CONTIGUOUS)
    cdef Plane plane = Plane(<const char*>view.buf, view.shape[0], view.shape[1], view.itemsize, 0, gain)
    PyBuffer_Release(&view)
    plane.kind = ord(image.dtype.kind)
    return plane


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


cdef inline void read_inside(
    const Plane* plane, Py_ssize_t y, Py_ssize_t left, Py_ssize_t right, float* out
) noexcept nogil:
    """Those of the columns `left` to `right` that lie within the image. Row y may lie outside."""
    cdef Py_ssize_t start = max(left, 0), stop = min(right, plane.width)
    convert_pixels(plane, mirrored(y, plane.height) * plane.width + start, stop - start, out + (start - left))


cdef inline void reflect(float* edge, Py_ssize_t count, Py_ssize_t step) noexcept nogil:
    cdef Py_ssize_t k
    for k in range(count):
        edge[(k + 1) * step] = edge[-k * step]


cdef inline void mirror_overhang(
    float* row, Py_ssize_t left, Py_ssize_t right, Py_ssize_t width
) noexcept nogil:
    """Fill the columns outside the image. Those that they mirror must lie between `left` and `right`."""
    cdef Py_ssize_t edge = 0
    while edge > left:
        reflect(row + (edge - left), min(edge - left, width), -1)
        edge -= width
    edge = width
    while edge < right:
        reflect(row + (edge - 1 - left), min(right - edge, width), 1)
        edge += width


cdef inline void read_row(
    const Plane* plane, Py_ssize_t y, Py_ssize_t left, Py_ssize_t right, float* out
) noexcept nogil:
    """Columns `left` to `right` of row y, under the condition of `mirror_overhang`."""
    read_inside(plane, y, left, right, out)
    mirror_overhang(out, left, right, plane.width)
