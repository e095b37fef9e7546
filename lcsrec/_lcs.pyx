"""The two-row δ-matching LCS. It defines the answer that every faster kernel must give."""

from cpython.exc cimport PyErr_CheckSignals
from libc.stdint cimport int32_t, int64_t, uint64_t
from libc.string cimport memcpy

import numpy as np

cdef Py_ssize_t CELLS_BETWEEN_SIGNAL_CHECKS = 1 << 26


cdef inline void next_row(
    const int64_t* lows, const int64_t* highs, Py_ssize_t m,
    int64_t symbol, const int32_t* previous, int32_t* current,
) noexcept nogil:
    cdef Py_ssize_t i
    cdef int32_t length = 0
    current[0] = 0
    for i in range(m):
        # A match gives the diagonal plus one, which is never below the cells above and beside.
        length = max(
            length, previous[i + 1], previous[i] + ((lows[i] <= symbol) & (symbol <= highs[i]))
        )
        current[i + 1] = length


cdef void advance_rows(
    const int64_t* lows, const int64_t* highs, Py_ssize_t m,
    const int64_t* text, Py_ssize_t n, int32_t* row, int32_t* spare,
) noexcept nogil:
    """Move `row` (m + 1 cells) past `text`. Query symbol i matches lows[i]..highs[i]."""
    cdef int32_t* previous = row
    cdef int32_t* current = spare
    cdef Py_ssize_t j
    for j in range(n):
        next_row(lows, highs, m, text[j], previous, current)
        previous, current = current, previous
    if previous != row:
        memcpy(row, previous, (m + 1) * sizeof(int32_t))


cdef class TwoRowPair:
    """The LCS of a non-empty query and a text that is fed in pieces."""

    cdef int64_t[::1] lows, highs
    cdef int32_t[:, ::1] rows
    cdef Py_ssize_t m

    def __init__(self, const int64_t[::1] query, uint64_t delta):
        cdef Py_ssize_t i
        self.m = query.shape[0]
        self.lows = np.empty(self.m, np.int64)
        self.highs = np.empty(self.m, np.int64)
        self.rows = np.zeros((2, self.m + 1), np.int32)
        for i in range(self.m):
            self.lows[i] = lowest_match(query[i], delta)
            self.highs[i] = highest_match(query[i], delta)

    def feed(self, const int64_t[::1] text):
        cdef Py_ssize_t start = 0, step = CELLS_BETWEEN_SIGNAL_CHECKS // self.m + 1
        while start < text.shape[0]:
            with nogil:
                advance_rows(
                    &self.lows[0], &self.highs[0], self.m, &text[start],
                    min(step, text.shape[0] - start), &self.rows[0, 0], &self.rows[1, 0],
                )
            PyErr_CheckSignals()
            start += step

    def length(self):
        return self.rows[0, self.m]

    def align(self, const int64_t[::1] text):
        """Matched (query, text) positions from the whole table, so only for small pairs."""
        cdef Py_ssize_t i = self.m, j, n = text.shape[0]
        cdef int32_t[:, ::1] table = np.zeros((n + 1, self.m + 1), np.int32)
        for j in range(n):
            next_row(&self.lows[0], &self.highs[0], self.m, text[j], &table[j, 0], &table[j + 1, 0])
        matches = np.empty((2, table[n, self.m]), np.int64)
        cdef int64_t[:, ::1] positions = matches
        j = n
        while table[j, i]:
            if table[j - 1, i] == table[j, i]:
                j -= 1
            elif table[j, i - 1] == table[j, i]:
                i -= 1
            else:
                i -= 1
                j -= 1
                positions[0, table[j, i]] = i
                positions[1, table[j, i]] = j
        return matches
