"""Histories as integer sequences: filter, arrange, extend, encode."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from lcsrec._core.checks import as_column, check_count, limit
from lcsrec._core.decimals import at_least_mean, levels_within
from lcsrec._core.errors import InputError
from lcsrec._core.numeric import sort_keys
from lcsrec._core.rows import SparseRows, offsets_of_kept
from lcsrec._core.vocabulary import Vocabulary
from lcsrec._kernels import _arrays
from lcsrec._types import Array, Codes, Floats, Id, Integers
from lcsrec.data.features import ItemFeatures
from lcsrec.data.interactions import Interactions
from lcsrec.data.values import number_column
from lcsrec.lcs.encoding import check_length

SymbolSource = str | ItemFeatures | Callable[[Any], Iterable[Id]]
Ordering = str | Callable[[Interactions], ArrayLike]
Symbol = tuple[Id | None, float | None]


@dataclass(frozen=True, eq=False)
class Alphabet:
    """What the symbols mean. A symbol is ``key × len(levels) + level``, or without δ the key.

    The key is the position of an item or feature among `keys`, and the level that of a rating.
    """

    keys: Vocabulary | None  # None when symbols are ratings alone
    levels: Floats | None  # None when ratings are ignored
    delta: float | None

    @property
    def width(self) -> int:
        return 1 if self.levels is None else max(1, len(self.levels))

    def decode(self, symbols: Integers) -> list[Symbol]:
        keys, levels = np.divmod(symbols, self.width)
        absent = [None] * len(keys)
        ids = absent if self.keys is None else self.keys.take(keys).tolist()
        ratings = absent if self.levels is None else self.levels[levels].tolist()
        return list(zip(ids, ratings, strict=True))

    def match_ranges(
        self, symbols: Integers, among: Alphabet | None = None
    ) -> tuple[Integers, Integers]:
        """The lowest and the highest symbol that each symbol matches, here or in `among`."""
        among = among or self
        keys = symbols // self.width
        levels = symbols - keys * self.width
        if among.keys is not None and self.keys is not None and self.keys is not among.keys:
            # An unknown key becomes -1, whose range lies below every symbol.
            keys = among.keys.match(self.keys)[keys].astype(np.int64)
        if self.levels is None or among.levels is None:
            return keys, keys
        lows, stops = among._levels_near(self.levels)
        return keys * among.width + lows[levels], keys * among.width + stops[levels] - 1

    def identify(self, symbols: Integers) -> tuple[Array, Array]:
        """Bits for each symbol's key and rating, which do not depend on the vocabularies."""
        keys, levels = np.divmod(symbols, self.width)
        blank = np.zeros(len(symbols), np.uint64)
        return (
            blank if self.keys is None else self.keys.digests()[keys],
            blank if self.levels is None else self.levels.view(np.uint64)[levels],
        )

    def _levels_near(self, ratings: Floats) -> tuple[Integers, Integers]:
        """The start and stop of the levels within δ of each rating."""
        assert self.levels is not None
        places = self.levels.searchsorted(ratings)
        if (self.levels.searchsorted(ratings, "right") == places).any():  # one is not a level
            return levels_within(self.levels, ratings, self.delta or 0)
        lows, stops = self._own_ranges
        return lows[places], stops[places]

    @cached_property
    def _own_ranges(self) -> tuple[Integers, Integers]:
        assert self.levels is not None
        return levels_within(self.levels, self.levels, self.delta or 0)


@dataclass(frozen=True, eq=False, repr=False)
class Sequences(Mapping[Id, Integers]):
    """Each user's int64 symbols, as the kernels see them.

    A symbol's number depends on the data that it came from. `decode` gives its meaning.

    Examples
    --------
    >>> from lcsrec import LCSSimilarity
    >>> data = Interactions([1, 1], ["b", "a"], ratings=[5, 3.5])
    >>> sequences = LCSSimilarity(delta=1).sequences(data)
    >>> sequences[1].tolist(), sequences.decode(1)
    ([0, 3], [('a', 3.5), ('b', 5.0)])
    """

    _users: Vocabulary
    offsets: Integers
    symbols: Integers
    alphabet: Alphabet

    def __len__(self) -> int:
        return len(self._users)

    def __iter__(self) -> Iterator[Id]:
        return iter(self._users)

    def __getitem__(self, user: Id) -> Integers:
        position = self._users.position(user)
        return self.symbols[self.offsets[position] : self.offsets[position + 1]]

    def __repr__(self) -> str:
        return f"<Sequences: {len(self.symbols):,} symbols of {len(self):,} users>"

    def decode(self, user: Id) -> list[Symbol]:
        """A user's symbols as (item or feature, rating), with None for a part that is not used."""
        return self.alphabet.decode(self[user])


