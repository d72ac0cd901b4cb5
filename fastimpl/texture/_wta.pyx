# vectorised
"""Winner-take-all codes and Hamming distances.

Why it is fast: a block of vectors is transposed, so that one register holds one entry of all of them and a
comparison serves the whole block. Each lane gathers a word of codes before it is transposed back.
Why the bits are unchanged: there are only comparisons, and a strict one keeps the first maximum.
"""

from libc.stdint cimport int64_t, uint8_t, uint32_t
from libc.stdlib cimport free

from fastimpl._simd.integers cimport count_equal_bytes, shift_words
from fastimpl._simd.lanes cimport (
    LANES, VECTOR_BYTES, DoubleLanes, FloatLanes, IntLanes, ints_of, load_ints, words_of
)
from fastimpl._simd.memory cimport blocks, line_aligned, prefetch, scratch
from fastimpl._simd.reals cimport doubles_max, floats_max, if_greater
from fastimpl._simd.tiles cimport TILE, Real, lanes_to_rows, rows_to_lanes
from fastimpl._simd.totals cimport float_total

cdef extern from "Python.h":
    enum: PY_BIG_ENDIAN

cdef enum:
    GROUP = 4  # hashes side by side, to hide the latency of a comparison


cdef inline IntLanes in_byte(const Real* kind, Py_ssize_t position, int byte) noexcept nogil:
    """`position` in one byte of every lane."""
    cdef IntLanes lowest = ints_of(position) if Real is float else words_of(position)
    return shift_words(lowest, 8 * (sizeof(Real) - 1 - byte if PY_BIG_ENDIAN else byte))


cdef inline IntLanes winners(
    const Real* block, const uint32_t* windows, Py_ssize_t window, int first_byte
) noexcept nogil:
    """For GROUP hashes, the position of the first maximum in each lane, in successive bytes."""
    cdef const IntLanes* registers = <const IntLanes*>block
    cdef IntLanes best[GROUP]
    cdef IntLanes code[GROUP]
    cdef IntLanes values, here, word = ints_of(0)
    cdef Py_ssize_t position, j
    for j in range(GROUP):
        best[j] = registers[windows[j * window]]
        code[j] = ints_of(0)
    for position in range(1, window):
        for j in range(GROUP):
            values = registers[windows[j * window + position]]
            here = in_byte(block, position, first_byte + j)
            if Real is float:
                code[j] = if_greater(<FloatLanes>values, <FloatLanes>best[j], here, code[j])
                best[j] = <IntLanes>floats_max(<FloatLanes>values, <FloatLanes>best[j])
            else:
                code[j] = if_greater(<DoubleLanes>values, <DoubleLanes>best[j], here, code[j])
                best[j] = <IntLanes>doubles_max(<DoubleLanes>values, <DoubleLanes>best[j])
    for j in range(GROUP):
        word |= code[j]
    return word


cdef inline void fill_words(
    const Real* block, const uint32_t* windows, Py_ssize_t window, IntLanes* words
) noexcept nogil:
    cdef Py_ssize_t size = sizeof(Real), word
    for word in range(TILE):
        words[word] = winners(block, windows + word * size * window, window, 0)
        if Real is double:
            words[word] |= winners(block, windows + (word * size + GROUP) * window, window, GROUP)


cdef inline void hash_tile(
    const Real* block, const uint32_t* windows, Py_ssize_t window, uint8_t* out, Py_ssize_t out_stride
) noexcept nogil:
    """TILE words of codes for each vector of the block."""
    cdef Real words[TILE * LANES]
    # A constant window, the usual one, lets the compiler unroll.
    if window == 4:
        fill_words(block, windows, 4, <IntLanes*>words)
    else:
        fill_words(block, windows, window, <IntLanes*>words)
    lanes_to_rows(<Real*>words, out, out_stride)


cdef bint transpose(const Real* vectors, Py_ssize_t length, Real* block) noexcept nogil:
    """Returns whether every value is finite."""
    cdef Py_ssize_t lanes = VECTOR_BYTES // sizeof(Real), part, first, entry
    cdef IntLanes values, nans = ints_of(0)  # x - x is 0, or NaN if x is not finite
    for part in range(blocks(length, TILE)):
        first = min(part * TILE, length - TILE)
        rows_to_lanes(vectors + first, length, block + first * lanes)
        for entry in range(first, first + TILE):
            values = load_ints(block + entry * lanes)
            if Real is float:
                nans |= <IntLanes>(<FloatLanes>values - <FloatLanes>values)
            else:
                nans |= <IntLanes>(<DoubleLanes>values - <DoubleLanes>values)
    return float_total(<FloatLanes>nans) == 0


