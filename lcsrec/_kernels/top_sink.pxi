# Rows into top-k lists, with normalization and τ applied on the way.
#
# Targets come shortest first, and for a given length no score rises with the target's size. So
# the length needed to reach the bar only grows along a row, and one vector comparison with an
# earlier value of it safely passes over 64 targets.

cdef enum:
    STRETCH = 4096  # targets that are passed over with one such value, at most


@cython.final
cdef class TopSink(Sink):
    """The best targets of the queries from first up to stop, into row id of the arrays.

    `least` has the lowest score that counts for each of them.
    A mirroring kernel also adds to its targets' lists. Then all threads share one sink, and
    `close_mirrored` follows their work.
    """

    cdef double[:, ::1] scores
    cdef int32_t[:, ::1] ids
    cdef int32_t[::1] sizes
    cdef Arena arena
    cdef Shortlist* lists
    cdef double* bars  # a compact copy, for mirroring
    cdef PyThread_type_lock* locks
    cdef Py_ssize_t first, n_lists, n_locks

    def __init__(
        self, ids, scores, sizes, int form, int64_t confidence, const double[:] least,
        Py_ssize_t first, Py_ssize_t stop,
    ):
        cdef Py_ssize_t i
        self.ids, self.scores, self.sizes = ids, scores, sizes
        self.form, self.confidence, self.first = form, max(1, confidence), first
        self.has_bars, self.arena = True, Arena()
        self.lists = <Shortlist*>self.arena.zeros(stop - first, sizeof(Shortlist))
        self.bars = <double*>self.arena.zeros(stop - first, sizeof(double))
        self.n_lists = stop - first
        for i in range(self.n_lists):
            reset(self.lists + i, self.ids.shape[1], least[i])
        self.locks = <PyThread_type_lock*>self.arena.zeros(
            self.n_lists // LOCK_STRIPE + 1, sizeof(PyThread_type_lock)
        )
        for i in range(self.n_lists // LOCK_STRIPE + 1):
            self.locks[i] = PyThread_allocate_lock()
            if self.locks[i] == NULL:
                raise MemoryError()
            self.n_locks += 1

    def __dealloc__(self):
        cdef Py_ssize_t i
        for i in range(self.n_lists):
            release(self.lists + i)
        for i in range(self.n_locks):
            PyThread_free_lock(self.locks[i])

    cdef bint wants(
        self, Kernel kernel, Py_ssize_t q, Py_ssize_t first, Py_ssize_t stop
    ) noexcept nogil:
        if kernel.mirror:
            return True
        cdef double m = kernel.queries.lengths[q]
        cdef double n = min(max(m, kernel.targets.lengths[first]), kernel.targets.lengths[stop - 1])
        return normalized(self.form, min(m, n), m, n) >= self.lists[q - self.first].bar

    cdef int64_t least_length(
        self, Kernel kernel, Py_ssize_t q, Py_ssize_t first, Py_ssize_t stop
    ) noexcept nogil:
        if kernel.mirror:
            return self.confidence
        return self.needed_by_query(kernel, q, first, stop)

    cdef inline int64_t needed_by_query(
        self, Kernel kernel, Py_ssize_t q, Py_ssize_t first, Py_ssize_t stop
    ) noexcept nogil:
        cdef const Shortlist* best = self.lists + q - self.first
        cdef double m = kernel.queries.lengths[q], n = kernel.targets.lengths[first]
        cdef int64_t needed = length_to_reach(self.form, best.bar, m, n)
        # Targets of one size come by ascending id, so past the bar's id a tie loses.
        if normalized(self.form, needed, m, n) == best.bar:
            needed += kernel.targets.ids[first] >= best.bar_id and (
                kernel.targets.lengths[stop - 1] == n
                or normalized(self.form, needed, m, n + 1) < best.bar
            )
        return max(self.confidence, needed)

    cdef int take_bytes(
        self, Kernel kernel, Py_ssize_t q, const uint8_t* row, Py_ssize_t first, Py_ssize_t stop
    ) except -1 nogil:
        return select_row(self, kernel, q, row, first, stop)

    cdef int take_ints(
        self, Kernel kernel, Py_ssize_t q, const uint32_t* row, Py_ssize_t first, Py_ssize_t stop
    ) except -1 nogil:
        cdef Py_ssize_t stripe = q // LOCK_STRIPE, end
        if not kernel.mirror:
            return select_row(self, kernel, q, row, first, stop)
        PyThread_acquire_lock(self.locks[stripe], WAIT_LOCK)
        try:
            select_row(self, kernel, q, row, first, stop)
            self.bars[q] = self.lists[q].bar
        finally:
            PyThread_release_lock(self.locks[stripe])
        while first < stop:
            stripe = first // LOCK_STRIPE
            end = min(stop, (stripe + 1) * LOCK_STRIPE)
            PyThread_acquire_lock(self.locks[stripe], WAIT_LOCK)
            try:
                self.offer_to_targets(kernel, q, row, first, end)
            finally:
                PyThread_release_lock(self.locks[stripe])
            row += end - first
            first = end
        return 0

    cdef int offer_to_targets(
        self, Kernel kernel, Py_ssize_t q, const uint32_t* row, Py_ssize_t first, Py_ssize_t stop
    ) except -1 nogil:
        cdef Found found[LOCK_STRIPE + 4]
        cdef uint32_t wanted[LOCK_STRIPE]
        cdef const int32_t* sizes = &kernel.targets.lengths[first]
        cdef const double* bars = self.bars + first
        cdef double m = kernel.queries.lengths[q]
        cdef int32_t least = self.confidence, length
        cdef Py_ssize_t i, t, count = stop - first
        cdef int form = self.form
        cdef Found* next = found
        cdef uint64_t mask
        cdef Shortlist* best
        for i in range(count):
            length = row[i]
            wanted[i] = (normalized(form, length, m, sizes[i]) >= bars[i]) & (length >= least)
        for i in range((count + 63) // 64):
            mask = above(wanted + 64 * i, <uint32_t>0) & low_bits(count - 64 * i)
            next = list_bits(mask, 64 * i, next)
        for i in range(next - found):
            prefetch(self.lists + first + found[i].target)
        for i in range(next - found):
            t = found[i].target
            best = self.lists + first + t
            make_room(best)
            append(best, normalized(form, row[t], m, sizes[t]), kernel.queries.ids[q])
            self.bars[first + t] = best.bar
        return 0

    cdef int take_some(
        self, Kernel kernel, Py_ssize_t q, const Found* found, Py_ssize_t count
    ) except -1 nogil:
        cdef Found doubtful[HEADROOM]
        cdef Found* to_settle = doubtful if kernel.gives_bounds else NULL
        cdef Py_ssize_t size, open_pairs, i
        while count > 0:
            size = min(count, HEADROOM)
            open_pairs = self.offer(kernel, q, found, size, to_settle)
            for i in range(open_pairs):
                prefetch(kernel.target(doubtful[i].target))
            for i in range(open_pairs):
                doubtful[i].length = kernel.pair_length(q, doubtful[i].target)
            if open_pairs:
                self.offer(kernel, q, doubtful, open_pairs, NULL)
            found, count = found + size, count - size
        return 0

    cdef Py_ssize_t offer(
        self, Kernel kernel, Py_ssize_t q, const Found* found, Py_ssize_t count, Found* doubtful
    ) except -1 nogil:
        """Add to a query's list. With `doubtful`, bounds that beat the bar go there: how many."""
        cdef Shortlist* best = self.lists + q - self.first
        cdef double scores[HEADROOM]
        cdef int32_t ids[HEADROOM]
        cdef int32_t lengths[HEADROOM]
        cdef int32_t sizes[HEADROOM]
        cdef double m = kernel.queries.lengths[q]
        cdef int32_t t, own = kernel.selves[q], least = self.confidence
        cdef Py_ssize_t i, open_pairs = 0
        cdef int form = self.form
        cdef bint wins
        for i in range(count):
            t = found[i].target
            sizes[i], ids[i] = kernel.targets.lengths[t], kernel.targets.ids[t]
            lengths[i] = found[i].length * (t != own)
        for i in range(count):
            lengths[i] = min(lengths[i], sizes[i])  # a bound may be higher
            lengths[i] *= lengths[i] >= least
            scores[i] = normalized(form, lengths[i], m, sizes[i])
        if doubtful == NULL:
            return append_all(best, scores, ids, count)
        make_room(best)
        cdef Shortlist local = best[0]  # a copy can live in registers
        for i in range(count):
            wins = beats(scores[i], ids[i], local.bar, local.bar_id)
            doubtful[open_pairs].target = found[i].target
            open_pairs += wins & (lengths[i] > 1)
            local.scores[local.size], local.ids[local.size] = scores[i], ids[i]
            local.size += wins & (lengths[i] == 1)
        best.size = local.size
        return open_pairs

    cdef void close(self, Kernel kernel, Py_ssize_t q) noexcept nogil:
        if not kernel.mirror:
            self.write(q, kernel.queries.ids[q])

    cdef void write(self, Py_ssize_t q, Py_ssize_t row) noexcept nogil:
        cdef Shortlist* best = self.lists + q - self.first
        self.sizes[row] = write_best(best, &self.scores[row, 0], &self.ids[row, 0])
        release(best)

    def reopen(self, const int32_t[::1] rows):
        """Go on from the lists that `close_mirrored` has left in the arrays."""
        cdef Py_ssize_t q, i
        with nogil:
            for q in range(rows.shape[0]):
                for i in range(self.sizes[rows[q]]):
                    make_room(self.lists + q)
                    append(self.lists + q, self.scores[rows[q], i], self.ids[rows[q], i])
                keep_best(self.lists + q)
                self.bars[q] = self.lists[q].bar

    def close_mirrored(self, const int32_t[::1] rows, Py_ssize_t first, Py_ssize_t stop):
        cdef Py_ssize_t q
        with nogil:
            for q in range(first, stop):
                self.write(q, rows[q])


cdef int select_row(
    TopSink sink, Kernel kernel, Py_ssize_t q, const Counter* row, Py_ssize_t first, Py_ssize_t stop
) except -1 nogil:
    cdef Found found[2 * HEADROOM + 4]
    cdef uint64_t masks[HEADROOM]
    cdef int32_t bases[HEADROOM]
    cdef Py_ssize_t end, blocks, count, block, i
    cdef int64_t needed, m = kernel.queries.lengths[q]
    cdef uint64_t mask
    cdef Found* next
    row -= first
    while first < stop:
        end = min(first + STRETCH, stop)
        needed = sink.needed_by_query(kernel, q, first, end)
        if needed > min(m, kernel.targets.lengths[end - 1]):
            first = end
            continue
        # Gather enough to be worth an offer, with no branch on what is found.
        blocks = count = 0
        while first < end and count < HEADROOM // 2:
            mask = above(row + first, <Counter>(needed - 1))
            if end - first < 64:
                mask &= low_bits(end - first)
            masks[blocks], bases[blocks] = mask, first
            blocks += mask != 0
            count += popcount(mask)
            first += 64
        next = found
        for block in range(blocks):
            next = list_bits(masks[block], bases[block], next)
        for i in range(count):
            found[i].length = row[found[i].target]
        sink.take_some(kernel, q, found, count)
    return 0


cdef inline Found* list_bits(uint64_t mask, int32_t base, Found* found) noexcept nogil:
    """Write the targets that a mask marks and up to three spare ones, and return their end."""
    cdef Found* end = found + popcount(mask)
    cdef int i
    while found < end:
        for i in range(4):
            found[i].target = base + lowest_bit(mask | TOP_BIT)
            mask &= mask - 1
        found += 4
    return end
