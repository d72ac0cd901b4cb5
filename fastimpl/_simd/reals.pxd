"""Operations on lanes of floats or doubles. Each gives the same bits on every instruction set."""

from libc.math cimport INFINITY, fabs
from libc.stdint cimport int64_t

from fastimpl._simd.lanes cimport DoubleLanes, FloatLanes, IntLanes, Lanes

cdef extern from * nogil:
    """
    #define IF_GREATER(a, b, yes, no) ({ \\
        __typeof__((a) > (b)) mask = (a) > (b); \\
        (__typeof__(yes))((mask & (__typeof__(mask))(yes)) | (~mask & (__typeof__(mask))(no))); })
    #ifdef __SSE2__
    #  define MAX_OF(kind, a, b) X86(max_##kind)(a, b)
    #  define MIN_OF(kind, a, b) X86(min_##kind)(a, b)
    #else
    #  define MAX_OF(kind, a, b) IF_GREATER(a, b, a, b)
    #  define MIN_OF(kind, a, b) IF_GREATER(b, a, a, b)
    #endif
    HELPER FloatLanes floats_max(FloatLanes a, FloatLanes b) { return MAX_OF(ps, a, b); }
    HELPER DoubleLanes doubles_max(DoubleLanes a, DoubleLanes b) { return MAX_OF(pd, a, b); }
    HELPER DoubleLanes doubles_min(DoubleLanes a, DoubleLanes b) { return MIN_OF(pd, a, b); }
    HELPER FloatLanes floats_abs(FloatLanes a) { return (FloatLanes)((IntLanes)a & INT32_MAX); }
    HELPER FloatLanes floats_sqrt(FloatLanes a) {
        FloatLanes root;
        for (int lane = 0; lane < LANES; lane++) root[lane] = __builtin_sqrtf(a[lane]);
        return root;
    }
    HELPER IntLanes truncated(FloatLanes a) { return __builtin_convertvector(a, IntLanes); }
    """
    # These give b on a tie or a NaN. They are quicker than comparing and choosing.
    FloatLanes floats_max(FloatLanes a, FloatLanes b)
    DoubleLanes doubles_max(DoubleLanes a, DoubleLanes b)
    DoubleLanes doubles_min(DoubleLanes a, DoubleLanes b)
    FloatLanes floats_abs(FloatLanes a)
    FloatLanes floats_sqrt(FloatLanes a)
    IntLanes truncated(FloatLanes a)
    int IF_GREATER(...)

ctypedef fused RealLanes:
    FloatLanes
    DoubleLanes


cdef inline Lanes if_greater(RealLanes a, RealLanes b, Lanes yes, Lanes no) noexcept nogil:
    """The bits of `yes` in the lanes where a > b, and those of `no` in the others."""
    return IF_GREATER(a, b, yes, no)


cdef inline bint all_finite(const double* values, Py_ssize_t length) noexcept nogil:
    cdef Py_ssize_t i
    cdef int64_t finite = 0
    for i in range(length):
        finite += fabs(values[i]) < INFINITY
    return finite == length
