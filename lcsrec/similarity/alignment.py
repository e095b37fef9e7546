"""What two users' sequences share, in their own ids."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from lcsrec._core.display import Display, Titles, named
from lcsrec._core.errors import InputError
from lcsrec._core.formats import printable
from lcsrec._kernels import _arrays
from lcsrec._types import Id, Integers
from lcsrec.lcs.pair import lcs_alignment
from lcsrec.similarity.sequences import Sequences, Symbol

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_MOST_MATCHES = 50_000_000
_MOST_LABELS = 40


@dataclass(frozen=True, eq=False, repr=False)
class Alignment:
    """Two users' symbols, each (item or feature, rating), and the positions that their LCS pairs.

    Examples
    --------
    >>> from lcsrec import Interactions, LCSSimilarity
    >>> data = Interactions([1, 1, 1, 2, 2], list("abcca"), times=[1, 2, 3, 9, 8])
    >>> LCSSimilarity(order="time").align(data, 1, 2).shared
    ['a', 'c']
    """

    users: tuple[Id, Id]
    first: list[Symbol]
    second: list[Symbol]
    in_first: Integers
    in_second: Integers

    @classmethod
    def between(cls, sequences: Sequences, first: Id, second: Id) -> Alignment:
        # Ratings need not be evenly spaced, so no δ on the symbols would do. Instead, list the
        # matching positions of each symbol backward: an increasing subsequence of that is an LCS.
        other = sequences[second]
        order = np.argsort(other, kind="stable")
        lowest, highest = sequences.alphabet.match_ranges(sequences[first])
        starts = np.searchsorted(other[order], lowest)
        stops = np.maximum(starts, np.searchsorted(other[order], highest, "right"))
        if (matches := (stops - starts).sum()) > _MOST_MATCHES:
            raise InputError(
                f"these histories have {matches:,} matching pairs of symbols, and at most "
                f"{_MOST_MATCHES:,} can be aligned; max_length shortens them"
            )
        offsets, places = _arrays.concat_ranges(starts, stops)
        positions = order[places][_arrays.sort_segments(offsets, -order[places])]
        taken, in_second = lcs_alignment(positions, np.arange(len(other)))
        in_first = np.searchsorted(offsets, taken, "right") - 1
        return cls(
            (first, second), sequences.decode(first), sequences.decode(second), in_first, in_second
        )

    def __len__(self) -> int:
        return len(self.in_first)

    @property
    def shared(self) -> list[Id | float | None]:
        """The items or features of the common subsequence; for ratings alone, the first user's."""
        symbols = (self.first[position] for position in self.in_first.tolist())
        return [rating if key is None else key for key, rating in symbols]

    def __repr__(self) -> str:
        return f"<Alignment: {self._summary()}>"

    def show(self, titles: Titles = None, n: int = 20) -> Display:
        """The first n matches as a small table, with the place of each in both histories."""
        rows = [
            [
                one + 1,
                _label(self.first[one], titles),
                _label(self.second[other], titles),
                other + 1,
            ]
            for one, other in zip(self.in_first[:n].tolist(), self.in_second.tolist(), strict=False)
        ]
        header = ["place", *(f"user {user}" for user in self.users), "place"]
        return Display(self._summary(), header, rows, len(self) - len(rows))

    def _repr_html_(self) -> str:
        return self.show()._repr_html_()

    def _summary(self) -> str:
        return f"{len(self):,} matches between {len(self.first):,} and {len(self.second):,} symbols"

    def plot(self, titles: Titles = None, *, ax: "Axes | None" = None) -> "Figure":
        """The two histories side by side, first symbol on top, with their matches joined."""
        from lcsrec._core.figures import drawing_on

        lengths = len(self.first), len(self.second)
        figure, axes = drawing_on(ax, 9, 1.2 + 0.2 * min(max(*lengths, 5), _MOST_LABELS))
        heights = [(np.arange(length) + 0.5) / length for length in lengths]
        axes.plot([0, 1], [heights[0][self.in_first], heights[1][self.in_second]], color="C0", lw=1)
        for side, (symbols, matched) in enumerate(
            [(self.first, set(self.in_first.tolist())), (self.second, set(self.in_second.tolist()))]
        ):
            axes.plot(np.full(len(symbols), side), heights[side], ".", color="0.7", ms=4)
            last = -1.0
            for position in (
                range(len(symbols)) if len(symbols) <= _MOST_LABELS else sorted(matched)
            ):
                if heights[side][position] - last > 0.99 / _MOST_LABELS:  # else they would overlap
                    last = heights[side][position]
                    axes.text(
                        (-0.04, 1.04)[side],
                        last,
                        _label(symbols[position], titles),
                        color="C0" if position in matched else "0.5",
                        weight="bold" if position in matched else "normal",
                        fontsize=8,
                        ha=("right", "left")[side],
                        va="center",
                        parse_math=False,
                    )
            heading = f"user {self.users[side]} ({len(symbols):,})"
            axes.text(side, -0.02, heading, ha="center", weight="bold", parse_math=False)
        axes.set(xlim=(-1.3, 2.3), ylim=(1.02, -0.07), title=f"Common subsequence of {len(self):,}")
        axes.set_axis_off()
        return figure


def _label(symbol: Symbol, titles: Titles) -> str:
    key, rating = symbol
    name = "" if key is None else printable(str(named(key, titles)))
    name = name if len(name) <= 44 else name[:43] + "…"
    return name if rating is None else f"{name}  [{rating:g}]"
