# vectorised
"""Pyramids, chroma, gradient magnitude and the joint histogram, each in one pass along the rows.

The bits are the oracle's because blurring is done in integers, each chroma takes the same float steps, and
the histogram adds its pixels in raster order.
"""

from cython.view cimport array
from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t
from libc.stdlib cimport abs

from fastimpl.extensions.region_search._bytes cimport NEUTRAL, as_byte


cdef inline void blur_down(
    const uint8_t* image, Py_ssize_t rows, Py_ssize_t columns, Py_ssize_t channels, Py_ssize_t half_row,
    uint16_t* sums,
) noexcept nogil:
    """Blur four rows into `sums`, with the first pixel repeated once before them and the last twice after."""
    cdef Py_ssize_t width = columns * channels, x
    cdef const uint8_t* a = image + max(2 * half_row - 1, 0) * width
    cdef const uint8_t* b = image + 2 * half_row * width
    cdef const uint8_t* c = image + min(2 * half_row + 1, rows - 1) * width
    cdef const uint8_t* d = image + min(2 * half_row + 2, rows - 1) * width
    for x in range(width):
        sums[x + channels] = a[x] + 3 * (b[x] + c[x]) + d[x]
    for x in range(channels):
        sums[x] = sums[x + channels]
        sums[width + channels + x] = sums[width + x]
        sums[width + 2 * channels + x] = sums[width + x]


cdef inline uint8_t blur_across(const uint16_t* sums, Py_ssize_t step) noexcept nogil:
    return <uint16_t>(sums[0] + 3 * (sums[step] + sums[2 * step]) + sums[3 * step] + 32) >> 6


cdef inline void halve_row(const uint16_t* sums, Py_ssize_t columns, uint8_t* half) noexcept nogil:
    cdef Py_ssize_t x
    for x in range(columns):
        half[x] = blur_across(sums + 2 * x, 1)


def fill_pyramid(uint8_t[::1] pixels, const int64_t[:, ::1] levels):
    """Fill each level, given as (start, rows, columns), from the one before it."""
    cdef uint16_t[::1] sums = array((levels[0, 2] + 3,), sizeof(uint16_t), "H")
    cdef Py_ssize_t level, y, columns
    with nogil:
        for level in range(levels.shape[0] - 1):
            columns = levels[level + 1, 2]
            for y in range(levels[level + 1, 1]):
                blur_down(&pixels[levels[level, 0]], levels[level, 1], levels[level, 2], 1, y, &sums[0])
                halve_row(&sums[0], columns, &pixels[levels[level + 1, 0] + y * columns])


cdef inline void blur_colours_across(const uint16_t* sums, Py_ssize_t count, uint8_t* blurred) noexcept nogil:
    """Blurs at every pixel, though half go unused, since that vectorises."""
    cdef Py_ssize_t i
    for i in range(count):
        blurred[i] = blur_across(sums + i, 3)


cdef inline void chroma_row(
    const uint8_t* blurred, Py_ssize_t columns, float* channels, float chroma_gain, float darkness,
    uint8_t* red_green, uint8_t* yellow_blue,
) noexcept nogil:
    cdef float* red = channels
    cdef float* green = red + columns
    cdef float* blue = green + columns
    cdef float gain, two = 2
    cdef Py_ssize_t x
    for x in range(columns):
        red[x] = blurred[6 * x]
        green[x] = blurred[6 * x + 1]
        blue[x] = blurred[6 * x + 2]
    for x in range(columns):
        gain = chroma_gain / (red[x] + green[x] + blue[x] + darkness)
        red_green[x] = as_byte(<float>NEUTRAL + (red[x] - green[x]) * gain)
        yellow_blue[x] = as_byte(<float>NEUTRAL + ((red[x] + green[x]) / two - blue[x]) * gain)


def fill_chromas(const uint8_t[:, :, ::1] colour, float gain, float darkness, uint8_t[:, :, ::1] chromas):
    cdef Py_ssize_t rows = colour.shape[0], columns = colour.shape[1], y
    cdef uint16_t[::1] sums = array((3 * (columns + 3),), sizeof(uint16_t), "H")
    cdef uint8_t[::1] blurred = array((3 * columns,), 1, "B")
    cdef float[::1] channels = array((3 * chromas.shape[2],), sizeof(float), "f")
    with nogil:
        for y in range(chromas.shape[1]):
            blur_down(&colour[0, 0, 0], rows, columns, 3, y, &sums[0])
            blur_colours_across(&sums[0], 3 * columns, &blurred[0])
            chroma_row(
                &blurred[0], chromas.shape[2], &channels[0], gain, darkness, &chromas[0, y, 0],
                &chromas[1, y, 0],
            )


cdef inline uint8_t magnitude(int above, int below, int left, int right) noexcept nogil:
    return min(abs(below - above) + abs(right - left), 255)


cdef inline void magnitude_row(
    const uint8_t* above, const uint8_t* row, const uint8_t* below, Py_ssize_t last, uint8_t* magnitudes
) noexcept nogil:
    cdef Py_ssize_t x
    magnitudes[0] = magnitude(above[0], below[0], row[0], row[min(1, last)])
    for x in range(1, last):
        magnitudes[x] = magnitude(above[x], below[x], row[x - 1], row[x + 1])
    magnitudes[last] = magnitude(above[last], below[last], row[max(last - 1, 0)], row[last])


def fill_magnitudes(const uint8_t[:, ::1] grey, uint8_t[:, ::1] magnitudes):
    cdef Py_ssize_t last = grey.shape[0] - 1, y
    with nogil:
        for y in range(last + 1):
            magnitude_row(
                &grey[max(y - 1, 0), 0], &grey[y, 0], &grey[min(y + 1, last), 0], grey.shape[1] - 1,
                &magnitudes[y, 0],
            )


def add_to_histogram(const uint8_t[:, :, ::1] planes, const int32_t[:, ::1] offsets, double[::1] histogram):
    """A pixel's bin is the sum, over the planes, of the offset of its level."""
    cdef Py_ssize_t rows = planes.shape[1], columns = planes.shape[2], y, x, plane, index
    with nogil:
        for y in range(rows):
            for x in range(columns):
                index = 0
                for plane in range(planes.shape[0]):
                    index += offsets[plane, planes[plane, y, x]]
                histogram[index] += <double>((y + 1) * (rows - y)) * <double>((x + 1) * (columns - x))
