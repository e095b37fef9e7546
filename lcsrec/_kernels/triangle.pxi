# All pairs of short sequences: each is kept once, as a byte, and whole rows are written afterwards.
#
# Mirroring the result itself would read and write four or eight times as much memory.

cdef enum:
    TRIANGLE_BAND = 64  # rows that are completed together: a cache line of each earlier row


@cython.final
cdef class TriangleSink(Sink):
    """For a kernel that gives each query the targets after it. Rows and columns are by length."""

    cdef uint8_t[:, ::1] triangle

    def __init__(self, triangle):
        self.triangle = triangle

    cdef int take_bytes(
        self, Kernel kernel, Py_ssize_t q, const uint8_t* row, Py_ssize_t first, Py_ssize_t stop
    ) except -1 nogil:
        memcpy(&self.triangle[q, 0] + first, row, stop - first)
        return 0

    cdef int take_ints(
        self, Kernel kernel, Py_ssize_t q, const uint32_t* row, Py_ssize_t first, Py_ssize_t stop
    ) except -1 nogil:
        cdef uint8_t* cells = &self.triangle[q, 0] + first
        cdef Py_ssize_t t
        for t in range(stop - first):
            cells[t] = row[t]
        return 0


@cython.final
cdef class TriangleReader(Kernel):
    """Hands a sink the whole rows of what a `TriangleSink` took."""

    cdef const uint8_t[:, ::1] triangle
    cdef uint8_t* rows
    cdef Py_ssize_t pitch

    def __init__(self, inputs, triangle, check):
        Kernel.__init__(self, inputs, False, check)
        self.prepare_dense_rows(inputs)
        self.triangle = triangle
        self.pitch = (self.targets.size + 127) // 128 * 128 + 64  # an odd number of cache lines
        self.rows = <uint8_t*>self.arena.zeros(TRIANGLE_BAND, self.pitch)

    cdef int compute(self, Sink sink, Py_ssize_t first, Py_ssize_t stop) except -1 nogil:
        cdef Py_ssize_t n = self.targets.size, q, t, end
        cdef uint8_t* row
        while first < stop:
            end = min(first + TRIANGLE_BAND, stop)
            self.read_columns(first, end)
            for q in range(first, end):
                row = self.rows + (q - first) * self.pitch
                for t in range(first - first % 8, q):
                    row[t] = self.triangle[t, q]
                memcpy(row + q + 1, &self.triangle[q, 0] + q + 1, n - q - 1)
                sink.take_bytes(self, q, row, 0, n)
                sink.close(self, q)
            self.poller.spend(2 * TRIANGLE_BAND * n)
            first = end
        return 0

    cdef void read_columns(self, Py_ssize_t first, Py_ssize_t stop) noexcept nogil:
        """Fill in the rows as far as the last multiple of 8 before them, by blocks of 8 × 8."""
        cdef uint64_t block[8]
        cdef Py_ssize_t group, t, column, i
        for group in range(first // 8):
            t = 8 * group
            for i in range(8):
                prefetch(&self.triangle[min(t + 16 + i, first), first])
            for column in range((stop - first + 7) // 8):
                for i in range(8):
                    memcpy(block + i, &self.triangle[t + i, first + 8 * column], 8)
                transpose_bytes(block)
                for i in range(8):
                    memcpy(self.rows + (8 * column + i) * self.pitch + t, block + i, 8)


cdef inline void transpose_bytes(uint64_t* block) noexcept nogil:
    """Swap the far corners of each 2 × 2 square of bytes, then of pairs, then of fours."""
    cdef int level, i, reach
    cdef uint64_t differing, low_halves
    for level in range(3):
        reach = 1 << level
        low_halves = ALL_BITS // ((ONE << 8 * reach) + 1)
        for i in range(8):
            if not i & reach:
                differing = (block[i] >> 8 * reach ^ block[i + reach]) & low_halves
                block[i] ^= differing << 8 * reach
                block[i + reach] ^= differing
