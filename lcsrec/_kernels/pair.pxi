# The bit-parallel LCS of one query and one text.
#
# Bit i of the state is 0 where the LCS grows at query position i, so the LCS is the number of
# zeros. With M the query positions that a text symbol matches, one row of the table is
# `U = V & M; V = (V + U) | (V ^ U)`: in each run of ones, the addition moves the zero that ends
# the run down to the run's first match.
#
# Between words the addition carries, at the cost of two bits. Bit 0 of V is always 1 and of M
# always 0, so a carry placed in bit 0 of U is added to bit 1. Bit 63 of M is always 1, so V and U
# agree there, their sum drops out, and bit 63 of the total is the carry out.

cdef enum:
    VECTOR_BITS = LANES * WORD_BITS
    # Measured: above this length, building masks costs less than comparing afresh.
    DIRECT_LIMIT = 64 * LANES
    DIRECT_TEXT_LIMIT = 1024
    SIEVE_SIZE = 4096
    WIDEST_SIEVED = 16  # codes that one query symbol matches
    QUICK_LIMIT = 4096  # symbols of a single pair that are copied to the stack
    WORDS_IN_REGISTERS = 6
    TABLED_WORDS = 24
    TABLED_LIMIT = 63 * TABLED_WORDS

ctypedef fused Code:
    uint8_t
    int32_t


cdef inline Vector total_of(Vector carry, Vector state, Vector mask) noexcept nogil:
    if LANES == 8:
        return state + ternary(carry, state, mask, 0xF8)
    return state + (state & mask) + carry  # added last, a carry holds up the next word least


cdef inline Vector next_state(Vector state, Vector mask, Vector total) noexcept nogil:
    return ternary(state, mask, total, 0xBA) if LANES == 8 else total | (state & ~mask)


cdef inline int zeros_in(uint64_t word) noexcept nogil:
    return popcount(~word & WORD_MASK)


cdef Py_ssize_t direct_length(
    const uint32_t* lows, const uint32_t* widths, Py_ssize_t m, const int32_t* text, Py_ssize_t n
) noexcept nogil:
    """The LCS of a short pair, with no table to build. 64 entries past m must be readable."""
    cdef uint8_t carries[DIRECT_TEXT_LIMIT]
    cdef uint64_t state, matched, total, used
    cdef Py_ssize_t start = 0, j, length = 0
    cdef int vectors
    if m <= 2 * LANES:  # one vector, and nothing carries
        used, state = low_bits(m), ALL_BITS
        for j in range(n):
            matched = state & used & ranges_holding(lows, widths, text[j], 1)
            state = (state + matched) | (state ^ matched)
        return popcount(~state)
    memset(carries, 0, n)
    while start < m:
        used = low_bits(min(m - start, 63))
        vectors = (min(m - start, 63) - 1) // (2 * LANES) + 1
        state = WORD_MASK
        for j in range(n):
            matched = state & used & ranges_holding(lows + start, widths + start, text[j], vectors)
            total = state + matched + carries[j]
            carries[j] = total >> 63
            state = (total | (state ^ matched)) & WORD_MASK
        length += zeros_in(state)
        start += 63  # a scalar can add its carry in, and so spares a bit
    return length


cdef inline Py_ssize_t tabled_words(Py_ssize_t m) noexcept nogil:
    """A word gives its top bit to the carry, unless it is the only one."""
    return 1 if m <= 64 else (m + 62) // 63


cdef inline Py_ssize_t bits_of_word(Py_ssize_t w, Py_ssize_t m) noexcept nogil:
    return m if m <= 64 else min(63, m - 63 * w)


cdef always_inline_void pass_words(
    const uint64_t* table, Py_ssize_t pitch, Py_ssize_t words, const Code* text, Py_ssize_t n,
    uint8_t* carries, Py_ssize_t* length,
) noexcept nogil:
    """A text past some of the query's words. With `carries`, others come before or after them."""
    cdef uint64_t state[WORDS_IN_REGISTERS]
    cdef uint64_t carry, matched, total, used = ALL_BITS if pitch == 1 else WORD_MASK
    cdef Py_ssize_t w, j
    for w in range(words):
        state[w] = used
    for j in range(n):
        carry = 0 if carries == NULL else carries[j]
        for w in range(words):
            matched = state[w] & table[text[j] * pitch + w]
            total = state[w] + matched + carry
            carry = total >> 63
            state[w] = (total | (state[w] ^ matched)) & used
        if carries != NULL:
            carries[j] = carry
    for w in range(words):
        length[0] += popcount(~state[w] & used)


cdef inline Py_ssize_t tabled_length(
    const uint64_t* table, Py_ssize_t words, const Code* text, Py_ssize_t n
) noexcept nogil:
    """The LCS of a pair of middling size. `table` has the words of the query's mask for each code.

    One vector would wait longer for its carries than these plain words take.
    """
    cdef uint8_t carries[QUICK_LIMIT]
    cdef Py_ssize_t length = 0, done = 0
    # Constant arguments let the compiler keep the words in registers.
    if words == 1:
        pass_words(table, 1, 1, text, n, NULL, &length)
    elif words == 2:
        pass_words(table, 2, 2, text, n, NULL, &length)
    elif words == 3:
        pass_words(table, 3, 3, text, n, NULL, &length)
    elif words == 4:
        pass_words(table, 4, 4, text, n, NULL, &length)
    elif words == 5:
        pass_words(table, 5, 5, text, n, NULL, &length)
    elif words == 6:
        pass_words(table, 6, 6, text, n, NULL, &length)
    else:
        memset(carries, 0, n)
        while done + 4 <= words:
            pass_words(table + done, words, 4, text, n, carries, &length)
            done += 4
        while done < words:
            pass_words(table + done, words, 1, text, n, carries, &length)
            done += 1
    return length


