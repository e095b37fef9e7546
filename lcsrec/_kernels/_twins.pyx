"""Identical queries, of which only the first needs a list of its own."""

from libc.stdint cimport int32_t, int64_t, uint64_t
from libc.string cimport memcmp

from lcsrec._kernels._arrays cimport Arena, Numbering, number, open_numbering

import numpy as np


def first_twins(queries, const int32_t[::1] selves):
    """For each of some sequences by length, the place of the first that is identical to it.

    A twin that comes earlier among the targets than that first one stands for itself.
    """
    cdef const int32_t[::1] codes = queries.codes, lengths = queries.lengths
    cdef const int64_t[::1] starts = queries.starts
    cdef Py_ssize_t count = lengths.shape[0], q, i, first
    result = np.empty(count, np.int32)
    cdef int32_t[::1] firsts = result
    cdef Arena arena = Arena()
    cdef int32_t* by_number = <int32_t*>arena.empty(count + 2, sizeof(int32_t))
    cdef Numbering table
    cdef uint64_t digest
    open_numbering(&table, count, arena)
    with nogil:
        for q in range(count):
            digest = lengths[q]
            for i in range(starts[q], starts[q] + min(lengths[q], 64)):  # memcmp has the last word
                digest = (digest ^ codes[i]) * 0x9E3779B97F4A7C15ULL + 1
            by_number[table.size + 1] = q
            first = by_number[number(&table, digest)]
            firsts[q] = q
            if lengths[first] == lengths[q] and (selves[first] < selves[q] or selves[q] < 0):
                if not memcmp(&codes[starts[first]], &codes[starts[q]], 4 * <size_t>lengths[q]):
                    firsts[q] = first
    return result


def copy_lists(
    int32_t[:, ::1] ids, double[:, ::1] scores, int32_t[::1] sizes,
    const int32_t[::1] from_rows, const int32_t[::1] to_rows,
    const int32_t[::1] from_ids, const int32_t[::1] to_ids,
):
    """Give each twin the list of its first. The ids are theirs among the targets, or both -1.

    The two change places in it: the first enters with the best score, ahead of where its twin
    was, and the twin leaves, or else the last entry does.
    """
    cdef Py_ssize_t twin, source, row, size, place, taken
    cdef int32_t entering
    with nogil:
        for twin in range(to_rows.shape[0]):
            source, row, entering = from_rows[twin], to_rows[twin], from_ids[twin]
            size = sizes[row] = sizes[source]
            taken = 0
            for place in range(size):
                taken += taken < size and ids[source, taken] == to_ids[twin]
                if entering >= 0 and (
                    taken == size or ids[source, taken] > entering
                    or scores[source, taken] < scores[source, 0]
                ):
                    ids[row, place], scores[row, place], entering = entering, scores[source, 0], -1
                else:
                    ids[row, place], scores[row, place] = ids[source, taken], scores[source, taken]
                    taken += 1
