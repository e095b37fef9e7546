# What all kernels share, and where their rows of lengths go: into a matrix or into top-k lists.

cdef enum:
    SIM1 = 1
    SIM2 = 2
    SIM3 = 3
    SIM4 = 4
    SIM5 = 5
    LOCK_STRIPE = 256  # shortlists under one lock

cdef struct Found:
    int32_t target, length


cdef inline double normalized(int form, double length, double m, double n) noexcept nogil:
    if form == SIM2:
        return length * length / (m * n)
    if form == SIM1:
        return length
    if form == SIM3:
        return 2 * length / (m + n)
    if form == SIM4:
        return length / max(m, n)
    return length / min(m, n)


cdef inline int64_t length_to_reach(int form, double bar, double m, double n) noexcept nogil:
    """The least length whose score is at least `bar`."""
    cdef double estimate = bar / normalized(form, 1, m, n)
    if form == SIM2:
        estimate = sqrt(estimate)
    # Rounding can only leave the estimate a little short, and the loop then settles it exactly.
    cdef int64_t length = max(1, <int64_t>min(estimate, <double>INT32_MAX))
    while length < INT32_MAX and normalized(form, length, m, n) < bar:
        length += 1
    return length


@cython.final
cdef class ByLength:
    """Non-empty sequences, shortest first, equal lengths by ascending id."""

    cdef const int64_t[::1] starts
    cdef const int32_t[::1] codes, lengths, ids
    cdef Py_ssize_t size, longest

    def __cinit__(self, codes, starts, lengths, ids):
        self.codes, self.starts, self.lengths, self.ids = codes, starts, lengths, ids
        self.size = len(ids)
        self.longest = lengths[self.size - 1] if self.size else 0


cdef class Kernel:
    """Computes the lengths of queries against targets, a row at a time.

    Query code c matches the target codes from lows[c] up to stops[c]. selves[q] is the place of
    query q among the targets, or -1; that pair need not be computed. With `mirror`, the queries
    are the targets and each pair is computed from one side only.
    """

    cdef const int32_t[::1] lows, stops, selves
    cdef ByLength queries, targets
    cdef Arena arena
    cdef Poller poller
    cdef Pair pair
    cdef Py_ssize_t alphabet, pair_query
    cdef bint mirror
    cdef bint gives_bounds  # its rows only bound the lengths from above
    cdef int32_t* places  # of each id among the targets, if the kernel's rows are dense; or NULL

    def __init__(self, inputs, mirror, check):
        self.alphabet, self.lows, self.stops = inputs.alphabet, inputs.lows, inputs.stops
        self.queries = ByLength(*inputs.queries)
        self.targets = ByLength(*inputs.targets)
        self.selves = inputs.selves
        self.mirror = mirror
        self.arena = Arena()
        self.poller = Poller(check)
        self.pair_query = -1

    cdef prepare_pairs(self):
        self.pair = Pair(self.alphabet, self.queries.longest, self.targets.longest, self.poller)

    cdef prepare_dense_rows(self, inputs):
        cdef Py_ssize_t t
        if self.targets.size == inputs.shape[1]:
            self.places = <int32_t*>self.arena.empty(self.targets.size, sizeof(int32_t))
            for t in range(self.targets.size):
                self.places[self.targets.ids[t]] = t

    def run(self, Sink sink, Py_ssize_t first, Py_ssize_t stop):
        """Hand `sink` the rows of the queries from first up to stop."""
        with nogil:
            self.compute(sink, first, stop)

    def run_pairs(self, int32_t[::1] lengths, Py_ssize_t first, Py_ssize_t stop):
        """Query i with target i alone, into lengths[id]."""
        cdef Py_ssize_t q
        self.pair = Pair(
            self.alphabet, np.max(self.queries.lengths[first:stop]),
            np.max(self.targets.lengths[first:stop]), self.poller,
        )
        with nogil:
            for q in range(first, stop):
                lengths[self.queries.ids[q]] = self.pair_length(q, q)

    cdef int compute(self, Sink sink, Py_ssize_t first, Py_ssize_t stop) except -1 nogil:
        return 0

    cdef inline const int32_t* query(self, Py_ssize_t q) noexcept nogil:
        return &self.queries.codes[self.queries.starts[q]]

    cdef inline const int32_t* target(self, Py_ssize_t t) noexcept nogil:
        return &self.targets.codes[self.targets.starts[t]]

    cdef Py_ssize_t pair_length(self, Py_ssize_t q, Py_ssize_t t) except -1 nogil:
        cdef const int32_t* query = self.query(q)
        cdef Py_ssize_t i
        if self.pair_query != q:
            self.pair_query = q
            for i in range(self.queries.lengths[q]):
                self.pair.lows[i] = self.lows[query[i]]
                self.pair.widths[i] = self.stops[query[i]] - self.lows[query[i]]
            self.pair.begin_query(self.queries.lengths[q])
        return self.pair.length_with(self.target(t), self.targets.lengths[t])


cdef class Sink:
    """Takes rows over the targets from `first` up to `stop`, readable for 64 more entries."""

    cdef int form
    cdef int64_t confidence
    cdef bint has_bars  # it wants only the scores that beat what it has

    cdef bint wants(
        self, Kernel kernel, Py_ssize_t q, Py_ssize_t first, Py_ssize_t stop
    ) noexcept nogil:
        return True

    cdef int64_t least_length(
        self, Kernel kernel, Py_ssize_t q, Py_ssize_t first, Py_ssize_t stop
    ) noexcept nogil:
        """A shorter LCS with one of these targets is of no use, and may be understated."""
        return 1

    cdef int take_bytes(
        self, Kernel kernel, Py_ssize_t q, const uint8_t* row, Py_ssize_t first, Py_ssize_t stop
    ) except -1 nogil:
        return 0

    cdef int take_ints(
        self, Kernel kernel, Py_ssize_t q, const uint32_t* row, Py_ssize_t first, Py_ssize_t stop
    ) except -1 nogil:
        return 0

    cdef int take_some(
        self, Kernel kernel, Py_ssize_t q, const Found* found, Py_ssize_t count
    ) except -1 nogil:
        """In place of a row: the targets that matter, in any order."""
        return 0

    cdef void close(self, Kernel kernel, Py_ssize_t q) noexcept nogil:
        """The kernel has no more for this query."""


include "matrix_sink.pxi"
include "top_sink.pxi"
