# Item scoring: weighted sums of sparse rows, reduced to the best n while still in cache.

cdef enum:
    SCAN = 32  # totals compared with the bar at a time
    SCAN_PER_TERM = 16  # measured: noting one touched item costs as much as scanning this many


@cython.final
cdef class ItemScorer:
    """Ranks the items of positive score for each user, into `lists`.

    `seen` is (starts, stops, items), `allowed` flags the items that may be listed or is None, and
    `fillers` are the items that complete a short list, in order.
    """

    cdef Arena arena
    cdef Poller poller
    cdef Shortlist best
    cdef Py_ssize_t n_items, n_touched
    cdef double* totals  # zero between users, as is is_touched
    cdef uint8_t* is_touched
    cdef int32_t* touched
    cdef bint restricted
    cdef const uint8_t[::1] allowed
    cdef const int32_t[::1] fillers, seen_items
    cdef const int64_t[::1] seen_starts, seen_stops
    # By user and cut. `scored` counts the entries before the filled ones.
    cdef int32_t[:, :, ::1] ids
    cdef double[:, :, ::1] scores
    cdef int32_t[:, ::1] sizes, scored

    def __init__(self, Py_ssize_t n_items, seen, allowed, fillers, lists, check):
        self.arena, self.poller = Arena(), Poller(check)
        self.n_items = n_items
        self.totals = <double*>self.arena.zeros(n_items + SCAN, sizeof(double))
        self.is_touched = <uint8_t*>self.arena.zeros(n_items, 1)
        self.touched = <int32_t*>self.arena.empty(n_items + 1, sizeof(int32_t))
        self.restricted = allowed is not None
        self.allowed, self.fillers = allowed, fillers
        self.seen_starts, self.seen_stops, self.seen_items = seen
        self.ids, self.scores, self.sizes, self.scored = lists

    def __dealloc__(self):
        release(&self.best)

    def rank_sums(self, weights, rows, const int64_t[::1] cuts):
        """Score each user by the weighted sum of the rows that their weights name.

        Both are (starts, stops, ids, values). Each of the ascending cuts gives a list, from that
        many leading weights.
        """
        cdef const int64_t[::1] weight_starts = weights[0], weight_stops = weights[1]
        cdef const int64_t[::1] row_starts = rows[0], row_stops = rows[1]
        cdef const int32_t[::1] weight_rows = weights[2], row_items = rows[2]
        cdef const double[::1] weight_values = weights[3], row_values = rows[3]
        cdef Py_ssize_t user, cut, first, count, w, p, start, stop, terms
        cdef double* totals = self.totals
        cdef double weight
        cdef bint few
        with nogil:
            for user in range(self.sizes.shape[0]):
                first = weight_starts[user]
                count = min(weight_stops[user] - first, cuts[cuts.shape[0] - 1])
                terms = 0
                for w in range(first, first + count):
                    terms += row_stops[weight_rows[w]] - row_starts[weight_rows[w]]
                few = terms * SCAN_PER_TERM < self.n_items
                self.mark_seen(user, -INFINITY)
                w = first
                for cut in range(cuts.shape[0]):
                    while w < first + min(count, cuts[cut]):
                        start, stop = row_starts[weight_rows[w]], row_stops[weight_rows[w]]
                        weight = weight_values[w]
                        for p in range(start, stop):
                            totals[row_items[p]] += weight * row_values[p]
                        if few:
                            for p in range(start, stop):
                                self.touch(row_items[p])
                        w += 1
                    self.write_list(user, cut, few)
                self.clear(user, few)
                self.poller.spend(4 * terms + 1000)

    def rank_rows(self, const double[:, ::1] scores):
        """Rank by ready-made scores, a row for each user."""
        cdef Py_ssize_t user
        with nogil:
            for user in range(scores.shape[0]):
                memcpy(self.totals, &scores[user, 0], self.n_items * sizeof(double))
                self.mark_seen(user, -INFINITY)
                self.write_list(user, 0, False)

    cdef inline void mark_seen(self, Py_ssize_t user, double total) noexcept nogil:
        cdef Py_ssize_t p
        for p in range(self.seen_starts[user], self.seen_stops[user]):
            self.totals[self.seen_items[p]] = total

    cdef inline void touch(self, int32_t item) noexcept nogil:
        self.touched[self.n_touched] = item
        self.n_touched += 1 - self.is_touched[item]
        self.is_touched[item] = 1

    cdef void clear(self, Py_ssize_t user, bint few) noexcept nogil:
        cdef Py_ssize_t i
        if not few:
            memset(self.totals, 0, self.n_items * sizeof(double))
            return
        self.mark_seen(user, 0)
        for i in range(self.n_touched):
            self.totals[self.touched[i]] = 0
            self.is_touched[self.touched[i]] = 0
        self.n_touched = 0

    cdef inline bint may_list(self, int32_t item) noexcept nogil:
        return not self.restricted or self.allowed[item]

    cdef int select(self, bint few) except -1 nogil:
        cdef Shortlist* best = &self.best
        cdef const double* totals = self.totals
        cdef Py_ssize_t i, base = -SCAN
        cdef int64_t bar, any_above
        reset(best, self.ids.shape[2], 0)
        if few:
            for i in range(self.n_touched):
                if self.may_list(self.touched[i]):
                    make_room(best)
                    append(best, totals[self.touched[i]], self.touched[i])
            return 0
        while base + SCAN < self.n_items:
            base += SCAN
            # Doubles order as their bits do, for a bar that is not negative. A tie comes too late.
            bar = (<int64_t*>&best.bar)[0]
            any_above = 0
            for i in range(SCAN):
                any_above |= (<const int64_t*>totals)[base + i] > bar
            if any_above:
                make_room(best)
                for i in range(base, min(base + SCAN, self.n_items)):
                    if self.may_list(i):
                        append(best, totals[i], i)
                if best.size >= 2 * best.k:
                    keep_best(best)
        return 0

    cdef int write_list(self, Py_ssize_t user, Py_ssize_t cut, bint few) except -1 nogil:
        cdef int32_t* ids = &self.ids[user, cut, 0]
        cdef double* scores = &self.scores[user, cut, 0]
        cdef Py_ssize_t i = 0, size
        cdef int32_t item
        self.select(few)
        size = write_best(&self.best, scores, ids)
        self.scored[user, cut] = size
        while size < self.ids.shape[2] and i < self.fillers.shape[0]:
            item = self.fillers[i]
            # A short list already holds every allowed item that scores above 0.
            if -INFINITY < self.totals[item] <= 0 and self.may_list(item):
                ids[size], scores[size] = item, 0
                size += 1
            i += 1
        self.sizes[user, cut] = size
        return 0


