"""Lists written as tables or in SciPy's format."""

import zipfile
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from lcsrec._core import memory
from lcsrec._core.atomic import replacing
from lcsrec._core.parallel import Block, cut_blocks
from lcsrec._core.rows import LazyRows, SparseRows, owners, ranks
from lcsrec._core.vocabulary import Vocabulary
from lcsrec._tables.exports import FILE_SUFFIXES, check_table_target, suffix_of, write_table
from lcsrec._types import Array, Codes, FilePath
from lcsrec.ranking.provenance import Provenance

ColumnNames = tuple[str, str, str]  # whose list it is, what it lists, and by what
OF_ITEMS = "user", "item", "score"
CHUNK_ENTRIES = 1 << 20  # held at a time
NPZ_BYTES = 40  # of memory for each entry
NPZ_FACTS = ("k", "threshold", "bounded", "is_square", "role")


class EncodedLists(NamedTuple):
    """A row for each of `users`, which holds positions among `columns`."""

    users: Vocabulary
    columns: Vocabulary
    rows: LazyRows
    scored: Codes | None  # the entries before the filled ones; None if lists are never filled


class NeighborParts(NamedTuple):
    """The arguments of `Neighbors`."""

    users: Vocabulary | None
    candidates: Vocabulary
    rows: LazyRows
    provenance: Provenance


def role_of(ids: Vocabulary) -> str:
    """What files call them. Plain sequences count as users."""
    return "item" if ids.role == "item" else "user"


def of_neighbors(role: str) -> ColumnNames:
    return role, "neighbor", "similarity"


def chunks(rows: LazyRows) -> Iterator[tuple[Block, SparseRows]]:
    """The rows in at least one group, each with few enough entries to hold in memory."""
    blocks = cut_blocks(rows.sizes + 1.0, 1, most_rows=np.inf, most_cost=CHUNK_ENTRIES)
    for block in blocks or [Block(0, 0)]:
        yield block, rows.select(np.arange(block.first, block.stop))


def table_of(
    rows: SparseRows, first: int, scored: Codes | None, names: ColumnNames
) -> dict[str, Any]:
    """A row for each entry of the lists of users `first` and on, with positions in place of ids."""
    offsets, columns, values = rows.packed()
    users, rank = owners(offsets), (ranks(offsets) + 1).astype(np.int32)
    owner, listed, score = names
    table: dict[str, Array] = {owner: first + users, listed: columns, "rank": rank, score: values}
    if scored is not None:
        table["filled"] = rank > scored[users]
    return table


def vocabularies_of(lists: EncodedLists, names: ColumnNames) -> dict[str, Vocabulary]:
    owner, listed, _ = names
    return {owner: lists.users, listed: lists.columns}


def write_lists(
    path: FilePath,
    lists: EncodedLists,
    names: ColumnNames,
    facts: Mapping[str, object],
    n_jobs: int | None,
) -> None:
    """Only .npz has room for `facts`."""
    if path != "-":
        check_table_target(path, FILE_SUFFIXES)
    if suffix_of(path) == ".npz":
        _write_npz(path, lists, facts)
    else:
        scored = lists.scored
        tables = (
            table_of(rows, block.first, None if scored is None else scored[block.rows], names)
            for block, rows in chunks(lists.rows)
        )
        write_table(path, tables, vocabularies_of(lists, names), n_jobs)


def _write_npz(path: FilePath, lists: EncodedLists, facts: Mapping[str, object]) -> None:
    from scipy.sparse import save_npz

    axes = {"row_ids": lists.users, "column_ids": lists.columns}
    # NumPy makes every text as wide as the longest, at four bytes a character.
    text = sum(
        4 * len(ids) * max(map(len, ids.array), default=0) for ids in axes.values() if ids.is_text
    )
    size = NPZ_BYTES * lists.rows.sizes.sum() + text
    memory.require(int(size), "a .npz file", "write a .parquet file or a store")
    arrays = {
        name: ids.array.astype(str) if ids.is_text else ids.array for name, ids in axes.items()
    }
    arrays |= {name: np.array(fact) for name, fact in facts.items() if fact is not None}
    with replacing(path) as draft:
        with draft.open("wb") as stream:
            save_npz(stream, lists.rows.whole().to_scipy(len(lists.columns)), compressed=False)
        with zipfile.ZipFile(draft, "a") as archive:
            for name, array in arrays.items():
                with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                    np.save(member, array)
