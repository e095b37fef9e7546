"""The passes over neighbours' histories that the options of the user kNN need."""

from libc.math cimport exp
from libc.stdint cimport int32_t, int64_t, uint8_t

from lcsrec._kernels._rows cimport View

import numpy as np


def have_unseen_items(neighbor_rows, own_rows, history_rows, Py_ssize_t n_items):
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
    double decay, Py_ssize_t forward, Py_ssize_t backward, bint repeat,
    Py_ssize_t n_items, Py_ssize_t room,
):
    """A row for each neighbour of each user in turn: the part of its history that counts, decayed.

    Histories are oldest first, and `days` lines up with them. With `forward` below 0 all of a
    history counts. With `repeat`, so do the user's own items within that part.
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
                    if repeat or not has[histories.columns[p]]:
                        items[size], values[size] = histories.columns[p], histories.values[p]
                        if decay:
                            values[size] *= exp(min(2.0, decay * (days[p] - today[user])))
                        size += 1
                row += 1
                offsets[row] = size
            own.flag(user, has, 0)
    return result
