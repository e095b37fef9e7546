"""Histories as integer sequences: filter, arrange, extend, encode."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from lcsrec._kernels import _arrays
from lcsrec._types import Array, Codes, Floats, Id, Integers
from lcsrec.data.decimals import at_least_mean, levels_within
from lcsrec.data.features import ItemFeatures
from lcsrec.data.ids import Ids, as_column
from lcsrec.data.interactions import MOST_INTERACTIONS, Interactions
from lcsrec.data.rows import Rows, offsets_of_kept
from lcsrec.data.values import number_column, sort_keys
from lcsrec.similarity.problem import Collection, check_length

SymbolSource = str | ItemFeatures | Callable[[Any], Iterable[Id]]
Ordering = str | Callable[[Interactions], ArrayLike]


@dataclass(frozen=True, eq=False, repr=False)
class Sequences(Mapping[Id, Integers]):
    """Each user's int64 symbols, as the kernels see them.

    A symbol is ``key × len(levels) + level``: the place of its item or feature among `keys`, and
    of its rating among `levels`. Without δ it is the key alone.

    Examples
    --------
    >>> from lcsrec import LCSSimilarity
    >>> data = Interactions([1, 1], ["b", "a"], ratings=[5, 3.5])
    >>> sequences = LCSSimilarity(delta=1).sequences(data)
    >>> sequences[1].tolist(), sequences.decode(1)
    ([0, 3], [('a', 3.5), ('b', 5.0)])
    """

    user_index: Ids
    offsets: Integers
    symbols: Integers
    keys_index: Ids | None  # None when symbols are ratings alone
    levels: Floats | None  # None when ratings are ignored
    delta: float | None
    distinct: bool  # no user has a key twice
    aligned: bool  # and all users' keys follow one order

    def __len__(self) -> int:
        return len(self.user_index)

    def __iter__(self) -> Iterator[Id]:
        return iter(self.user_index)

    def __getitem__(self, user: Id) -> Integers:
        position = self.user_index.position(user)
        return self.symbols[self.offsets[position] : self.offsets[position + 1]]

    def __repr__(self) -> str:
        return f"<Sequences: {len(self.symbols):,} symbols of {len(self):,} users>"

    @property
    def _width(self) -> int:
        return 1 if self.levels is None else max(1, len(self.levels))

    def decode(self, user: Id) -> list[tuple[Id | None, float | None]]:
        """A user's symbols as (item or feature, rating), with None for a part that is not used."""
        keys, levels = np.divmod(self[user], self._width)
        absent = [None] * len(keys)
        return list(
            zip(
                absent if self.keys_index is None else self.keys_index.take(keys).tolist(),
                absent if self.levels is None else self.levels[levels].tolist(),
                strict=True,
            )
        )

    def match_ranges(
        self, symbols: Integers, among: "Sequences | None" = None
    ) -> tuple[Integers, Integers]:
        """The lowest and the highest symbol that each symbol matches, here or in `among`."""
        among = self if among is None else among
        keys = symbols // self._width
        levels = symbols - keys * self._width
        if among.keys_index is not None and self.keys_index not in (None, among.keys_index):
            # An unknown key becomes -1, whose range lies below every symbol.
            keys = among.keys_index.match(self.keys_index)[keys].astype(np.int64)
        if self.levels is None or among.levels is None or self.delta is None:
            return keys, keys
        lows, stops = levels_within(among.levels, self.levels, self.delta)
        return keys * among._width + lows[levels], keys * among._width + stops[levels] - 1

    def identities(self, symbols: Integers) -> tuple[Array, Array]:
        """Bits for each symbol's key and rating, which do not depend on the vocabularies."""
        keys, levels = np.divmod(symbols, self._width)
        blank = np.zeros(len(symbols), np.uint64)
        return (
            blank if self.keys_index is None else self.keys_index.digests()[keys],
            blank if self.levels is None else self.levels.view(np.uint64)[levels],
        )

    def collection(self) -> Collection:
        return Collection(self.offsets, self.symbols, distinct=self.distinct, aligned=self.aligned)


