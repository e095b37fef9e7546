"""lcsrec evaluate and tune"""

from collections.abc import Sequence
from pathlib import Path

import click

from lcsrec import cross_validate, evaluation
from lcsrec._core.atomic import check_file_target
from lcsrec._core.errors import InputError
from lcsrec._tables.exports import check_table_target
from lcsrec.cli import models, options
from lcsrec.cli.comparing import SimilarityOptions, comparing_options
from lcsrec.cli.files import INPUT, OUTPUT, GuardedCommand
from lcsrec.cli.reading import ReadOptions, reading_options
from lcsrec.evaluation.formats import render
from lcsrec.evaluation.protocol import Trial
from lcsrec.evaluation.results import RESULT_SUFFIXES
from lcsrec.evaluation.tuning import SPLITS, splitter
from lcsrec.metrics import AVERAGINGS, RATING_METRICS

_DEFAULTS = ["lcs", "cosine", "popularity"]
_NEXT_DEFAULTS = ["next", "vstan", "popularity"]
_NEXT_SPLITS = "basket", "leave-one-out", "prefixes"
_relevant = click.option(
    "--relevant", type=float, help="The least rating that is a hit.  [default: the 75th percentile]"
)
_seed = click.option("--seed", type=click.IntRange(0), default=0, show_default=True)


@click.command(cls=GuardedCommand)
@click.argument("ratings", type=INPUT)
@click.option(
    "--model",
    "names",
    multiple=True,
    type=click.Choice(models.NAMES),
    metavar="NAME",
    help=f"Repeatable: {', '.join(models.NAMES)}.  [default: {', '.join(_DEFAULTS)}; "
    f"for what comes next, {', '.join(_NEXT_DEFAULTS)}]",
)
@click.option(
    "--split",
    type=click.Choice(["folds", *SPLITS, "leave-one-out", "prefixes"]),
    help="[default: folds]",
)
@click.option("--folds", type=int, default=5, show_default=True)
@click.option(
    "--share",
    type=float,
    default=0.2,
    show_default=True,
    help="The share of the data that the splits random, time and prefixes test on.",
)
@click.option(
    "--last",
    type=int,
    default=5,
    show_default=True,
    help="How many of each user's interactions the split last tests on.",
)
@click.option(
    "--validation", is_flag=True, help="With leave-one-out, test on the last item but one."
)
@click.option(
    "--test", type=INPUT, metavar="FILE", help="Test on this file, and train on all of RATINGS."
)
@click.option(
    "--cutoff", type=int, multiple=True, default=[5], show_default=True, help="Repeatable."
)
@_relevant
@click.option(
    "--metric",
    "metrics",
    multiple=True,
    type=click.Choice(evaluation.METRICS),
    metavar="NAME",
    help=f"Repeatable: {', '.join(evaluation.METRICS)}.  [default: all that apply]",
)
@click.option(
    "--genres", type=INPUT, metavar="FILE", help="Item features for alpha_ndcg, epd and eild."
)
@click.option("--averaging", type=click.Choice(AVERAGINGS), default="all", show_default=True)
@click.option(
    "--fixed-ratings",
    is_flag=True,
    help="Turn counts into ratings before the split, as the papers do.",
)
@_seed
@click.option(
    "-o", "--output", type=OUTPUT, metavar="OUT", help="Also write the table: .csv, .md or .tex."
)
@click.option(
    "--trec", metavar="FOLDER", help="Write a run for each model and split, and the qrels."
)
@models.modelling_options
@comparing_options
@options.jobs_option
@reading_options
def evaluate(
    ratings: str,
    names: tuple[str, ...],
    split: str | None,
    folds: int,
    share: float,
    last: int,
    validation: bool,
    test: str | None,
    cutoff: tuple[int, ...],
    relevant: float | None,
    metrics: tuple[str, ...],
    genres: str | None,
    averaging: str,
    fixed_ratings: bool,
    seed: int,
    output: str | None,
    trec: str | None,
    modelling: models.ModelOptions,
    comparing: SimilarityOptions,
    jobs: int,
    reading: ReadOptions,
) -> None:
    """Compare models on RATINGS: a file, or the folder or zip of a public data set."""
    if output:
        check_table_target(output, RESULT_SUFFIXES)
    if test and split not in (None, "prefixes"):
        raise InputError("--test and --split both say what to test on; give one")
    if validation and split != "leave-one-out":
        raise InputError("--validation applies to --split leave-one-out")
    dataset = reading.load(ratings)
    data = dataset.interactions
    if fixed_ratings:
        data = data.counts_to_ratings(fixed=True)
    features = reading.features(genres) if genres else dataset.genres
    ours, *rivals = _NEXT_DEFAULTS if split in _NEXT_SPLITS else _DEFAULTS
    named = list(names) or (rivals if modelling.settings else [ours, *rivals])
    contenders = modelling.models(named, comparing, reading, jobs, features)
    tested = reading.read(test) if test else None
    splits: Sequence[Trial]
    if split == "prefixes":
        splits = [evaluation.every_prefix(data, tested, share=share)]
    elif split == "leave-one-out":
        splits = [evaluation.leave_one_out(data, validation=validation)]
    elif tested is not None:
        splits = [evaluation.Split(data, tested)]
    elif split in (None, "folds"):
        splits = evaluation.k_fold(data, folds, seed=seed)
    else:
        splits = [splitter(str(split), last, share)(data, seed)]
    reports = {}
    for name, model in contenders.items():
        # Rating errors are left blank for a model that predicts none.
        chosen = [m for m in metrics if hasattr(model, "predict") or m not in RATING_METRICS]
        reports[name] = cross_validate(
            model,
            splits,
            cutoff,
            relevant,
            features,
            metrics=chosen if metrics else None,
            averaging=averaging,
        )
    click.echo(_table(reports))
    if output:
        evaluation.Results.of(reports).save(output)
    if trec:
        Path(trec).mkdir(exist_ok=True)
        for name, report in reports.items():
            for place in range(len(splits)):
                files = Path(trec, f"{name}.{place + 1}.run"), Path(trec, f"{place + 1}.qrels")
                report.save_trec(*files, split=place, name=name)


