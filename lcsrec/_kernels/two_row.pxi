# The reference kernel over a collection: every pair through lcsrec._lcs.


@cython.final
cdef class TwoRowKernel(Kernel):
    cdef int64_t* match_lows
    cdef int64_t* match_highs
    cdef int32_t* table_rows
    cdef uint32_t* row

    def __init__(self, inputs, index, mirror, check):
        Kernel.__init__(self, inputs, mirror, check)
        cdef Py_ssize_t width = self.queries.longest + 1
        self.match_lows = <int64_t*>self.arena.empty(width, sizeof(int64_t))
        self.match_highs = <int64_t*>self.arena.empty(width, sizeof(int64_t))
        self.table_rows = <int32_t*>self.arena.empty(2 * width, sizeof(int32_t))
        self.row = <uint32_t*>self.arena.zeros(self.targets.size + 64, sizeof(uint32_t))

    cdef int compute(self, Sink sink, Py_ssize_t first, Py_ssize_t stop) except -1 nogil:
        cdef Py_ssize_t q, t, end
        for q in range(first, stop):
            end = q if self.mirror else self.targets.size
            for t in range(end):
                self.row[t] = 0 if t == self.selves[q] else self.length(
                    self.query(q), self.queries.lengths[q], self.target(t), self.targets.lengths[t]
                )
            sink.take_ints(self, q, self.row, 0, end)
            sink.close(self, q)
        return 0

    cdef Py_ssize_t length(
        self, const int32_t* query, Py_ssize_t m, const int32_t* text, Py_ssize_t n
    ) except -1 nogil:
        cdef int64_t piece[64]
        cdef Py_ssize_t i, done = 0, size
        for i in range(m):
            self.match_lows[i] = self.lows[query[i]]
            self.match_highs[i] = self.stops[query[i]] - 1
        memset(self.table_rows, 0, (m + 1) * sizeof(int32_t))
        while done < n:
            size = min(64, n - done)
            for i in range(size):
                piece[i] = text[done + i]
            advance_rows(
                self.match_lows, self.match_highs, m, piece, size,
                self.table_rows, self.table_rows + m + 1,
            )
            self.poller.spend(3 * m * size)
            done += size
        return self.table_rows[m]
