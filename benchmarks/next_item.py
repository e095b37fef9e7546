"""NextItem with its defaults: accuracy, the controls and speed. See also next_item_peers.py."""

import argparse
import pickle
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path

import inputs
import numpy as np
from scale import apart, load, peak_gigabytes
from timing import once

import lcsrec
from lcsrec import Events, Interactions, NextItem, Recommender, UserRidge
from lcsrec.baselines import VSTAN, PersonalFrequency, Popularity, SequentialRules
from lcsrec.evaluation import (
    NextCases,
    Report,
    Results,
    Split,
    compare,
    every_prefix,
    last_basket,
    last_n,
    leave_one_out,
    time_cut,
)
from lcsrec.recommenders.sequential.design import Design

SEQUENCES = inputs.FOLDER / "sequences"
METRICS = "ndcg", "hit_rate", "mrr"
LEAD = 0.1
Table = tuple[str, Results]


@dataclass(frozen=True)
class Task:
    split: Callable[[bool], NextCases | Split]  # given whether to test on validation items
    cutoff: int
    targets: dict[str, float]  # by metric; a target of 0 is LEAD over the best rival
    rivals: tuple[Recommender, ...] = ()
    features: Path | None = None


def events(name: str) -> Interactions:
    return lcsrec.read_interactions(SEQUENCES / name / "events.tsv.gz")


def last_items(name: str, validation: bool) -> NextCases:
    return leave_one_out(events(name), validation=validation)


def sessions(name: str, validation: bool) -> NextCases:
    train, test = (
        lcsrec.read_interactions(SEQUENCES / name / f"{part}.tsv.gz", user="session")
        for part in ("train", "test")
    )
    return every_prefix(train, share=0.08) if validation else every_prefix(train, test)


def divided(
    read: Callable[[], Interactions], divide: Callable[[Interactions], Split], validation: bool
) -> Split:
    split = divide(read())
    return divide(split.train) if validation else split


def ratings(name: str) -> Interactions:
    return lcsrec.read_interactions(inputs.path_of(name))


def by_last_item(name: str, target: float, features: bool = False) -> Task:
    path = SEQUENCES / name / "features.tsv.gz" if features else None
    rivals = () if features else (SequentialRules(), VSTAN())
    return Task(partial(last_items, name), 10, {"ndcg": target}, rivals, path)


def by_session(name: str, hit_rate: float, mrr: float) -> Task:
    rivals = SequentialRules(repeat=True), VSTAN(repeat=True)
    return Task(partial(sessions, name), 20, {"hit_rate": hit_rate, "mrr": mrr}, rivals)


def by_time(name: str, divide: Callable[[Interactions], Split]) -> Task:
    rivals = *(Popularity(days) for days in (3, 7, 14, 30, None)), UserRidge(landmarks=2000)
    return Task(partial(divided, partial(ratings, name), divide), 5, {"ndcg": 0}, rivals)


TASKS = {
    "beauty": by_last_item("beauty", 0.062),
    "beauty-features": by_last_item("beauty", 0.068, features=True),
    "toys": by_last_item("toys", 0.071),
    "toys-features": by_last_item("toys", 0.081, features=True),
    "lastfm-tags": by_last_item("lastfm-tags", 0.052),
    "diginetica": by_session("diginetica", 0.58, 0.21),
    "tmall": by_session("tmall", 0.53, 0.245),
    "tafeng": Task(
        partial(divided, partial(events, "tafeng"), last_basket),
        10,
        {"ndcg": 0},
        (PersonalFrequency(), Popularity(repeat=True)),
    ),
    "ml-latest-small": by_time("ml-latest-small", partial(last_n, n=5)),
    "movietweetings": by_time("MovieTweetings", time_cut),
}
CONTROLLED = "beauty", "toys", "lastfm-tags", "diginetica", "tmall"


class Summed(NextItem):
    _design = Design(views=tuple(view._replace(summed=True) for view in Design().views))


class WithoutAlignments(NextItem):
    """The votes still pick the candidates, but the ranker sees nothing that is made from them."""

    _design = Design(withheld=("alignments", "own alignments", "second hop"))


def shuffled(data: Interactions) -> Interactions:
    """Each user's times, dealt out to their items at random."""
    order = np.lexsort((np.random.default_rng(0).random(len(data)), data.users))
    return Interactions(data.users, data.items, times=data.times[order])


def measured(model: Recommender, split: NextCases | Split, cutoff: int) -> Report:
    return lcsrec.cross_validate(model, split, cutoff, metrics=METRICS)


@cache
def with_defaults(name: str, validation: bool) -> tuple[NextCases | Split, Report]:
    task = TASKS[name]
    split = task.split(validation)
    features = task.features and lcsrec.read_features(task.features)
    return split, measured(NextItem(features), split, task.cutoff)


def with_margin(report: Report, metric: str) -> str:
    return f"{report[metric]:.4f} ± {report.interval(metric)[1] - report[metric]:.4f}"


def lead(report: Report, other: Report, metric: str) -> str:
    shares = np.divide(compare(report, other, metric)[:3], other[metric])
    return "{:+.1%} ({:+.1%} to {:+.1%})".format(*shares)


def accuracy(options: argparse.Namespace) -> Iterator[Table]:
    validation = options.validation
    for name in options.data:
        task, (split, ours) = TASKS[name], with_defaults(name, validation)
        rivals = {str(model): measured(model, split, task.cutoff) for model in task.rivals}
        first = next(iter(task.targets))
        rows = [
            {"model": label}
            | {f"{metric} (95%)": with_margin(report, metric) for metric in METRICS}
            | {f"NextItem's lead in {first}": "" if report is ours else lead(ours, report, first)}
            for label, report in ({"NextItem()": ours} | rivals).items()
        ]
        verdicts = []
        for metric, target in (task.targets if options.targets and not validation else {}).items():
            target = target or (1 + LEAD) * max(report[metric] for report in rivals.values())
            verdict = "met" if ours[metric] >= target else "MISSED"
            verdicts.append(f"; {metric} target {target:.4f} {verdict}")
        yield f"{name}, cutoff {task.cutoff}{''.join(verdicts)}", Results(rows)


