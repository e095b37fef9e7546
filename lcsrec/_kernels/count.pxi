# The count kernel: how many of a query's symbols each target matches.
#
# When no sequence repeats an item and all share one order, that count is the LCS. Otherwise it
# is an upper bound, and the sink asks for the LCS of the few pairs whose bound still matters.
# A rare symbol is a posting list, and a popular one a bit column. A tile is counted in one of
# three ways:
#
# - With few postings, only their targets are visited.
# - Once a list's bar demands more matches than nearly any target has, those that have them are
#   found in the columns' bits, 512 targets at a time, and only they are counted.
# - Otherwise every target gets a counter.

cdef enum:
    TARGETS_PER_MARK = 128  # measured: a marked target costs as much as this many counters
    MOST_MARKED = 1 << 26  # targets in a tile, whose bytes and bits fit 32 bits


@cython.final
cdef class CountKernel(PostingKernel):
    cdef const int32_t[::1] column_of  # by code; -1 for a rare one
    cdef const uint8_t[:, :, ::1] columns
    cdef const int64_t[:, ::1] column_sizes
    cdef uint8_t* has_rare  # two columns, all zero between rows
    cdef uint8_t* marked
    # The query in progress: its columns, the postings that they stand for, and its other symbols.
    cdef int32_t* popular
    cdef int64_t in_columns
    cdef CodeRange* rare_ranges
    cdef const uint8_t** chosen
    cdef Py_ssize_t n_popular, n_rare

    def __init__(self, inputs, index, mirror, check):
        PostingKernel.__init__(self, inputs, index, mirror, check)
        self.column_of, self.columns = index.column_of, index.columns
        self.column_sizes = index.column_sizes
        self.popular = <int32_t*>self.arena.empty(self.queries.longest, sizeof(int32_t))
        self.rare_ranges = <CodeRange*>self.arena.empty(self.queries.longest, sizeof(CodeRange))
        self.chosen = <const uint8_t**>self.arena.empty(self.queries.longest + 1, sizeof(void*))
        self.has_rare = <uint8_t*>self.arena.zeros(column_bytes(self.tile_size), 1)
        self.marked = <uint8_t*>self.arena.zeros(column_bytes(self.tile_size), 1)
        self.gives_bounds = not inputs.aligned
        if self.gives_bounds:
            self.prepare_pairs()

    cdef int scan_tile(self, Sink sink, Py_ssize_t q, Py_ssize_t size) except -1 nogil:
        cdef Py_ssize_t m = self.queries.lengths[q], end = self.tile_start + size
        cdef int64_t needed = sink.least_length(self, q, self.tile_start, end)
        if needed > min(m, self.targets.lengths[end - 1]):
            return 0
        self.choose_columns(q)
        cdef int64_t rare = self.find_spans(self.rare_ranges, self.n_rare)
        cdef int64_t total = rare + self.in_columns
        if total < needed:
            return self.poller.spend(8 * m)
        if m > BYTE_COUNTER_LIMIT:
            return self.count_all(sink, q, size)
        if total * SWEEP_PER_POSTING * needed < size:
            if self.n_popular:
                self.find_spans(self.ranges, m)
            total = self.list_holders(m)
            count_postings(self, self.bytes, self.listed, total, m)
            return emit_listed(self, sink, q, self.bytes, total, needed)
        if needed > 1 and size <= MOST_MARKED:
            if TARGETS_PER_MARK * expected_marks(total, rare, size, needed) < size:
                return self.count_marked(sink, q, size, needed)
        return self.count_all(sink, q, size)

    cdef void choose_columns(self, Py_ssize_t q) noexcept nogil:
        """Part the query's symbols into the popular and the rare."""
        cdef const int32_t* query = self.query(q)
        cdef const int32_t* column_of = &self.column_of[0]
        cdef Py_ssize_t i, n_popular = 0, n_rare = 0, tile = self.tile_start // self.tile_size
        cdef int32_t* popular = self.popular
        cdef CodeRange* rare = self.rare_ranges
        cdef int64_t postings = 0
        for i in range(self.queries.lengths[q]):
            popular[n_popular], rare[n_rare] = column_of[query[i]], self.ranges[i]
            n_popular += column_of[query[i]] >= 0
            n_rare = i + 1 - n_popular
        for i in range(n_popular):
            self.chosen[i] = &self.columns[tile, popular[i], 0]
            postings += self.column_sizes[tile, popular[i]]
            prefetch(self.chosen[i])
        self.n_popular, self.n_rare, self.in_columns = n_popular, n_rare, postings

    cdef int count_marked(
        self, Sink sink, Py_ssize_t q, Py_ssize_t size, int64_t needed
    ) except -1 nogil:
        """The rare lists become one more column. A target that is in two of them is marked."""
        cdef uint8_t* has_rare = self.has_rare
        cdef uint8_t* counters = self.bytes
        cdef const uint32_t* rare = <uint32_t*>self.listed
        cdef uint32_t* places = <uint32_t*>self.found
        cdef Py_ssize_t m = self.queries.lengths[q], i, p, length
        cdef Py_ssize_t count = self.list_holders(self.n_rare)
        cdef uint32_t t, place
        cdef uint8_t bits
        for p in range(count):  # apart from the next loop, this one vectorizes
            places[p] = byte_of(rare[p]) << 8 | bit_of(rare[p])
        for p in range(count):
            place = places[p]
            bits = has_rare[place >> 8]
            has_rare[place >> 8] = bits | place
            if bits & place:
                counters[rare[p]] += counters[rare[p]] < m
                self.marked[place >> 8] |= place
        self.chosen[self.n_popular] = has_rare
        if self.n_popular + 1 >= needed:
            mark_holders(self.chosen, self.n_popular + 1, self.marked, size, needed)
        count = take_marked(self.marked, size, self.listed)
        for p in range(count):
            t = self.listed[p]
            length = counters[t]
            for i in range(self.n_popular + 1):
                length += self.chosen[i][byte_of(t)] & bit_of(t) != 0
            counters[t] = min(length, m)
        memset(has_rare, 0, column_bytes(size))
        self.poller.spend(size // 8)
        return emit_listed(self, sink, q, counters, count, needed)

    cdef int count_all(self, Sink sink, Py_ssize_t q, Py_ssize_t size) except -1 nogil:
        cdef Py_ssize_t m = self.queries.lengths[q], i, done = 0
        cdef uint8_t* bytes = self.bytes
        cdef uint32_t* ints = self.ints
        cdef const Span* rare = self.spans
        if m <= BYTE_COUNTER_LIMIT:
            if self.n_popular:
                sum_columns(self.chosen, self.n_popular, bytes, size)
            for i in range(self.n_rare):
                count_postings(self, bytes, &self.holders[rare[i].start], span_size(rare[i]), m)
            return emit_row(self, sink, q, bytes, size)
        while done < self.n_popular:
            sum_columns(
                self.chosen + done, min(BYTE_COUNTER_LIMIT, self.n_popular - done), bytes, size
            )
            for i in range(size):
                ints[i] += bytes[i]
                bytes[i] = 0
            self.poller.spend(4 * size)
            done += BYTE_COUNTER_LIMIT
        for i in range(self.n_rare):
            count_postings(self, ints, &self.holders[rare[i].start], span_size(rare[i]), m)
        return emit_row(self, sink, q, ints, size)


cdef inline double expected_marks(
    double postings, double rare, double size, int64_t needed
) noexcept nogil:
    """If postings fell on the targets by chance. It only chooses between exact methods."""
    cdef double holders = size, share = postings / size
    cdef int level
    for level in range(1, min(needed, MOST_LEVELS) + 1):
        holders *= share / level
    return holders + rare * rare / (2 * size)


cdef inline int count_postings(
    CountKernel kernel, Counter* counters, const int32_t* holders, Py_ssize_t count, Py_ssize_t most
) except -1 nogil:
    cdef Py_ssize_t p
    if kernel.gives_bounds:
        # Repeats can give more matches than the query has symbols.
        for p in range(count):
            counters[holders[p]] += counters[holders[p]] < most
    else:
        for p in range(count):
            counters[holders[p]] += 1
    return kernel.poller.spend(2 * count)
