"""lcsrec evaluate and tune"""

from collections.abc import Sequence
from pathlib import Path

import click

from lcsrec import cross_validate, evaluation
from lcsrec._core.atomic import check_file_target
from lcsrec._core.errors import InputError
from lcsrec._core.formats import render
from lcsrec._core.progress import counted
from lcsrec._tables.exports import check_table_target
from lcsrec.cli import models, options
from lcsrec.cli.comparing import SimilarityOptions, comparing_options
from lcsrec.cli.files import INPUT, OUTPUT, GuardedCommand
from lcsrec.cli.reading import ReadOptions, reading_options
from lcsrec.cli.sections import section
from lcsrec.evaluation.protocol import Trial
from lcsrec.evaluation.results import RESULT_SUFFIXES
from lcsrec.evaluation.tuning import SPLITS, splitter
from lcsrec.metrics import AVERAGINGS, RATING_METRICS

_DEFAULTS = ["lcs", "cosine", "popularity"]
_NEXT_DEFAULTS = ["next", "vstan", "popularity"]
_NEXT_SPLITS = "basket", "leave-one-out", "prefixes"
_testing, _measuring = section("What is tested"), section("What is measured")
_relevant = _measuring(
    "--relevant",
    type=float,
    metavar="X",
    help="Count a test item as a hit only if it is rated at least X.  [default: the 75th "
    "percentile of the training ratings]",
)
_seed = _testing(
    "--seed", type=click.IntRange(0), metavar="N", default=0, help="Seed the split.  [default: 0]"
)
_ABOUT_SPLITS = (
    "random tests on a share of all pairs, time on the latest share of all events, last on each "
    "user's last few, and basket on all at each user's latest time."
)


@click.command(
    cls=GuardedCommand,
    epilog="lcsrec evaluate ratings.csv --model lcs --model ease --metric ndcg -o table.md",
)
@click.argument("ratings", type=INPUT)
@click.option(
    "--model",
    "names",
    multiple=True,
    type=click.Choice(models.NAMES),
    metavar="NAME",
    help=f"Evaluate this model. Repeat it for several. {models.ABOUT_NAMES}  [default: "
    f"{', '.join(_DEFAULTS)}; for what comes next, {', '.join(_NEXT_DEFAULTS)}]",
)
@click.option(
    "-o",
    "--output",
    type=OUTPUT,
    metavar="OUT",
    help="Also write the table to this .csv, .md or .tex file.",
)
@click.option(
    "--trec", metavar="FOLDER", help="Write the lists and the relevant items here, for trec_eval."
)
@_testing(
    "--split",
    type=click.Choice(["folds", *SPLITS, "leave-one-out", "prefixes"]),
    metavar="NAME",
    help=f"Choose what to test on. folds is cross-validation. {_ABOUT_SPLITS} leave-one-out "
    "predicts each user's last item, and prefixes each item of the latest sessions.  "
    "[default: folds]",
)
@_testing("--folds", type=int, metavar="N", default=5, help="Make N folds.  [default: 5]")
@_testing(
    "--share",
    type=float,
    default=0.2,
    help="Test on this share of the data, with the splits random, time and prefixes.  "
    "[default: 0.2]",
)
@_testing(
    "--last",
    type=int,
    metavar="N",
    default=5,
    help="Test on each user's last N events, with the split last.  [default: 5]",
)
@_testing("--validation", is_flag=True, help="With leave-one-out, test on the last item but one.")
@_testing(
    "--test", type=INPUT, metavar="FILE", help="Test on this file, and train on all of RATINGS."
)
@_testing(
    "--fixed-ratings",
    is_flag=True,
    help="Turn counts into ratings before the split, as Sanchez and Bellogin do.",
)
@_seed
@_measuring(
    "--cutoff",
    type=int,
    metavar="N",
    multiple=True,
    default=[5],
    help="Measure the first N items of each list. Repeat it for several.  [default: 5]",
)
@_relevant
@_measuring(
    "--metric",
    "metrics",
    multiple=True,
    type=click.Choice(evaluation.METRICS),
    metavar="NAME",
    help=f"Report one of {', '.join(evaluation.METRICS)}. Repeat it for several.  "
    "[default: all that apply]",
)
@_measuring(
    "--genres",
    type=INPUT,
    metavar="FILE",
    help="Take the features for alpha_ndcg, epd and eild from this table.",
)
@_measuring(
    "--averaging",
    type=click.Choice(AVERAGINGS),
    metavar="NAME",
    default="all",
    help="Average over all users who have a relevant item. The choices papers and papers-lastfm "
    "leave out those who get no list, as Sanchez and Bellogin do.  [default: all]",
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
    for name, model in counted(contenders.items(), "models", options.on_terminal()):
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
            progress=options.on_terminal(),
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


@click.command(
    cls=GuardedCommand,
    epilog="lcsrec tune ratings.csv --knn-only -o settings.json\n"
    "lcsrec fit ratings.csv --settings settings.json -o model",
)
@click.argument("ratings", type=INPUT)
@click.option(
    "-o",
    "--output",
    type=OUTPUT,
    metavar="FILE",
    help="Write the winning settings to this file, for --settings.",
)
@_testing(
    "--split",
    type=click.Choice(SPLITS),
    metavar="NAME",
    help=f"Choose what to test on. {_ABOUT_SPLITS}  [default: basket if users repeat items over "
    "time, else random]",
)
@_measuring(
    "--cutoff", type=int, metavar="N", default=5, help="Measure the first N items.  [default: 5]"
)
@_relevant
@click.option(
    "--features",
    type=INPUT,
    metavar="FILE",
    help="Also try comparing the items' features from this table.",
)
@click.option("--feature-column", metavar="NAME", help="Take the features from this column.")
@click.option("--knn-only", is_flag=True, help="Do not try the models ridge and next.")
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