def controls(options: argparse.Namespace) -> Iterator[Table]:
    validation = options.validation
    for name in filter(CONTROLLED.__contains__, options.data):
        cutoff, (cases, ours) = TASKS[name].cutoff, with_defaults(name, validation)
        mixed = replace(cases, train=shuffled(cases.train), histories=shuffled(cases.histories))
        rows = []
        for label, model in ("matches summed", Summed()), ("no alignments", WithoutAlignments()):
            report = measured(model, cases, cutoff)
            change = lead(report, ours, "ndcg")
            rows.append(
                {"control": label, "ndcg (95%)": with_margin(report, "ndcg"), "change": change}
            )
        report = measured(NextItem(), mixed, cutoff)
        change = f"{report['ndcg'] / ours['ndcg'] - 1:+.1%}"  # other data, so it is not paired
        rows.append(
            {"control": "shuffled", "ndcg (95%)": with_margin(report, "ndcg"), "change": change}
        )
        yield f"{name}: controls, against ndcg@{cutoff} {with_margin(ours, 'ndcg')}", Results(rows)


def histories_of(data: Interactions, count: int, length: int | None = None) -> list[list[int]]:
    """Some whole histories, or the first `length` items of those that have more."""
    events = Events.of(data)
    histories = np.split(data.item_ids[events.items], events.offsets[1:-1])
    histories = [items[:length].tolist() for items in histories if len(items) > (length or 0)]
    return histories[:: max(1, len(histories) // count)]


def latency(model: NextItem, histories: list[list[int]]) -> tuple[float, float]:
    """The median and the 90th percentile of the whole public call, in milliseconds."""
    seconds = [once(partial(model.recommend_for, items, 20))[0] for items in histories]
    return tuple(np.percentile(seconds, [50, 90]) * 1e3)


class FewCases(NextItem):
    """Fits sooner, and serves at the same speed."""

    _design = Design(cases=4000)


def copied(data: Interactions, copies: int, new_items: bool) -> Interactions:
    """Copies of the histories under new users, and of the same items or of new ones."""
    copy = np.repeat(np.arange(copies), len(data))
    users, items, times = (np.tile(part, copies) for part in (data.users, data.items, data.times))
    items = items + new_items * copy * (data.item_ids.max() + 1)
    return Interactions(users + copy * (data.user_ids.max() + 1), items, times=times)


def _generate_large(file: Path) -> None:
    file.write_bytes(pickle.dumps(lcsrec.synthetic_data(500_000, 100_000, 10_000_000)[0], 5))


def _fit_large(file: Path) -> tuple[float, float]:
    data = load(file)
    return once(lambda: NextItem().fit(data))[0], peak_gigabytes()


def speed(options: argparse.Namespace) -> Iterator[Table]:
    def row(work: str, value: float, most: float | None = None) -> dict[str, str]:
        target = "" if most is None else f"{most:.3g}{'' if value <= most else ' MISSED'}"
        cells = {"work": work, "measured": f"{value:.3g}"}
        return cells | {"at most": target} if options.targets else cells

    train = last_items("beauty", True).train
    rows = [row("Fitting Beauty, s", once(lambda: NextItem().fit(train))[0])]

    cases = sessions("diginetica", True)
    live = histories_of(cases.histories, 3000)
    median, high = latency(FewCases().fit(cases.train), live)
    rows += [
        row("A live Diginetica session, median ms", median, 1),
        row("90th percentile", high, 2),
    ]
    for work, new_items, most in ("catalogue", True, None), ("events", False, 2 * median):
        model = FewCases().fit(copied(cases.train, 10, new_items))
        rows.append(row(f"With ten times the {work}, median ms", latency(model, live)[0], most))

    dense = lcsrec.synthetic_data(6040, 3700, 1_000_000).interactions
    median, _ = latency(FewCases().fit(dense), histories_of(dense, 500, 200))
    rows.append(row("200 items, on synthetic data sized as MovieLens 1M, median ms", median, 3))
    yield "Speed", Results(rows)

    with tempfile.TemporaryDirectory() as folder:
        apart(_generate_large, Path(folder, "data"))
        seconds, peak = apart(_fit_large, Path(folder, "data"))
    yield "10M synthetic events", Results([row("Fitting, s", seconds), row("Peak, GB", peak, 4)])


def main() -> None:
    parts = {part.__name__: part for part in (accuracy, controls, speed)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--data", nargs="+", choices=TASKS, default=list(TASKS))
    parser.add_argument("--validation", action="store_true", help="leave the test items alone")
    parser.add_argument("--targets", action="store_true", help="show each figure's target")
    parser.add_argument("--out", type=Path, default=Path("results"), help="folder for the report")
    options = parser.parse_args()
    if not SEQUENCES.is_dir():
        parser.error("LCSREC_DATA must name a folder that holds sequences/")
    options.out.mkdir(parents=True, exist_ok=True)
    with (options.out / "next_item.md").open("w", encoding="utf-8") as report:
        for name in options.only:
            for title, results in parts[name](options):
                print(f"\n## {title}\n\n{results.to_text()}\n", flush=True)
                report.write(f"## {title}\n\n{results.to_markdown()}\n\n")


if __name__ == "__main__":
    main()
