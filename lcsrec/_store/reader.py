"""Opening a store."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy.typing import DTypeLike

from lcsrec._core.vocabulary import Vocabulary
from lcsrec._store.manifest import MANIFEST, damaged, partial_folder, read_listing
from lcsrec._store.mapped import File, MappedArray, MappedRows, MappedText, map_file
from lcsrec._types import FilePath


def is_store(path: FilePath) -> bool:
    """Whether a store is there, or one that a job has yet to finish."""
    path = Path(path)
    return (path / MANIFEST).exists() or (not path.exists() and partial_folder(path).exists())


class Store:
    """An open store. All files are mapped at once, so it outlives its own replacement."""

    def __init__(self, path: FilePath) -> None:
        self.path = Path(path)
        while True:
            listing = read_listing(self.path)
            self.version, self.manifest, self.generation, self._entries = listing
            self._files = {name: File(self.path, self.generation, name) for name in self}
            try:
                self._maps = {
                    name: map_file(self._files[name], self._entries[name]) for name in self
                }
                return
            except (FileNotFoundError, PermissionError) as error:  # Windows, for one being removed
                if read_listing(self.path) != listing:  # a writer has just replaced the store
                    continue
                if isinstance(error, PermissionError):
                    raise
                raise damaged(self.path, f"{Path(error.filename).name} is missing") from None

    def __iter__(self) -> Iterator[str]:
        return iter(self._entries)

    def __contains__(self, name: str) -> bool:
        return name in self._entries

    def array(
        self,
        name: str,
        dtype: DTypeLike | None = None,
        shape: tuple[int, ...] | None = None,
        *,
        limit: int | None = None,
        ascending: bool = False,
    ) -> MappedArray:
        """An array, which must be as described here."""
        if name not in self:
            raise damaged(self.path, f"it has no array {name!r}")
        entry = self._entries[name]
        array = MappedArray(self._files[name], self._maps[name], entry, limit, ascending)
        if (dtype and array.dtype != dtype) or shape not in (None, array.shape):
            raise array.damaged("its type or size does not fit the other arrays")
        return array

    def offsets(self, name: str, segments: int, entries: int) -> MappedArray:
        return self.array(name, np.int64, (segments + 1,), limit=entries + 1, ascending=True)

    def has_ids(self, name: str) -> bool:
        return name in self or f"{name}.text" in self

    def ids(self, name: str, role: str) -> Vocabulary:
        if name in self:
            return Vocabulary(self.array(name), role)
        offsets, text = (
            self.array(f"{name}.offsets", np.int64),
            self.array(f"{name}.text", np.uint8),
        )
        return Vocabulary(MappedText(offsets, text), role)

    def rows(self, name: str, shape: tuple[int, int], head: int | None = None) -> MappedRows:
        """Sparse rows, each cut at `head` entries."""
        height, width = shape
        columns = self.array(f"{name}.columns", np.int32, limit=width)
        values = self.array(f"{name}.values", np.float64, (len(columns),))
        offsets = self.offsets(f"{name}.offsets", height, len(columns))
        return MappedRows(offsets, columns, values, head)
