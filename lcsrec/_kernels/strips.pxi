# The inner loop of the lanes kernel: a strip of query words, in registers, past several texts.
#
# The words of one text wait for each other's carries, so STREAMS texts run side by side to keep
# the vector units busy.

cdef enum:
    STREAMS = 2 + 2 * (LANES >> 3)  # measured: 4 with the 32 registers of AVX-512
    FIELD_STREAMS = 6  # for one word, whose state is a single register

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
    int width, bint plain, bint carried_in, bint carried_out,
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
            carry[s] = spread_bits[carry_byte[s][0]] if carried_in else ZERO
        for w in range(width):
            for s in range(STREAMS):
                mask = masks[s][w] if plain else mask_at(pool, row[s], w)
                total[s] = total_of(carry[s], state[s][w], mask)
                state[s][w] = next_state(state[s][w], mask, total[s])
                carry[s] = total[s] >> 63
        if carried_out:
            for s in range(STREAMS):
                carry_byte[s][0] = lane_signs(total[s])
    for s in range(STREAMS):
        for w in range(width):
            streams[s].state[w] = state[s][w]


cdef always_inline_void advance_width(
    Stream* streams, Py_ssize_t count, const Vector* pool, const MaskRow* rows,
    int width, bint plain, bint carried_in, bint carried_out,
) noexcept nogil:
    # Constant arguments let the compiler unroll the words into registers.
    if width == STRIP:
        advance_strip(streams, count, pool, rows, STRIP, plain, carried_in, carried_out)
    elif width == 6:
        advance_strip(streams, count, pool, rows, 6, plain, carried_in, carried_out)
    elif width == 5:
        advance_strip(streams, count, pool, rows, 5, plain, carried_in, carried_out)
    elif width == 4:
        advance_strip(streams, count, pool, rows, 4, plain, carried_in, carried_out)
    elif width == 3:
        advance_strip(streams, count, pool, rows, 3, plain, carried_in, carried_out)
    elif width == 2:
        advance_strip(streams, count, pool, rows, 2, plain, carried_in, carried_out)
    else:
        advance_strip(streams, count, pool, rows, 1, plain, carried_in, carried_out)


cdef always_inline_void advance_carried(
    Stream* streams, Py_ssize_t count, const Vector* pool, const MaskRow* rows,
    int width, bint plain, bint carried_in, bint carried_out,
) noexcept nogil:
    if carried_in and carried_out:
        advance_width(streams, count, pool, rows, width, plain, True, True)
    elif carried_in:
        advance_width(streams, count, pool, rows, width, plain, True, False)
    elif carried_out:
        advance_width(streams, count, pool, rows, width, plain, False, True)
    else:
        advance_width(streams, count, pool, rows, width, plain, False, False)


cdef void advance_streams(
    Stream* streams, Py_ssize_t count, MaskTable masks,
    int width, bint plain, bint carried_in, bint carried_out,
) noexcept nogil:
    if plain:
        advance_carried(streams, count, masks.plain, NULL, width, True, carried_in, carried_out)
    else:
        advance_carried(
            streams, count, masks.pool, masks.rows, width, False, carried_in, carried_out
        )


cdef inline Vector advance_fields(
    Vector state, const Vector* pool, const MaskRow* rows, const uint16_t* row_of, int32_t code,
    Vector fields, bint plain,
) noexcept nogil:
    cdef Vector mask = pool[code] if plain else mask_at(pool, rows + row_of[code], 0)
    return ((state + (state & mask)) | (state & ~mask)) & fields


cdef always_inline_void pass_fields(
    MaskTable masks, const int32_t** all_texts, const Py_ssize_t* lengths, Vector fields,
    Vector* results, bint plain,
) noexcept nogil:
    """Whole texts, shortest first, past one word whose `fields` hold queries. Nothing carries."""
    cdef Vector states[FIELD_STREAMS]
    cdef const int32_t* texts[FIELD_STREAMS]
    cdef const Vector* pool = masks.plain if plain else masks.pool
    cdef const MaskRow* rows = masks.rows
    cdef const uint16_t* row_of = masks.row_of
    cdef Py_ssize_t j
    cdef int s
    for s in range(FIELD_STREAMS):
        states[s] = fields
        texts[s] = all_texts[s]
    for j in range(lengths[0]):
        for s in range(FIELD_STREAMS):
            states[s] = advance_fields(states[s], pool, rows, row_of, texts[s][j], fields, plain)
    for s in range(FIELD_STREAMS):
        results[s] = states[s]
    for s in range(1, FIELD_STREAMS):
        for j in range(lengths[0], lengths[s]):
            results[s] = advance_fields(results[s], pool, rows, row_of, texts[s][j], fields, plain)
