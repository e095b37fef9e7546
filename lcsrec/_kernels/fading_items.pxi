# Likeness between items, and the ranker's forward pass.

cdef enum:
    PROFILES = 4
    HIDDEN = 64


def near_items(
    const int32_t[::1] items, const int64_t[::1] offsets, const int32_t[::1] postings,
    const float[::1] weights, const float[::1] closeness, const float[::1] rarity, Py_ssize_t room,
):
    """For each item, the `room` others that stand near it most, with shares that sum to 1.

    Two events d steps apart count closeness[d - 1] × the weight of the first × the other's rarity.
    """
    cdef Py_ssize_t item, p, side, d, i, size, count, filled = 0, n_items = rarity.shape[0]
    capacity = np.minimum(np.diff(offsets) * 2 * closeness.shape[0], room).sum()
    result = np.zeros(n_items + 1, np.int64), np.empty(capacity, np.int32), np.empty(capacity)
    cdef int64_t[::1] stops = result[0][1:], heap_memory = np.empty(room, np.int64)
    cdef int32_t[::1] columns = result[1], touched = np.empty(n_items, np.int32)
    cdef double[::1] values = result[2], sums = np.zeros(n_items)
    cdef Scored* heap = <Scored*>&heap_memory[0]
    cdef int32_t other
    cdef double total
    with nogil:
        for item in range(n_items):
            size = count = 0
            for p in range(offsets[item], offsets[item + 1]):
                for side in range(-1, 2, 2):
                    for d in range(closeness.shape[0]):
                        other = items[postings[p] + side * (d + 1)]
                        if other == GAP:
                            break
                        if other == item:
                            continue
                        if sums[other] == 0:
                            touched[size], size = other, size + 1
                        sums[other] += closeness[d] * weights[postings[p]]
            for i in range(size):
                other = touched[i]
                count = offer(heap, count, room, sums[other] * rarity[other], other)
                sums[other] = 0
            total = 0
            for i in range(count):
                total += heap[i].score
            for i in range(count):
                columns[filled + i], values[filled + i] = heap[i].key, heap[i].score / total
            filled += count
            stops[item] = filled
    return result[0], result[1][:filled], result[2][:filled]


def feature_overlaps(
    feature_rows, Py_ssize_t n_features, const int32_t[:, ::1] recent,
    const float[:, :, ::1] weights, const int32_t[:, ::1] candidates,
):
    """Each candidate's features times each weighted sum of the recent items' features."""
    cdef View features = View(feature_rows)
    result = np.zeros((recent.shape[0], candidates.shape[1], PROFILES), np.float32)
    cdef float[:, :, ::1] overlaps = result
    cdef float[:, ::1] profiles = np.zeros((n_features, PROFILES), np.float32)
    cdef Py_ssize_t row, k, p, v
    cdef int32_t item
    with nogil:
        for row in range(recent.shape[0]):
            for k in range(recent.shape[1]):
                item = recent[row, k]
                for p in range(features.starts[item], features.stops[item]):
                    for v in range(PROFILES):
                        profiles[features.columns[p], v] += weights[row, k, v] * features.values[p]
            for k in range(candidates.shape[1]):
                item = candidates[row, k]
                for p in range(features.starts[item], features.stops[item]):
                    for v in range(PROFILES):
                        overlaps[row, k, v] += profiles[features.columns[p], v] * features.values[p]
            for k in range(recent.shape[1]):
                item = recent[row, k]
                for p in range(features.starts[item], features.stops[item]):
                    memset(&profiles[features.columns[p], 0], 0, PROFILES * sizeof(float))
    return result


cdef inline void add_layer(
    float* hidden, const float* inputs, const float* weights, Py_ssize_t count
) noexcept nogil:
    cdef Py_ssize_t i, h
    for i in range(count):
        for h in range(HIDDEN):
            hidden[h] += inputs[i] * weights[i * HIDDEN + h]


def forward(
    const float[:, :, ::1] signals, const float[:, ::1] context, const float[:, ::1] of_signals,
    const float[:, ::1] of_context, const float[::1] bias, const float[::1] of_hidden,
    const float[::1] direct,
):
    """The ranker's output. Unlike a matrix product, it rounds alike in every batch and thread."""
    result = np.empty((signals.shape[0], signals.shape[1]))
    cdef double[:, ::1] outputs = result
    cdef float shared[HIDDEN]
    cdef float hidden[HIDDEN]
    cdef Py_ssize_t row, k, i
    cdef double output
    with nogil:
        for row in range(signals.shape[0]):
            memcpy(shared, &bias[0], sizeof(shared))
            add_layer(shared, &context[row, 0], &of_context[0, 0], context.shape[1])
            for k in range(signals.shape[1]):
                memcpy(hidden, shared, sizeof(shared))
                add_layer(hidden, &signals[row, k, 0], &of_signals[0, 0], signals.shape[2])
                for i in range(HIDDEN):
                    hidden[i] = max(hidden[i], <float>0) * of_hidden[i]
                output = 0
                for i in range(HIDDEN):
                    output += hidden[i]
                for i in range(signals.shape[2]):
                    output += signals[row, k, i] * direct[i]
                outputs[row, k] = output
    return result
