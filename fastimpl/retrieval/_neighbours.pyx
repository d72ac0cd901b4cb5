# vectorised
"""L1 distances and neighbours, read straight from the caller's rows.

Many queries are transposed so that each has its own lane, and every word of a row is spread across the lanes.
A tile of sums stays in registers and is tested against all its queries' k-th distances at once, so the heaps
are seldom touched. A few queries instead run along each row, to get a bound, and only the rows that pass it
are measured.

The bits are the oracle's because byte sums are exact, and every float sum that is kept runs from the first
value to the last. A distance travels as 32 bits, which order non-negative floats as they order integers.
"""

from libc.float cimport FLT_EPSILON, FLT_MAX
from libc.math cimport fabsf
from libc.stdint cimport INT32_MAX, int32_t, int64_t, uint8_t, uint64_t
from libc.stdlib cimport abs, free
from libc.string cimport memcpy, memset

from fastimpl._simd.integers cimport byte_gaps, least_words, lowest_bit, shift_words, sign_bits
from fastimpl._simd.lanes cimport (
    LANES, VECTOR_BYTES, FloatLanes, IntLanes, ints_of, load_ints, store, words_of
)
from fastimpl._simd.memory cimport blocks, line_aligned, prefetch, scratch
from fastimpl._simd.reals cimport floats_abs
from fastimpl._simd.totals cimport float_total, word_total
from fastimpl.retrieval._heaps cimport Heap, limit_of, offer

ctypedef fused Value:
    uint8_t
    float

cdef enum:
    TILE_ROWS = 4  # by two registers of queries
    TILE_BYTES = 2 * VECTOR_BYTES  # one word of each of those queries
    BLOCK_BYTES = 16384  # of rows, which stay in the first-level cache while the queries pass
    FEW_QUERIES = 4
    AHEAD = 2048  # bytes
    INFINITY_BITS = 0x7F800000

cdef struct Rows:
    const uint8_t* data
    Py_ssize_t size  # bytes in a row
    Py_ssize_t roomy  # how many rows may be read a whole register past their end

cdef union Distance:
    float value
    int32_t bits

# VECTOR_BYTES bytes read from KEEP + VECTOR_BYTES - n are a mask that keeps n bytes.
cdef uint8_t[2 * VECTOR_BYTES] KEEP
memset(KEEP, 255, VECTOR_BYTES)


