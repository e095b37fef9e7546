"""Each user's most similar other users."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from lcsrec._checks import whole_number
from lcsrec._kernels import _arrays
from lcsrec._types import Array, Codes, FilePath
from lcsrec.data import cells
from lcsrec.data.columns import Column
from lcsrec.data.exports import read_written_ids
from lcsrec.data.ids import Coded, Ids, UnknownId, encode_ids
from lcsrec.data.rows import Rows
from lcsrec.data.tables import Table, open_table
from lcsrec.data.values import sort_keys
from lcsrec.similarity.rankings import Rankings
from lcsrec.similarity.selection import top_of_rows


class Neighbors(Rankings):
    """A `Ranking` of neighbours for each user: positive similarities, ties by ascending id.

    Examples
    --------
    >>> from lcsrec import lcs_neighbors
    >>> neighbors = lcs_neighbors([[1, 2, 3], [1, 3], [3, 2, 1]], k=1)
    >>> neighbors[0].ids.tolist()
    [1]
    >>> neighbors.save(folder / "neighbors.csv")
    >>> Neighbors.load(folder / "neighbors.csv") == neighbors
    True
    """

    column_names = ("neighbor", "similarity")

    def __init__(
        self, row_index: Ids, column_index: Ids, rows: Rows, similarity: Any = None
    ) -> None:
        super().__init__(row_index, column_index, rows)
        self.similarity = similarity
        """What computed them, where that is known."""

    def aligned_to(self, users: Ids) -> "Neighbors":
        """The same lists over the users of some data, which must include all that they name."""
        if self.column_index is users:
            return self
        places = users.match(self.column_index)
        if (places < 0).any():
            raise ValueError(
                f"the neighbours name {self.column_index[int(places.argmin())]!r}, "
                "who is not in the data; were they computed from other data?"
            )
        rows = self.rows._replace(columns=places[self.rows.columns])
        if self.row_index is not self.column_index:
            return Neighbors(self.row_index, users, rows, self.similarity)
        starts, stops = np.zeros((2, len(users)), np.int64)
        starts[places], stops[places] = rows.starts, rows.stops
        return Neighbors(users, users, rows._replace(starts=starts, stops=stops), self.similarity)

    def of_columns(self, positions: Array) -> Rows:
        """The lists of the users at these positions among all who can be neighbours."""
        if self.row_index is self.column_index:
            return self.select(positions)
        wanted = self.column_index.take(positions)
        try:
            return self.select(self.row_index.positions(wanted))
        except UnknownId as error:
            raise UnknownId(f"{error}: the neighbours were computed for other users") from None

    @classmethod
    def from_matrix(cls, matrix: ArrayLike, user_ids: ArrayLike, k: int = 100) -> "Neighbors":
        """The top k of a dense similarity matrix of your own, whose rows are `user_ids`.

        Examples
        --------
        >>> list(Neighbors.from_matrix([[1, 0.5], [0.5, 1]], ["al", "bo"])["al"])
        [('bo', 0.5)]
        """
        ids, codes = encode_ids(user_ids, "user")
        scores = np.asarray(matrix, np.float64)
        if scores.shape != (len(ids), len(codes)) or len(ids) != len(codes):
            raise ValueError(
                f"a matrix of shape {scores.shape} does not fit {len(ids):,} distinct ids"
            )
        if not np.isfinite(scores).all():
            raise ValueError("similarities must be finite")
        order = np.argsort(codes)
        own = np.arange(len(ids), dtype=np.int32)
        return cls(ids, ids, top_of_rows(scores[np.ix_(order, order)], own, whole_number("k", k)))

    @classmethod
    def load(cls, path: FilePath) -> "Neighbors":
        """Read what `save` wrote. A table does not list the users who have no neighbours."""
        named: dict[str, Column] = {"user": "user", "item": "neighbor", "rating": "similarity"}
        with open_table(path, named, None, None) as table:
            return cls._from_table(table)

    @classmethod
    def _from_table(cls, table: Table) -> "Neighbors":
        [user], [neighbor], [similarity] = table.roles.values()
        ids, users, others = _in_one_vocabulary(*read_written_ids(table, [user, neighbor]))
        scores = cells.read_numbers(table, similarity, "similarity")
        offsets, order = _arrays.group(users, len(ids))
        order = order[_arrays.sort_segments(offsets, others[order])]
        repeated = order[1:][(np.diff(users[order]) == 0) & (np.diff(others[order]) == 0)]
        for wrong, column, problem in (
            (np.flatnonzero(scores <= 0), similarity, "is not above 0"),
            (np.flatnonzero(users == others), neighbor, "is listed as its own neighbour"),
            (repeated, neighbor, "is listed twice for one user"),
        ):
            if len(wrong):
                raise table.blame([column], int(wrong.min()), problem)
        order = order[_arrays.sort_segments(offsets, sort_keys(-scores[order]))]
        return cls(ids, ids, Rows.from_offsets(offsets, others[order], scores[order]))


def _in_one_vocabulary(users: Array | Coded, others: Array | Coded) -> tuple[Ids, Codes, Codes]:
    both: Array | Coded
    if isinstance(users, Coded) and isinstance(others, Coded):
        codes = np.concatenate([users.codes, others.codes + len(users.values)])
        both = Coded(users.values + others.values, codes)
    else:
        both = np.concatenate([users, others])
    ids, codes = encode_ids(both, "user")
    return ids, codes[: len(codes) // 2], codes[len(codes) // 2 :]
