"""lcsrec recommend"""

import shutil
import sys
import tempfile
from pathlib import Path

import click

from lcsrec import Neighbors, Rankings, UserKNN
from lcsrec.cli import options
from lcsrec.data.exports import check_table_target


@click.command()
@click.argument("ratings")
@click.option(
    "--neighbors", metavar="PATH", help="What `lcsrec neighbors` wrote.  [default: compute them]"
)
@click.option(
    "--user", "users", multiple=True, metavar="ID", help="Repeatable.  [default: every user]"
)
@click.option(
    "-n", type=click.IntRange(0), default=10, show_default=True, help="Items for each user."
)
@click.option(
    "-k", type=click.IntRange(0), help="Neighbours to use.  [default: all that are given, or 100]"
)
@click.option("--allow", multiple=True, metavar="ID", help="List only such items. Repeatable.")
@click.option("--deny", multiple=True, metavar="ID", help="Never list this item. Repeatable.")
@click.option("--no-fill", is_flag=True, help="Do not complete short lists with popular items.")
@click.option(
    "-o",
    "--output",
    metavar="OUT",
    help="A .csv, .tsv or .parquet file.  [default: CSV on standard output]",
)
@options.comparing_options
@options.jobs_option
@options.reading_options
def recommend(
    ratings: str,
    neighbors: str | None,
    users: tuple[str, ...],
    n: int,
    k: int | None,
    allow: tuple[str, ...],
    deny: tuple[str, ...],
    no_fill: bool,
    output: str | None,
    jobs: int,
    comparing: options.Comparing,
    reading: options.Reading,
) -> None:
    """Recommend items from the histories in RATINGS."""
    options.refuse_overwriting(output, ratings, neighbors, comparing.features)
    if output:
        check_table_target(output)
    if neighbors and comparing.given():
        raise ValueError(f"{comparing.given()[0]} cannot change the neighbours in {neighbors}")
    data = reading.read(ratings)
    chosen = [data.user_index.from_text(user) for user in users] or None
    progress = options.on_terminal()
    if neighbors:
        found = Neighbors.load(neighbors)
    else:
        similarity = comparing.similarity(reading.text_ids)
        found = similarity.neighbors(
            data, 100 if k is None else k, jobs, users=chosen, progress=progress
        )
    k = len(data.user_index) if k is None else k
    model = UserKNN(found, k, fill=None if no_fill else "popular", n_jobs=jobs).fit(data)
    lists = model.recommend_all(
        n,
        users=chosen,
        allow=data.item_index.known(allow) if allow else None,
        deny=data.item_index.known(deny) if deny else None,
        progress=progress,
    )
    if output:
        lists.save(output)
    else:
        _print(lists)


def _print(lists: Rankings) -> None:
    with tempfile.TemporaryDirectory(prefix="lcsrec-") as folder:
        lists.save(path := Path(folder, "lists.csv"))
        with path.open("rb") as file:
            shutil.copyfileobj(file, sys.stdout.buffer)
