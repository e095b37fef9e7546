# Top-k selection: the highest positive scores, ties by ascending id.
#
# Candidates are appended without a branch. When about 2k have gathered, the bar is raised to
# leave little more than k. A heap would mispredict a branch at each of its levels.
# Positive doubles order as their bits do, which lets the counting loops here vectorize.

cdef enum:
    HEADROOM = 64  # appends allowed between two calls of make_room
    COUNTING_SORT_LIMIT = 128
    BISECTIONS = 8
    TIES_LIMIT = 1024

cdef struct Shortlist:
    double bar  # a candidate must beat (bar, bar_id)
    int32_t bar_id
    Py_ssize_t size, k, capacity
    double* scores
    int32_t* ids


cdef inline bint beats(double score, int32_t id, double other, int32_t other_id) noexcept nogil:
    return (score > other) | ((score == other) & (id < other_id))


cdef inline void reset(Shortlist* best, Py_ssize_t k, double least) noexcept nogil:
    best.k = k
    best.size = 0
    best.bar = least
    best.bar_id = INT32_MAX if least > 0 else -1


cdef inline void append(Shortlist* best, double score, int32_t id) noexcept nogil:
    best.scores[best.size] = score
    best.ids[best.size] = id
    best.size += beats(score, id, best.bar, best.bar_id)


cdef int out_of_memory() except -1 with gil:
    raise MemoryError()


cdef inline int make_room(Shortlist* best) except -1 nogil:
    while best.size + HEADROOM > best.capacity:  # the last growth may add less than that
        trim_or_grow(best)
    return 0


cdef inline int append_all(
    Shortlist* best, const double* scores, const int32_t* ids, Py_ssize_t count
) except -1 nogil:
    """At most HEADROOM candidates."""
    cdef Py_ssize_t i
    cdef int64_t any_reaches = 0
    for i in range(count):
        any_reaches |= scores[i] >= best.bar
    if any_reaches:
        make_room(best)
    cdef Shortlist local = best[0]  # a copy can live in registers
    for i in range(count if any_reaches else 0):
        append(&local, scores[i], ids[i])
    best.size = local.size
    return 0


