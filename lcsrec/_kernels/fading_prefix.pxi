# Recognizing a known history at the start of a new one, by a hash of its items.

cdef enum:
    SHORTEST_KNOWN = 5  # strangers often have shorter histories in common


cdef inline uint64_t extended(uint64_t digest, int32_t item) noexcept nogil:
    digest = (digest + <uint64_t>item + 1) * 0x9E3779B97F4A7C15ULL
    return digest ^ digest >> 32


def history_digests(const int64_t[::1] offsets, const int32_t[::1] items):
    result = np.zeros(offsets.shape[0] - 1, np.uint64)
    cdef uint64_t[::1] digests = result
    cdef Py_ssize_t row, p
    with nogil:
        for row in range(digests.shape[0]):
            for p in range(offsets[row], offsets[row + 1]):
                digests[row] = extended(digests[row], items[p])
    return result


def continued_users(
    const int64_t[::1] starts, const int64_t[::1] stops, const int32_t[::1] items,
    const uint64_t[::1] digests, const int64_t[::1] users,
):
    """The user whose whole history is each query's longest prefix, or -1. `digests` ascend."""
    result = np.full(starts.shape[0], -1, np.int64)
    cdef int64_t[::1] found = result
    cdef Py_ssize_t row, p, low, high
    cdef uint64_t digest
    with nogil:
        for row in range(starts.shape[0]):
            digest = 0
            for p in range(starts[row], stops[row]):
                digest, low, high = extended(digest, items[p]), 0, digests.shape[0] - 1
                while low < high:
                    if digests[(low + high) // 2] < digest:
                        low = (low + high) // 2 + 1
                    else:
                        high = (low + high) // 2
                if digests[low] == digest and p + 1 - starts[row] >= SHORTEST_KNOWN:
                    found[row] = users[low]
    return result
