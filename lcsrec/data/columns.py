"""The arrays behind `Interactions`, and what follows from them when a user repeats an item."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from lcsrec._core.decimals import encode_levels
from lcsrec._core.numeric import sort_keys
from lcsrec._core.rows import SparseRows, offsets_of_kept, owners, run_starts
from lcsrec._kernels import _arrays
from lcsrec._types import Array, Floats, Integers, LazyArray

BY_ROW = ("item_codes", "rating_codes", "times", "counts", "row_numbers", "rated_counts")


@dataclass(frozen=True, eq=False)
class Columns:
    """Rows sorted by user, item, rating, time and count. A *pair* is one user's rows of one item.

    Of the arrays, those named in BY_ROW have an entry for each row:

    - `item_codes` and `rating_codes` are positions among the items and in `rating_levels`.
    - `row_numbers` are places in the input, which order equal times.
    - `rated_counts` are the counts from which the ratings were made, for a split to make them anew.

    The rows of user i run from offsets[i] up to offsets[i + 1].
    """

    arrays: dict[str, LazyArray]
    time_unit: str | None = None
    repeats_weigh: bool = True  # False for data from a version 1 store

    def __post_init__(self) -> None:
        for array in self.arrays.values():
            if isinstance(array, np.ndarray):
                array.flags.writeable = False

    def __len__(self) -> int:
        return len(self.arrays["item_codes"])

    def __contains__(self, name: str) -> bool:
        return name in self.arrays

    def __getitem__(self, name: str) -> Array:
        return np.asarray(self.arrays[name])

    def get(self, name: str) -> Array | None:
        return self[name] if name in self.arrays else None

    def by_row(self, rows: Array | None = None) -> dict[str, Array]:
        """The columns of some rows, or of all."""
        names = filter(self.__contains__, BY_ROW)
        return {name: self[name] if rows is None else self.arrays[name][rows] for name in names}

    def changed(self, **arrays: LazyArray | None) -> Columns:
        """With these arrays, or without those given as None."""
        merged = self.arrays | arrays
        return replace(self, arrays={name: a for name, a in merged.items() if a is not None})

    def subset(self, rows: Array, offsets: Integers) -> Columns:
        """Some ascending rows, with only the rating levels that they use."""
        arrays = self.by_row(rows)
        if "rating_codes" in arrays:
            used, arrays["rating_codes"] = _arrays.factorize(
                arrays["rating_codes"].astype(np.int64)
            )
            arrays["rating_levels"] = self["rating_levels"][used]
        return self.changed(offsets=offsets, **arrays)

    def in_time_order(self, offsets: Integers, rows: Array | slice, ties: str = "row") -> Integers:
        """The order that puts each user's share of some rows oldest first."""
        by_row = ties == "row" and "row_numbers" in self
        tie_keys = self["row_numbers"][rows] if by_row else None
        return _arrays.sort_segments(offsets, sort_keys(self["times"][rows]), tie_keys)

    def pairs_in_time_order(self, offsets: Integers, pick: np.ufunc, ties: str = "row") -> Integers:
        """The same for pairs, each at its first row (`np.minimum`) or at its last."""
        places = np.empty(len(self), np.int64)
        places[self.in_time_order(self["offsets"], slice(None), ties)] = np.arange(len(self))
        return _arrays.sort_segments(offsets, self.per_pair(pick, places))

    @cached_property
    def has_repeats(self) -> bool:
        return not self._starts_pair().all()

    @property
    def pair_offsets(self) -> Integers:
        """Where the rows of each pair begin, and the end of the last."""
        return np.flatnonzero(self._starts_pair())

    def per_pair(self, reduction: np.ufunc, column: Array) -> Array:
        return reduction.reduceat(column, self.pair_offsets[:-1]) if self.has_repeats else column

    def weights(self) -> SparseRows:
        """As `Interactions.weights`."""
        offsets, items = self["offsets"], self["item_codes"]
        if self.has_repeats:
            pairs = self.pair_offsets
            offsets, items = offsets_of_kept(offsets, pairs), items[pairs[:-1]]
        if "rating_codes" in self:
            values = self._latest_ratings()
        elif "counts" in self:
            values = np.log1p(self.per_pair(np.add, self["counts"]))
        elif self.has_repeats and self.repeats_weigh:
            values = 1 + np.log(np.diff(self.pair_offsets))
        else:
            values = np.ones(len(items))
        return SparseRows.from_offsets(offsets, items, values)

    def rate_counts(self, counts: Array, tested: Array) -> Columns:
        """With ratings from 1 to 5: the fifth of its user's training items that each pair is in.

        A `tested` row is rated as if it alone joined them, so that it changes no other rating.
        """
        # An entry is the rows of one pair on one side of the split.
        keys, entry_of_row = _arrays.factorize(2 * owners(self.pair_offsets).astype(int) + tested)
        offsets = np.append(np.int64(0), np.maximum.accumulate(entry_of_row) + 1)[self["offsets"]]
        users = owners(offsets)
        is_training = keys % 2 == 0
        is_training |= np.bincount(users, is_training)[users] == 0  # a user who is only tested
        order = _arrays.sort_segments(offsets, sort_keys(np.bincount(entry_of_row, counts)))
        before = np.append([0], np.cumsum(is_training[order]))
        below, sizes = before[:-1] - before[offsets[users]], np.diff(before[offsets])[users]
        fifths = np.empty(len(keys))
        fifths[order] = 5 * below // np.where(is_training[order], sizes, sizes + 1) + 1
        levels, codes = encode_levels(fifths[entry_of_row])
        return self.changed(rating_levels=levels, rating_codes=codes, counts=None)

    def _starts_pair(self) -> Array:
        return run_starts(self["item_codes"], self["offsets"])

    def _latest_ratings(self) -> Floats:
        """Each pair's latest rating: the mean of those that tie for it, or of all without times."""
        ratings: Floats = self["rating_levels"][self["rating_codes"]]
        if not self.has_repeats:
            return ratings
        is_latest = np.ones(len(self))
        if "times" in self:
            keys = sort_keys(self["times"])
            last = np.repeat(self.per_pair(np.maximum, keys), np.diff(self.pair_offsets))
            is_latest[keys != last] = 0
        return self.per_pair(np.add, ratings * is_latest) / self.per_pair(np.add, is_latest)
