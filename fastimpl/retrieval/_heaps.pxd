"""The k lowest keys so far. A key is a distance above a row number, so keys order as (distance, row)."""

from libc.stdint cimport int32_t, uint64_t

cdef struct Heap:  # with the highest key first
    uint64_t* keys
    Py_ssize_t k


cdef inline int32_t limit_of(Heap heap) noexcept nogil:
    return heap.keys[0] >> 32


cdef inline void offer(Heap heap, int32_t distance, Py_ssize_t row) noexcept nogil:
    cdef uint64_t key = <uint64_t>distance << 32 | <uint64_t>row
    cdef Py_ssize_t place = 0, child = 1
    if key >= heap.keys[0]:
        return
    while child < heap.k:
        child += heap.keys[min(child + 1, heap.k - 1)] > heap.keys[child]
        if heap.keys[child] < key:
            break
        heap.keys[place] = heap.keys[child]
        place = child
        child = 2 * place + 1
    heap.keys[place] = key
