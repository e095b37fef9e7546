"""The fading LCS over posting lists, and the votes that its last row casts.

All histories lie end to end in one array, with a GAP around each. The posting lists of a query's
last items give *seeds* in it, and the events within reach of a seed form a *stretch*. Each stretch
is aligned with the query twice, forward and backward, and each of its items gets a vote from the
last cell of the column before it.

An item gets a *slot* when a query first touches it, so no work or memory traffic follows the size
of the catalogue. The query's own items come first, latest first: one comparison of a slot then
says whether an item matches, or whether the user has it.
"""

cimport cython
from libc.math cimport fabsf, sqrtf
from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t
from libc.string cimport memcpy, memset

from lcsrec._kernels._rows cimport View

import numpy as np

cdef enum:
    GAP = -1

include "fading_table.pxi"
include "fading_order.pxi"
include "fading_items.pxi"
include "fading_prefix.pxi"

cdef enum:
    HABITS = 4
    USUAL = 1  # the habit that stands for all of them where one is needed
    BROAD = 3  # the view that stands for all of them likewise
    ALIKE_ITEMS = 3  # the latest items whose features propose candidates

ctypedef struct Tally:  # of any item
    Cell forward
    Cell backward
    float hop
    float alike
    float overlap
    float timely_overlap

cdef enum:
    ALIGNED = 2 * VIEWS
    TALLIES = ALIGNED + 4

ctypedef struct Own:  # of an item that the user has
    Cell forward
    float habits[HABITS]

ctypedef struct Counts:  # of a candidate
    Tally tally
    float blend
    float near_blend
    float near_sharpest
    float near_hop
    float near_own
    float near_affinity
    float near_reached
    Own own

N_VIEWS, N_TALLIES, N_HIDDEN, BROAD_VIEW = VIEWS, TALLIES, HIDDEN, BROAD


cdef Cell cell_from(list values):
    cdef float[VIEWS] by_view = values
    return cell_at(by_view)


@cython.final
cdef class Queries:
    cdef const int64_t[::1] starts, stops, skip_starts, skip_stops
    cdef const int32_t[::1] items, steps
    cdef const float[::1] strengths, eras

    def __cinit__(self, queries):
        self.starts, self.stops = queries.starts, queries.stops
        self.items, self.steps, self.strengths = queries.items, queries.steps, queries.strengths
        self.skip_starts, self.skip_stops = queries.skip_starts, queries.skip_stops
        self.eras = queries.eras