def _table(reports: dict[str, evaluation.Report]) -> str:
    """A row for each metric, which stays narrow; then the first metric's uncertainty."""
    first, *_ = reports.values()
    metrics = list(dict.fromkeys(metric for report in reports.values() for metric in report))
    rows = [[m, *(f"{r[m]:.4f}" if m in r else "" for r in reports.values())] for m in metrics]
    lead, (_, *rest) = metrics[0], reports.values()
    if all(lead in report for report in reports.values()) and first.has_users(lead):
        margins = (report.interval(lead)[1] - report[lead] for report in reports.values())
        rows.append([f"{lead} ± (95%)", *(f"{margin:.4f}" for margin in margins)])
        if rest:
            tests = (f"{evaluation.compare(report, first, lead).p_value:.2g}" for report in rest)
            rows.append([f"{lead} p, against {next(iter(reports))}", "", *tests])
    if len({report.protocol for report in reports.values()}) > 1:
        rows.append(["users averaged", *(f"{r.averaged_users:,}" for r in reports.values())])
        rows.append(["already seen", *(f"{r.forbidden_share:.1%}" for r in reports.values())])
    rows.append(["seconds a split", *(f"{report.seconds:.2f}" for report in reports.values())])
    table = render(["", *reports], rows, [False] + [True] * len(reports), "text")
    return f"{first.protocol}\n{table}"


@click.command(cls=GuardedCommand)
@click.argument("ratings", type=INPUT)
@click.option(
    "-o",
    "--output",
    type=OUTPUT,
    metavar="FILE",
    help="Write the winning settings, for --settings.",
)
@click.option(
    "--split",
    type=click.Choice(SPLITS),
    help="[default: basket if users repeat items over time, else random]",
)
@click.option("--cutoff", type=int, default=5, show_default=True)
@_relevant
@click.option(
    "--features", type=INPUT, metavar="FILE", help="Also try the items' features as symbols."
)
@click.option("--feature-column", metavar="NAME", help="The feature column of that file.")
@click.option("--knn-only", is_flag=True, help="Do not try UserRidge or NextItem.")
@_seed
@options.jobs_option
@reading_options
def tune(
    ratings: str,
    output: str | None,
    split: str | None,
    cutoff: int,
    relevant: float | None,
    features: str | None,
    feature_column: str | None,
    knn_only: bool,
    seed: int,
    jobs: int,
    reading: ReadOptions,
) -> None:
    """Search the settings on validation data, and test the winner."""
    if output:
        check_file_target(output)
    symbols = reading.features(features, feature=feature_column) if features else None
    tuning = evaluation.tune(
        reading.read(ratings),
        symbols,
        split=split,
        cutoff=cutoff,
        relevant=relevant,
        learned=not knn_only,
        seed=seed,
        n_jobs=jobs,
        progress=options.on_terminal(),
    )
    click.echo(tuning)
    if output:
        tuning.save(output)
        options.say(f"wrote the settings to {output}")
