"""Who met which item, in one order that does not depend on the order of the input."""

from collections.abc import Sized
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from lcsrec._checks import one_of
from lcsrec._kernels import _arrays
from lcsrec._types import Array, Codes, Floats, Id, Integers
from lcsrec.data.columns import Column
from lcsrec.data.decimals import encode_levels
from lcsrec.data.frames import interaction_columns, sparse_entries
from lcsrec.data.ids import Coded, Ids, encode_ids, fingerprint_of
from lcsrec.data.rows import Rows, offsets_of_kept, owners
from lcsrec.data.values import count_column, number_column, sort_keys, time_column

if TYPE_CHECKING:
    from scipy.sparse import csr_array

MOST_INTERACTIONS = 2**31 - 1


class Interactions:
    """Users' histories, under their own integer or text ids.

    Rows are kept by user, then item, rating, time and count. Repeated pairs stay.

    Parameters
    ----------
    users, items : array-like of int or str
        One entry for each interaction.
    ratings : array-like of float, optional
    times : array-like of numbers, datetimes or date text, optional
    counts : array-like of float, optional
        Plays or clicks. They weigh ``log(1 + total)`` in scoring and are not ratings.

    Examples
    --------
    >>> data = Interactions(["bo", "al", "al"], [7, 9, 7], ratings=[4, 5, 3.5])
    >>> len(data), data.user_ids.tolist(), data.item_ids.tolist()
    (3, ['al', 'bo'], [7, 9])
    """

    user_index: Ids
    item_index: Ids
    offsets: Integers
    """The rows of user i run from offsets[i] up to offsets[i + 1]."""
    item_codes: Codes
    rating_levels: Floats | None
    rating_codes: Codes | None
    times: Array | None
    counts: Floats | None

    def __init__(
        self,
        users: ArrayLike | Coded,
        items: ArrayLike | Coded,
        ratings: ArrayLike | None = None,
        times: ArrayLike | None = None,
        counts: ArrayLike | None = None,
    ) -> None:
        if isinstance(users, Sized) and len(users) > MOST_INTERACTIONS:
            raise ValueError(f"at most {MOST_INTERACTIONS:,} interactions are supported")
        self._fill(*encode_ids(users, "user"), *encode_ids(items, "item"), ratings, times, counts)

    @classmethod
    def from_codes(
        cls,
        user_index: Ids,
        user_codes: Codes,
        item_index: Ids,
        item_codes: Codes,
        ratings: Any = None,
        times: Any = None,
        counts: Any = None,
    ) -> "Interactions":
        """From positions in given vocabularies, whose unused ids stay."""
        data = cls.__new__(cls)
        data._fill(user_index, user_codes, item_index, item_codes, ratings, times, counts)
        return data

    def _fill(
        self,
        user_index: Ids,
        user_codes: Codes,
        item_index: Ids,
        item_codes: Codes,
        ratings: Any,
        times: Any,
        counts: Any,
    ) -> None:
        ratings = None if ratings is None else number_column(ratings, "ratings")
        times = None if times is None else time_column(times)
        counts = None if counts is None else count_column(counts)
        columns = {"items": item_codes, "ratings": ratings, "times": times, "counts": counts}
        for name, column in columns.items():
            if column is not None and len(column) != len(user_codes):
                raise ValueError(
                    f"users has {len(user_codes):,} entries but {name} has {len(column):,}"
                )
        self.user_index, self.item_index = user_index, item_index
        self.offsets, order = _arrays.group(user_codes, len(user_index))
        order = order[_arrays.sort_segments(self.offsets, item_codes[order])]
        self.item_codes = item_codes[order]
        if self.has_repeats:
            for column in (counts, times, ratings):
                if column is not None:
                    order = order[
                        _arrays.sort_segments(self.pair_offsets, sort_keys(column[order]))
                    ]
        self.rating_levels, self.rating_codes = (
            (None, None) if ratings is None else encode_levels(ratings[order])
        )
        self.times = None if times is None else times[order]
        self.counts = None if counts is None else counts[order]
        for column in (self.offsets, self.item_codes, self.rating_codes, self.times, self.counts):
            if column is not None:
                column.flags.writeable = False

    @classmethod
    def from_frame(
        cls,
        frame: Any,
        *,
        user: Column = None,
        item: Column = None,
        rating: Column = None,
        count: Column = None,
        time: Column = None,
    ) -> "Interactions":
        """From a pandas, Polars or Arrow frame.

        Columns are found by their usual names unless named here; False leaves a role empty.
        """
        named = {"user": user, "item": item, "rating": rating, "count": count, "time": time}
        return cls(**interaction_columns(frame, named))

    @classmethod
    def from_sparse(
        cls,
        matrix: Any,
        *,
        user_ids: ArrayLike | None = None,
        item_ids: ArrayLike | None = None,
        values: Literal["ratings", "counts"] | None = "ratings",
    ) -> "Interactions":
        """From a SciPy sparse matrix of users by items. Empty rows and columns keep their ids.

        Ids default to positions. A stored zero is an interaction only when it is a rating.
        """
        one_of("values", values, ["ratings", "counts", None])
        columns, entries = sparse_entries(matrix, user_ids, item_ids, "user", "item", values)
        if values is None or entries.dtype == bool:
            return cls.from_codes(*columns)
        if values == "counts":
            return cls.from_codes(*columns, counts=entries)
        return cls.from_codes(*columns, ratings=entries)

    def __len__(self) -> int:
        return len(self.item_codes)

    def __repr__(self) -> str:
        columns = {"ratings": self.rating_codes, "counts": self.counts, "times": self.times}
        held = "".join(f", {name}" for name, column in columns.items() if column is not None)
        return (
            f"<Interactions: {len(self):,} rows, {len(self.user_index):,} users, "
            f"{len(self.item_index):,} items{held}>"
        )

    @property
    def user_ids(self) -> Array:
        """The distinct users, ascending: the row order of every matrix."""
        return self.user_index.array

    @property
    def item_ids(self) -> Array:
        """The distinct items, ascending."""
        return self.item_index.array

    @property
    def user_codes(self) -> Codes:
        return owners(self.offsets)

    @property
    def users(self) -> Array:
        """The user of each row. `items`, `ratings`, `times` and `counts` line up with it."""
        return self.user_index.take(self.user_codes)

    @property
    def items(self) -> Array:
        return self.item_index.take(self.item_codes)

    @property
    def ratings(self) -> Floats | None:
        return None if self.rating_levels is None else self.rating_levels[self.rating_codes]

    def take(self, rows: Array) -> "Interactions":
        """The rows that a mask or an array of positions picks, with only the ids they use."""
        users = _used(self.user_index, self.user_codes[rows])
        items = _used(self.item_index, self.item_codes[rows])
        return Interactions.from_codes(*users, *items, *self._values(rows))

    def history(self, user: Id) -> "Interactions":
        """The rows of one user."""
        position = self.user_index.position(user)
        return self.take(np.arange(self.offsets[position], self.offsets[position + 1]))

    def of_users(self, positions: Array) -> "Interactions":
        """The users at these ascending positions, over the same items."""
        offsets, rows = _arrays.spread(self.offsets[positions], self.offsets[positions + 1])
        users = Ids(self.user_index.take(positions), self.user_index.role)
        return Interactions.from_codes(
            users, owners(offsets), self.item_index, self.item_codes[rows], *self._values(rows)
        )

    def transposed(self) -> "Interactions":
        """Items in the place of users, so that a similarity compares items."""
        columns = self.item_index, self.item_codes, self.user_index, self.user_codes
        return Interactions.from_codes(*columns, *self._values(slice(None)))

    def _values(self, rows: Array | slice) -> list[Array | None]:
        columns = self.rating_codes, self.times, self.counts
        picked: list[Array | None] = [
            None if column is None else column[rows] for column in columns
        ]
        if self.rating_levels is not None:
            picked[0] = self.rating_levels[picked[0]]
        return picked

    def counts_to_ratings(self) -> "Interactions":
        """Ratings from 1 to 5 in place of counts: the fifth of the user's items that each is in.

        Examples
        --------
        >>> plays = Interactions([1] * 5, [1, 2, 3, 4, 5], counts=[900, 3, 40, 3, 41])
        >>> plays.counts_to_ratings().ratings.tolist()
        [5.0, 1.0, 3.0, 2.0, 4.0]
        """
        if self.counts is None:
            raise ValueError("counts_to_ratings needs counts, and the data has none")
        offsets = self._distinct_offsets
        users = owners(offsets)
        order = _arrays.sort_segments(offsets, sort_keys(self._per_pair(np.add, self.counts)))
        fifths = np.empty(len(order), np.int64)
        fifths[order] = 5 * (np.arange(len(order)) - offsets[users]) // np.diff(offsets)[users] + 1
        ratings = np.repeat(fifths, np.diff(self.pair_offsets))
        return Interactions.from_codes(
            self.user_index, self.user_codes, self.item_index, self.item_codes, ratings, self.times
        )

    def to_scipy(self) -> "csr_array[np.float64]":
        """Users by items, holding the weight that scoring gives each pair."""
        return self.weights.to_scipy(len(self.item_index))

    @cached_property
    def has_repeats(self) -> bool:
        return not self._starts_pair().all()

    @property
    def pair_offsets(self) -> Integers:
        """Where the rows of each distinct user-item pair begin, and the end of the last."""
        return np.flatnonzero(self._starts_pair())

    @cached_property
    def weights(self) -> Rows:
        """Each user's distinct items, with the latest rating, else log(1 + total count), else 1."""
        ratings = self.ratings
        values: Floats
        items = self.item_codes[self.pair_offsets[:-1]] if self.has_repeats else self.item_codes
        if ratings is not None and self.has_repeats:
            latest = np.ones(len(self))
            if self.times is not None:
                keys = sort_keys(self.times)
                last = np.repeat(self._per_pair(np.maximum, keys), np.diff(self.pair_offsets))
                latest[keys != last] = 0
            values = self._per_pair(np.add, ratings * latest) / self._per_pair(np.add, latest)
        elif ratings is not None:
            values = ratings
        elif self.counts is not None:
            values = np.log1p(self._per_pair(np.add, self.counts))
        else:
            values = np.ones(len(items))
        return Rows.from_offsets(self._distinct_offsets, items, values)

    @cached_property
    def popularity(self) -> Integers:
        """The number of distinct users of each item."""
        items = self.weights.columns if self.has_repeats else self.item_codes
        return _arrays.tally(items, len(self.item_index))

    @cached_property
    def by_popularity(self) -> Codes:
        """The items that anyone has: most users first, then by id."""
        order = np.argsort(-self.popularity, kind="stable").astype(np.int32)
        return order[: np.count_nonzero(self.popularity)]

    @cached_property
    def fingerprint(self) -> str:
        """A hash of all ids and rows, whatever order they came in."""
        ids = *self.user_index.encoded, *self.item_index.encoded
        values = self.rating_levels, self.rating_codes, self.times, self.counts
        return fingerprint_of(*ids, self.offsets, self.item_codes, *values)

    def weights_of(self, positions: Array) -> Rows:
        return self.weights.select(positions)

    def weights_over(self, items: Ids) -> Rows:
        """`weights` as positions among other items, without those that are not there."""
        if items is self.item_index:
            return self.weights
        columns = items.match(self.item_index)[self.weights.columns]
        return self.weights._replace(columns=columns).where(columns >= 0)

    def weights_named_by(self, neighbors: Rows) -> Rows:
        """`weights`, of which only the rows that `neighbors` names will be read."""
        return self.weights

    def pair_times(self, reduction: np.ufunc) -> Array:
        """The first (`np.minimum`) or last time of each entry of `weights`."""
        if self.times is None:
            raise ValueError("this needs times, and the data has none")
        return self._per_pair(reduction, self.times)

    @property
    def _distinct_offsets(self) -> Integers:
        return (
            offsets_of_kept(self.offsets, self.pair_offsets) if self.has_repeats else self.offsets
        )

    def _starts_pair(self) -> Array:
        starts = np.ones(len(self) + 1, bool)
        np.not_equal(self.item_codes[1:], self.item_codes[:-1], out=starts[1:-1])
        starts[self.offsets] = True
        return starts

    def _per_pair(self, reduction: np.ufunc, column: Array) -> Array:
        return reduction.reduceat(column, self.pair_offsets[:-1]) if self.has_repeats else column


def _used(index: Ids, codes: Codes) -> tuple[Ids, Codes]:
    used, new_codes = _arrays.factorize(codes.astype(np.int64))
    return Ids(index.take(used), index.role), new_codes


def check_interactions(data: object) -> Interactions:
    if not isinstance(data, Interactions):
        raise TypeError(
            f"expected Interactions, not {type(data).__name__}; make them with read_interactions, "
            "Interactions.from_frame or Interactions.from_sparse"
        )
    return data
