# The classical similarities: sums over the columns that two sparse vectors share.
#
# A query's x meets each y in the lists of its columns, so the work follows the shared entries.

cdef enum:
    COSINE = 0
    JACCARD = 1
    JMSD = 2
    PEARSON = 3
    VISIT_COST = 2  # measured: a vector that is met costs as much as this many in a sweep
    SIFTING_TERMS = 2  # measured: below this many for each vector, counting them first pays

cdef extern from *:
    const double NOISE "1e-12"  # a variance this small, relative to its terms, is rounding


cdef inline int sums_for(int measure) noexcept nogil:
    return 6 if measure == PEARSON else 2 if measure == JMSD else 1


cdef always_inline_void add_pair(int measure, double* sums, double x, double y) noexcept nogil:
    if measure == JMSD:
        sums[0] += 1
        sums[1] += (x - y) * (x - y)
    elif measure == PEARSON:
        sums[0] += 1
        sums[1] += x
        sums[2] += y
        sums[3] += x * x
        sums[4] += y * y
        sums[5] += x * y
    else:
        sums[0] += x * y


cdef inline double divided(double top, double bottom) noexcept nogil:
    """For a top that is 0 wherever the bottom is."""
    return top / (bottom + (bottom == 0))


cdef inline double correlation(const double* sums) noexcept nogil:
    cdef double x_squares = sums[0] * sums[3], y_squares = sums[0] * sums[4]
    cdef double x_spread = x_squares - sums[1] * sums[1], y_spread = y_squares - sums[2] * sums[2]
    cdef double products = sums[0] * sums[5], covariance = products - sums[1] * sums[2]
    if x_spread <= NOISE * x_squares or y_spread <= NOISE * y_squares:
        return 0
    if abs(covariance) <= NOISE * abs(products):
        return 0
    return max(-1.0, min(1.0, covariance / sqrt(x_spread * y_spread)))


cdef inline double measured(
    int measure, const double* sums, double own, double other, double span
) noexcept nogil:
    """`own` and `other` are the two vectors' squared norms, or for JMSD their sizes."""
    if measure == COSINE:
        return divided(sums[0], sqrt(own * other))
    if measure == PEARSON:
        return correlation(sums)
    cdef double jaccard = divided(sums[0], own + other - sums[0])
    if measure == JACCARD or span == 0:
        return jaccard
    return jaccard * (1 - min(1.0, divided(sums[1], sums[0] * (span * span))))


