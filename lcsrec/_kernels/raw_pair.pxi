# One pair of raw int64 sequences, in memory that follows the shorter one.

cdef enum:
    QUICK_DIRECT_LIMIT = 16 * LANES  # measured
    BY_OFFSET = 0
    BY_HASH = 1
    BY_RANK = 2

ctypedef fused Symbol:
    uint8_t
    int64_t

# How symbols become codes, so that a query symbol matches one range of codes.
cdef struct Coder:
    int method
    Py_ssize_t alphabet
    uint64_t delta
    int64_t origin
    Numbering numbering
    const int64_t* ascending
    Py_ssize_t m


cdef inline Py_ssize_t count_below(const int64_t* values, Py_ssize_t n, int64_t x) noexcept nogil:
    cdef Py_ssize_t start = 0, half
    while n > 1:
        half = n >> 1
        start += half * (values[start + half - 1] < x)
        n -= half
    return start + (values[start] < x)


cdef inline Py_ssize_t count_up_to(const int64_t* values, Py_ssize_t n, int64_t x) noexcept nogil:
    return n if x == INT64_MAX else count_below(values, n, x + 1)


cdef inline int32_t code_of(Coder* coder, int64_t symbol) noexcept nogil:
    if coder.method == BY_OFFSET:
        return min(<uint64_t>symbol - <uint64_t>coder.origin, <uint64_t>(coder.alphabet - 1))
    if coder.method == BY_HASH:
        return coder.numbering.numbers[place_of(&coder.numbering, symbol)]
    # How many ranges have begun, plus how many have ended.
    return (
        count_up_to(coder.ascending, coder.m, highest_match(symbol, coder.delta))
        + count_below(coder.ascending, coder.m, lowest_match(symbol, coder.delta))
    )


cdef bint code_by_offset(
    Coder* coder, const int64_t* query, Py_ssize_t m, uint64_t delta, uint64_t widest
) noexcept nogil:
    cdef int64_t least = INT64_MAX, most = INT64_MIN
    cdef Py_ssize_t i
    for i in range(m):
        least, most = min(least, query[i]), max(most, query[i])
    coder.method, coder.delta, coder.origin = BY_OFFSET, delta, lowest_match(least, delta)
    cdef uint64_t span = <uint64_t>highest_match(most, delta) - <uint64_t>coder.origin
    coder.alphabet = span + 2
    return span < widest


cdef bint code_without_sorting(
    Coder* coder, const int64_t* query, Py_ssize_t m, uint64_t delta, uint64_t widest, Arena arena
) except -1:
    cdef Py_ssize_t i
    if code_by_offset(coder, query, m, delta, widest):
        return True
    if delta:
        return False
    coder.method = BY_HASH
    open_numbering(&coder.numbering, 2 * m, arena)
    for i in range(m):
        number(&coder.numbering, query[i])
    coder.alphabet = coder.numbering.size + 1
    return True


cdef void code_query(
    Coder* coder, const int64_t* query, Py_ssize_t m, uint32_t* lows, uint32_t* widths
) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(m):
        lows[i] = code_of(coder, lowest_match(query[i], coder.delta))
        widths[i] = 1
        if coder.delta:
            widths[i] += code_of(coder, highest_match(query[i], coder.delta)) - lows[i]


cdef void code_text(Coder* coder, const int64_t* text, Py_ssize_t n, int32_t* codes) noexcept nogil:
    cdef Coder local = coder[0]  # a copy can live in registers
    cdef Py_ssize_t j
    for j in range(n):
        codes[j] = code_of(&local, text[j])


cdef int64_t* sorted_copy(const int64_t* symbols, Py_ssize_t m, Arena arena) except NULL:
    cdef int64_t* ascending = <int64_t*>arena.empty(2 * m, sizeof(int64_t))
    cdef int32_t* unused = <int32_t*>arena.zeros(2 * m, sizeof(int32_t))
    with nogil:
        memcpy(ascending, symbols, m * sizeof(int64_t))
        sort_pairs(ascending, unused, m)
    return ascending


