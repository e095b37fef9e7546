"""What each kernel would cost, in CPU cycles for each query. m is a query's length throughout."""

from collections.abc import Container
from typing import NamedTuple

import numpy as np

from lcsrec._kernels import simd
from lcsrec._types import Floats
from lcsrec.lcs.encoding import KernelInput
from lcsrec.lcs.postings import popular_codes, tile_size
from lcsrec.lcs.short import GROUP_BYTES, count_short, table_shape

_LANES, _LAYOUT = simd.VECTOR_LANES, simd.LAYOUT
_DOUBTFUL_MATCHES = 4  # a pair that is in doubt has about this many times the usual matches
_LANE_LIMITS = np.array([8, 16, 32], np.int32)
_ESTIMATING_COST = 1e6  # of all the kernels: a quicker one could not make up for finding it


class Rates(NamedTuple):
    """Measured cycles for one unit of work. benchmarks/refit_costs.py fits them again."""

    matrix_cell: float = 0.5  # written once
    mirrored_cell: float = 2.5
    listed: float = 80  # an entry of a top-k list
    mirrored_listed: float = 100
    mirrored_offer: float = 2  # a score offered to its target's list
    two_row_cell: float = 2
    lanes_word: float = 1.45 if _LANES == 8 else 1.7  # one vector past one symbol
    lanes_load: float = 0.3
    lanes_filter: float = 1.3  # asking whether a symbol matches anything in a strip
    lanes_strip: float = 70  # starting one on a new target
    lanes_mask: float = 70  # building the masks, for one query symbol
    packed_symbol: float = 2.2  # queries of one word share lanes
    packed_pair: float = 5
    short_step: float = 9.0  # a group of targets past one symbol
    short_group: float = 60
    short_build: float = 4  # for each target symbol
    short_table: float = 60  # for each mask of a group
    posting_build: float = 12
    list_build: float = 3
    list_visit: float = 30
    further_list: float = 10  # of a query symbol that matches several codes
    row_sweep: float = 0.5 / _LANES  # for each target
    match_sweep: float = 30  # where walking the matches again is quicker
    sparse_short: float = 7  # a match in a target of one word
    sparse_summarized: float = 24
    sparse_long: float = 30
    sparse_merge: float = 8
    sparse_cell: float = 2
    patience_match: float = 2.5
    patience_plane: float = 2  # a match in one vector of piles
    patience_target: float = 4
    count_posting: float = 1.5
    count_column: float = 1 / (24 * _LANES)  # for each target
    column_build: float = 3
    exact_pair: float = 100  # the LCS of a pair whose bound left doubt
    exact_sieve: float = 2  # for each target symbol
    exact_short: float = 4  # for each one that may match, beyond the work on its words
    exact_long: float = 30


class Cost(NamedTuple):
    kernel: str
    mirror: bool  # compute each pair once, and give the result to both of its sequences
    per_query: Floats
    setup: float

    @property
    def total(self) -> float:
        return self.setup + float(self.per_query.sum())


RATES = Rates()


def cheapest(
    inputs: KernelInput, kernel: str, k: int | None, may_mirror: bool, prepared: Container[str]
) -> Cost:
    """The best way to run a kernel, or any kernel for "auto". `k` is None for a matrix.

    The set-up of the `prepared` kernels is done, or will serve many calls.
    """

    def price(cost: Cost) -> float:
        return cost.total - cost.setup if cost.kernel in prepared else cost.total

    costs, names = [], [kernel]
    if kernel == "auto":
        names = ["count"] if inputs.aligned else ["count", "lanes", "patience", "sparse"]
        if not inputs.aligned and count_short(inputs):
            costs.append(cost_of(inputs, "short", k, False, RATES))
            if price(costs[0]) < _ESTIMATING_COST:
                return costs[0]
    costs += [cost_of(inputs, name, k, False, RATES) for name in names]
    if may_mirror and inputs.symmetric:
        mirroring = [cost.kernel for cost in costs if can_mirror(cost.kernel, k)]
        costs += [cost_of(inputs, name, k, True, RATES) for name in mirroring]
    return min(costs, key=price)


def can_mirror(kernel: str, k: int | None) -> bool:
    return kernel != "count" and (kernel != "short" or k is None)


def cost_of(inputs: KernelInput, kernel: str, k: int | None, mirror: bool, rates: Rates) -> Cost:
    per_query, setup = _ESTIMATORS[kernel](inputs, k, mirror, rates)
    n = len(inputs.targets.ids)
    if k is None:
        sink = n * (rates.mirrored_cell if mirror else rates.matrix_cell)
    elif mirror:
        sink = min(k, n) * (rates.listed + rates.mirrored_listed) + n * rates.mirrored_offer
    else:
        sink = min(k, n) * rates.listed
    return Cost(kernel, mirror, per_query + sink, setup)


