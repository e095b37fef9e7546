# The vector types and the builtins that operators cannot express.

cdef extern from * nogil:
    """
    #if defined(__x86_64__)
    #include <immintrin.h>
    #endif
    #if defined(__AVX512F__)
    #define VECTOR_BYTES 64
    #define top_bits(v) _mm512_movepi64_mask((__m512i)(v))
    #define byte_signs(v) _mm512_movepi8_mask((__m512i)(v))
    #define bytes_below(a, b) _mm512_cmplt_epu8_mask((__m512i)(a), (__m512i)(b))
    #define ints_below(a, b) _mm512_cmplt_epu32_mask((__m512i)(a), (__m512i)(b))
    #define ternary(a, b, c, table) \
        (Vector)_mm512_ternarylogic_epi64((__m512i)(a), (__m512i)(b), (__m512i)(c), table)
    #define compress(mask, v) (IntVector)_mm512_maskz_compress_epi32(mask, (__m512i)(v))
    #define shorts_max(a, b) (SignedShorts)_mm512_max_epi16((__m512i)(a), (__m512i)(b))
    #define shorts_after(a, b) (SignedShorts)_mm512_alignr_epi8( \
        (__m512i)(b), _mm512_alignr_epi64((__m512i)(b), (__m512i)(a), 6), 14)
    #elif defined(__AVX2__)
    #define VECTOR_BYTES 32
    #define top_bits(v) _mm256_movemask_pd((__m256d)(v))
    #define byte_signs(v) (uint32_t)_mm256_movemask_epi8((__m256i)(v))
    #define bytes_below(a, b) byte_signs((a) < (b))
    #define ints_below(a, b) _mm256_movemask_ps((__m256)((a) < (b)))
    #define permute(v, lanes) (IntVector)_mm256_permutevar8x32_epi32((__m256i)(v), (__m256i)(lanes))
    #define shorts_max(a, b) (SignedShorts)_mm256_max_epi16((__m256i)(a), (__m256i)(b))
    #define shorts_after(a, b) (SignedShorts)_mm256_alignr_epi8( \
        (__m256i)(b), _mm256_permute2x128_si256((__m256i)(a), (__m256i)(b), 0x21), 14)
    #elif defined(__x86_64__)
    #define VECTOR_BYTES 16
    #define top_bits(v) _mm_movemask_pd((__m128d)(v))
    #define byte_signs(v) _mm_movemask_epi8((__m128i)(v))
    #define bytes_below(a, b) byte_signs((a) < (b))
    #define ints_below(a, b) _mm_movemask_ps((__m128)((a) < (b)))
    #define shorts_max(a, b) (SignedShorts)_mm_max_epi16((__m128i)(a), (__m128i)(b))
    #define shorts_after(a, b) \
        (SignedShorts)(_mm_slli_si128((__m128i)(b), 2) | _mm_srli_si128((__m128i)(a), 14))
    #else
    #define VECTOR_BYTES 16
    #define NO_MASK_BUILTINS 1
    #define top_bits(v) 0
    #define byte_signs(v) 0
    #define bytes_below(a, b) 0
    #define ints_below(a, b) 0
    #define shorts_max(a, b) ((a) ^ (((a) ^ (b)) & ((a) < (b))))
    #define shorts_after(a, b) (SignedShorts){a[7], b[0], b[1], b[2], b[3], b[4], b[5], b[6]}
    #endif
    #ifndef NO_MASK_BUILTINS
    #define NO_MASK_BUILTINS 0
    #endif
    #ifndef ternary
    #define ternary(a, b, c, table) (a)
    #define compress(mask, v) (v)
    #endif
    #ifndef permute
    #define permute(v, lanes) (v)
    #endif
    #define shorts_above(a, b) ((a) > (b))
    #define ints_above(a, b) (IntVector)((SignedInts)(a) > (SignedInts)(b))
    #define LANES (VECTOR_BYTES / 8)
    typedef uint64_t Vector __attribute__((vector_size(VECTOR_BYTES), aligned(1)));
    typedef uint32_t IntVector __attribute__((vector_size(VECTOR_BYTES), aligned(1)));
    typedef int32_t SignedInts __attribute__((vector_size(VECTOR_BYTES), aligned(1)));
    typedef uint16_t ShortVector __attribute__((vector_size(VECTOR_BYTES), aligned(1)));
    typedef int16_t SignedShorts __attribute__((vector_size(VECTOR_BYTES), aligned(1)));
    typedef uint8_t ByteVector __attribute__((vector_size(VECTOR_BYTES), aligned(1)));
    """
    ctypedef void always_inline_void "inline __attribute__((always_inline)) void"
    ctypedef uint64_t Vector
    ctypedef uint32_t IntVector
    ctypedef uint16_t ShortVector
    ctypedef int16_t SignedShorts
    ctypedef uint8_t ByteVector
    enum:
        VECTOR_BYTES
        LANES
    const bint NO_MASK_BUILTINS
    uint64_t top_bits(Vector)
    uint64_t byte_signs(ByteVector)
    uint64_t bytes_below(ByteVector, ByteVector)
    uint64_t ints_below(IntVector, IntVector)
    Vector ternary(Vector, Vector, Vector, int)
    IntVector compress(uint16_t, IntVector)
    IntVector permute(IntVector, IntVector)
    IntVector ints_above(IntVector, IntVector)  # all bits set where it holds, as signed numbers
    SignedShorts shorts_max(SignedShorts, SignedShorts)
    SignedShorts shorts_above(SignedShorts, SignedShorts)  # all bits set where it holds
    SignedShorts shorts_after(SignedShorts, SignedShorts)  # b moved up a lane, behind a's last
    int leading_zeros "__builtin_clzll"(uint64_t)
    int popcount "__builtin_popcountll"(uint64_t)
    int lowest_bit "__builtin_ctzll"(uint64_t)
    void prefetch "__builtin_prefetch"(const void*)
    const Vector ZERO "(Vector){0}"
    const IntVector INT_ZERO "(IntVector){0}"
    const SignedShorts SHORT_ZERO "(SignedShorts){0}"
    const ByteVector BYTE_ZERO "(ByteVector){0}"
    const uint64_t ONE "UINT64_C(1)"
    const uint64_t ALL_BITS "UINT64_MAX"
    const uint64_t TOP_BIT "(UINT64_C(1) << 63)"
    const uint64_t WORD_MASK "(UINT64_MAX >> 1)"

