"""What the user and the item kNN share: their settings, and neighbours found or given."""

from dataclasses import dataclass, field, replace
from typing import ClassVar

import numpy as np

from lcsrec._core.checks import finite_number, limit
from lcsrec._core.errors import InputError
from lcsrec._core.rows import SparseRows
from lcsrec._core.settings import Unsaved
from lcsrec._types import Array
from lcsrec.data.interactions import Interactions
from lcsrec.ranking.neighbors import Neighbors, aligned, lists_of
from lcsrec.ranking.provenance import spaced
from lcsrec.recommenders.base import Recommender
from lcsrec.similarity.base import FindsNeighbors, Similarity, is_complete, require
from lcsrec.similarity.lcs import LCSSimilarity

_LEAST_LIKENESS = 0.5  # of a later state of some data; other data has about its own density


@dataclass(eq=False)
class NeighborModel(Recommender):
    """A model whose state is the neighbours of each user, or of each item."""

    similarity: Similarity | FindsNeighbors | Neighbors = field(default_factory=LCSSimilarity)
    k: int | None = 100
    q: float = field(default=1, kw_only=True)

    score_floor = 0
    _scores_with_blas = False
    _state_name: ClassVar[str]

    def __post_init__(self) -> None:
        super().__post_init__()
        if not isinstance(self.similarity, Neighbors | Unsaved):
            require(self.similarity, "neighbors", type(self).__name__)
        limit("k", self.k)
        finite_number("q", self.q, 0)

    @property
    def neighbors(self) -> Neighbors:
        """The neighbours of the fitted model."""
        neighbors: Neighbors = self.state[self._state_name]
        return neighbors

    @property
    def _similarity(self) -> object:
        """The similarity, or that behind the given neighbours if it is known."""
        given = self.similarity
        return given.provenance.similarity if isinstance(given, Neighbors) else given

    def _find(self, data: Interactions, k: int | None, progress: bool = False) -> Neighbors:
        if isinstance(self.similarity, Neighbors):
            return _adopted(self.similarity, data)
        similarity = require(self.similarity, "neighbors", "fitting")
        depth = len(data.user_vocabulary) if k is None else k
        if is_complete(similarity):
            found = similarity.neighbors(data, depth, self.n_jobs, progress=progress)
        else:
            found = aligned(similarity.neighbors(data, depth, self.n_jobs), data.user_vocabulary)
        found.provenance = replace(found.provenance, similarity=similarity, k=k)
        return found

    def _weights(self, positions: Array) -> SparseRows:
        """The first k neighbours of each, and what they weigh."""
        return lists_of(self.neighbors, positions).head(limit("k", self.k)).power(self.q)


def _adopted(given: Neighbors, data: Interactions) -> Neighbors:
    """Precomputed neighbours over the users of `data`, if that is their data or a later state."""
    candidates, provenance = given.encoded.columns, given.provenance
    if provenance.is_from(data):
        return aligned(given, data.user_vocabulary)
    users, items = data.user_vocabulary, data.item_vocabulary
    is_other_axis = len(users) != len(candidates) == len(items)
    if provenance.data is None and is_other_axis and (items.match(candidates) >= 0).all():
        raise InputError(f"these are the neighbours of {items.role}s, not of {users.role}s")
    neighbors = aligned(given, users)
    likeness = provenance.share_still_in(data, candidates)
    if likeness is None:
        likeness = _similarity_kept(neighbors, data)
    if likeness < _LEAST_LIKENESS:
        raise InputError(
            f"the neighbours were not computed from these {users.role}s' histories, nor from an "
            "earlier state of them; compute them from "
            + ("this data" if users.role == "user" else "data.transposed()")
        )
    neighbors.provenance = provenance.moved_to(data)
    return neighbors


def _similarity_kept(neighbors: Neighbors, data: Interactions) -> float:
    """For a store without a sketch: how much of their similarity some nearest pairs have now."""
    similarity, users = neighbors.provenance.similarity, neighbors.encoded.users
    if not isinstance(similarity, Similarity) or not is_complete(similarity):
        return 1
    sample = spaced(len(users))
    nearest = neighbors.encoded.rows.select(sample).head(1)
    _, others, then = nearest.packed()
    own = data.user_vocabulary.match(users.only(sample[nearest.sizes > 0]))
    few, (rows, columns) = np.unique_inverse([own, others])
    try:
        now = similarity.search(data.of_users(few)).matrix(data.of_users(few), 1)[rows, columns]
    except InputError:  # it needs a column or a function that is not at hand
        return 1
    return float(np.median(now / then)) if len(then) else 1
