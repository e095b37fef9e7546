# The lanes kernel: the recurrence of pair.pxi with a query of its own in each lane.
#
# A batch of queries is cut into strips whose state fits the registers. Every target passes
# through one strip before the next strip's masks are built, and leaves a byte of carries for
# each of its symbols. Queries under 32 symbols share a lane, with a spare bit between them.

cdef enum:
    LANES_TILE = 4096  # targets
    ROW_PITCH = LANES_TILE + 80  # no power of two, which would put all rows in one cache set
    MOST_FIELDS = 8  # queries in one lane

cdef struct Strip:
    const Vector* pool
    const MaskRow* rows
    const uint16_t* kept_rows
    const uint16_t* kept_places
    Py_ssize_t kept
    uint8_t* carries
    Vector* state


cdef inline void advance_strip(const Strip* strip, int width, bint carried) noexcept nogil:
    cdef Vector state[STRIP]
    cdef Vector carry, matched, total
    cdef const Vector* pool = strip.pool
    cdef const MaskRow* rows = strip.rows
    cdef const MaskRow* row
    cdef const uint16_t* kept_rows = strip.kept_rows
    cdef const uint16_t* kept_places = strip.kept_places
    cdef uint8_t* carries = strip.carries
    cdef Py_ssize_t j, place = 0
    cdef int w
    # With three-input logic, subtracting the complement saves two of seven operations: the
    # result is then a majority vote, whose top bit clears itself. A borrow means no carry.
    cdef bint subtract = LANES == 8
    cdef uint8_t flip = 255 if subtract else 0
    for w in range(width):
        state[w] = strip.state[w]
    for j in range(strip.kept):
        row = rows + kept_rows[j]
        if carried:
            place = kept_places[j]
            carry = spread_bits[carries[place] ^ flip]
        else:
            carry = ZERO + <uint64_t>subtract
        total = ZERO
        for w in range(width):
            if subtract:
                matched = ternary(mask_at(pool, row, w), state[w], ZERO + WORD_MASK, 0x2A)
                total = state[w] - matched - carry
                state[w] = ternary(state[w], total, matched, 0xE8)
            else:
                matched = state[w] & mask_at(pool, row, w)
                total = state[w] + matched + carry
                state[w] = (total | (state[w] ^ matched)) & WORD_MASK
            carry = total >> 63
        if carried:
            carries[place] = lane_signs(total) ^ flip
    for w in range(width):
        strip.state[w] = state[w]


cdef inline void advance_width(const Strip* strip, int width, bint carried) noexcept nogil:
    # A constant width lets the compiler unroll the words into registers.
    if width == 1:
        advance_strip(strip, 1, carried)
    elif width == 2:
        advance_strip(strip, 2, carried)
    elif width == 3:
        advance_strip(strip, 3, carried)
    elif width == 4:
        advance_strip(strip, 4, carried)
    elif width == 5:
        advance_strip(strip, 5, carried)
    elif width == 6:
        advance_strip(strip, 6, carried)
    elif width == 7:
        advance_strip(strip, 7, carried)
    else:
        advance_strip(strip, STRIP, carried)


