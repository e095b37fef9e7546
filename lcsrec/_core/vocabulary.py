"""The user's own ids, and their positions in ascending order."""

import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from itertools import compress
from typing import Any, cast

import numpy as np
from numpy.typing import ArrayLike
from xxhash import xxh3_64_intdigest, xxh3_128

from lcsrec._core.errors import InputError, UnknownId
from lcsrec._core.ids import number_ids
from lcsrec._types import Array, Codes, Id, LazyArray

_INTEGER_TEXT = re.compile(r"\s*([+-]?[0-9]{1,20})(\.0*)?\s*")
_SEARCH_COST = 32  # finding one text id by bisection takes as long as hashing this many
_LAZY_SEARCH_COST = 1024  # and one id in a store, as long as reading this many


class Vocabulary:
    """Distinct ids, ascending: integers as numbers, text by code point.

    `role` says what they are ids of, such as "user".
    """

    def __init__(self, ids: LazyArray, role: str) -> None:
        self._ids, self.role = ids, role
        self.is_text, self._searched = ids.dtype == object, 0

    def __reduce__(self) -> tuple[Any, ...]:
        return Vocabulary, (np.array(self.array), self.role)

    def __len__(self) -> int:
        return len(self._ids)

    def __getitem__(self, position: int) -> Id:
        return cast(Id, self._ids.item(position))

    def __iter__(self) -> Iterator[Id]:
        return iter(cast(list[Id], self.array.tolist()))

    def __contains__(self, id_: object) -> bool:
        return self.find(id_) is not None

    @cached_property
    def array(self) -> Array:
        array = np.asarray(self._ids)
        array.flags.writeable = False
        self._ids = array
        return array

    def take(self, positions: Array) -> Array:
        """The ids at some positions."""
        return self._ids[positions]

    def only(self, positions: Array) -> Vocabulary:
        """The vocabulary of the ids at some ascending positions."""
        return Vocabulary(self.take(positions), self.role)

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
        """The position of an id, or None."""
        is_whole = isinstance(id_, float | np.floating) and float(id_).is_integer()
        if not self.is_text and (is_whole or isinstance(id_, np.integer)):
            id_ = int(cast(float, id_))
        if isinstance(id_, bool) or not isinstance(id_, str if self.is_text else int):
            return None
        position = bisect_left(range(len(self)), id_, key=self._ids.item)
        return position if position < len(self) and self[position] == id_ else None

    def position(self, id_: object) -> int:
        position = self.find(id_)
        if position is None:
            raise self._unknown(id_)
        return position

    def positions(self, ids: ArrayLike | Iterable[Id], *, skip_unknown: bool = False) -> Codes:
        """The positions of some ids. Ids of the wrong kind are refused even when skipping."""
        wanted, codes = encode_ids([ids] if np.isscalar(ids) else ids, self.role)
        self.check_kind(wanted)
        positions = self.match(wanted)[codes]
        if skip_unknown:
            return positions[positions >= 0]
        if (positions < 0).any():
            raise self._unknown(wanted[int(codes[positions.argmin()])])
        return positions

    def check_kind(self, other: Vocabulary) -> None:
        """Refuse text in place of integers, and the reverse."""
        if len(other) and len(self) and other.is_text != self.is_text:
            raise self._unknown(other[0])

    def subset(self, ids: Iterable[Id] | None) -> tuple[Vocabulary, Codes]:
        """The vocabulary of some of these ids, or of all for None, and their positions here."""
        if ids is None:
            return self, np.arange(len(self), dtype=np.int32)
        positions = np.unique(self.positions(ids))
        return self.only(positions), positions

    def from_text(self, text: str) -> Id:
        """The id that someone means who types `text`."""
        number = None if self.is_text else integer_in(text)
        return text if number is None else number

    def rekeyed[Value](self, values: Mapping[Id, Value]) -> dict[Id, Value]:
        """A mapping from another source, under the ids here that its keys match."""
        keys, codes = encode_ids(list(values), self.role)
        places = self.match(keys)[codes]
        known = compress(values.values(), places >= 0)
        return dict(zip(self.take(places[places >= 0]).tolist(), known, strict=True))

    def match(self, other: Vocabulary) -> Codes:
        """The position here of each id of `other`, or -1.

        Two sources may disagree on whether ids are numbers, so 7 matches "7" and "007".
        """
        found = np.full(len(other), -1, np.int32)
        if not len(self) or not len(other):
            return found
        if other is self:
            return np.arange(len(self), dtype=np.int32)
        if self._ids.dtype != other._ids.dtype:
            mine = self._by_number()
            for number, position in other._by_number().items():
                found[position] = mine.get(number, -1)
        elif self._is_worth_searching(len(other)):
            found[:] = [-1 if place is None else place for place in map(self.find, other)]
        elif self.is_text:
            found[:] = [self._text_positions.get(id_, -1) for id_ in other.array]
        else:
            nearest = np.minimum(np.searchsorted(self.array, other.array), len(self) - 1)
            np.copyto(found, nearest, where=self.array[nearest] == other.array)
        return found

    def _is_worth_searching(self, count: int) -> bool:
        """Whether to find so many ids one by one, and not through a pass over all of these."""
        if not isinstance(self._ids, np.ndarray):
            self._searched += count  # a server soon repays reading them all
            return self._searched * _LAZY_SEARCH_COST < len(self)
        return self.is_text and count * _SEARCH_COST < len(self)

    @cached_property
    def _text_positions(self) -> dict[str, int]:
        return dict(zip(self.array, range(len(self)), strict=True))

    def _by_number(self) -> dict[int, int]:
        positions: dict[int, int] = {}
        for position, id_ in enumerate(self.array.tolist()):
            number = integer_in(id_) if self.is_text else id_
            if number is not None and positions.setdefault(number, position) != position:
                raise InputError(
                    f"{self.role} ids {self[positions[number]]!r} and {id_!r} could both be the "
                    f"integer id {number}; use text ids on both sides"
                )
        return positions

    def _unknown(self, id_: object) -> UnknownId:
        id_ = id_.item() if isinstance(id_, np.generic) else id_
        message = f"unknown {self.role} {id_!r}"
        if isinstance(id_, int | str) and isinstance(id_, str) != self.is_text:
            message += f": the {self.role} ids are {'text' if self.is_text else 'integers'}"
            [twin] = self.match(encode_ids([id_ or " "], self.role)[0])
            if twin >= 0:
                message += f", so pass {self[twin]!r}"
        return UnknownId(message)


def encode_ids(values: Any, role: str) -> tuple[Vocabulary, Codes]:
    """The vocabulary of a column of ids, and each row's position in it."""
    ids, codes = number_ids(values, role)
    return Vocabulary(ids, role), codes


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
