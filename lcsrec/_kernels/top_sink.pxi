# Rows into top-k lists, with normalization and τ applied on the way.
#
# Targets come shortest first, and for a given length no score rises with the target's size. So
# the length needed to reach the bar only grows along a row, and one vector comparison with an
# earlier value of it safely passes over 64 targets.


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

    cdef int64_t least_length(self, Kernel kernel, Py_ssize_t q, Py_ssize_t first) noexcept nogil:
        cdef double m = kernel.queries.lengths[q], n = kernel.targets.lengths[first]
        cdef double bar = self.lists[q - self.first].bar
        return max(self.confidence, length_to_reach(self.form, bar, m, n))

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
        cdef double scores[LOCK_STRIPE]
        cdef const int32_t* lengths = &kernel.targets.lengths[first]
        cdef double m = kernel.queries.lengths[q]
        cdef Py_ssize_t i
        cdef int form = self.form
        cdef Shortlist* best
        for i in range(stop - first):
            scores[i] = normalized(form, <int32_t>row[i], m, lengths[i])
        for i in range(stop - first):
            if (scores[i] >= self.bars[first + i]) & (row[i] >= self.confidence):
                best = self.lists + first + i
                make_room(best)
                append(best, scores[i], kernel.queries.ids[q])
                self.bars[first + i] = best.bar
        return 0

    cdef int take_one(
        self, Kernel kernel, Py_ssize_t q, Py_ssize_t t, int64_t length
    ) except -1 nogil:
        cdef Shortlist* best = self.lists + q - self.first
        cdef double m = kernel.queries.lengths[q], n = kernel.targets.lengths[t]
        cdef int32_t id = kernel.targets.ids[t]
        if length < self.confidence or t == kernel.selves[q]:
            return 0
        if kernel.gives_bounds and length > 1:
            if not beats(normalized(self.form, min(length, n), m, n), id, best.bar, best.bar_id):
                return 0
            length = kernel.pair_length(q, t)
            if length < self.confidence:
                return 0
        make_room(best)
        append(best, normalized(self.form, length, m, n), id)
        return 0

    cdef void close(self, Kernel kernel, Py_ssize_t q) noexcept nogil:
        if not kernel.mirror:
            self.write(q, kernel.queries.ids[q])

    cdef void write(self, Py_ssize_t q, Py_ssize_t row) noexcept nogil:
        cdef Shortlist* best = self.lists + q - self.first
        self.sizes[row] = write_best(best, &self.scores[row, 0], &self.ids[row, 0])
        release(best)

    def close_mirrored(self, const int32_t[::1] rows, Py_ssize_t first, Py_ssize_t stop):
        cdef Py_ssize_t q
        with nogil:
            for q in range(first, stop):
                self.write(q, rows[q])


cdef int select_row(
    TopSink sink, Kernel kernel, Py_ssize_t q, const Counter* row, Py_ssize_t first, Py_ssize_t stop
) except -1 nogil:
    cdef Shortlist* best = sink.lists + q - sink.first
    cdef const int32_t* lengths = &kernel.targets.lengths[0]
    cdef const int32_t* ids = &kernel.targets.ids[0]
    cdef Py_ssize_t t, base = first - 64, own = kernel.selves[q]
    cdef int64_t m = kernel.queries.lengths[q], needed = sink.confidence, n = 0
    cdef double bar = -1
    cdef bint only_ties = False
    cdef int form = sink.form
    cdef uint64_t mask
    cdef Shortlist local
    row -= first
    while base + 64 < stop and needed <= m:
        base += 64
        if not above(row + base, <Counter>(needed - 1)):
            continue
        make_room(best)
        if n != lengths[base] or bar != best.bar:
            n, bar = lengths[base], best.bar
            needed = max(needed, length_to_reach(form, bar, m, n))
            only_ties = normalized(form, needed, m, n) == bar
            if needed > m:
                break
        # Targets of one size come by ascending id, so past the bar's id a tie loses.
        if only_ties and ids[base] > best.bar_id and lengths[min(base + 64, stop) - 1] == n:
            mask = above(row + base, <Counter>needed)
        else:
            mask = above(row + base, <Counter>(needed - 1))
        mask &= low_bits(stop - base)
        if base <= own < base + 64:
            mask &= ~(ONE << (own - base))
        if kernel.gives_bounds:
            while mask:
                t = base + lowest_bit(mask)
                mask &= mask - 1
                sink.take_one(kernel, q, t, row[t])
        else:
            local = best[0]  # a copy can live in registers
            while mask:
                t = base + lowest_bit(mask)
                mask &= mask - 1
                append(&local, normalized(form, row[t], m, lengths[t]), ids[t])
            best.size = local.size
    return 0
