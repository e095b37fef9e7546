"""Linear passes over flat integer arrays: memory, numbering, sorting and gathering."""

from cpython.mem cimport PyMem_RawCalloc, PyMem_RawFree, PyMem_RawMalloc
from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t, uintptr_t, INT64_MIN
from libc.string cimport memcpy

from lcsrec._lcs cimport highest_match, lowest_match

import numpy as np

cdef enum:
    CACHE_LINE = 64

ctypedef fused Integer:
    int32_t
    int64_t


cdef class Arena:
    """Aligned memory that lives as long as this object."""

    cdef void* take(self, size_t size, bint zeroed) except NULL:
        size += 2 * CACHE_LINE
        cdef void* block = PyMem_RawCalloc(size, 1) if zeroed else PyMem_RawMalloc(size)
        if block == NULL:
            raise MemoryError()
        (<void**>block)[0] = self.newest
        self.newest = block
        return <void*>((<uintptr_t>block + CACHE_LINE) & ~<uintptr_t>(CACHE_LINE - 1))

    cdef void* empty(self, size_t count, size_t size) except NULL:
        return self.take(count * size, False)

    cdef void* zeros(self, size_t count, size_t size) except NULL:
        return self.take(count * size, True)

    def __dealloc__(self):
        cdef void* block
        while self.newest != NULL:
            block = self.newest
            self.newest = (<void**>block)[0]
            PyMem_RawFree(block)


cdef int open_numbering(Numbering* table, Py_ssize_t most, Arena arena) except -1:
    cdef int bits = 4
    while (<Py_ssize_t>1 << bits) < 2 * most:
        bits += 1
    table.values = <int64_t*>arena.zeros(<size_t>1 << bits, sizeof(int64_t))
    table.numbers = <int32_t*>arena.zeros(<size_t>1 << bits, sizeof(int32_t))
    table.shift, table.size, table.last_place = 64 - bits, 0, (<uint64_t>1 << bits) - 1
    return 0


cdef void sort_pairs(int64_t* keys, int32_t* payloads, Py_ssize_t n) noexcept nogil:
    """A stable merge sort of n pairs. Both arrays have room for n more."""
    cdef int64_t* from_keys = keys
    cdef int64_t* to_keys = keys + n
    cdef int32_t* from_payloads = payloads
    cdef int32_t* to_payloads = payloads + n
    cdef Py_ssize_t run = 8, start = 0, middle, stop, left, right, place, source
    cdef bint take_right
    while start < n:
        stop = min(start + run, n)
        for left in range(start, stop):
            place = start
            for right in range(start, stop):
                place += (keys[right] < keys[left]) | ((keys[right] == keys[left]) & (right < left))
            to_keys[place], to_payloads[place] = keys[left], payloads[left]
        start = stop
    while True:
        from_keys, to_keys = to_keys, from_keys
        from_payloads, to_payloads = to_payloads, from_payloads
        if run >= n:
            break
        start = 0
        while start < n:
            middle, stop = min(start + run, n), min(start + 2 * run, n)
            left, right, place = start, middle, start
            while left < middle and right < stop:
                take_right = from_keys[right] < from_keys[left]
                source = left + (right - left) * take_right
                to_keys[place], to_payloads[place] = from_keys[source], from_payloads[source]
                place += 1
                right += take_right
                left += 1 - take_right
            source = left if left < middle else right
            memcpy(to_keys + place, from_keys + source, (stop - place) * sizeof(int64_t))
            memcpy(to_payloads + place, from_payloads + source, (stop - place) * sizeof(int32_t))
            start = stop
        run *= 2
    if from_keys != keys:
        memcpy(keys, from_keys, n * sizeof(int64_t))
        memcpy(payloads, from_payloads, n * sizeof(int32_t))


