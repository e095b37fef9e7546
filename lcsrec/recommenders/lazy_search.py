"""The index for new histories, which a model builds only when one arrives."""

import threading
from typing import Any

from lcsrec._core.errors import InputError
from lcsrec.data.interactions import Interactions
from lcsrec.similarity.base import Search, require


class LazySearch:
    def __init__(self, similarity: object, data: Interactions) -> None:
        self._similarity, self._data = similarity, data
        self._search: Search | None = None
        self._lock = threading.Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        return LazySearch, (self._similarity, self._data)  # quicker to rebuild than to ship

    def get(self) -> Search:
        if self._similarity is None:
            raise InputError(
                "a new history needs the similarity, and these neighbours do not record theirs; "
                "keep them in a store, and not in a table"
            )
        if self._search is None:
            similarity = require(self._similarity, "search", "a new history")
            with self._lock:
                self._search = self._search or similarity.search(self._data)
        return self._search
