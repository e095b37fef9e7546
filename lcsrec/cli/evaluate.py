"""lcsrec evaluate and tune"""

from pathlib import Path

import click

from lcsrec import cross_validate, evaluation, read_features
from lcsrec.cli import models, options
from lcsrec.data.atomic import check_file_target
from lcsrec.data.exports import check_table_target
from lcsrec.evaluation.metrics import AVERAGINGS
from lcsrec.evaluation.results import RESULT_SUFFIXES
from lcsrec.evaluation.tuning import SPLITS, splitter

_DEFAULT_MODELS = ["lcs", "cosine", "popularity"]
_relevant = click.option(
    "--relevant", type=float, help="The least rating that is a hit.  [default: the 75th percentile]"
)
_seed = click.option("--seed", type=click.IntRange(0), default=0, show_default=True)


@click.command()
@click.argument("ratings")
@click.option(
    "--model",
    "names",
    multiple=True,
    type=click.Choice(models.NAMES),
    metavar="NAME",
    help=f"Repeatable: {', '.join(models.NAMES)}.  [default: {', '.join(_DEFAULT_MODELS)}]",
)
@click.option("--split", type=click.Choice(["folds", *SPLITS]), help="[default: folds]")
@click.option("--folds", type=int, default=5, show_default=True)
@click.option(
    "--share", type=float, default=0.2, show_default=True, help="Tested by random and time."
)
@click.option(
    "--last", type=int, default=5, show_default=True, help="Of each user, tested by last."
)
@click.option("--test", metavar="FILE", help="Test on this file, and train on all of RATINGS.")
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
@click.option("--genres", metavar="FILE", help="Item features for alpha_ndcg, epd and eild.")
@click.option("--averaging", type=click.Choice(AVERAGINGS), default="all", show_default=True)
@_seed
@click.option("-o", "--output", metavar="OUT", help="Also write the table: .csv, .md or .tex.")
@click.option(
    "--trec", metavar="FOLDER", help="Write a run for each model and split, and the qrels."
)
@models.modelling_options
@options.comparing_options
@options.jobs_option
@options.reading_options
def evaluate(
    ratings: str,
    names: tuple[str, ...],
    split: str | None,
    folds: int,
    share: float,
    last: int,
    test: str | None,
    cutoff: tuple[int, ...],
    relevant: float | None,
    metrics: tuple[str, ...],
    genres: str | None,
    averaging: str,
    seed: int,
    output: str | None,
    trec: str | None,
    modelling: models.Modelling,
    comparing: options.Comparing,
    jobs: int,
    reading: options.Reading,
) -> None:
    """Compare models on RATINGS: a file, or the folder or zip of a public data set."""
    options.refuse_overwriting(output, ratings, test, genres, comparing.features)
    if output:
        check_table_target(output, RESULT_SUFFIXES)
    if test and split:
        raise ValueError("--test and --split both say what to test on; give one")
    dataset = reading.load(ratings)
    data = dataset.interactions
    features = read_features(genres, text_ids=reading.text_ids) if genres else dataset.genres
    named = list(names) or _DEFAULT_MODELS[bool(modelling.settings) :]
    contenders = modelling.models(named, comparing, reading.text_ids, jobs, features)
    if test:
        splits = [evaluation.Split(data, reading.read(test))]
    elif split in (None, "folds"):
        splits = evaluation.k_fold(data, folds, seed=seed)
    else:
        splits = [splitter(str(split), last, share)(data, seed)]
    reports = {}
    for name, model in contenders.items():
        # Rating errors are left blank for a model that predicts none.
        can = [
            m
            for m in metrics
            if hasattr(model, "predict") or m not in evaluation.metrics.RATING_METRICS
        ]
        reports[name] = cross_validate(
            model,
            splits,
            cutoff,
            relevant,
            features,
            metrics=can if metrics else None,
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
    rows = [["", *reports]]
    rows += [[m, *(f"{r[m]:.4f}" if m in r else "" for r in reports.values())] for m in metrics]
    if first.has_users(lead := metrics[0]) and all(lead in report for report in reports.values()):
        rows.append(
            [f"{lead} ± (95%)", *(f"{r.interval(lead)[1] - r[lead]:.4f}" for r in reports.values())]
        )
        tests = [
            f"{evaluation.compare(r, first, lead).p_value:.2g}" for r in list(reports.values())[1:]
        ]
        rows += [[f"{lead} p, against {rows[0][1]}", "", *tests]] * bool(tests)
    rows.append(["seconds a split", *(f"{report.seconds:.2f}" for report in reports.values())])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = (
        "  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]) for row in rows
    )
    return "\n".join([first.protocol, *map(str.rstrip, lines)])


@click.command()
@click.argument("ratings")
@click.option("-o", "--output", metavar="FILE", help="Write the winning settings, for --settings.")
@click.option("--split", type=click.Choice(SPLITS), default="random", show_default=True)
@click.option("--cutoff", type=int, default=5, show_default=True)
@_relevant
@click.option("--features", metavar="FILE", help="Also try the items' features as symbols.")
@click.option("--feature-column", metavar="NAME", help="The feature column of that file.")
@click.option("--knn-only", is_flag=True, help="Do not try learned weights.")
@_seed
@options.jobs_option
@options.reading_options
def tune(
    ratings: str,
    output: str | None,
    split: str,
    cutoff: int,
    relevant: float | None,
    features: str | None,
    feature_column: str | None,
    knn_only: bool,
    seed: int,
    jobs: int,
    reading: options.Reading,
) -> None:
    """Search the settings on validation data, and test the winner."""
    options.refuse_overwriting(output, ratings, features)
    if output:
        check_file_target(output)
    symbols = (
        read_features(features, feature=feature_column, text_ids=reading.text_ids)
        if features
        else None
    )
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
