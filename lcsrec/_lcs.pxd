from libc.stdint cimport int32_t, int64_t, uint64_t, INT64_MAX, INT64_MIN


cdef inline int64_t lowest_match(int64_t symbol, uint64_t delta) noexcept nogil:
    if delta >= <uint64_t>symbol - <uint64_t>INT64_MIN:
        return INT64_MIN
    return <int64_t>(<uint64_t>symbol - delta)


cdef inline int64_t highest_match(int64_t symbol, uint64_t delta) noexcept nogil:
    if delta >= <uint64_t>INT64_MAX - <uint64_t>symbol:
        return INT64_MAX
    return <int64_t>(<uint64_t>symbol + delta)


cdef void advance_rows(
    const int64_t* lows, const int64_t* highs, Py_ssize_t m,
    const int64_t* text, Py_ssize_t n, int32_t* row, int32_t* spare,
) noexcept nogil
