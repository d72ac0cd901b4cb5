# vectorised
"""Distances to scattered rows, each unpacked in a register and never copied.

The time goes in waiting for memory, so rows are asked for well before they are measured. The arithmetic is on
integers, so the bits are the oracle's.
"""

from libc.stdint cimport int32_t, uint8_t, uint32_t, uint64_t
from libc.stdlib cimport free
from libc.string cimport memcpy

from fastimpl._simd.integers cimport byte_gaps
from fastimpl._simd.lanes cimport VECTOR_BYTES, IntLanes, ints_of, load_ints
from fastimpl._simd.memory cimport prefetch, rounded_up, scratch
from fastimpl._simd.narrow cimport ByteLanes, ShortLanes, bytes_of, load_bytes
from fastimpl._simd.totals cimport word_total
from fastimpl.retrieval._heaps cimport Heap, offer

cdef enum:
    ROWS_AHEAD = 24

cdef struct Scale:  # a stored number n stands for lowest + step x n
    const uint8_t* lowest
    const uint8_t* steps
    Py_ssize_t second  # where those of a byte's high 4 bits begin, or 0 if a byte is one number


cdef inline IntLanes gaps(const uint8_t* query, Scale scale, Py_ssize_t at, ByteLanes numbers) noexcept nogil:
    cdef ByteLanes values = load_bytes(scale.lowest + at) + load_bytes(scale.steps + at) * numbers
    return byte_gaps(load_ints(query + at), <IntLanes>values)


cdef inline int32_t distance_to(
    const uint8_t* query, Scale scale, const uint8_t* row, Py_ssize_t size
) noexcept nogil:
    """This reads whole registers. Past the row's end the query and the scale are zero, which adds nothing."""
    cdef IntLanes sums = ints_of(0)
    cdef ByteLanes both, nibble = bytes_of(15)
    cdef Py_ssize_t at = 0
    while at < size:
        both = load_bytes(row + at)
        if scale.second:
            sums += gaps(query, scale, at, both & nibble)
            sums += gaps(query, scale, at + scale.second, <ByteLanes>(<ShortLanes>both >> 4) & nibble)
        else:
            sums += gaps(query, scale, at, both)
        at += VECTOR_BYTES
    return word_total(sums)


def nearest(
    const uint8_t[:, :, ::1] queries, const uint8_t[:, :, ::1] levels, const uint8_t[:, ::1] stored,
    const uint32_t[:, ::1] candidates, uint64_t[:, ::1] heaps,
):
    """Offer each query's candidates to its heap. `levels` has the lowest ones, then the steps."""
    cdef Scale scale = Scale(&levels[0, 0, 0], &levels[1, 0, 0], (levels.shape[1] - 1) * levels.shape[2])
    cdef Py_ssize_t size = stored.shape[1], total = stored.shape[0] * size
    cdef Py_ssize_t read = rounded_up(size, VECTOR_BYTES), each = candidates.shape[1]
    cdef Py_ssize_t last = candidates.shape[0] * each - 1, query, place, start, line
    cdef const uint32_t* rows = &candidates[0, 0]
    cdef const uint8_t* first = &stored[0, 0]
    cdef const uint8_t* row
    cdef uint8_t* spare = <uint8_t*>scratch(read)
    cdef Heap heap
    with nogil:
        for query in range(queries.shape[0]):
            heap = Heap(&heaps[query, 0], heaps.shape[1])
            for place in range(each):
                start = min(rows[min(query * each + place + ROWS_AHEAD, last)] * size, total)
                for line in range(0, read, 64):
                    prefetch(first + start + line)
                prefetch(first + start + read - 1)
                start = rows[query * each + place] * size
                if start < total:
                    row = first + start
                    if start + read > total:  # a copy, so that nothing is read past the end of the file
                        row = <uint8_t*>memcpy(spare, row, size)
                    offer(heap, distance_to(&queries[query, 0, 0], scale, row, size), place)
        free(spare)
