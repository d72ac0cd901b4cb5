"""One vector register of floats, as wide as the build allows.

`Lanes` takes + - * with other Lanes or with a `float` variable, and each lane rounds as a float would. It
lets a sum over filter taps stay in a register, which compilers do not manage for plain loops.
"""

from libc.stdlib cimport malloc

cdef extern from *:
    """
    #if defined(__AVX512F__)
    #define LANES 16
    #define WIDEST(step) _mm512_##step
    #elif defined(__AVX__)
    #define LANES 8
    #define WIDEST(step) _mm256_##step
    #else
    #define LANES 4
    #define WIDEST(step) _mm_##step
    #endif
    #ifdef __SSE2__
    #include <immintrin.h>
    #define lanes_max(a, b) WIDEST(max_ps)(a, b)
    #else
    #define lanes_max(a, b) if_greater(a, b, a, b)
    #endif
    typedef float Lanes __attribute__((vector_size(4 * LANES), aligned(4), may_alias));
    typedef int LaneBits __attribute__((vector_size(4 * LANES)));
    #define lanes_of(value) ((float)(value) - (Lanes){0})
    #define lanes_abs(a) ((Lanes)((LaneBits)(a) & 0x7fffffff))
    __attribute__((unused)) static inline Lanes if_greater(Lanes a, Lanes b, Lanes yes, Lanes no) {
        return (Lanes)(((a > b) & (LaneBits)yes) | (~(a > b) & (LaneBits)no));
    }
    __attribute__((unused)) static inline Lanes lanes_sqrt(Lanes a) {
        Lanes root;
        for (int lane = 0; lane < LANES; lane++) root[lane] = __builtin_sqrtf(a[lane]);
        return root;
    }
    """
    enum: LANES
    ctypedef float Lanes
    Lanes lanes_of(float value) nogil
    Lanes lanes_abs(Lanes a) nogil
    Lanes lanes_max(Lanes a, Lanes b) nogil  # b unless a is greater; quicker than comparing and choosing
    Lanes lanes_sqrt(Lanes a) nogil
    Lanes if_greater(Lanes a, Lanes b, Lanes yes, Lanes no) nogil


cdef inline Lanes load(const float* source) noexcept nogil:
    return (<const Lanes*>source)[0]


cdef inline void store(float* target, Lanes values) noexcept nogil:
    (<Lanes*>target)[0] = values


cdef inline Py_ssize_t blocks(Py_ssize_t count, Py_ssize_t size) noexcept nogil:
    """How many blocks of `size` cover `count` items."""
    return (count + size - 1) // size


cdef inline Py_ssize_t rounded_up(Py_ssize_t count, Py_ssize_t step) noexcept nogil:
    return blocks(count, step) * step


cdef inline void* scratch(Py_ssize_t size) except NULL nogil:
    """Memory to `free`, with `size` bytes after its first whole cache line begins."""
    cdef void* memory = malloc(size + 64)
    if memory == NULL:
        with gil:
            raise MemoryError
    return memory


cdef inline void* line_aligned(void* memory) noexcept nogil:
    return <char*>memory + (64 - <size_t>memory % 64) % 64
