# vectorised
"""Product codes, made and scanned a register of rows at a time.

A part has only 16 codewords, so its table of distances fits one byte-shuffle instruction, which looks up the
codes of a whole register of rows at once (as in Quicker ADC). All the arithmetic is on integers, so the bits
are the oracle's.

A heap would cost more than the scan, as its branches cannot be predicted. So rows that may be among the best
are only appended to a pool and counted in a histogram, which says how far the limit can fall.
"""

from libc.math cimport rint
from libc.stdint cimport UINT32_MAX, int64_t, uint8_t, uint16_t, uint64_t
from libc.string cimport memcpy, memset

from fastimpl._simd.lanes cimport LANES, VECTOR_BYTES
from fastimpl._simd.memory cimport prefetch
from fastimpl._simd.narrow cimport (
    ByteLanes, ShortLanes, absolute_difference, bytes_of, capped_sum, load_bytes, look_up,
    lowest_of_64_bits, shorts_below, shorts_of, store_bytes, where_less,
)
from fastimpl.retrieval._heaps cimport Heap, offer

cdef enum:
    PARTS = 16
    WORDS = 16
    TABLES_BYTES = PARTS * WORDS
    BLOCK_ROWS = 64
    BLOCK_BYTES = BLOCK_ROWS * PARTS // 2
    MOST_LENGTH = 1024
    LISTS_AHEAD = 2
    BIN_WIDTH = 8
    BINS = PARTS * 256 // BIN_WIDTH

cdef struct Pool:
    uint64_t* keys
    Py_ssize_t size
    Py_ssize_t last_bin  # no row of a later bin is among the best
    Py_ssize_t within  # how many keys lie in the bins up to that one
    Py_ssize_t[BINS] counts

# For each byte of the tables, the part that it belongs to.
cdef uint8_t[TABLES_BYTES] PART_OF
for place in range(TABLES_BYTES):
    PART_OF[place] = place // WORDS


cdef inline void subtract(
    const uint8_t* vector, const uint8_t* centroid, Py_ssize_t length, uint8_t* residual
) noexcept nogil:
    cdef Py_ssize_t i
    cdef uint8_t above, below
    for i in range(length):
        above = max(vector[i], centroid[i]) - centroid[i]
        below = max(vector[i], centroid[i]) - vector[i]
        residual[i] = 128 + min(above, <uint8_t>127) - min(below, <uint8_t>128)


