"""lcsrec recommend, explain and fit"""

from typing import Any

import click

from lcsrec import Interactions, NextItem, read_titles
from lcsrec._core.atomic import replacing
from lcsrec._core.errors import InputError
from lcsrec._store import check_store_target
from lcsrec._tables.exports import check_table_target, suffix_of
from lcsrec._types import Id
from lcsrec.cli import options
from lcsrec.cli.comparing import SimilarityOptions
from lcsrec.cli.files import INPUT, OUTPUT, GuardedCommand
from lcsrec.cli.models import ModelOptions, ServingOptions, model_options
from lcsrec.cli.reading import ReadOptions

_FIGURE_SUFFIXES = (".png", ".svg", ".pdf")
_ID_OPTIONS = "user", "item", "text_ids", "encoding"
_ORDER_OPTIONS = "time", "time_format", "time_unit", "joined_by"


@click.command(cls=GuardedCommand, epilog="lcsrec recommend ratings.csv --model next --user 1 -n 5")
@click.argument("source", type=INPUT)
@click.option(
    "--user",
    "users",
    multiple=True,
    metavar="ID",
    help="Recommend for this user. Repeat it for several.  [default: every user]",
)
@click.option(
    "--for",
    "histories",
    type=INPUT,
    metavar="FILE",
    help="Recommend for these histories, such as live sessions, in place of known users.",
)
@click.option(
    "-n",
    type=click.IntRange(0),
    metavar="N",
    default=10,
    help="List N items for each user.  [default: 10]",
)
@click.option(
    "--allow", multiple=True, metavar="ID", help="List only this item. Repeat it for several."
)
@click.option(
    "--deny", multiple=True, metavar="ID", help="Never list this item. Repeat it for several."
)
@click.option(
    "--seen",
    type=INPUT,
    metavar="FILE",
    help="Also leave out the items that each user has in this newer file.",
)
@click.option(
    "-o",
    "--output",
    type=OUTPUT,
    metavar="OUT",
    help="Write this .csv, .tsv or .parquet file.  [default: CSV on standard output]",
)
@model_options
def recommend(
    source: str,
    users: tuple[str, ...],
    histories: str | None,
    n: int,
    allow: tuple[str, ...],
    deny: tuple[str, ...],
    seen: str | None,
    output: str | None,
    serving: ServingOptions,
    modelling: ModelOptions,
    comparing: SimilarityOptions,
    reading: ReadOptions,
    jobs: int,
) -> None:
    """Recommend items from SOURCE: a file of histories, or a saved model."""
    if output:
        check_table_target(output)
    if histories and (users or seen):
        raise InputError("--user and --seen apply to known users, and --for brings new histories")
    model, _ = serving.fitted(source, users, modelling, comparing, reading, jobs)
    data = model.data
    listing: dict[str, Any] = {
        "n": n,
        "allow": _known_items(data, allow) if allow else None,
        "deny": _known_items(data, deny) if deny else None,
        "progress": options.on_terminal(),
    }
    if histories:
        alike = _options_of(data, _ID_OPTIONS + _ORDER_OPTIONS)
        new = reading.read(histories, alike | {"text_ids": data.item_vocabulary.is_text})
        return model.recommend_for_each(new, **listing).save(output or "-", n_jobs=jobs)
    model.save_recommendations(
        output or "-",
        users=[data.user_vocabulary.from_text(user) for user in users] or None,
        seen=reading.read(seen, _options_of(data, _ID_OPTIONS)) if seen else None,
        **listing,
    )


@click.command(
    cls=GuardedCommand,
    epilog="lcsrec explain ratings.csv --user 1 --order time --titles movies.csv",
)
@click.argument("source", type=INPUT)
@click.option("--user", required=True, metavar="ID", help="Explain a score of this user.")
@click.option(
    "--item",
    metavar="ID",
    help="Explain this item's score.  [default: the user's first recommendation]",
)
@click.option(
    "-n", type=click.IntRange(0), metavar="N", default=5, help="Show N neighbours.  [default: 5]"
)
@click.option(
    "--titles", type=INPUT, metavar="FILE", help="Name the items by the titles in this table."
)
@click.option("--title-column", metavar="NAME", help="Take the titles from this column.")
@click.option(
    "--plot",
    type=OUTPUT,
    metavar="FILE",
    help="Draw the first neighbour's alignment in this .png, .svg or .pdf file.",
)
@model_options
def explain(
    source: str,
    user: str,
    item: str | None,
    n: int,
    titles: str | None,
    title_column: str | None,
    plot: str | None,
    serving: ServingOptions,
    modelling: ModelOptions,
    comparing: SimilarityOptions,
    reading: ReadOptions,
    jobs: int,
) -> None:
    """Show the neighbours behind an item's score, and the subsequence that each shares."""
    if plot:
        check_table_target(plot, _FIGURE_SUFFIXES)
    model, dataset = serving.fitted(source, (user,), modelling, comparing, reading, jobs)
    if not hasattr(model, "explain"):
        raise InputError(f"{type(model).__name__} has no neighbours to explain a score by")
    data = model.data
    names = read_titles(titles, title=title_column, **reading.shared) if titles else dataset.titles
    names = data.item_vocabulary.rekeyed(names or {})
    subject = data.user_vocabulary.from_text(user)
    items = (
        model.recommend(subject, 1).ids.tolist()
        if item is None
        else [data.item_vocabulary.from_text(item)]
    )
    if not items:
        raise InputError(f"user {subject!r} gets no recommendation; name an item with --item")
    explanation = model.explain(subject, items[0])
    click.echo(explanation.to_text(n, names))
    if plot:
        is_next = isinstance(model, NextItem)
        neighbors = explanation.votes if is_next else explanation.contributions
        if not neighbors:
            raise InputError("there is no neighbour to plot")
        figure = neighbors[0].alignment.plot(names if is_next or explanation.shares_items else None)
        with replacing(plot) as draft:
            figure.savefig(draft, format=suffix_of(plot)[1:], dpi=120)


@click.command(cls=GuardedCommand, epilog="lcsrec fit ratings.csv --model item-lcs -o items")
@click.argument("ratings", type=INPUT)
@options.store_output
@model_options
def fit(
    ratings: str,
    output: str,
    serving: ServingOptions,
    modelling: ModelOptions,
    comparing: SimilarityOptions,
    reading: ReadOptions,
    jobs: int,
) -> None:
    """Fit a model and save it with its histories, for `recommend` and `explain`."""
    check_store_target(output)
    model, _ = serving.fitted(ratings, (), modelling, comparing, reading, jobs, says_order=True)
    with options.working("saving"):
        model.save(output)
    options.say(f"wrote {type(model).__name__} to {output}")


def _known_items(data: Interactions, typed: tuple[str, ...]) -> list[Id]:
    items = data.item_vocabulary
    return [item for item in map(items.from_text, typed) if item in items]


def _options_of(data: Interactions, names: tuple[str, ...]) -> dict[str, Any]:
    """What was said about the training data, and holds for newer data too."""
    given = data.source.options if data.source else {}
    return {name: given[name] for name in names if name in given}
