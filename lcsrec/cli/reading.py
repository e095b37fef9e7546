"""The options that say how to read histories and features."""

from dataclasses import dataclass
from typing import Any

import click

from lcsrec import Interactions, ItemFeatures, datasets, read_features, read_interactions
from lcsrec._core.errors import InputError
from lcsrec.cli import options
from lcsrec.cli.sections import Decorator, section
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
            with options.working("reading"):
                dataset = datasets.load(path, **self.shared)
            _say_read(dataset.interactions, "a public data set")
            return dataset
        with options.working("reading"):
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


_option = section("How the files are read (found from the files, unless you say)")


def _column_option(role: str) -> Decorator:
    help = f"Take the {role}s from this column, given by its name or its number from 1."
    help += " Say none if there are none." if role in _OPTIONAL_ROLES else ""
    help += " Say row if the rows are in time order." if role == "time" else ""
    return _option(f"--{role}-column", metavar="NAME", help=help)


reading_options = options.gathered(
    "reading",
    ReadOptions,
    *map(_column_option, _ROLES),
    _option("--sep", help="Split the lines at this separator."),
    _option("--encoding", help="Decode the text with this encoding."),
    _option("--time-format", help="Read dates in this format, such as '%d/%m/%Y'."),
    _option(
        "--time-unit",
        type=click.Choice(TIME_UNITS),
        metavar="UNIT",
        help=f"Take numeric times to count this unit: {', '.join(TIME_UNITS)}.",
    ),
    _option(
        "--items-joined-by",
        metavar="TEXT",
        help="Split the items at this text, if a row holds all of a user's items.",
    ),
    options.switch("--text-ids", "Keep all ids as text, even numbers and NA.", _option),
    options.switch("--skip-missing", "Leave out the rows that lack a value.", _option),
    options.switch("--negative-ratings", "Take -1 for a rating, not for a missing one.", _option),
    options.switch("--counts-to-ratings", "Turn each user's counts into ratings, 1 to 5.", _option),
    _option(
        "--joined-by", metavar="TEXT", help="Split an item's features at this text.  [default: |]"
    ),
    _option("--feature-sep", help="Split the lines of the features' file at this separator."),
    _option("--feature-encoding", help="Decode the features' file with this encoding."),
)