cdef void hash_vector(
    const Real* vector, const uint32_t* windows, Py_ssize_t hashes, Py_ssize_t window, uint8_t* out
) noexcept nogil:
    cdef Py_ssize_t j, position, winner
    cdef Real best, value
    for j in range(hashes):
        best = vector[windows[j * window]]
        winner = 0
        for position in range(1, window):
            value = vector[windows[j * window + position]]
            winner += (position - winner) * (value > best)
            best = value if value > best else best
        out[j] = <uint8_t>winner


cdef bint hash_vectors(
    const Real[:, ::1] vectors, const uint32_t[:, ::1] windows, uint8_t[:, ::1] out
) noexcept nogil:
    cdef Py_ssize_t i, entry
    cdef int infinite = 0
    for i in range(vectors.shape[0]):
        for entry in range(vectors.shape[1]):
            infinite |= vectors[i, entry] - vectors[i, entry] != 0
        hash_vector(&vectors[i, 0], &windows[0, 0], windows.shape[0], windows.shape[1], &out[i, 0])
    return not infinite


def hash_rows(const Real[:, ::1] vectors, const uint32_t[:, ::1] windows, uint8_t[:, ::1] out):
    """Returns whether every value is finite; a pass of its own would cost as much as the hashing."""
    cdef Py_ssize_t count = vectors.shape[0], length = vectors.shape[1], lanes = VECTOR_BYTES // sizeof(Real)
    cdef Py_ssize_t hashes = windows.shape[0], window = windows.shape[1], step = TILE * sizeof(Real)
    cdef Py_ssize_t i, first, tile, start, line
    # While a block is hashed, the next is fetched: this many cache lines for each tile.
    cdef Py_ssize_t lines = length * VECTOR_BYTES // 64 // blocks(hashes, step)
    cdef bint finite = True
    # Transposing pays only if the hashes read a fair share of the entries.
    if count < lanes or length < TILE or hashes < step or hashes * window < length // 4:
        with nogil:
            finite = hash_vectors(vectors, windows, out)
        return finite
    cdef void* memory = scratch(length * VECTOR_BYTES)
    cdef Real* block = <Real*>line_aligned(memory)
    # The last block and the last tile overlap the ones before them, so that all are whole.
    with nogil:
        for i in range(blocks(count, lanes)):
            first = min(i * lanes, count - lanes)
            finite &= transpose(&vectors[first, 0], length, block)
            for tile in range(blocks(hashes, step)):
                start = min(tile * step, hashes - step)
                for line in range(tile * lines, (tile + 1) * lines):
                    prefetch(<const char*>&vectors[min(first + lanes, count - lanes), 0] + 64 * line)
                hash_tile(block, &windows[start, 0], window, &out[first, start], hashes)
    free(memory)
    return finite


cdef inline int64_t differing(const uint8_t* one, const uint8_t* other, Py_ssize_t length) noexcept nogil:
    """Counts in bytes, which are emptied before they can overflow."""
    cdef IntLanes equal
    cdef Py_ssize_t size = VECTOR_BYTES, done = 0, lane, _
    cdef int total = 0
    while length - done >= size:
        equal = words_of(0)
        for _ in range(min((length - done) // size, 255)):
            equal = count_equal_bytes(equal, load_ints(one + done), load_ints(other + done))
            done += size
        for lane in range(size):
            total += (<uint8_t*>&equal)[lane]
    for lane in range(done, length):
        total += one[lane] == other[lane]
    return length - total


def ranking_keys(const uint8_t[:, ::1] queries, const uint8_t[:, ::1] codes, int64_t[:, ::1] out):
    """distance * n + index, which sorts as the pair does."""
    cdef Py_ssize_t count = codes.shape[0], length = codes.shape[1], query, index
    with nogil:
        for index in range(count):
            for query in range(queries.shape[0]):
                out[query, index] = differing(&queries[query, 0], &codes[index, 0], length) * count + index
