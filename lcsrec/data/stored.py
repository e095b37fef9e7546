"""Ids, rows, histories and features in a store: how each is put there, and read back lazily."""

from functools import cached_property
from typing import Any

import numpy as np

from lcsrec._types import Array, Codes, Id, Integers
from lcsrec.data.draft import Draft
from lcsrec.data.features import ItemFeatures
from lcsrec.data.ids import Ids
from lcsrec.data.interactions import Interactions
from lcsrec.data.rows import Rows, owners
from lcsrec.data.store import Store

_FEW = 32  # one id in this many is worth finding on its own, without reading them all
_OPTIONAL_COLUMNS = ("rating_levels", "rating_codes", "times", "counts")


def put_ids(draft: Draft, name: str, ids: Ids) -> None:
    if not ids.is_text:
        return draft.put(name, ids.array)
    offsets, text = ids.encoded
    draft.put(f"{name}.offsets", offsets)
    draft.put(f"{name}.text", text)


class StoredIds(Ids):
    def __init__(self, store: Store, name: str, role: str) -> None:
        self.role = role
        self._text = store.array(f"{name}.text", np.uint8) if name not in store else None
        self._numbers = (
            store.array(name) if self._text is None else store.array(f"{name}.offsets", np.int64)
        )

    @cached_property
    def array(self) -> Array:
        if self._text is None:
            return self._numbers.whole()
        text, offsets = self._text.whole().tobytes(), self._numbers.whole().tolist()
        pieces = map(text.__getitem__, map(slice, offsets, offsets[1:]))
        ids = np.fromiter(map(_decoded, pieces), object, len(self))
        ids.flags.writeable = False
        return ids

    @property
    def is_text(self) -> bool:
        return self._text is not None

    def __len__(self) -> int:
        return len(self._numbers) - self.is_text

    def __getitem__(self, position: int) -> Id:
        if self._text is None:
            return int(self._numbers.span(position, position + 1)[0])
        bounds = self._numbers.span(position, position + 2).tolist()
        return _decoded(self._text.span(*bounds).tobytes())

    def take(self, positions: Array) -> Array:
        if self._text is None:
            return self._numbers.take(positions)
        if "array" in vars(self) or len(positions) * _FEW > len(self):
            return self.array[positions]
        return np.fromiter(map(self.__getitem__, positions.tolist()), object, len(positions))

    def match(self, other: Ids) -> Codes:
        if other.is_text == self.is_text and len(other) * _FEW**2 < len(self):
            return self.match_each(other)
        return super().match(other)


def _decoded(text: bytes) -> str:
    return text.decode("utf-8", "surrogatepass")


def append_rows(draft: Draft, name: str, rows: Rows) -> None:
    offsets, columns, values = rows.packed()
    all_offsets = draft.writer(f"{name}.offsets", np.int64)
    all_columns = draft.writer(f"{name}.columns", np.int32)
    all_offsets.append(offsets[1:] + len(all_columns) if len(all_offsets) else offsets)
    all_columns.append(columns)
    draft.writer(f"{name}.values", np.float64).append(values)


class StoredRows:
    def __init__(self, store: Store, name: str, height: int, width: int) -> None:
        self.columns = store.array(f"{name}.columns", np.int32, limit=width)
        size = len(self.columns)
        self.values = store.array(f"{name}.values", np.float64, (size,))
        self.offsets = store.array(f"{name}.offsets", np.int64, (height + 1,), size + 1)

    def select(self, positions: Array | slice) -> Rows:
        if isinstance(positions, slice):
            offsets = self.offsets.span(positions.start, positions.stop + 1)
            return self._between(offsets[:-1], offsets[1:], offsets[:1], offsets[-1:])
        starts, stops = self.offsets.take(positions), self.offsets.take(positions + 1)
        return self._between(starts, stops, starts, stops)

    @cached_property
    def whole(self) -> Rows:
        return self.select(slice(0, len(self.offsets) - 1))

    @property
    def unchecked(self) -> Rows:
        """All rows, of which only those that `select` has given may be read."""
        arrays = self.offsets, self.columns, self.values
        return Rows.from_offsets(*(array.unchecked for array in arrays))

    def release(self) -> None:
        self.columns.release()
        self.values.release()

    def _between(self, starts: Integers, stops: Integers, *spans: Integers) -> Rows:
        if (starts > stops).any():
            raise self.offsets.damaged("its offsets do not ascend")
        self.columns.check(*spans)
        self.values.check(*spans)
        return Rows(starts, stops, self.columns.unchecked, self.values.unchecked)