@cython.final
cdef class LanesPair:
    """The LCS of a non-empty query and a text fed in pieces of at most `piece` symbols."""

    cdef Arena arena
    cdef Coder coder
    cdef Pair pair
    cdef int32_t* codes

    def __init__(self, const int64_t[::1] query, uint64_t delta, Py_ssize_t piece):
        cdef Py_ssize_t m = query.shape[0]
        self.arena = Arena()
        if not code_without_sorting(&self.coder, &query[0], m, delta, 8 * m + 1024, self.arena):
            self.coder.method, self.coder.alphabet = BY_RANK, 2 * m + 1
            self.coder.ascending, self.coder.m = sorted_copy(&query[0], m, self.arena), m
        self.pair = Pair(self.coder.alphabet, m, piece, Poller())
        self.codes = <int32_t*>self.arena.empty(piece, sizeof(int32_t))
        code_query(&self.coder, &query[0], m, self.pair.lows, self.pair.widths)
        self.pair.begin_query(m)

    def feed(self, const int64_t[::1] text):
        with nogil:
            code_text(&self.coder, &text[0], text.shape[0], self.codes)
            self.pair.feed(self.codes, text.shape[0])

    def length(self):
        return self.pair.length()

    def prefix_lengths(self):
        """The LCS of the text and each prefix of the query, the empty one first."""
        lengths = np.zeros(self.pair.m + 1, np.int64)
        cdef int64_t[::1] view = lengths
        cdef const uint64_t* words = <uint64_t*>self.pair.state
        cdef Py_ssize_t i
        for i in range(self.pair.m):
            view[i + 1] = view[i] + (~words[i // WORD_BITS] >> (i % WORD_BITS + 1) & 1)
        return lengths


cdef uint64_t byte_masks[256 * TABLED_WORDS]  # all zero between calls, which hold the GIL


cdef inline Py_ssize_t trim_common_ends(
    const Symbol** query, Py_ssize_t* m, const Symbol** text, Py_ssize_t* n
) noexcept:
    """Some LCS takes all the equal symbols with which both begin or end. How many there were."""
    cdef Py_ssize_t before = 0, after = 0
    while before < m[0] and query[0][before] == text[0][before]:
        before += 1
    while before + after < m[0] and query[0][m[0] - 1 - after] == text[0][n[0] - 1 - after]:
        after += 1
    query[0], text[0] = query[0] + before, text[0] + before
    m[0], n[0] = m[0] - before - after, n[0] - before - after
    return before + after


cdef Py_ssize_t bytes_length(
    const uint8_t* query, Py_ssize_t m, const uint8_t* text, Py_ssize_t n
) noexcept:
    cdef Py_ssize_t words = tabled_words(m), w, i
    cdef uint8_t lowest = 255, highest = 0
    for w in range(words):
        for i in range(bits_of_word(w, m)):
            byte_masks[query[63 * w + i] * words + w] |= ONE << i
    cdef Py_ssize_t length = tabled_length(byte_masks, words, text, n)
    if words > 1:
        for i in range(m):
            lowest, highest = min(lowest, query[i]), max(highest, query[i])
        memset(byte_masks + lowest * words, 0, (highest - lowest + 1) * words * sizeof(uint64_t))
    else:
        for i in range(m):
            byte_masks[query[i]] = 0
    return length


cdef Py_ssize_t symbols_length(x, y, uint64_t delta) except -2:
    """-1 if the pair is too long for this, or of another kind."""
    cdef int64_t first[QUICK_LIMIT]
    cdef int64_t second[QUICK_LIMIT]
    cdef uint32_t lows[TABLED_LIMIT]
    cdef uint32_t widths[TABLED_LIMIT]
    cdef int32_t codes[QUICK_LIMIT]
    cdef const int64_t* query = first
    cdef const int64_t* text = second
    cdef Coder coder
    cdef Py_ssize_t m = copy_symbols(x, first, QUICK_LIMIT)
    cdef Py_ssize_t n = copy_symbols(y, second, QUICK_LIMIT)
    cdef WordTable table_of_words
    cdef Arena arena = None
    if m < 0 and n < 0 and not delta and is_short_list(x, QUICK_LIMIT):
        arena = Arena()
        open_words(&table_of_words, len(x), arena)
        m = number_words(&table_of_words, x, first, QUICK_LIMIT, True)
        n = number_words(&table_of_words, y, second, QUICK_LIMIT, False)
    if m > n:
        query, m, text, n = text, n, query, m
    if m < 0:
        return -1
    cdef Py_ssize_t common = trim_common_ends[int64_t](&query, &m, &text, &n)
    if not 0 < m <= TABLED_LIMIT:
        return -1 if m else common
    cdef uint64_t* table = NULL
    cdef Py_ssize_t words = tabled_words(m), w, i, code
    if not (
        m <= (DIRECT_LIMIT if delta else QUICK_DIRECT_LIMIT) and n <= DIRECT_TEXT_LIMIT
        and code_by_offset(&coder, query, m, delta, INT32_MAX - 2)
    ):
        if arena is None:
            arena = Arena()
        if delta > 8 or not code_without_sorting(&coder, query, m, delta, 2 * m + 64, arena):
            return -1
        table = <uint64_t*>arena.zeros(coder.alphabet * words, sizeof(uint64_t))
    code_query(&coder, query, m, lows, widths)
    code_text(&coder, text, n, codes)
    if table == NULL:
        return common + direct_length(lows, widths, m, codes, n)
    for w in range(words):
        for i in range(63 * w, 63 * w + bits_of_word(w, m)):
            for code in range(lows[i], lows[i] + widths[i]):
                table[code * words + w] |= ONE << (i - 63 * w)
    return common + tabled_length(table, words, codes, n)


def quick_length(x, y, delta, /):
    """The LCS of two short texts, or lists or arrays of integers or words; otherwise None."""
    cdef Py_ssize_t m = 0, n = 0, common
    cdef int overflow = 0
    cdef long reach = PyLong_AsLongAndOverflow(delta, &overflow) if type(delta) is int else -1
    if not 0 <= reach <= 1 << 30:
        return None
    cdef const uint8_t* first = bytes_of(x, &m)
    cdef const uint8_t* second = bytes_of(y, &n)
    if m > n:
        first, m, second, n = second, n, first, m
    if first != NULL and second != NULL and not reach:
        common = trim_common_ends[uint8_t](&first, &m, &second, &n)
        if m <= TABLED_LIMIT and n <= QUICK_LIMIT:
            return common + bytes_length(first, m, second, n)
    m = symbols_length(x, y, reach)
    return None if m < 0 else m
