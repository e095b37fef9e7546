# The lanes kernel: the recurrence of pair.pxi with a query of its own in each lane.
#
# A batch of queries is cut into strips whose state fits the registers. Every target passes
# through one strip before the next strip's masks are built, and leaves a byte of carries for
# each of its symbols. Queries under 31 symbols share a lane, with a spare bit between them.

cdef enum:
    LANES_TILE = 4096  # targets
    ROW_PITCH = LANES_TILE + 80  # no power of two, which would put all rows in one cache set
    MOST_FIELDS = 8  # queries in one lane


@cython.final
cdef class LanesKernel(Kernel):
    cdef Py_ssize_t first_target  # those before it are another kernel's
    cdef MaskTable masks
    cdef uint32_t* rows
    cdef uint8_t* carries
    cdef Stream* streams
    cdef int32_t* idle_symbols
    cdef uint8_t* idle_carries
    # The pass in progress. The targets from `tile` up to `waiting` have not begun it.
    cdef Py_ssize_t tile, waiting
    cdef int width
    cdef bint plain, carried_in
    cdef uint8_t* free_carries

    def __init__(self, inputs, index, mirror, check):
        Kernel.__init__(self, inputs, mirror, check)
        self.prepare_pairs()
        self.masks = MaskTable(self.alphabet, LANES * max(64, self.queries.longest))
        self.rows = <uint32_t*>self.arena.empty(MOST_FIELDS * LANES * ROW_PITCH, sizeof(uint32_t))
        self.masks.allow_plain()
        self.streams = <Stream*>self.arena.zeros(STREAMS, sizeof(Stream))
        self.idle_symbols = <int32_t*>self.arena.zeros(TEXT_PIECE, sizeof(int32_t))
        self.idle_carries = <uint8_t*>self.arena.zeros(TEXT_PIECE, 1)
        if self.queries.longest > STRIP * WORD_BITS:
            largest_tile = inputs.targets.lengths[-LANES_TILE:].sum()
            self.carries = <uint8_t*>self.arena.empty(largest_tile + 64, 1)

    cdef int compute(self, Sink sink, Py_ssize_t first, Py_ssize_t stop) except -1 nogil:
        cdef Py_ssize_t size, tile, end, q, skipped
        cdef int fields
        while first < stop:
            fields = MOST_FIELDS
            while fields > 1 and (
                self.queries.lengths[min(first + fields * LANES, stop) - 1] >= 63 // fields
            ):
                fields -= 1
            size = min(fields * LANES, stop - first)
            # A query far longer than the one before it would leave the other lanes idle.
            while size > 1 and self.queries.lengths[first + size - 1] > 4 * max(
                64, self.queries.lengths[first + size - 2]
            ):
                size -= 1
            tile = max(self.first_target, first + 1 if self.mirror else 0)
            while tile < self.targets.size:
                end = min(tile + LANES_TILE, self.targets.size)
                if 3 * size <= LANES + 1 and self.are_long(first, tile, end):
                    self.fill_by_pairs(first, size, tile, end)
                elif self.queries.lengths[first + size - 1] <= WORD_BITS:
                    self.fill_packed(first, size, fields, tile, end)
                else:
                    self.fill_by_strips(first, size, tile, end)
                for q in range(first, first + size):
                    skipped = max(0, q + 1 - tile) if self.mirror else 0
                    sink.take_ints(
                        self, q, self.rows + (q - first) * ROW_PITCH + skipped, tile + skipped, end
                    )
                tile = end
            for q in range(first, first + size):
                sink.close(self, q)
            first += size
        return 0

    cdef inline bint are_long(self, Py_ssize_t q, Py_ssize_t tile, Py_ssize_t end) noexcept nogil:
        """Whether laying one query across the lanes repays building its masks for each target."""
        cdef Py_ssize_t m = self.queries.lengths[q]
        return m > VECTOR_BITS and (
            m <= STRIP * VECTOR_BITS or self.targets.lengths[(tile + end) // 2] > 2 * TEXT_PIECE
        )

    cdef int fill_by_pairs(
        self, Py_ssize_t first, Py_ssize_t size, Py_ssize_t tile, Py_ssize_t end
    ) except -1 nogil:
        cdef Py_ssize_t q, t
        for q in range(first, first + size):
            for t in range(max(tile, q + 1) if self.mirror else tile, end):
                if t != self.selves[q]:
                    self.rows[(q - first) * ROW_PITCH + t - tile] = self.pair_length(q, t)
        return 0

    cdef inline void add_symbols(
        self, Py_ssize_t q, Py_ssize_t start, Py_ssize_t count, int lane, int shift
    ) noexcept nogil:
        cdef const int32_t* query = self.query(q) + start
        cdef uint32_t i
        for i in range(max(0, min(count, self.queries.lengths[q] - start))):
            self.masks.add(
                self.lows[query[i]], self.stops[query[i]],
                i // WORD_BITS, lane, shift + i % WORD_BITS,
            )

    cdef int fill_packed(
        self, Py_ssize_t first, Py_ssize_t size, int fields, Py_ssize_t tile, Py_ssize_t end
    ) except -1 nogil:
        cdef int span = 63 // fields, field, lane
        cdef uint64_t one_field = low_bits(span - 1) << 1, all_fields = 0
        cdef const int32_t* texts[FIELD_STREAMS]
        cdef Vector states[FIELD_STREAMS]
        cdef Py_ssize_t lengths[FIELD_STREAMS]
        cdef uint32_t* column
        cdef Py_ssize_t i, t = tile
        cdef int s
        for field in range(fields):
            all_fields |= one_field << (field * span)
        self.masks.clear()
        for i in range(size):
            self.add_symbols(first + i, 0, WORD_BITS, i % LANES, i // LANES * span)
        self.masks.build()
        if self.masks.plain != NULL:
            self.masks.build_plain(1, 1)
        while t < end:
            for s in range(FIELD_STREAMS):
                texts[s] = self.target(min(t + s, end - 1))
                lengths[s] = self.targets.lengths[min(t + s, end - 1)]
            if self.masks.plain != NULL:
                pass_fields(self.masks, texts, lengths, ZERO + all_fields, states, True)
            else:
                pass_fields(self.masks, texts, lengths, ZERO + all_fields, states, False)
            for s in range(min(FIELD_STREAMS, end - t)):
                column = self.rows + t + s - tile
                for field in range((size - 1) // LANES + 1):
                    for lane in range(LANES):
                        column[(field * LANES + lane) * ROW_PITCH] = popcount(
                            ~(<uint64_t*>states)[s * LANES + lane] & one_field << (field * span)
                        )
                self.poller.spend(4 * self.targets.lengths[t + s] + 2 * size)
            t += FIELD_STREAMS
        return 0

    cdef int fill_by_strips(
        self, Py_ssize_t first, Py_ssize_t size, Py_ssize_t tile, Py_ssize_t end
    ) except -1 nogil:
        cdef Py_ssize_t words = (self.queries.lengths[first + size - 1] - 1) // WORD_BITS + 1
        cdef Py_ssize_t strips = (words - 1) // STRIP + 1, strip, word = 0, t, symbols = 0
        cdef int lane, width
        for lane in range(LANES):
            memset(self.rows + lane * ROW_PITCH, 0, (end - tile) * sizeof(uint32_t))
        if strips > 1:
            for t in range(tile, end):
                symbols += self.targets.lengths[t]
            memset(self.carries, 0, symbols)
        for strip in range(strips):
            width = (words - word) // (strips - strip)
            self.masks.clear()
            for lane in range(size):
                self.add_symbols(first + lane, word * WORD_BITS, width * WORD_BITS, lane, 0)
            self.masks.build()
            self.pass_targets(tile, end, width, strip > 0, strip < strips - 1)
            word += width
        return 0

    cdef bint keeps_most(self, Py_ssize_t t) noexcept nogil:
        """Whether a sample suggests that dropping symbols would not repay itself."""
        cdef Py_ssize_t n = min(self.targets.lengths[t], 128)
        return 4 * self.masks.keep(self.target(t), n, NULL, self.streams.kept) > 3 * n

    cdef int pass_targets(
        self, Py_ssize_t tile, Py_ssize_t end, int width, bint carried_in, bint carried_out
    ) except -1 nogil:
        cdef bint plain = self.masks.plain != NULL and self.keeps_most(end - 1)
        cdef bint carried = carried_in or carried_out
        cdef Py_ssize_t count
        cdef Stream* stream
        cdef int s
        self.tile, self.waiting, self.width, self.plain = tile, end, width, plain
        self.carried_in = carried_in
        self.free_carries = self.carries if carried_in or carried_out else NULL
        if plain:
            self.masks.build_plain(width, STRIP)
        for s in range(STREAMS):
            self.streams[s].target, self.streams[s].ready = -1, 0
        while True:
            count = TEXT_PIECE + 1
            for s in range(STREAMS):
                if self.refill(self.streams + s):
                    count = min(count, self.streams[s].ready)
            if count > TEXT_PIECE:
                return 0
            advance_streams(self.streams, count, self.masks, width, plain, carried_in, carried_out)
            for s in range(STREAMS):
                stream = self.streams + s
                if stream.ready:
                    stream.ready -= count
                    stream.symbols += count
                    stream.carries += count if plain else 0

    cdef inline bint refill(self, Stream* stream) except -1 nogil:
        """Give an empty stream the next piece of its target, or of the next. False if none."""
        cdef Py_ssize_t n
        while stream.ready == 0:
            if stream.target >= 0 and stream.done == self.targets.lengths[stream.target]:
                self.add_lengths(stream, self.width, stream.target - self.tile)
                stream.target = -1
            stream.symbols, stream.carries = self.idle_symbols, self.idle_carries
            if stream.target < 0:
                if self.waiting == self.tile:
                    return False
                self.begin_target(stream)
            n = min(TEXT_PIECE, self.targets.lengths[stream.target] - stream.done)
            stream.symbols, stream.ready = self.target(stream.target) + stream.done, n
            if stream.text_carries != NULL:
                stream.carries = stream.text_carries + stream.done
            stream.done += n
            if not self.plain:
                stream.ready = self.masks.keep(
                    stream.symbols, n, stream.carries if self.carried_in else NULL, stream.kept
                )
                stream.symbols = stream.kept
            self.poller.spend(8 * n)
        return True

    cdef inline void begin_target(self, Stream* stream) noexcept nogil:
        cdef int w, line
        self.waiting -= 1  # longest first, so that the streams end together
        stream.target, stream.done, stream.text_carries = self.waiting, 0, self.free_carries
        if self.free_carries != NULL:
            self.free_carries += self.targets.lengths[self.waiting]
        for w in range(self.width):
            stream.state[w] = ZERO + WORD_MASK
        if self.waiting > self.tile:
            for line in range(min(self.targets.lengths[self.waiting - 1], 512) // 16 + 1):
                prefetch(self.target(self.waiting - 1) + 16 * line)

    cdef inline void add_lengths(self, Stream* stream, int width, Py_ssize_t column) noexcept nogil:
        cdef int lane, w, zeros
        for lane in range(LANES):
            zeros = 0
            for w in range(width):
                zeros += zeros_in((<uint64_t*>stream.state)[w * LANES + lane])
            self.rows[lane * ROW_PITCH + column] += zeros