def weighted_means(weights, rows, const int32_t[::1] items):
    """For each row of weights, the weighted mean of an item's values; NaN below two values.

    Both are (starts, stops, ids, values), and the ids of `rows` ascend.
    """
    cdef const int64_t[::1] weight_starts = weights[0], weight_stops = weights[1]
    cdef const int64_t[::1] row_starts = rows[0], row_stops = rows[1]
    cdef const int32_t[::1] weight_rows = weights[2], row_items = rows[2]
    cdef const double[::1] weight_values = weights[3], row_values = rows[3]
    means = np.full(items.shape[0], np.nan)
    cdef double[::1] view = means
    cdef Py_ssize_t pair, w, place, size, half, raters
    cdef double total, weight
    cdef Poller poller = Poller()
    with nogil:
        for pair in range(items.shape[0]):
            total, weight, raters = 0, 0, 0
            for w in range(weight_starts[pair], weight_stops[pair]):
                place = row_starts[weight_rows[w]]
                size = row_stops[weight_rows[w]] - place
                while size > 1:
                    half = size >> 1
                    place += half * (row_items[place + half] <= items[pair])
                    size -= half
                if size and row_items[place] == items[pair]:
                    total += weight_values[w] * row_values[place]
                    weight += weight_values[w]
                    raters += 1
            if raters >= 2:
                view[pair] = total / weight
            poller.spend(64 * (weight_stops[pair] - weight_starts[pair]))
    return means
