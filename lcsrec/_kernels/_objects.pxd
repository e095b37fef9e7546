from cpython.bytes cimport PyBytes_AS_STRING, PyBytes_GET_SIZE
from cpython.unicode cimport PyUnicode_DATA, PyUnicode_GET_LENGTH, PyUnicode_KIND
from libc.stdint cimport int64_t, uint8_t


cdef inline const uint8_t* bytes_of(sequence, Py_ssize_t* size) noexcept:
    """The buffer of bytes, or of a text whose characters are all below 256; otherwise NULL."""
    if type(sequence) is str and PyUnicode_KIND(sequence) == 1:
        size[0] = PyUnicode_GET_LENGTH(sequence)
        return <const uint8_t*>PyUnicode_DATA(sequence)
    if type(sequence) is bytes:
        size[0] = PyBytes_GET_SIZE(sequence)
        return <const uint8_t*>PyBytes_AS_STRING(sequence)
    return NULL


cdef Py_ssize_t copy_symbols(object sequence, int64_t* symbols, Py_ssize_t room) except -2
cdef bint number_words(x, y, int64_t* first, int64_t* second, Py_ssize_t room) except -1
