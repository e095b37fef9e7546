"""Why the next-item model gives an item its score."""

from dataclasses import dataclass, field

import numpy as np

from lcsrec._core.checks import whole_number
from lcsrec._core.display import Display, Titles
from lcsrec._core.formats import printable
from lcsrec._kernels import _fading
from lcsrec._types import Codes, Floats, Id, Integers
from lcsrec.data.interactions import Interactions
from lcsrec.recommenders.explanations import item_name, listed
from lcsrec.recommenders.sequential.signals import Queries, Shortlister
from lcsrec.similarity.alignment import Alignment

_MOST_VOTES = 20


@dataclass(frozen=True)
class SignalContribution:
    """One term of a score: `amount` is `weight` × `value`.

    `value` is the signal in standard deviations from a typical candidate's, and `weight` is what
    the ranker makes of one such deviation here.
    """

    group: str
    signal: str
    weight: float
    value: float

    @property
    def amount(self) -> float:
        return self.weight * self.value


@dataclass(frozen=True)
class Vote:
    """A part of another user's history that lines up with this one, and holds the item.

    Attributes
    ----------
    neighbor : int or str
    share : float
        Of all the votes that the item got from alignments.
    alignment : Alignment
        The latest items of this history, that part of the neighbour's, and their matches.
    path : list
        The neighbour's items from the nearest match, which is left out, to the item.
    is_forward : bool
        Whether the item followed the matches, or came before them.
    """

    neighbor: Id
    share: float
    alignment: Alignment = field(repr=False)
    path: list[Id]
    is_forward: bool

    @property
    def shared(self) -> list[Id | float | None]:
        return self.alignment.shared


@dataclass(frozen=True)
class NextItemExplanation:
    """An item's score, the contributions that sum to it, and the 20 strongest votes for it.

    `user` is None for a new history.

    Examples
    --------
    >>> from lcsrec import Interactions, NextItem
    >>> data = Interactions([1, 1, 1, 2, 2], list("abcab"), times=[1, 2, 3, 1, 2])
    >>> [vote] = NextItem().fit(data).explain(2, "c").votes
    >>> vote.neighbor, vote.shared, vote.path
    (1, ['a', 'b'], ['c'])
    """

    user: Id | None
    item: Id
    score: float
    contributions: list[SignalContribution] = field(repr=False)
    votes: list[Vote] = field(repr=False)
    already_seen: bool

    @property
    def groups(self) -> dict[str, float]:
        """The contributions summed by group, largest first."""
        sums: dict[str, float] = {}
        for part in self.contributions:
            sums[part.group] = sums.get(part.group, 0) + part.amount
        return dict(sorted(sums.items(), key=lambda pair: -pair[1]))

    def __str__(self) -> str:
        return self.to_text()

    def to_text(self, n: int = 5, titles: Titles = None) -> str:
        """The groups of signals, and the n strongest votes. `titles` names items."""
        lines = [self._headline(titles)]
        lines += [f"  {amount:+6.2f} {group}" for group, amount in self.groups.items()]
        lines.append("Alignments that vote for it:" if self.votes else "No alignment votes for it.")
        for vote in self.votes[: whole_number("n", n)]:
            lines += [
                f"  {vote.share:4.0%} user {vote.neighbor} shares {listed(vote.shared, titles)}",
                f"       {_path_of(vote, titles)}",
            ]
        return "\n".join(map(printable, lines))

    def show(self, titles: Titles = None, n: int = 5) -> Display:
        """The same as a small table."""
        groups = ", ".join(f"{amount:+.2f} {group}" for group, amount in self.groups.items())
        rows = [
            [
                f"{vote.share:.0%}",
                vote.neighbor,
                listed(vote.shared, titles),
                _path_of(vote, titles),
            ]
            for vote in self.votes[: whole_number("n", n)]
        ]
        header = ["of the votes", "user", "shares", ""]
        return Display(f"{self._headline(titles)}\n{groups}", header, rows)

    def _repr_html_(self) -> str:
        return self.show()._repr_html_()

    def _headline(self, titles: Titles) -> str:
        whom = "this history" if self.user is None else f"user {self.user}"
        headline = f"{item_name(self.item, titles)} scores {self.score:.4g} for {whom}"
        if self.already_seen:
            headline += ", which already has it" if self.user is None else ", who already has it"
        return headline


def _path_of(vote: Vote, titles: Titles) -> str:
    return f"{'then had' if vote.is_forward else 'and before had'} {listed(vote.path, titles)}"


def votes_for(
    shortlister: Shortlister, queries: Queries, column: int, data: Interactions, user: Id | None
) -> list[Vote]:
    """The strongest votes for an item, of the one query."""
    index, design = shortlister.index, shortlister.design
    with shortlister.voter() as voter:
        bounds, votes = voter.votes_for(queries, column)
    by_view = votes / np.maximum(votes.sum(axis=0), 1e-30) * design.shares[: votes.shape[1]]
    shares = by_view.reshape(len(votes), 2, _fading.N_VIEWS).sum(axis=2)
    shares /= max(shares.sum(), 1e-30)

    rows = np.arange(queries.starts[0], queries.stops[0])[-design.window :]
    query, steps = queries.items[rows], queries.steps[rows]
    gains = design.recency[steps[-1:] - steps, _fading.BROAD_VIEW] * index.rarity[query]
    fade = design.views[_fading.BROAD_VIEW].fade

    def vote(place: int, is_backward: int) -> Vote:
        start, stop = bounds[place]
        stretch = index.items[start:stop]
        order = np.arange(len(stretch))[:: -1 if is_backward else 1]
        in_query, matches, end = _best_chain(
            query, gains, stretch[order], column, fade, design.reach
        )
        neighbor = data.user_vocabulary[
            int(np.argmax((index.starts < stop) & (start < index.stops)))
        ]
        own, theirs = (data.item_vocabulary.take(part).tolist() for part in (query, stretch))
        alignment = Alignment(
            ("new" if user is None else user, neighbor),
            [(item, None) for item in own],
            [(item, None) for item in theirs],
            in_query,
            order[matches],
        )
        path = [theirs[position] for position in order[matches[-1] + 1 : end + 1]]
        return Vote(neighbor, float(shares[place, is_backward]), alignment, path, not is_backward)

    strongest = np.argsort(-shares, axis=None, kind="stable")[:_MOST_VOTES]
    return [vote(*divmod(int(cell), 2)) for cell in strongest if shares.flat[cell] > 0]


def _best_chain(
    query: Codes, gains: Floats, other: Codes, item: int, fade: float, reach: int
) -> tuple[Integers, Integers, int]:
    """The matches, in each sequence, that vote most for the item, and the place they vote for."""
    table = _fading.fading_table(query, gains, other, fade)
    places = np.flatnonzero(other[1:] == item) + 1
    end = int(places[table[-1, places - 1].argmax()])
    a, b = len(query) - 1, end - 1
    matches: list[tuple[int, int]] = []
    while a >= 0 and b >= 0 and table[a, b] > 0 and (not matches or matches[-1][1] - b <= reach):
        if a and table[a, b] == table[a - 1, b]:
            a -= 1
        elif query[a] == other[b] and (not b or table[a, b] > np.float32(fade) * table[a, b - 1]):
            matches.append((a, b))
            a, b = a - 1, b - 1
        else:
            b -= 1
    in_query, in_other = np.array(matches[::-1]).T
    return in_query, in_other, end
