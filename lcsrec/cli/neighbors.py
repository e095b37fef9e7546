"""lcsrec neighbors"""

import time

import click

from lcsrec.cli import options
from lcsrec.data.exports import check_table_target


@click.command()
@click.argument("ratings")
@click.option("-o", "--output", required=True, metavar="OUT", help="A .csv, .tsv or .parquet file.")
@click.option(
    "-k", type=click.IntRange(0), default=100, show_default=True, help="Neighbours for each user."
)
@options.comparing_options
@options.jobs_option
@options.reading_options
def neighbors(
    ratings: str,
    output: str,
    k: int,
    jobs: int,
    comparing: options.Comparing,
    reading: options.Reading,
) -> None:
    """Find each user's nearest neighbours in RATINGS ("-" is standard input)."""
    options.refuse_overwriting(output, ratings, comparing.features)
    check_table_target(output)
    similarity = comparing.similarity(reading.text_ids)
    data = reading.read(ratings)
    started = time.perf_counter()
    found = similarity.neighbors(data, k, jobs, progress=options.on_terminal())
    seconds = time.perf_counter() - started
    found.save(output)
    options.say(f"wrote {found.sizes.sum():,} neighbours to {output} (found in {seconds:.2f} s)")