cdef inline Rows rows_of(const Value* data, Py_ssize_t count, Py_ssize_t length) noexcept nogil:
    cdef Py_ssize_t size = length * sizeof(Value)
    return Rows(<const uint8_t*>data, size, count - (VECTOR_BYTES + size - 1) // size)


cdef inline int32_t distance_to(const Value* query, Rows rows, Py_ssize_t row) noexcept nogil:
    cdef const Value* values = <const Value*>(rows.data + row * rows.size)
    cdef Distance total
    cdef Py_ssize_t i
    total.bits = 0
    for i in range(rows.size // <Py_ssize_t>sizeof(Value)):
        if Value is float:
            total.value += fabsf(query[i] - values[i])
        else:
            total.bits += abs(query[i] - values[i])
    return total.bits


cdef inline IntLanes add_gaps(const Value* kind, IntLanes sums, IntLanes a, IntLanes b) noexcept nogil:
    if Value is float:
        return <IntLanes>(<FloatLanes>sums + floats_abs(<FloatLanes>a - <FloatLanes>b))
    else:
        return sums + byte_gaps(a, b)


cdef bint all_finite_bits(const int32_t* bits, Py_ssize_t count) noexcept nogil:
    cdef int32_t highest = 0
    cdef Py_ssize_t i
    for i in range(count):
        highest = max(highest, bits[i] & INT32_MAX)
    return highest < INFINITY_BITS


# One query at a time


cdef inline int32_t float_bound(IntLanes sums, Py_ssize_t size) noexcept nogil:
    """No more than the sum in order: either order is off by under one rounding for each value."""
    cdef Distance bound
    bound.value = min(float_total(<FloatLanes>sums), FLT_MAX) * (<float>1 - size * FLT_EPSILON)
    return bound.bits


cdef bint scan_rows(
    const Value* query, Rows rows, Py_ssize_t start, Py_ssize_t stop, Heap heap
) noexcept nogil:
    """Returns True only if every float distance was finite."""
    cdef const uint8_t* values = <const uint8_t*>query
    cdef const uint8_t* first
    cdef const uint8_t* second
    cdef Py_ssize_t last = (rows.size - 1) // VECTOR_BYTES * VECTOR_BYTES, row = start, offset
    cdef IntLanes keep = load_ints(KEEP + VECTOR_BYTES - (rows.size - last)), ending, sums, next_sums
    cdef IntLanes spread = ints_of(0)  # a NaN or an infinity in any sum ends up here
    cdef bint finite = True
    cdef uint8_t[VECTOR_BYTES] padded
    cdef int32_t limit = limit_of(heap), bound, next_bound
    cdef uint64_t both
    memset(padded, 0, VECTOR_BYTES)
    memcpy(padded, values + last, rows.size - last)
    ending = load_ints(padded)
    while row + 2 <= min(stop, rows.roomy):
        first = rows.data + row * rows.size
        second = first + rows.size
        offset = 0
        while offset < 2 * rows.size:
            prefetch(first + AHEAD + offset)
            offset += 64
        sums = add_gaps(query, ints_of(0), ending, load_ints(first + last) & keep)
        next_sums = add_gaps(query, ints_of(0), ending, load_ints(second + last) & keep)
        offset = 0
        while offset < last:
            sums = add_gaps(query, sums, load_ints(values + offset), load_ints(first + offset))
            next_sums = add_gaps(query, next_sums, load_ints(values + offset), load_ints(second + offset))
            offset += VECTOR_BYTES
        if Value is float:
            spread = add_gaps(query, spread, sums, next_sums)
            bound = float_bound(sums, rows.size)
            next_bound = float_bound(next_sums, rows.size)
        else:
            both = word_total(sums | shift_words(next_sums, 32))
            bound = both & INT32_MAX
            next_bound = both >> 32
        if min(bound, next_bound) < limit:
            offer(heap, distance_to(query, rows, row) if Value is float else bound, row)
            offer(heap, distance_to(query, rows, row + 1) if Value is float else next_bound, row + 1)
            limit = limit_of(heap)
        row += 2
    while row < stop:
        bound = distance_to(query, rows, row)
        offer(heap, bound, row)
        finite &= bound & INT32_MAX < INFINITY_BITS
        row += 1
    return finite and float_total(<FloatLanes>spread) <= FLT_MAX


# Many queries at a time. A word is what one lane takes in a step: one float, or 8 bytes and a spare lane.


cdef inline Py_ssize_t word_size(const Value* kind) noexcept nogil:
    return 4 if Value is float else 8


cdef inline Py_ssize_t tile_queries(const Value* kind) noexcept nogil:
    return TILE_BYTES // word_size(kind)


cdef inline Py_ssize_t tile_size(const Value* kind, Py_ssize_t size) noexcept nogil:
    """Bytes taken by one tile's transposed queries."""
    return (size + word_size(kind) - 1) // word_size(kind) * TILE_BYTES


cdef uint8_t* transposed(const Value[:, ::1] queries, void** memory) except? NULL nogil:
    """The queries as [tile][word][query], filled up with zeros, in new `memory`. NULL if they are few."""
    if queries.shape[0] <= FEW_QUERIES:
        return NULL
    cdef const Value* kind = &queries[0, 0]
    cdef Py_ssize_t size = queries.shape[1] * sizeof(Value), word = word_size(kind)
    cdef Py_ssize_t across = tile_queries(kind), query, step
    cdef Py_ssize_t all_tiles = blocks(queries.shape[0], across) * tile_size(kind, size)
    memory[0] = scratch(all_tiles)
    cdef uint8_t* words = <uint8_t*>memset(line_aligned(memory[0]), 0, all_tiles)
    cdef uint8_t* lane
    for query in range(queries.shape[0]):
        lane = words + query // across * tile_size(kind, size) + query % across * word
        for step in range(size // word):
            memcpy(lane + step * TILE_BYTES, <const uint8_t*>&queries[query, 0] + step * word, word)
        if size % word:
            step = size // word
            memcpy(lane + step * TILE_BYTES, <const uint8_t*>&queries[query, 0] + step * word, size % word)
    return words


cdef inline void add_word(
    const Value* kind, IntLanes* sums, const uint8_t* words, const uint8_t* values, Py_ssize_t size,
    IntLanes keep
) noexcept nogil:
    cdef IntLanes left = load_ints(words), right = load_ints(words + VECTOR_BYTES), spread
    cdef uint64_t eight
    cdef int32_t four
    cdef int row
    for row in range(TILE_ROWS):
        if Value is float:
            memcpy(&four, values + row * size, 4)
            spread = ints_of(four)
        else:
            memcpy(&eight, values + row * size, 8)
            spread = words_of(eight) & keep
        sums[2 * row] = add_gaps(kind, sums[2 * row], left, spread)
        sums[2 * row + 1] = add_gaps(kind, sums[2 * row + 1], right, spread)


cdef inline void measure_tile(
    const Value* kind, IntLanes* sums, const uint8_t* words, Rows rows, Py_ssize_t row
) noexcept nogil:
    cdef const uint8_t* values = rows.data + row * rows.size
    cdef Py_ssize_t word = word_size(kind), whole = rows.size // word, step
    cdef uint64_t keep
    for step in range(2 * TILE_ROWS):
        sums[step] = ints_of(0)
    for step in range(whole):
        add_word(kind, sums, words + step * TILE_BYTES, values + step * word, rows.size, ints_of(-1))
    if Value is uint8_t and rows.size % word:
        memcpy(&keep, KEEP + VECTOR_BYTES - rows.size % word, 8)
        add_word(kind, sums, words + whole * TILE_BYTES, values + whole * word, rows.size, words_of(keep))


cdef void scan_tiles(
    const Value* kind, const uint8_t* words, Py_ssize_t queries, Rows rows, Py_ssize_t start, Py_ssize_t stop,
    Heap first
) noexcept nogil:
    """One tile's queries against whole tiles of rows. Their heaps follow `first`."""
    cdef Py_ssize_t spacing = word_size(kind) // 4, row = start, query
    cdef IntLanes[2 * TILE_ROWS] sums
    cdef IntLanes below
    cdef int32_t[2 * LANES] limits  # 0 for a lane that has no query, so that nothing is below it
    cdef int32_t[TILE_ROWS][2 * LANES] found
    cdef unsigned[TILE_ROWS] hits
    cdef int part, lane
    cdef Heap heap
    memset(limits, 0, sizeof(limits))
    for query in range(queries):
        limits[query * spacing] = limit_of(Heap(first.keys + query * first.k, first.k))
    while row < stop:
        measure_tile(kind, sums, words, rows, row)
        below = ints_of(0)
        for part in range(2 * TILE_ROWS):
            below |= sums[part] - load_ints(limits + part % 2 * LANES)
        if sign_bits(below):
            for part in range(TILE_ROWS):
                store(found[part], sums[2 * part])
                store(found[part] + LANES, sums[2 * part + 1])
                hits[part] = sign_bits(sums[2 * part] - load_ints(limits))
                hits[part] |= sign_bits(sums[2 * part + 1] - load_ints(limits + LANES)) << LANES
            for part in range(TILE_ROWS):
                while hits[part]:
                    lane = lowest_bit(hits[part])
                    hits[part] &= hits[part] - 1
                    heap = Heap(first.keys + lane // spacing * first.k, first.k)
                    offer(heap, found[part][lane], row + part)
                    limits[lane] = limit_of(heap)
        row += TILE_ROWS


cdef void scan_tiles_for_one(
    const uint8_t* words, Py_ssize_t queries, Rows rows, Py_ssize_t start, Py_ssize_t stop, uint64_t* keys
) noexcept nogil:
    """`scan_tiles` for bytes and k = 1, as in k-means. The keys stay in registers, and nothing branches."""
    cdef IntLanes[2 * TILE_ROWS] sums
    cdef IntLanes[2] least
    cdef IntLanes key
    cdef Py_ssize_t row = start
    cdef int part
    memset(least, 0, sizeof(least))
    memcpy(least, keys, queries * sizeof(uint64_t))
    while row < stop:
        measure_tile(words, sums, words, rows, row)
        for part in range(2 * TILE_ROWS):
            key = shift_words(sums[part], 32) | words_of(row + part // 2)
            least[part % 2] = least_words(least[part % 2], key)
        row += TILE_ROWS
    memcpy(keys, least, queries * sizeof(uint64_t))


cdef inline Py_ssize_t tiled_stop(Rows rows, Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
    return start + max(0, min(stop, rows.roomy) - start) // TILE_ROWS * TILE_ROWS


cdef inline Py_ssize_t block_rows(Rows rows) noexcept nogil:
    return (BLOCK_BYTES // TILE_ROWS // rows.size + 1) * TILE_ROWS


def nearest(
    const Value[:, ::1] queries, const Value[:, ::1] vectors, Py_ssize_t start, Py_ssize_t stop,
    uint64_t[:, ::1] heaps
):
    """Offer a range of rows to each query's heap. Returns False, early, if they are not all finite."""
    cdef const Value* kind = &queries[0, 0]
    cdef Rows rows = rows_of(&vectors[0, 0], vectors.shape[0], vectors.shape[1])
    cdef Py_ssize_t count = queries.shape[0], across = tile_queries(kind), k = heaps.shape[1]
    cdef Py_ssize_t end, middle, tile, query, own
    cdef const uint8_t* own_words
    cdef Heap heap
    cdef bint finite
    cdef void* memory = NULL
    cdef const uint8_t* words
    with nogil:
        words = transposed(queries, &memory)
        while start < stop:
            end = min(stop, start + block_rows(rows))
            middle = tiled_stop(rows, start, end) if words else start
            if middle > start:
                for tile in range(blocks(count, across)):
                    query = tile * across
                    own_words, own = words + tile * tile_size(kind, rows.size), min(across, count - query)
                    if Value is uint8_t and k == 1:
                        scan_tiles_for_one(own_words, own, rows, start, middle, &heaps[query, 0])
                    else:
                        scan_tiles(kind, own_words, own, rows, start, middle, Heap(&heaps[query, 0], k))
            finite = middle == start
            if middle < end:
                for query in range(count):
                    heap = Heap(&heaps[query, 0], k)
                    finite &= scan_rows(&queries[query, 0], rows, middle, end, heap)
            # Checked last, once the scan has hidden the wait for memory.
            if Value is float and not finite:
                if not all_finite_bits(<const int32_t*>&vectors[start, 0], (end - start) * vectors.shape[1]):
                    break
            start = end
        free(memory)
    return start == stop


def nearest_within(
    const Value[:, ::1] queries, const Value[:, ::1] vectors, const int64_t[:, :, ::1] ranges,
    uint64_t[:, ::1] heaps
):
    cdef Rows rows = rows_of(&vectors[0, 0], vectors.shape[0], vectors.shape[1])
    cdef Py_ssize_t query, part, line, lines
    cdef Heap heap
    with nogil:
        for query in range(queries.shape[0]):
            heap = Heap(&heaps[query, 0], heaps.shape[1])
            for part in range(ranges.shape[1]):
                lines = (ranges[query, part, 1] - ranges[query, part, 0]) * rows.size // 64
                for line in range(min(AHEAD // 64, lines)):
                    prefetch(rows.data + ranges[query, part, 0] * rows.size + line * 64)
                scan_rows(&queries[query, 0], rows, ranges[query, part, 0], ranges[query, part, 1], heap)


def distances(
    const Value[:, ::1] queries, const Value[:, ::1] vectors, Py_ssize_t start, Py_ssize_t stop,
    int32_t[:, ::1] bits
):
    """Fill the columns of `bits` for a range of rows."""
    cdef const Value* kind = &queries[0, 0]
    cdef Rows rows = rows_of(&vectors[0, 0], vectors.shape[0], vectors.shape[1])
    cdef Py_ssize_t count = queries.shape[0], across = tile_queries(kind), spacing = word_size(kind) // 4
    cdef Py_ssize_t end, middle, tile, query, row, part
    cdef IntLanes[2 * TILE_ROWS] sums
    cdef int32_t[TILE_ROWS][2 * LANES] found
    cdef void* memory = NULL
    cdef const uint8_t* words
    with nogil:
        words = transposed(queries, &memory)
        while start < stop:
            end = min(stop, start + block_rows(rows))
            middle = tiled_stop(rows, start, end) if words else start
            for tile in range(blocks(count, across)):
                row = start
                while row < middle:
                    measure_tile(kind, sums, words + tile * tile_size(kind, rows.size), rows, row)
                    for part in range(2 * TILE_ROWS):
                        store(found[part // 2] + part % 2 * LANES, sums[part])
                    for query in range(min(across, count - tile * across)):
                        for part in range(TILE_ROWS):
                            bits[tile * across + query, row + part] = found[part][query * spacing]
                    row += TILE_ROWS
            for query in range(count):
                for row in range(middle, end):
                    bits[query, row] = distance_to(&queries[query, 0], rows, row)
            start = end
        free(memory)