@cython.final
cdef class Voter:
    """An index, the tables of the views, and the working memory of one thread."""

    cdef const int32_t[::1] items, postings, popular, limits
    cdef const int64_t[::1] posting_offsets
    cdef const float[::1] eras, weights, rarity, priors, shares
    cdef const float[:, ::1] recency, habits, fades
    cdef View neighbors, features, holders
    cdef Cell vote_fade, is_squared, is_cubed, is_summed, is_timely, is_rated
    cdef Py_ssize_t reach, hops, own_window
    cdef float nearness, own_share
    cdef bint repeats

    cdef list memory
    cdef int32_t* slots  # of each item, or -1
    cdef int32_t* touched  # the item of each slot
    cdef Tally* tallies
    cdef Own* own
    cdef float* blends
    cdef uint8_t* is_barred
    cdef uint8_t* is_counted
    cdef Scored* heap
    cdef Py_ssize_t n_slots, n_own, n_matching

    cdef int32_t* query  # as slots, oldest first
    cdef Cell* gains
    cdef Cell* gains_by_slot
    cdef Cell* column
    cdef Py_ssize_t m

    cdef int32_t* seed_memory
    cdef int32_t* seeds
    cdef int32_t* stretch  # as slots
    cdef Py_ssize_t most_seeds, n_seeds, next_seed, start, length

    def __cinit__(self, index, tables, bint repeats):
        self.items, self.eras, self.weights = index.items, index.eras, index.weights
        self.posting_offsets, self.postings = index.posting_offsets, index.postings
        self.rarity, self.popular, self.priors = index.rarity, index.popular, index.priors
        self.neighbors, self.features = View(index.neighbors), View(index.features)
        self.holders, self.repeats = View(index.holders), repeats

        self.limits, self.recency, self.fades = tables.limits, tables.recency, tables.fades
        self.habits, self.shares, self.own_share = tables.habits, tables.shares, tables.own_share
        self.reach, self.hops = len(tables.fades) - 1, tables.hops
        self.own_window, self.nearness = tables.own_window, tables.nearness
        views = tables.views
        self.vote_fade = cell_from([view.fade**view.power for view in views])
        self.is_squared = cell_from([view.power > 1 for view in views])
        self.is_cubed = cell_from([view.power > 2 for view in views])
        self.is_summed = cell_from([view.summed for view in views])
        self.is_timely = cell_from([view.timely for view in views])
        self.is_rated = cell_from([view.rated for view in views])

        n_items, window, self.most_seeds = len(self.rarity), len(self.limits), sum(self.limits)
        longest = max(self.own_window, self.most_seeds * (2 * self.reach + 1))
        self.memory = []
        self.slots = <int32_t*>self.allocate(n_items * sizeof(int32_t))
        self.touched = <int32_t*>self.allocate(n_items * sizeof(int32_t))
        self.tallies = <Tally*>self.allocate(n_items * sizeof(Tally))
        self.own = <Own*>self.allocate(n_items * sizeof(Own))
        self.blends = <float*>self.allocate(n_items * sizeof(float))
        self.is_barred = <uint8_t*>self.allocate(n_items)
        self.is_counted = <uint8_t*>self.allocate(n_items)
        self.heap = <Scored*>self.allocate(n_items * sizeof(Scored))
        self.query = <int32_t*>self.allocate(window * sizeof(int32_t))
        self.gains = <Cell*>self.allocate(window * sizeof(Cell))
        self.gains_by_slot = <Cell*>self.allocate(window * sizeof(Cell))
        self.column = <Cell*>self.allocate(window * sizeof(Cell))
        self.seed_memory = <int32_t*>self.allocate(2 * self.most_seeds * sizeof(int32_t))
        self.stretch = <int32_t*>self.allocate(longest * sizeof(int32_t))
        memset(self.slots, -1, n_items * sizeof(int32_t))

    cdef void* allocate(self, Py_ssize_t size) except NULL:
        cdef uint8_t[::1] block = np.empty(size + 1, np.uint8)
        self.memory.append(block)
        return &block[0]

    def shortlist(
        self, given, Py_ssize_t room, bint lists_own, const uint8_t[::1] allowed, excluded_rows
    ):
        """Each query's `room` best items by the blend of all votes.

        Returns those items, their number, their `Counts`, the totals of the tallies, and the
        number of distinct items in the query. No filter changes what is counted for an item.
        """
        cdef Queries queries = Queries(given)
        cdef View excluded = View(excluded_rows)
        cdef Py_ssize_t row, i, height = queries.starts.shape[0]
        result = (
            np.zeros((height, room), np.int32),
            np.zeros(height, np.int32),
            np.zeros((height, room, sizeof(Counts) // sizeof(float)), np.float32),
            np.zeros((height, TALLIES), np.float32),
            np.zeros(height, np.int32),
        )
        cdef int32_t[:, ::1] candidates = result[0]
        cdef int32_t[::1] sizes = result[1], distinct = result[4]
        cdef float[:, :, ::1] counts = result[2]
        cdef float[:, ::1] totals = result[3]
        with nogil:
            for row in range(height):
                self.read(queries, row)
                while self.next_stretch():
                    self.vote(queries.eras[row])
                self.blend(0, ALIGNED, &totals[row, 0])
                self.hop()
                self.blend(ALIGNED, TALLIES, &totals[row, 0])
                if self.repeats:
                    self.vote_own(queries, row)
                for i in range(0 if lists_own else self.n_own):
                    self.is_barred[i] = True
                for i in range(excluded.starts[row], excluded.stops[row]):
                    self.is_barred[self.slot_of(excluded.columns[i])] = True
                sizes[row], distinct[row] = self.choose(room, allowed), self.n_own
                for i in range(sizes[row]):
                    candidates[row, i] = self.touched[self.heap[i].key]
                    self.count(self.heap[i].key, <Counts*>&counts[row, i, 0])
                self.forget()
        return result

    def votes_for(self, given, int32_t item):
        """Each stretch that holds the item: its start and stop, and its votes in each view."""
        cdef Queries queries = Queries(given)
        result = np.empty((self.most_seeds, 2), np.int64), np.empty((self.most_seeds, ALIGNED), "f")
        cdef int64_t[:, ::1] bounds = result[0]
        cdef float[:, ::1] votes = result[1]
        cdef Tally* tally
        cdef Py_ssize_t found = 0
        with nogil:
            self.read(queries, 0)
            tally = &self.tallies[self.slot_of(item)]
            while self.next_stretch():
                self.vote(queries.eras[0])
                bounds[found, 0], bounds[found, 1] = self.start, self.start + self.length
                memcpy(&votes[found, 0], tally, ALIGNED * sizeof(float))
                memset(tally, 0, sizeof(Tally))
                found += 1
            self.forget()
        voted = np.flatnonzero(result[1][:found].any(axis=1))
        return result[0][voted], result[1][voted]

    cdef inline int32_t slot_of(self, int32_t item) noexcept nogil:
        cdef int32_t slot = self.slots[item]
        if slot < 0:
            slot = self.slots[item] = self.n_slots
            self.touched[slot], self.blends[slot] = item, 0
            self.is_barred[slot] = self.is_counted[slot] = False
            memset(&self.tallies[slot], 0, sizeof(Tally))
            self.n_slots += 1
        return slot

    cdef void forget(self) noexcept nogil:
        cdef Py_ssize_t slot
        for slot in range(self.n_slots):
            self.slots[self.touched[slot]] = -1
        self.n_slots = self.n_own = self.n_matching = 0

    cdef void read(self, Queries queries, Py_ssize_t row) noexcept nogil:
        """Take in a query, latest item first: its habits, its gains and its seeds."""
        cdef Py_ssize_t k, a, v, back, last = queries.stops[row] - 1
        cdef Py_ssize_t length = queries.stops[row] - queries.starts[row]
        cdef int32_t item, slot
        cdef float strength
        cdef Cell gain
        self.m, self.n_seeds, self.next_seed = min(length, self.limits.shape[0]), 0, 0
        for k in range(length):
            item, strength = queries.items[last - k], queries.strengths[last - k]
            back = min(queries.steps[last] - queries.steps[last - k], self.habits.shape[0] - 1)
            slot = self.slot_of(item)
            if slot == self.n_own:
                memset(&self.own[slot], 0, sizeof(Own))
                self.n_own += 1
            for v in range(HABITS):
                self.own[slot].habits[v] += self.habits[back, v] * strength
            if k >= self.m:
                continue
            if slot == self.n_matching:
                self.gains_by_slot[slot] = cell_of(0)
                self.n_matching += 1
                self.sow(item, self.limits[k], queries.skip_starts[row], queries.skip_stops[row])
            a = self.m - 1 - k
            gain = times(cell_at(&self.recency[back, 0]), cell_of(self.rarity[item]))
            gain = times(gain, either(self.is_rated, cell_of(strength), cell_of(1)))
            self.query[a], self.gains[a] = slot, gain
            self.gains_by_slot[slot] = plus(self.gains_by_slot[slot], gain)
        self.seeds = radix_sort(
            self.seed_memory, self.seed_memory + self.most_seeds, self.n_seeds, self.items.shape[0]
        )

    cdef void sow(
        self, int32_t item, Py_ssize_t limit, int64_t skip_start, int64_t skip_stop
    ) noexcept nogil:
        """Add the item's last postings as seeds, but none from the user's own history."""
        cdef Py_ssize_t p = self.posting_offsets[item + 1], full = self.n_seeds + limit
        while p > self.posting_offsets[item] and self.n_seeds < full:
            p -= 1
            if not skip_start <= self.postings[p] < skip_stop:
                self.seed_memory[self.n_seeds] = self.postings[p]
                self.n_seeds += 1

    cdef bint next_stretch(self) noexcept nogil:
        """Move on to the events within reach of the next seed, and of any whose reach they meet."""
        if self.next_seed == self.n_seeds:
            return False
        cdef Py_ssize_t i = self.next_seed, p = self.seeds[i], stop = p + 1
        while p > self.seeds[i] - self.reach and self.items[p - 1] != GAP:
            p -= 1
        self.start = p
        while p < stop and self.items[p] != GAP:
            self.stretch[p - self.start] = self.slot_of(self.items[p])
            if i < self.n_seeds and self.seeds[i] == p:
                stop, i = p + self.reach + 1, i + 1
            p += 1
            if p == stop and i < self.n_seeds and self.seeds[i] - self.reach < stop:
                stop = self.seeds[i] + 1
        self.next_seed, self.length = i, p - self.start
        return True

    cdef void vote(self, float era) noexcept nogil:
        cdef float distance = fabsf(self.eras[self.start + self.length // 2] - era)
        cdef float timeliness = 1 / (1 + self.nearness * distance)
        cdef Cell weight = either(self.is_timely, cell_of(timeliness), cell_of(1))
        weight = times(weight, cell_of(self.weights[self.start]))
        self.walk(self.stretch, 1, weight, &self.tallies[0].forward, sizeof(Tally))
        self.walk(
            self.stretch + self.length - 1, -1, weight, &self.tallies[0].backward, sizeof(Tally)
        )
        self.vote_once(timeliness)

    cdef void vote_once(self, float timeliness) noexcept nogil:
        """Vote by the overlap of the two sets of items, which repeats cannot inflate."""
        cdef Py_ssize_t b, distinct = 0
        cdef int32_t slot
        cdef float overlap = 0
        for b in range(self.length):
            slot = self.stretch[b]
            if not self.is_counted[slot]:
                self.is_counted[slot], distinct = True, distinct + 1
                if slot < self.n_matching:
                    overlap += in_view(self.gains_by_slot[slot], BROAD)
        for b in range(self.length):
            slot = self.stretch[b]
            if self.is_counted[slot]:
                self.is_counted[slot] = False
                self.tallies[slot].overlap += overlap * overlap / distinct
                self.tallies[slot].timely_overlap += overlap * timeliness * timeliness

    cdef void vote_own(self, Queries queries, Py_ssize_t row) noexcept nogil:
        """Align the query with its own past, and add the user's habits to the blend."""
        cdef Py_ssize_t p, slot
        cdef float total = 0
        self.length = min(queries.stops[row] - queries.starts[row], self.own_window)
        for p in range(self.length):
            self.stretch[p] = self.slots[queries.items[queries.stops[row] - self.length + p]]
        self.walk(self.stretch, 1, cell_of(1), &self.own[0].forward, sizeof(Own))
        for slot in range(self.n_own):
            total += self.own[slot].habits[USUAL]
        for slot in range(self.n_own):
            self.blends[slot] += self.own_share * self.own[slot].habits[USUAL] / total

    cdef void walk(
        self, const int32_t* stretch, Py_ssize_t step, Cell weight, Cell* sums, Py_ssize_t stride
    ) noexcept nogil:
        """Align one way along the stretch. A slot's votes are added `stride` bytes a slot on.

        Between matches the score only fades, so the vote does too, and needs no table.
        """
        cdef Cell vote = cell_of(0), summed = vote, vote_fade = self.vote_fade, score, fade
        cdef Cell* received
        cdef Py_ssize_t b, length = self.length, reach = self.reach, matched = -reach - 1
        cdef int32_t slot, n_matching = self.n_matching
        for b in range(length):
            slot = stretch[b * step]
            if b - matched <= reach:
                received = <Cell*>(<char*>sums + slot * stride)
                received[0], vote = plus(received[0], vote), times(vote, vote_fade)
            if slot >= n_matching or b + 1 == length:
                continue
            if b - matched > reach:
                memset(self.column, 0, self.m * sizeof(Cell))
                summed, matched = cell_of(0), b
            fade, matched = cell_at(&self.fades[b - matched, 0]), b
            score = advance(self.column, self.query, self.gains, self.m, slot, fade)
            summed = plus(times(summed, fade), self.gains_by_slot[slot])
            score = either(self.is_summed, summed, score)
            vote = times(times(weight, score), either(self.is_squared, score, cell_of(1)))
            vote = times(vote, either(self.is_cubed, score, cell_of(1)))

    cdef inline void blend(self, Py_ssize_t first, Py_ssize_t stop, float* totals) noexcept nogil:
        """Add each item's share of some tallies to its blend."""
        cdef float sums[TALLIES]
        cdef float scales[TALLIES]
        cdef const float* tallies = <const float*>self.tallies
        cdef Py_ssize_t slot, t
        cdef float blend
        memset(sums, 0, sizeof(sums))
        for slot in range(0 if self.repeats else self.n_own, self.n_slots):
            for t in range(first, stop):
                sums[t] += tallies[slot * TALLIES + t]
        for t in range(first, stop):
            totals[t] = sums[t]
            scales[t] = self.shares[t] / sums[t] if sums[t] > NOTHING else 0
        for slot in range(self.n_slots):
            blend = 0
            for t in range(first, stop):
                blend += tallies[slot * TALLIES + t] * scales[t]
            self.blends[slot] += blend

    cdef void hop(self) noexcept nogil:
        """Vote for the neighbours of the best new items, and for items like the latest ones."""
        cdef Py_ssize_t slot, k, p, q, size = 0
        cdef int32_t item, feature
        cdef float weight
        for slot in range(self.n_own, self.n_slots):
            size = offer(self.heap, size, self.hops, self.blends[slot], slot)
        for k in range(size):
            item, weight = self.touched[self.heap[k].key], self.heap[k].score
            for p in range(self.neighbors.starts[item], self.neighbors.stops[item]):
                slot = self.slot_of(self.neighbors.columns[p])
                self.tallies[slot].hop += weight * <float>self.neighbors.values[p]
        for k in range(min(self.m, ALIKE_ITEMS)):
            item = self.touched[self.query[self.m - 1 - k]]
            for p in range(self.features.starts[item], self.features.stops[item]):
                feature, weight = self.features.columns[p], self.features.values[p] / (k + 1)
                for q in range(self.holders.starts[feature], self.holders.stops[feature]):
                    slot = self.slot_of(self.holders.columns[q])
                    self.tallies[slot].alike += weight * <float>self.holders.values[q]

    cdef Py_ssize_t choose(self, Py_ssize_t room, const uint8_t[::1] allowed) noexcept nogil:
        """Fill the heap with the best slots that may be listed. Popular items always compete."""
        cdef Py_ssize_t slot, p = 0, size = 0
        cdef int32_t item
        while size < room and p < self.popular.shape[0]:
            item, p = self.popular[p], p + 1
            if allowed is None or allowed[item]:
                size += not self.is_barred[self.slot_of(item)]
        size = 0
        for slot in range(self.n_slots):
            item = self.touched[slot]
            if not self.is_barred[slot] and (allowed is None or allowed[item]):
                size = offer(self.heap, size, room, self.blends[slot] + self.priors[item], slot)
        return size

    cdef void count(self, int32_t slot, Counts* counts) noexcept nogil:
        """Copy out what a candidate got, and sum up what its neighbours got."""
        cdef int32_t other, item = self.touched[slot]
        cdef Tally* tally
        cdef Py_ssize_t p
        cdef float share
        counts.tally, counts.blend = self.tallies[slot], self.blends[slot] + self.priors[item]
        if slot < self.n_own:
            counts.own = self.own[slot]
        for p in range(self.neighbors.starts[item], self.neighbors.stops[item]):
            other, share = self.slots[self.neighbors.columns[p]], self.neighbors.values[p]
            if other < 0:
                continue
            tally = &self.tallies[other]
            counts.near_affinity += sqrtf(share * self.blends[other])
            counts.near_reached += share * (tally.overlap > 0)
            if other >= self.n_own:
                counts.near_blend += share * self.blends[other]
                counts.near_sharpest += share * in_view(plus(tally.forward, tally.backward), 0)
                counts.near_hop += share * tally.hop
            else:
                counts.near_own += share * self.own[other].habits[USUAL]
