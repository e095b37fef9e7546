"""The contract of a similarity, and all that follows from its one method."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from functools import partial
from typing import Protocol, cast

import numpy as np
from numpy.typing import ArrayLike

from lcsrec._core.checks import whole_number
from lcsrec._core.errors import InputError, InputTypeError
from lcsrec._core.rows import SparseRows
from lcsrec._core.settings import Settings, Unsaved
from lcsrec._core.topk import dense_matrix, dense_top
from lcsrec._types import Codes, Floats, Id
from lcsrec.data.interactions import Interactions, check_interactions
from lcsrec.ranking.neighbors import Neighbors
from lcsrec.ranking.provenance import Provenance

Comparer = Callable[[Interactions], ArrayLike]
Asking = Interactions | Codes | None
"""New histories, the positions of some users of the data, or None for all of its users."""


class Similarity(Settings):
    """Compares users. A subclass writes `comparer`, and then works in every model.

    Examples
    --------
    >>> class Overlap(Similarity):
    ...     def comparer(self, data):
    ...         def sets(some):
    ...             return [set(some.history(user).items) for user in some.user_ids]
    ...
    ...         known = sets(data)
    ...         return lambda histories: [[len(x & y) for y in known] for x in sets(histories)]
    >>> list(Overlap().neighbors(Interactions([1, 1, 2], [5, 6, 6]))[1])
    [(2, 1.0)]
    """

    def comparer(self, data: Interactions) -> Comparer:
        """A function from some histories to a matrix of their similarities with `data`'s users.

        Rows and columns follow the `user_ids`. The function may run on several threads at once.
        """
        raise InputTypeError(f"{type(self).__name__} lacks the method comparer(data)")

    @property
    def is_bounded(self) -> bool | None:
        """Whether no similarity exceeds 1; None if that is not known."""
        return None

    @property
    def uses_item_features(self) -> bool:
        return False

    def matrix(
        self,
        data: Interactions,
        n_jobs: int | None = -1,
        *,
        users: Iterable[Id] | None = None,
        progress: bool = False,
    ) -> Floats:
        """All similarities, in the order of `data.user_ids`; or the rows of `users`, as listed."""
        search = self._search(check_interactions(data))
        rows = None if users is None else data.user_vocabulary.positions(users)
        return search._matrix(rows, n_jobs, progress)

    def neighbors(
        self,
        data: Interactions,
        k: int = 100,
        n_jobs: int | None = -1,
        *,
        users: Iterable[Id] | None = None,
        progress: bool = False,
    ) -> Neighbors:
        """The k most similar other users of every user, or of `users`. Memory is O(users × k)."""
        k, everyone = whole_number("k", k), check_interactions(data).user_vocabulary
        chosen, rows = (None, None) if users is None else everyone.subset(users)
        found = self._search(data)._top(rows, k, n_jobs, progress)
        return Neighbors(chosen, everyone, found, Provenance(self, data, k, None, self.is_bounded))

    def search(self, data: Interactions) -> Search:
        """`data` made ready, so that `nearest` finds the neighbours of new histories in it."""
        return self._search(check_interactions(data))

    def _search(self, data: Interactions) -> Search:
        return _ByComparer(self, data)


class Search(ABC):
    """A similarity made ready for one data set."""

    def __init__(self, similarity: Similarity, data: Interactions) -> None:
        self.similarity, self.data = similarity, data

    def matrix(self, histories: Interactions, n_jobs: int | None = -1) -> Floats:
        """The similarity of each new history with each user."""
        return self._matrix(check_interactions(histories), n_jobs, False)

    def nearest(self, histories: Interactions, k: int = 100, n_jobs: int | None = -1) -> Neighbors:
        """The k users most similar to each new history."""
        k, similarity = whole_number("k", k), self.similarity
        found = self._top(check_interactions(histories), k, n_jobs, False)
        provenance = Provenance(similarity, self.data, k, None, similarity.is_bounded)
        return Neighbors(histories.user_vocabulary, self.data.user_vocabulary, found, provenance)

    @abstractmethod
    def _matrix(self, asking: Asking, n_jobs: int | None, progress: bool) -> Floats: ...

    @abstractmethod
    def _top(self, asking: Asking, k: int, n_jobs: int | None, progress: bool) -> SparseRows: ...


class RowByRow(Search):
    """Computes a few whole rows at a time, on each thread."""

    @abstractmethod
    def _rows(self, asking: Interactions | Codes) -> Floats: ...

    def _matrix(self, asking: Asking, n_jobs: int | None, progress: bool) -> Floats:
        asking, shape = self._resolve(asking)
        return dense_matrix(partial(self._block, asking), shape, n_jobs, progress)

    def _top(self, asking: Asking, k: int, n_jobs: int | None, progress: bool) -> SparseRows:
        asking, shape = self._resolve(asking)
        own = None if isinstance(asking, Interactions) else asking
        return dense_top(partial(self._block, asking), own, shape, k, n_jobs, progress)

    def _resolve(self, asking: Asking) -> tuple[Interactions | Codes, tuple[int, int]]:
        users = len(self.data.user_vocabulary)
        asking = np.arange(users, dtype=np.int32) if asking is None else asking
        height = len(asking.user_vocabulary if isinstance(asking, Interactions) else asking)
        return asking, (height, users)

    def _block(self, asking: Interactions | Codes, rows: slice) -> Floats:
        if isinstance(asking, Interactions):
            return self._rows(asking.of_users(np.arange(rows.start, rows.stop)))
        return self._rows(asking[rows])


class _ByComparer(RowByRow):
    def __init__(self, similarity: Similarity, data: Interactions) -> None:
        super().__init__(similarity, data)
        self._compare = similarity.comparer(data)

    def _rows(self, asking: Interactions | Codes) -> Floats:
        if not isinstance(asking, Interactions):
            distinct, places = np.unique_inverse(asking)
            rows = self._rows(self.data.of_users(distinct))
            return rows if np.array_equal(distinct, asking) else rows[places]
        rows = np.asarray(self._compare(asking), np.float64)
        shape = len(asking.user_vocabulary), len(self.data.user_vocabulary)
        if rows.shape != shape or not np.isfinite(rows).all():
            raise InputError(
                f"{self.similarity!r} must give finite similarities of shape {shape}, and gave "
                f"{np.count_nonzero(np.isfinite(rows)):,} finite ones of shape {rows.shape}"
            )
        return rows


class FindsNeighbors(Protocol):
    """The part of a `Similarity` that is enough for the kNN models to serve known users."""

    def neighbors(self, data: Interactions, k: int, n_jobs: int | None) -> Neighbors: ...


def is_complete(similarity: object) -> bool:
    """Whether it has the whole contract, and not just some methods of the same names."""
    return isinstance(similarity, Similarity) and type(similarity).comparer != Similarity.comparer


def require(similarity: object, method: str, purpose: str) -> Similarity:
    """The similarity, if it has one method of the contract. No other may be called."""
    if isinstance(similarity, Unsaved):
        similarity()
    own = getattr(type(similarity), method, None)
    if not is_complete(similarity) and own in (None, getattr(Similarity, method)):
        raise InputTypeError(
            f"{purpose} needs a similarity with the method {method}, which "
            f"{type(similarity).__name__} lacks; subclass lcsrec.Similarity and write "
            "comparer(data), which gives it every method"
        )
    return cast(Similarity, similarity)
