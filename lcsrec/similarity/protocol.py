"""What a recommender needs from a similarity."""

from typing import Protocol, runtime_checkable

from lcsrec._types import Floats
from lcsrec.data.interactions import Interactions
from lcsrec.similarity.neighbors import Neighbors


@runtime_checkable
class Similarity(Protocol):
    """Anything that can find each user's neighbours. `Neighbors.from_matrix` helps to write one."""

    def neighbors(self, data: Interactions, k: int, n_jobs: int | None) -> Neighbors: ...


class Search(Protocol):
    def nearest(self, histories: Interactions, k: int, n_jobs: int | None) -> Neighbors:
        """The neighbours of new histories among the users that the search was made for."""

    def matrix(self, histories: Interactions, n_jobs: int | None) -> Floats:
        """The similarity of each new history with each of those users."""


@runtime_checkable
class Searchable(Protocol):
    """A similarity that also serves histories from outside the training data."""

    def search(self, data: Interactions) -> Search: ...
