"""Who met which item, and when."""

from collections.abc import Iterable, Sized
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from lcsrec._core.checks import check_count, one_of, whole_number
from lcsrec._core.decimals import encode_levels
from lcsrec._core.display import Display, Titles, columns_shown, named
from lcsrec._core.errors import InputError, InputTypeError
from lcsrec._core.extras import new_frame
from lcsrec._core.ids import Coded
from lcsrec._core.rows import LazyRows, SparseRows, offsets_of_kept, owners
from lcsrec._core.vocabulary import Vocabulary, encode_ids, fingerprint_of
from lcsrec._kernels import _arrays
from lcsrec._tables.options import Options
from lcsrec._tables.roles import Column
from lcsrec._types import Array, Codes, Floats, Id, Integers, LazyArray, Sparse
from lcsrec.data.columns import Columns
from lcsrec.data.joining import joined_columns, joined_ids
from lcsrec.data.sorting import sorted_rows
from lcsrec.data.source import Source, read_columns
from lcsrec.data.sparse import sparse_entries
from lcsrec.data.times import TIME_UNITS, in_days, unit_of
from lcsrec.data.values import count_column, number_column, time_column

_ARRAY_OF = {"ratings": "rating_codes", "counts": "counts", "times": "times"}


class Derived(NamedTuple):
    """What a store keeps, so that opening it need not read all the rows."""

    weights: LazyRows
    by_popularity: LazyArray
    fingerprint: str