def factorize(const int64_t[::1] values):
    """The distinct values, ascending, and each value's place among them as int32."""
    cdef Py_ssize_t n = values.shape[0], i
    cdef int64_t least, most
    codes = np.empty(n, np.int32)
    cdef int32_t[::1] code_view = codes
    cdef int32_t[::1] places
    if n == 0:
        return np.empty(0, np.int64), codes
    least = most = values[0]
    if n > 4096:  # NumPy has vector code for this, but takes microseconds to call
        least, most = np.min(values), np.max(values)
    else:
        for i in range(n):
            least, most = min(least, values[i]), max(most, values[i])
    if <uint64_t>most - <uint64_t>least < <uint64_t>min(12 * n + 1024, 4 * n + (1 << 22), 1 << 30):
        table = np.zeros(most - least + 1, np.int32)
        places = table
        with nogil:
            for i in range(n):
                code_view[i] = values[i] - least
                places[code_view[i]] = 1
        present = np.flatnonzero(table != 0)
        distinct = present + least
        if len(present) == len(table):
            return distinct, codes
        table[present] = np.arange(len(present))
    else:
        found = number_values(values, code_view)
        order = np.argsort(found)
        distinct = found[order]
        table = np.empty(len(order), np.int32)
        table[order] = np.arange(len(order))
        places = table
    with nogil:
        for i in range(n):
            code_view[i] = places[code_view[i]]
    return distinct, codes


