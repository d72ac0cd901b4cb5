"""One vector register, as wide as the build allows, seen as lanes of each type.

These are the vector types of gcc and clang. Cython is told that they are scalars, and passes + - * & | on to
C, where they act lane by lane and round as a scalar would. They let a sum stay in a register, which compilers
do not manage for plain loops. A cast from one to another keeps the bits.
"""

from libc.stdint cimport int32_t, uint64_t

cdef extern from * nogil:
    """
    #include <stdint.h>
    #if defined(__AVX512BW__) && defined(__AVX512DQ__)
    #  define VECTOR_BYTES 64
    #  define X86(step) _mm512_##step
    #elif defined(__AVX2__)
    #  define VECTOR_BYTES 32
    #  define X86(step) _mm256_##step
    #else
    #  define VECTOR_BYTES 16
    #  define X86(step) _mm_##step
    #endif
    #if defined(__SSE2__)
    #  include <immintrin.h>
    #elif defined(__ARM_NEON)
    #  include <arm_neon.h>
    #endif
    #define LANES (VECTOR_BYTES / 4)
    #define DOUBLE_LANES (VECTOR_BYTES / 8)
    #define HELPER __attribute__((unused)) static inline

    #define REGISTER __attribute__((vector_size(VECTOR_BYTES), aligned(1), may_alias))
    typedef float FloatLanes REGISTER;
    typedef double DoubleLanes REGISTER;
    typedef int32_t IntLanes REGISTER;
    typedef uint64_t WordLanes REGISTER;
    typedef uint8_t ByteLanes REGISTER;

    #define floats_of(value) ((float)(value) - (FloatLanes){0})
    #define doubles_of(value) ((double)(value) - (DoubleLanes){0})
    #define ints_of(value) ((int32_t)(value) + (IntLanes){0})
    #define words_of(value) ((IntLanes)((uint64_t)(value) + (WordLanes){0}))

    HELPER FloatLanes in_register(FloatLanes a) {
    #ifdef __AVX2__
        __asm__("" : "+v"(a));
    #endif
        return a;
    }
    """
    enum:
        VECTOR_BYTES
        LANES  # of 32 bits
        DOUBLE_LANES  # of 64 bits

    ctypedef float FloatLanes
    ctypedef double DoubleLanes
    ctypedef int IntLanes  # also stands for a register of bytes or of 64-bit words

    # The same value in every lane.
    FloatLanes floats_of(float value)
    DoubleLanes doubles_of(double value)
    IntLanes ints_of(int32_t value)
    IntLanes words_of(uint64_t value)

    # Stops the compiler from loading a value again for each use, which is dear if it spans two cache lines.
    FloatLanes in_register(FloatLanes a)

ctypedef fused Lanes:
    FloatLanes
    DoubleLanes
    IntLanes


# No address needs to be aligned.


cdef inline FloatLanes load_floats(const float* source) noexcept nogil:
    return (<const FloatLanes*>source)[0]


cdef inline DoubleLanes load_doubles(const double* source) noexcept nogil:
    return (<const DoubleLanes*>source)[0]


cdef inline IntLanes load_ints(const void* source) noexcept nogil:
    return (<const IntLanes*>source)[0]


cdef inline void store(void* target, Lanes values) noexcept nogil:
    (<Lanes*>target)[0] = values