@cython.final
cdef class LanesKernel(Kernel):
    cdef MaskTable masks
    cdef uint32_t* rows
    cdef uint8_t* carries

    def __init__(self, problem, index, mirror, check):
        Kernel.__init__(self, problem, mirror, check)
        self.prepare_pairs()
        self.masks = MaskTable(self.alphabet, LANES * max(64, self.queries.longest))
        self.rows = <uint32_t*>self.arena.zeros(MOST_FIELDS * LANES * ROW_PITCH, sizeof(uint32_t))
        if self.queries.longest > STRIP * WORD_BITS:
            largest_tile = problem.targets.lengths[-LANES_TILE:].sum()
            self.carries = <uint8_t*>self.arena.empty(largest_tile, 1)

    cdef int compute(self, Sink sink, Py_ssize_t first, Py_ssize_t stop) except -1 nogil:
        cdef Py_ssize_t size, tile, end, q, skipped
        cdef int fields
        while first < stop:
            fields = MOST_FIELDS
            while fields > 1 and (
                self.queries.lengths[min(first + fields * LANES, stop) - 1] >= 64 // fields
            ):
                fields -= 1
            size = min(fields * LANES, stop - first)
            # A query far longer than the one before it would leave the other lanes idle.
            while size > 1 and self.queries.lengths[first + size - 1] > 4 * max(
                64, self.queries.lengths[first + size - 2]
            ):
                size -= 1
            tile = first + 1 if self.mirror else 0
            while tile < self.targets.size:
                end = min(tile + LANES_TILE, self.targets.size)
                if self.queries.lengths[first] > VECTOR_BITS and 3 * size <= LANES + 1:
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
        cdef int span = 64 // fields, field, lane
        cdef uint64_t one_field = low_bits(span - 1), all_fields = 0
        cdef const Vector* pool = self.masks.pool
        cdef const MaskRow* rows = self.masks.rows
        cdef const uint16_t* row_of = self.masks.row_of
        cdef const int32_t* text
        cdef uint32_t* column
        cdef Vector state, matched, lengths
        cdef Py_ssize_t i, t
        for field in range(fields):
            all_fields |= one_field << (field * span)
        self.masks.clear()
        for i in range(size):
            self.add_symbols(first + i, 0, WORD_BITS, i % LANES, i // LANES * span)
        self.masks.build()
        for t in range(tile, end):
            text = self.target(t)
            state = ZERO + all_fields
            for i in range(self.targets.lengths[t]):
                matched = state & mask_at(pool, rows + row_of[text[i]], 0)
                state = ((state + matched) | (state ^ matched)) & all_fields
            column = self.rows + t - tile
            for field in range(fields):
                lengths = ~state >> (field * span) & one_field
                for lane in range(LANES):
                    column[(field * LANES + lane) * ROW_PITCH] = popcount(lane_of(lengths, lane))
            self.watch.spend(8 * self.targets.lengths[t] + 2 * size)
        return 0

    cdef int fill_by_strips(
        self, Py_ssize_t first, Py_ssize_t size, Py_ssize_t tile, Py_ssize_t end
    ) except -1 nogil:
        cdef Py_ssize_t words = (self.queries.lengths[first + size - 1] - 1) // WORD_BITS + 1
        cdef Py_ssize_t strips = (words - 1) // STRIP + 1, strip, word = 0, t, symbols = 0
        cdef int lane, width
        cdef uint8_t* carries = NULL
        for lane in range(LANES):
            memset(self.rows + lane * ROW_PITCH, 0, (end - tile) * sizeof(uint32_t))
        if strips > 1:
            carries = self.carries
            for t in range(tile, end):
                symbols += self.targets.lengths[t]
            memset(carries, 0, symbols)
        for strip in range(strips):
            width = (words - word) // (strips - strip)
            self.masks.clear()
            for lane in range(size):
                self.add_symbols(first + lane, word * WORD_BITS, width * WORD_BITS, lane, 0)
            self.masks.build()
            symbols = 0
            for t in range(tile, end):
                self.pass_target(t, width, carries + symbols if carries else NULL, t - tile)
                symbols += self.targets.lengths[t]
            word += width
        return 0

    cdef int pass_target(
        self, Py_ssize_t t, int width, uint8_t* carries, Py_ssize_t column
    ) except -1 nogil:
        cdef Vector state[STRIP]
        cdef Strip strip
        strip.pool, strip.rows, strip.state = self.masks.pool, self.masks.rows, &state[0]
        strip.kept_rows, strip.kept_places = &self.masks.kept_rows[0], &self.masks.kept_places[0]
        cdef const int32_t* text = self.target(t)
        cdef Py_ssize_t done = 0, n = self.targets.lengths[t]
        cdef int w, lane, ones
        for w in range(width):
            state[w] = ZERO + WORD_MASK
        while done < n:
            if carries == NULL:
                strip.kept = self.masks.keep(text + done, min(TEXT_PIECE, n - done), NULL)
                advance_width(&strip, width, False)
            else:
                strip.carries = carries + done
                strip.kept = self.masks.keep(text + done, min(TEXT_PIECE, n - done), strip.carries)
                advance_width(&strip, width, True)
            done += TEXT_PIECE
        for lane in range(LANES):
            ones = 0
            for w in range(width):
                ones += popcount((<uint64_t*>state)[w * LANES + lane])
            self.rows[lane * ROW_PITCH + column] += width * WORD_BITS - ones
        return self.watch.spend(16 * n)
