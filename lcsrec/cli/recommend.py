"""lcsrec recommend, explain and fit"""

import shutil
import sys
import tempfile
from pathlib import Path
from typing import Any

import click

from lcsrec import read_titles
from lcsrec.cli import options
from lcsrec.cli.models import Serving, model_options
from lcsrec.data.draft import check_store_target
from lcsrec.data.exports import check_table_target


@click.command()
@click.argument("source")
@click.option(
    "--user", "users", multiple=True, metavar="ID", help="Repeatable.  [default: every user]"
)
@click.option(
    "-n", type=click.IntRange(0), default=10, show_default=True, help="Items for each user."
)
@click.option("--allow", multiple=True, metavar="ID", help="List only such items. Repeatable.")
@click.option("--deny", multiple=True, metavar="ID", help="Never list this item. Repeatable.")
@click.option("--seen", metavar="FILE", help="Newer interactions, whose items are left out.")
@click.option(
    "-o",
    "--output",
    metavar="OUT",
    help="A .csv, .tsv or .parquet file.  [default: CSV on standard output]",
)
@model_options
def recommend(
    source: str,
    users: tuple[str, ...],
    n: int,
    allow: tuple[str, ...],
    deny: tuple[str, ...],
    seen: str | None,
    output: str | None,
    serving: Serving,
    **given: Any,
) -> None:
    """Recommend items from SOURCE: a file of histories, or a saved model."""
    options.refuse_overwriting(output, source, seen, serving.neighbors, given["comparing"].features)
    if output:
        check_table_target(output)
    model, _ = serving.fitted(source, users, **given)
    data = model.data
    with tempfile.TemporaryDirectory(prefix="lcsrec-") as folder:
        model.save_recommendations(
            path := Path(output or Path(folder, "lists.csv")),
            n,
            users=[data.user_index.from_text(user) for user in users] or None,
            allow=data.item_index.known(allow) if allow else None,
            deny=data.item_index.known(deny) if deny else None,
            seen=given["reading"].read(seen) if seen else None,
            progress=options.on_terminal(),
        )
        if not output:
            with path.open("rb") as file:
                shutil.copyfileobj(file, sys.stdout.buffer)


@click.command()
@click.argument("source")
@click.option("--user", required=True, metavar="ID")
@click.option("--item", metavar="ID", help="[default: the user's first recommendation]")
@click.option(
    "-n", type=click.IntRange(0), default=5, show_default=True, help="Neighbours to show."
)
@click.option("--titles", metavar="FILE", help="A table of the items' titles.")
@click.option("--title-column", metavar="NAME", help="The title column of that file.")
@click.option(
    "--plot", metavar="FILE", help="Draw the first neighbour's alignment: .png, .svg, .pdf."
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
    serving: Serving,
    **given: Any,
) -> None:
    """Show the neighbours behind an item's score, and the subsequence that each shares."""
    if plot:
        check_table_target(plot, options.FIGURE_SUFFIXES)
    model, dataset = serving.fitted(source, (user,), **given)
    if not hasattr(model, "explain"):
        raise ValueError(f"{type(model).__name__} has no neighbours to explain a score by")
    data = model.data
    names = (
        read_titles(titles, title=title_column, text_ids=given["reading"].text_ids)
        if titles
        else dataset.titles
    )
    names = data.item_index.rekeyed(names or {})
    subject = data.user_index.from_text(user)
    items = (
        model.recommend(subject, 1).ids.tolist()
        if item is None
        else [data.item_index.from_text(item)]
    )
    if not items:
        raise ValueError(f"user {subject!r} gets no recommendation; name an item with --item")
    explanation = model.explain(subject, items[0])
    click.echo(explanation.to_text(n, names))
    if plot:
        if not explanation.contributions:
            raise ValueError("there is no neighbour to plot")
        first = explanation.contributions[0]
        options.save_figure(first.alignment.plot(names if explanation.shares_items else None), plot)


@click.command()
@click.argument("ratings")
@click.option("-o", "--output", required=True, metavar="STORE", help="A folder to write.")
@model_options
def fit(ratings: str, output: str, serving: Serving, **given: Any) -> None:
    """Fit a model and save it with its histories, for `recommend` and `explain`."""
    check_store_target(output)
    model, _ = serving.fitted(ratings, (), **given)
    model.save(output)
    options.say(f"wrote {type(model).__name__} to {output}")
