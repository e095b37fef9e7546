"""Small tables, which a notebook shows as HTML and a terminal as text."""

import html
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from lcsrec._core.formats import Bold, printable, render
from lcsrec._types import Id

Titles = Mapping[Id, str] | None

_WIDEST_CELL = 120  # characters
_NUMBER = re.compile(r"[-+]?[\d.,]*(e[-+]\d+)?%?†?")


@dataclass(frozen=True, repr=False)
class Display:
    """What `show` returns. A cell is text, a number, or None for nothing."""

    caption: str
    header: Sequence[str]
    rows: Sequence[Sequence[Any]]
    left_out: int = 0  # rows
    note: str = ""

    def __repr__(self) -> str:
        parts = [*self.caption.splitlines(), self._table("text"), *self._footer()]
        return "\n".join(printable(line) for part in parts for line in part.splitlines())

    def _repr_html_(self) -> str:
        def paragraph(text: str) -> str:
            return f"<p>{'<br>'.join(map(html.escape, text.splitlines()))}</p>" if text else ""

        parts = paragraph(self.caption), self._table("html"), *map(paragraph, self._footer())
        # The classes keep a notebook from reading the text between two $ as mathematics.
        return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'

    def _table(self, form: str) -> str:
        body = [list(map(_text, row)) for row in self.rows]
        are_numbers = [all(map(_NUMBER.fullmatch, column)) for column in zip(*body, strict=True)]
        return render(self.header, body, are_numbers, form)

    def _footer(self) -> list[str]:
        more = f"and {self.left_out:,} more" if self.left_out > 0 else ""
        return [line for line in (more, self.note) if line]


def named(id_: Any, titles: Titles) -> Any:
    return (titles or {}).get(id_, id_)


def columns_shown(caption: str, columns: Mapping[str, Sequence[Any]], total: int) -> Display:
    rows = list(zip(*columns.values(), strict=True))
    return Display(caption, list(columns), rows, total - len(rows))


def _text(cell: Any) -> str:
    if isinstance(cell, Bold):
        return Bold(_text(str(cell)))
    text = "" if cell is None else f"{cell:.4g}" if isinstance(cell, float) else str(cell)
    return text if len(text) <= _WIDEST_CELL else text[: _WIDEST_CELL - 3] + "..."
