"""lcsrec neighbors"""

import re
import time
from collections.abc import Iterator
from contextlib import contextmanager

import click

from lcsrec import LCSSimilarity, UserKNN, load_settings, precompute
from lcsrec._core.errors import InputError
from lcsrec._core.extras import needing_extra
from lcsrec.cli import options
from lcsrec.cli.comparing import SimilarityOptions, comparing_options, say_order
from lcsrec.cli.files import INPUT, GuardedCommand
from lcsrec.cli.reading import ReadOptions, reading_options
from lcsrec.cli.sections import section
from lcsrec.precompute.job import check_target

_offline = section("Large and nightly jobs")


@click.command(
    cls=GuardedCommand, epilog="lcsrec neighbors ratings.csv --order time --histories -o store"
)
@click.argument("ratings", type=INPUT)
@options.neighbors_output
@click.option(
    "-k", type=click.IntRange(0), metavar="N", help="Keep N neighbours a user.  [default: 100]"
)
@click.option(
    "--threshold",
    type=float,
    help="Keep every neighbour with at least this similarity, or with -k the best k of them.",
)
@click.option(
    "--settings", type=INPUT, metavar="FILE", help="Use the similarity and k that `tune` chose."
)
@_offline(
    "--histories",
    is_flag=True,
    help="Store the data too, so that `recommend` and `update --append` need no more.",
)
@_offline("--full", is_flag=True, help="Store the LCS length of every pair, for `export`.")
@_offline(
    "--spare",
    type=click.IntRange(0),
    metavar="N",
    help="Store N neighbours beyond k, with which `update` fills gaps.  [default: k/5]",
)
@_offline("--shard", metavar="I/N", help="Compute only part I of N, from 1, for `merge` to join.")
@_offline("--scheduler", metavar="ADDRESS", help="Run on the Dask cluster at this address.")
@_offline("--dry-run", is_flag=True, help="Estimate the time, memory and disk, and write nothing.")
@comparing_options
@options.jobs_option
@reading_options
def neighbors(
    ratings: str,
    output: str,
    k: int | None,
    threshold: float | None,
    full: bool,
    histories: bool,
    spare: int | None,
    shard: str | None,
    scheduler: str | None,
    dry_run: bool,
    settings: str | None,
    jobs: int,
    comparing: SimilarityOptions,
    reading: ReadOptions,
) -> None:
    """Find each user's nearest neighbours in RATINGS ("-" is standard input).

    A job that was interrupted resumes when the same command is run again.
    """
    started = time.perf_counter()
    similarity = comparing.similarity(reading)
    if settings:
        similarity, chosen_k = _chosen(settings, comparing)
        k = chosen_k if k is None and threshold is None and not full else k
    job = precompute.Job(
        similarity, k, threshold=threshold, full=full, spare=spare, histories=histories
    )
    part = _part(shard)
    check_target(job, output, part)
    data = reading.read(ratings)
    say_order(similarity, data)
    with _cluster(scheduler):
        if dry_run:
            reading_time = time.perf_counter() - started
            with options.working("estimating"):
                seconds, memory, disk = precompute.estimate(
                    job, data, jobs, path=output, shard=part
                )
            click.echo(f"time    {reading_time + seconds:,.1f} s")
            click.echo(f"memory  {options.size(memory)}\ndisk    {options.size(disk)}")
            return
        summary = job.run(data, output, jobs, shard=part, progress=options.on_terminal())
    resumed = f" (resumed after {summary.resumed:,})" if summary.resumed else ""
    options.say(
        f"wrote {output}: {summary.users:,} users{resumed}, {time.perf_counter() - started:.2f} s"
    )


def _chosen(settings: str, comparing: SimilarityOptions) -> tuple[LCSSimilarity, int | None]:
    if options.given(comparing):
        raise InputError(
            f"{options.given(comparing)[0]} cannot change the similarity in {settings}"
        )
    model = load_settings(settings, "knn")
    if not isinstance(model, UserKNN) or not isinstance(model.similarity, LCSSimilarity):
        raise InputError(f"{settings} describes no UserKNN on an LCS similarity")
    return model.similarity, model.k


def _part(shard: str | None) -> tuple[int, int] | None:
    if shard is None:
        return None
    found = re.fullmatch(r"(\d+)/(\d+)", shard)
    if not found or not 1 <= int(found[1]) <= int(found[2]):
        raise InputError(f"--shard must be I/N with I from 1 to N, such as 1/8, not {shard!r}")
    return int(found[1]), int(found[2])


@contextmanager
def _cluster(address: str | None) -> Iterator[None]:
    if address is None:
        yield
        return
    import joblib

    with needing_extra("dask", "--scheduler"):
        from distributed import Client
    with Client(address), joblib.parallel_config(backend="dask"):  # type: ignore[no-untyped-call]
        yield
