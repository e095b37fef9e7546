"""Neighbours read back from a table or from SciPy's format, and checked."""

from collections.abc import Callable

import numpy as np

from lcsrec._core.errors import InputError
from lcsrec._core.numeric import sort_keys
from lcsrec._core.rows import SparseRows
from lcsrec._core.vocabulary import encode_ids
from lcsrec._kernels import _arrays
from lcsrec._tables.options import Options
from lcsrec._types import Array, Codes, FilePath
from lcsrec.data.sparse import sparse_entries
from lcsrec.ranking.files import NPZ_FACTS, NeighborParts
from lcsrec.ranking.provenance import Provenance


def read_table(path: FilePath, n_jobs: int | None) -> NeighborParts:
    from lcsrec._tables import convert
    from lcsrec._tables.table import Table

    def table_of(role: str) -> Table:
        named = {"user": role, "item": "neighbor", "rating": "similarity"}
        return Table(path, named, Options(), n_jobs)

    try:
        table = table_of(role := "user")
    except InputError as error:
        try:
            table = table_of(role := "item")
        except InputError:
            raise error from None
    _, others, similarities = table.cells.values()
    ids, codes = encode_ids(convert.written_ids(table), role)
    own, listed = np.split(codes, 2)
    scores = similarities.by_row(convert.numbers(convert.trimmed(similarities), "similarity"))

    def blame(is_score: bool, position: int, problem: str) -> ValueError:
        return (similarities if is_score else others).blame(position, problem)

    if (own == listed).any():
        raise blame(False, int((own == listed).argmax()), "is listed as its own neighbour")
    rows = _ranked(len(ids), own, listed, scores.astype(np.float64), blame)
    # A table does not record k, but its longest list shows it.
    return NeighborParts(None, ids, rows, Provenance(k=int(rows.sizes.max(initial=0))))


def read_npz(path: FilePath) -> NeighborParts:
    from scipy.sparse import csr_array, load_npz

    with open(path, "rb") as stream:
        try:
            matrix = csr_array(load_npz(stream))
            matrix.check_format()
            stream.seek(0)
            with np.load(stream) as arrays:
                axes = arrays["row_ids"], arrays["column_ids"]
                facts = {name: arrays[name].item() for name in NPZ_FACTS if name in arrays}
        except Exception as error:  # zipfile and NumPy have no one error for damage
            raise InputError(f"{path} is damaged, or was not written by lcsrec ({error})") from None
    role = facts.pop("role", "user")
    (rows, users, columns, others), scores = sparse_entries(matrix, *axes, role, role, None)
    ranked = _ranked(
        len(rows),
        users,
        others,
        scores.astype(np.float64),
        lambda _, position, problem: InputError(f"{path}: entry {position} {problem}"),
    )
    is_square = facts.pop("is_square", np.array_equal(*axes))
    provenance = Provenance(**facts) if facts else Provenance(k=int(ranked.sizes.max(initial=0)))
    return NeighborParts(None if is_square else rows, columns, ranked, provenance)


def _ranked(
    height: int,
    users: Codes,
    others: Codes,
    scores: Array,
    blame: Callable[[bool, int, str], ValueError],
) -> SparseRows:
    offsets, order = _arrays.group(users, height)
    order = order[_arrays.sort_segments(offsets, others[order])]
    repeated = order[1:][(np.diff(users[order]) == 0) & (np.diff(others[order]) == 0)]
    if not (scores > 0).all():
        raise blame(True, int((scores > 0).argmin()), "is not above 0")
    if len(repeated):
        raise blame(False, int(repeated.min()), "is listed twice for one user")
    order = order[_arrays.sort_segments(offsets, sort_keys(-scores[order]))]
    return SparseRows.from_offsets(offsets, others[order], scores[order])