def filter_rows(
    data: Interactions, preference: float | str | None, max_length: int | None, ties: str
) -> Integers | None:
    """The rows that pass γ and are recent enough, ascending; None for all rows."""
    columns, kept = data.columns, None
    if preference is not None and "rating_codes" in columns:
        levels, codes = columns["rating_levels"], columns["rating_codes"]
        if isinstance(preference, str):
            kept = np.flatnonzero(at_least_mean(data.offsets, levels, codes))
        else:
            kept = np.flatnonzero(codes >= np.searchsorted(levels, preference))
    if max_length is not None and "times" in columns:
        kept = np.arange(len(data)) if kept is None else kept
        offsets = offsets_of_kept(data.offsets, kept)
        oldest_first = kept[columns.in_time_order(offsets, kept, ties)]
        starts = np.maximum(offsets[:-1], offsets[1:] - limit("max_length", max_length))
        _, latest = _arrays.concat_ranges(starts, offsets[1:])
        kept = np.sort(oldest_first[latest])
    return kept


def arrange_rows(
    data: Interactions, kept: Integers | None, order: Ordering, ties: str, training: Interactions
) -> tuple[Integers, Integers | slice]:
    """Each user's offset, and the kept rows in order. Popularity is that in the `training` data.

    Rows that tie stay as they are stored: by item, then rating.
    """
    offsets = data.offsets if kept is None else offsets_of_kept(data.offsets, kept)
    rows = slice(None) if kept is None else kept
    if order == "item" or not len(data):
        return offsets, rows
    if callable(order):
        arranged = _arrays.sort_segments(offsets, _own_keys(order, data)[rows])
    elif order == "time":
        arranged = data.columns.in_time_order(offsets, rows, ties)
    else:
        known = training.item_vocabulary.match(data.item_vocabulary)
        popularity = np.append(training.popularity, [0])[known]  # 0 for an unknown item
        arranged = _arrays.sort_segments(offsets, -popularity[data.item_codes[rows]])
    return offsets, arranged if kept is None else kept[arranged]


def encode_rows(
    data: Interactions,
    offsets: Integers,
    rows: Integers | slice,
    source: SymbolSource,
    delta: float | None,
    is_training: bool,
) -> Sequences:
    """Each row as one symbol for its item or its rating, or one for each feature of its item."""
    items, has_levels = data.item_codes[rows], delta is not None and "rating_codes" in data.columns
    levels = data.columns["rating_levels"] if has_levels else None
    ratings = data.columns["rating_codes"][rows] if has_levels else None
    if isinstance(source, str):
        alphabet = Alphabet(data.item_vocabulary if source == "item" else None, levels, delta)
        step = alphabet.width if source == "item" else 0
        symbols = items.astype(np.int64) if ratings is None else _arrays.pack(items, ratings, step)
    else:
        if not isinstance(source, ItemFeatures):
            source = ItemFeatures.from_function(source, data.item_vocabulary)
        alphabet = Alphabet(source.feature_vocabulary, levels, delta)
        features = source.rows_for(data.item_vocabulary, allow_none=not is_training)
        offsets = _extended_offsets(features, offsets, items)
        starts, stops, keys, _ = features
        symbols = _arrays.extend(items, ratings, alphabet.width, starts, stops, keys, offsets[-1])
    symbols.flags.writeable = False
    return Sequences(data.user_vocabulary, offsets, symbols, alphabet)


def _own_keys(order: Callable[[Interactions], ArrayLike], data: Interactions) -> Integers:
    keys = as_column(order(data), "the order function's result")
    if len(keys) != len(data):
        raise InputError(f"the order function gave {len(keys):,} keys for {len(data):,} rows")
    if keys.dtype.kind in "OUT" and isinstance(keys[0], str):
        return np.unique_inverse(keys).inverse_indices.astype(np.int64)
    if keys.dtype.kind not in "Mm":
        keys = number_column(keys, "the order function's keys")
    return np.ascontiguousarray(sort_keys(keys))


def _extended_offsets(features: SparseRows, offsets: Integers, items: Codes) -> Integers:
    """Where each sequence begins once its items give way to their features."""
    sizes = features.sizes.astype(np.float64)
    lengths = _arrays.segment_sums(offsets[:-1], offsets[1:], items, sizes)
    check_length(int(lengths.max(initial=0)))
    check_count(int(lengths.sum()), "the features make {} symbols")
    return np.concatenate([[0], np.cumsum(lengths, dtype=np.int64)])
