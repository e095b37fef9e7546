"""Ranked lists under the user's own ids: one list, or one for each of many users."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np

from lcsrec._core.checks import whole_number
from lcsrec._core.display import Display, Titles, columns_shown, named
from lcsrec._core.extras import new_frame
from lcsrec._core.rows import LazyRows
from lcsrec._core.vocabulary import Vocabulary
from lcsrec._types import Array, Codes, FilePath, Floats, Id, Integers, Sparse
from lcsrec.ranking import files

_IN_REPR, _IN_TABLE = 5, 3  # entries of a list


@dataclass(frozen=True, eq=False, repr=False)
class Ranking:
    """Ids and their scores, best first and never padded. Iterating gives (id, score) pairs.

    `filled` marks the popular items that complete a short list of recommendations.

    Examples
    --------
    >>> from lcsrec import lcs_neighbors
    >>> list(lcs_neighbors([[1, 2], [2]])[0])
    [(1, 0.5)]
    """

    ids: Array
    scores: Floats
    filled: Array

    def __len__(self) -> int:
        return len(self.ids)

    def __iter__(self) -> Iterator[tuple[Id, float]]:
        return zip(self.ids.tolist(), self.scores.tolist(), strict=True)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Ranking):
            return False
        return list(self) == list(other) and np.array_equal(self.filled, other.filled)

    def __repr__(self) -> str:
        first = [f"{id_!r} ({score:.4g})" for id_, score in islice(self, _IN_REPR)]
        more = ", ..." if len(self) > _IN_REPR else ""
        return f"<Ranking of {len(self):,}: {', '.join(first) or 'empty'}{more}>"

    def show(self, titles: Titles = None, n: int = 10) -> Display:
        """The first n entries as a small table, with `titles` beside their ids.

        Examples
        --------
        >>> Ranking(np.array([5]), np.array([0.75]), np.array([False])).show({5: "Heat"})
          rank    id  title      score
             1     5  Heat        0.75
        """
        ids = self.ids[: whole_number("n", n)].tolist()
        columns: dict[str, Sequence[Any]] = {"rank": range(1, len(ids) + 1), "id": ids}
        if titles:
            columns["title"] = list(map(titles.get, ids))
        columns["score"] = self.scores[:n].tolist()
        if self.filled[:n].any():
            columns[""] = ["popular filler" if filled else "" for filled in self.filled[:n]]
        return columns_shown("", columns, len(self))

    def _repr_html_(self) -> str:
        return self.show()._repr_html_()


class Rankings(Mapping[Id, Ranking]):
    """A `Ranking` of items for each user, as `recommend_all` gives them.

    Examples
    --------
    >>> from lcsrec import Interactions, UserKNN
    >>> lists = UserKNN().fit(Interactions([1, 2, 2], ["a", "a", "b"])).recommend_all()
    >>> lists[1].ids.tolist(), lists.sizes.tolist()
    (['b'], [1, 0])
    """

    _column_names: files.ColumnNames = files.OF_ITEMS

    def __init__(
        self, users: Vocabulary, columns: Vocabulary, rows: LazyRows, scored: Codes | None = None
    ) -> None:
        self.encoded = files.EncodedLists(users, columns, rows, scored)
        """The same lists, by position."""

    @property
    def user_ids(self) -> Array:
        """The users that have a list, ascending."""
        return self.encoded.users.array

    @property
    def sizes(self) -> Integers:
        """The length of each user's list."""
        return self.encoded.rows.sizes

    def __len__(self) -> int:
        return len(self.encoded.users)

    def __iter__(self) -> Iterator[Id]:
        return iter(self.encoded.users)

    def __getitem__(self, user: Id) -> Ranking:
        users, columns, rows, scored = self.encoded
        position = users.position(user)
        row = rows.select(np.array([position]))
        entries = slice(row.starts[0], row.stops[0])
        listed, scores = row.columns[entries], row.values[entries]
        filled = np.arange(len(listed)) >= (len(listed) if scored is None else scored[position])
        return Ranking(columns.take(listed), scores.copy(), filled)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of {len(self):,} {self.encoded.users.role}s>"

    def show(self, titles: Titles = None, n: int = 10) -> Display:
        """The start of the first n lists as a small table, with `titles` for the items."""
        users, listed = self.encoded.users, self.encoded.columns
        own_titles, listed_titles = (
            titles if ids.role == "item" else None for ids in (users, listed)
        )
        rows = []
        for user in users.take(np.arange(min(whole_number("n", n), len(users)))).tolist():
            first = islice(ranking := self[user], _IN_TABLE)
            entries = [f"{named(id_, listed_titles)} ({score:.3g})" for id_, score in first]
            entries += [""] * (_IN_TABLE - len(entries))
            rows.append([named(user, own_titles), len(ranking), *entries])
        header = [users.role, "listed", "first", "second", "third"]
        return Display(repr(self)[1:-1], header, rows, len(self) - len(rows))

    def _repr_html_(self) -> str:
        return self.show()._repr_html_()

    def to_scipy(self) -> Sparse:
        """The scores as a sparse matrix, with rows and columns in ascending order of id."""
        return self.encoded.rows.whole().to_scipy(len(self.encoded.columns))

    def to_frame(self, backend: str = "pandas") -> Any:
        """The columns that `save` writes, as a "pandas", "polars" or "pyarrow" frame."""
        table = files.table_of(
            self.encoded.rows.whole(), 0, self.encoded.scored, self._column_names
        )
        for name, ids in files.vocabularies_of(self.encoded, self._column_names).items():
            table[name] = ids.take(table[name])
        return new_frame(table, backend)

    def save(self, path: FilePath, *, n_jobs: int | None = -1) -> None:
        """Write a .csv, .tsv or .parquet table or SciPy's .npz, whole or not at all."""
        files.write_lists(path, self.encoded, self._column_names, {}, n_jobs)
