"""The options that say how to compare users."""

from dataclasses import dataclass

import click

from lcsrec import Interactions, ItemFeatures, LCSSimilarity
from lcsrec._core.errors import InputError
from lcsrec.cli import options
from lcsrec.cli.files import INPUT
from lcsrec.cli.reading import ReadOptions
from lcsrec.cli.sections import section
from lcsrec.lcs.costs import KERNELS
from lcsrec.lcs.scoring import NORMALIZATIONS
from lcsrec.similarity.lcs import ORDERS, TIES


@dataclass(frozen=True)
class SimilarityOptions:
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
    ties: str | None
    kernel: str | None

    def item_features(self, reading: ReadOptions) -> ItemFeatures | None:
        if self.features is None:
            if self.feature_column or self.feature_item_column:
                raise InputError("the feature columns need --features FILE")
            return None
        return reading.features(self.features, self.feature_item_column, self.feature_column)

    def similarity(self, reading: ReadOptions) -> LCSSimilarity:
        if self.features and self.symbols:
            raise InputError("--features and --symbols both say what a symbol is; give one")
        settings = {
            name: value for name, value in vars(self).items() if not name.startswith("feature")
        }
        features = self.item_features(reading)
        settings["symbols"] = self.symbols if features is None else features
        if self.preference not in (None, "mean"):
            try:
                settings["preference"] = float(settings["preference"])
            except ValueError:
                raise InputError(
                    f"--preference must be a number or 'mean', not {self.preference!r}"
                ) from None
        return LCSSimilarity(
            **{name: value for name, value in settings.items() if value is not None}
        )


def say_order(similarity: object, data: Interactions, compared: str = "users") -> None:
    if not isinstance(similarity, LCSSimilarity):
        return
    by_id = "in order of user id" if compared == "items" else "in order of item id"
    orders = {"item": by_id, "time": "oldest first", "popularity": "most popular first"}
    hint = similarity.order != "time" and "times" in data.roles
    options.say(
        f"comparing the histories of {compared} {orders.get(str(similarity.order))}"
        + ("; --order time would compare them oldest first" if hint else "")
    )


_option = section("How histories are compared")
comparing_options = options.gathered(
    "comparing",
    SimilarityOptions,
    _option(
        "--order",
        type=click.Choice(ORDERS),
        help="Arrange each history by item id, oldest first, or most popular first. In item "
        "order, the longest common subsequence (LCS) just counts shared items.  [default: item]",
    ),
    _option(
        "--delta",
        type=float,
        help="Count a shared item only if its two ratings are at most this far apart.  "
        "[default: ignore the ratings]",
    ),
    _option(
        "--normalization",
        type=click.Choice(NORMALIZATIONS),
        help="Turn an LCS of L, between histories of m and n, into a similarity. sim1 is L itself, "
        "sim2 is L^2/(m*n), sim3 is 2L/(m+n), sim4 is L/max(m,n) and sim5 is L/min(m,n).  "
        "[default: sim2]",
    ),
    _option(
        "--preference",
        metavar="X|mean",
        help="Compare only the items rated at least X, or at least the user's own mean.",
    ),
    _option(
        "--confidence",
        type=int,
        metavar="N",
        help="Give a pair the similarity 0 if its LCS is shorter than N.",
    ),
    _option(
        "--max-length", type=int, metavar="N", help="Compare only each user's latest N events."
    ),
    _option(
        "--ties",
        type=click.Choice(TIES),
        help="Keep a user's equal times in the order of their rows, or sort them by item id, "
        "which suits baskets.  [default: row]",
    ),
    _option(
        "--symbols",
        type=click.Choice(["item", "rating"]),
        help="Compare the items, or with --delta the ratings alone.  [default: item]",
    ),
    _option(
        "--features",
        type=INPUT,
        metavar="FILE",
        help="Compare the items' features from this table, such as their genres.",
    ),
    _option("--feature-column", metavar="NAME", help="Take the features from this column."),
    _option("--feature-item-column", metavar="NAME", help="Take their items from this column."),
    _option(
        "--kernel",
        type=click.Choice(KERNELS),
        metavar="NAME",
        help=f"Compute with one of {', '.join(KERNELS)}. All give the same result.  "
        "[default: auto]",
    ),
)
