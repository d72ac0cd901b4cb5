# vectorised
"""The colour histogram, and the step from counts to a signature.

Why it is fast: each is one call, where NumPy would make dozens on small arrays and hold the GIL between them.
Why the bits are unchanged: counts are integers, and each quotient is rounded as the oracle rounds it.
"""

from libc.math cimport sqrtf
from libc.stdint cimport int32_t, int64_t, uint8_t

from fastimpl._simd.memory cimport blocks

# As in refimpl.extensions.signatures.
cdef enum:
    QUARTERS = 4
    CHROMA_EDGES = 6
    BRIGHTNESSES = 4
    DARK_OFFSET = 30
    RUN = 256  # pixels whose bins are found before they are counted


cdef inline int edges_below(double value, const double* edges) noexcept nogil:
    cdef int total = 0, k
    for k in range(CHROMA_EDGES):
        total += value > edges[k]
    return total


cdef inline int colour_bin(int red, int green, int blue, const double* edges) noexcept nogil:
    cdef int total = red + green + blue
    cdef int red_green = edges_below((red - green) / <double>(total + DARK_OFFSET), edges)
    cdef int yellow_blue = edges_below(((red + green) / 2.0 - blue) / (total + DARK_OFFSET), edges)
    return (red_green * (CHROMA_EDGES + 1) + yellow_blue) * BRIGHTNESSES + total // 192


def count_colours(
    const uint8_t[:, :, :] colour, const uint8_t[:, :] inside, const double[::1] edges, int32_t[:, ::1] counts
):
    """Add every pixel to its quarter's histogram. `inside` may be None."""
    cdef Py_ssize_t height = colour.shape[0], width = colour.shape[1], y, run, left, length, x, channel
    cdef int rgb[3][RUN]
    cdef int bins[RUN]
    cdef bint is_masked = inside is not None
    with nogil:
        for y in range(height):
            for run in range(blocks(width, RUN)):
                left = run * RUN
                length = min(width - left, RUN)
                for x in range(length):
                    for channel in range(3):
                        rgb[channel][x] = colour[y, left + x, channel]
                for x in range(length):
                    bins[x] = colour_bin(rgb[0][x], rgb[1][x], rgb[2][x], &edges[0])
                for x in range(length):
                    if not is_masked or inside[y, left + x]:
                        counts[2 * (2 * y >= height) + (2 * (left + x) >= width), bins[x]] += 1


cdef double total_of(const int32_t[:, ::1] counts, Py_ssize_t bins) noexcept:
    """The pixels in the first `bins` of all quarters, or 1 if there are none."""
    cdef int64_t total = 0
    cdef Py_ssize_t quarter, k
    for quarter in range(QUARTERS):
        for k in range(bins):
            total += counts[quarter, k]
    return max(total, 1)


cdef void write_quarters(
    const int32_t[:, ::1] counts, double total, Py_ssize_t start, float[:, ::1] out
) noexcept:
    cdef Py_ssize_t quarter, k
    for quarter in range(QUARTERS):
        for k in range(counts.shape[1]):
            out[quarter, start + k] = <float>(counts[quarter, k] / total)


cdef void write_whole(const int32_t[:, ::1] counts, double total, float* out) noexcept:
    cdef Py_ssize_t k
    for k in range(counts.shape[1]):
        out[k] = <float>((counts[0, k] + counts[1, k] + counts[2, k] + counts[3, k]) / total)


def write_root_frequencies(
    list levels, const int32_t[:, ::1] colours, Py_ssize_t first_bins, float[:, ::1] out
):
    """`out` comes as zeros. The first histogram has `first_bins`, and `colours` may be None."""
    cdef const int32_t[:, ::1] counts = levels[0]
    cdef Py_ssize_t grey_length = counts.shape[1], view, k
    write_quarters(counts, total_of(counts, first_bins), 0, out)
    for view in range(QUARTERS, out.shape[0]):
        counts = levels[view - QUARTERS + 1]
        write_whole(counts, total_of(counts, first_bins), &out[view, 0])
    if colours is not None:
        write_quarters(colours, total_of(colours, colours.shape[1]), grey_length, out)
        for view in range(QUARTERS, out.shape[0]):
            for k in range(grey_length, out.shape[1]):
                out[view, k] = out[0, k] + out[1, k] + out[2, k] + out[3, k]
    for view in range(out.shape[0]):
        for k in range(out.shape[1]):
            out[view, k] = sqrtf(out[view, k])
