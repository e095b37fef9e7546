"""The options that say how to read histories."""

import os
from dataclasses import dataclass
from typing import Any

import click

from lcsrec import Interactions, datasets, read_interactions
from lcsrec._core.errors import InputError
from lcsrec._tables.exports import suffix_of
from lcsrec.cli import options
from lcsrec.data.times import TIME_UNITS

_ROLES = ("user", "item", "rating", "count", "time")
_OPTIONAL_ROLES = _ROLES[2:]


@dataclass(frozen=True)
class ReadOptions:
    """Each is None unless it was given."""

    user_column: str | None
    item_column: str | None
    rating_column: str | None
    count_column: str | None
    time_column: str | None
    sep: str | None
    encoding: str | None
    time_format: str | None
    time_unit: str | None
    text_ids: bool | None
    counts_to_ratings: bool | None

    def read(self, path: str, defaults: dict[str, Any] | None = None) -> Interactions:
        return self.load(path, defaults).interactions

    def load(self, path: str, defaults: dict[str, Any] | None = None) -> datasets.Dataset:
        """A file, or the folder or zip of a public data set.

        `defaults` are arguments of `read_interactions`, for the options that were not given.
        """
        if os.path.isdir(path) or suffix_of(path) == ".zip":
            if chosen := options.given(self):
                raise InputError(f"{chosen[0]} applies to a file, not to the data set {path}")
            dataset = datasets.load(path)
            _say_read(dataset.interactions, "a public data set")
            return dataset
        data = read_interactions(path, **(defaults or {}) | self._arguments())
        _say_read(data, str(data.source))
        return datasets.Dataset(data.counts_to_ratings() if self.counts_to_ratings else data)

    def _arguments(self) -> dict[str, Any]:
        given = {name.removesuffix("_column"): value for name, value in vars(self).items()}
        given |= {role: False for role in _OPTIONAL_ROLES if given[role] == "none"}
        if self.time_column and "+" in self.time_column:
            given["time"] = self.time_column.split("+")
        del given["counts_to_ratings"]
        return {name: value for name, value in given.items() if value is not None}


def _say_read(data: Interactions, how: str) -> None:
    users, items = len(data.user_vocabulary), len(data.item_vocabulary)
    options.say(f"read {len(data):,} rows, {users:,} users, {items:,} items: {how}")


def _column_option(role: str) -> options.Decorator:
    choices = "a name, a number from 1" + (", or none" if role in _OPTIONAL_ROLES else "")
    return click.option(f"--{role}-column", metavar="NAME", help=f"The {role} column: {choices}.")


reading_options = options.gathered(
    "reading",
    ReadOptions,
    *map(_column_option, _ROLES),
    click.option("--sep", help="The separator.  [default: found from the file]"),
    click.option("--encoding", help="The text encoding.  [default: found from the file]"),
    click.option("--time-format", help="How dates are spelled, such as '%d/%m/%Y'."),
    click.option("--time-unit", type=click.Choice(TIME_UNITS), help="What numeric times count."),
    options.switch("--text-ids", "Keep ids as text, even numeric ones."),
    options.switch("--counts-to-ratings", "Turn counts into ratings of 1 to 5."),
)
