"""Why an item has its score."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from lcsrec._core.checks import whole_number
from lcsrec._core.display import Display, Titles, named
from lcsrec._core.formats import printable
from lcsrec._types import Array, Floats, Id
from lcsrec.data.interactions import Interactions
from lcsrec.similarity.alignment import Alignment
from lcsrec.similarity.blend import Blend
from lcsrec.similarity.lcs import LCSSimilarity

_MOST_SHOWN = 8  # of a shared subsequence


class Terms(NamedTuple):
    """The neighbours' positions, weights and values, in the order in which they are summed."""

    neighbors: Array
    weights: Floats
    values: Floats


class _Compared(NamedTuple):
    similarity: LCSSimilarity
    data: Interactions
    subject: Id


@dataclass(frozen=True)
class Contribution:
    """One term of a score: `amount` is `weight` × `value`.

    `weight` is the neighbour's similarity or learned weight, and `value` its rating as the model
    counts it.
    """

    neighbor: Id
    weight: float
    value: float
    amount: float
    _compared: _Compared = field(repr=False, compare=False)

    @cached_property
    def alignment(self) -> Alignment:
        """The subsequence that the neighbour shares; for a similarity without one, the items."""
        similarity, data, subject = self._compared
        return similarity.align(data, subject, self.neighbor)

    @property
    def shared(self) -> list[Id | float | None]:
        return self.alignment.shared


@dataclass(frozen=True)
class Explanation:
    """An item's score for a user, and the contributions that sum to it, largest first."""

    user: Id
    item: Id
    score: float
    contributions: list[Contribution] = field(repr=False)
    already_seen: bool
    of_items: bool = False  # the neighbours are the user's own items, and share users

    @property
    def shares_items(self) -> bool:
        """Whether the shared subsequences are of items, and not of features, ratings or users."""
        symbols = [part._compared.similarity.symbols for part in self.contributions[:1]]
        return symbols == ["item"] and not self.of_items

    def __str__(self) -> str:
        return self.to_text()

    def to_text(self, n: int = 5, titles: Titles = None) -> str:
        """The n largest contributions, and the sum of the rest. `titles` names items."""
        lines = [self._headline(titles)]
        for part in self.contributions[: whole_number("n", n)]:
            neighbor, shared = self._described(part, titles)
            factors = f"{part.weight:.4g} × {part.value:.4g}"
            lines += [
                f"  {part.amount:+.4g} from {neighbor}: weight {factors}",
                f"      shares {shared}",
            ]
        if note := self._note(n):
            lines.append(f"  {note}")
        return "\n".join(map(printable, lines))

    def show(self, titles: Titles = None, n: int = 5) -> Display:
        """The same as a small table."""
        rows = []
        for part in self.contributions[: whole_number("n", n)]:
            neighbor, shared = self._described(part, titles)
            rows.append([f"{part.amount:+.4g}", neighbor, part.weight, part.value, shared])
        header = ["adds", "from", "weight", "rating", "shares"]
        return Display(self._headline(titles), header, rows, note=self._note(n))

    def _repr_html_(self) -> str:
        return self.show()._repr_html_()

    def _headline(self, titles: Titles) -> str:
        headline = f"{item_name(self.item, titles)} scores {self.score:.4g} for user {self.user}"
        return f"{headline}, who already has it" if self.already_seen else headline

    def _described(self, part: Contribution, titles: Titles) -> tuple[str, str]:
        """The neighbour, and what it shares."""
        neighbor = item_name(part.neighbor, titles) if self.of_items else f"user {part.neighbor}"
        shown = listed(part.shared[:_MOST_SHOWN], titles if self.shares_items else None)
        more = "; ..." if len(part.shared) > _MOST_SHOWN else ""
        return neighbor, f"{len(part.shared):,}: {shown}{more}"

    def _note(self, n: int) -> str:
        if not self.contributions:
            return "no neighbour has it, so it can be listed only as a popular filler"
        rest = self.contributions[n:]
        return f"{sum(part.amount for part in rest):+.4g} from {len(rest):,} more" if rest else ""


def item_name(item: Id, titles: Titles) -> str:
    return (titles or {}).get(item, f"item {item}")


def listed(items: Iterable[object], titles: Titles) -> str:
    return "; ".join(str(named(item, titles)) for item in items)


def explain(
    data: Interactions, similarity: object, user: Id, item: Id, terms: Terms, of_items: bool = False
) -> Explanation:
    position, column = data.user_vocabulary.position(user), data.item_vocabulary.position(item)
    user, item = data.user_vocabulary[position], data.item_vocabulary[column]
    compared = _Compared(_aligner(similarity), data, user)
    if of_items:
        compared = compared._replace(data=data.transposed(), subject=item)
    neighbors = compared.data.user_vocabulary.take(terms.neighbors).tolist()
    contributions = [
        Contribution(neighbor, weight, value, weight * value, compared)
        for neighbor, weight, value in zip(
            neighbors, terms.weights.tolist(), terms.values.tolist(), strict=True
        )
    ]
    # Added one by one, as the kernel does.
    score = float(np.cumsum([0, *(part.amount for part in contributions)])[-1])
    contributions.sort(key=lambda part: -part.amount)
    is_seen = column in data.weights.select(np.array([position])).packed().columns
    return Explanation(user, item, score, contributions, is_seen, of_items)


def _aligner(similarity: object) -> LCSSimilarity:
    """The LCS that shows best what a similarity compares."""
    if isinstance(similarity, Blend):
        weights = [weight for _, weight, _ in similarity.parts]
        similarity, _, _ = similarity.parts[weights.index(max(weights))]
    return similarity if isinstance(similarity, LCSSimilarity) else LCSSimilarity()
