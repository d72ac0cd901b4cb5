"""Sums across the lanes of one register. Floats are added as a tree, so their bits depend on its width."""

from libc.stdint cimport uint64_t

from fastimpl._simd.lanes cimport FloatLanes, IntLanes

cdef extern from * nogil:
    """
    #define SUM_OF_PARTS(type, a) \\
        typedef type Part __attribute__((vector_size(16))); \\
        union { IntLanes whole; Part parts[VECTOR_BYTES / 16]; } cut = {(IntLanes)a}; \\
        Part sum = cut.parts[0]; \\
        for (int i = 1; i < VECTOR_BYTES / 16; i++) sum += cut.parts[i];
    HELPER uint64_t word_total(IntLanes a) { SUM_OF_PARTS(uint64_t, a) return sum[0] + sum[1]; }
    HELPER float float_total(FloatLanes a) {
        SUM_OF_PARTS(float, a)
        return (sum[0] + sum[2]) + (sum[1] + sum[3]);
    }
    """
    uint64_t word_total(IntLanes a)
    float float_total(FloatLanes a)
