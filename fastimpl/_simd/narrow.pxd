"""Operations on a register seen as unsigned bytes, or as unsigned 16-bit shorts."""

from libc.stdint cimport uint8_t, uint16_t, uint64_t

from fastimpl._simd.lanes cimport IntLanes

cdef extern from * nogil:
    """
    typedef uint16_t ShortLanes REGISTER;

    HELPER ByteLanes bytes_of(uint8_t value) { return value + (ByteLanes){0}; }
    HELPER ShortLanes shorts_of(uint16_t value) { return value + (ShortLanes){0}; }

    #if defined(__SSE2__)
    typedef long long X86Lanes __attribute__((vector_size(VECTOR_BYTES)));
    #  define SATURATING(x86, arm, a, b) (ByteLanes)X86(x86)((X86Lanes)(a), (X86Lanes)(b))
    #elif defined(__ARM_NEON)
    #  define SATURATING(x86, arm, a, b) (ByteLanes)arm((uint8x16_t)(a), (uint8x16_t)(b))
    #endif
    #ifdef SATURATING
    HELPER ByteLanes capped_sum(ByteLanes a, ByteLanes b) { return SATURATING(adds_epu8, vqaddq_u8, a, b); }
    HELPER ByteLanes excess(ByteLanes a, ByteLanes b) { return SATURATING(subs_epu8, vqsubq_u8, a, b); }
    #else
    HELPER ByteLanes capped_sum(ByteLanes a, ByteLanes b) { return (a + b) | (ByteLanes)(a + b < a); }
    HELPER ByteLanes excess(ByteLanes a, ByteLanes b) { return (a - b) & (ByteLanes)(a > b); }
    #endif
    HELPER ByteLanes where_less(ByteLanes a, ByteLanes b, ByteLanes yes, ByteLanes no) {
        return ((ByteLanes)(a < b) & yes) | (~(ByteLanes)(a < b) & no);
    }

    HELPER ByteLanes look_up(const uint8_t *table, ByteLanes places) {
    #if VECTOR_BYTES == 64
        return (ByteLanes)X86(shuffle_epi8)(
            _mm512_broadcast_i32x4(_mm_loadu_si128((const __m128i *)table)), (X86Lanes)places);
    #elif VECTOR_BYTES == 32
        return (ByteLanes)X86(shuffle_epi8)(
            _mm256_broadcastsi128_si256(_mm_loadu_si128((const __m128i *)table)), (X86Lanes)places);
    #elif defined(__aarch64__)
        return (ByteLanes)vqtbl1q_u8(vld1q_u8(table), (uint8x16_t)places);
    #else
        ByteLanes found;
        for (int i = 0; i < VECTOR_BYTES; i++) found[i] = table[places[i]];
        return found;
    #endif
    }

    HELPER uint64_t shorts_below(ShortLanes a, ShortLanes b) {
    #if defined(__SSE2__) && VECTOR_BYTES < 64
        return (unsigned)X86(movemask_epi8)((X86Lanes)(a < b)) & 0x55555555;
    #elif defined(__SSE2__)
        return _pdep_u64(_mm512_cmplt_epu16_mask((X86Lanes)a, (X86Lanes)b), 0x5555555555555555);
    #else
        WordLanes flags = (WordLanes)(a < b) & 0x0001000100010001;
        flags = flags * 0x0001000400100040 >> 48;  /* gathers the four flags of each word */
        return flags[0] | flags[1] << 8;
    #endif
    }
    """
    ctypedef unsigned int ByteLanes
    ctypedef unsigned int ShortLanes

    ByteLanes bytes_of(uint8_t value)
    ShortLanes shorts_of(uint16_t value)
    ByteLanes capped_sum(ByteLanes a, ByteLanes b)  # min(a + b, 255)
    ByteLanes excess(ByteLanes a, ByteLanes b)  # max(a - b, 0)
    ByteLanes where_less(ByteLanes a, ByteLanes b, ByteLanes yes, ByteLanes no)
    ByteLanes look_up(const uint8_t* table, ByteLanes places)  # in a table of 16 bytes
    uint64_t shorts_below(ShortLanes a, ShortLanes b)  # bit 2 i is set where a[i] < b[i]

    int lowest_of_64_bits "__builtin_ctzll"(uint64_t bits)


cdef inline ByteLanes load_bytes(const uint8_t* source) noexcept nogil:
    return (<const ByteLanes*>source)[0]


cdef inline void store_bytes(uint8_t* target, ByteLanes values) noexcept nogil:
    (<ByteLanes*>target)[0] = values


cdef inline ByteLanes absolute_difference(ByteLanes a, ByteLanes b) noexcept nogil:
    return excess(a, b) | excess(b, a)
