"""Symbols out of Python's own objects: texts, lists, tuples and arrays. All of it holds the GIL."""

cimport numpy as cnp
from cpython.list cimport PyList_GET_ITEM
from cpython.object cimport Py_EQ, PyObject_RichCompareBool
from cpython.sequence cimport PySequence_Fast_ITEMS
from cpython.unicode cimport PyUnicode_READ
from libc.string cimport memcpy

from operator import length_hint

import numpy as np

cnp.import_array()

cdef extern from *:
    void prefetch "__builtin_prefetch"(const void*)


cdef Py_ssize_t copy_symbols(object sequence, int64_t* symbols, Py_ssize_t room) except -2:
    """Copy a text, a list of ints or an int64 array that fits, and return its length; else -1."""
    cdef Py_ssize_t n = 0, i
    cdef PyObject** items
    cdef int kind
    if type(sequence) is list or type(sequence) is tuple:
        n, items = len(sequence), PySequence_Fast_ITEMS(sequence)
        return copy_integers(items, n, symbols) if n <= room else -1
    if cnp.PyArray_CheckExact(sequence):
        return copy_array(<cnp.ndarray>sequence, symbols, room)
    cdef const void* data = bytes_of(sequence, &n)
    kind = 1
    if data == NULL and type(sequence) is str:
        data, kind, n = PyUnicode_DATA(sequence), PyUnicode_KIND(sequence), len(sequence)
    if data == NULL or n > room:
        return -1
    for i in range(n):
        symbols[i] = PyUnicode_READ(kind, <void*>data, i)
    return n


cdef inline Py_ssize_t copy_integers(PyObject** items, Py_ssize_t n, int64_t* symbols) except -2:
    cdef Py_ssize_t i
    try:
        for i in range(n):
            if type(<object>items[i]) is not int:
                return -1
            symbols[i] = <object>items[i]
    except OverflowError:
        return -1
    return n


cdef Py_ssize_t copy_array(cnp.ndarray array, int64_t* symbols, Py_ssize_t room) noexcept:
    if not (
        cnp.PyArray_NDIM(array) == 1
        and cnp.PyArray_TYPE(array) == cnp.NPY_INT64
        and cnp.PyArray_ISNOTSWAPPED(array)
        and cnp.PyArray_DIM(array, 0) <= room
    ):
        return -1
    cdef Py_ssize_t n = cnp.PyArray_DIM(array, 0), stride = cnp.PyArray_STRIDE(array, 0), i
    cdef const char* data = cnp.PyArray_BYTES(array)
    if stride == sizeof(int64_t):
        memcpy(symbols, data, n * sizeof(int64_t))
    else:
        for i in range(n):
            memcpy(symbols + i, data + i * stride, sizeof(int64_t))
    return n


cdef int open_words(WordTable* table, Py_ssize_t most, Arena arena) except -1:
    cdef size_t size = 16
    while size < <size_t>(4 * most):
        size *= 2
    table.places, table.last_place = <Word*>arena.zeros(size, sizeof(Word)), size - 1
    table.size = 0
    return 0


cdef inline Word* place_for(const WordTable* table, PyObject* text) except NULL:
    """Where the table holds this text, or could. Unequal texts may share a hash."""
    cdef int32_t key = hash(<object>text)
    cdef Word* word = table.places + (key & table.last_place)
    while word.text != text and word.text != NULL:
        if word.hash == key and PyObject_RichCompareBool(<object>word.text, <object>text, Py_EQ):
            break
        word = table.places + ((word - table.places + 1) & table.last_place)
    word.hash = key
    return word


cdef Py_ssize_t number_words(
    WordTable* table, sequence, int64_t* numbers, Py_ssize_t room, bint adds
) except -2:
    """Number a list of texts and return its length, or -1 for anything else or a longer one.

    Unless the table `adds` new texts, they get 0.
    """
    if not is_short_list(sequence, room):
        return -1
    cdef PyObject** items = PySequence_Fast_ITEMS(sequence)
    cdef Word* word
    cdef Py_ssize_t i, n = len(sequence)
    for i in range(n):
        if type(<object>items[i]) is not str:
            return -1
        word = place_for(table, items[i])
        if adds and word.text == NULL:
            table.size += 1
            word.text, word.number = items[i], table.size
        numbers[i] = word.number
    return n


