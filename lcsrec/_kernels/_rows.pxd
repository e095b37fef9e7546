cimport cython
from libc.stdint cimport int32_t, int64_t, uint8_t


@cython.final
cdef class View:
    cdef const int64_t[::1] starts, stops
    cdef const int32_t[::1] columns
    cdef const double[::1] values

    cdef void flag(self, Py_ssize_t row, uint8_t[::1] flags, uint8_t value) noexcept nogil
