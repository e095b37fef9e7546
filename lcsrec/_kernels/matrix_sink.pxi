# Rows into a zeroed dense matrix: int32 lengths, or float64 similarities.

ctypedef fused Cell:
    int32_t
    double

cdef enum:
    MIRROR_TILE = 48


@cython.final
cdef class MatrixSink(Sink):
    cdef int32_t[:, ::1] lengths
    cdef double[:, ::1] scores
    cdef bint raw

    def __init__(self, matrix, int form, int64_t confidence):
        self.form, self.confidence = form, confidence
        self.raw = matrix.dtype == np.int32
        if self.raw:
            self.lengths = matrix
        else:
            self.scores = matrix

    cdef int take_bytes(
        self, Kernel kernel, Py_ssize_t q, const uint8_t* row, Py_ssize_t first, Py_ssize_t stop
    ) except -1 nogil:
        return write_row(self, kernel, q, row, first, stop)

    cdef int take_ints(
        self, Kernel kernel, Py_ssize_t q, const uint32_t* row, Py_ssize_t first, Py_ssize_t stop
    ) except -1 nogil:
        return write_row(self, kernel, q, row, first, stop)

    cdef int take_some(
        self, Kernel kernel, Py_ssize_t q, const Found* found, Py_ssize_t count
    ) except -1 nogil:
        cdef Py_ssize_t i
        for i in range(count):
            self.take_one(kernel, q, found[i].target, found[i].length)
        return 0

    cdef inline int take_one(
        self, Kernel kernel, Py_ssize_t q, Py_ssize_t t, int64_t length
    ) except -1 nogil:
        if t == kernel.selves[q]:
            length = kernel.queries.lengths[q]
        elif kernel.gives_bounds and length > 1 and length >= self.confidence:
            length = kernel.pair_length(q, t)
        if length < self.confidence:
            return 0
        if self.raw:
            self.lengths[kernel.queries.ids[q], kernel.targets.ids[t]] = length
        else:
            self.scores[kernel.queries.ids[q], kernel.targets.ids[t]] = normalized(
                self.form, length, kernel.queries.lengths[q], kernel.targets.lengths[t]
            )
        return 0

    cdef void close(self, Kernel kernel, Py_ssize_t q) noexcept nogil:
        if kernel.selves[q] >= 0:
            self.take_one(kernel, q, kernel.selves[q], 0)


cdef int write_row(
    MatrixSink sink, Kernel kernel, Py_ssize_t q, const Counter* row,
    Py_ssize_t first, Py_ssize_t stop,
) except -1 nogil:
    cdef const int32_t* ids = &kernel.targets.ids[0]
    cdef int32_t* cells = &sink.lengths[kernel.queries.ids[q], 0] if sink.raw else NULL
    cdef bint plain = sink.raw and not kernel.gives_bounds and sink.confidence <= 1
    cdef Py_ssize_t t, base = first
    cdef uint64_t mask
    if plain and kernel.places != NULL and stop - first == sink.lengths.shape[1]:
        for t in range(stop):  # writing in order spares a wait for each cache line
            cells[t] = row[kernel.places[t]]
        return 0
    row -= first
    while base < stop:
        mask = above(row + base, <Counter>0) & low_bits(stop - base)
        if plain and popcount(mask) > 24:
            for t in range(base, min(base + 64, stop)):
                cells[ids[t]] = row[t]
            mask = 0
        while mask:
            t = base + lowest_bit(mask)
            mask &= mask - 1
            if plain:
                cells[ids[t]] = row[t]
            else:
                sink.take_one(kernel, q, t, row[t])
        base += 64
    return 0


def normalize(
    const int32_t[:, ::1] lengths, const int32_t[::1] row_sizes, const int32_t[::1] column_sizes,
    int form, int64_t confidence,
):
    """The similarities of lengths that were computed earlier."""
    matrix = np.empty((lengths.shape[0], lengths.shape[1]))
    cdef double[:, ::1] scores = matrix
    cdef int32_t least = min(max(1, confidence), INT32_MAX)
    cdef Py_ssize_t i, j
    cdef double m
    with nogil:
        for i in range(lengths.shape[0]):
            m = max(1, row_sizes[i])
            for j in range(lengths.shape[1]):
                scores[i, j] = normalized(
                    form, lengths[i, j] * (lengths[i, j] >= least), m, max(1, column_sizes[j])
                )
    return matrix


cdef inline void prefetch_row(const Cell* cells) noexcept nogil:
    """A row of the next tile: there are too many for the processor to foresee."""
    cdef size_t line
    for line in range(MIRROR_TILE * sizeof(Cell) // 64 + 1):
        prefetch(<const char*>cells + 64 * line)


def mirror_rows(Cell[:, ::1] matrix, Py_ssize_t first, Py_ssize_t stop):
    """Complete these rows and their columns, where each pair is set on one side only."""
    # The far tile passes through a buffer, so that the matrix is only ever walked along its rows.
    cdef Cell far[MIRROR_TILE][MIRROR_TILE]
    cdef Cell* near
    cdef Py_ssize_t top = first, left, i, j, height, width
    with nogil:
        while top < stop:
            height, left = min(MIRROR_TILE, stop - top), 0
            while left < top:
                width = min(MIRROR_TILE, top - left)
                for j in range(width):
                    near = &matrix[left + j, top]
                    prefetch_row(near + MIRROR_TILE * matrix.shape[1])
                    for i in range(height):
                        far[i][j] = near[i]
                for i in range(height):
                    near = &matrix[top + i, left]
                    prefetch_row(near + MIRROR_TILE)
                    for j in range(width):
                        near[j] += far[i][j]
                        far[i][j] = near[j]
                for j in range(width):
                    near = &matrix[left + j, top]
                    for i in range(height):
                        near[i] = far[i][j]
                left += width
            for i in range(top, top + height):
                for j in range(top, i):
                    matrix[i, j] += matrix[j, i]
                    matrix[j, i] = matrix[i, j]
            top += height
