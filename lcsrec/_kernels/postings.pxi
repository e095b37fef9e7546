# Posting lists, and the loop that the count and sparse kernels share.
#
# Targets are cut into tiles, each with lists of its own, and a whole block of queries meets one
# tile before the next, so that the counters stay in the L1 cache and the lists in the L2.

cdef enum:
    BYTE_COUNTER_LIMIT = 255
    SWEEP_PER_POSTING = 24  # measured: counters swept in the time that one posting is listed
    COPIED = 8  # postings at a time
    FORESEEN = 64  # symbols of the next query, whose lists are looked up ahead

cdef struct CodeRange:
    int32_t low, stop

cdef struct Span:
    int64_t start, stop


def build_postings(inputs, Py_ssize_t tile_size, bint with_positions):
    """Per tile and code: the targets that hold it, ascending, with positions descending."""
    cdef ByLength targets = ByLength(*inputs.targets)
    cdef const int32_t[::1] codes = targets.codes
    cdef Py_ssize_t alphabet = inputs.alphabet, tiles = (targets.size - 1) // tile_size + 1
    cdef Py_ssize_t total = inputs.targets.lengths.sum(), t, i
    offsets = np.zeros(tiles * alphabet + 2, np.int64)
    holders = np.empty(total + COPIED, np.int32)
    positions = np.empty(total if with_positions else 1, np.int32)
    cdef int64_t[::1] cursors = offsets
    cdef int32_t[::1] holder_view = holders, position_view = positions
    cdef const int32_t* text
    cdef int64_t* tile_cursors
    cdef int64_t place
    cdef int32_t local
    with nogil:
        for t in range(targets.size):
            text = &codes[targets.starts[t]]
            tile_cursors = &cursors[t // tile_size * alphabet + 2]
            for i in range(targets.lengths[t]):
                tile_cursors[text[i]] += 1
        for i in range(1, cursors.shape[0]):
            cursors[i] += cursors[i - 1]
        for t in range(targets.size):
            text = &codes[targets.starts[t]]
            tile_cursors = &cursors[t // tile_size * alphabet + 1]
            local = t % tile_size
            for i in range(targets.lengths[t] - 1, -1, -1):
                place = tile_cursors[text[i]]
                tile_cursors[text[i]] = place + 1
                holder_view[place] = local
                if with_positions:
                    position_view[place] = i
    return offsets, holders, positions


cdef class PostingKernel(Kernel):
    cdef const int64_t[::1] all_offsets
    cdef const int32_t[::1] holders
    cdef const int64_t* offsets  # of the current tile
    cdef Py_ssize_t tile_size, tile_start
    cdef uint8_t* bytes  # counters, all zero between rows
    cdef uint32_t* ints
    cdef const CodeRange* ranges  # what each symbol of the current query matches
    cdef Span* spans  # the postings of those ranges in the current tile
    cdef int32_t* listed  # a few postings, end to end
    cdef Found* found

    def __init__(self, inputs, index, mirror, check):
        Kernel.__init__(self, inputs, mirror, check)
        self.all_offsets, self.holders = index.postings.offsets, index.postings.holders
        self.tile_size = index.postings.tile_size
        self.bytes = <uint8_t*>self.arena.zeros(self.tile_size + 64, 1)
        self.ints = <uint32_t*>self.arena.zeros(self.tile_size + 64, sizeof(uint32_t))
        self.spans = <Span*>self.arena.empty(self.queries.longest, sizeof(Span))
        self.listed = <int32_t*>self.arena.empty(self.tile_size + COPIED, sizeof(int32_t))
        self.found = <Found*>self.arena.empty(self.tile_size + 1, sizeof(Found))

    cdef int compute(self, Sink sink, Py_ssize_t first, Py_ssize_t stop) except -1 nogil:
        cdef Py_ssize_t tile, q, i, end, tiles = (self.targets.size - 1) // self.tile_size + 1
        cdef const CodeRange* all_ranges = self.ranges_of(first, stop)
        for tile in range(tiles):
            self.tile_start = tile * self.tile_size
            self.offsets = &self.all_offsets[tile * self.alphabet]
            self.ranges = all_ranges
            for q in range(first, stop):
                end = min(self.tile_start + self.tile_size, q if self.mirror else self.targets.size)
                if end > self.tile_start and sink.wants(self, q, self.tile_start, end):
                    if q + 1 < stop and self.queries.lengths[q] <= FORESEEN:
                        for i in range(self.queries.lengths[q]):  # the next is at least as long
                            prefetch(self.offsets + self.ranges[self.queries.lengths[q] + i].low)
                    self.scan_tile(sink, q, end - self.tile_start)
                if tile == tiles - 1:
                    sink.close(self, q)
                self.ranges += self.queries.lengths[q]
        return 0

    cdef const CodeRange* ranges_of(self, Py_ssize_t first, Py_ssize_t stop) except NULL nogil:
        """Those of the queries' symbols, end to end."""
        cdef Py_ssize_t q, i, count = 0
        cdef const int32_t* query
        cdef CodeRange* ranges
        for q in range(first, stop):
            count += self.queries.lengths[q]
        with gil:
            ranges = <CodeRange*>self.arena.empty(count, sizeof(CodeRange))
        count = 0
        for q in range(first, stop):
            query = self.query(q)
            for i in range(self.queries.lengths[q]):
                ranges[count + i] = CodeRange(self.lows[query[i]], self.stops[query[i]])
            count += self.queries.lengths[q]
        return ranges

    cdef int scan_tile(self, Sink sink, Py_ssize_t q, Py_ssize_t size) except -1 nogil:
        """Hand over the row of one query against the first `size` targets of the tile."""
        return 0

    cdef int64_t find_spans(self, const CodeRange* ranges, Py_ssize_t m) noexcept nogil:
        """Finding all lists before walking any lets their cache misses overlap. Their total."""
        cdef const int64_t* offsets = self.offsets
        cdef Span* spans = self.spans
        cdef int64_t total = 0
        cdef Py_ssize_t i
        for i in range(m):
            spans[i] = Span(offsets[ranges[i].low], offsets[ranges[i].stop])
            total += spans[i].stop - spans[i].start
            prefetch(&self.holders[spans[i].start])
        return total

    cdef Py_ssize_t list_holders(self, Py_ssize_t m) noexcept nogil:
        """Copy the spans' postings, at most a tile's worth, so that one loop can walk them."""
        cdef Py_ssize_t i, done, size, count = 0
        cdef const int32_t* holders
        for i in range(m):
            holders, size = &self.holders[self.spans[i].start], span_size(self.spans[i])
            memcpy(self.listed + count, holders, COPIED * sizeof(int32_t))
            done = COPIED
            while done < size:
                memcpy(self.listed + count + done, holders + done, COPIED * sizeof(int32_t))
                done += COPIED
            count += size
        return count


cdef inline int64_t span_size(Span span) noexcept nogil:
    return span.stop - span.start


cdef int emit_listed(
    PostingKernel kernel, Sink sink, Py_ssize_t q, Counter* row, Py_ssize_t listed, int64_t needed
) except -1 nogil:
    """Give the sink the listed targets that reach `needed`, and zero their counters."""
    cdef Found* found = kernel.found
    cdef const int32_t* targets = kernel.listed
    cdef int32_t t, length, start = kernel.tile_start
    cdef Py_ssize_t i, count = 0
    for i in range(listed):
        t = targets[i]
        length, row[t] = row[t], 0
        found[count] = Found(start + t, length)
        count += length >= needed
    sink.take_some(kernel, q, found, count)
    return kernel.poller.spend(16 * (listed + kernel.queries.lengths[q]))


cdef int emit_row(
    PostingKernel kernel, Sink sink, Py_ssize_t q, Counter* row, Py_ssize_t size
) except -1 nogil:
    """Give the sink a whole row, and zero it."""
    cdef Py_ssize_t start = kernel.tile_start
    if Counter is uint8_t:
        sink.take_bytes(kernel, q, row, start, start + size)
    else:
        sink.take_ints(kernel, q, row, start, start + size)
    memset(row, 0, size * sizeof(Counter))
    return kernel.poller.spend(size + 8 * kernel.queries.lengths[q])
