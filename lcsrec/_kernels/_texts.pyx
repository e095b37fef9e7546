"""Passes over Arrow's text columns that Arrow's own functions make more slowly.

A column is `offsets` and `data`: text i is data[offsets[i]:offsets[i + 1]].
"""

from libc.stdint cimport INT64_MAX, int32_t, int64_t, uint8_t, uint64_t
from libc.string cimport memcmp, memcpy

from lcsrec._kernels._arrays cimport Arena, Numbering, open_numbering, place_of

import numpy as np

cdef enum:
    WORD = 8  # bytes


cdef inline uint64_t word_of(const uint8_t* text, Py_ssize_t size) noexcept nogil:
    """The first bytes of a text, as a number that orders as they do."""
    cdef uint64_t word = 0
    cdef Py_ssize_t i
    for i in range(min(size, WORD)):
        word |= <uint64_t>text[i] << 8 * (WORD - 1 - i)
    return word


cdef inline int64_t key_of(const uint8_t* text, Py_ssize_t size) noexcept nogil:
    """A short text itself with its size, or else a hash whose last byte is no such size."""
    cdef uint64_t key = size, word
    cdef Py_ssize_t i
    if size < WORD:
        return word_of(text, size) | size
    for i in range((size + WORD - 1) // WORD):
        memcpy(&word, text + min(i * WORD, size - WORD), WORD)
        key = (key ^ word ^ key >> 29) * 0x9E3779B97F4A7C15ULL
    return key | WORD


cdef extended(view, Py_ssize_t room):
    """A copy with room after it, which costs nothing until it is written."""
    old = np.asarray(view)
    new = np.empty(len(old) + room, old.dtype)
    new[:len(old)] = old
    return new


cdef class TextNumbering:
    """Numbers texts from 0 as they first appear, over any number of columns."""

    cdef Numbering table
    cdef Arena arena
    cdef int64_t[::1] keys, ends
    cdef uint8_t[::1] text

    def __init__(self):
        self.keys, self.ends = np.empty(0, np.int64), np.zeros(1, np.int64)
        self.text = np.empty(1, np.uint8)

    cdef make_room(self, Py_ssize_t more_bytes):
        cdef Py_ssize_t n = self.table.size, i
        cdef uint64_t place
        if self.ends[n] + more_bytes >= self.text.shape[0]:
            self.text = extended(self.text[:self.ends[n]], self.ends[n] + 2 * more_bytes + 1)
        if n == self.keys.shape[0]:
            self.keys = extended(self.keys, 3 * n + 2048)
            self.ends = extended(self.ends, 3 * n + 2048)
            self.arena = Arena()
            open_numbering(&self.table, self.keys.shape[0], self.arena)
            self.table.size = n
            for i in range(n):
                place = place_of(&self.table, self.keys[i])
                self.table.values[place], self.table.numbers[place] = self.keys[i], i + 1

    def add(self, const int32_t[::1] offsets, const uint8_t[::1] data):
        """The number of each text."""
        cdef Py_ssize_t n = offsets.shape[0] - 1, i = 0
        codes = np.empty(n, np.int32)
        cdef int32_t[::1] view = codes
        while i < n:
            self.make_room(offsets[n] - offsets[i])
            with nogil:
                while i < n and self.table.size < self.keys.shape[0]:
                    view[i] = self.number(&data[0] + offsets[i], offsets[i + 1] - offsets[i])
                    i += 1
        return codes

    cdef inline int32_t number(self, const uint8_t* text, Py_ssize_t size) noexcept nogil:
        cdef int64_t key = key_of(text, size)
        cdef uint64_t place = place_of(&self.table, key)
        cdef int32_t code = self.table.numbers[place] - 1
        while code >= 0:
            if size < WORD or (
                self.ends[code + 1] - self.ends[code] == size
                and memcmp(&self.text[self.ends[code]], text, size) == 0
            ):
                return code
            key = <uint64_t>key + 256  # another text has this hash, so this one takes the next
            place = place_of(&self.table, key)
            code = self.table.numbers[place] - 1
        code = self.table.size
        self.table.size += 1
        self.table.values[place], self.table.numbers[place] = key, code + 1
        self.keys[code], self.ends[code + 1] = key, self.ends[code] + size
        memcpy(&self.text[self.ends[code]], text, size)
        return code

    def distinct(self):
        """The offsets and data of the texts so far, and an order that nearly sorts them."""
        cdef Py_ssize_t n = self.table.size, i
        cdef uint64_t[::1] words = np.empty(n, np.uint64)
        for i in range(n):
            words[i] = word_of(&self.text[self.ends[i]], self.ends[i + 1] - self.ends[i])
        return np.asarray(self.ends[:n + 1]), np.asarray(self.text), np.argsort(words)


def plain_integers(const int32_t[::1] offsets, const uint8_t[::1] data):
    """The texts as int64 if each is only digits with no leading zero, and otherwise None."""
    cdef Py_ssize_t n = offsets.shape[0] - 1, i, j, size
    cdef uint64_t value
    cdef uint8_t digit
    cdef bint is_odd = False
    integers = np.empty(n, np.int64)
    cdef int64_t[::1] view = integers
    with nogil:
        for i in range(n):
            size, value = offsets[i + 1] - offsets[i], 0
            for j in range(offsets[i], offsets[i + 1]):
                digit = data[j] - c"0"
                is_odd |= digit > 9
                value = 10 * value + digit
            is_odd |= size == 0 or size > 19 or value > <uint64_t>INT64_MAX
            is_odd |= size > 1 and data[offsets[i]] == c"0"
            if is_odd:
                break
            view[i] = value
    return None if is_odd else integers


def joined_rows(list columns, uint8_t separator):
    """Lines of text. A column is the offsets and data of some texts, and each row's code."""
    cdef const int32_t[::1] offsets, codes
    cdef const uint8_t[::1] data
    cdef Py_ssize_t n = len(columns[0][2]), i, size, end = 0, number
    cdef int64_t[::1] places = np.full(n, len(columns), np.int64)
    for offsets, _, codes in columns:
        with nogil:
            for i in range(n):
                places[i] += offsets[codes[i] + 1] - offsets[codes[i]]
    for i in range(n):
        places[i], end = end, end + places[i]
    lines = np.empty(end, np.uint8)
    cdef uint8_t[::1] view = lines
    for number, (offsets, data, codes) in enumerate(columns, 1):
        if number == len(columns):
            separator = c"\n"
        with nogil:
            for i in range(n):
                size = offsets[codes[i] + 1] - offsets[codes[i]]
                memcpy(&view[places[i]], &data[0] + offsets[codes[i]], size)
                view[places[i] + size] = separator
                places[i] += size + 1
    return lines
