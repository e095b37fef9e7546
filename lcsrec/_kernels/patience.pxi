# The patience kernel: the sparse kernel's work, for targets whose LCS is far shorter than they are.
#
# As in patience sorting, a target keeps one number for each length k: the earliest position at
# which a common subsequence of k symbols can end. A match at p takes the place of the first of
# them that is not below p. Positions count down from INT16_MAX here, so that 0 marks a length not
# yet reached, and one vector of these *piles* is updated with a comparison and a maximum.
#
# A *plane* holds one vector for each target of the tile. A plane is added when any target has
# filled those in use. A target that fills the last one, or is too long, gets its LCS as a pair.

cdef enum:
    PILES = VECTOR_BYTES // 2  # in a vector
    MOST_PLANES = 256 // PILES
    LONGEST_PILED = (1 << 15) - 2


cdef always_inline_void place_matches(
    SignedShorts* piles, Py_ssize_t pitch, int planes,
    const int32_t* holders, const int32_t* positions, Py_ssize_t count, SignedShorts* fullest,
) noexcept nogil:
    cdef SignedShorts match, before, own, placed = SHORT_ZERO, last = SHORT_ZERO
    cdef SignedShorts* target
    cdef Py_ssize_t p
    cdef int plane
    for p in range(count):
        target = piles + holders[p]
        match = <int16_t>LONGEST_PILED - (SHORT_ZERO + <int16_t>(positions[p]))
        before = SHORT_ZERO + <int16_t>INT16_MAX
        for plane in range(planes):
            own = target[plane * pitch]
            placed = shorts_max(own, match & shorts_above(shorts_after(before, own), match))
            target[plane * pitch], before = placed, own
        last |= placed
    fullest[0] = last


@cython.final
cdef class PatienceKernel(MatchKernel):
    cdef SignedShorts* piles
    cdef Py_ssize_t pitch, piled_targets, own
    cdef int planes

    def __init__(self, inputs, index, mirror, check):
        MatchKernel.__init__(self, inputs, index, mirror, check)
        self.pitch = self.tile_size + 6  # no power of two, which would put all in one cache set
        self.piles = <SignedShorts*>self.arena.zeros(MOST_PLANES * self.pitch, VECTOR_BYTES)
        self.piled_targets = inputs.targets.lengths.searchsorted(np.int32(LONGEST_PILED), "right")
        self.prepare_pairs()

    cdef int scan_tile(self, Sink sink, Py_ssize_t q, Py_ssize_t size) except -1 nogil:
        cdef Py_ssize_t m = self.queries.lengths[q], t
        cdef Py_ssize_t piled = max(0, min(size, self.piled_targets - self.tile_start))
        self.planes, self.own = 1, self.selves[q] - self.tile_start
        self.find_spans(self.ranges, m)
        self.apply_query(m, piled)
        self.count_piles(piled)
        for t in range(0 if self.planes == MOST_PLANES else piled, size):
            if t != self.own and (t >= piled or self.ints[t] == MOST_PLANES * PILES):
                self.ints[t] = self.pair_length(q, self.tile_start + t)
        return emit_row(self, sink, q, self.ints, size)

    cdef void apply(
        self, const int32_t* holders, const int32_t* positions, Py_ssize_t count, Py_ssize_t size
    ) noexcept nogil:
        cdef SignedShorts fullest
        cdef SignedShorts* piles = self.piles
        if size < self.tile_size:
            count = holders_below(holders, count, size)
        # Constant arguments let the compiler unroll the planes.
        if self.planes == 1:
            place_matches(piles, self.pitch, 1, holders, positions, count, &fullest)
        elif self.planes == 2:
            place_matches(piles, self.pitch, 2, holders, positions, count, &fullest)
        elif self.planes == 3:
            place_matches(piles, self.pitch, 3, holders, positions, count, &fullest)
        elif self.planes == 4:
            place_matches(piles, self.pitch, 4, holders, positions, count, &fullest)
        elif self.planes == 5:
            place_matches(piles, self.pitch, 5, holders, positions, count, &fullest)
        elif self.planes == 6:
            place_matches(piles, self.pitch, 6, holders, positions, count, &fullest)
        else:
            place_matches(piles, self.pitch, self.planes, holders, positions, count, &fullest)
        # One symbol lengthens an LCS by one at most.
        if (<int16_t*>&fullest)[PILES - 1] and self.planes < MOST_PLANES:
            self.planes += 1
        if 0 <= self.own < size:  # the query would soon fill every plane with itself
            piles[self.own] = SHORT_ZERO

    cdef void count_piles(self, Py_ssize_t size) noexcept nogil:
        """Add each target's length to the row, and clear its piles."""
        cdef uint32_t* lengths = self.ints
        cdef SignedShorts* piles
        cdef Py_ssize_t t
        cdef int plane
        for plane in range(self.planes):
            piles = self.piles + plane * self.pitch
            for t in range(size):
                lengths[t] += count_positive(piles[t])
                piles[t] = SHORT_ZERO


cdef inline Py_ssize_t holders_below(
    const int32_t* holders, Py_ssize_t count, int32_t size
) noexcept nogil:
    cdef Py_ssize_t start = 0, half
    if count == 0 or holders[count - 1] < size:
        return count
    while count > 1:
        half = count >> 1
        start += half * (holders[start + half - 1] < size)
        count -= half
    return start
