# The sparse kernel: work follows the number of matches, not the number of pairs.
#
# Every target keeps one bit for each of its positions, set where the LCS with the query so far
# grows (the complement of the state in pair.pxi). A match at position p sets bit p and clears
# the lowest set bit at or above p; if there is none, the LCS grew.

cdef enum:
    SUMMARY_LIMIT = 64 * 64  # positions whose words one summary word can describe


cdef inline bint match_in_word(uint64_t* word, int position) noexcept nogil:
    cdef uint64_t higher = word[0] & (ALL_BITS << position)
    word[0] = (word[0] ^ (higher & -higher)) | (ONE << position)
    return higher == 0


cdef inline bint match_with_summary(uint64_t* summary, int32_t position) noexcept nogil:
    """The words follow their summary, whose bit w tells that word w is not zero. No branches."""
    cdef uint64_t* words = summary + 1
    cdef uint64_t here = position >> 6, used = summary[0], word = words[here]
    cdef uint64_t later = used & (ALL_BITS << 1 << here)
    # Both words are read before either is written: a load that only sometimes meets the last
    # store makes the processor wait every time.
    cdef uint64_t next = lowest_bit(later | ONE << 63) & -<uint64_t>(later != 0)
    cdef uint64_t next_word = words[next]
    cdef uint64_t grew = match_in_word(&word, position & 63)
    cdef uint64_t found = grew & (later != 0)
    next_word &= next_word - found
    words[next] = next_word
    words[here] = word
    summary[0] = (used ^ ((found & (next_word == 0)) << next)) | (ONE << here)
    return grew ^ found


cdef inline bint match_with_top(uint64_t* top, int32_t position) noexcept nogil:
    """The words follow the number of the highest one that is not zero."""
    cdef uint64_t* words = top + 1
    cdef uint64_t here = position >> 6, next = here + 1
    if not match_in_word(words + here, position & 63):
        return False
    if here >= top[0]:
        top[0] = here
        return True
    while words[next] == 0:
        next += 1
    words[next] &= words[next] - 1
    if words[next] == 0 and next == top[0]:
        top[0] = here
    return False


@cython.final
cdef class SparseKernel(MatchKernel):
    cdef const int64_t[::1] word_starts  # by target
    cdef uint64_t* words
    cdef Py_ssize_t one_word_targets, summarized_targets

    def __init__(self, inputs, index, mirror, check):
        MatchKernel.__init__(self, inputs, index, mirror, check)
        self.word_starts = index.word_starts
        self.one_word_targets, self.summarized_targets = np.searchsorted(
            inputs.targets.lengths, [64, SUMMARY_LIMIT], "right"
        )
        self.words = <uint64_t*>self.arena.zeros(
            index.word_starts[self.targets.size]
            - index.word_starts[max(0, self.targets.size - self.tile_size)],
            sizeof(uint64_t),
        )

    cdef int scan_tile(self, Sink sink, Py_ssize_t q, Py_ssize_t size) except -1 nogil:
        cdef Py_ssize_t m = self.queries.lengths[q], start = self.tile_start
        cdef int64_t needed, total = self.find_spans(self.ranges, m)
        self.apply_query(m, size)
        self.clear_words(m, size, total)
        if total * SWEEP_PER_POSTING > size or self.mirror:
            return emit_row(self, sink, q, self.ints, size)
        needed = sink.least_length(self, q, start, start + size)
        return emit_listed(self, sink, q, self.ints, self.list_holders(m), needed)

    cdef void apply(
        self, const int32_t* holders, const int32_t* positions, Py_ssize_t count, Py_ssize_t size
    ) noexcept nogil:
        cdef const int64_t* word_starts = &self.word_starts[self.tile_start]
        cdef uint64_t* words = self.words
        cdef uint32_t* lengths = self.ints
        cdef int64_t origin = word_starts[0]
        cdef Py_ssize_t p = 0, limit = min(size, self.one_word_targets - self.tile_start)
        cdef int32_t t
        while p < count and holders[p] < limit:
            t = holders[p]
            lengths[t] += match_in_word(words + t, positions[p])
            p += 1
        limit = min(size, self.summarized_targets - self.tile_start)
        while p < count and holders[p] < limit:
            t = holders[p]
            lengths[t] += match_with_summary(words + (word_starts[t] - origin), positions[p])
            p += 1
        while p < count and holders[p] < size:
            t = holders[p]
            lengths[t] += match_with_top(words + (word_starts[t] - origin), positions[p])
            p += 1

    cdef void clear_words(self, Py_ssize_t m, Py_ssize_t size, int64_t met) noexcept nogil:
        cdef const int64_t* word_starts = &self.word_starts[self.tile_start]
        cdef Py_ssize_t i, p, t, used = word_starts[size] - word_starts[0]
        cdef uint64_t* words
        if 16 * met > used:
            memset(self.words, 0, used * sizeof(uint64_t))
            return
        for i in range(m):
            for p in range(self.spans[i].start, self.spans[i].stop):
                t = self.holders[p]
                words = self.words + (word_starts[t] - word_starts[0])
                words[0] = 0
                if self.tile_start + t >= self.one_word_targets:
                    words[1 + (self.positions[p] >> 6)] = 0