class Interactions:
    """Users' histories, under their own integer or text ids.

    Rows are kept by user, then item, rating, time and count. Repeated pairs stay, and the order
    of the input is remembered for one user's equal times.

    Parameters
    ----------
    users, items : array-like of int or str
        One entry for each interaction.
    ratings : array-like of float, optional
    times : array-like of numbers, datetimes or date text, optional
    counts : array-like of float, optional
        Plays or clicks. They weigh ``log(1 + total)`` in scoring and are not ratings.
    time_unit : {"D", "h", "m", "s", "ms", "us", "ns", "epoch"}, optional
        What numeric times count. Only options that count days need it, and only for numbers too
        small to be dates since 1970. "epoch" takes those for seconds.
    n_jobs : int
        The most threads to sort with; -1 is every core.

    Examples
    --------
    >>> data = Interactions(["bo", "al", "al"], [7, 9, 7], ratings=[4, 5, 3.5])
    >>> len(data), data.user_ids.tolist(), data.item_ids.tolist()
    (3, ['al', 'bo'], [7, 9])
    """

    user_vocabulary: Vocabulary
    item_vocabulary: Vocabulary
    columns: Columns
    source: Source | None = None
    """How the data was read, if it came from a file or a frame."""
    _derived: Derived | None = None

    def __init__(
        self,
        users: ArrayLike | Coded,
        items: ArrayLike | Coded,
        ratings: ArrayLike | None = None,
        times: ArrayLike | None = None,
        counts: ArrayLike | None = None,
        *,
        time_unit: str | None = None,
        n_jobs: int | None = -1,
    ) -> None:
        check_count(len(users) if isinstance(users, Sized) else 0, "there are {} interactions")
        given = {
            "users": users,
            "items": items,
            "ratings": ratings,
            "times": times,
            "counts": counts,
        }
        self._fill(given, time_unit, n_jobs)

    def _fill(self, given: dict[str, Any], time_unit: str | None, n_jobs: int | None) -> None:
        """Empties `given`, so that each column's memory is free as soon as it has been used."""
        one_of("time_unit", time_unit, [None, *TIME_UNITS])
        self.user_vocabulary, given["users"] = encode_ids(given["users"], "user")
        self.item_vocabulary, given["items"] = encode_ids(given["items"], "item")
        self.columns = _sorted(given, len(self.user_vocabulary), time_unit, n_jobs)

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
        time_unit: str | None = None,
        n_jobs: int | None = -1,
        **options: Any,
    ) -> Interactions:
        """From a pandas, Polars or Arrow frame, with the options of `read_interactions`."""
        names = {"user": user, "item": item, "rating": rating, "count": count, "time": time}
        return interactions_from(frame, names, Options(**options), time_unit, n_jobs)

    @classmethod
    def from_sparse(
        cls,
        matrix: Any,
        *,
        user_ids: ArrayLike | None = None,
        item_ids: ArrayLike | None = None,
        values: Literal["ratings", "counts"] | None = "ratings",
    ) -> Interactions:
        """From a SciPy sparse matrix of users by items. Empty rows and columns keep their ids.

        Ids default to positions. A stored zero is an interaction only when it is a rating.
        """
        one_of("values", values, ["ratings", "counts", None])
        axes, entries = sparse_entries(matrix, user_ids, item_ids, "user", "item", values)
        users, user_codes, items, item_codes = axes
        given = {} if values is None or entries.dtype == bool else {str(values): entries}
        given |= {"users": user_codes, "items": item_codes}
        return assemble(users, items, _sorted(given, len(users)))

    @classmethod
    def concat(cls, parts: Iterable[Interactions], *, n_jobs: int | None = -1) -> Interactions:
        """The rows of all the parts, as if they had been read from one table in this order.

        Examples
        --------
        >>> monday, tuesday = Interactions(["al"], [7]), Interactions(["bo", "al"], [7, 9])
        >>> Interactions.concat([monday, tuesday])
        <Interactions: 3 rows, 2 users, 2 items>
        """
        return _concat(list(map(check_interactions, parts)), n_jobs)

    def __len__(self) -> int:
        return len(self.columns)

    def __repr__(self) -> str:
        return f"<Interactions: {self._summary()}>"

    @property
    def roles(self) -> list[str]:
        """Which of "ratings", "counts" and "times" the data has."""
        return [role for role, name in _ARRAY_OF.items() if name in self.columns]

    @property
    def user_ids(self) -> Array:
        """The distinct users, ascending: the row order of every matrix."""
        return self.user_vocabulary.array

    @property
    def item_ids(self) -> Array:
        """The distinct items, ascending."""
        return self.item_vocabulary.array

    @property
    def users(self) -> Array:
        """The user of each row. `items`, `ratings`, `times` and `counts` line up with it."""
        return self.user_vocabulary.take(owners(self.offsets))

    @property
    def items(self) -> Array:
        return self.item_vocabulary.take(self.item_codes)

    @property
    def ratings(self) -> Floats | None:
        levels = self.columns.get("rating_levels")
        return None if levels is None else levels[self.columns["rating_codes"]]

    @property
    def times(self) -> Array | None:
        return self.columns.get("times")

    @property
    def counts(self) -> Floats | None:
        return self.columns.get("counts")

    def take(self, rows: ArrayLike) -> Interactions:
        """The rows that a mask or an array of positions picks, with only the ids they use."""
        picked = np.asarray(rows)
        return self._only(np.sort(np.arange(len(self))[picked if picked.size else []]))

    def history(self, user: Id) -> Interactions:
        """The rows of one user."""
        position = self.user_vocabulary.position(user)
        return self._only(np.arange(self.offsets[position], self.offsets[position + 1]))

    def transposed(self) -> Interactions:
        """Items in the place of users, so that a similarity compares items."""
        by_row = self.columns.by_row() | {
            "users": self.item_codes,
            "item_codes": owners(self.offsets),
        }
        by_item = sorted_rows(by_row, len(self.item_vocabulary), n_jobs=1)
        kept = {name: array for name, array in by_item.items() if name in self.columns}
        columns = self.columns.changed(**kept).changed(rated_counts=None)
        return assemble(self.item_vocabulary, self.user_vocabulary, columns)

    def counts_to_ratings(self, *, fixed: bool = False) -> Interactions:
        """Ratings from 1 to 5 in place of counts: the fifth of the user's items that each is in.

        A split rates the counts again from its training side alone. With `fixed` it takes the
        ratings as given, as the papers do, though each depends on its user's test counts too.

        Examples
        --------
        >>> plays = Interactions([1] * 5, [1, 2, 3, 4, 5], counts=[900, 3, 40, 3, 41])
        >>> plays.counts_to_ratings().ratings.tolist()
        [5.0, 1.0, 3.0, 2.0, 4.0]
        """
        counts = self.columns.get("rated_counts") if self.counts is None else self.counts
        if counts is None:
            raise InputError("counts_to_ratings needs counts, and the data has none")
        rated = self.columns.rate_counts(counts, np.zeros(len(self), bool))
        rated = rated.changed(rated_counts=None if fixed else counts)
        return assemble(self.user_vocabulary, self.item_vocabulary, rated, self.source)

    def to_scipy(self) -> Sparse:
        """Users by items, holding the weight that scoring gives each pair."""
        return self.weights.whole().to_scipy(len(self.item_vocabulary))

    def to_frame(self, backend: str = "pandas") -> Any:
        """A "pandas", "polars" or "pyarrow" frame, by user and then oldest first or by item.

        Examples
        --------
        >>> Interactions([1, 1], ["a", "b"], times=[2, 1]).to_frame("pyarrow").to_pydict()
        {'user': [1, 1], 'item': ['b', 'a'], 'time': [1, 2]}
        """
        return new_frame(self._table(), backend)

    def show(self, titles: Titles = None, n: int = 10) -> Display:
        """The first n rows as a small table, with `titles` for the items.

        Examples
        --------
        >>> Interactions([1, 1], [5, 6], [4, 3.5]).show({5: "Heat", 6: "Up"})
        2 rows, 1 users, 2 items, ratings
          user  item      rating
             1  Heat           4
             1  Up           3.5
        """
        users = min(int(self.offsets.searchsorted(whole_number("n", n))), len(self.user_vocabulary))
        first = self.of_users(np.arange(users))._table()
        columns = {name: column[:n].tolist() for name, column in first.items()}
        columns["item"] = [named(item, titles) for item in columns["item"]]
        if "time" in first:
            columns["time"] = list(map(str, first["time"][:n]))
        return columns_shown(self._summary(), columns, len(self))

    def _repr_html_(self) -> str:
        return self.show()._repr_html_()

    def _summary(self) -> str:
        users, items = self.user_vocabulary, self.item_vocabulary
        counts = f"{len(self):,} rows", f"{len(users):,} users", f"{len(items):,} items"
        return ", ".join([*counts, *self.roles])

    def _table(self) -> dict[str, Array]:
        rows: Array | slice = slice(None)
        if "times" in self.columns:
            rows = self.columns.in_time_order(self.offsets, rows)
        return {role[:-1]: getattr(self, role)[rows] for role in ("users", "items", *self.roles)}

    # The rest is for writing models, and counts users and items by their positions among the ids.

    @property
    def offsets(self) -> Integers:
        """The rows of user i run from offsets[i] up to offsets[i + 1]."""
        return self.columns["offsets"]

    @property
    def item_codes(self) -> Codes:
        """The position of each row's item."""
        return self.columns["item_codes"]

    @cached_property
    def weights(self) -> LazyRows:
        """Each user's distinct items, with the weight that scoring gives them.

        That is the latest rating, else log(1 + total count), else 1 + log(number of rows).
        """
        return self._derived.weights if self._derived else self.columns.weights()

    @cached_property
    def popularity(self) -> Integers:
        """The number of distinct users of each item."""
        items = self.weights.whole().columns if self.columns.has_repeats else self.item_codes
        return _arrays.tally(items, len(self.item_vocabulary))

    @cached_property
    def by_popularity(self) -> Codes:
        """The items that anyone has: most users first, then by id."""
        if self._derived:
            return np.asarray(self._derived.by_popularity)
        order = np.argsort(-self.popularity, kind="stable").astype(np.int32)
        return order[: np.count_nonzero(self.popularity)]

    @cached_property
    def fingerprint(self) -> str:
        """A hash of all ids and rows, whatever order they came in."""
        if self._derived:
            return self._derived.fingerprint
        names = "offsets", "item_codes", "rating_levels", "rating_codes", "times", "counts"
        ids = *self.user_vocabulary.encoded, *self.item_vocabulary.encoded
        return fingerprint_of(*ids, *map(self.columns.get, names))

    def of_users(self, positions: Array) -> Interactions:
        """The users at these ascending positions, over the same items."""
        offsets, rows = _arrays.concat_ranges(self.offsets[positions], self.offsets[positions + 1])
        users, columns = self.user_vocabulary.only(positions), self.columns.subset(rows, offsets)
        return assemble(users, self.item_vocabulary, columns, self.source)

    def _only(self, rows: Integers) -> Interactions:
        # Only the users from the first row's to the last's matter: for a history, just one.
        first, last = self.offsets.searchsorted(rows[[0, -1]], "right") - 1 if len(rows) else (0, 0)
        offsets = offsets_of_kept(self.offsets[first : last + 2], rows)
        used = np.flatnonzero(np.diff(offsets))
        users, columns = (
            first + used,
            self.columns.subset(rows, np.append(offsets[used], [len(rows)])),
        )
        items, item_codes = _arrays.factorize(columns["item_codes"].astype(np.int64))
        vocabularies = self.user_vocabulary.only(users), self.item_vocabulary.only(items)
        return assemble(*vocabularies, columns.changed(item_codes=item_codes), self.source)


