"""What items have: directors, genres, tags."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from lcsrec._core.display import columns_shown
from lcsrec._core.errors import InputError, InputTypeError
from lcsrec._core.ids import Coded
from lcsrec._core.rows import SparseRows
from lcsrec._core.vocabulary import Vocabulary, encode_ids
from lcsrec._kernels import _arrays
from lcsrec._tables.options import Options
from lcsrec._tables.roles import Column
from lcsrec._types import Array, Codes, Id, Sparse
from lcsrec.data.source import Source, read_columns
from lcsrec.data.sparse import sparse_entries


class ItemFeatures:
    """The features of items, from one entry for each item-feature pair. Repeats count once.

    Examples
    --------
    >>> genres = ItemFeatures([1, 1, 2], ["Drama", "Crime", "Drama"])
    >>> genres[1].tolist()
    ['Crime', 'Drama']
    """

    source: Source | None = None
    """How the features were read, if they came from a file or a frame."""

    def __init__(self, items: ArrayLike | Coded, features: ArrayLike | Coded) -> None:
        self._fill(*encode_ids(items, "item"), *encode_ids(features, "feature"))

    def _fill(
        self,
        item_vocabulary: Vocabulary,
        items: Codes,
        feature_vocabulary: Vocabulary,
        features: Codes,
    ) -> None:
        if len(items) != len(features):
            raise InputError(f"items has {len(items):,} entries but features has {len(features):,}")
        self.item_vocabulary, self.feature_vocabulary = item_vocabulary, feature_vocabulary
        width = max(1, len(feature_vocabulary))
        pairs = _arrays.factorize(items.astype(np.int64) * width + features)[0]
        self.offsets = np.searchsorted(pairs, np.arange(len(item_vocabulary) + 1) * width)
        self.feature_codes = (pairs % width).astype(np.int32)

    @classmethod
    def from_frame(
        cls, frame: Any, *, item: Column = None, feature: Column = None, **options: Any
    ) -> ItemFeatures:
        """From a pandas, Polars or Arrow frame, with the options of `read_features`."""
        n_jobs = options.pop("n_jobs", -1)
        return features_from(frame, {"item": item, "feature": feature}, Options(**options), n_jobs)

    @classmethod
    def from_sparse(
        cls, matrix: Any, *, item_ids: ArrayLike | None = None, feature_ids: ArrayLike | None = None
    ) -> ItemFeatures:
        """From the non-zero entries of a SciPy sparse matrix of items by features."""
        return cls.from_codes(
            *sparse_entries(matrix, item_ids, feature_ids, "item", "feature", None)[0]
        )

    @classmethod
    def from_codes(
        cls,
        item_vocabulary: Vocabulary,
        items: Codes,
        feature_vocabulary: Vocabulary,
        features: Codes,
    ) -> ItemFeatures:
        """From positions in given vocabularies."""
        made = cls.__new__(cls)
        made._fill(item_vocabulary, items, feature_vocabulary, features)
        return made

    @classmethod
    def from_function(
        cls, extend: Callable[[Any], Iterable[Id]], items: Vocabulary
    ) -> ItemFeatures:
        """From a function that gives the features of an item."""
        lists = []
        for item in items.array.tolist():
            features = extend(item)
            if isinstance(features, str) or not isinstance(features, Iterable):
                raise InputTypeError(
                    f"the extend function must return a list of ids, but gave {features!r} for "
                    f"item {item!r}"
                )
            lists.append(list(features))
        sizes = list(map(len, lists))
        return cls(np.repeat(items.array, sizes), [id_ for ids in lists for id_ in ids])

    @property
    def item_ids(self) -> Array:
        return self.item_vocabulary.array

    @property
    def feature_ids(self) -> Array:
        return self.feature_vocabulary.array

    def __len__(self) -> int:
        return len(self.feature_codes)

    def __repr__(self) -> str:
        return (
            f"<ItemFeatures: {len(self):,} pairs, {len(self.item_vocabulary):,} items, "
            f"{len(self.feature_vocabulary):,} features>"
        )

    def _repr_html_(self) -> str:
        items = self.item_vocabulary.take(np.arange(min(10, len(self.item_vocabulary)))).tolist()
        columns = {"item": items, "features": ["; ".join(map(str, self[item])) for item in items]}
        return columns_shown(repr(self)[1:-1], columns, len(self.item_vocabulary))._repr_html_()

    def __getitem__(self, item: Id) -> Array:
        position = self.item_vocabulary.position(item)
        codes = self.feature_codes[self.offsets[position] : self.offsets[position + 1]]
        return self.feature_vocabulary.take(codes)

    def rows_for(self, items: Vocabulary, *, allow_none: bool = False) -> SparseRows:
        """The features of each of `items`; an item that is not listed here has none."""
        found = self.item_vocabulary.match(items)
        starts = np.where(found >= 0, self.offsets[found], 0)
        stops = np.where(found >= 0, self.offsets[found + 1], 0)
        if len(items) and not allow_none and not (stops > starts).any():
            example = (
                f"are for items such as {self.item_vocabulary[0]!r}" if len(self) else "are empty"
            )
            raise InputError(
                f"the features match no item: they {example}, and the data has items such as "
                f"{items[0]!r}"
            )
        return SparseRows(starts, stops, self.feature_codes, np.ones(len(self)))

    def to_scipy(self, items: Vocabulary | None = None) -> Sparse:
        """Ones in a matrix of items by features."""
        rows = self.rows_for(self.item_vocabulary if items is None else items)
        return rows.to_scipy(len(self.feature_vocabulary))


def features_from(
    source: Any, named: dict[str, Column], options: Options, n_jobs: int | None
) -> ItemFeatures:
    columns, how = read_columns(source, named, options, n_jobs)
    features = ItemFeatures(**columns)
    features.source = how
    return features
