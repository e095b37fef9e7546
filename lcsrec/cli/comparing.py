"""The options that say how to compare users."""

from dataclasses import dataclass

import click

from lcsrec import ItemFeatures, LCSSimilarity
from lcsrec._core.errors import InputError
from lcsrec.cli import options
from lcsrec.cli.files import INPUT
from lcsrec.cli.reading import ReadOptions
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


comparing_options = options.gathered(
    "comparing",
    SimilarityOptions,
    click.option("--delta", type=float, help="Match ratings this close.  [default: ignore them]"),
    click.option(
        "--order", type=click.Choice(ORDERS), help="How to arrange a history.  [default: item]"
    ),
    click.option(
        "--symbols", type=click.Choice(["item", "rating"]), help="What to compare.  [default: item]"
    ),
    click.option(
        "--features", type=INPUT, metavar="FILE", help="Compare the items' features instead."
    ),
    click.option("--feature-column", metavar="NAME", help="The feature column of that file."),
    click.option("--feature-item-column", metavar="NAME", help="The item column of that file."),
    click.option("--preference", metavar="X|mean", help="Keep only ratings of at least this."),
    click.option("--confidence", type=int, help="Ignore pairs with a shorter LCS."),
    click.option("--normalization", type=click.Choice(NORMALIZATIONS), help="[default: sim2]"),
    click.option("--max-length", type=int, help="Keep only this many recent interactions."),
    click.option(
        "--ties", type=click.Choice(TIES), help="The order of equal times.  [default: row]"
    ),
    click.option(
        "--kernel", type=click.Choice(KERNELS), help="All give the same result.  [default: auto]"
    ),
)
