"""Why an item has its score."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from lcsrec._checks import whole_number
from lcsrec._types import Array, Floats, Id
from lcsrec.data.interactions import Interactions
from lcsrec.similarity.alignment import Alignment
from lcsrec.similarity.dense import Blend
from lcsrec.similarity.lcs import LCSSimilarity

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")  # in a title, a terminal would obey them
_MOST_SHOWN = 8  # of a shared subsequence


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
    _compared: tuple[LCSSimilarity, Interactions, Id] = field(repr=False, compare=False)

    @cached_property
    def alignment(self) -> Alignment:
        """The subsequence that the neighbour shares; for a similarity without one, the items."""
        similarity, data, subject = self._compared
        return similarity.align(data, subject, self.neighbor)

    @property
    def shared(self) -> list[Any]:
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
        symbols = [part._compared[0].symbols for part in self.contributions[:1]]
        return symbols == ["item"] and not self.of_items

    def __str__(self) -> str:
        return self.to_text()

    def to_text(self, n: int = 5, titles: Mapping[Id, str] | None = None) -> str:
        """The n largest contributions, and the sum of the rest. `titles` names items."""
        names = titles or {}
        item = names.get(self.item, f"item {self.item}")
        lines = [f"{item} scores {self.score:.4g} for user {self.user}"]
        lines[0] += ", who already has it" * self.already_seen
        for part in self.contributions[: whole_number("n", n)]:
            shared, neighbor = part.shared, f"user {part.neighbor}"
            if self.of_items:
                neighbor = names.get(part.neighbor, f"item {part.neighbor}")
            elif self.shares_items:
                shared = [names.get(key, key) for key in shared]
            shown = "; ".join(map(str, shared[:_MOST_SHOWN])) + "; ..." * (
                len(shared) > _MOST_SHOWN
            )
            factors = f"{part.weight:.4g} × {part.value:.4g}"
            lines += [
                f"  {part.amount:+.4g} from {neighbor}: weight {factors}",
                f"      shares {len(shared):,}: {shown}",
            ]
        if rest := self.contributions[n:]:
            lines.append(f"  {sum(part.amount for part in rest):+.4g} from {len(rest):,} more")
        if not self.contributions:
            lines.append("  no neighbour has it, so it can be listed only as a popular filler")
        return "\n".join(_CONTROL.sub(" ", line) for line in lines)


def explanation(
    data: Interactions,
    similarity: Any,
    user: Id,
    item: Id,
    terms: tuple[Array, Floats, Floats],
    compared: Interactions | None = None,
) -> Explanation:
    """From the neighbours' positions, weights and values, in the order in which they are summed.

    `compared` is the transposed data, where the neighbours are items.
    """
    position, column = data.user_index.position(user), data.item_index.position(item)
    user, item = data.user_index[position], data.item_index[column]
    aligning = (
        _aligner(similarity),
        data if compared is None else compared,
        user if compared is None else item,
    )
    positions, weights, values = terms
    amounts = weights * values
    columns = aligning[1].user_index.take(positions), weights, values, amounts
    order = np.argsort(-amounts, kind="stable")
    rows = zip(*(column[order].tolist() for column in columns), strict=True)
    return Explanation(
        user,
        item,
        float(np.cumsum(amounts)[-1]) if len(amounts) else 0.0,
        [Contribution(row[0], row[1], row[2], row[3], aligning) for row in rows],
        bool(column in data.weights_of(np.array([position])).packed()[1]),
        compared is not None,
    )


def _aligner(similarity: Any) -> LCSSimilarity:
    if isinstance(similarity, Blend):
        similarity = max(similarity.parts, key=lambda part: part[1])[0]
    return similarity if isinstance(similarity, LCSSimilarity) else LCSSimilarity()