def factorize_bytes(const uint8_t[::1] values):
    """As `factorize`, and then how often each distinct value occurs."""
    cdef Py_ssize_t n = values.shape[0], i, j
    tallies, codes = np.zeros((4, 256), np.int64), np.empty(n, np.int32)
    cdef int64_t[:, ::1] tally_view = tallies
    cdef int32_t[::1] code_view = codes
    cdef int32_t places[256]
    with nogil:
        for i in range(n // 4):
            for j in range(4):  # in one tally, a run of one value would wait for itself
                tally_view[j, values[4 * i + j]] += 1
        for i in range(n - n % 4, n):
            tally_view[0, values[i]] += 1
        j = 0
        for i in range(256):
            tally_view[0, i] += tally_view[1, i] + tally_view[2, i] + tally_view[3, i]
            places[i] = j
            j += tally_view[0, i] > 0
        for i in range(n):
            code_view[i] = places[values[i]]
    distinct = tallies[0].nonzero()[0]
    return distinct, codes, tallies[0][distinct]


cdef number_values(const int64_t[::1] values, int32_t[::1] codes):
    """Code values by first appearance, and return the distinct ones in that order."""
    cdef Numbering table
    cdef Py_ssize_t n = values.shape[0], i = 0, j, room = 256, known = 0
    found = np.empty(n + 1, np.int64)
    cdef int64_t[::1] found_view = found
    while i < n:
        room *= 4
        arena = Arena()
        open_numbering(&table, room, arena)
        with nogil:
            for j in range(known):
                number(&table, found_view[j])
            while i < n and table.size < room:
                found_view[table.size] = values[i]
                codes[i] = number(&table, values[i]) - 1
                i += 1
        known = table.size
    return found[:known]


def number_objects(list values):
    """The distinct objects by first appearance, and each object's place among them."""
    cdef dict places = {}
    cdef Py_ssize_t i
    codes = np.empty(len(values), np.int32)
    cdef int32_t[::1] view = codes
    for i in range(len(values)):
        place = places.get(values[i])
        if place is None:
            place = places[values[i]] = len(places)
        view[i] = place
    return list(places), codes


def tally(const int32_t[::1] codes, Py_ssize_t size):
    """How often each code below `size` occurs."""
    counts = np.zeros(size, np.int64)
    cdef int64_t[::1] view = counts
    cdef Py_ssize_t i
    with nogil:
        for i in range(codes.shape[0]):
            view[codes[i]] += 1
    return counts


def group(const int32_t[::1] codes, Py_ssize_t size):
    """A stable counting sort: the offsets of each code's group, and the order that sorts."""
    offsets = np.zeros(size + 1, np.int64)
    np.cumsum(tally(codes, size), out=offsets[1:])
    order = np.empty(codes.shape[0], np.int64)
    cdef int64_t[::1] cursors = offsets.copy(), view = order
    cdef Py_ssize_t i
    with nogil:
        for i in range(codes.shape[0]):
            view[cursors[codes[i]]] = i
            cursors[codes[i]] += 1
    return offsets, order


def sort_by_length(const int64_t[::1] starts, const int64_t[::1] lengths, int64_t least):
    """The starts, lengths and places of the sequences of at least that length, in its order."""
    cdef Py_ssize_t i, count = 0, longest = 0, place
    for i in range(lengths.shape[0]):
        longest = max(longest, lengths[i])
    cdef Arena arena = Arena()
    cdef int32_t* cursors = <int32_t*>arena.zeros(longest + 1, sizeof(int32_t))
    for i in range(lengths.shape[0]):
        cursors[lengths[i]] += 1
    for i in range(least, longest + 1):
        if cursors[i]:  # most pages of a very long table are never written
            cursors[i], count = count, count + cursors[i]
    result = np.empty(count, np.int64), np.empty(count, np.int32), np.empty(count, np.int32)
    cdef int64_t[::1] sorted_starts = result[0]
    cdef int32_t[::1] sorted_lengths = result[1], ids = result[2]
    for i in range(lengths.shape[0]):
        if lengths[i] >= least:
            place = cursors[lengths[i]]
            cursors[lengths[i]] += 1
            sorted_starts[place], sorted_lengths[place], ids[place] = starts[i], lengths[i], i
    return result


def sort_segments(
    const int64_t[::1] offsets, const Integer[::1] keys, const int32_t[::1] tie_keys=None
):
    """The order that sorts each segment by its keys, then by `tie_keys`, stably.

    NumPy can only sort all segments as one, which takes several times as long.
    """
    order = np.empty(keys.shape[0], np.int64)
    cdef int64_t[::1] view = order
    cdef Py_ssize_t longest = np.diff(offsets).max(initial=0), segment, start, n, i
    cdef Arena arena = Arena()
    cdef int64_t* sorted_keys = <int64_t*>arena.empty(2 * longest, sizeof(int64_t))
    cdef int32_t* places = <int32_t*>arena.empty(2 * longest, sizeof(int32_t))
    cdef bint in_order
    with nogil:
        for segment in range(offsets.shape[0] - 1):
            start = offsets[segment]
            n = offsets[segment + 1] - start
            in_order = True
            for i in range(n):
                sorted_keys[i], places[i] = keys[start + i], i
            for i in range(1, n):
                in_order &= sorted_keys[i - 1] <= sorted_keys[i]
            if not in_order:
                sort_pairs(sorted_keys, places, n)
            for i in range(n):
                view[start + i] = start + places[i]
            if tie_keys is not None and n > 1:
                sort_ties(&view[start], n, keys, tie_keys, sorted_keys, places)
    return order


cdef void sort_ties(
    int64_t* order, Py_ssize_t n, const Integer[::1] keys, const int32_t[::1] tie_keys,
    int64_t* run_keys, int32_t* run_order,
) noexcept nogil:
    """Sort each run of equal keys by its tie keys. The last two arrays are room to work in."""
    cdef Py_ssize_t start = 0, stop, i
    for stop in range(1, n + 1):
        if stop < n and keys[order[stop]] == keys[order[start]]:
            continue
        if stop - start > 1:
            for i in range(stop - start):
                run_keys[i], run_order[i] = tie_keys[order[start + i]], order[start + i]
            sort_pairs(run_keys, run_order, stop - start)
            for i in range(stop - start):
                order[start + i] = run_order[i]
        start = stop


def segment_sums(
    const int64_t[::1] starts, const int64_t[::1] stops,
    const int32_t[::1] codes, const double[::1] values,
):
    """For each segment, the sum of the values of its codes."""
    sums = np.empty(starts.shape[0])
    cdef double[::1] view = sums
    cdef Py_ssize_t segment, i
    cdef double total
    with nogil:
        for segment in range(view.shape[0]):
            total = 0
            for i in range(starts[segment], stops[segment]):
                total += values[codes[i]]
            view[segment] = total
    return sums


def count_below(const int64_t[::1] ascending, const int64_t[::1] bounds, bint inclusive):
    """As searchsorted, but galloping on from the last answer, since bounds mostly ascend."""
    counts = np.empty(bounds.shape[0], np.int32)
    cdef int32_t[::1] view = counts
    cdef Py_ssize_t i, count = 0, step, n = ascending.shape[0]
    cdef int64_t last
    with nogil:
        for i in range(bounds.shape[0]):
            if bounds[i] == INT64_MIN and not inclusive:
                view[i] = 0
                continue
            last = bounds[i] - (not inclusive)
            if count and ascending[count - 1] > last:
                count = 0
            step = 1
            while count + step <= n and ascending[count + step - 1] <= last:
                count += step
                step *= 2
            while step > 1:
                step //= 2
                if count + step <= n and ascending[count + step - 1] <= last:
                    count += step
            view[i] = count
    return counts


def ascend_apart(const int64_t[::1] offsets, const int64_t[::1] symbols, uint64_t gap):
    """Whether each symbol of every segment exceeds the one before it by more than `gap`."""
    cdef Py_ssize_t segment, i
    for segment in range(offsets.shape[0] - 1):
        for i in range(offsets[segment] + 1, offsets[segment + 1]):
            if symbols[i] <= highest_match(symbols[i - 1], gap):
                return False
    return True


def match_ranges(const int64_t[::1] symbols, uint64_t delta):
    """The lowest and the highest value that each symbol matches."""
    ranges = np.empty((2, symbols.shape[0]), np.int64)
    cdef int64_t[:, ::1] view = ranges
    cdef Py_ssize_t i
    for i in range(symbols.shape[0]):
        view[0, i], view[1, i] = lowest_match(symbols[i], delta), highest_match(symbols[i], delta)
    return ranges[0], ranges[1]


def pack(const int32_t[::1] keys, const int32_t[::1] levels, int64_t width):
    """key × width + level."""
    symbols = np.empty(keys.shape[0], np.int64)
    cdef int64_t[::1] view = symbols
    cdef Py_ssize_t i
    with nogil:
        for i in range(keys.shape[0]):
            view[i] = keys[i] * width + levels[i]
    return symbols


def extend(
    const int32_t[::1] items, const int32_t[::1] levels, int64_t width,
    const int64_t[::1] starts, const int64_t[::1] stops, const int32_t[::1] keys, Py_ssize_t total,
):
    """key × width + level for each key of each item in turn. `levels` may be None."""
    symbols = np.empty(total, np.int64)
    cdef int64_t[::1] view = symbols
    cdef Py_ssize_t row, i, place = 0
    cdef int64_t level = 0
    with nogil:
        for row in range(items.shape[0]):
            if levels is not None:
                level = levels[row]
            for i in range(starts[items[row]], stops[items[row]]):
                view[place] = keys[i] * width + level
                place += 1
    return symbols


def concat_ranges(const int64_t[::1] starts, const int64_t[::1] stops):
    """The ranges from starts up to stops, end to end, and their offsets in the result."""
    offsets = np.zeros(starts.shape[0] + 1, np.int64)
    np.cumsum(np.subtract(stops, starts), out=offsets[1:])
    places = np.empty(offsets[starts.shape[0]], np.int64)
    cdef int64_t[::1] view = places
    cdef Py_ssize_t segment, i, place = 0
    with nogil:
        for segment in range(starts.shape[0]):
            for i in range(starts[segment], stops[segment]):
                view[place] = i
                place += 1
    return offsets, places
