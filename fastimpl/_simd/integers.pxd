"""Operations on lanes of integers, and on the bits of one integer, that compilers do not find unaided."""

from libc.stdint cimport uint64_t

from fastimpl._simd.lanes cimport IntLanes

cdef extern from * nogil:
    """
    #if VECTOR_BYTES == 64
    #  define AS_X86(a) ((__m512i)(a))
    #  define SIGNS(a) _mm512_movepi32_mask(AS_X86(a))
    #elif VECTOR_BYTES == 32
    #  define AS_X86(a) ((__m256i)(a))
    #  define SIGNS(a) _mm256_movemask_ps((__m256)(a))
    #elif defined(__SSE2__)
    #  define AS_X86(a) ((__m128i)(a))
    #  define SIGNS(a) _mm_movemask_ps((__m128)(a))
    #else
    #  define SIGNS(a) ((a[0] < 0) | (a[1] < 0) << 1 | (a[2] < 0) << 2 | (a[3] < 0) << 3)
    #endif
    HELPER unsigned sign_bits(IntLanes a) { return SIGNS(a); }

    HELPER IntLanes byte_gaps(IntLanes a, IntLanes b) {
    #if defined(__SSE2__)
        return (IntLanes)X86(sad_epu8)(AS_X86(a), AS_X86(b));
    #elif defined(__ARM_NEON)
        return (IntLanes)vpaddlq_u32(vpaddlq_u16(vpaddlq_u8(vabdq_u8((uint8x16_t)a, (uint8x16_t)b))));
    #else
        WordLanes sums = {0};
        for (int i = 0; i < VECTOR_BYTES; i++) sums[i / 8] += abs(((ByteLanes)a)[i] - ((ByteLanes)b)[i]);
        return (IntLanes)sums;
    #endif
    }
    HELPER IntLanes count_equal_bytes(IntLanes counts, IntLanes a, IntLanes b) {
        return (IntLanes)((ByteLanes)counts - (ByteLanes)((ByteLanes)a == (ByteLanes)b));
    }
    HELPER IntLanes shift_words(IntLanes a, int bits) { return (IntLanes)((WordLanes)a << bits); }
    HELPER IntLanes least_words(IntLanes a, IntLanes b) {
        typedef int64_t SignedWords REGISTER;
        IntLanes less = (IntLanes)((SignedWords)a < (SignedWords)b);
        return (less & a) | (~less & b);
    }

    typedef uint64_t UpToFourWords __attribute__((vector_size(VECTOR_BYTES > 16 ? 32 : 16), aligned(8)));
    HELPER void add_four(uint64_t *sums, const uint64_t *more) {
        for (size_t i = 0; i < 32 / sizeof(UpToFourWords); i++)
            ((UpToFourWords *)sums)[i] += ((const UpToFourWords *)more)[i];
    }
    """
    unsigned sign_bits(IntLanes a)  # a bit for each negative lane
    IntLanes byte_gaps(IntLanes a, IntLanes b)  # in each 64-bit word, the sum of |a - b| over its bytes
    IntLanes count_equal_bytes(IntLanes counts, IntLanes a, IntLanes b)  # adds 1 to a byte where a == b
    IntLanes shift_words(IntLanes a, int bits)  # each 64-bit word, to the left
    IntLanes least_words(IntLanes a, IntLanes b)  # the smaller of each pair of signed 64-bit words
    void add_four(uint64_t* sums, const uint64_t* more)  # sums[:4] += more[:4]

    int lowest_bit "__builtin_ctz"(unsigned bits)
    int bit_count "__builtin_popcount"(unsigned bits)
