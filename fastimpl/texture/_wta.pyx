# vectorised
"""Winner-take-all codes and Hamming distances.

Why it is fast: a block of vectors is transposed, so that one register holds one entry of all of them and a
comparison serves the whole block. Each lane gathers a word of codes before it is transposed back.
Why the bits are unchanged: there are only comparisons, and a strict one keeps the first maximum.
"""

from libc.stdint cimport int64_t, uint8_t, uint32_t, uint64_t
from libc.stdlib cimport free
from libc.string cimport memcpy

from fastimpl.texture._lanes cimport LANES, Lanes, blocks, if_greater, lanes_max, line_aligned, scratch

# Here Lanes is one register, of floats, of doubles or of packed codes.
cdef extern from *:
    """
    typedef double Doubles __attribute__((vector_size(4 * LANES)));
    typedef long long Masks __attribute__((vector_size(4 * LANES)));
    typedef unsigned long long Words __attribute__((vector_size(4 * LANES)));
    typedef unsigned char Bytes __attribute__((vector_size(4 * LANES), aligned(1), may_alias));
    #define count_equal_bytes(counts, a, b) \\
        ((Lanes)((Bytes)(counts) - (Bytes)(*(const Bytes*)(a) == *(const Bytes*)(b))))
    #define lanes_of_bits(bits) ((Lanes)((Words){0} + (bits)))
    #define lanes_or(a, b) ((Lanes)((Words)(a) | (Words)(b)))
    static inline Lanes moved_to_byte(Lanes a, int byte, int size) {
        return (Lanes)((Words)a << 8 * (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ ? size - 1 - byte : byte));
    }
    static inline Lanes if_double_greater(Lanes a, Lanes b, Lanes yes, Lanes no) {
        Masks greater = (Masks)((Doubles)a > (Doubles)b);
        return (Lanes)((greater & (Masks)yes) | (~greater & (Masks)no));
    }
    #ifdef __SSE2__
    #define double_max(a, b) ((Lanes)WIDEST(max_pd)((Doubles)(a), (Doubles)(b)))
    #else
    #define double_max(a, b) if_double_greater(a, b, a, b)
    #endif
    """
    Lanes double_max(Lanes a, Lanes b) nogil
    Lanes count_equal_bytes(Lanes counts, const uint8_t* a, const uint8_t* b) nogil
    Lanes lanes_of_bits(uint64_t bits) nogil
    Lanes lanes_or(Lanes a, Lanes b) nogil
    Lanes moved_to_byte(Lanes a, int byte, int size) nogil
    Lanes if_double_greater(Lanes a, Lanes b, Lanes yes, Lanes no) nogil

ctypedef fused Real:
    float
    double

cdef enum:
    TILE = 16  # registers transposed at once
    GROUP = 4  # hashes side by side, to hide the latency of a comparison


cdef inline Lanes winners(
    const Real* block, const uint32_t* windows, Py_ssize_t window, int first_byte
) noexcept nogil:
    """For GROUP hashes, the position of the first maximum in each lane, in successive bytes."""
    cdef const Lanes* registers = <const Lanes*>block
    cdef Lanes best[GROUP]
    cdef Lanes code[GROUP]
    cdef Lanes values, here, word = lanes_of_bits(0)
    cdef uint64_t one = 1 if Real is double else 0x100000001
    cdef Py_ssize_t position, j
    for j in range(GROUP):
        best[j] = registers[windows[j * window]]
        code[j] = lanes_of_bits(0)
    for position in range(1, window):
        here = lanes_of_bits(position * one)
        for j in range(GROUP):
            values = registers[windows[j * window + position]]
            if Real is float:
                code[j] = if_greater(values, best[j], here, code[j])
                best[j] = lanes_max(values, best[j])
            else:
                code[j] = if_double_greater(values, best[j], here, code[j])
                best[j] = double_max(values, best[j])
    for j in range(GROUP):
        word = lanes_or(word, moved_to_byte(code[j], first_byte + j, sizeof(Real)))
    return word


cdef inline void fill_words(
    const Real* block, const uint32_t* windows, Py_ssize_t window, Lanes* words
) noexcept nogil:
    cdef Py_ssize_t size = sizeof(Real), word
    for word in range(TILE):
        words[word] = winners(block, windows + word * size * window, window, 0)
        if Real is double:
            words[word] = lanes_or(
                words[word], winners(block, windows + (word * size + GROUP) * window, window, GROUP)
            )


cdef inline void hash_tile(
    const Real* block, const uint32_t* windows, Py_ssize_t window, uint8_t* out, Py_ssize_t out_stride
) noexcept nogil:
    """TILE words of codes for each vector of the block."""
    cdef Real words[TILE * LANES]
    cdef Real rows[LANES][TILE]
    cdef Py_ssize_t lanes = LANES * 4 // sizeof(Real), word, lane
    # A constant window, the usual one, lets the compiler unroll.
    if window == 4:
        fill_words(block, windows, 4, <Lanes*>words)
    else:
        fill_words(block, windows, window, <Lanes*>words)
    for word in range(TILE):
        for lane in range(lanes):
            rows[lane][word] = words[word * lanes + lane]
    for lane in range(lanes):
        memcpy(out + lane * out_stride, rows[lane], TILE * sizeof(Real))


cdef bint transpose(const Real* vectors, Py_ssize_t length, Real* block) noexcept nogil:
    """Returns whether every value is finite. The tile is local so that the compiler may use shuffles."""
    cdef Real tile[TILE * LANES]
    cdef Py_ssize_t lanes = LANES * 4 // sizeof(Real), part, first, entry, lane
    cdef int infinite = 0
    for part in range(blocks(length, TILE)):
        first = min(part * TILE, length - TILE)
        for entry in range(TILE):
            for lane in range(lanes):
                tile[entry * lanes + lane] = vectors[lane * length + first + entry]
        for entry in range(TILE * lanes):
            block[first * lanes + entry] = tile[entry]
            infinite |= tile[entry] - tile[entry] != 0
    return not infinite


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
    cdef Py_ssize_t count = vectors.shape[0], length = vectors.shape[1], lanes = LANES * 4 // sizeof(Real)
    cdef Py_ssize_t hashes = windows.shape[0], window = windows.shape[1], step = TILE * sizeof(Real)
    cdef Py_ssize_t i, first, tile, start
    cdef bint finite = True
    # Transposing pays only if the hashes read a fair share of the entries.
    if count < lanes or length < TILE or hashes < step or hashes * window < length // 4:
        with nogil:
            finite = hash_vectors(vectors, windows, out)
        return finite
    cdef void* memory = scratch(length * sizeof(Lanes))
    cdef Real* block = <Real*>line_aligned(memory)
    # The last block and the last tile overlap the ones before them, so that all are whole.
    with nogil:
        for i in range(blocks(count, lanes)):
            first = min(i * lanes, count - lanes)
            finite &= transpose(&vectors[first, 0], length, block)
            for tile in range(blocks(hashes, step)):
                start = min(tile * step, hashes - step)
                hash_tile(block, &windows[start, 0], window, &out[first, start], hashes)
    free(memory)
    return finite


cdef inline int64_t differing(const uint8_t* one, const uint8_t* other, Py_ssize_t length) noexcept nogil:
    """Counts in bytes, which are emptied before they can overflow."""
    cdef Lanes equal
    cdef Py_ssize_t size = sizeof(Lanes), done = 0, lane, _
    cdef int total = 0
    while length - done >= size:
        equal = lanes_of_bits(0)
        for _ in range(min((length - done) // size, 255)):
            equal = count_equal_bytes(equal, one + done, other + done)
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
