"""One vector register of doubles, as wide as the build allows. Each lane rounds as a double would."""

from libc.math cimport INFINITY, fabs
from libc.stdint cimport int64_t

cdef extern from *:
    """
    #if defined(__AVX512F__)
    #define WIDTH 8
    #elif defined(__AVX__)
    #define WIDTH 4
    #else
    #define WIDTH 2
    #endif
    typedef double Doubles __attribute__((vector_size(8 * WIDTH), aligned(8), may_alias));
    typedef long long DoubleBits __attribute__((vector_size(8 * WIDTH)));
    #define doubles_of(value) ((double)(value) - (Doubles){0})
    static inline Doubles where_greater(Doubles a, Doubles b, Doubles yes, Doubles no) {
        return (Doubles)(((DoubleBits)(a > b) & (DoubleBits)yes) | (~(DoubleBits)(a > b) & (DoubleBits)no));
    }
    """
    enum: WIDTH
    ctypedef double Doubles
    Doubles doubles_of(double value) nogil
    Doubles where_greater(Doubles a, Doubles b, Doubles yes, Doubles no) nogil


cdef inline Doubles load(const double *source) noexcept nogil:
    return (<const Doubles *> source)[0]


cdef inline void store(double *target, Doubles values) noexcept nogil:
    (<Doubles *> target)[0] = values


cdef inline bint all_finite(const double *values, Py_ssize_t length) noexcept nogil:
    cdef Py_ssize_t i
    cdef int64_t finite = 0
    for i in range(length):
        finite += fabs(values[i]) < INFINITY
    return finite == length
