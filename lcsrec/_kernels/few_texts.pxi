# A few short texts or lists of words against many, which are read where Python keeps them.
#
# For so few queries, encoding and sorting the others would take longer than comparing them.
# Each query has a lane of 64 bits.

cdef enum:
    FEW_VECTORS = 6
    MOST_FEW = 24  # queries
    CODE_POINTS = 0x110000


cdef always_inline_void pass_text(
    const Vector* masks, int vectors, const Symbol* text, Py_ssize_t n, Vector* results
) noexcept nogil:
    cdef Vector states[FEW_VECTORS]
    cdef Vector matched
    cdef Py_ssize_t j
    cdef int v
    for v in range(vectors):
        states[v] = ~ZERO
    for j in range(n):
        for v in range(vectors):
            matched = states[v] & masks[text[j] * vectors + v]
            states[v] = (states[v] + matched) | (states[v] ^ matched)
    for v in range(vectors):
        results[v] = ~states[v]


cdef inline void pass_vectors(
    const Vector* masks, int vectors, const Symbol* text, Py_ssize_t n, Vector* results
) noexcept nogil:
    # Constant arguments let the compiler keep the states in registers.
    if vectors == 1:
        pass_text(masks, 1, text, n, results)
    elif vectors == 2:
        pass_text(masks, 2, text, n, results)
    elif vectors == 3:
        pass_text(masks, 3, text, n, results)
    elif vectors == 4:
        pass_text(masks, 4, text, n, results)
    elif vectors == 5:
        pass_text(masks, 5, text, n, results)
    else:
        pass_text(masks, FEW_VECTORS, text, n, results)


@cython.final
cdef class Letters:
    """Numbers for letters: 1 more than its code for a byte, and 0 for one that no query has."""

    cdef Arena arena
    cdef uint16_t* numbers
    cdef uint16_t highest

    def __init__(self):
        self.arena = Arena()
        self.numbers = <uint16_t*>self.arena.zeros(CODE_POINTS, sizeof(uint16_t))
        for code in range(256):
            self.numbers[code] = code + 1
        self.highest = 256

    cdef Py_ssize_t number(self, text, int64_t* symbols, Py_ssize_t room, bint adds) except -2:
        """As `number_words`, for a str."""
        cdef Py_ssize_t i, n = copy_symbols(text, symbols, room) if type(text) is str else -1
        for i in range(n):
            if adds and not self.numbers[symbols[i]]:
                self.highest += 1
                self.numbers[symbols[i]] = self.highest
            symbols[i] = self.numbers[symbols[i]]
        return n


def few_against_many(list queries, list others):
    """The matrix of lengths, if the queries fit and all are texts or all are words; else None."""
    cdef Py_ssize_t count = len(queries), n = 0, q, t, i
    if not 0 < count <= min(MOST_FEW, FEW_VECTORS * LANES):
        return None
    cdef Arena arena = Arena()
    cdef WordTable words
    cdef Letters letters = None  # made for the first text that needs it
    cdef bint are_words = type(queries[0]) is not str and bytes_of(queries[0], &n) == NULL
    cdef int vectors = (count - 1) // LANES + 1
    cdef Py_ssize_t alphabet = 64 * count + (1 if are_words else 257)
    cdef Vector* masks = <Vector*>arena.zeros(alphabet * vectors, sizeof(Vector))
    cdef Vector results[FEW_VECTORS]
    cdef int64_t symbols[QUICK_LIMIT]
    cdef const uint8_t* text
    if are_words:
        open_words(&words, alphabet, arena)
    for q in range(count):
        text = bytes_of(queries[q], &n)
        if are_words:
            n = number_words(&words, queries[q], symbols, 64, True)
        elif text == NULL or n > 64:
            letters = letters or Letters()
            n = letters.number(queries[q], symbols, 64, True)
        else:
            for i in range(n):
                symbols[i] = text[i] + 1
        if n < 0:
            return None
        for i in range(n):
            (<uint64_t*>masks)[symbols[i] * vectors * LANES + q] |= ONE << i
    matrix = np.empty((count, len(others)), np.int32)
    cdef int32_t[:, ::1] lengths = matrix
    for t in range(lengths.shape[1]):
        text = bytes_of(others[t], &n)
        if text != NULL and n <= QUICK_LIMIT and not are_words:
            pass_vectors(masks + vectors, vectors, text, n, results)
        else:
            if are_words:
                n = number_words(&words, others[t], symbols, QUICK_LIMIT, False)
            else:
                letters = letters or Letters()
                n = letters.number(others[t], symbols, QUICK_LIMIT, False)
            if n < 0:
                return None
            pass_vectors(masks, vectors, <const int64_t*>symbols, n, results)
        for q in range(count):
            lengths[q, t] = popcount((<uint64_t*>results)[q])
    return matrix
