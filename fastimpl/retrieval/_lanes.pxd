# One vector register of the widest kind that the build has, seen as 32-bit lanes. Compilers do not find the
# sum-of-absolute-differences instruction when its sums are kept apart, so these few steps are spelled out.

from libc.stdint cimport int32_t, uint64_t


cdef extern from * nogil:
    """
    #include <stdint.h>
    #include <string.h>
    #if defined(__AVX512BW__)
    #  include <immintrin.h>
    #  define WIDTH 64
    #  define SAD(a, b) _mm512_sad_epu8((__m512i)(a), (__m512i)(b))
    #  define SIGNS(a) _mm512_movepi32_mask((__m512i)(a))
    #elif defined(__AVX2__)
    #  include <immintrin.h>
    #  define WIDTH 32
    #  define SAD(a, b) _mm256_sad_epu8((__m256i)(a), (__m256i)(b))
    #  define SIGNS(a) _mm256_movemask_ps((__m256)(a))
    #elif defined(__SSE2__)
    #  include <emmintrin.h>
    #  define WIDTH 16
    #  define SAD(a, b) _mm_sad_epu8((__m128i)(a), (__m128i)(b))
    #  define SIGNS(a) _mm_movemask_ps((__m128)(a))
    #else
    #  define WIDTH 16
    #  define SIGNS(a) ((a[0] < 0) | (a[1] < 0) << 1 | (a[2] < 0) << 2 | (a[3] < 0) << 3)
    #  if defined(__ARM_NEON)
    #    include <arm_neon.h>
    #    define SAD(a, b) vpaddlq_u32(vpaddlq_u16(vpaddlq_u8(vabdq_u8((uint8x16_t)(a), (uint8x16_t)(b)))))
    #  endif
    #endif

    typedef int32_t Lanes __attribute__((vector_size(WIDTH)));
    typedef uint8_t ByteLanes __attribute__((vector_size(WIDTH)));
    typedef uint64_t WordLanes __attribute__((vector_size(WIDTH)));
    typedef float FloatLanes __attribute__((vector_size(WIDTH)));

    #ifndef SAD
    static inline Lanes SAD(Lanes a, Lanes b) {
        Lanes sums = {0};
        for (int i = 0; i < WIDTH; i++) sums[i / 8 * 2] += abs(((ByteLanes)a)[i] - ((ByteLanes)b)[i]);
        return sums;
    }
    #endif

    static inline Lanes load(const void *from) { Lanes a; memcpy(&a, from, WIDTH); return a; }
    static inline void store(void *to, Lanes a) { memcpy(to, &a, WIDTH); }
    static inline Lanes spread_lane(int32_t value) { return (Lanes){0} + value; }
    static inline Lanes spread_word(uint64_t value) { return (Lanes)((WordLanes){0} + value); }
    static inline unsigned signs(Lanes a) { return SIGNS(a); }
    static inline Lanes add_byte_gaps(Lanes sums, Lanes a, Lanes b) { return sums + (Lanes)SAD(a, b); }
    static inline Lanes add_float_gaps(Lanes sums, Lanes a, Lanes b) {
        return (Lanes)((FloatLanes)sums + (FloatLanes)((Lanes)((FloatLanes)a - (FloatLanes)b) & INT32_MAX));
    }

    #define TOTAL(type, a) \\
        typedef type Part __attribute__((vector_size(16))); \\
        union { Lanes whole; Part parts[WIDTH / 16]; } cut = {a}; \\
        Part sum = cut.parts[0]; \\
        for (int i = 1; i < WIDTH / 16; i++) sum += cut.parts[i];
    static inline uint64_t word_total(Lanes a) { TOTAL(uint64_t, a) return sum[0] + sum[1]; }
    static inline float float_total(Lanes a) { TOTAL(float, a) return (sum[0] + sum[2]) + (sum[1] + sum[3]); }
    static inline Lanes to_odd_lanes(Lanes a) { return (Lanes)((WordLanes)a << 32); }
    """
    enum: WIDTH  # bytes
    ctypedef int Lanes  # Cython passes + - & | on to C, where they act lane by lane

    Lanes load(const void*)
    void store(void*, Lanes)
    Lanes spread_lane(int32_t)
    Lanes spread_word(uint64_t)
    unsigned signs(Lanes)  # a bit for each negative lane
    Lanes add_byte_gaps(Lanes, Lanes, Lanes)  # each 8 bytes' |a - b| go to one even lane
    Lanes add_float_gaps(Lanes, Lanes, Lanes)
    Lanes to_odd_lanes(Lanes)
    uint64_t word_total(Lanes)
    float float_total(Lanes)
    int lowest_bit "__builtin_ctz"(unsigned)
    void prefetch "__builtin_prefetch"(const void*)