cdef int trim_or_grow(Shortlist* best) except -1 nogil:
    cdef Py_ssize_t full = 2 * best.k + HEADROOM
    if best.capacity >= full:
        raise_bar(best, best.k + best.k // 3)
        return 0
    cdef Py_ssize_t capacity = min(full, max(512, 4 * best.capacity))
    cdef double* scores = <double*>PyMem_RawMalloc(capacity * (sizeof(double) + sizeof(int32_t)))
    if scores == NULL:
        return out_of_memory()
    if best.size:
        memcpy(scores, best.scores, best.size * sizeof(double))
        memcpy(scores + capacity, best.ids, best.size * sizeof(int32_t))
    PyMem_RawFree(best.scores)
    best.scores = scores
    best.ids = <int32_t*>(scores + capacity)
    best.capacity = capacity
    return 0


cdef inline void release(Shortlist* best) noexcept nogil:
    PyMem_RawFree(best.scores)
    best.scores = NULL
    best.capacity = best.size = 0


cdef Py_ssize_t partition(double* scores, int32_t* ids, Py_ssize_t n) noexcept nogil:
    """Put a pivot in its sorted place, with all that beat it before it. Returns that place."""
    cdef Py_ssize_t a = n // 6, pivot = n // 2, b = n - 1 - n // 6, i, front = 0
    if beats(scores[b], ids[b], scores[a], ids[a]):
        a, b = b, a
    if beats(scores[pivot], ids[pivot], scores[a], ids[a]):
        pivot = a
    elif beats(scores[b], ids[b], scores[pivot], ids[pivot]):
        pivot = b
    cdef double pivot_score = scores[pivot], score
    cdef int32_t pivot_id = ids[pivot], id
    scores[pivot], ids[pivot] = scores[n - 1], ids[n - 1]
    for i in range(n - 1):
        score, id = scores[i], ids[i]
        scores[i], ids[i] = scores[front], ids[front]
        scores[front], ids[front] = score, id
        front += beats(score, id, pivot_score, pivot_id)
    scores[n - 1], ids[n - 1] = scores[front], ids[front]
    scores[front], ids[front] = pivot_score, pivot_id
    return front


cdef void keep_best(Shortlist* best) noexcept nogil:
    cdef Py_ssize_t start = 0, stop = best.size, last = best.k - 1, place
    if best.size < best.k:
        return
    while stop - start > 1:
        place = start + partition(best.scores + start, best.ids + start, stop - start)
        if place == last:
            break
        if place < last:
            start = place + 1
        else:
            stop = place
    best.size = best.k
    best.bar = best.scores[last]
    best.bar_id = best.ids[last]


cdef void raise_bar(Shortlist* best, Py_ssize_t most) noexcept nogil:
    """Leave from k to `most` entries: by bisecting the scores, then the ids of the lowest score."""
    if best.size > most:
        bisect_scores(best, most)
    if best.size > most:
        bisect_ties(best, most)
    if best.size > most:
        keep_best(best)


cdef void bisect_scores(Shortlist* best, Py_ssize_t most) noexcept nogil:
    cdef const int64_t* keys = <int64_t*>best.scores
    cdef int64_t low = INT64_MAX, high = 0, middle
    cdef Py_ssize_t i, _, count, size = best.size, kept = best.size
    for i in range(size):
        low, high = min(low, keys[i]), max(high, keys[i])
    for _ in range(BISECTIONS if low < high else 0):
        middle, count = high - (high - low) // 2, 0
        for i in range(size):
            count += keys[i] >= middle
        if count < best.k:
            high = middle
        else:
            low, kept = middle, count
            if kept <= most:
                break
    if kept < size:
        set_bar(best, low, INT32_MAX)


cdef void bisect_ties(Shortlist* best, Py_ssize_t most) noexcept nogil:
    cdef const int64_t* keys = <int64_t*>best.scores
    cdef const int32_t* ids = best.ids
    cdef int64_t lowest = INT64_MAX
    cdef int32_t tied[TIES_LIMIT]
    cdef int32_t low = 0, high = 0, middle, count, kept = best.size
    cdef Py_ssize_t i, size = best.size
    if size > TIES_LIMIT:
        return
    for i in range(size):
        lowest = min(lowest, keys[i])
    for i in range(size):
        tied[i] = ids[i] if keys[i] == lowest else -1
        high = max(high, tied[i] + 1)
    while kept > most and high - low > 1:
        middle, count = low + (high - low) // 2, 0
        for i in range(size):
            count += tied[i] < middle
        if count < best.k:
            low = middle
        else:
            high, kept = middle, count
    set_bar(best, lowest, high)


cdef void set_bar(Shortlist* best, int64_t bar, int32_t bar_id) noexcept nogil:
    """Drop the entries that do not beat it."""
    cdef int64_t* keys = <int64_t*>best.scores
    cdef int32_t* ids = best.ids
    cdef Py_ssize_t i, count = 0
    cdef int64_t key
    cdef int32_t id
    for i in range(best.size):
        key, id = keys[i], ids[i]
        keys[count], ids[count] = key, id
        count += key + (id < bar_id) > bar
    best.size, best.bar, best.bar_id = count, (<double*>&bar)[0], bar_id


cdef void sort_best(double* scores, int32_t* ids, Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t place
    while n > COUNTING_SORT_LIMIT:
        place = partition(scores, ids, n)
        sort_best(scores + place + 1, ids + place + 1, n - place - 1)
        n = place
    if n > 1:
        sort_few(<int64_t*>scores, ids, n)


cdef inline int bits_beyond(uint64_t span, int room) noexcept nogil:
    return max(0, 64 - leading_zeros(span | 1) - room)


cdef void sort_few(int64_t* keys, int32_t* ids, Py_ssize_t n) noexcept nogil:
    """Count the entries before each by a rough key, then mend the order by insertion.

    A rough key has 31 bits: 13 of the score, 11 of the id, and 7 of the place, to be unique.
    """
    cdef int32_t rough[COUNTING_SORT_LIMIT]
    cdef int32_t places[COUNTING_SORT_LIMIT]
    cdef int64_t near_keys[COUNTING_SORT_LIMIT]
    cdef int32_t near_ids[COUNTING_SORT_LIMIT]
    cdef int64_t low = INT64_MAX, high = 0, key
    cdef int32_t id, first_id = INT32_MAX, last_id = 0
    cdef Py_ssize_t i, j
    for i in range(n):
        low, high = min(low, keys[i]), max(high, keys[i])
        first_id, last_id = min(first_id, ids[i]), max(last_id, ids[i])
    cdef int key_shift = bits_beyond(high - low, 13), id_shift = bits_beyond(last_id - first_id, 11)
    for i in range(n):
        rough[i] = (high - keys[i]) >> key_shift << 18 | (ids[i] - first_id) >> id_shift << 7 | i
    count_lower(rough, n, places)
    for i in range(n):
        near_keys[places[i]], near_ids[places[i]] = keys[i], ids[i]
    for i in range(n):
        key, id, j = near_keys[i], near_ids[i], i
        while j and key + (id < ids[j - 1]) > keys[j - 1]:
            keys[j], ids[j] = keys[j - 1], ids[j - 1]
            j -= 1
        keys[j], ids[j] = key, id


cdef inline void count_lower(const int32_t* values, Py_ssize_t n, int32_t* counts) noexcept nogil:
    """For each of n values, how many are lower. Both arrays have room for the limit."""
    cdef IntVector own[4]
    cdef IntVector lower[4]
    cdef Py_ssize_t group, i
    cdef int v
    for group in range((n - 1) // (8 * LANES) + 1):
        for v in range(4):
            own[v], lower[v] = (<const IntVector*>values)[4 * group + v], INT_ZERO
        for i in range(n):
            for v in range(4):
                lower[v] -= ints_above(own[v], INT_ZERO + <uint32_t>values[i])
        for v in range(4):
            (<IntVector*>counts)[4 * group + v] = lower[v]


cdef inline Py_ssize_t write_best(Shortlist* best, double* scores, int32_t* ids) noexcept nogil:
    """Write the best k, best first, and return how many there are."""
    raise_bar(best, max(best.k, min(best.k + best.k // 6, COUNTING_SORT_LIMIT)))
    sort_best(best.scores, best.ids, best.size)
    cdef Py_ssize_t size = min(best.size, best.k)
    if size:
        memcpy(scores, best.scores, size * sizeof(double))
        memcpy(ids, best.ids, size * sizeof(int32_t))
    return size