def build_sequences(
    data: Interactions,
    source: SymbolSource,
    delta: float | None,
    order: Ordering,
    preference: float | str | None,
    longest: int | None,
    training: Interactions | None = None,
) -> Sequences:
    """The sequences of `data`. For new histories, popularity is that of the `training` data."""
    offsets = data.offsets
    rows: Array | slice = slice(None)
    kept = _kept_rows(data, preference, longest)
    if kept is not None:
        offsets, rows = offsets_of_kept(offsets, kept), kept
    keys = _order_keys(data, order, training)
    if keys is not None:
        arranged = _arrays.sort_segments(offsets, keys[rows])
        rows = arranged if kept is None else kept[arranged]

    items = data.item_codes[rows]
    rating_levels = None if delta is None else data.rating_levels
    levels = None if delta is None or data.rating_codes is None else data.rating_codes[rows]
    width = 1 if rating_levels is None else len(rating_levels)
    index: Ids | None = None
    if isinstance(source, str):
        index = data.item_index if source == "item" else None
        if levels is None:
            symbols = items.astype(np.int64)
        else:
            symbols = _arrays.pack(items, levels, 0 if index is None else width)
    else:
        if not isinstance(source, ItemFeatures):
            source = ItemFeatures.from_function(source, data.item_index)
        index = source.feature_index
        by_item = source.rows_for(data.item_index, allow_none=training is not None)
        offsets = _extended_offsets(by_item, offsets, items)
        symbols = _arrays.extend(items, levels, width, *by_item[:3], offsets[-1])
    distinct = source == "item" and not data.has_repeats
    symbols.flags.writeable = False
    aligned = distinct and order in ("item", "popularity")
    return Sequences(
        data.user_index, offsets, symbols, index, rating_levels, delta, distinct, aligned
    )


def _kept_rows(
    data: Interactions, preference: float | str | None, longest: int | None
) -> Integers | None:
    kept = None
    if preference is not None and data.rating_levels is not None and data.rating_codes is not None:
        if isinstance(preference, str):
            liked = at_least_mean(data.offsets, data.rating_levels, data.rating_codes)
        else:
            liked = data.rating_codes >= np.searchsorted(data.rating_levels, preference)
        kept = np.flatnonzero(liked)
    if longest is not None and data.times is not None:
        kept = np.arange(len(data)) if kept is None else kept
        offsets = offsets_of_kept(data.offsets, kept)
        by_time = kept[_arrays.sort_segments(offsets, sort_keys(data.times)[kept])]
        starts = np.maximum(offsets[:-1], offsets[1:] - min(longest, MOST_INTERACTIONS))
        kept = np.sort(by_time[_arrays.spread(starts, offsets[1:])[1]])
    return kept


def _order_keys(
    data: Interactions, order: Ordering, training: Interactions | None
) -> Integers | None:
    """What to sort each user's rows by. Ties keep the stored order: by item, then rating."""
    if callable(order):
        keys = as_column(order(data), "the order function's result")
        if len(keys) != len(data):
            raise ValueError(f"the order function gave {len(keys):,} keys for {len(data):,} rows")
        if keys.dtype.kind in "OUT" and all(isinstance(key, str) for key in keys[:1]):
            return np.unique(keys, return_inverse=True)[1].astype(np.int64)
        if keys.dtype.kind not in "Mm":
            keys = number_column(keys, "the order function's keys")
        return np.ascontiguousarray(sort_keys(keys))
    if order == "time" and data.times is not None:
        return sort_keys(data.times)
    if order != "popularity":
        return None
    if training is None:
        return -data.popularity[data.item_codes]
    known = training.item_index.match(data.item_index)
    return -np.append(training.popularity, 0)[known][data.item_codes]


def _extended_offsets(by_item: Rows, offsets: Integers, items: Codes) -> Integers:
    """Where each sequence begins once its items give way to their features."""
    sizes = by_item.sizes.astype(np.float64)
    lengths = _arrays.segment_sums(offsets[:-1], offsets[1:], items, sizes)
    check_length(int(lengths.max(initial=0)))
    if lengths.sum() > MOST_INTERACTIONS:
        raise ValueError(
            f"the features make {lengths.sum():,.0f} symbols, and at most "
            f"{MOST_INTERACTIONS:,} are supported"
        )
    return np.concatenate([[0], np.cumsum(lengths, dtype=np.int64)])
