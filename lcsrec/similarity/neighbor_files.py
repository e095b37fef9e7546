"""Neighbours read back from a table or from SciPy's format, and checked."""

from collections.abc import Callable
from typing import Any

import numpy as np

from lcsrec._kernels import _arrays
from lcsrec._types import Array, Codes, FilePath
from lcsrec.data import cells
from lcsrec.data.columns import Column
from lcsrec.data.exports import read_written_ids
from lcsrec.data.frames import sparse_entries
from lcsrec.data.ids import Coded, Ids, encode_ids
from lcsrec.data.rows import Rows
from lcsrec.data.tables import open_table
from lcsrec.data.values import sort_keys


def read_table(path: FilePath) -> tuple[Ids, Ids, Rows]:
    named: dict[str, Column] = {"user": "user", "item": "neighbor", "rating": "similarity"}
    with open_table(path, named, None, None) as table:
        [user], [neighbor], [similarity] = table.roles.values()
        ids, users, others = _in_one_vocabulary(*read_written_ids(table, [user, neighbor]))
        scores = cells.read_numbers(table, similarity, "similarity")

        def blame(is_score: bool, position: int, problem: str) -> ValueError:
            return table.blame([similarity if is_score else neighbor], position, problem)

        if (users == others).any():
            raise blame(False, int((users == others).argmax()), "is listed as its own neighbour")
        return ids, ids, _ranked(len(ids), users, others, scores, blame)


def read_npz(path: FilePath) -> tuple[Ids, Ids, Rows]:
    from scipy.sparse import load_npz

    with open(path, "rb") as stream:
        try:
            matrix: Any = load_npz(stream)
            matrix.check_format()
            stream.seek(0)
            with np.load(stream) as arrays:
                axes = arrays["row_ids"], arrays["column_ids"]
        except Exception as error:  # zipfile and NumPy have no one error for damage
            raise ValueError(f"{path} is damaged, or was not written by lcsrec ({error})") from None
    (rows, users, columns, others), scores = sparse_entries(matrix, *axes, "user", "user", None)
    ranked = _ranked(
        len(rows),
        users,
        others,
        scores.astype(np.float64),
        lambda _, position, problem: ValueError(f"{path}: entry {position} {problem}"),
    )
    return rows, rows if np.array_equal(*axes) else columns, ranked


def _ranked(
    height: int,
    users: Codes,
    others: Codes,
    scores: Array,
    blame: Callable[[bool, int, str], ValueError],
) -> Rows:
    offsets, order = _arrays.group(users, height)
    order = order[_arrays.sort_segments(offsets, others[order])]
    repeated = order[1:][(np.diff(users[order]) == 0) & (np.diff(others[order]) == 0)]
    if not (scores > 0).all():
        raise blame(True, int((scores > 0).argmin()), "is not above 0")
    if len(repeated):
        raise blame(False, int(repeated.min()), "is listed twice for one user")
    order = order[_arrays.sort_segments(offsets, sort_keys(-scores[order]))]
    return Rows.from_offsets(offsets, others[order], scores[order])


def _in_one_vocabulary(users: Array | Coded, others: Array | Coded) -> tuple[Ids, Codes, Codes]:
    both: Array | Coded
    if isinstance(users, Coded) and isinstance(others, Coded):
        codes = np.concatenate([users.codes, others.codes + len(users.values)])
        both = Coded(users.values + others.values, codes)
    else:
        both = np.concatenate([users, others])
    ids, codes = encode_ids(both, "user")
    return ids, codes[: len(codes) // 2], codes[len(codes) // 2 :]
