# vectorised
"""Halving, patch sampling and gradient pooling.

Sampling takes a patch in three sweeps, so that only the middle one, which fetches two pixels at a time, is
scalar. Pooling gives each patch of a batch its own lane, and skips the windows that are zero at a pixel.

The bits are the oracle's because halving is done in integers, and each lane adds its pixels in raster order.
A skipped term is a zero, which changes no sum.
"""

from cython.view cimport array
from libc.math cimport sqrtf
from libc.stdint cimport int32_t, uint8_t, uint16_t
from libc.string cimport memcpy, memset

cdef enum:
    BATCH = 32  # patches pooled side by side
    SWEEP = 512  # samples

cdef struct Sweep:
    int32_t[SWEEP] offset
    float[SWEEP] down
    float[SWEEP] right
    uint8_t[2 * SWEEP] upper
    uint8_t[2 * SWEEP] lower

cdef struct Gradients:
    float[BATCH] v
    float[BATCH] u
    float[BATCH] least


cdef inline void blur_rows(
    const uint8_t* a, const uint8_t* b, const uint8_t* c, const uint8_t* d, Py_ssize_t width, uint16_t* sums
) noexcept nogil:
    """`sums` gets one repeated value before the row, and two after it."""
    cdef Py_ssize_t x
    for x in range(width):
        sums[x + 1] = a[x] + 3 * (b[x] + c[x]) + d[x]
    sums[0] = sums[1]
    sums[width + 1] = sums[width]
    sums[width + 2] = sums[width]


cdef inline void halve_row(const uint16_t* sums, Py_ssize_t width, uint8_t* half) noexcept nogil:
    cdef Py_ssize_t x
    for x in range(width):
        half[x] = <uint16_t>(
            sums[2 * x] + 3 * (sums[2 * x + 1] + sums[2 * x + 2]) + sums[2 * x + 3] + 32
        ) >> 6


def halve(const uint8_t[:, ::1] image, uint8_t[:, ::1] half, Py_ssize_t start, Py_ssize_t stop):
    """Fill a range of the rows of `half`."""
    cdef Py_ssize_t last = image.shape[0] - 1, y
    cdef uint16_t[::1] sums = array((image.shape[1] + 3,), sizeof(uint16_t), "H")
    with nogil:
        for y in range(start, stop):
            blur_rows(
                &image[max(2 * y - 1, 0), 0], &image[2 * y, 0], &image[min(2 * y + 1, last), 0],
                &image[min(2 * y + 2, last), 0], image.shape[1], &sums[0],
            )
            halve_row(&sums[0], half.shape[1], &half[y, 0])


cdef inline void locate(
    Sweep* sweep, const float* frame, const float* v, const float* u, Py_ssize_t count, int32_t height,
    int32_t width,
) noexcept nogil:
    """`height` and `width` include the repeated last row and column."""
    cdef float row = frame[0], column = frame[1], a = frame[2], b = frame[3], c = frame[4], d = frame[5]
    cdef float zero = 0, last_row = height - 2, last_column = width - 2, y, x
    cdef int32_t top, left
    cdef Py_ssize_t i
    for i in range(count):
        y = min(max(row + (a * v[i] + b * u[i]), zero), last_row)
        x = min(max(column + (c * v[i] + d * u[i]), zero), last_column)
        top = <int32_t>y
        left = <int32_t>x
        sweep.offset[i] = top * width + left
        sweep.down[i] = y - <float>top
        sweep.right[i] = x - <float>left


cdef inline void fetch(Sweep* sweep, const uint8_t* image, Py_ssize_t width, Py_ssize_t count) noexcept nogil:
    cdef const uint8_t* corner
    cdef Py_ssize_t i
    for i in range(count):
        corner = image + sweep.offset[i]
        memcpy(&sweep.upper[2 * i], corner, 2)
        memcpy(&sweep.lower[2 * i], corner + width, 2)


cdef inline float between(float first, float second, float share) noexcept nogil:
    return first + share * (second - first)