cdef enum:
    WORD_BITS = 62  # query positions in a word: bit 0 brings the carry in, and bit 63 takes it out

ctypedef fused Counter:
    uint8_t
    uint32_t

# Lane i of spread_bits[b] is bit i of b: the inverse of lane_signs, as one load.
cdef Vector spread_bits[256]
cdef IntVector lane_numbers
# The places of the bits of b, with which a permutation stands in for AVX-512's compress.
cdef IntVector set_lanes[256]


cdef void fill_constants() noexcept:
    cdef int bits, lane
    for bits in range(256):
        for lane in range(LANES):
            (<uint64_t*>&spread_bits[bits])[lane] = (bits >> lane) & 1
        for lane in range(min(8, 2 * LANES)):
            (<uint32_t*>&set_lanes[bits])[popcount(bits & ((1 << lane) - 1))] = lane
    for lane in range(2 * LANES):
        (<uint32_t*>&lane_numbers)[lane] = lane


fill_constants()


cdef inline uint64_t lane_of(Vector vector, int lane) noexcept nogil:
    return (<uint64_t*>&vector)[lane]


cdef inline uint64_t lane_signs(Vector vector) noexcept nogil:
    """Bit i is the top bit of lane i."""
    if NO_MASK_BUILTINS:
        return lane_of(vector, 0) >> 63 | lane_of(vector, 1) >> 63 << 1
    return top_bits(vector)


cdef inline uint64_t low_bits(Py_ssize_t count) noexcept nogil:
    return ALL_BITS if count >= 64 else (ONE << count) - 1


cdef inline uint64_t above(const Counter* counters, Counter floor) noexcept nogil:
    """Bit i tells whether counters[i] > floor, for 64 counters."""
    cdef uint64_t mask = 0
    cdef int i
    if NO_MASK_BUILTINS:
        for i in range(64):
            mask |= <uint64_t>(counters[i] > floor) << i
    elif Counter is uint8_t:
        for i in range(8 // LANES):
            mask |= <uint64_t>bytes_below(
                BYTE_ZERO + floor, (<const ByteVector*>counters)[i]
            ) << (i * VECTOR_BYTES)
    else:
        for i in range(32 // LANES):
            mask |= <uint64_t>ints_below(
                INT_ZERO + floor, (<const IntVector*>counters)[i]
            ) << (i * 2 * LANES)
    return mask


cdef inline int count_positive(SignedShorts shorts) noexcept nogil:
    cdef SignedShorts flags = shorts_above(shorts, SHORT_ZERO)
    if NO_MASK_BUILTINS:
        return (popcount(lane_of(<Vector>flags, 0)) + popcount(lane_of(<Vector>flags, 1))) >> 4
    return popcount(byte_signs(<ByteVector>flags)) >> 1


cdef inline void pick_with_places(
    const uint32_t* values, uint64_t wanted, uint32_t first_place, int32_t* picked
) noexcept nogil:
    """Write place << 16 | value for the wanted ones of 64 values, and up to 16 spare entries."""
    cdef uint32_t i
    cdef IntVector places
    if LANES == 8:
        for i in range(4):
            places = (lane_numbers + <uint32_t>(first_place + 16 * i)) << 16
            (<IntVector*>picked)[0] = compress(wanted, (<const IntVector*>values)[i] | places)
            picked += popcount(<uint16_t>wanted)
            wanted >>= 16
        return
    if LANES == 4:
        for i in range(8):
            places = (lane_numbers + <uint32_t>(first_place + 8 * i)) << 16
            (<IntVector*>picked)[0] = permute(
                (<const IntVector*>values)[i] | places, set_lanes[<uint8_t>wanted]
            )
            picked += popcount(<uint8_t>wanted)
            wanted >>= 8
        return
    while wanted:
        i = lowest_bit(wanted)
        picked[0] = values[i] | (first_place + i) << 16
        picked += 1
        wanted &= wanted - 1


cdef inline uint64_t ranges_holding(
    const uint32_t* lows, const uint32_t* widths, uint32_t code, int vectors
) noexcept nogil:
    """Bit i tells whether lows[i] <= code < lows[i] + widths[i], for up to 64 ranges."""
    cdef uint64_t mask = 0
    cdef int i
    if NO_MASK_BUILTINS:
        for i in range(vectors * 2 * LANES):
            mask |= <uint64_t>(<uint32_t>(code - lows[i]) < widths[i]) << i
        return mask
    for i in range(vectors):
        mask |= <uint64_t>ints_below(
            code - (<const IntVector*>lows)[i], (<const IntVector*>widths)[i]
        ) << (i * 2 * LANES)
    return mask
