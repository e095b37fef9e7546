"""Columns from pandas, Polars and Arrow frames, and from SciPy's sparse matrices."""

from typing import Any

import numpy as np

from lcsrec._core.errors import InputError, InputTypeError
from lcsrec._core.ids import Coded
from lcsrec._core.vocabulary import Vocabulary, encode_ids
from lcsrec._kernels import _arrays
from lcsrec._tables.columns import Column, roles_by_name
from lcsrec._tables.dates import from_parts
from lcsrec._types import Array, Codes
from lcsrec.data.values import split_features


def interaction_columns(frame: Any, named: dict[str, Column]) -> dict[str, Any]:
    """The arguments of `Interactions`."""
    columns: dict[str, Any] = {}
    for role, series in _series_by_role(frame, named).items():
        parts = [_complete_column(one, is_id=role in ("user", "item")) for one in series]
        if len(parts) > 2:
            columns["times"] = from_parts(
                parts, lambda row, problem: InputError(f"the time at position {row} {problem}")
            )
        elif len(parts) == 2:
            columns["times"] = np.strings.add(parts[0].astype("T"), " " + parts[1].astype("T"))
        elif parts:
            columns[f"{role}s"] = parts[0]
    return columns


def feature_columns(frame: Any, named: dict[str, Column]) -> tuple[Any, Coded]:
    """The arguments of `ItemFeatures`."""
    series = _series_by_role(frame, named)
    cells = [
        tuple(cell) if isinstance(cell, list | set | np.ndarray) else cell
        for cell in series["feature"][0].to_list()
    ]
    rows, features = split_features(Coded(*_arrays.number_objects(cells)))
    return _complete_column(series["item"][0], is_id=False)[rows], features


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


def _series_by_role(frame: Any, named: dict[str, Column]) -> dict[str, list[Any]]:
    import narwhals

    table = narwhals.from_native(frame)
    if isinstance(table, narwhals.LazyFrame):
        table = table.collect()
    roles = roles_by_name([str(name) for name in table.columns], named)
    return {
        role: [table.get_column(table.columns[place]) for place in places]
        for role, places in roles.items()
    }


def _complete_column(series: Any, is_id: bool) -> Any:
    import narwhals

    if series.null_count():
        position = series.is_null().arg_true()[0]
        raise InputError(f"column {series.name!r} has a missing value at position {position}")
    if getattr(series.dtype, "time_zone", None):
        series = series.dt.convert_time_zone("UTC").dt.replace_time_zone(None)
    if is_id and len(series) and series.dtype == narwhals.String:
        # The frame's own hashing spares a Python string for every row.
        distinct = series.unique().to_list()
        places = series.replace_strict(distinct, range(len(distinct)), return_dtype=narwhals.Int32)
        return Coded(distinct, places.to_numpy())
    return series.to_numpy()
