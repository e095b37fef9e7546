# Posting lists, and the loop that the count and sparse kernels share.
#
# Targets are cut into tiles, each with lists of its own, and a whole block of queries meets one
# tile before the next, so that the counters stay in the L1 cache and the lists in the L2.

cdef enum:
    BYTE_COUNTER_LIMIT = 255
    # Measured: one posting walked again costs as much as sweeping this many counters.
    SWEEP_PER_POSTING = 256


def build_postings(inputs, Py_ssize_t tile_size, bint with_positions):
    """Per tile and code: the targets that hold it, ascending, with positions descending."""
    cdef ByLength targets = ByLength(*inputs.targets)
    cdef const int32_t[::1] codes = targets.codes
    cdef Py_ssize_t alphabet = inputs.alphabet, tiles = (targets.size - 1) // tile_size + 1
    cdef Py_ssize_t total = inputs.targets.lengths.sum(), t, i
    offsets = np.zeros(tiles * alphabet + 2, np.int64)
    holders = np.empty(total, np.int32)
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

    def __init__(self, inputs, index, mirror, check):
        Kernel.__init__(self, inputs, mirror, check)
        self.all_offsets, self.holders = index.postings.offsets, index.postings.holders
        self.tile_size = index.postings.tile_size
        self.bytes = <uint8_t*>self.arena.zeros(self.tile_size + 64, 1)
        self.ints = <uint32_t*>self.arena.zeros(self.tile_size + 64, sizeof(uint32_t))

    cdef int compute(self, Sink sink, Py_ssize_t first, Py_ssize_t stop) except -1 nogil:
        cdef Py_ssize_t tile, q, end, tiles = (self.targets.size - 1) // self.tile_size + 1
        for tile in range(tiles):
            self.tile_start = tile * self.tile_size
            self.offsets = &self.all_offsets[tile * self.alphabet]
            for q in range(first, stop):
                end = min(self.tile_start + self.tile_size, q if self.mirror else self.targets.size)
                if end > self.tile_start and sink.wants(self, q, self.tile_start, end):
                    self.scan_tile(sink, q, end - self.tile_start)
                if tile == tiles - 1:
                    sink.close(self, q)
        return 0

    cdef int scan_tile(self, Sink sink, Py_ssize_t q, Py_ssize_t size) except -1 nogil:
        """Hand over the row of one query against the first `size` targets of the tile."""
        return 0


cdef int emit_row(
    PostingKernel kernel, Sink sink, Py_ssize_t q, Counter* row, Py_ssize_t size, int64_t met
) except -1 nogil:
    """Give the sink a row that `met` postings touched, and zero it."""
    cdef const int32_t* query = kernel.query(q)
    cdef Py_ssize_t i, p, t, start = kernel.tile_start
    if met == 0:
        return kernel.poller.spend(8 * kernel.queries.lengths[q])
    if met * SWEEP_PER_POSTING < size and not kernel.mirror:
        for i in range(kernel.queries.lengths[q]):
            for p in range(
                kernel.offsets[kernel.lows[query[i]]], kernel.offsets[kernel.stops[query[i]]]
            ):
                t = kernel.holders[p]
                if row[t]:
                    sink.take_one(kernel, q, start + t, row[t])
                    row[t] = 0
        return kernel.poller.spend(32 * met)
    if Counter is uint8_t:
        sink.take_bytes(kernel, q, row, start, start + size)
    else:
        sink.take_ints(kernel, q, row, start, start + size)
    memset(row, 0, size * sizeof(Counter))
    return kernel.poller.spend(size)
