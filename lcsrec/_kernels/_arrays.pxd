from libc.stdint cimport int32_t, int64_t, uint64_t


cdef class Arena:
    cdef void* newest
    cdef void* take(self, size_t size, bint zeroed) except NULL
    cdef void* empty(self, size_t count, size_t size) except NULL
    cdef void* zeros(self, size_t count, size_t size) except NULL


# A hash table that numbers int64 values from 1 as they first appear. 0 marks an empty place.
cdef struct Numbering:
    int64_t* values
    int32_t* numbers
    int shift
    Py_ssize_t size
    uint64_t last_place


cdef inline uint64_t place_of(const Numbering* table, int64_t value) noexcept nogil:
    cdef uint64_t place = <uint64_t>value * 0x9E3779B97F4A7C15ULL
    place = (place ^ place >> 32) * 0x9E3779B97F4A7C15ULL >> table.shift
    while (table.numbers[place] != 0) & (table.values[place] != value):
        place = (place + 1) & table.last_place
    return place


cdef inline int32_t number(Numbering* table, int64_t value) noexcept nogil:
    cdef uint64_t place = place_of(table, value)
    if table.numbers[place] == 0:
        table.size += 1
        table.values[place], table.numbers[place] = value, table.size
    return table.numbers[place]


cdef int open_numbering(Numbering* table, Py_ssize_t most, Arena arena) except -1
cdef void sort_pairs(int64_t* keys, int32_t* payloads, Py_ssize_t n) noexcept nogil
