# The short kernel: the recurrence of pair.pxi with a target of its own in each lane.
#
# A target of up to 64 symbols fills a lane of 1, 2, 4 or 8 bytes, and nothing carries between
# lanes. The targets' masks are built once, in groups of eight vectors, and a query streams past
# them. A code has two digits, and its mask is the AND of one mask for each, so a group's table
# has about twice the root of the alphabet's size. Longer targets go to the lanes kernel.

cdef enum:
    GROUP = 8  # vectors; with lanes of 8 bytes, their lengths fill one vector of bytes
    GROUP_BYTES = GROUP * VECTOR_BYTES
    # Targets. A list's bar rises between two tiles, but each tile revisits a whole matrix row.
    LIST_TILE = 1024
    MATRIX_TILE = 8192
    SHORT_BATCH = 32  # queries that share a table while it is in the cache
    SHORT_PIECE = 1 << 16  # query symbols between two polls

cdef struct Digits:
    uint32_t high, low  # the places of a code's two masks in a table, in vectors


cdef inline int lane_bytes_for(Py_ssize_t length) noexcept nogil:
    return 1 if length <= 8 else 2 if length <= 16 else 4 if length <= 32 else 8


cdef inline Digits digits_of(uint32_t code, uint32_t base) noexcept nogil:
    return Digits(GROUP * (base + code // base), GROUP * (code % base))


def short_groups(const int32_t[::1] lengths):
    """Where each group of these ascending lengths begins, and the end of the last."""
    bounds = np.zeros(lengths.shape[0] // VECTOR_BYTES + 2, np.int64)
    cdef int64_t[::1] view = bounds
    cdef Py_ssize_t count = 0, stop = 0, n = lengths.shape[0]
    cdef int size
    while stop < n:
        size = 1
        while lane_bytes_for(lengths[min(view[count] + GROUP_BYTES // size, n) - 1]) > size:
            size *= 2
        stop = min(view[count] + GROUP_BYTES // size, n)
        count += 1
        view[count] = stop
    return bounds[:count + 1]


def build_short_tables(targets, const int64_t[::1] bounds, int base, int entries):
    """For each group, `base` masks for the low digit, and the other entries for the high one."""
    cdef ByLength sequences = ByLength(*targets)
    size = (bounds.shape[0] - 1) * entries * GROUP_BYTES
    spare = np.zeros(size + 64, np.uint8)
    tables = spare[-spare.ctypes.data % 64:][:size]  # on a cache line
    cdef uint8_t[::1] view = tables
    cdef Arena arena = Arena()
    cdef Py_ssize_t group, t, i, place, codes = base * max(1, entries - base)
    cdef uint8_t* lane
    cdef const int32_t* target
    cdef int width
    cdef Digits* digits = <Digits*>arena.empty(codes, sizeof(Digits))
    with nogil:
        for i in range(codes):
            digits[i] = digits_of(i, base)
        for group in range(bounds.shape[0] - 1):
            width = lane_bytes_for(sequences.lengths[bounds[group + 1] - 1])
            for t in range(bounds[group], bounds[group + 1]):
                # So placed that `count_lanes` leaves the lengths in order.
                place = (t - bounds[group]) % VECTOR_BYTES
                lane = &view[group * entries * GROUP_BYTES] + place - place % width
                lane += ((t - bounds[group]) // VECTOR_BYTES * width + place % width) * VECTOR_BYTES
                target = &sequences.codes[sequences.starts[t]]
                for i in range(sequences.lengths[t]):
                    lane[digits[target[i]].low * VECTOR_BYTES + (i >> 3)] |= 1 << (i & 7)
                    if entries > base:
                        lane[digits[target[i]].high * VECTOR_BYTES + (i >> 3)] |= 1 << (i & 7)
    return tables


cdef inline Vector add_lanes(Vector a, Vector b, int width) noexcept nogil:
    if width == 1:
        return <Vector>(<ByteVector>a + <ByteVector>b)
    if width == 2:
        return <Vector>(<ShortVector>a + <ShortVector>b)
    if width == 4:
        return <Vector>(<IntVector>a + <IntVector>b)
    return a + b


cdef always_inline_void count_lanes(const Vector* states, int width, uint8_t* row) noexcept nogil:
    """The zeros in each lane, as bytes: those of `width` vectors take turns in one."""
    cdef uint64_t ones = ALL_BITS // 255, low_bytes = ALL_BITS // low_bits(8 * width) * 255
    cdef Vector x, packed = ZERO
    cdef int v
    for v in range(GROUP):
        x = ~states[v]
        x -= x >> 1 & ones * 0x55
        x = (x & ones * 0x33) + (x >> 2 & ones * 0x33)
        x = (x + (x >> 4)) & ones * 0x0F
        if width > 1:
            x += x >> 8
        if width > 2:
            x += x >> 16
        if width > 4:
            x += x >> 32
        packed |= (x & low_bytes) << 8 * (v % width)
        if v % width == width - 1:
            (<Vector*>row)[v // width] = packed
            packed = ZERO


cdef always_inline_void pass_group(
    const Vector* table, const Digits* query, Py_ssize_t start, Py_ssize_t stop,
    Vector* saved, uint8_t* row, int width, bint two_digits,
) noexcept nogil:
    cdef Vector states[GROUP]
    cdef Vector mask
    cdef const Vector* high
    cdef const Vector* low
    cdef Py_ssize_t j
    cdef int v
    for v in range(GROUP):
        states[v] = saved[v] if start else ~ZERO
    for j in range(start, stop):
        high, low = table + query[j].high, table + query[j].low
        for v in range(GROUP):
            mask = states[v] & (high[v] & low[v] if two_digits else low[v])
            states[v] = add_lanes(states[v], mask, width) | (states[v] ^ mask)
    for v in range(GROUP):
        saved[v] = states[v]
    count_lanes(states, width, row)


cdef always_inline_void pass_by_width(
    const Vector* table, const Digits* query, Py_ssize_t start, Py_ssize_t stop,
    Vector* saved, uint8_t* row, int width, bint two_digits,
) noexcept nogil:
    # Constant arguments let the compiler keep the states in registers.
    if width == 1:
        pass_group(table, query, start, stop, saved, row, 1, two_digits)
    elif width == 2:
        pass_group(table, query, start, stop, saved, row, 2, two_digits)
    elif width == 4:
        pass_group(table, query, start, stop, saved, row, 4, two_digits)
    else:
        pass_group(table, query, start, stop, saved, row, 8, two_digits)


cdef inline bint any_above(const uint8_t* row, Py_ssize_t n, uint8_t floor) noexcept nogil:
    cdef uint64_t found = 0
    cdef Py_ssize_t done = 0
    while done < n:
        found |= above(row + done, floor) & low_bits(n - done)
        done += 64
    return found != 0


@cython.final
cdef class ShortKernel(Kernel):
    """It mirrors only into a matrix."""

    cdef const uint8_t[::1] tables
    cdef const int64_t[::1] bounds
    cdef int base, entries
    cdef LanesKernel for_long_targets
    cdef uint8_t* rows
    cdef Py_ssize_t pitch
    # The batch in progress: each query's symbols that match any target's, end to end.
    cdef Digits* digits
    cdef Py_ssize_t digit_starts[SHORT_BATCH + 1]

    def __init__(self, inputs, index, mirror, check):
        Kernel.__init__(self, inputs, mirror, check)
        self.bounds, self.base, self.entries, self.tables = index
        if self.targets.size <= MATRIX_TILE and self.queries.size >= SHORT_BATCH:
            self.prepare_dense_rows(inputs)
        # A tile may run over by a group, and a group that is not full writes all its lanes.
        self.pitch = min(MATRIX_TILE, self.targets.size) + 2 * GROUP_BYTES + 64
        self.rows = <uint8_t*>self.arena.zeros(min(SHORT_BATCH, self.queries.size), self.pitch)
        room = self.queries.longest + min(SHORT_PIECE, SHORT_BATCH * self.queries.longest)
        self.digits = <Digits*>self.arena.empty(room, sizeof(Digits))
        cdef Py_ssize_t n_short = self.bounds[self.bounds.shape[0] - 1]
        if n_short < self.targets.size:
            self.for_long_targets = LanesKernel(inputs, None, mirror, check)
            self.for_long_targets.first_target = n_short

    cdef int compute(self, Sink sink, Py_ssize_t first, Py_ssize_t stop) except -1 nogil:
        cdef Py_ssize_t q = first, size
        while q < stop and self.bounds.shape[0] > 1:
            size = self.begin_batch(q, stop)
            self.pass_tiles(sink, q, size)
            q += size
        if self.for_long_targets is not None:
            return self.for_long_targets.compute(sink, first, stop)
        for q in range(first, stop):
            sink.close(self, q)
        return 0

    cdef Py_ssize_t begin_batch(self, Py_ssize_t first, Py_ssize_t stop) noexcept nogil:
        cdef Py_ssize_t size = 0, count = 0, i
        cdef const int32_t* query
        while size < min(SHORT_BATCH, stop - first) and count < SHORT_PIECE:
            query = self.query(first + size)
            for i in range(self.queries.lengths[first + size]):
                self.digits[count] = digits_of(self.lows[query[i]], self.base)
                count += self.lows[query[i]] < self.stops[query[i]]
            size += 1
            self.digit_starts[size] = count
        return size

    cdef int pass_tiles(self, Sink sink, Py_ssize_t first, Py_ssize_t size) except -1 nogil:
        """Targets as long as the queries go first: they raise a list's bar soonest."""
        cdef Py_ssize_t n_groups = self.bounds.shape[0] - 1, middle = 0
        cdef Py_ssize_t step = n_groups if sink.has_bars else 0
        cdef Py_ssize_t group, end, m = self.queries.lengths[first]
        cdef Py_ssize_t tile_size = LIST_TILE if sink.has_bars else MATRIX_TILE
        while step > 1:
            step = (step + 1) // 2
            if middle + step < n_groups and self.targets.lengths[self.bounds[middle + step]] < m:
                middle += step
        end = middle
        while end < n_groups:
            group = end
            while end < n_groups and self.bounds[end] - self.bounds[group] < tile_size:
                end += 1
            self.pass_tile(sink, first, size, group, end)
        group = middle
        while group > 0:
            end = group
            while group > 0 and self.bounds[end] - self.bounds[group] < tile_size:
                group -= 1
            self.pass_tile(sink, first, size, group, end)
        return 0

    cdef int pass_tile(
        self, Sink sink, Py_ssize_t first, Py_ssize_t size, Py_ssize_t start, Py_ssize_t stop
    ) except -1 nogil:
        cdef Py_ssize_t tile = self.bounds[start], end = self.bounds[stop], count = 0
        cdef Py_ssize_t i, group, skipped
        cdef Py_ssize_t wanted[SHORT_BATCH]
        cdef int64_t needed[SHORT_BATCH]
        cdef uint8_t* row
        for i in range(size):
            if sink.wants(self, first + i, tile, end):
                wanted[count], needed[count] = i, sink.least_length(self, first + i, tile, end)
                count += 1
        for group in range(start, stop):
            for i in range(0 if self.mirror and self.bounds[group + 1] <= first else count):
                row = self.rows + i * self.pitch + self.bounds[group] - tile
                self.fill(group, wanted[i], needed[i], row)
        for i in range(count):
            skipped = max(0, first + wanted[i] + 1 - tile) if self.mirror else 0
            if tile + skipped < end:
                row = self.rows + i * self.pitch + skipped
                sink.take_bytes(self, first + wanted[i], row, tile + skipped, end)
        return 0

    cdef inline int fill(
        self, Py_ssize_t group, Py_ssize_t query, int64_t needed, uint8_t* row
    ) except -1 nogil:
        """The lengths of one query with one group; or lower ones, if none can reach `needed`."""
        cdef Vector states[GROUP]
        cdef const Vector* table = <const Vector*>&self.tables[group * self.entries * GROUP_BYTES]
        cdef const Digits* digits = self.digits + self.digit_starts[query]
        cdef Py_ssize_t m = self.digit_starts[query + 1] - self.digit_starts[query]
        cdef Py_ssize_t n = self.bounds[group + 1] - self.bounds[group]
        cdef int width = lane_bytes_for(self.targets.lengths[self.bounds[group + 1] - 1])
        # Measured: unlike sequences have nearly all missed too many symbols by then.
        cdef Py_ssize_t misses = max(0, m - needed), done = 0, stop = 2 * misses + 5
        if needed <= 1 or stop + 5 > min(m, 64):
            stop = min(m, SHORT_PIECE)
        while True:
            if self.entries > self.base:
                pass_by_width(table, digits, done, stop, states, row, width, True)
            else:
                pass_by_width(table, digits, done, stop, states, row, width, False)
            self.poller.spend(10 * (stop - done) + 30)
            if stop == m or (stop < 64 and not any_above(row, n, stop - misses - 1)):
                return 0
            done, stop = stop, min(m, stop + SHORT_PIECE)
