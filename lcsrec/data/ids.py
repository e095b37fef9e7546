"""The user's own ids, and their positions in ascending order."""

import numbers
import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from itertools import compress
from typing import Any, NamedTuple, TypeVar, cast

import numpy as np
from xxhash import xxh3_64_intdigest, xxh3_128

from lcsrec._kernels import _arrays
from lcsrec._types import Array, Codes, Id

Value = TypeVar("Value")

_INTEGER_TEXT = re.compile(r"\s*([+-]?[0-9]{1,20})(\.0*)?\s*")


class UnknownId(KeyError):
    def __str__(self) -> str:
        return str(self.args[0])  # KeyError would put the message in quotes


class Coded(NamedTuple):
    """A column as its distinct values, and the place of each row's value among them."""

    values: list[Any]
    codes: Codes


class Ids:
    """Distinct ids, ascending: integers as numbers, text by code point."""

    def __init__(self, array: Array, role: str) -> None:
        self._array = array
        self._array.flags.writeable = False
        self.role = role

    def __reduce__(self) -> tuple[Any, ...]:
        return Ids, (np.array(self.array), self.role)

    @property
    def array(self) -> Array:
        return self._array

    @property
    def is_text(self) -> bool:
        return self._array.dtype == object

    def __len__(self) -> int:
        return len(self._array)

    def __getitem__(self, position: int) -> Id:
        return cast(Id, self._array.item(position))

    def __iter__(self) -> Iterator[Id]:
        return iter(cast(list[Id], self.array.tolist()))

    def __contains__(self, id_: object) -> bool:
        return self.find(id_) is not None

    def take(self, positions: Array) -> Array:
        return self._array[positions]

    @cached_property
    def encoded(self) -> tuple[Array, ...]:
        """The ids as plain arrays: themselves, or the offsets and the bytes of their UTF-8."""
        if not self.is_text:
            return (self.array,)
        texts = [id_.encode("utf-8", "surrogatepass") for id_ in self.array]
        offsets = np.cumsum([0, *map(len, texts)], dtype=np.int64)
        return offsets, np.frombuffer(b"".join(texts), np.uint8)

    def digests(self) -> Array:
        """64 bits that stand for each id, whatever ids are beside it."""
        if not self.is_text:
            return self.array.view(np.uint64)
        texts = (id_.encode("utf-8", "surrogatepass") for id_ in self.array)
        return np.fromiter(map(xxh3_64_intdigest, texts), np.uint64, len(self))

    def find(self, id_: object) -> int | None:
        wanted: Any = id_
        if isinstance(id_, float | np.floating) and id_.is_integer():
            wanted = int(id_)
        if isinstance(id_, bool) or not isinstance(
            wanted, str if self.is_text else int | np.integer
        ):
            return None
        wanted = wanted if self.is_text else int(wanted)
        position = bisect_left(cast(Any, self), wanted)
        return position if position < len(self) and self[position] == wanted else None

    def position(self, id_: object) -> int:
        position = self.find(id_)
        if position is None:
            raise self.unknown(id_)
        return position

    def unknown(self, id_: object) -> UnknownId:
        id_ = id_.item() if isinstance(id_, np.generic) else id_
        message = f"unknown {self.role} {id_!r}"
        if isinstance(id_, int | str) and isinstance(id_, str) != self.is_text:
            kind = "text" if self.is_text else "integers"
            message += f": the {self.role} ids are {kind}"
            [twin] = self.match(encode_ids([id_ or " "], self.role)[0])
            if twin >= 0:
                message += f", so pass {self[twin]!r}"
        return UnknownId(message)

    def positions(self, ids: Iterable[Id], *, skip_unknown: bool = False) -> Codes:
        """The positions of some ids. Ids of the wrong kind are refused even when skipping."""
        wanted, codes = encode_ids([ids] if np.isscalar(ids) else ids, self.role)
        if len(wanted) and len(self) and wanted.is_text != self.is_text:
            raise self.unknown(wanted[0])
        positions = self.match(wanted)[codes]
        if skip_unknown:
            return positions[positions >= 0]
        if (positions < 0).any():
            raise self.unknown(wanted[int(codes[positions.argmin()])])
        return positions

    def subset(self, ids: Iterable[Id] | None) -> tuple["Ids", Codes]:
        """The vocabulary of some of these ids, or of all for None, and their positions here."""
        if ids is None:
            return self, np.arange(len(self), dtype=np.int32)
        positions = np.unique(self.positions(ids))
        return Ids(self.take(positions), self.role), positions

    def from_text(self, text: str) -> Id:
        """The id that someone means who types `text`."""
        number = None if self.is_text else integer_in(text)
        return text if number is None else number

    def known(self, texts: Iterable[str]) -> list[Id]:
        """The ids here among those that someone typed."""
        return [id_ for id_ in map(self.from_text, texts) if id_ in self]

    def rekeyed(self, values: Mapping[Id, Value]) -> dict[Id, Value]:
        """A mapping from another source, under the ids here that its keys match."""
        keys, codes = encode_ids(list(values), self.role)
        places = self.match(keys)[codes]
        known = compress(values.values(), places >= 0)
        return dict(zip(self.take(places[places >= 0]).tolist(), known, strict=True))

    def match(self, other: "Ids") -> Codes:
        """The position here of each id of `other`, or -1.

        Two sources may disagree on whether ids are numbers, so 7 matches "7" and "007".
        """
        found = np.full(len(other), -1, np.int32)
        if not len(self) or not len(other):
            return found
        if other is self:
            return np.arange(len(self), dtype=np.int32)
        if self.is_text and other.is_text and len(other) * 32 < len(self):
            return self.match_each(other)
        if self.is_text and other.is_text:
            found[:] = [self._text_positions.get(id_, -1) for id_ in other.array]
        elif self.is_text or other.is_text or self.array.dtype != other.array.dtype:
            mine = self._by_number()
            for number, position in other._by_number().items():
                found[position] = mine.get(number, -1)
        else:
            nearest = np.searchsorted(self.array, other.array).clip(max=len(self) - 1)
            np.copyto(found, nearest, where=self.array[nearest] == other.array)
        return found

    def match_each(self, other: "Ids") -> Codes:
        return np.array([-1 if (p := self.find(id_)) is None else p for id_ in other], np.int32)

    @cached_property
    def _text_positions(self) -> dict[str, int]:
        return dict(zip(self.array, range(len(self)), strict=True))

    def _by_number(self) -> dict[int, int]:
        positions: dict[int, int] = {}
        for position, id_ in enumerate(self.array.tolist()):
            number = integer_in(id_) if self.is_text else id_
            if number is not None and positions.setdefault(number, position) != position:
                raise ValueError(
                    f"{self.role} ids {self[positions[number]]!r} and {id_!r} could both be the "
                    f"integer id {number}; use text ids on both sides"
                )
        return positions


