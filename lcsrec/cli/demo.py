"""lcsrec demo"""

import time

import click

import lcsrec
from lcsrec.cli import options


@click.command()
@click.option("--users", type=click.IntRange(2), default=20_000, show_default=True)
@click.option("--seed", type=click.IntRange(0), default=0, show_default=True)
@options.jobs_option
def demo(users: int, seed: int, jobs: int) -> None:
    """Run the main job on synthetic ratings. Nothing is downloaded or written."""
    data = lcsrec.synthetic_data(users, 5000, 50 * users, seed=seed).interactions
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
    user = data.user_index[0]
    click.echo(f"\nNearest to user {user}:")
    for neighbor, score in list(neighbors[user])[:5]:
        click.echo(f"  user {neighbor:<8}similarity {score:.4f}")
    click.echo(f"\nRecommended for user {user}:")
    for item, score in lcsrec.UserKNN(neighbors).fit(data).recommend(user, 5):
        click.echo(f"  item {item:<8}score {score:.4f}")
