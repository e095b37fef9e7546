# The count kernel: how many of a query's symbols each target matches.
#
# When no sequence repeats an item and all share one order, that count is the LCS. Otherwise it
# is an upper bound, and the sink asks for the LCS of the few pairs whose bound still matters.
# A rare symbol is a posting list. A popular one is a column with one bit for each target: of
# each 512 targets, number t is bit t // 64 of byte t % 64, so a shift and a mask give 64
# consecutive counters.

cdef enum:
    COLUMN_BLOCK = 512
    NIBBLE_LIMIT = 15

cdef struct Span:
    int64_t start, stop

cdef uint64_t EVERY_NIBBLE = 0x1111111111111111
cdef uint64_t LOW_NIBBLES = 0x0F0F0F0F0F0F0F0F


def build_columns(
    inputs, const int64_t[::1] offsets, const int32_t[::1] holders, Py_ssize_t tile_size,
    const int64_t[::1] popular,
):
    """Bits, by tile and popular code, of the targets that hold a match for that code."""
    cdef const int32_t[::1] lows = inputs.lows, stops = inputs.stops
    cdef Py_ssize_t tiles = (len(inputs.targets.ids) - 1) // tile_size + 1, tile, c, p
    cdef Py_ssize_t alphabet = inputs.alphabet
    columns = np.zeros((tiles, popular.shape[0], tile_size // 8), np.uint8)
    cdef uint8_t[:, :, ::1] view = columns
    cdef const int64_t* tile_offsets
    cdef uint8_t* column
    cdef uint32_t t
    with nogil:
        for tile in range(tiles):
            tile_offsets = &offsets[tile * alphabet]
            for c in range(popular.shape[0]):
                column = &view[tile, c, 0]
                for p in range(tile_offsets[lows[popular[c]]], tile_offsets[stops[popular[c]]]):
                    t = holders[p]
                    column[t // COLUMN_BLOCK * 64 + t % 64] |= 1 << (t // 64 % 8)
    return columns


cdef void sum_columns(
    const uint8_t** columns, Py_ssize_t count, uint8_t* counters, Py_ssize_t size
) noexcept nogil:
    """Set byte counters to the sums of at most 255 columns."""
    cdef Vector nibbles[4]
    cdef Vector sums[8]
    cdef Vector bits
    cdef uint64_t every_nibble = EVERY_NIBBLE, low_nibbles = LOW_NIBBLES
    cdef Py_ssize_t v, c, start, byte
    cdef int j
    for v in range(((size - 1) // COLUMN_BLOCK + 1) * (8 // LANES)):
        byte = v * VECTOR_BYTES
        for j in range(8):
            sums[j] = ZERO
        start = 0
        while start < count:
            for j in range(4):
                nibbles[j] = ZERO
            for c in range(start, min(start + NIBBLE_LIMIT, count)):
                bits = (<const Vector*>(columns[c] + byte))[0]
                for j in range(4):
                    nibbles[j] += bits >> j & every_nibble
            for j in range(4):
                sums[j] += nibbles[j] & low_nibbles
                sums[j + 4] += nibbles[j] >> 4 & low_nibbles
            start += NIBBLE_LIMIT
        for j in range(8):
            (<Vector*>(counters + byte // 64 * COLUMN_BLOCK + 64 * j + byte % 64))[0] = sums[j]


@cython.final
cdef class CountKernel(PostingKernel):
    cdef const int32_t[::1] column_of  # by code; -1 for a rare one
    cdef const uint8_t[:, :, ::1] columns
    cdef const uint8_t** chosen
    cdef Span* rare

    def __init__(self, inputs, index, mirror, check):
        PostingKernel.__init__(self, inputs, index, mirror, check)
        self.column_of, self.columns = index.column_of, index.columns
        self.chosen = <const uint8_t**>self.arena.empty(self.queries.longest, sizeof(void*))
        self.rare = <Span*>self.arena.empty(self.queries.longest, sizeof(Span))
        self.gives_bounds = not inputs.aligned
        if self.gives_bounds:
            self.prepare_pairs()

    cdef int scan_tile(self, Sink sink, Py_ssize_t q, Py_ssize_t size) except -1 nogil:
        cdef const int32_t* query = self.query(q)
        cdef Py_ssize_t m = self.queries.lengths[q], tile = self.tile_start // self.tile_size
        cdef Py_ssize_t i, n_popular = 0, n_rare = 0, done = 0
        cdef int32_t column
        cdef uint8_t* bytes = self.bytes
        cdef uint32_t* ints = self.ints
        cdef const uint8_t* columns = &self.columns[tile, 0, 0] if self.columns.shape[1] else bytes
        cdef const int64_t* offsets = self.offsets
        cdef Span* rare = self.rare
        cdef Span span
        for i in range(m):
            column = self.column_of[query[i]]
            self.chosen[n_popular] = columns + max(column, 0) * (self.tile_size // 8)
            n_popular += column >= 0
            rare[n_rare].start = query[i]
            n_rare += column < 0
        for i in range(n_popular):
            prefetch(self.chosen[i])
        # Finding all lists before walking any lets their cache misses overlap.
        for i in range(n_rare):
            span.start = offsets[self.lows[rare[i].start]]
            span.stop = offsets[self.stops[rare[i].start]]
            prefetch(&self.holders[0] + span.start)
            rare[i] = span
        cdef int64_t met = size if n_popular else 0
        if m <= BYTE_COUNTER_LIMIT:
            if n_popular:
                sum_columns(self.chosen, n_popular, bytes, size)
            met += count_postings(self, bytes, n_rare, m)
            return emit_row(self, sink, q, bytes, size, met)
        while done < n_popular:
            sum_columns(self.chosen + done, min(BYTE_COUNTER_LIMIT, n_popular - done), bytes, size)
            for i in range(size):
                ints[i] += bytes[i]
                bytes[i] = 0
            self.poller.spend(4 * size)
            done += BYTE_COUNTER_LIMIT
        met += count_postings(self, ints, n_rare, m)
        return emit_row(self, sink, q, ints, size, met)


cdef inline int64_t count_postings(
    CountKernel kernel, Counter* counters, Py_ssize_t n_rare, Py_ssize_t m
) except -1 nogil:
    cdef const int32_t* holders = &kernel.holders[0]
    cdef Py_ssize_t i, p, start, stop
    cdef int64_t met = 0
    for i in range(n_rare):
        start, stop = kernel.rare[i].start, kernel.rare[i].stop
        if kernel.gives_bounds:
            # Repeats can give more matches than the query has symbols.
            for p in range(start, stop):
                counters[holders[p]] += counters[holders[p]] < m
        else:
            for p in range(start, stop):
                counters[holders[p]] += 1
        met += stop - start
        kernel.poller.spend(2 * (stop - start))
    return met
