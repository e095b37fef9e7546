"""Ranked lists under the user's own ids: one list, or one for each of many users."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from lcsrec._types import Array, Codes, FilePath, Floats, Id, Integers
from lcsrec.data.exports import FILE_SUFFIXES, check_table_target, suffix_of, write_npz, write_table
from lcsrec.data.ids import Ids
from lcsrec.data.rows import Rows, owners

if TYPE_CHECKING:
    from scipy.sparse import csr_array

CHUNK_ENTRIES = 1 << 23


def pieces_of(positions: Array, entries: int) -> list[Array]:
    """Users in at least one group, each with few enough entries to hold in memory."""
    return np.array_split(positions, entries // CHUNK_ENTRIES + 1)


@dataclass(frozen=True, eq=False)
class Ranking:
    """Ids and their scores, best first and never padded. Iterating gives (id, score) pairs.

    `filled` marks the popular items that complete a short list of recommendations.
    """

    ids: Array
    scores: Floats
    filled: Array

    def __len__(self) -> int:
        return len(self.ids)

    def __iter__(self) -> Iterator[tuple[Id, float]]:
        return zip(self.ids.tolist(), self.scores.tolist(), strict=True)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Ranking) and list(self) == list(other)


class Rankings(Mapping[Id, Ranking]):
    """A `Ranking` of items for each user, as `recommend_all` gives them."""

    column_names: ClassVar[tuple[str, str]] = ("item", "score")

    def __init__(
        self, row_index: Ids, column_index: Ids, rows: Rows, scored: Codes | None = None
    ) -> None:
        self.row_index, self.column_index = row_index, column_index
        self.rows = rows
        self.scored = scored
        """For each row, the entries before the filled ones; None if lists are never filled."""

    @property
    def user_ids(self) -> Array:
        """The users that have a list, ascending."""
        return self.row_index.array

    def __len__(self) -> int:
        return len(self.row_index)

    def __iter__(self) -> Iterator[Id]:
        return iter(self.row_index)

    def __getitem__(self, user: Id) -> Ranking:
        return self.at(self.row_index.position(user))

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of {len(self):,} users>"

    def at(self, position: int) -> Ranking:
        starts, stops, columns, values = self.select(np.array([position]))
        entries = slice(starts[0], stops[0])
        size = stops[0] - starts[0]
        filled = np.arange(size) >= (size if self.scored is None else self.scored[position])
        return Ranking(self.column_index.take(columns[entries]), values[entries].copy(), filled)

    def select(self, positions: Array) -> Rows:
        return self.rows.select(positions)

    def to_scipy(self) -> "csr_array[np.float64]":
        """The scores as a sparse matrix, with rows and columns in ascending order of id."""
        return self.rows.to_scipy(len(self.column_index))

    def to_frame(self, backend: str = "pandas") -> Any:
        """The columns that `save` writes, as a "pandas", "polars" or "pyarrow" frame."""
        import narwhals

        columns = self.table(np.arange(len(self)))
        for name, ids in self.vocabularies.items():
            columns[name] = ids.take(columns[name])
            columns[name] = columns[name].astype(str) if ids.is_text else columns[name]
        return narwhals.from_dict(columns, backend=backend).to_native()  # type: ignore[arg-type]

    def save(self, path: FilePath) -> None:
        """Write a .csv, .tsv or .parquet table or SciPy's .npz, whole or not at all."""
        check_table_target(path, FILE_SUFFIXES)
        if suffix_of(path) == ".npz":
            write_npz(path, self.to_scipy(), self.row_index, self.column_index)
        else:
            write_table(path, map(self.table, self.pieces()), self.vocabularies)

    @property
    def vocabularies(self) -> dict[str, Ids]:
        return {"user": self.row_index, self.column_names[0]: self.column_index}

    @property
    def sizes(self) -> Integers:
        """The length of each user's list."""
        return self.rows.sizes

    def pieces(self) -> list[Array]:
        return pieces_of(np.arange(len(self)), int(self.sizes.sum()))

    def table(self, positions: Array) -> dict[str, Array]:
        """A row for each entry of these lists, with positions in place of ids."""
        offsets, columns, values = self.select(positions).packed()
        lists = owners(offsets)
        ranks = (np.arange(1, len(lists) + 1) - offsets[lists]).astype(np.int32)
        name, score = self.column_names
        table = {"user": positions[lists], name: columns, "rank": ranks, score: values}
        if self.scored is not None:
            table["filled"] = ranks > self.scored[table["user"]]
        return table
