# Putting things in order: the best few of many, and positions in ascending order.

ctypedef struct Scored:
    float score
    int32_t key


cdef inline Py_ssize_t offer(
    Scored* heap, Py_ssize_t size, Py_ssize_t room, float score, int32_t key
) noexcept nogil:
    """Keep the `room` highest scores in a heap whose root is the lowest. Returns its new size."""
    cdef Py_ssize_t child, at = 0
    if size < room:
        at, size = size, size + 1
        while at and heap[(at - 1) // 2].score > score:
            heap[at] = heap[(at - 1) // 2]
            at = (at - 1) // 2
    elif score > heap[0].score:
        while 2 * at + 1 < size:
            child = 2 * at + 1
            child += child + 1 < size and heap[child + 1].score < heap[child].score
            if heap[child].score >= score:
                break
            heap[at] = heap[child]
            at = child
    else:
        return size
    heap[at].score, heap[at].key = score, key
    return size


cdef int32_t* radix_sort(
    int32_t* keys, int32_t* spare, Py_ssize_t size, int64_t limit
) noexcept nogil:
    """Sort keys below `limit`. Returns whichever of the two buffers they end up in."""
    cdef int32_t starts[257]
    cdef Py_ssize_t i, digit, shift = 0
    while limit >> shift:
        memset(starts, 0, sizeof(starts))
        for i in range(size):
            starts[(keys[i] >> shift & 255) + 1] += 1
        for i in range(256):
            starts[i + 1] += starts[i]
        for i in range(size):
            digit = keys[i] >> shift & 255
            spare[starts[digit]] = keys[i]
            starts[digit] += 1
        keys, spare, shift = spare, keys, shift + 8
    return keys
