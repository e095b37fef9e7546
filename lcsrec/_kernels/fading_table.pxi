# The fading LCS table, one column at a time. A cell holds a value for each view, in two vectors
# of the width that every CPU has. Left to itself, the compiler works on one view at a time.

cdef extern from *:
    """
    typedef float Quad __attribute__((vector_size(16), aligned(4)));
    #define quad_of(x) ((Quad){x, x, x, x})
    #ifdef __SSE__
    #define quad_max __builtin_ia32_maxps
    #else
    typedef int QuadMask __attribute__((vector_size(16)));
    #define quad_max(a, b) ((Quad)((((a) > (b)) & (QuadMask)(a)) | (((a) <= (b)) & (QuadMask)(b))))
    #endif
    """
    ctypedef float Quad  # so that Cython passes + and * through
    Quad quad_of(float) nogil
    Quad quad_max(Quad, Quad) nogil

cdef enum:
    VIEWS = 8

ctypedef struct Cell:
    Quad low
    Quad high

# Stands for 0 in a cell. Values left to fade for ever would become denormal, which is slow.
cdef float NOTHING = 1e-18


cdef inline Cell cell_of(float value) noexcept nogil:
    return Cell(quad_of(value), quad_of(value))


cdef inline Cell cell_at(const float* values) noexcept nogil:
    return (<const Cell*>values)[0]


cdef inline float in_view(Cell cell, Py_ssize_t view) noexcept nogil:
    return (<float*>&cell)[view]


cdef inline Cell plus(Cell a, Cell b) noexcept nogil:
    return Cell(a.low + b.low, a.high + b.high)


cdef inline Cell times(Cell a, Cell b) noexcept nogil:
    return Cell(a.low * b.low, a.high * b.high)


cdef inline Cell larger(Cell a, Cell b) noexcept nogil:
    return Cell(quad_max(a.low, b.low), quad_max(a.high, b.high))


cdef inline Cell either(Cell flags, Cell chosen, Cell otherwise) noexcept nogil:
    """`chosen` in the views whose flag is 1, and `otherwise` where it is 0."""
    cdef Cell others = plus(cell_of(1), times(flags, cell_of(-1)))
    return plus(times(flags, chosen), times(others, otherwise))


cdef inline Cell advance(
    Cell* column, const int32_t* query, const Cell* gains, Py_ssize_t m, int32_t symbol, Cell fade
) noexcept nogil:
    """Move the column on to a symbol of the other sequence, and return its last cell.

    Columns without a match only fade, so they may be skipped: `fade` is λ to the steps taken.
    """
    cdef Cell above = cell_of(NOTHING), diagonal = cell_of(0), left
    cdef Py_ssize_t a
    for a in range(m):
        left = times(column[a], fade)
        above = larger(above, left)
        if query[a] == symbol:
            above = larger(above, plus(diagonal, gains[a]))
        column[a], diagonal = above, left
    return above


def fading_table(
    const int32_t[::1] query, const float[::1] gains, const int32_t[::1] other, float fade
):
    """The whole table, a row for each symbol of the query and a column for each of the other's."""
    cdef Py_ssize_t a, b, m = query.shape[0]
    result = np.zeros((m, other.shape[0]), np.float32)
    cdef float[:, ::1] table = result, cells = np.zeros((2 * m + 1, VIEWS), np.float32)
    cdef Cell* column = <Cell*>&cells[0, 0]
    with nogil:
        for a in range(m):
            column[m + a] = cell_of(gains[a])
        for b in range(other.shape[0] if m else 0):
            advance(column, &query[0], column + m, m, other[b], cell_of(fade))
            for a in range(m):
                table[a, b] = cells[a, 0] if cells[a, 0] > NOTHING else 0
    return result
