"""The histogram `turns`, from the orientation bins of a band of rows.

Why it is fast: the bins are bytes, with a border that repeats the outermost ones. Each pixel looks one of
only 8 ways along its edge, so a register of pixels tries all 8 and keeps its own, and nothing is gathered.
"""

from libc.stdint cimport int32_t, int64_t, uint8_t
from libc.string cimport memcpy, memset

from fastimpl._simd.lanes cimport VECTOR_BYTES
from fastimpl._simd.memory cimport blocks, scratch
from fastimpl._simd.narrow cimport ByteLanes, bytes_of, load_bytes, store_bytes, where_less

cdef enum:
    ORIENTATION_BINS = 16
    AXES = 8  # opposite bins share one
    FLAT = ORIENTATION_BINS  # added to the orientation bin of a pixel that is not counted
    RUN = 1024  # pixels whose bins are found before they are counted

cdef struct Orientations:
    Py_ssize_t height, width  # of the whole image
    Py_ssize_t top, bottom, reach, stride  # rows and columns go on for `reach` beyond the band
    Py_ssize_t offsets[AXES]  # of the pixel ahead; the other bins look the opposite way
    uint8_t* memory


cdef inline int open_orientations(
    Orientations* band, const int64_t* along, Py_ssize_t height, Py_ssize_t width, Py_ssize_t top,
    Py_ssize_t bottom,
) except -1 nogil:
    """`along` has a step down and a step across for each bin."""
    cdef Py_ssize_t k
    band.height, band.width, band.top, band.bottom = height, width, top, bottom
    band.reach = along[0]  # the first step runs straight down, so no other goes further
    band.stride = width + 2 * band.reach
    for k in range(AXES):
        band.offsets[k] = along[2 * k] * band.stride + along[2 * k + 1]
    band.memory = <uint8_t*>scratch((bottom - top + 2 * band.reach) * band.stride + VECTOR_BYTES)
    return 0


cdef inline uint8_t* row_of(const Orientations* band, Py_ssize_t y) noexcept nogil:
    return band.memory + (y - band.top + band.reach) * band.stride + band.reach


cdef inline void fill_border(const Orientations* band) noexcept nogil:
    cdef Py_ssize_t y
    cdef uint8_t* row
    for y in range(band.top - band.reach, band.bottom + band.reach):
        row = row_of(band, y)
        if y < 0 or y >= band.height:
            memcpy(row, row_of(band, 0 if y < 0 else band.height - 1), band.width)
        memset(row - band.reach, row[0], band.reach)
        memset(row + band.width, row[band.width - 1], band.reach)


cdef inline ByteLanes turn_bins(const uint8_t* pixels, const Py_ssize_t* offsets) noexcept nogil:
    """16 times the turn ahead, plus the turn behind. Bytes wrap round the circle, and drop any FLAT."""
    cdef ByteLanes own = load_bytes(pixels), axis = own & bytes_of(7), is_opposite = own & bytes_of(8)
    cdef ByteLanes forth = load_bytes(pixels + offsets[0]), back = load_bytes(pixels - offsets[0])
    cdef int k
    for k in range(1, AXES):
        forth = where_less(axis, bytes_of(k), forth, load_bytes(pixels + offsets[k]))
        back = where_less(axis, bytes_of(k), back, load_bytes(pixels - offsets[k]))
    cdef ByteLanes ahead = where_less(is_opposite, bytes_of(8), forth, back)
    cdef ByteLanes behind = where_less(is_opposite, bytes_of(8), back, forth)
    return (ahead - own) << 4 | (behind - own) & bytes_of(15)


cdef inline void count_run(
    const uint8_t* pixels, Py_ssize_t length, const Py_ssize_t* offsets, int32_t* counts
) noexcept nogil:
    cdef uint8_t bins[RUN]
    cdef Py_ssize_t block, x
    for block in range(blocks(length, VECTOR_BYTES)):
        store_bytes(bins + block * VECTOR_BYTES, turn_bins(pixels + block * VECTOR_BYTES, offsets))
    for x in range(length):
        if pixels[x] < FLAT:
            counts[bins[x]] += 1


cdef inline void count_turns(const Orientations* band, int32_t* counts, Py_ssize_t stride) noexcept nogil:
    """Add to the histogram of each quarter. They are `stride` apart."""
    cdef Py_ssize_t middle = (band.width + 1) // 2, y, x, stop, quarter
    fill_border(band)
    for y in range(band.top, band.bottom):
        x = 0
        while x < band.width:
            stop = min(x + RUN, middle if x < middle else band.width)
            quarter = 2 * (2 * y >= band.height) + (x >= middle)
            count_run(row_of(band, y) + x, stop - x, band.offsets, counts + quarter * stride)
            x = stop
