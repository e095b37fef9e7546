"""lcsrec demo"""

import time
from pathlib import Path

import click
import numpy as np

import lcsrec
from lcsrec._core.vocabulary import encode_ids
from lcsrec._tables.exports import write_table
from lcsrec.cli import options
from lcsrec.cli.files import GuardedCommand


@click.command(cls=GuardedCommand, epilog="lcsrec demo --users 150 -o .")
@click.option(
    "--users",
    type=click.IntRange(2),
    metavar="N",
    default=20_000,
    help="Make up N users.  [default: 20000]",
)
@click.option(
    "--seed",
    type=click.IntRange(0),
    metavar="N",
    default=0,
    help="Make them up from this seed.  [default: 0]",
)
@click.option(
    "-o",
    "--output",
    metavar="FOLDER",
    help="Write their ratings.csv and movies.csv into this folder.",
)
@options.jobs_option
def demo(users: int, seed: int, output: str | None, jobs: int) -> None:
    """Run the main job on synthetic ratings. Nothing is downloaded."""
    with options.working("making up data"):
        items = min(5000, 200 + 2 * users)
        data, genres, _ = lcsrec.synthetic_data(users, items, 50 * users, seed=seed)
    if output:
        _write(Path(output), data, genres, jobs)
    click.echo(
        f"Synthetic data: {len(data):,} ratings of {len(data.item_ids):,} items by {users:,} users"
    )
    similarity = lcsrec.LCSSimilarity(delta=1, order="time")
    started = time.perf_counter()
    neighbors = similarity.neighbors(data, 100, jobs, progress=options.on_terminal())
    click.echo(
        f"Top 100 neighbours of every user (delta=1, time order): "
        f"{time.perf_counter() - started:.2f} s on {lcsrec.INSTRUCTION_SET}"
    )
    user = data.user_vocabulary[0]
    click.echo(f"\nNearest to user {user}:")
    for neighbor, score in list(neighbors[user])[:5]:
        click.echo(f"  user {neighbor:<8}similarity {score:.4f}")
    click.echo(f"\nRecommended for user {user}:")
    for item, score in lcsrec.UserKNN(neighbors).fit(data).recommend(user, 5):
        click.echo(f"  item {item:<8}score {score:.4f}")


def _write(folder: Path, data: lcsrec.Interactions, genres: lcsrec.ItemFeatures, jobs: int) -> None:
    ratings, movies = folder / "ratings.csv", folder / "movies.csv"
    for path in ratings, movies:
        if path.exists():
            raise FileExistsError(f"{path} exists, and the demo never replaces a file")
    folder.mkdir(exist_ok=True)
    columns = data.users, data.items, data.ratings, data.times
    names = "userId", "movieId", "rating", "timestamp"
    write_table(ratings, [dict(zip(names, map(np.asarray, columns), strict=True))], {}, jobs)
    items = genres.item_ids
    titles, title_codes = encode_ids([f"Movie {item}" for item in items], "title")
    joined, codes = encode_ids(
        ["|".join(f"genre {g}" for g in genres[item]) for item in items], "genre"
    )
    table = {"movieId": items, "title": title_codes, "genres": codes}
    write_table(movies, [table], {"title": titles, "genres": joined}, jobs)
