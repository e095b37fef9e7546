# The inner loop of the lanes kernel: a strip of query words, in registers, past several texts.
#
# The words of one text wait for each other's carries, so STREAMS texts run side by side to keep
# the vector units busy.

cdef enum:
    STREAMS = 4

cdef struct Stream:
    Vector state[STRIP]
    const int32_t* symbols  # codes for a plain table, else what MaskTable.keep found
    uint8_t* carries
    Py_ssize_t ready  # symbols left at those pointers
    Py_ssize_t target, done
    uint8_t* text_carries
    int32_t kept[KEPT_ROOM + 4]  # 4 more start each stream on a cache line


cdef always_inline_void advance_strip(
    Stream* streams, Py_ssize_t count, const Vector* pool, const MaskRow* rows,
    int width, bint plain, bint carried,
) noexcept nogil:
    cdef Vector state[STREAMS][STRIP]
    cdef Vector carry[STREAMS]
    cdef Vector total[STREAMS]
    cdef const int32_t* symbols[STREAMS]
    cdef uint8_t* carries[STREAMS]
    cdef const Vector* masks[STREAMS]
    cdef const MaskRow* row[STREAMS]
    cdef uint8_t* carry_byte[STREAMS]
    cdef Vector mask
    cdef Py_ssize_t j
    cdef uint32_t symbol
    cdef int s, w
    for s in range(STREAMS):
        symbols[s], carries[s] = streams[s].symbols, streams[s].carries
        for w in range(width):
            state[s][w] = streams[s].state[w]
    for j in range(count):
        for s in range(STREAMS):
            symbol = symbols[s][j]
            masks[s] = pool + symbol * STRIP
            row[s] = rows + (symbol & 0xFFFF)
            carry_byte[s] = carries[s] + (j if plain else symbol >> 16)
            carry[s] = spread_bits[carry_byte[s][0]] if carried else ZERO
        for w in range(width):
            for s in range(STREAMS):
                mask = masks[s][w] if plain else mask_at(pool, row[s], w)
                total[s] = state[s][w] + addend(carry[s], state[s][w], mask)
                state[s][w] = next_state(state[s][w], mask, total[s])
                carry[s] = total[s] >> 63
        if carried:
            for s in range(STREAMS):
                carry_byte[s][0] = lane_signs(total[s])
    for s in range(STREAMS):
        for w in range(width):
            streams[s].state[w] = state[s][w]


cdef always_inline_void advance_width(
    Stream* streams, Py_ssize_t count, const Vector* pool, const MaskRow* rows,
    int width, bint plain, bint carried,
) noexcept nogil:
    # Constant arguments let the compiler unroll the words into registers.
    if width == STRIP:
        advance_strip(streams, count, pool, rows, STRIP, plain, carried)
    elif width == 5:
        advance_strip(streams, count, pool, rows, 5, plain, carried)
    elif width == 4:
        advance_strip(streams, count, pool, rows, 4, plain, carried)
    elif width == 3:
        advance_strip(streams, count, pool, rows, 3, plain, carried)
    elif width == 2:
        advance_strip(streams, count, pool, rows, 2, plain, carried)
    else:
        advance_strip(streams, count, pool, rows, 1, plain, carried)


cdef void advance_streams(
    Stream* streams, Py_ssize_t count, MaskTable masks, int width, bint plain, bint carried
) noexcept nogil:
    if plain and carried:
        advance_width(streams, count, masks.plain, NULL, width, True, True)
    elif plain:
        advance_width(streams, count, masks.plain, NULL, width, True, False)
    elif carried:
        advance_width(streams, count, masks.pool, masks.rows, width, False, True)
    else:
        advance_width(streams, count, masks.pool, masks.rows, width, False, False)