@cython.final
cdef class Pair:
    """One query, laid across the lanes, and the state that a text has left in it."""

    cdef Arena arena
    cdef Poller poller
    cdef MaskTable masks
    cdef uint32_t* lows  # query symbol i matches the widths[i] codes from lows[i]
    cdef uint32_t* widths
    cdef Vector* state
    cdef uint8_t* carries
    cdef Py_ssize_t m, built_strip
    cdef int32_t kept[KEPT_ROOM]
    cdef uint8_t sieve[SIEVE_SIZE]  # by the low bits of a code: 0 if the query cannot match it
    cdef bint has_sieve

    def __cinit__(
        self, Py_ssize_t alphabet, Py_ssize_t longest_query, Py_ssize_t longest_text, Poller poller
    ):
        self.arena = Arena()
        self.poller = poller
        self.masks = MaskTable(alphabet, longest_query)
        self.lows = <uint32_t*>self.arena.zeros(longest_query + 64, sizeof(uint32_t))
        self.widths = <uint32_t*>self.arena.zeros(longest_query + 64, sizeof(uint32_t))
        self.state = <Vector*>self.arena.empty(longest_query // VECTOR_BITS + 1, sizeof(Vector))
        self.carries = <uint8_t*>self.arena.empty(longest_text + 64, 1)

    cdef void begin_query(self, Py_ssize_t m) noexcept nogil:
        """To be called once lows and widths hold the query."""
        self.m = m
        self.built_strip, self.has_sieve = -1, False
        self.begin_text()

    cdef void begin_text(self) noexcept nogil:
        cdef Py_ssize_t v
        for v in range(self.m // VECTOR_BITS + 1):
            self.state[v] = ZERO + WORD_MASK

    cdef void build_strip(self, Py_ssize_t start) noexcept nogil:
        cdef uint32_t i, word
        self.masks.clear()
        for i in range(min(self.m - start, STRIP * VECTOR_BITS)):
            word = i // WORD_BITS
            self.masks.add(
                self.lows[start + i], self.lows[start + i] + self.widths[start + i],
                word // LANES, word % LANES, i % WORD_BITS,
            )
        self.masks.build()
        self.built_strip = start

    cdef int feed(self, const int32_t* text, Py_ssize_t n) except -1 nogil:
        cdef Py_ssize_t start = 0, done, kept, vectors
        memset(self.carries, 0, n)
        while start < self.m:
            if self.built_strip != start:
                self.build_strip(start)
            vectors = min(STRIP, (self.m - start - 1) // VECTOR_BITS + 1)
            done = 0
            while done < n:
                kept = self.masks.keep(
                    text + done, min(TEXT_PIECE, n - done), self.carries + done, self.kept
                )
                self.advance(self.state + start // VECTOR_BITS, vectors, kept, self.carries + done)
                self.poller.spend(2 * min(TEXT_PIECE, n) + 32 * kept)
                done += TEXT_PIECE
            start += STRIP * VECTOR_BITS
        return 0

    cdef inline void advance(
        self, Vector* state, int vectors, Py_ssize_t kept, uint8_t* carries
    ) noexcept nogil:
        cdef const Vector* pool = self.masks.pool
        cdef const MaskRow* row
        cdef Vector mask, total
        cdef uint64_t carry, overflows, passes
        cdef Py_ssize_t j, place
        cdef int v
        for j in range(kept):
            row = self.masks.rows + (self.kept[j] & 0xFFFF)
            place = self.kept[j] >> 16
            carry = carries[place]
            for v in range(vectors):
                mask = mask_at(pool, row, v)
                total = total_of(ZERO, state[v], mask)
                # Each lane overflows, passes a carry on, or stops it. Adding those flags as two
                # small integers resolves the carries of all lanes at once.
                overflows = lane_signs(total)
                passes = lane_signs(total + ONE)
                carry += overflows + passes
                total += spread_bits[(carry ^ overflows ^ passes) & low_bits(LANES)]
                carry >>= LANES
                state[v] = next_state(state[v], mask, total)
            carries[place] = carry

    cdef Py_ssize_t length(self) noexcept nogil:
        cdef Py_ssize_t word, length = 0
        for word in range((self.m + WORD_BITS - 1) // WORD_BITS):
            length += zeros_in((<uint64_t*>self.state)[word])
        return length

    cdef Py_ssize_t sift(self, const int32_t* text, Py_ssize_t n) noexcept nogil:
        """Keep the symbols that may match, and return how many they are."""
        cdef Py_ssize_t j, count = 0
        if not self.has_sieve:
            self.build_sieve()
        for j in range(n):
            self.kept[count] = text[j]
            count += self.sieve[text[j] & (SIEVE_SIZE - 1)]
        return count

    cdef void build_sieve(self) noexcept nogil:
        cdef Py_ssize_t i, code
        self.has_sieve = True
        memset(self.sieve, 0, SIEVE_SIZE)
        for i in range(self.m):
            if self.widths[i] > WIDEST_SIEVED:
                memset(self.sieve, 1, SIEVE_SIZE)
                return
            for code in range(self.lows[i], self.lows[i] + self.widths[i]):
                self.sieve[code & (SIEVE_SIZE - 1)] = 1

    cdef Py_ssize_t length_with(self, const int32_t* text, Py_ssize_t n) except -1 nogil:
        if self.m <= DIRECT_LIMIT and n <= DIRECT_TEXT_LIMIT:
            self.poller.spend(n * (4 + self.m // LANES))
            if self.m > 2 * LANES:
                n = self.sift(text, n)
                text = self.kept
            return direct_length(self.lows, self.widths, self.m, text, n)
        self.begin_text()
        self.feed(text, n)
        return self.length()
