"""A table as plain text, Markdown, LaTeX or HTML, in which names stay text."""

import html
import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")
_LATEX = {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": "$<$",
    ">": "$>$",
    "|": "$|$",
    "[": "{[}",
    "*": "{*}",
}
_LATEX |= {mark: "\\" + mark for mark in "&%$#_{}"}
_LATEX |= {
    "δ": r"$\delta$",
    "γ": r"$\gamma$",
    "τ": r"$\tau$",
    "α": r"$\alpha$",
    "λ": r"$\lambda$",
    "±": r"$\pm$",
    "†": r"$^\dagger$",
}


def _as_markdown(text: str) -> str:
    return re.sub(r"[\\|*`\[\]<>&$~]|(?<!\w)_|_(?!\w)", r"\\\g<0>", text)


class _Format(NamedTuple):
    style: str  # tabulate's
    escape: Callable[[str], str]
    bold: str


_FORMATS = {
    "text": _Format("plain", str, "{}"),
    "markdown": _Format("pipe", _as_markdown, "**{}**"),
    # tabulate's own escapes for LaTeX leave out the Greek letters.
    "latex": _Format(
        "latex_raw", lambda text: text.translate(str.maketrans(_LATEX)), r"\textbf{{{}}}"
    ),
    "html": _Format("unsafehtml", html.escape, "<b>{}</b>"),
}


class Bold(str):
    """A cell to set in bold."""


def printable(text: str) -> str:
    """A terminal would obey the control characters in a title."""
    return _CONTROL.sub(" ", text)


def escaped(text: str, form: str) -> str:
    return _FORMATS[form].escape(" ".join(printable(text).split()))


def render(
    header: Sequence[str], rows: Sequence[Sequence[str]], are_numbers: Sequence[bool], form: str
) -> str:
    from tabulate import tabulate

    style, _, bold = _FORMATS[form]

    def written(cell: str) -> str:
        text = escaped(cell, form)
        return bold.format(text) if isinstance(cell, Bold) else text

    head, *body = (list(map(written, row)) for row in [header, *rows])
    alignments = ["right" if is_number else "left" for is_number in are_numbers] if rows else None
    table = str(tabulate(body, head, style, disable_numparse=True, colalign=alignments))
    if form == "latex":
        for rule in r"\toprule", r"\midrule", r"\bottomrule":
            table = table.replace("\n" + r"\hline", "\n" + rule, 1)
    if form == "html":  # a notebook would align text to the right
        table = re.sub("<(t[hd])>", r'<\1 style="text-align: left;">', table)
    return table
