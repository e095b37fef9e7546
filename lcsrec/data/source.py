"""How some data was read."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from lcsrec._core.errors import InputError
from lcsrec._tables.options import Options
from lcsrec._tables.roles import ROW_ORDER, Column, held


@dataclass(frozen=True)
class Source:
    """A store keeps `columns` and `options`, so that an update reads the next file alike."""

    columns: dict[str, list[str]]
    """The names of the columns taken for each role; numbers from 1 without a header."""
    options: dict[str, Any]
    """The keyword arguments of `read_interactions` that the caller gave, as plain JSON."""
    encoding: str | None = None
    """Of text files."""
    unused: list[str] = field(default_factory=list)
    """The other columns."""
    skipped: dict[str, int] = field(default_factory=dict)
    """How many rows or sheets were left out, by their kind."""

    @property
    def has_row_order(self) -> bool:
        """Whether the times are only the places of the rows."""
        return self.columns.get("time") == [ROW_ORDER]

    def __str__(self) -> str:
        roles = [f"{role}={'+'.join(names)}" for role, names in self.columns.items() if names]
        facts = [" ".join(roles)]
        if self.unused:
            shown = [name or "(no name)" for name in self.unused[:20]]
            facts.append(f"unused: {', '.join(shown + ['...'] * (len(self.unused) > 20))}")
        if self.encoding:
            facts.append(f"encoding: {self.encoding}")
        facts += [f"{kind} skipped: {count:,}" for kind, count in self.skipped.items()]
        return "; ".join(facts)


def options_to_read_alike(columns: dict[str, list[str]], options: dict[str, Any]) -> dict[str, Any]:
    """The options of an earlier reading, with every role held to the columns that it had."""
    return held(columns) | options


def read_columns(
    source: Any, named: Mapping[str, Column], options: Options, n_jobs: int | None, **more: Any
) -> tuple[dict[str, Any], Source]:
    """The columns for the roles in `named`. `more` are further options to remember."""
    from lcsrec._tables import convert
    from lcsrec._tables.table import Table

    table = Table(source, named, options, n_jobs)
    names = dict(table.columns)
    if not table.size and not table.opener.is_frame:
        raise InputError(table.with_name("the table has no rows"))
    columns: dict[str, Any]
    if not table.size:
        columns, missing = {f"{role}s": [] for role in table.cells}, 0
    elif "user" in named:
        columns, missing = convert.interaction_columns(table)
        if "times" not in columns and (
            named["time"] or (table.has_lists and named["time"] is None)
        ):
            names["time"], columns["times"] = [ROW_ORDER], np.arange(table.size - missing)
    else:
        read = convert.feature_columns if "feature" in named else convert.title_columns
        columns, missing = read(table)
    given = {name: value for name, value in named.items() if value is not None}
    given |= {name: value for name, value in (vars(options) | more).items() if value}
    given |= {name: list(value) for name, value in given.items() if isinstance(value, tuple)}
    skipped = {
        "title and comment rows": table.skipped,
        "rows with a missing value": missing,
        "other sheets": table.opener.other_sheets,
    }
    skipped = {kind: count for kind, count in skipped.items() if count}
    return columns, Source(names, given, table.opener.encoding, table.unused, skipped)
