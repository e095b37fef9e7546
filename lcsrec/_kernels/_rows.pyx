"""Sparse rows, given as (starts, stops, columns, values): a typed view, and packing."""

cimport cython
from libc.stdint cimport int32_t, int64_t, uint8_t
from libc.string cimport memcpy

import numpy as np


@cython.final
cdef class View:
    def __cinit__(self, rows):
        self.starts, self.stops, self.columns, self.values = rows

    cdef void flag(self, Py_ssize_t row, uint8_t[::1] flags, uint8_t value) noexcept nogil:
        cdef Py_ssize_t p
        for p in range(self.starts[row], self.stops[row]):
            flags[self.columns[p]] = value


def pack_rows(rows, const int64_t[::1] offsets):
    """The columns and the values, with the rows end to end at `offsets`."""
    cdef View source = View(rows)
    cdef Py_ssize_t row, size, total = offsets[offsets.shape[0] - 1]
    packed = np.empty(total, np.int32), np.empty(total)
    cdef int32_t[::1] columns = packed[0]
    cdef double[::1] values = packed[1]
    with nogil:
        for row in range(source.starts.shape[0]):
            size = offsets[row + 1] - offsets[row]
            if size:
                memcpy(&columns[offsets[row]], &source.columns[source.starts[row]], 4 * size)
                memcpy(&values[offsets[row]], &source.values[source.starts[row]], 8 * size)
    return packed