def _two_row(
    inputs: KernelInput, k: int | None, mirror: bool, rates: Rates
) -> tuple[Floats, float]:
    symbols = inputs.sums.symbols[slice(None) if mirror else -1]
    return rates.two_row_cell * inputs.queries.lengths * symbols, 0


def _lanes(
    inputs: KernelInput, k: int | None, mirror: bool, rates: Rates, first: int = 0
) -> tuple[Floats, float]:
    """With `first`, only for the targets from there on."""
    m, lengths, sums = inputs.queries.lengths, inputs.targets.lengths[first:], inputs.sums.symbols
    total = float(sums[-1] - (sums[first - 1] if first else 0))
    symbols: float | Floats = total
    if mirror:  # a vector of queries meets the targets after its first
        symbols = np.repeat((total - sums)[::_LANES], _LANES)[: len(m)]
    pairs = np.arange(len(lengths), 0, -1) if mirror else len(lengths)
    words = -(-m // _LAYOUT["word_bits"])
    strips = -(-words // _LAYOUT["strip"])
    busy_lanes = min(_LANES, len(m))

    # The filter drops target symbols that match nothing in a strip. This share is kept.
    chance_of_match = -np.expm1(-busy_lanes * inputs.matches / (total * strips))
    kept = np.minimum(1, chance_of_match * np.where(strips > 1, 1.2, 0.8))
    per_symbol = rates.lanes_filter * strips + kept * (rates.lanes_word + rates.lanes_load) * words
    if inputs.alphabet <= _LAYOUT["plain_alphabet"]:  # it can do without the filter
        per_symbol = np.minimum(per_symbol, rates.lanes_word * words + rates.lanes_load)
    per_pair = rates.lanes_strip * strips + _LANES * words

    fields = np.clip(63 // (m + 1), 1, _LAYOUT["most_fields"])  # short queries in one lane
    sharing = np.minimum(len(m), _LANES * fields)
    per_symbol = np.where(words == 1, rates.packed_symbol / sharing, per_symbol / busy_lanes)
    per_pair = np.where(words == 1, rates.packed_pair, per_pair / busy_lanes)
    masks = rates.lanes_mask * m * (1 + pairs // _LAYOUT["lanes_tile"])
    itself = np.where(inputs.selves >= 0, (1 - kept) * words * m, 0)  # the filter drops none
    return symbols * per_symbol + pairs * per_pair + masks + itself, 0


def _short(inputs: KernelInput, k: int | None, mirror: bool, rates: Rates) -> tuple[Floats, float]:
    m, lengths = inputs.queries.lengths, inputs.targets.lengths
    n = count_short(inputs)
    # A lane has 1 byte, and doubles at each limit.
    up_to_8, up_to_16, up_to_32 = lengths[:n].searchsorted(_LANE_LIMITS, "right").tolist()
    lane_bytes = n + (n - up_to_8) + 2 * (n - up_to_16) + 4 * (n - up_to_32)
    groups = -(-lane_bytes // GROUP_BYTES)
    costs = groups * (rates.short_step * m + rates.short_group)
    if mirror:  # a query meets the targets after it
        costs *= np.maximum(0, 1 - np.arange(len(m)) / max(1, n))
    if n < len(lengths):
        costs += _lanes(inputs, k, False, rates, n)[0]
    _, entries = table_shape(inputs)
    return costs, rates.short_build * 6 * lane_bytes + rates.short_table * groups * entries


def _tiles(inputs: KernelInput, kernel: str) -> int:
    return -(-len(inputs.targets.ids) // tile_size(inputs, kernel))


def _postings(inputs: KernelInput, kernel: str, rates: Rates) -> tuple[Floats, float]:
    """For each query, finding its lists and sweeping its row; and building the lists."""
    n, tiles = len(inputs.targets.ids), _tiles(inputs, kernel)
    visits = rates.list_visit * float(tiles) * inputs.queries.lengths
    sweeps = np.minimum(rates.row_sweep * n, rates.match_sweep * inputs.matches)
    lists = rates.list_build * tiles * inputs.alphabet
    return visits + sweeps, rates.posting_build * len(inputs.targets.codes) + lists


def _sparse(inputs: KernelInput, k: int | None, mirror: bool, rates: Rates) -> tuple[Floats, float]:
    lengths, matches = inputs.targets.lengths, inputs.matches
    overhead, setup = _postings(inputs, "sparse", rates)
    symbols = inputs.sums.symbols[slice(None) if mirror else -1]  # of the targets that it meets
    short, summarized = (
        np.minimum(symbols, inputs.sums.symbols_up_to(length))
        for length in (64, _LAYOUT["summary_limit"])
    )
    per_match = rates.sparse_short * short + rates.sparse_summarized * (summarized - short)
    per_match = (per_match + rates.sparse_long * (symbols - summarized)) / inputs.sums.symbols[-1]
    # The lists are walked once more to clear the targets' bits, and positions take longer to build.
    costs = matches * per_match + (2 if k is None else 4) * overhead
    costs += _ranges(inputs, "sparse", rates)
    if k is None:
        costs += rates.sparse_cell * np.minimum(matches, len(lengths))
    return costs, 1.5 * setup


def _patience(
    inputs: KernelInput, k: int | None, mirror: bool, rates: Rates
) -> tuple[Floats, float]:
    m, lengths = inputs.queries.lengths, inputs.targets.lengths
    symbols, squares = inputs.sums.symbols, inputs.sums.squares
    met = slice(None) if mirror else -1  # a query meets the targets before it, or all
    matched_length = squares[met] / symbols[met]  # long ones match more
    overlap = inputs.matches * matched_length / symbols[-1]
    # Matches in random order make an LCS of twice their root, and those in like order a longer one.
    length = np.minimum(2 * np.sqrt(overlap) + overlap / 20, np.minimum(m, matched_length))
    per_match = rates.patience_match + rates.patience_plane * (1 + length / _LAYOUT["piles"])
    costs = inputs.matches * symbols[met] / symbols[-1] * per_match
    costs += _ranges(inputs, "patience", rates)
    overhead, setup = _postings(inputs, "patience", rates)
    share = np.arange(len(m)) / len(m) if mirror else 1
    tiles_met = np.minimum(1, share + tile_size(inputs, "patience") / len(lengths))
    costs += tiles_met * overhead + share * rates.patience_target * len(lengths)
    by_pairs = rates.exact_long * symbols[met] * (1 + m / (16 * _LANES))
    return costs + np.where(length > _LAYOUT["most_piles"], by_pairs, 0), 1.5 * setup


def _ranges(inputs: KernelInput, kernel: str, rates: Rates) -> Floats | float:
    """The lists of one query symbol go one by one, or merged if they may name a target twice."""
    if not inputs.has_ranges:
        return 0
    if inputs.distinct:
        further = np.maximum(inputs.stops - inputs.lows - 1.0, 0)
        return rates.further_list * _tiles(inputs, kernel) * inputs.per_query(further)
    matches = inputs.matches
    return np.asarray(rates.sparse_merge * matches * np.log2(2 + matches / inputs.queries.lengths))


def _count(inputs: KernelInput, k: int | None, mirror: bool, rates: Rates) -> tuple[Floats, float]:
    costs, setup = _postings(inputs, "count", rates)
    popular = popular_codes(inputs)
    per_code = rates.count_posting * inputs.reach
    per_code[popular] = rates.count_column * len(inputs.targets.ids)
    costs += inputs.per_query(per_code)
    if not inputs.aligned:
        costs += _settling_bounds(inputs, k, rates)
    return costs, setup + rates.column_build * float(inputs.reach[popular].sum())


def _settling_bounds(inputs: KernelInput, k: int | None, rates: Rates) -> Floats:
    """Pairs with two matches or more need their LCS, unless the k-th score rules them out."""
    m, n, sums = inputs.queries.lengths, len(inputs.targets.ids), inputs.sums
    mean = float(sums.symbols[-1]) / n
    matched_length = float(sums.squares[-1] / sums.symbols[-1])  # long ones match more
    overlap = inputs.matches / n
    doubtful = n * np.minimum(1, overlap**2 * matched_length / mean / 2)
    if k is None:
        length = np.where(overlap > 1, mean, matched_length)
    else:
        # About 3k pairs enter a list on its way to the final one. With an overlap of six, most
        # bounds beat the k-th score.
        doubtful = np.minimum(doubtful, 3 * k + n * np.minimum(1, (overlap / 6) ** 2))
        length = np.array(mean)
    kept = np.minimum(1, _DOUBTFUL_MATCHES * inputs.matches / sums.symbols[-1])  # by the sieve
    per_kept = np.minimum(rates.exact_short + m / _LANES, rates.exact_long + m / (16 * _LANES))
    per_symbol = rates.exact_sieve + kept * per_kept
    return np.asarray(doubtful * (rates.exact_pair + length * per_symbol))


_ESTIMATORS = {
    "two-row": _two_row,
    "count": _count,
    "lanes": _lanes,
    "patience": _patience,
    "short": _short,
    "sparse": _sparse,
}
KERNELS = ("auto", *_ESTIMATORS)
