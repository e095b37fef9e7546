"""The entries of SciPy's sparse matrices, under the ids of their rows and columns."""

from typing import Any

import numpy as np

from lcsrec._core.errors import InputError, InputTypeError
from lcsrec._core.vocabulary import Vocabulary, encode_ids
from lcsrec._types import Array, Codes


def sparse_entries(
    matrix: Any, row_ids: Any, column_ids: Any, row_role: str, column_role: str, values: str | None
) -> tuple[tuple[Vocabulary, Codes, Vocabulary, Codes], Array]:
    """The vocabulary and codes of the rows and of the columns, and the entries' values."""
    import scipy.sparse

    if not hasattr(matrix, "tocsr") or len(matrix.shape) != 2:
        raise InputTypeError(f"expected a SciPy sparse matrix, not {type(matrix).__name__}")
    summed = scipy.sparse.csr_array(matrix, copy=True)
    summed.sum_duplicates()
    if values != "ratings" or summed.dtype == bool:
        summed.eliminate_zeros()
    entries = summed.tocoo()
    rows, row_codes = _axis(row_ids, entries.shape[0], row_role)
    columns, column_codes = _axis(column_ids, entries.shape[1], column_role)
    return (rows, row_codes[entries.row], columns, column_codes[entries.col]), entries.data


def _axis(ids: Any, size: int, role: str) -> tuple[Vocabulary, Codes]:
    index, codes = encode_ids(np.arange(size) if ids is None else ids, role)
    if not len(index) == len(codes) == size:
        raise InputError(
            f"{role}_ids must be {size:,} distinct ids, but has {len(index):,} in "
            f"{len(codes):,} entries"
        )
    return index, codes
