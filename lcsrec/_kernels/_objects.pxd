from cpython.bytes cimport PyBytes_AS_STRING, PyBytes_GET_SIZE
from cpython.object cimport PyObject
from cpython.unicode cimport PyUnicode_DATA, PyUnicode_GET_LENGTH, PyUnicode_KIND
from libc.stdint cimport int32_t, int64_t, uint8_t

from lcsrec._kernels._arrays cimport Arena

# A hash table that numbers texts from 1. It borrows them from their lists.
cdef struct Word:
    PyObject* text
    int32_t hash, number

cdef struct WordTable:
    Word* places
    size_t last_place
    int32_t size


cdef inline const uint8_t* bytes_of(sequence, Py_ssize_t* size) noexcept:
    """The buffer of bytes, or of a text whose characters are all below 256; otherwise NULL."""
    if type(sequence) is str and PyUnicode_KIND(sequence) == 1:
        size[0] = PyUnicode_GET_LENGTH(sequence)
        return <const uint8_t*>PyUnicode_DATA(sequence)
    if type(sequence) is bytes:
        size[0] = PyBytes_GET_SIZE(sequence)
        return <const uint8_t*>PyBytes_AS_STRING(sequence)
    return NULL


cdef inline bint is_short_list(sequence, Py_ssize_t room) except -1:
    return (type(sequence) is list or type(sequence) is tuple) and len(sequence) <= room


cdef Py_ssize_t copy_symbols(object sequence, int64_t* symbols, Py_ssize_t room) except -2
cdef int open_words(WordTable* table, Py_ssize_t most, Arena arena) except -1
cdef Py_ssize_t number_words(
    WordTable* table, sequence, int64_t* numbers, Py_ssize_t room, bint adds
) except -2
