# Top-k selection: the highest positive scores, ties by ascending id.
#
# Candidates are appended without a branch. When about 2k have gathered, the bar is raised to
# leave little more than k. A heap would mispredict a branch at each of its levels.
# Positive doubles order as their bits do, which lets the counting loops here vectorize.

cdef enum:
    HEADROOM = 64  # appends allowed between two calls of make_room
    COUNTING_SORT_LIMIT = 128
    BISECTIONS = 8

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
    """Leave from k to `most` entries: by bisecting the scores, or exactly if ties defeat that."""
    cdef int64_t* keys = <int64_t*>best.scores
    cdef int32_t* ids = best.ids
    cdef int64_t low = INT64_MAX, high = 0, middle, key
    cdef Py_ssize_t i, _, count, size = best.size, kept = best.size
    if size <= most:
        return
    for i in range(size):
        low, high = min(low, keys[i]), max(high, keys[i])
    for _ in range(BISECTIONS):
        middle, count = low + (high - low) // 2, 0
        for i in range(size):
            count += keys[i] >= middle
        if count < best.k:
            high = middle
        else:
            low, kept = middle, count
            if kept <= most:
                break
    if kept < size:
        count = 0
        for i in range(size):
            key = keys[i]
            keys[count], ids[count] = key, ids[i]
            count += key >= low
        best.size, best.bar, best.bar_id = kept, (<double*>&low)[0], INT32_MAX
    if kept > most:
        keep_best(best)


cdef void write_sorted(
    double* scores, int32_t* ids, Py_ssize_t n,
    double* sorted_scores, int32_t* sorted_ids, Py_ssize_t room,
) noexcept nogil:
    cdef Py_ssize_t i, j, place
    cdef int64_t keys[COUNTING_SORT_LIMIT]
    cdef int64_t wide_ids[COUNTING_SORT_LIMIT]
    while n > COUNTING_SORT_LIMIT:
        place = partition(scores, ids, n)
        write_sorted(
            scores + place + 1, ids + place + 1, n - place - 1,
            sorted_scores + place + 1, sorted_ids + place + 1, room - place - 1,
        )
        sorted_scores[place], sorted_ids[place] = scores[place], ids[place]
        n = place
    cdef Py_ssize_t padded = (n + 7) & ~7
    for i in range(padded):
        keys[i] = (<int64_t*>scores)[i] if i < n else -1
        wide_ids[i] = ids[i] if i < n else 0
    for i in range(n):
        place = 0
        for j in range(padded):
            place += keys[j] + (wide_ids[j] < wide_ids[i]) > keys[i]
        if place < room:
            sorted_scores[place], sorted_ids[place] = scores[i], ids[i]


cdef inline Py_ssize_t write_best(Shortlist* best, double* scores, int32_t* ids) noexcept nogil:
    """Write the best k, best first, and return how many there are."""
    raise_bar(best, max(best.k, min(best.k + best.k // 6, COUNTING_SORT_LIMIT)))
    write_sorted(best.scores, best.ids, best.size, scores, ids, best.k)
    return min(best.size, best.k)
