"""What items have: directors, genres, tags."""

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from lcsrec._kernels import _arrays
from lcsrec._types import Array, Codes, Id
from lcsrec.data.columns import Column
from lcsrec.data.frames import feature_columns, sparse_entries
from lcsrec.data.ids import Coded, Ids, encode_ids
from lcsrec.data.rows import Rows

if TYPE_CHECKING:
    from scipy.sparse import csr_array


class ItemFeatures:
    """The features of items, from one entry for each item-feature pair. Repeats count once.

    Examples
    --------
    >>> genres = ItemFeatures([1, 1, 2], ["Drama", "Crime", "Drama"])
    >>> genres[1].tolist()
    ['Crime', 'Drama']
    """

    def __init__(self, items: ArrayLike | Coded, features: ArrayLike | Coded) -> None:
        self._fill(*encode_ids(items, "item"), *encode_ids(features, "feature"))

    def _fill(self, item_index: Ids, items: Codes, feature_index: Ids, features: Codes) -> None:
        if len(items) != len(features):
            raise ValueError(f"items has {len(items):,} entries but features has {len(features):,}")
        self.item_index, self.feature_index = item_index, feature_index
        width = max(1, len(feature_index))
        pairs = _arrays.factorize(items.astype(np.int64) * width + features)[0]
        self.offsets = np.searchsorted(pairs, np.arange(len(item_index) + 1) * width)
        self.feature_codes = (pairs % width).astype(np.int32)

    @classmethod
    def from_frame(
        cls, frame: Any, *, item: Column = None, feature: Column = None
    ) -> "ItemFeatures":
        """From a pandas, Polars or Arrow frame. A cell may be a list, or join features by "|"."""
        return cls(*feature_columns(frame, {"item": item, "feature": feature}))

    @classmethod
    def from_sparse(
        cls, matrix: Any, *, item_ids: ArrayLike | None = None, feature_ids: ArrayLike | None = None
    ) -> "ItemFeatures":
        """From the non-zero entries of a SciPy sparse matrix of items by features."""
        return cls.from_codes(
            *sparse_entries(matrix, item_ids, feature_ids, "item", "feature", None)[0]
        )

    @classmethod
    def from_codes(
        cls, item_index: Ids, items: Codes, feature_index: Ids, features: Codes
    ) -> "ItemFeatures":
        """From positions in given vocabularies."""
        made = cls.__new__(cls)
        made._fill(item_index, items, feature_index, features)
        return made

    @classmethod
    def from_function(cls, extend: Callable[[Any], Iterable[Id]], items: Ids) -> "ItemFeatures":
        """From a function that gives the features of an item."""
        lists = []
        for item in items.array.tolist():
            features = extend(item)
            if isinstance(features, str) or not isinstance(features, Iterable):
                raise TypeError(
                    f"the extend function must return a list of ids, but gave {features!r} for "
                    f"item {item!r}"
                )
            lists.append(list(features))
        sizes = list(map(len, lists))
        return cls(np.repeat(items.array, sizes), [id_ for ids in lists for id_ in ids])

    @property
    def item_ids(self) -> Array:
        return self.item_index.array

    @property
    def feature_ids(self) -> Array:
        return self.feature_index.array

    def __len__(self) -> int:
        return len(self.feature_codes)

    def __repr__(self) -> str:
        return (
            f"<ItemFeatures: {len(self):,} pairs, {len(self.item_index):,} items, "
            f"{len(self.feature_index):,} features>"
        )

    def __getitem__(self, item: Id) -> Array:
        position = self.item_index.position(item)
        codes = self.feature_codes[self.offsets[position] : self.offsets[position + 1]]
        return self.feature_index.take(codes)

    def rows_for(self, items: Ids, *, allow_none: bool = False) -> Rows:
        """The features of each of `items`; an item that is not listed here has none."""
        found = self.item_index.match(items)
        starts = self.offsets[found] * (found >= 0)
        stops = self.offsets[found + 1] * (found >= 0)
        if len(items) and not allow_none and not (stops > starts).any():
            example = f"are for items such as {self.item_index[0]!r}" if len(self) else "are empty"
            raise ValueError(
                f"the features match no item: they {example}, and the data has items such as "
                f"{items[0]!r}"
            )
        return Rows(starts, stops, self.feature_codes, np.ones(len(self)))

    def to_scipy(self, items: Ids | None = None) -> "csr_array[np.float64]":
        """Ones in a matrix of items by features."""
        rows = self.rows_for(self.item_index if items is None else items)
        return rows.to_scipy(len(self.feature_index))
