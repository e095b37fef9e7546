"""The LCS of two sequences: its length, and the positions that it matches."""

from collections.abc import Sized
from typing import Any

import numpy as np

from lcsrec._core.checks import one_of
from lcsrec._kernels import simd
from lcsrec._lcs import TwoRowPair
from lcsrec._types import Integers
from lcsrec.lcs.collection import checked_delta, whole_part
from lcsrec.lcs.costs import KERNELS
from lcsrec.lcs.encoding import check_length
from lcsrec.lcs.inputs import NotIntegers, Symbols, as_integers, read, sliceable

_PIECE = 1 << 16  # symbols of the longer sequence held at a time
_TABLE_CELLS = 1 << 15  # an alignment this small comes from the whole table


def lcs_length(x: Symbols, y: Symbols, delta: float = 0, *, kernel: str = "auto") -> int:
    """The length of the longest common subsequence, where symbols within `delta` match.

    For text and integers, extra memory follows the shorter sequence.

    Parameters
    ----------
    x, y : text, or sequences of numbers or of any hashable tokens
    delta : number
        Floats compare as the decimals that they print as. Tokens match only if they are equal.
    kernel : {"auto", "two-row", "count", "lanes", "patience", "short", "sparse"}
        All give the same result. For one pair, all but "two-row" run "lanes".

    Examples
    --------
    >>> lcs_length("AGGT", "GCGT")
    3
    >>> lcs_length([15, 24, 33, 44], [25, 42, 55, 84], delta=1)
    1
    >>> lcs_length("the cat sat".split(), "the dog sat".split())
    2
    """
    if kernel == "auto":
        length = simd.quick_length(x, y, delta)
        if length is not None:
            return length
    one_of("kernel", kernel, KERNELS)
    x, y, delta = sliceable(x, "x"), sliceable(y, "y"), checked_delta(delta)
    try:
        return _length(x, y, whole_part(delta), kernel)
    except NotIntegers:
        return _length(*_as_integer_pair(x, y, delta), kernel)


def lcs_alignment(x: Symbols, y: Symbols, delta: float = 0) -> tuple[Integers, Integers]:
    """The positions in x and in y of one longest common subsequence, in linear memory.

    Examples
    --------
    >>> in_x, in_y = lcs_alignment([1, 5, 9, 4], [5, 7, 4])
    >>> in_x.tolist(), in_y.tolist()
    ([1, 3], [0, 2])
    """
    x, y, delta = sliceable(x, "x"), sliceable(y, "y"), checked_delta(delta)
    in_x, in_y = _align(*_as_integer_pair(x, y, delta))
    return in_x, in_y


def _as_integer_pair(x: Any, y: Any, delta: float) -> tuple[Integers, Integers, int]:
    symbols, reach = read([x, y], "(x, y)", delta).as_integers(delta)
    return symbols[: len(x)], symbols[len(x) :], reach


def _length(x: Any, y: Any, delta: int, kernel: str) -> int:
    shorter, longer = sorted([x, y], key=len)
    check_length(len(shorter))
    if not len(shorter):
        return 0
    query, piece = as_integers(shorter), _piece_size(shorter, longer)
    pair = TwoRowPair(query, delta) if kernel == "two-row" else simd.LanesPair(query, delta, piece)
    _feed(pair, longer, piece)
    return pair.length()


def _feed(pair: TwoRowPair | simd.LanesPair, text: Any, piece: int) -> None:
    for start in range(0, len(text), piece):
        pair.feed(as_integers(text[start : start + piece]))


def _piece_size(query: Sized, text: Sized) -> int:
    return min(len(text), max(_PIECE, len(query)))


def _prefix_lengths(query: Integers, text: Integers, delta: int) -> Integers:
    """The LCS of the text with each prefix of the query, the empty one first."""
    piece = _piece_size(query, text)
    _feed(pair := simd.LanesPair(query, delta, piece), text, piece)
    return pair.prefix_lengths()


def _align(x: Integers, y: Integers, delta: int) -> Integers:
    """Hirschberg's method: halve the longer, and cut the shorter where the halves gain most."""
    if len(x) > len(y):
        return _align(y, x, delta)[::-1]
    if not len(x):
        return np.empty((2, 0), np.int64)
    if len(x) * len(y) <= _TABLE_CELLS:
        return TwoRowPair(x, delta).align(y)
    half = len(y) // 2
    before = _prefix_lengths(x, y[:half], delta)
    after = _prefix_lengths(x[::-1].copy(), y[half:][::-1], delta)[::-1]
    cut = int(np.argmax(before + after))
    # A half that adds nothing needs no search.
    left = _align(x[: cut if before[cut] else 0], y[:half], delta)
    right = _align(x[cut if after[cut] else len(x) :], y[half:], delta)
    return np.concatenate([left, right + np.array([[cut], [half]])], axis=1)