def fingerprint_of(*arrays: Array | None) -> str:
    digest = xxh3_128()
    for array in arrays:
        digest.update(b"none" if array is None else f"{array.dtype.str}{len(array)}".encode())
        if array is not None:
            digest.update(np.ascontiguousarray(array).view(np.uint8).data)
    return digest.hexdigest()


def integer_in(text: str) -> int | None:
    found = _INTEGER_TEXT.fullmatch(text)
    return int(found[1]) if found else None


def as_column(values: Any, name: str) -> Array:
    """A one-dimensional array in which no id or number has changed its value or kind."""
    if isinstance(values, str | bytes) or not isinstance(values, Iterable):
        raise TypeError(f"{name} must be a list or an array, not {values!r}")
    if isinstance(values, np.ma.MaskedArray) and np.ma.is_masked(values):
        raise ValueError(f"{name} has a missing value at position {np.argmax(values.mask)}")
    if not hasattr(values, "__array__"):
        values = list(values)
        # NumPy would turn [1, "a"] into text, and large integers of both signs into floats.
        plain = np.asarray(values) if values and not isinstance(values[0], str) else None
        if plain is None or plain.dtype.kind in "US":
            return np.fromiter(values, object, len(values))
        if plain.dtype.kind == "f" and np.abs(plain).max(initial=0) >= 2**53:
            return np.fromiter(values, object, len(values))
        values = plain
    column = np.asarray(values)
    if column.ndim != 1:
        raise ValueError(f"{name} must have one dimension, not shape {column.shape}")
    return column