@cython.final
cdef class Overlaps:
    """Compares queries with vectors that are given by column. Rows are as in `ItemScorer`."""

    cdef Arena arena
    cdef Poller poller
    cdef Shortlist best
    cdef View by_column
    cdef const double[::1] norms
    cdef int measure
    cdef double span
    cdef double* sums  # zero between queries
    cdef int32_t* met
    cdef Py_ssize_t n_met  # -1 if the vectors that were met are not listed
    cdef uint8_t* meetings  # bit 0: met at least once; bit 1: at least twice. Zero between queries
    cdef int32_t* places  # of the entries that sifting keeps in one column

    def __init__(self, int measure, by_column, norms, double span, check):
        self.arena, self.poller = Arena(), Poller(check)
        self.measure, self.by_column, self.norms, self.span = measure, View(by_column), norms, span
        self.sums = <double*>self.arena.zeros(len(norms) * sums_for(measure), sizeof(double))
        self.met = <int32_t*>self.arena.empty(len(norms) + 1, sizeof(int32_t))
        if measure == PEARSON:
            self.meetings = <uint8_t*>self.arena.zeros(len(norms), 1)
            self.places = <int32_t*>self.arena.empty(len(norms), sizeof(int32_t))

    def __dealloc__(self):
        release(&self.best)

    def fill_rows(self, queries, const double[::1] norms, double[:, ::1] matrix):
        """Into a matrix of zeros."""
        cdef View rows = View(queries)
        cdef double scores[HEADROOM]
        cdef int32_t ids[HEADROOM]
        cdef Py_ssize_t q, i, done, count
        with nogil:
            for q in range(matrix.shape[0]):
                self.add_query(rows, q)
                done = 0
                while count := self.take_scores(done, norms[q], scores, ids):
                    for i in range(count):
                        matrix[q, ids[i]] += scores[i]
                    done += count

    def fill_lists(
        self, queries, const double[::1] norms, const int32_t[::1] selves,
        int32_t[:, ::1] best_ids, double[:, ::1] best_scores, int32_t[::1] sizes,
    ):
        """Each query's highest positive scores, without that of its own vector."""
        cdef View rows = View(queries)
        cdef double scores[HEADROOM]
        cdef int32_t ids[HEADROOM]
        cdef Py_ssize_t q, done, count, width = sums_for(self.measure)
        with nogil:
            for q in range(sizes.shape[0]):
                self.add_query(rows, q)
                if selves[q] >= 0:
                    memset(self.sums + selves[q] * width, 0, width * sizeof(double))
                reset(&self.best, best_ids.shape[1], 0)
                done = 0
                while count := self.take_scores(done, norms[q], scores, ids):
                    append_all(&self.best, scores, ids, count)
                    done += count
                sizes[q] = write_best(&self.best, &best_scores[q, 0], &best_ids[q, 0])

    cdef int add_query(self, View queries, Py_ssize_t q) except -1 nogil:
        cdef Py_ssize_t i, column, terms = 0
        for i in range(queries.starts[q], queries.stops[q]):
            column = queries.columns[i]
            terms += self.by_column.stops[column] - self.by_column.starts[column]
        self.poller.spend(8 * terms + 1000)
        if self.measure == PEARSON and 0 < terms < SIFTING_TERMS * self.norms.shape[0]:
            # One shared entry gives no correlation, and in sparse data most vectors share no more.
            self.list_met_twice(queries, q)
            self.add_met_twice(queries, q)
            return 0
        self.n_met = 0 if terms * VISIT_COST < self.norms.shape[0] else -1
        for i in range(queries.starts[q], queries.stops[q]):
            # Constant arguments let the compiler drop the other measures' sums.
            if self.measure == PEARSON:
                add_column(self, PEARSON, queries.columns[i], queries.values[i])
            elif self.measure == JMSD:
                add_column(self, JMSD, queries.columns[i], queries.values[i])
            else:
                add_column(self, COSINE, queries.columns[i], queries.values[i])
        return 0

    cdef void list_met_twice(self, View queries, Py_ssize_t q) noexcept nogil:
        cdef const int32_t* holders = &self.by_column.columns[0]
        cdef uint8_t* meetings = self.meetings
        cdef int32_t* met = self.met
        cdef Py_ssize_t i, p, column, holder, count = 0
        cdef uint8_t before
        for i in range(queries.starts[q], queries.stops[q]):
            column = queries.columns[i]
            for p in range(self.by_column.starts[column], self.by_column.stops[column]):
                holder = holders[p]
                before, met[count] = meetings[holder], holder
                meetings[holder] = (2 * before + 1) & 3
                count += before == 1
        self.n_met = count

    cdef void add_met_twice(self, View queries, Py_ssize_t q) noexcept nogil:
        """Pearson's sums for the listed vectors alone. It also clears their meetings."""
        cdef const int32_t* holders
        cdef const double* values
        cdef uint8_t* meetings = self.meetings
        cdef int32_t* places = self.places
        cdef double* sums = self.sums
        cdef Py_ssize_t i, p, start, holder, kept, width = sums_for(PEARSON)
        cdef double x
        for i in range(queries.starts[q], queries.stops[q]):
            start, x, kept = self.by_column.starts[queries.columns[i]], queries.values[i], 0
            holders, values = &self.by_column.columns[0] + start, &self.by_column.values[0] + start
            for p in range(self.by_column.stops[queries.columns[i]] - start):
                holder, places[kept] = holders[p], p
                meetings[holder] &= 2
                kept += meetings[holder] >> 1
            for p in range(kept):
                add_pair(PEARSON, sums + holders[places[p]] * width, x, values[places[p]])
        for i in range(self.n_met):
            meetings[self.met[i]] = 0

    cdef Py_ssize_t take_scores(
        self, Py_ssize_t done, double own, double* scores, int32_t* ids
    ) noexcept nogil:
        """Score the next few vectors, clear their sums, and return how many they were."""
        cdef Py_ssize_t total = self.norms.shape[0] if self.n_met < 0 else self.n_met
        cdef Py_ssize_t count = min(HEADROOM, total - done)
        if self.measure == COSINE:
            score_some(self, COSINE, done, count, own, scores, ids)
        elif self.measure == JACCARD:
            score_some(self, JACCARD, done, count, own, scores, ids)
        elif self.measure == JMSD:
            score_some(self, JMSD, done, count, own, scores, ids)
        else:
            score_some(self, PEARSON, done, count, own, scores, ids)
        return count


cdef always_inline_void add_column(
    Overlaps overlaps, int measure, Py_ssize_t column, double x
) noexcept nogil:
    cdef Py_ssize_t p, count = overlaps.n_met, width = sums_for(measure)
    cdef Py_ssize_t start = overlaps.by_column.starts[column]
    cdef Py_ssize_t stop = overlaps.by_column.stops[column]
    cdef const int32_t* holders = &overlaps.by_column.columns[0] if start < stop else NULL
    cdef const double* values = &overlaps.by_column.values[0] if start < stop else NULL
    cdef double* sums = overlaps.sums
    cdef int32_t* met = overlaps.met
    if count < 0:
        for p in range(start, stop):
            add_pair(measure, sums + holders[p] * width, x, values[p])
        return
    # A sum that has come back to 0 lists its vector twice. The second visit finds it cleared.
    for p in range(start, stop):
        met[count] = holders[p]
        count += sums[holders[p] * width] == 0
        add_pair(measure, sums + holders[p] * width, x, values[p])
    overlaps.n_met = count


cdef always_inline_void score_some(
    Overlaps overlaps, int measure, Py_ssize_t done, Py_ssize_t count, double own,
    double* scores, int32_t* ids,
) noexcept nogil:
    cdef double sums[6 * HEADROOM]
    cdef double norms[HEADROOM]
    cdef double span = overlaps.span
    cdef Py_ssize_t i, j, width = sums_for(measure)
    if overlaps.n_met >= 0:
        for i in range(count):
            ids[i] = overlaps.met[done + i]
            norms[i] = overlaps.norms[ids[i]]
            for j in range(width):
                sums[i * width + j] = overlaps.sums[ids[i] * width + j]
                overlaps.sums[ids[i] * width + j] = 0
    elif count:
        memcpy(norms, &overlaps.norms[done], count * sizeof(double))
        memcpy(sums, overlaps.sums + done * width, count * width * sizeof(double))
        memset(overlaps.sums + done * width, 0, count * width * sizeof(double))
        for i in range(count):
            ids[i] = done + i
    for i in range(count):
        scores[i] = measured(measure, sums + i * width, own, norms[i], span)
