# vectorised
"""Pyramids, chroma, gradient magnitude and the joint histogram, each in one pass along the rows.

The bits are the oracle's because blurring is done in integers, each chroma takes the same float steps, and
the histogram adds its pixels in raster order.
"""

from libc.math cimport rint, sqrt
from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t
from libc.stdlib cimport abs, free
from libc.string cimport memcpy

from fastimpl._simd.memory cimport scratch
from fastimpl.extensions.region_search._pyramids cimport (
    GREY, MAGNITUDE, NEUTRAL, RED_GREEN, YELLOW_BLUE, Level, as_byte
)

cdef enum:
    QUARTER = 2  # the level at which the histogram is taken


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


cdef void halve_levels(uint8_t* plane, const Level* levels, Py_ssize_t count, uint16_t* sums) noexcept nogil:
    """Fill each level but the first from the one before it."""
    cdef Py_ssize_t number, y
    cdef Level whole, half
    for number in range(1, count):
        whole, half = levels[number - 1], levels[number]
        for y in range(half.rows):
            blur_down(plane + whole.start, whole.rows, whole.columns, 1, y, sums)
            halve_row(sums, half.columns, plane + half.start + y * half.columns)


def fill_pyramid(const uint8_t[:, ::1] grey, uint8_t[:, ::1] pixels, const int64_t[:, ::1] levels):
    cdef uint16_t* sums = <uint16_t*>scratch((grey.shape[1] + 3) * sizeof(uint16_t))
    with nogil:
        memcpy(&pixels[GREY, 0], &grey[0, 0], grey.shape[0] * grey.shape[1])
        halve_levels(&pixels[GREY, 0], <const Level*>&levels[0, 0], levels.shape[0], sums)
        free(sums)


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


cdef void fill_chromas(
    const uint8_t[:, :, ::1] colour, float gain, float darkness, uint8_t[:, ::1] pixels, Level half,
    void* room
) noexcept nogil:
    cdef Py_ssize_t rows = colour.shape[0], columns = colour.shape[1], y, start
    cdef float* channels = <float*>room
    cdef uint16_t* sums = <uint16_t*>(channels + 3 * half.columns)
    cdef uint8_t* blurred = <uint8_t*>(sums + 3 * (columns + 3))
    for y in range(half.rows):
        start = half.start + y * half.columns
        blur_down(&colour[0, 0, 0], rows, columns, 3, y, sums)
        blur_colours_across(sums, 3 * columns, blurred)
        chroma_row(
            blurred, half.columns, channels, gain, darkness, &pixels[RED_GREEN, start],
            &pixels[YELLOW_BLUE, start],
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


cdef void fill_magnitudes(const uint8_t[:, ::1] grey, uint8_t* magnitudes) noexcept nogil:
    cdef Py_ssize_t last = grey.shape[0] - 1, columns = grey.shape[1], y
    for y in range(last + 1):
        magnitude_row(
            &grey[max(y - 1, 0), 0], &grey[y, 0], &grey[min(y + 1, last), 0], columns - 1,
            magnitudes + y * columns,
        )


cdef void add_to_histogram(
    const uint8_t[:, ::1] pixels, Level level, const int32_t[:, ::1] offsets, double[::1] histogram
) noexcept nogil:
    """A pixel's bin is the sum of an offset for each of its values, in the order of `histogram_edges`."""
    cdef Py_ssize_t rows = level.rows, columns = level.columns, at = level.start, y, x, index
    cdef bint has_colour = pixels.shape[0] > RED_GREEN
    for y in range(rows):
        for x in range(columns):
            index = offsets[0, pixels[RED_GREEN, at] if has_colour else <uint8_t>NEUTRAL]
            index += offsets[1, pixels[YELLOW_BLUE, at] if has_colour else <uint8_t>NEUTRAL]
            index += offsets[2, pixels[GREY, at]] + offsets[3, pixels[MAGNITUDE, at]]
            histogram[index] += <double>((y + 1) * (rows - y)) * <double>((x + 1) * (columns - x))
            at += 1


def fill_planes(
    const uint8_t[:, ::1] grey, const uint8_t[:, :, ::1] colour, float gain, float darkness,
    const int32_t[:, ::1] offsets, uint8_t[:, ::1] pixels, const int64_t[:, ::1] levels,
    double[::1] histogram,
):
    cdef const Level* level = <const Level*>&levels[0, 0]
    # One padded row of three channels: as sums, as bytes, and half of it as floats.
    cdef Py_ssize_t row_bytes = 3 * (grey.shape[1] + 3) * (sizeof(uint16_t) + 1 + sizeof(float) // 2)
    cdef uint16_t* room = <uint16_t*>scratch(row_bytes)
    with nogil:
        memcpy(&pixels[GREY, 0], &grey[0, 0], grey.shape[0] * grey.shape[1])
        halve_levels(&pixels[GREY, 0], level, levels.shape[0], room)
        fill_magnitudes(grey, &pixels[MAGNITUDE, 0])
        halve_levels(&pixels[MAGNITUDE, 0], level, QUARTER + 1, room)
        if colour is not None:
            fill_chromas(colour, gain, darkness, pixels, level[1], room)
            halve_levels(&pixels[RED_GREEN, 0], level + 1, levels.shape[0] - 1, room)
            halve_levels(&pixels[YELLOW_BLUE, 0], level + 1, levels.shape[0] - 1, room)
        add_to_histogram(pixels, level[QUARTER], offsets, histogram)
        free(room)


def fill_roots(const double[::1] weights, int roots, uint8_t[::1] shares):
    cdef Py_ssize_t i
    cdef double total = 0, share
    with nogil:
        for i in range(weights.shape[0]):
            total += weights[i]
        for i in range(weights.shape[0]):
            share = weights[i] / max(total, 1)
            for _ in range(roots):
                share = sqrt(share)
            shares[i] = <uint8_t>rint(255 * share)
