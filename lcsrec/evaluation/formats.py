"""A table as plain text, Markdown or LaTeX, in which names stay text."""

import re
from collections.abc import Callable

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
}


def _as_markdown(text: str) -> str:
    return re.sub(r"[\\|*`\[\]<>&$~]|(?<!\w)_|_(?!\w)", r"\\\g<0>", text)


_FORMATS: dict[str, tuple[str, Callable[[str], str]]] = {
    "text": ("plain", str),
    "markdown": ("pipe", _as_markdown),
    # tabulate's own escapes for LaTeX leave out the Greek letters.
    "latex": ("latex_raw", lambda text: text.translate(str.maketrans(_LATEX))),
}


def render(header: list[str], rows: list[list[str]], are_numbers: list[bool], form: str) -> str:
    from tabulate import tabulate

    style, escape = _FORMATS[form]
    head, *body = ([escape(" ".join(cell.split())) for cell in row] for row in [header, *rows])
    alignments = ["right" if is_number else "left" for is_number in are_numbers] if rows else None
    table = tabulate(body, head, style, disable_numparse=True, colalign=alignments)
    if form == "latex":
        for rule in r"\toprule", r"\midrule", r"\bottomrule":
            table = table.replace("\n" + r"\hline", "\n" + rule, 1)
    return table