def encode_ids(values: Any, role: str) -> tuple[Ids, Codes]:
    """The vocabulary of a column of ids, and each row's position in it."""
    if not isinstance(values, Coded):
        column = as_column(values, f"{role}s")
        if column.dtype.kind in "iuf" or not len(column):
            return _encode_numbers(column, role)
        if column.dtype.kind not in "OUST":
            raise TypeError(f"{role} ids must be integers or text, not {column.dtype}")
        try:
            values = Coded(*_arrays.number_objects(column.tolist()))
        except TypeError as error:
            raise TypeError(f"{role} ids must be integers or text ({error})") from None
    distinct = values.values
    if set(map(type, distinct)) != {str} or "" in distinct:
        distinct = [_plain_id(values, place, role) for place in range(len(distinct))]
    text = next((id_ for id_ in distinct if isinstance(id_, str)), None)
    if text is None:
        ids, places = _encode_numbers(_integer_array(distinct, role), role)
        return ids, places[values.codes]
    if set(map(type, distinct)) != {str}:
        number = next(id_ for id_ in distinct if not isinstance(id_, str))
        raise TypeError(f"{role} ids mix integers and text, such as {number!r} and {text!r}")
    ascending = sorted(set(distinct))
    ids = Ids(np.fromiter(ascending, object, len(ascending)), role)
    place_of = dict(zip(ascending, range(len(ascending)), strict=True))
    places = np.fromiter(map(place_of.__getitem__, distinct), np.int32, len(distinct))
    return ids, places[values.codes]


def is_missing(value: object) -> bool:
    # pandas' NA and NaT have no comparison that is safe without pandas.
    if value is None or type(value).__name__ in ("NAType", "NaTType"):
        return True
    return value == "" if isinstance(value, str) else isinstance(value, float) and value != value


def _plain_id(column: Coded, place: int, role: str) -> Id:
    value = column.values[place]
    value = value.item() if isinstance(value, np.generic) else value
    if is_missing(value):
        raise ValueError(f"the {role} id at position {np.argmax(column.codes == place)} is missing")
    if isinstance(value, str | bytes):
        return value.decode() if isinstance(value, bytes) else str(value)
    if isinstance(value, float):
        return int(_whole_floats(np.array([value]), role)[0])
    if isinstance(value, bool) or not isinstance(value, numbers.Integral):
        raise TypeError(f"{role} ids must be integers or text, not {value!r}")
    return int(value)


def _integer_array(integers: list[Any], role: str) -> Array:
    try:
        return np.array(integers, np.uint64 if max(integers, default=0) >= 2**63 else np.int64)
    except OverflowError:
        raise ValueError(f"{role} ids do not fit 64 bits; pass them as text") from None


def _whole_floats(column: Array, role: str) -> Array:
    if np.isnan(column).any():
        raise ValueError(f"the {role} id at position {np.isnan(column).argmax()} is missing")
    inexact = (column != np.rint(column)) | (np.abs(column) >= 2 / np.finfo(column.dtype).eps)
    if inexact.any():
        raise ValueError(
            f"{role} ids must be integers or text, but {column[inexact.argmax()]} is a "
            f"{column.dtype} that holds no exact integer"
        )
    return column.astype(np.int64)


def _encode_numbers(column: Array, role: str) -> tuple[Ids, Codes]:
    if column.dtype.kind == "f":
        column = _whole_floats(column, role)
    if column.dtype.kind == "u" and column.max(initial=0) >= 2**63:
        sign = np.uint64(2**63)  # flipping it maps unsigned order onto signed order
        distinct, codes = _arrays.factorize((column ^ sign).view(np.int64))
        return Ids(distinct.view(np.uint64) ^ sign, role), codes
    distinct, codes = _arrays.factorize(np.ascontiguousarray(column, np.int64))
    return Ids(distinct, role), codes