cdef inline void subtract_by_rounds(
    const uint8_t* vector, const uint8_t* centroid, Py_ssize_t length, uint8_t* residual
) noexcept nogil:
    """A loop of a known length is vectorised whole, where that over 80 values would finish one at a time."""
    cdef uint8_t[PARTS] values
    cdef Py_ssize_t round
    for round in range(length // PARTS):
        subtract(vector + round * PARTS, centroid + round * PARTS, PARTS, values)
        memcpy(residual + round * PARTS, values, PARTS)


def residuals(
    const uint8_t[:, ::1] vectors, const uint8_t[:, ::1] centroids, const int64_t[::1] groups,
    uint8_t[:, ::1] out
):
    cdef Py_ssize_t row
    with nogil:
        for row in range(vectors.shape[0]):
            subtract(&vectors[row, 0], &centroids[groups[row], 0], vectors.shape[1], &out[row, 0])


def move_to_means(
    const uint8_t[:, ::1] vectors, const int64_t[::1] groups, int64_t[:, ::1] sums, uint8_t[:, ::1] centroids
):
    """`sums` begins at zero, and has one more column than `centroids`, for the size of each group."""
    cdef Py_ssize_t row, i, length = vectors.shape[1]
    cdef const uint8_t* vector
    cdef int64_t* total
    with nogil:
        for row in range(vectors.shape[0]):
            vector = &vectors[row, 0]
            total = &sums[groups[row], 0]
            for i in range(length):
                total[i] += vector[i]
            total[length] += 1
        for row in range(centroids.shape[0]):
            if sums[row, length]:
                for i in range(length):
                    centroids[row, i] = <uint8_t>rint(<double>sums[row, i] / sums[row, length])


cdef inline ByteLanes nearest_word(
    const uint8_t* columns, const uint8_t* codebook, Py_ssize_t length, Py_ssize_t part
) noexcept nogil:
    """For a register of rows, whose values lie column by column."""
    cdef ByteLanes best = bytes_of(0), least = bytes_of(255), distance, gaps
    cdef Py_ssize_t word, column
    for word in range(WORDS):
        distance = bytes_of(0)
        column = part
        while column < length:
            gaps = absolute_difference(
                load_bytes(columns + column * VECTOR_BYTES), bytes_of(codebook[column * WORDS + word])
            )
            distance = capped_sum(distance, gaps)
            column += PARTS
        best = where_less(distance, least, bytes_of(word), best)
        least = where_less(distance, least, distance, least)
    return best


def encode(const uint8_t[:, ::1] vectors, const uint8_t[:, ::1] codebook, uint8_t[:, ::1] codes):
    """Fill `codes`, which is (parts, rows), with the rows rounded up to whole blocks."""
    cdef Py_ssize_t length = vectors.shape[1], first = 0, row, column, part
    cdef uint8_t[MOST_LENGTH * VECTOR_BYTES] columns
    cdef const uint8_t* vector
    with nogil:
        memset(columns, 0, length * VECTOR_BYTES)
        while first < vectors.shape[0]:
            for row in range(min(<Py_ssize_t>VECTOR_BYTES, vectors.shape[0] - first)):
                vector = &vectors[first + row, 0]
                for column in range(length):
                    columns[column * VECTOR_BYTES + row] = vector[column]
            for part in range(PARTS):
                store_bytes(&codes[part, first], nearest_word(columns, &codebook[0, 0], length, part))
            first += VECTOR_BYTES


cdef inline void fill_tables(
    const uint8_t* residual, const uint8_t* codebook, Py_ssize_t length, uint8_t* tables
) noexcept nogil:
    """The distance from each part of the residual to each of that part's codewords."""
    cdef Py_ssize_t step, round, place
    cdef ByteLanes distances, values
    for step in range(TABLES_BYTES // VECTOR_BYTES):
        place = step * VECTOR_BYTES
        distances = bytes_of(0)
        for round in range(length // PARTS):
            values = look_up(residual + round * PARTS, load_bytes(PART_OF + place))
            distances = capped_sum(
                distances, absolute_difference(values, load_bytes(codebook + round * TABLES_BYTES + place))
            )
        store_bytes(tables + place, distances)


cdef inline void empty(Pool* pool) noexcept nogil:
    pool.size = pool.within = 0
    pool.last_bin = BINS - 1
    memset(pool.counts, 0, sizeof(pool.counts))


cdef inline void lower_limit(Pool* pool, Py_ssize_t k) noexcept nogil:
    while pool.within - pool.counts[pool.last_bin] >= k:
        pool.within -= pool.counts[pool.last_bin]
        pool.last_bin -= 1


cdef inline void keep_best(Pool* pool, uint64_t* best, Py_ssize_t k) noexcept nogil:
    """Fewer than k keys lie below the last bin. Those in it compete for the places that are left."""
    cdef Py_ssize_t sure = pool.within - pool.counts[pool.last_bin], kept = 0, tied = 0, i, bin
    cdef uint64_t key, vacant = best[sure]
    for i in range(pool.size):
        # Each key is written, and then kept or overwritten, to avoid a branch.
        key = pool.keys[i]
        bin = (key >> 32) // BIN_WIDTH
        best[kept] = pool.keys[tied] = key
        kept += bin < pool.last_bin
        tied += bin == pool.last_bin
    best[sure] = vacant
    for i in range(tied):
        offer(Heap(best + sure, k - sure), pool.keys[i] >> 32, pool.keys[i] & UINT32_MAX)


cdef inline void scan_list(
    const uint8_t* tables, const uint8_t* blocks, Py_ssize_t start, Py_ssize_t stop, Pool* pool
) noexcept nogil:
    cdef Py_ssize_t first = start - start % VECTOR_BYTES, pair, lane, size = pool.size
    cdef const uint8_t* codes
    cdef ByteLanes both, nibble = bytes_of(15)
    cdef ShortLanes low, high, even, odd, limit = shorts_of((pool.last_bin + 1) * BIN_WIDTH)
    cdef uint16_t[2][2 * LANES] found
    cdef uint64_t hits, distance
    while first < stop:
        codes = blocks + first // BLOCK_ROWS * BLOCK_BYTES + first % BLOCK_ROWS
        # A short holds the distances of an even and an odd row. The odd rows' are taken out at the end.
        even = odd = shorts_of(0)
        for pair in range(PARTS // 2):
            both = load_bytes(codes + pair * BLOCK_ROWS)
            low = <ShortLanes>look_up(tables + 2 * pair * WORDS, both & nibble)
            both = <ByteLanes>(<ShortLanes>both >> 4)
            high = <ShortLanes>look_up(tables + (2 * pair + 1) * WORDS, both & nibble)
            even += low + high
            odd += (low >> 8) + (high >> 8)
        even -= odd << 8
        hits = shorts_below(even, limit) | shorts_below(odd, limit) << 1
        if first < start:
            hits &= ~<uint64_t>0 << (start - first)
        if first + VECTOR_BYTES > stop:
            hits &= (<uint64_t>1 << (stop - first)) - 1
        (<ShortLanes*>found[0])[0] = even
        (<ShortLanes*>found[1])[0] = odd
        while hits:
            lane = lowest_of_64_bits(hits)
            hits &= hits - 1
            distance = found[lane & 1][lane >> 1]
            pool.keys[size] = distance << 32 | <uint64_t>(first + lane)
            pool.counts[distance // BIN_WIDTH] += 1
            size += 1
        first += VECTOR_BYTES
    pool.within += size - pool.size
    pool.size = size


cdef inline void fetch(const uint8_t* blocks, Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
    cdef Py_ssize_t place = start // BLOCK_ROWS * BLOCK_BYTES
    while place < (min(stop, start + 8 * BLOCK_ROWS) + BLOCK_ROWS - 1) // BLOCK_ROWS * BLOCK_BYTES:
        prefetch(blocks + place)
        place += 64


def nearest(
    const uint8_t[:, ::1] queries, const int64_t[:, :, ::1] probes, const uint8_t[:, ::1] centroids,
    const uint8_t[:, :, ::1] codebooks, const uint8_t[:, :, ::1] blocks, uint64_t[::1] room,
    uint64_t[:, ::1] best
):
    """Put each query's lowest keys in `best`, in no order. `room` can hold all the rows of its probes."""
    cdef Py_ssize_t length = queries.shape[1], each = probes.shape[1], count = queries.shape[0] * each
    cdef Py_ssize_t k = best.shape[1], number, query
    cdef const int64_t* probe
    cdef uint8_t[MOST_LENGTH] residual
    cdef uint8_t[TABLES_BYTES] tables
    cdef Pool pool
    pool.keys = &room[0]
    with nogil:
        for query in range(queries.shape[0]):
            empty(&pool)
            for number in range(query * each, (query + 1) * each):
                probe = &probes[0, 0, 0] + 4 * min(number + LISTS_AHEAD, count - 1)
                fetch(&blocks[0, 0, 0], probe[2], probe[3])
                prefetch(&centroids[probe[0], 0])
                probe = &probes[0, 0, 0] + 4 * number
                subtract_by_rounds(&queries[query, 0], &centroids[probe[0], 0], length, residual)
                fill_tables(residual, &codebooks[probe[1], 0, 0], length, tables)
                scan_list(tables, &blocks[0, 0, 0], probe[2], probe[3], &pool)
                lower_limit(&pool, k)
            keep_best(&pool, &best[query, 0], k)