def put_histories(draft: Draft, data: Interactions) -> None:
    """All of the data but its users' ids."""
    put_ids(draft, "items", data.item_index)
    for name in ("offsets", "item_codes", "by_popularity", *_OPTIONAL_COLUMNS):
        if (column := getattr(data, name)) is not None:
            draft.put(f"histories.{name}", column)
    append_rows(draft, "weights", data.weights)


class StoredInteractions(Interactions):
    """Serving reads only the weights of the users that it meets; the rest is read on demand."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self.user_index = StoredIds(store, "users", "user")
        self.item_index = StoredIds(store, "items", "item")
        self._weights = StoredRows(store, "weights", len(self.user_index), len(self.item_index))
        self.fingerprint = store.content["histories"]

    def __reduce__(self) -> tuple[Any, ...]:
        columns = self.item_index, self.item_codes, self.ratings, self.times, self.counts
        return Interactions.from_codes, (self.user_index, self.user_codes, *columns)

    def __len__(self) -> int:
        return len(self._store.arrays["histories.item_codes"])

    def __getattr__(self, name: str) -> Any:
        if name not in ("offsets", "item_codes", *_OPTIONAL_COLUMNS):
            raise AttributeError(name)
        vars(self)[name] = self._column(name)
        return vars(self)[name]

    @cached_property
    def weights(self) -> Rows:
        return self._weights.whole

    @cached_property
    def by_popularity(self) -> Codes:
        width = len(self.item_index)
        return self._store.array("histories.by_popularity", np.int32, limit=width).whole()

    def weights_of(self, positions: Array) -> Rows:
        return self._weights.select(positions)

    def weights_named_by(self, neighbors: Rows) -> Rows:
        self._weights.select(neighbors.packed()[1])
        return self._weights.unchecked

    def _column(self, name: str) -> Array | None:
        store, size, key = self._store, len(self), f"histories.{name}"
        if name == "offsets":
            return _checked_offsets(store, key, len(self.user_index), size)
        if name == "item_codes":
            return store.array(key, np.int32, (size,), len(self.item_index)).whole()
        if key not in store:
            return None
        if name == "rating_codes":
            levels = store.array("histories.rating_levels")
            return store.array(key, np.int32, (size,), len(levels)).whole()
        dtype = None if name == "times" else np.float64
        return store.array(key, dtype, None if name == "rating_levels" else (size,)).whole()


def put_features(draft: Draft, name: str, features: ItemFeatures) -> None:
    put_ids(draft, f"{name}.items", features.item_index)
    put_ids(draft, f"{name}.ids", features.feature_index)
    draft.put(f"{name}.offsets", features.offsets)
    draft.put(f"{name}.codes", features.feature_codes)


def stored_features(store: Store, name: str) -> ItemFeatures:
    items = StoredIds(store, f"{name}.items", "item")
    features = StoredIds(store, f"{name}.ids", "feature")
    codes = store.array(f"{name}.codes", np.int32, limit=len(features)).whole()
    offsets = _checked_offsets(store, f"{name}.offsets", len(items), len(codes))
    return ItemFeatures.from_codes(items, owners(offsets), features, codes)


def _checked_offsets(store: Store, name: str, segments: int, size: int) -> Integers:
    array = store.array(name, np.int64, (segments + 1,), size + 1)
    offsets = array.whole()
    if offsets[0] or offsets[-1] != size or (np.diff(offsets) < 0).any():
        raise array.damaged("its offsets do not ascend")
    return offsets
