"""For updating a store: which sequences have changed, and old lists merged with new entries."""

from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t

from lcsrec._kernels._rows cimport View

import numpy as np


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
    cdef Py_ssize_t row, p, q, stop, size, count, depth = ids.shape[1]
    cdef int32_t[::1] today = np.empty(old_rows.sizes.max(initial=0), np.int32)
    cdef const int32_t* columns = NULL
    cdef const double* values = NULL
    with nogil:
        for row in range(sizes.shape[0]):
            size, q, stop = 0, new.starts[row], new.stops[row]
            count = old.stops[row] - old.starts[row]
            if count:
                columns, values = &old.columns[old.starts[row]], &old.values[old.starts[row]]
            for p in range(count):  # in a loop of their own, these cache misses overlap
                today[p] = renumbered[columns[p]]
            for p in range(count):
                if today[p] < 0:
                    continue
                while q < stop and size < depth and (
                    new.values[q] > values[p]
                    or (new.values[q] == values[p] and new.columns[q] < today[p])
                ):
                    ids[row, size], scores[row, size] = new.columns[q], new.values[q]
                    size, q = size + 1, q + 1
                if size == depth:
                    break
                ids[row, size], scores[row, size] = today[p], values[p]
                size += 1
            while complete[row] and q < stop and size < depth:
                ids[row, size], scores[row, size] = new.columns[q], new.values[q]
                size, q = size + 1, q + 1
            sizes[row] = size