def assemble(
    users: Vocabulary,
    items: Vocabulary,
    columns: Columns,
    source: Source | None = None,
    derived: Derived | None = None,
) -> Interactions:
    """`Interactions` from parts that are already encoded and sorted."""
    data = Interactions.__new__(Interactions)
    data.user_vocabulary, data.item_vocabulary, data.columns = users, items, columns
    data.source, data._derived = source, derived
    return data


def interactions_from(
    source: Any,
    names: dict[str, Column],
    options: Options,
    time_unit: str | None,
    n_jobs: int | None,
) -> Interactions:
    data = Interactions.__new__(Interactions)
    columns, data.source = read_columns(source, names, options, n_jobs, time_unit=time_unit)
    data._fill(columns, time_unit, n_jobs)
    return data


def check_interactions(data: object) -> Interactions:
    if not isinstance(data, Interactions):
        raise InputTypeError(
            f"expected Interactions, not {type(data).__name__}; make them with read_interactions, "
            "Interactions.from_frame or Interactions.from_sparse"
        )
    return data


def require_times(data: Interactions, purpose: str) -> Array:
    if data.times is None:
        raise InputError(
            f"{purpose} needs times, and the data has none; when reading it, give time= "
            "(--time-column) their column, or 'row' for the order of the rows"
        )
    return data.times


