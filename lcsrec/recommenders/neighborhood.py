"""What the user and the item kNN share: their settings, and neighbours found or given."""

from dataclasses import dataclass, field
from typing import Any

from lcsrec._checks import finite_number, whole_number
from lcsrec.data.draft import Draft
from lcsrec.data.interactions import Interactions
from lcsrec.data.settings import to_json
from lcsrec.recommenders.base import Recommender
from lcsrec.similarity.lcs import LCSSimilarity
from lcsrec.similarity.neighbors import Neighbors
from lcsrec.similarity.protocol import Similarity


@dataclass(eq=False)
class NeighborModel(Recommender):
    similarity: Similarity | Neighbors = field(default_factory=LCSSimilarity)
    k: int = 100
    q: float = field(default=1, kw_only=True)

    def __post_init__(self) -> None:
        super().__post_init__()
        if not isinstance(self.similarity, Neighbors | Similarity):
            raise TypeError(
                "similarity must be Neighbors or have a method neighbors(data, k, n_jobs), not "
                f"{self.similarity!r}"
            )
        whole_number("k", self.k)
        finite_number("q", self.q, 0)

    @property
    def neighbors(self) -> Neighbors:
        """The neighbours of the fitted model."""
        self._require_fit()
        return self._neighbors

    @property
    def _measure(self) -> Any:
        """The similarity, or that behind the given neighbours if it is known."""
        given = self.similarity
        return given.origin.similarity if isinstance(given, Neighbors) else given

    def _find(self, data: Interactions, k: int) -> Neighbors:
        neighbors = self.similarity
        if not isinstance(neighbors, Neighbors):
            neighbors = neighbors.neighbors(data, k, self.n_jobs)
        return neighbors.aligned_to(data.user_index)

    def _fit(self, data: Interactions) -> None:
        self._neighbors = self._find(data, self.k)

    def _put(self, draft: Draft) -> dict[str, Any]:
        # The similarity is recorded once, with the neighbours.
        settings = to_json(self, lambda features: None)
        settings.pop("similarity", None)
        return {"model": settings}
