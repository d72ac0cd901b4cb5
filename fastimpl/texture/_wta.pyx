# vectorised
"""Winner-take-all codes and Hamming distances.

Why it is fast: a block of vectors is transposed, so that one entry of all of them is one run of memory and a
comparison serves the whole block. Four codes are packed in a word before they are written back.
Why the bits are unchanged: there are only comparisons, and a strict one keeps the first maximum.
"""

from libc.stdint cimport int64_t, uint8_t, uint32_t
from libc.stdlib cimport free

from fastimpl.texture._lanes cimport blocks, line_aligned, scratch

ctypedef fused Real:
    float
    double

cdef enum:
    BLOCK = 32  # vectors
    PACK = 4  # codes in a word
    BYTES = 64  # Hamming counters side by side


cdef inline void pack_winners(
    const Real* block, const int64_t* entries, Py_ssize_t window, int shift, uint32_t* words
) noexcept nogil:
    cdef Real best[BLOCK]
    cdef uint32_t winner[BLOCK]
    cdef const Real* values = block + entries[0] * BLOCK
    cdef Py_ssize_t lane, position
    cdef uint32_t code
    for lane in range(BLOCK):
        best[lane] = values[lane]
        winner[lane] = 0
    for position in range(1, window):
        values = block + entries[position] * BLOCK
        code = <uint32_t>position << shift
        for lane in range(BLOCK):
            winner[lane] = code if values[lane] > best[lane] else winner[lane]
            best[lane] = values[lane] if values[lane] > best[lane] else best[lane]
    for lane in range(BLOCK):
        words[lane] |= winner[lane]


cdef inline void unpack(uint32_t word, Py_ssize_t count, uint8_t* out) noexcept nogil:
    cdef Py_ssize_t j
    for j in range(count):
        out[j] = <uint8_t>(word >> 8 * j)


cdef void hash_block(
    const Real* vectors, Py_ssize_t length, const int64_t* windows, Py_ssize_t hashes, Py_ssize_t window,
    Real* block, uint8_t* out,
) noexcept nogil:
    cdef uint32_t words[BLOCK]
    cdef Py_ssize_t entry, lane, group, first, j
    for entry in range(length):
        for lane in range(BLOCK):
            block[entry * BLOCK + lane] = vectors[lane * length + entry]
    for group in range(blocks(hashes, PACK)):
        first = min(group * PACK, hashes - PACK)
        for lane in range(BLOCK):
            words[lane] = 0
        for j in range(PACK):
            pack_winners(block, windows + (first + j) * window, window, 8 * j, words)
        for lane in range(BLOCK):
            unpack(words[lane], PACK, out + lane * hashes + first)


cdef void hash_vector(
    const Real* vector, const int64_t* windows, Py_ssize_t hashes, Py_ssize_t window, uint8_t* out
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


def hash_rows(const Real[:, ::1] vectors, const int64_t[:, ::1] windows, uint8_t[:, ::1] out):
    cdef Py_ssize_t count = vectors.shape[0], length = vectors.shape[1]
    cdef Py_ssize_t hashes = windows.shape[0], window = windows.shape[1], i, first
    cdef void* memory
    with nogil:
        # Transposing pays only if the hashes read most entries.
        if count < BLOCK or hashes < PACK or hashes * window < length // 2:
            for i in range(count):
                hash_vector(&vectors[i, 0], &windows[0, 0], hashes, window, &out[i, 0])
        else:
            memory = scratch(length * BLOCK * sizeof(Real))
            for i in range(blocks(count, BLOCK)):
                first = min(i * BLOCK, count - BLOCK)
                hash_block(
                    &vectors[first, 0], length, &windows[0, 0], hashes, window,
                    <Real*>line_aligned(memory), &out[first, 0],
                )
            free(memory)


cdef inline int64_t differing(const uint8_t* one, const uint8_t* other, Py_ssize_t length) noexcept nogil:
    """Counts in bytes, which are emptied before they can overflow."""
    cdef uint8_t equal[BYTES]
    cdef Py_ssize_t done = 0, lane, _
    cdef int total = 0
    while length - done >= BYTES:
        for lane in range(BYTES):
            equal[lane] = 0
        for _ in range(min((length - done) // BYTES, 255)):
            for lane in range(BYTES):
                equal[lane] += one[done + lane] == other[done + lane]
            done += BYTES
        for lane in range(BYTES):
            total += equal[lane]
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
