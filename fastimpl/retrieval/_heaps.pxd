"""The k lowest keys so far. A key is a distance above a row number, so keys order as (distance, row)."""

from libc.stdint cimport int32_t, int64_t, uint64_t

cdef enum:
    # So few keys are simply kept in falling order. That takes more steps than a heap, but none is a branch.
    MOST_SORTED = 64

cdef struct Heap:  # with the highest key first
    uint64_t* keys
    Py_ssize_t k


cdef inline int32_t limit_of(Heap heap) noexcept nogil:
    return heap.keys[0] >> 32


cdef inline void offer(Heap heap, int32_t distance, Py_ssize_t row) noexcept nogil:
    cdef uint64_t key = <uint64_t>distance << 32 | <uint64_t>row
    if key >= heap.keys[0]:
        return
    if heap.k <= MOST_SORTED:
        insert_in_order(<int64_t*>heap.keys, heap.k, key)
    else:
        sift_down(heap, key)


cdef inline void insert_in_order(int64_t* keys, Py_ssize_t k, int64_t key) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(k - 1):
        keys[i] = min(keys[i], max(keys[i + 1], key))
    keys[k - 1] = min(keys[k - 1], key)


cdef inline void sift_down(Heap heap, uint64_t key) noexcept nogil:
    cdef Py_ssize_t place = 0, child = 1
    while child < heap.k:
        child += heap.keys[min(child + 1, heap.k - 1)] > heap.keys[child]
        if heap.keys[child] < key:
            break
        heap.keys[place] = heap.keys[child]
        place = child
        child = 2 * place + 1
    heap.keys[place] = key