def number_all_words(list sequences, Py_ssize_t total):
    """For lists of `total` texts: the distinct ones, and each one's place among them; or None."""
    codes = np.empty(total, np.int64)
    cdef int64_t[::1] view = codes
    cdef list distinct = []
    cdef WordTable table = WordTable(NULL, 0, 0)
    cdef Py_ssize_t done = 0, room = 0, i, j
    cdef PyObject** items
    cdef Word* word
    for sequence in sequences:
        if not is_short_list(sequence, total - done):
            return None
        items = PySequence_Fast_ITEMS(sequence)
        for i in range(len(sequence)):
            if type(<object>items[i]) is not str:
                return None
            if len(distinct) == room:
                room, arena = max(1024, 4 * room), Arena()
                open_words(&table, room, arena)
                for j in range(len(distinct)):
                    word = place_for(&table, PyList_GET_ITEM(distinct, j))
                    word.text, word.number = PyList_GET_ITEM(distinct, j), j + 1
            word = place_for(&table, items[i])
            if word.text == NULL:
                distinct.append(<object>items[i])
                word.text, word.number = items[i], len(distinct)
            view[done] = word.number - 1
            done += 1
    return distinct, codes


def join_bytes(list sequences, Py_ssize_t most):
    """The offsets and the bytes of what `bytes_of` takes; None for others, or above `most`."""
    offsets = np.zeros(len(sequences) + 1, np.int64)
    cdef int64_t[::1] bounds = offsets
    cdef Py_ssize_t i, n = 0
    for i in range(len(sequences)):
        if bytes_of(sequences[i], &n) == NULL or bounds[i] + n > most:
            return None
        bounds[i + 1] = bounds[i] + n
    joined = np.empty(bounds[len(sequences)], np.uint8)
    cdef uint8_t* start = <uint8_t*>cnp.PyArray_DATA(joined)
    for i in range(len(sequences)):
        memcpy(start + bounds[i], bytes_of(sequences[i], &n), bounds[i + 1] - bounds[i])
    return offsets, joined


def are_texts(list sequences):
    """Whether those that are not empty are all text (True), none (False), or some (None)."""
    cdef bint has_text = False, has_other = False
    for sequence in sequences:
        if isinstance(sequence, str):
            has_text = has_text or len(sequence) > 0
        else:
            has_other = has_other or len(sequence) > 0
    return None if has_text and has_other else has_text


def from_list(list sequence):
    """An int64 array, or None unless all are plain ints that fit."""
    symbols = np.empty(len(sequence), np.int64)
    copied = copy_symbols(sequence, <int64_t*>cnp.PyArray_DATA(symbols), len(sequence))
    return None if copied < 0 else symbols


cdef inline void look_ahead(list sequences, Py_ssize_t i) noexcept:
    """Each array's header, shape and data lie apart, and each would be a cache miss."""
    if i + 16 >= len(sequences):
        return
    prefetch(PyList_GET_ITEM(sequences, i + 16))
    if cnp.PyArray_CheckExact(<object>PyList_GET_ITEM(sequences, i + 8)):
        prefetch(cnp.PyArray_DIMS(<cnp.ndarray>PyList_GET_ITEM(sequences, i + 8)))
        prefetch(cnp.PyArray_DATA(<cnp.ndarray>PyList_GET_ITEM(sequences, i + 8)))


def concatenate(list sequences, convert, Py_ssize_t longest, check_sizes):
    """The offsets and the symbols of the sequences end to end.

    `convert(sequence, i)` makes an int64 array of one that is of another kind or above `longest`.
    `check_sizes` sees all sizes before much is copied; small input is spared that pass.
    """
    offsets = np.zeros(len(sequences) + 1, np.int64)
    cdef int64_t[::1] ends = offsets[1:]
    cdef Py_ssize_t i, size = 0, n, room = 0
    cdef int64_t* start = NULL
    symbols = np.empty(0, np.int64)
    for i in range(len(sequences)):
        look_ahead(sequences, i)
        n = copy_symbols(sequences[i], start + size, min(room - size, longest)) if room else -1
        if n < 0:
            if check_sizes is not None and size + length_hint(sequences[i]) > 1 << 22:
                check_sizes(list(map(length_hint, sequences)))
                check_sizes = None
            converted = convert(sequences[i], i)
            n = len(converted)
            if size + n > room:
                # Room that is never written costs nothing, so guess generously.
                room = 2 * (size + n) + min((size + n) * 2 * len(sequences) // (i + 1), 1 << 22)
                symbols, full = np.empty(room, np.int64), symbols
                symbols[:size] = full[:size]
                start = <int64_t*>cnp.PyArray_DATA(symbols)
            symbols[size:size + n] = converted
        size += n
        ends[i] = size
    return offsets, symbols[:size]
