"""Lists of the places at which a test holds, made a vector at a time and with no branch on the data."""

from libc.stdint cimport int32_t

from fastimpl._simd.integers cimport sign_bits
from fastimpl._simd.lanes cimport LANES, load_ints

cdef extern from * nogil:
    """
    HELPER int list_bits(unsigned bits, int32_t first, int32_t *places) {
    #if VECTOR_BYTES == 64
        IntLanes all = first + (IntLanes){0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
        *(IntLanes *)places = (IntLanes)_mm512_maskz_compress_epi32(bits, (__m512i)all);
        return __builtin_popcount(bits);
    #else
        typedef int32_t Four __attribute__((vector_size(16), aligned(4), may_alias));
        static const Four SET[16] = {
            {0}, {0}, {1}, {0, 1}, {2}, {0, 2}, {1, 2}, {0, 1, 2},
            {3}, {0, 3}, {1, 3}, {0, 1, 3}, {2, 3}, {0, 2, 3}, {1, 2, 3}, {0, 1, 2, 3}};
        static const uint8_t COUNT[16] = {0, 1, 1, 2, 1, 2, 2, 3, 1, 2, 2, 3, 2, 3, 3, 4};
        int count = 0;
        for (int lane = 0; lane < LANES; lane += 4) {
            *(Four *)(places + count) = first + lane + SET[bits >> lane & 15];
            count += COUNT[bits >> lane & 15];
        }
        return count;
    #endif
    }
    """
    # Writes first + i for each bit i that is set, and returns how many. It may write to LANES entries.
    int list_bits(unsigned bits, int32_t first, int32_t* places)


cdef inline Py_ssize_t list_negatives(
    const int32_t* values, Py_ssize_t count, int32_t* places
) noexcept nogil:
    """List the places of the negative values in order, and return how many. It needs room for `count`."""
    cdef Py_ssize_t listed = 0, vector, i
    for vector in range(count // LANES):
        i = vector * LANES
        listed += list_bits(sign_bits(load_ints(values + i)), i, places + listed)
    for i in range(count - count % LANES, count):
        places[listed] = i
        listed += values[i] < 0
    return listed
