"""Neighbours read back from a table or from SciPy's format, and checked."""

from collections.abc import Callable

import numpy as np

from lcsrec._core.errors import InputError
from lcsrec._core.ids import Coded
from lcsrec._core.numeric import sort_keys
from lcsrec._core.rows import SparseRows
from lcsrec._core.vocabulary import Vocabulary, encode_ids
from lcsrec._kernels import _arrays
from lcsrec._tables import cells
from lcsrec._tables.columns import Column
from lcsrec._tables.exports import read_written_ids
from lcsrec._tables.tables import open_table
from lcsrec._types import Array, Codes, FilePath
from lcsrec.data.frames import sparse_entries
from lcsrec.ranking.files import NPZ_FACTS, NeighborParts
from lcsrec.ranking.provenance import Provenance


def read_table(path: FilePath) -> NeighborParts:
    named: dict[str, Column] = {"user": "user", "item": "neighbor", "rating": "similarity"}
    with open_table(path, named, None, None) as table:
        [user], [neighbor], [similarity] = table.roles.values()
        ids, users, others = _in_one_vocabulary(*read_written_ids(table, [user, neighbor]))
        scores = cells.read_numbers(table, similarity, "similarity")

        def blame(is_score: bool, position: int, problem: str) -> ValueError:
            return table.blame([similarity if is_score else neighbor], position, problem)

        if (users == others).any():
            raise blame(False, int((users == others).argmax()), "is listed as its own neighbour")
        rows = _ranked(len(ids), users, others, scores, blame)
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
    (rows, users, columns, others), scores = sparse_entries(matrix, *axes, "user", "user", None)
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


def _in_one_vocabulary(
    users: Array | Coded, others: Array | Coded
) -> tuple[Vocabulary, Codes, Codes]:
    both: Array | Coded
    if isinstance(users, Coded) and isinstance(others, Coded):
        codes = np.concatenate([users.codes, others.codes + len(users.values)])
        both = Coded(users.values + others.values, codes)
    else:
        both = np.concatenate([users, others])
    ids, codes = encode_ids(both, "user")
    return ids, codes[: len(codes) // 2], codes[len(codes) // 2 :]
