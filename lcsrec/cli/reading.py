"""The options that say how to read histories and features."""

from dataclasses import dataclass
from typing import Any

import click

from lcsrec import Interactions, ItemFeatures, datasets, read_features, read_interactions
from lcsrec._core.errors import InputError
from lcsrec.cli import options
from lcsrec.data.times import TIME_UNITS
from lcsrec.datasets.public import is_data_set

_ROLES = ("user", "item", "rating", "count", "time")
_OPTIONAL_ROLES = _ROLES[2:]
_OF_FEATURES = ("joined_by", "feature_sep", "feature_encoding")
# The readers' messages name the flags for histories.
_FEATURE_FLAGS = {
    f"(--{name})": f"(--feature-{name})" for name in ("item-column", "sep", "encoding")
}
_FEATURE_FLAGS["(--items-joined-by)"] = "(--joined-by)"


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
    items_joined_by: str | None
    text_ids: bool | None
    skip_missing: bool | None
    negative_ratings: bool | None
    counts_to_ratings: bool | None
    joined_by: str | None
    feature_sep: str | None
    feature_encoding: str | None

    @property
    def shared(self) -> dict[str, Any]:
        """The arguments that every reader takes."""
        jobs = click.get_current_context().params["jobs"]
        return _given(
            {"text_ids": self.text_ids, "skip_missing": self.skip_missing, "n_jobs": jobs}
        )

    def read(self, path: str, defaults: dict[str, Any] | None = None) -> Interactions:
        return self.load(path, defaults).interactions

    def load(self, path: str, defaults: dict[str, Any] | None = None) -> datasets.Dataset:
        """Tables, or the folder or zip of a public data set.

        `defaults` are arguments of `read_interactions`, for the options that were not given.
        """
        if is_data_set(path):
            for_features = list(map(options.flag, _OF_FEATURES))
            if chosen := [flag for flag in options.given(self) if flag not in for_features]:
                raise InputError(f"{chosen[0]} applies to a file, not to the data set {path}")
            dataset = datasets.load(path, **self.shared)
            _say_read(dataset.interactions, "a public data set")
            return dataset
        data = read_interactions(path, **(defaults or {}) | self._arguments() | self.shared)
        _say_read(data, str(data.source))
        return datasets.Dataset(data.counts_to_ratings() if self.counts_to_ratings else data)

    def features(
        self,
        path: str,
        item: str | None = None,
        feature: str | None = None,
        defaults: dict[str, Any] | None = None,
    ) -> ItemFeatures:
        given = {"item": item, "feature": feature}
        given |= {name.removeprefix("feature_"): getattr(self, name) for name in _OF_FEATURES}
        try:
            features = read_features(path, **(defaults or {}) | _given(given) | self.shared)
        except InputError as error:
            message = str(error)
            for flag, own in _FEATURE_FLAGS.items():
                message = message.replace(flag, own)
            raise InputError(message) from None
        options.say(f"read features of {len(features.item_vocabulary):,} items: {features.source}")
        return features

    def _arguments(self) -> dict[str, Any]:
        given = {name.removesuffix("_column"): value for name, value in vars(self).items()}
        given |= {role: False for role in _OPTIONAL_ROLES if given[role] == "none"}
        if self.time_column and "+" in self.time_column:
            given["time"] = self.time_column.split("+")
        for name in "counts_to_ratings", *_OF_FEATURES:
            del given[name]
        given["joined_by"] = given.pop("items_joined_by")
        return _given(given)


def _given(arguments: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in arguments.items() if value is not None}


def _say_read(data: Interactions, how: str) -> None:
    users, items = len(data.user_vocabulary), len(data.item_vocabulary)
    options.say(f"read {len(data):,} rows, {users:,} users, {items:,} items: {how}")


def _column_option(role: str) -> options.Decorator:
    choices = "a name, a number from 1" + (", or none" if role in _OPTIONAL_ROLES else "")
    choices += "; row for the order of the rows" if role == "time" else ""
    return click.option(f"--{role}-column", metavar="NAME", help=f"The {role} column: {choices}.")


reading_options = options.gathered(
    "reading",
    ReadOptions,
    *map(_column_option, _ROLES),
    click.option("--sep", help="The separator.  [default: found from the file]"),
    click.option("--encoding", help="The text encoding.  [default: found from the file]"),
    click.option("--time-format", help="How dates are spelled, such as '%d/%m/%Y'."),
    click.option("--time-unit", type=click.Choice(TIME_UNITS), help="What numeric times count."),
    click.option("--items-joined-by", metavar="TEXT", help="If a row holds all of a user's items."),
    options.switch("--text-ids", "Keep ids as text, even numbers and NA."),
    options.switch("--skip-missing", "Leave out rows that lack a value."),
    options.switch("--negative-ratings", "Take a lone -1 for a rating."),
    options.switch("--counts-to-ratings", "Turn counts into ratings of 1 to 5."),
    click.option(
        "--joined-by", metavar="TEXT", help="What joins an item's features.  [default: |]"
    ),
    click.option("--feature-sep", help="The separator of the features' file."),
    click.option("--feature-encoding", help="The text encoding of the features' file."),
)