cdef inline void interpolate(const Sweep* sweep, Py_ssize_t count, float* values) noexcept nogil:
    cdef float upper, lower
    cdef Py_ssize_t i
    for i in range(count):
        upper = between(sweep.upper[2 * i], sweep.upper[2 * i + 1], sweep.right[i])
        lower = between(sweep.lower[2 * i], sweep.lower[2 * i + 1], sweep.right[i])
        values[i] = between(upper, lower, sweep.down[i])


def sample(
    const uint8_t[:, ::1] padded, const float[:, ::1] frames, const float[::1] v, const float[::1] u,
    float[:, ::1] patches,
):
    """`padded` is the image with its last row and column repeated; `v` and `u` list a patch's points."""
    cdef Sweep sweep
    cdef Py_ssize_t patch, part, start, count
    with nogil:
        for patch in range(frames.shape[0]):
            for part in range((v.shape[0] + SWEEP - 1) // SWEEP):
                start = part * SWEEP
                count = min(<Py_ssize_t>SWEEP, v.shape[0] - start)
                locate(
                    &sweep, &frames[patch, 0], &v[start], &u[start], count, padded.shape[0], padded.shape[1]
                )
                fetch(&sweep, &padded[0, 0], padded.shape[1], count)
                interpolate(&sweep, count, &patches[patch, start])


cdef inline void transpose(
    const float* source, Py_ssize_t rows, Py_ssize_t columns, Py_ssize_t source_step, float* target,
    Py_ssize_t target_step,
) noexcept nogil:
    cdef Py_ssize_t row, column
    for row in range(rows):
        for column in range(columns):
            target[column * target_step + row] = source[row * source_step + column]


cdef inline void differentiate(
    Gradients* g, const float* pixel, Py_ssize_t row_step, float cutoff
) noexcept nogil:
    cdef Py_ssize_t lane
    for lane in range(BATCH):
        g.v[lane] = pixel[lane + row_step] - pixel[lane - row_step]
        g.u[lane] = pixel[lane + BATCH] - pixel[lane - BATCH]
        g.least[lane] = cutoff * sqrtf(g.v[lane] * g.v[lane] + g.u[lane] * g.u[lane])


cdef inline void respond(const Gradients* g, float e_v, float e_u, float* response) noexcept nogil:
    cdef float zero = 0
    cdef Py_ssize_t lane
    for lane in range(BATCH):
        response[lane] = max(g.v[lane] * e_v + g.u[lane] * e_u - g.least[lane], zero)


cdef inline void add_weighted(
    float* sums, float weight, const float* values, Py_ssize_t count
) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(count):
        sums[i] += weight * values[i]


def pool(
    const float[:, :, ::1] patches, const float[:, :, ::1] windows, const float[:, ::1] directions,
    float cutoff, float[:, :, ::1] pooled,
):
    cdef Py_ssize_t width = patches.shape[2], pixels = patches.shape[1] * width
    cdef Py_ssize_t per_window = directions.shape[0] * BATCH, length = windows.shape[0] * directions.shape[0]
    cdef float[::1] room = array(((pixels + length) * BATCH + per_window,), sizeof(float), "f")
    cdef float* batch = &room[0]
    cdef float* sums = batch + pixels * BATCH
    cdef float* responses = sums + length * BATCH
    cdef Gradients g
    cdef Py_ssize_t part, start, count, v, u, e, window
    with nogil:
        memset(batch, 0, pixels * BATCH * sizeof(float))
        for part in range((patches.shape[0] + BATCH - 1) // BATCH):
            start = part * BATCH
            count = min(<Py_ssize_t>BATCH, patches.shape[0] - start)
            transpose(&patches[start, 0, 0], count, pixels, pixels, batch, BATCH)
            memset(sums, 0, length * BATCH * sizeof(float))
            for v in range(windows.shape[1]):
                for u in range(windows.shape[2]):
                    differentiate(&g, batch + ((v + 1) * width + u + 1) * BATCH, width * BATCH, cutoff)
                    for e in range(directions.shape[0]):
                        respond(&g, directions[e, 0], directions[e, 1], responses + e * BATCH)
                    for window in range(windows.shape[0]):
                        if windows[window, v, u] != 0:
                            add_weighted(
                                sums + window * per_window, windows[window, v, u], responses, per_window
                            )
            transpose(sums, length, count, BATCH, &pooled[start, 0, 0], length)
