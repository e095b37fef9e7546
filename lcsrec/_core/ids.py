"""A column of the user's ids, checked and turned into distinct ids and positions."""

import numbers
import operator
from decimal import Decimal
from itertools import pairwise, starmap
from typing import Any, NamedTuple

import numpy as np

from lcsrec._core.checks import as_column
from lcsrec._core.errors import InputError, InputTypeError
from lcsrec._kernels import _arrays
from lcsrec._types import Array, Codes, Id


class Coded(NamedTuple):
    """A column as its distinct values, and the place of each row's value among them."""

    values: Any
    codes: Codes


def number_ids(values: Any, role: str) -> tuple[Array, Codes]:
    """The distinct ids, ascending, and each row's position among them."""
    if not isinstance(values, Coded):
        column = as_column(values, f"{role}s")
        if column.dtype.kind in "iuf" or not len(column):
            return _encode_numbers(column, role)
        if column.dtype.kind not in "OUST":
            raise InputTypeError(f"{role} ids must be integers or text, not {column.dtype}")
        try:
            values = Coded(*_arrays.number_objects(column.tolist()))
        except TypeError as error:
            raise InputTypeError(f"{role} ids must be integers or text ({error})") from None
    distinct = values.values
    types = set(map(type, distinct))
    if types != {int} and (types != {str} or "" in distinct):
        distinct = [_plain_id(values, place, role) for place in range(len(distinct))]
        types = set(map(type, distinct))
    if str not in types:
        ids, places = _encode_numbers(_integer_array(distinct, role), role)
        return ids, places[values.codes]
    if types != {str}:
        text = next(id_ for id_ in distinct if isinstance(id_, str))
        number = next(id_ for id_ in distinct if not isinstance(id_, str))
        raise InputTypeError(f"{role} ids mix integers and text, such as {number!r} and {text!r}")
    if all(starmap(operator.lt, pairwise(distinct))):
        return np.fromiter(distinct, object, len(distinct)), values.codes
    ascending = sorted(dict.fromkeys(distinct))
    ids = np.fromiter(ascending, object, len(ascending))
    place_of = dict(zip(ascending, range(len(ascending)), strict=True))
    places = np.fromiter(map(place_of.__getitem__, distinct), np.int32, len(distinct))
    return ids, places[values.codes]


def is_missing(value: object) -> bool:
    # pandas' NA and NaT have no comparison that is safe without pandas.
    if value is None or type(value).__name__ in ("NAType", "NaTType"):
        return True
    return value == "" if isinstance(value, str) else isinstance(value, float) and value != value


def are_inexact(floats: Array) -> Array:
    """Which floats hold a fraction, or are so large that they may have been rounded."""
    return np.asarray((floats != np.rint(floats)) | (abs(floats) >= 2 / np.finfo(floats.dtype).eps))


def _plain_id(column: Coded, place: int, role: str) -> Id:
    value = column.values[place]
    value = value.item() if isinstance(value, np.generic) else value
    if is_missing(value):
        raise InputError(f"the {role} id at position {np.argmax(column.codes == place)} is missing")
    if isinstance(value, str | bytes):
        return value.decode() if isinstance(value, bytes) else str(value)
    if type(value).__name__ == "UUID":  # importing uuid would slow the import of lcsrec
        return str(value)
    if isinstance(value, Decimal) and value.is_finite() and value == int(value):
        return int(value)
    if isinstance(value, float):
        return int(_whole_floats(np.array([value]), role)[0])
    if isinstance(value, bool) or not isinstance(value, numbers.Integral):
        raise InputTypeError(f"{role} ids must be integers or text, not {value!r}")
    return int(value)


def _integer_array(integers: list[Any], role: str) -> Array:
    try:
        return np.array(integers, np.uint64 if max(integers, default=0) >= 2**63 else np.int64)
    except OverflowError:
        raise InputError(f"{role} ids do not fit 64 bits; pass them as text") from None


def _whole_floats(column: Array, role: str) -> Array:
    if np.isnan(column).any():
        raise InputError(f"the {role} id at position {np.isnan(column).argmax()} is missing")
    inexact = are_inexact(column)
    if inexact.any():
        raise InputError(
            f"{role} ids must be integers or text, but {column[inexact.argmax()]} is a "
            f"{column.dtype} that holds no exact integer"
        )
    return column.astype(np.int64)


def _encode_numbers(column: Array, role: str) -> tuple[Array, Codes]:
    if column.dtype.kind == "f":
        column = _whole_floats(column, role)
    if column.dtype.kind == "u" and column.max(initial=0) >= 2**63:
        sign = np.uint64(2**63)  # flipping it maps unsigned order onto signed order
        distinct, codes = _arrays.factorize((column ^ sign).view(np.int64))
        return distinct.view(np.uint64) ^ sign, codes
    return _arrays.factorize(np.ascontiguousarray(column, np.int64))
