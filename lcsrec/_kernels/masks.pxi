# Match masks for one strip of query positions.
#
# A query symbol matches a range of codes. Sweeping the ends of those ranges in order, and
# flipping the symbol's bit at each, gives the masks of every code in time and memory that follow
# the strip, whatever δ and the alphabet. A code's row points into a pool of vectors, so the
# empty ones, which large alphabets mostly give, are all one vector that stays in the L1 cache.
# Every mask has its top bit set, for the reason given in pair.pxi.

cdef enum:
    STRIP = 7  # vectors; measured
    TEXT_PIECE = 1024  # text symbols filtered at a time
    KEPT_ROOM = TEXT_PIECE + 16
    PLAIN_ALPHABET = 1024  # codes that may have a plain table, with a row for each

cdef struct MaskRow:
    uint32_t byte_offsets[STRIP]

cdef struct RangeEnd:
    int32_t code
    uint8_t vector, lane, bit, opens


@cython.final
cdef class MaskTable:
    cdef Arena arena
    cdef uint16_t* row_of  # by code; row 0 matches nothing
    cdef MaskRow* rows
    cdef Vector* pool
    cdef RangeEnd* ends
    cdef RangeEnd* sorted_ends
    cdef uint64_t* marked  # one bit for each code at which a range ends
    cdef int32_t* boundaries  # those codes, ascending
    cdef int32_t* cursors
    cdef Py_ssize_t n_ends, n_boundaries, alphabet, widest
    cdef Vector* plain
    cdef uint32_t* piece_rows

    def __cinit__(self, Py_ssize_t alphabet, Py_ssize_t symbols):
        cdef Py_ssize_t most_ends = 2 * min(symbols, STRIP * LANES * 64) + 2
        self.arena = Arena()
        self.alphabet = alphabet
        self.row_of = <uint16_t*>self.arena.zeros(alphabet + 1, sizeof(uint16_t))
        self.marked = <uint64_t*>self.arena.zeros(alphabet // 64 + 1, sizeof(uint64_t))
        self.rows = <MaskRow*>self.arena.empty(most_ends, sizeof(MaskRow))
        self.pool = <Vector*>self.arena.empty(most_ends, sizeof(Vector))
        self.ends = <RangeEnd*>self.arena.empty(most_ends, sizeof(RangeEnd))
        self.sorted_ends = <RangeEnd*>self.arena.empty(most_ends, sizeof(RangeEnd))
        self.boundaries = <int32_t*>self.arena.empty(most_ends, sizeof(int32_t))
        self.cursors = <int32_t*>self.arena.empty(most_ends, sizeof(int32_t))
        self.piece_rows = <uint32_t*>self.arena.empty(TEXT_PIECE, sizeof(uint32_t))
        memset(self.rows, 0, sizeof(MaskRow))
        self.pool[0] = ZERO + TOP_BIT

    cdef allow_plain(self):
        if self.alphabet <= PLAIN_ALPHABET:
            self.plain = <Vector*>self.arena.empty(self.alphabet * STRIP, sizeof(Vector))

    cdef void clear(self) noexcept nogil:
        cdef Py_ssize_t i, code
        for i in range(self.n_boundaries - 1):
            if self.widest > 1 and self.row_of[self.boundaries[i]]:
                for code in range(self.boundaries[i] + 1, self.boundaries[i + 1]):
                    self.row_of[code] = 0
            self.row_of[self.boundaries[i]] = 0
        self.n_ends = self.n_boundaries = self.widest = 0

    cdef inline void add(
        self, int32_t low, int32_t stop, int vector, int lane, int bit
    ) noexcept nogil:
        """The query symbol at this place of a word matches the codes from low up to stop."""
        self.ends[self.n_ends] = RangeEnd(low, vector, lane, bit + 1, 1)
        self.ends[self.n_ends + 1] = RangeEnd(stop, vector, lane, bit + 1, 0)
        self.n_ends += 2
        self.widest = max(self.widest, stop - low)

    cdef void sort_ends(self) noexcept nogil:
        """A counting sort, after which an end's code is the number of its boundary, from 1."""
        cdef Py_ssize_t i, count = 0
        cdef int32_t code, total = 0
        cdef uint64_t bits
        cdef RangeEnd end
        cdef int32_t* cursors = self.cursors
        for i in range(self.n_ends):
            code = self.ends[i].code
            self.marked[code >> 6] |= ONE << (code & 63)
        for i in range(self.alphabet // 64 + 1):
            bits = self.marked[i]
            while bits:
                code = 64 * i + lowest_bit(bits)
                self.boundaries[count] = code
                count += 1
                self.row_of[code] = count
                bits &= bits - 1
                self.marked[i] = 0
        self.n_boundaries = count
        memset(cursors, 0, (count + 1) * sizeof(int32_t))
        for i in range(self.n_ends):
            self.ends[i].code = self.row_of[self.ends[i].code]
            cursors[self.ends[i].code] += 1
        for i in range(count + 1):
            cursors[i], total = total, total + cursors[i]
        for i in range(self.n_ends):
            end = self.ends[i]
            self.sorted_ends[cursors[end.code]] = end
            cursors[end.code] += 1

    cdef void build(self) noexcept nogil:
        cdef Vector masks[STRIP]
        cdef int32_t open_ranges[STRIP]
        cdef int32_t changed_at[STRIP]
        cdef uint32_t places[STRIP]
        cdef uint32_t offsets[STRIP]
        cdef uint32_t pooled = 0, offset, any_match
        cdef MaskRow* rows = self.rows
        cdef Py_ssize_t i, code
        cdef RangeEnd end
        cdef int v
        cdef bint fresh
        self.sort_ends()
        for v in range(STRIP):
            masks[v] = ZERO + TOP_BIT
            open_ranges[v] = changed_at[v] = places[v] = offsets[v] = 0
        # Each row first holds its difference from the row before.
        memset(rows + 1, 0, self.n_boundaries * sizeof(MaskRow))
        for i in range(self.n_ends):
            end = self.sorted_ends[i]
            v = end.vector
            masks[v] ^= spread_bits[1 << end.lane] << end.bit
            open_ranges[v] += 2 * end.opens - 1
            fresh = changed_at[v] != end.code
            changed_at[v] = end.code
            pooled += fresh
            places[v] += (pooled - places[v]) * fresh
            self.pool[places[v]] = masks[v]
            offset = places[v] * VECTOR_BYTES * (open_ranges[v] != 0)
            rows[end.code].byte_offsets[v] ^= offset ^ offsets[v]
            offsets[v] = offset
        for i in range(self.n_boundaries):
            any_match = 0
            for v in range(STRIP):
                offsets[v] ^= rows[i + 1].byte_offsets[v]  # all ranges have closed, so from 0
                rows[i + 1].byte_offsets[v] = offsets[v]
                any_match |= offsets[v]
            self.row_of[self.boundaries[i]] = (i + 1) * (any_match != 0)
            if self.widest > 1 and any_match:
                for code in range(self.boundaries[i] + 1, self.boundaries[i + 1]):
                    self.row_of[code] = i + 1

    cdef void build_plain(self, int width, int pitch) noexcept nogil:
        """Copy the masks to where a code finds them with no row and no filter."""
        cdef Py_ssize_t code
        cdef int v
        for code in range(self.alphabet):
            for v in range(width):
                self.plain[code * pitch + v] = mask_at(self.pool, self.rows + self.row_of[code], v)

    cdef Py_ssize_t keep(
        self, const int32_t* text, Py_ssize_t n, const uint8_t* carries, int32_t* kept
    ) noexcept nogil:
        """List the symbols of a piece that match or bring a carry, each as place << 16 | row."""
        cdef const uint16_t* row_of = self.row_of
        cdef uint32_t* rows = self.piece_rows
        cdef Py_ssize_t j, start = 0, count = 0
        cdef uint64_t wanted, two
        for j in range(n // 2):
            memcpy(&two, text + 2 * j, sizeof(two))  # a text need not start on a multiple of 8
            (<uint64_t*>rows)[j] = row_of[<uint32_t>two] | <uint64_t>row_of[two >> 32] << 32
        rows[n - 1] = row_of[text[n - 1]]
        while start < n:
            wanted = above(rows + start, <uint32_t>0)
            if carries != NULL:
                wanted |= above(carries + start, <uint8_t>0)
            wanted &= low_bits(n - start)
            pick_with_places(rows + start, wanted, start, kept + count)
            count += popcount(wanted)
            start += 64
        return count


cdef inline Vector mask_at(const Vector* pool, const MaskRow* row, int vector) noexcept nogil:
    return (<const Vector*>(<const char*>pool + row.byte_offsets[vector]))[0]
