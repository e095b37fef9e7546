"""Options that several commands share, and the objects that they describe."""

import os
import sys
from collections.abc import Callable
from dataclasses import dataclass, fields
from functools import wraps
from typing import Any

import click

from lcsrec import Interactions, ItemFeatures, LCSSimilarity, datasets, read_features
from lcsrec.data.atomic import replacing
from lcsrec.data.columns import Column
from lcsrec.data.exports import suffix_of
from lcsrec.data.readers import described_interactions
from lcsrec.similarity.costs import KERNELS
from lcsrec.similarity.engine import NORMALIZATIONS
from lcsrec.similarity.lcs import ORDERS

Command = Callable[..., Any]
FIGURE_SUFFIXES = (".png", ".svg", ".pdf")
_ROLES = ("user", "item", "rating", "count", "time")

jobs_option = click.option(
    "--jobs", type=int, default=-1, help="Number of workers.  [default: every core]"
)


neighbors_output = click.option(
    "-o",
    "--output",
    required=True,
    metavar="OUT",
    help="A .csv, .tsv, .parquet or .npz file; anything else is a store.",
)


def say(message: str) -> None:
    click.echo(message, err=True)


def on_terminal() -> bool:
    return sys.stderr.isatty()


def flag(name: str) -> str:
    return "-" * min(len(name), 2) + name.replace("_", "-")


def given(holder: object) -> list[str]:
    """The flags of the options that were given, of those that are None otherwise."""
    return [flag(name) for name, value in vars(holder).items() if value is not None]


def size(count: int) -> str:
    unit = min(max(0, len(str(count)) - 1) // 3, 5)
    return f"{count / 1000**unit:,.{int(unit > 0)}f} {' kMGTP'[unit].strip()}B"


def save_figure(figure: Any, path: str) -> None:
    with replacing(path) as draft:
        figure.savefig(draft, format=suffix_of(path)[1:], dpi=120)


def refuse_overwriting(output: str | None, *inputs: str | None) -> None:
    for path in filter(None, inputs):
        if output and all(map(os.path.exists, (path, output))) and os.path.samefile(path, output):
            raise ValueError(f"the output {output} is also an input; choose another name")


def gathered(
    name: str, holder: type, *options: Callable[[Command], Command]
) -> Callable[[Command], Command]:
    """A decorator that adds options, and passes their values as one dataclass called `name`."""

    def decorate(command: Command) -> Command:
        @wraps(command)
        def gather(**values: Any) -> Any:
            held = holder(**{field.name: values.pop(field.name) for field in fields(holder)})
            return command(**values, **{name: held})

        for option in reversed(options):
            gather = option(gather)  # type: ignore[assignment]
        return gather

    return decorate


@dataclass(frozen=True)
class Reading:
    user_column: str | None
    item_column: str | None
    rating_column: str | None
    count_column: str | None
    time_column: str | None
    sep: str | None
    encoding: str | None
    time_format: str | None
    text_ids: bool
    counts_to_ratings: bool

    def read(self, path: str) -> Interactions:
        return self.load(path).interactions

    def load(self, path: str) -> datasets.Dataset:
        """A file, or the folder or zip of a public data set."""
        if not os.path.isdir(path) and suffix_of(path) != ".zip":
            return datasets.Dataset(self._read_file(path))
        if chosen := [flag(name) for name, value in vars(self).items() if value]:
            raise ValueError(f"{chosen[0]} applies to a file, not to the data set {path}")
        dataset = datasets.load(path)
        _say_read(dataset.interactions, "a public data set")
        return dataset

    def _read_file(self, path: str) -> Interactions:
        named: dict[str, Column] = {role: getattr(self, f"{role}_column") for role in _ROLES}
        named |= {role: False for role in _ROLES[2:] if named[role] == "none"}
        if self.time_column and "+" in self.time_column:
            named["time"] = self.time_column.split("+")
        data, columns = described_interactions(
            path, named, self.sep, self.encoding, self.time_format, self.text_ids
        )
        _say_read(data, columns)
        return data.counts_to_ratings() if self.counts_to_ratings else data


def _say_read(data: Interactions, how: str) -> None:
    users, items = len(data.user_index), len(data.item_index)
    say(f"read {len(data):,} rows, {users:,} users, {items:,} items: {how}")


reading_options = gathered(
    "reading",
    Reading,
    *(
        click.option(
            f"--{role}-column",
            metavar="NAME",
            help=f"The {role} column: a name, a number from 1{', or none' * (role in _ROLES[2:])}.",
        )
        for role in _ROLES
    ),
    click.option("--sep", help="The separator.  [default: found from the file]"),
    click.option("--encoding", help="The text encoding.  [default: found from the file]"),
    click.option("--time-format", help="How dates are spelled, such as '%d/%m/%Y'."),
    click.option("--text-ids", is_flag=True, help="Keep ids as text, even numeric ones."),
    click.option("--counts-to-ratings", is_flag=True, help="Turn counts into ratings of 1 to 5."),
)


@dataclass(frozen=True)
class Comparing:
    """The similarity's options, each None unless it was given."""

    delta: float | None
    order: str | None
    symbols: str | None
    features: str | None
    feature_column: str | None
    feature_item_column: str | None
    preference: str | None
    confidence: int | None
    normalization: str | None
    max_length: int | None
    kernel: str | None

    def item_features(self, text_ids: bool) -> ItemFeatures | None:
        if self.features is None:
            if self.feature_column or self.feature_item_column:
                raise ValueError("the feature columns need --features FILE")
            return None
        return read_features(
            self.features,
            item=self.feature_item_column,
            feature=self.feature_column,
            text_ids=text_ids,
        )

    def similarity(self, text_ids: bool) -> LCSSimilarity:
        if self.features and self.symbols:
            raise ValueError("--features and --symbols both say what a symbol is; give one")
        settings = {
            name: value for name, value in vars(self).items() if not name.startswith("feature")
        }
        features = self.item_features(text_ids)
        settings["symbols"] = self.symbols if features is None else features
        if self.preference not in (None, "mean"):
            try:
                settings["preference"] = float(settings["preference"])
            except ValueError:
                raise ValueError(
                    f"--preference must be a number or 'mean', not {self.preference!r}"
                ) from None
        return LCSSimilarity(
            **{name: value for name, value in settings.items() if value is not None}
        )


comparing_options = gathered(
    "comparing",
    Comparing,
    click.option("--delta", type=float, help="Match ratings this close.  [default: ignore them]"),
    click.option(
        "--order", type=click.Choice(ORDERS), help="How to arrange a history.  [default: item]"
    ),
    click.option(
        "--symbols", type=click.Choice(["item", "rating"]), help="What to compare.  [default: item]"
    ),
    click.option("--features", metavar="FILE", help="Compare the items' features instead."),
    click.option("--feature-column", metavar="NAME", help="The feature column of that file."),
    click.option("--feature-item-column", metavar="NAME", help="The item column of that file."),
    click.option("--preference", metavar="X|mean", help="Keep only ratings of at least this."),
    click.option("--confidence", type=int, help="Ignore pairs with a shorter LCS."),
    click.option("--normalization", type=click.Choice(NORMALIZATIONS), help="[default: sim2]"),
    click.option("--max-length", type=int, help="Keep only this many recent interactions."),
    click.option(
        "--kernel", type=click.Choice(KERNELS), help="All give the same result.  [default: auto]"
    ),
)
