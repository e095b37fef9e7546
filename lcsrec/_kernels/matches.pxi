# What the sparse and patience kernels share: a query's matches with a tile, symbol by symbol.
#
# The matches of one query symbol in one target must be applied from the highest position down, so
# that no two of them can follow each other in a subsequence.


cdef class MatchKernel(PostingKernel):
    cdef const int32_t[::1] positions
    cdef bint merge_lists
    cdef int64_t* merged_keys
    cdef int32_t* merged_holders
    cdef int32_t* merged_positions

    def __init__(self, inputs, index, mirror, check):
        PostingKernel.__init__(self, inputs, index, mirror, check)
        self.positions = index.postings.positions
        self.merge_lists = index.longest_merge > 0
        self.merged_keys = <int64_t*>self.arena.empty(2 * index.longest_merge, sizeof(int64_t))
        self.merged_holders = <int32_t*>self.arena.empty(2 * index.longest_merge, sizeof(int32_t))
        self.merged_positions = <int32_t*>self.arena.empty(index.longest_merge, sizeof(int32_t))

    cdef int apply_query(self, Py_ssize_t m, Py_ssize_t size) except -1 nogil:
        """Apply all matches with the first `size` targets, once `find_spans` has found them."""
        cdef Py_ssize_t i, code, start
        cdef CodeRange codes
        for i in range(m):
            codes = self.ranges[i]
            if i + 2 < m:
                prefetch(&self.positions[0] + self.spans[i + 2].start)
            if self.merge_lists and codes.stop - codes.low > 1:
                self.apply_merged(self.spans[i].start, self.spans[i].stop, size)
            else:
                for code in range(codes.low, codes.stop):
                    start = self.offsets[code]
                    self.apply(
                        &self.holders[start], &self.positions[0] + start,
                        self.offsets[code + 1] - start, size,
                    )
            self.poller.spend(8 * (span_size(self.spans[i]) + codes.stop - codes.low))
        return 0

    cdef void apply(
        self, const int32_t* holders, const int32_t* positions, Py_ssize_t count, Py_ssize_t size
    ) noexcept nogil:
        """Apply those matches of one list that are with the first `size` targets."""

    cdef void apply_merged(self, Py_ssize_t start, Py_ssize_t stop, Py_ssize_t size) noexcept nogil:
        """For several lists that may name one target twice, and so need one order."""
        cdef Py_ssize_t p, count = stop - start
        for p in range(count):
            self.merged_holders[p] = self.holders[start + p]
            self.merged_keys[p] = <int64_t>self.merged_holders[p] << 32
            self.merged_keys[p] -= self.positions[start + p]
        sort_pairs(self.merged_keys, self.merged_holders, count)
        for p in range(count):
            self.merged_positions[p] = (<int64_t>self.merged_holders[p] << 32) - self.merged_keys[p]
        self.apply(self.merged_holders, self.merged_positions, count, size)
