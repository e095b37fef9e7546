# Bit columns: for a popular symbol, one bit for each target of a tile.
#
# Of each 512 targets, number t is bit t // 64 of byte t % 64, so a shift and a mask give 64
# consecutive counters.

cdef enum:
    COLUMN_BLOCK = 512
    COLUMNS_AT_ONCE = 8 * 15  # a nibble counts the eights
    MOST_LEVELS = 6

cdef extern from *:
    const uint64_t EVERY_NIBBLE "UINT64_C(0x1111111111111111)"
    const uint64_t LOW_NIBBLES "UINT64_C(0x0F0F0F0F0F0F0F0F)"


cdef inline uint32_t byte_of(uint32_t t) noexcept nogil:
    return t // COLUMN_BLOCK * 64 + t % 64


cdef inline uint32_t bit_of(uint32_t t) noexcept nogil:
    return 1 << (t // 64 % 8)


cdef inline Py_ssize_t column_bytes(Py_ssize_t size) noexcept nogil:
    return ((size - 1) // COLUMN_BLOCK + 1) * 64


def build_columns(
    inputs, const int64_t[::1] offsets, const int32_t[::1] holders, Py_ssize_t tile_size,
    const int64_t[::1] popular,
):
    """Bits, by tile and popular code, of the targets that hold a match; and those matches."""
    cdef const int32_t[::1] lows = inputs.lows, stops = inputs.stops
    cdef Py_ssize_t tiles = (len(inputs.targets.ids) - 1) // tile_size + 1, tile, c, p
    cdef Py_ssize_t alphabet = inputs.alphabet
    columns = np.zeros((tiles, popular.shape[0], tile_size // 8), np.uint8)
    sizes = np.empty((tiles, popular.shape[0]), np.int64)
    cdef uint8_t[:, :, ::1] view = columns
    cdef int64_t[:, ::1] size_view = sizes
    cdef Span span
    cdef const int64_t* tile_offsets
    cdef uint8_t* column
    cdef uint32_t t
    with nogil:
        for tile in range(tiles):
            tile_offsets = &offsets[tile * alphabet]
            for c in range(popular.shape[0]):
                column = &view[tile, c, 0]
                span = Span(tile_offsets[lows[popular[c]]], tile_offsets[stops[popular[c]]])
                size_view[tile, c] = span_size(span)
                for p in range(span.start, span.stop):
                    t = holders[p]
                    column[byte_of(t)] |= bit_of(t)
    return columns, sizes


cdef inline Vector add_bits(Vector* total, Vector a, Vector b) noexcept nogil:
    """A full adder for each bit: add a and b to the total, and return the carries."""
    cdef Vector partial = total[0] ^ a, carries = (total[0] & a) | (partial & b)
    total[0] = partial ^ b
    return carries


cdef inline Vector bits_at(const uint8_t* column, Py_ssize_t byte) noexcept nogil:
    return (<const Vector*>(column + byte))[0]


cdef inline Vector add_four(
    Vector* ones, Vector* twos, const uint8_t** columns, Py_ssize_t byte
) noexcept nogil:
    cdef Vector first = add_bits(ones, bits_at(columns[0], byte), bits_at(columns[1], byte))
    cdef Vector second = add_bits(ones, bits_at(columns[2], byte), bits_at(columns[3], byte))
    return add_bits(twos, first, second)


cdef inline void add_to_nibbles(Vector* nibbles, Vector bits, int doublings) noexcept nogil:
    cdef int j
    for j in range(4):
        nibbles[j] += (bits >> j & EVERY_NIBBLE) << doublings


cdef inline void add_to_bytes(Vector* sums, const Vector* nibbles, int doublings) noexcept nogil:
    cdef int j
    for j in range(4):
        sums[j] += (nibbles[j] & LOW_NIBBLES) << doublings
        sums[j + 4] += (nibbles[j] >> 4 & LOW_NIBBLES) << doublings


cdef inline void add_columns(
    Vector* sums, const uint8_t** columns, Py_ssize_t count, Py_ssize_t byte
) noexcept nogil:
    """Add one vector of at most COLUMNS_AT_ONCE columns: eight at a time as bits, then the rest."""
    cdef Vector units[4]
    cdef Vector eights[4]
    cdef Vector ones = ZERO, twos = ZERO, fours = ZERO, first, second
    cdef Py_ssize_t c
    for c in range(4):
        units[c] = eights[c] = ZERO
    if count >= 8:
        for c in range(count // 8):
            first = add_four(&ones, &twos, columns + 8 * c, byte)
            second = add_four(&ones, &twos, columns + 8 * c + 4, byte)
            add_to_nibbles(eights, add_bits(&fours, first, second), 0)
        add_to_bytes(sums, eights, 3)
        add_to_nibbles(units, ones, 0)
        add_to_nibbles(units, twos, 1)
        add_to_nibbles(units, fours, 2)
    for c in range(count - count % 8, count):
        add_to_nibbles(units, bits_at(columns[c], byte), 0)
    add_to_bytes(sums, units, 0)


cdef void sum_columns(
    const uint8_t** columns, Py_ssize_t count, uint8_t* counters, Py_ssize_t size
) noexcept nogil:
    """Set byte counters to the sums of at most 255 columns."""
    cdef Vector sums[8]
    cdef Py_ssize_t v, start, byte
    cdef int j
    for v in range(column_bytes(size) // VECTOR_BYTES):
        byte, start = v * VECTOR_BYTES, 0
        for j in range(8):
            sums[j] = ZERO
        while start < count:
            add_columns(sums, columns + start, min(COLUMNS_AT_ONCE, count - start), byte)
            start += COLUMNS_AT_ONCE
        for j in range(8):
            (<Vector*>(counters + byte // 64 * COLUMN_BLOCK + 64 * j + byte % 64))[0] = sums[j]


cdef always_inline_void mark_levels(
    const uint8_t** columns, Py_ssize_t count, uint8_t* marked, Py_ssize_t size, int levels
) noexcept nogil:
    cdef Vector more_than[2][MOST_LEVELS]  # a cache line at a time, with AVX2
    cdef Vector bits
    cdef Py_ssize_t line, c
    cdef int half, level, halves = 1 if LANES == 8 else 2
    for line in range(column_bytes(size) // (halves * VECTOR_BYTES)):
        for half in range(halves):
            for level in range(levels):
                more_than[half][level] = ZERO
        for c in range(count):
            for half in range(halves):
                bits = (<const Vector*>columns[c])[halves * line + half]
                for level in range(levels - 1, 0, -1):
                    more_than[half][level] |= more_than[half][level - 1] & bits
                more_than[half][0] |= bits
        for half in range(halves):
            (<Vector*>marked)[halves * line + half] |= more_than[half][levels - 1]


cdef void mark_holders(
    const uint8_t** columns, Py_ssize_t count, uint8_t* marked, Py_ssize_t size, int least
) noexcept nogil:
    """Add to a column the targets that are in at least 2 to MOST_LEVELS of these."""
    # Constant arguments let the compiler keep the levels in registers.
    if least == 2:
        mark_levels(columns, count, marked, size, 2)
    elif least == 3:
        mark_levels(columns, count, marked, size, 3)
    elif least == 4:
        mark_levels(columns, count, marked, size, 4)
    elif least == 5:
        mark_levels(columns, count, marked, size, 5)
    else:
        mark_levels(columns, count, marked, size, MOST_LEVELS)


cdef Py_ssize_t take_marked(uint8_t* marked, Py_ssize_t size, int32_t* targets) noexcept nogil:
    """List the targets in a column, clear it, and return how many there were."""
    cdef Py_ssize_t block, place, count = 0
    cdef uint64_t filled
    cdef uint8_t* bits
    for block in range(column_bytes(size) // 64):
        bits = marked + 64 * block
        filled = above(bits, <uint8_t>0)
        while filled:
            place = lowest_bit(filled)
            filled &= filled - 1
            while bits[place]:
                targets[count] = COLUMN_BLOCK * block + 64 * lowest_bit(bits[place]) + place
                bits[place] &= bits[place] - 1
                count += 1
    return count
