# A few short texts against many, which are read where Python keeps them.
#
# For so few queries, encoding and sorting the others would take longer than comparing them.

cdef enum:
    FEW_VECTORS = 2


cdef always_inline_void pass_text(
    const Vector* masks, int vectors, const uint8_t* text, Py_ssize_t n, Vector* results
) noexcept nogil:
    cdef Vector states[FEW_VECTORS]
    cdef Vector matched
    cdef Py_ssize_t j
    cdef int v
    for v in range(vectors):
        states[v] = ~ZERO
    for j in range(n):
        for v in range(vectors):
            matched = states[v] & masks[text[j] * FEW_VECTORS + v]
            states[v] = (states[v] + matched) | (states[v] ^ matched)
    for v in range(vectors):
        results[v] = ~states[v]


def few_against_many(list queries, list others):
    """The matrix of lengths, if all are what `bytes_of` takes and the queries fit; else None."""
    cdef Vector masks[256 * FEW_VECTORS]
    cdef Vector results[FEW_VECTORS]
    cdef Py_ssize_t count = len(queries), n = 0, q, t, i
    cdef const uint8_t* text
    if count > FEW_VECTORS * LANES:
        return None
    memset(masks, 0, sizeof(masks))
    for q in range(count):
        text = bytes_of(queries[q], &n)
        if text == NULL or n > 64:
            return None
        for i in range(n):
            (<uint64_t*>masks)[text[i] * FEW_VECTORS * LANES + q] |= ONE << i
    matrix = np.empty((count, len(others)), np.int32)
    cdef int32_t[:, ::1] lengths = matrix
    for t in range(lengths.shape[1]):
        text = bytes_of(others[t], &n)
        if text == NULL or n > QUICK_LIMIT:
            return None
        if count <= LANES:
            pass_text(masks, 1, text, n, results)
        else:
            pass_text(masks, FEW_VECTORS, text, n, results)
        for q in range(count):
            lengths[q, t] = popcount((<uint64_t*>results)[q])
    return matrix