def days_of(data: Interactions, purpose: str) -> Floats:
    """The time of each row, in days."""
    return in_days(require_times(data, purpose), data.columns.time_unit)


def counts_days(data: Interactions) -> bool:
    """Whether the data has times of a known unit."""
    return data.times is not None and unit_of(data.times, data.columns.time_unit) is not None


def weights_over(data: Interactions, items: Vocabulary) -> SparseRows:
    """`data.weights` as positions among other items, without those that are not there."""
    weights = data.weights.whole()
    if items is data.item_vocabulary:
        return weights
    return weights.renumber(items.match(data.item_vocabulary))


def _concat(parts: list[Interactions], n_jobs: int | None) -> Interactions:
    if not parts:
        raise InputError("there are no Interactions to join")
    users, user_places = joined_ids([part.user_vocabulary for part in parts])
    items, item_places = joined_ids([part.item_vocabulary for part in parts])
    filled = [place for place, part in enumerate(parts) if len(part)]
    if not filled:
        offsets = np.zeros(len(users) + 1, np.int64)
        return assemble(users, items, parts[0].columns.changed(offsets=offsets))
    first = parts[filled[0]]
    columns: list[Columns] = []
    # Ratings that were made from counts depend on all of a user's counts, so they are made anew.
    are_rated_counts = all("rated_counts" in parts[place].columns for place in filled)
    for place in filled:
        part, own = parts[place], parts[place].columns
        if part.roles != first.roles:
            then, now = (" and ".join(one.roles) or "only users and items" for one in (first, part))
            raise InputError(f"data with {then} cannot be joined to data with {now}")
        if are_rated_counts:
            own = own.changed(rating_codes=None, rating_levels=None, counts=own["rated_counts"])
        if columns and part.source and part.source.has_row_order:
            own = own.changed(times=own["times"] + (columns[-1]["times"].max() + 1))
        columns.append(own.changed(rated_counts=None))
    user_places, item_places = ([axis[i] for i in filled] for axis in (user_places, item_places))
    joined = joined_columns(columns, user_places, item_places, len(users), n_jobs)
    data = assemble(users, items, joined, first.source)
    return data.counts_to_ratings() if are_rated_counts else data


def _sorted(
    given: dict[str, Any], user_count: int, time_unit: str | None = None, n_jobs: int | None = -1
) -> Columns:
    """From the arguments of `Interactions`, with codes in place of ids. Empties `given`."""
    by_row = {"users": given.pop("users"), "item_codes": given.pop("items")}
    levels: dict[str, LazyArray] = {}
    if isinstance(given.get("ratings"), Coded):
        levels["rating_levels"], places = encode_levels(given["ratings"].values)
        by_row["rating_codes"] = places[given.pop("ratings").codes]
    elif given.get("ratings") is not None:
        encoded = encode_levels(number_column(given.pop("ratings"), "ratings"))
        levels["rating_levels"], by_row["rating_codes"] = encoded
    for name, checked in ("times", time_column), ("counts", count_column):
        if given.get(name) is not None:
            by_row[name] = checked(given.pop(name))
    size = len(by_row["users"])
    for name, count in zip(by_row, map(len, by_row.values()), strict=True):
        if count != size:
            name = name.replace("_codes", "s")
            raise InputError(f"users has {size:,} entries but {name} has {count:,}")
    return Columns({**sorted_rows(by_row, user_count, n_jobs), **levels}, time_unit)
