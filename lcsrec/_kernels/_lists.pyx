"""Passes over sparse rows, each given as (starts, stops, columns, values)."""

cimport cython
from libc.math cimport exp
from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t
from libc.string cimport memcpy

import numpy as np


@cython.final
cdef class View:
    cdef const int64_t[::1] starts, stops
    cdef const int32_t[::1] columns
    cdef const double[::1] values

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


cdef inline uint64_t mixed(uint64_t bits) noexcept nogil:
    # A bijection in which every bit reaches every other.
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9ULL
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EBULL
    return bits ^ bits >> 31


def sequence_digests(
    const int64_t[::1] offsets, const int32_t[::1] codes,
    const uint64_t[::1] keys, const uint64_t[::1] ratings, bint ordered,
):
    """A hash of each sequence, in which a code stands for the bits of its key and its rating."""
    result = np.empty(offsets.shape[0] - 1, np.uint64)
    cdef uint64_t[::1] digests = result, symbols = np.empty(keys.shape[0], np.uint64)
    cdef uint64_t digest, seed = 0x9E3779B97F4A7C15ULL
    cdef Py_ssize_t i, p
    with nogil:
        for i in range(keys.shape[0]):
            symbols[i] = mixed(mixed(keys[i] + seed) + ratings[i])
        for i in range(digests.shape[0]):
            digest = ordered
            for p in range(offsets[i], offsets[i + 1]):
                digest += symbols[codes[p]]
                digest = mixed(digest) if ordered else digest
            digests[i] = digest
    return result


def merge_lists(
    old_rows, const int32_t[::1] renumbered, new_rows, const uint8_t[::1] complete,
    int32_t[:, ::1] ids, double[:, ::1] scores, int32_t[::1] sizes,
):
    """Merge ranked lists, dropping the old entries that are renumbered -1.

    An old list that is not complete may have left out entries that beat a new one, so there a new
    entry counts only ahead of an old one.
    """
    cdef View old = View(old_rows), new = View(new_rows)
    cdef Py_ssize_t row, p, q, stop, size, depth = ids.shape[1]
    cdef int32_t id
    cdef double score
    with nogil:
        for row in range(sizes.shape[0]):
            size, q, stop = 0, new.starts[row], new.stops[row]
            for p in range(old.starts[row], old.stops[row]):
                id, score = renumbered[old.columns[p]], old.values[p]
                if id < 0:
                    continue
                while q < stop and size < depth and (
                    new.values[q] > score or (new.values[q] == score and new.columns[q] < id)
                ):
                    ids[row, size], scores[row, size] = new.columns[q], new.values[q]
                    size, q = size + 1, q + 1
                if size == depth:
                    break
                ids[row, size], scores[row, size] = id, score
                size += 1
            while complete[row] and q < stop and size < depth:
                ids[row, size], scores[row, size] = new.columns[q], new.values[q]
                size, q = size + 1, q + 1
            sizes[row] = size


def offers_new(neighbor_rows, own_rows, history_rows, Py_ssize_t n_items):
    """For each entry of the neighbours' rows, whether that user has an item that `own` lacks."""
    cdef View neighbors = View(neighbor_rows), own = View(own_rows), histories = View(history_rows)
    result = np.zeros(neighbors.columns.shape[0], np.uint8)
    cdef uint8_t[::1] offers = result, has = np.zeros(n_items, np.uint8)
    cdef Py_ssize_t user, w, p, other
    with nogil:
        for user in range(neighbors.starts.shape[0]):
            own.flag(user, has, 1)
            for w in range(neighbors.starts[user], neighbors.stops[user]):
                other = neighbors.columns[w]
                for p in range(histories.starts[other], histories.stops[other]):
                    if not has[histories.columns[p]]:
                        offers[w] = 1
                        break
            own.flag(user, has, 0)
    return result.view(bool)


def timed_terms(
    neighbor_rows, own_rows, const double[::1] today, history_rows, const double[::1] days,
    double decay, Py_ssize_t forward, Py_ssize_t backward, Py_ssize_t n_items, Py_ssize_t room,
):
    """A row for each neighbour of each user in turn: the part of its history that counts, decayed.

    Histories are oldest first, and `days` lines up with them. With `forward` below 0 all of a
    history counts.
    """
    cdef View neighbors = View(neighbor_rows), own = View(own_rows), histories = View(history_rows)
    count = np.subtract(neighbors.stops, neighbors.starts).sum()
    result = np.zeros(count + 1, np.int64), np.empty(room, np.int32), np.empty(room)
    cdef int64_t[::1] offsets = result[0]
    cdef int32_t[::1] items = result[1]
    cdef double[::1] values = result[2]
    cdef uint8_t[::1] has = np.zeros(n_items, np.uint8)
    cdef Py_ssize_t user, w, p, start, stop, anchor, lacked, size = 0, row = 0
    with nogil:
        for user in range(neighbors.starts.shape[0]):
            own.flag(user, has, forward >= 0)
            for w in range(neighbors.starts[user], neighbors.stops[user]):
                start = histories.starts[neighbors.columns[w]]
                stop = histories.stops[neighbors.columns[w]]
                if forward >= 0:
                    anchor = stop - 1
                    while anchor >= start and not has[histories.columns[anchor]]:
                        anchor -= 1
                    stop = min(stop, anchor + 1 + forward) if anchor >= start else start
                    p, lacked = anchor, 0
                    while p > start and lacked < backward:
                        p -= 1
                        lacked += 1 - has[histories.columns[p]]
                    start = max(start, p)
                for p in range(start, stop):
                    if not has[histories.columns[p]]:
                        items[size], values[size] = histories.columns[p], histories.values[p]
                        if decay:
                            values[size] *= exp(min(2.0, decay * (days[p] - today[user])))
                        size += 1
                row += 1
                offsets[row] = size
            own.flag(user, has, 0)
    return result
