"""How well the models rank: each tuned on validation data, and tested with all users counted."""

import argparse
import itertools
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import inputs
import numpy as np
from scale import apart, peak_gigabytes
from timing import once

import lcsrec
from lcsrec import Blend, Interactions, LCSSimilarity, Recommender, UserKNN, UserRidge
from lcsrec.baselines import ALS, EASE, Cosine, Popularity
from lcsrec.evaluation import Report, Results, Split, compare, hold_out, k_fold, last_n, time_cut
from lcsrec.evaluation.tuning import Tuner, validation_splits, with_options

PARTS = ("models", "landmarks", "time", "large")
CUTOFF = 5


def measured(
    model: Recommender | list[Recommender], splits: list[Split], relevant: float | None
) -> Report:
    """One model on all the splits, or each split's own."""
    models = model if isinstance(model, list) else [model] * len(splits)
    reports = [
        lcsrec.evaluate(one, *split, CUTOFF, relevant, metrics=["ndcg"])
        for one, split in zip(models, splits, strict=True)
    ]
    return Report([report._folds[0] for report in reports], [CUTOFF], "all")


def row_of(name: str, report: Report, reference: Report, against: str) -> dict[str, object]:
    lead, base = compare(report, reference), reference["ndcg"]
    return {
        "model": name,
        "ndcg": report["ndcg"],
        "± (95%)": f"{report.interval('ndcg')[1] - report['ndcg']:.4f}",
        f"against {against}": ""
        if report is reference
        else "{:+.1%} ({:+.1%} to {:+.1%})".format(*np.divide(lead[:3], base)),
        "coverage": report["coverage"],
    }


def data_sets(
    count: int,
) -> Iterator[tuple[str, list[Split], float | None, lcsrec.ItemFeatures | None]]:
    for name, relevant in ("Last.fm", 5), ("ml-latest-small", 4):
        source = inputs.load(name)
        yield source.name, k_fold(inputs.with_ratings(source.data))[:count], relevant, None
    if (path := inputs.path_of("HetRec pairs")).exists():
        dataset, splits = inputs.known_hold_outs(path, count)
        yield "HetRec pairs, 70% simulated ratings", splits, 5, dataset.directors


def shuffled(data: Interactions) -> np.ndarray:
    return np.random.default_rng(0).permutation(len(data))


def tuned(
    train: Interactions, relevant: float | None, features: lcsrec.ItemFeatures | None
) -> dict[str, Recommender]:
    """About fifteen settings for each model that must be fitted, and a sweep for each kNN."""
    tuner = Tuner(validation_splits(train, "random", CUTOFF, 0), CUTOFF, relevant)
    ridge = tuner.ridge(features).model
    cosines = [(Cosine(binary), 0.5, power) for power in (2, 3) for binary in (False, True)]
    on_cosine = [(Cosine(), 1, 1), (Cosine(binary=True), 0.5, 1)], cosines
    in_any_order = Blend(
        [(replace(part, order=shuffled), *rest) for part, *rest in ridge.similarity.parts]
    )
    strengths = [25 * 2**power for power in range(8)]
    als = itertools.product((16, 32, 64), (10, 30, 100), (0.3, 1))
    return {
        "Popularity": Popularity(),
        "Cosine kNN": tuner.cosine_knn().model,
        "ALS": tuner.best_of([ALS(*settings) for settings in als]).model,
        "EASE": tuner.best_of(
            [EASE(s, binary) for s in strengths for binary in (False, True)]
        ).model,
        "LCS kNN, default": UserKNN(),
        "LCS kNN": tuner.knn(features).model,
        "UserRidge, default": UserRidge(),
        "UserRidge": ridge,
        "Control: UserRidge on cosine": tuner.ridge(parts=on_cosine).model,
        "Control: UserRidge, shuffled histories": replace(
            ridge, similarity=in_any_order, alpha=None
        ),
    }


def models(count: int) -> Iterator[tuple[str, Results]]:
    for name, splits, relevant, features in data_sets(count):
        chosen = [tuned(train, relevant, features) for train, _ in splits]
        reports = {
            model: measured([one[model] for one in chosen], splits, relevant) for model in chosen[0]
        }
        best = max(("Cosine kNN", "ALS", "EASE"), key=lambda model: reports[model]["ndcg"])
        rows = []
        for model, report in reports.items():
            fits = [
                once(lambda one=one, train=train, model=model: one[model].fit(train))[0]
                for one, (train, _) in zip(chosen, splits, strict=True)
            ]
            rows.append(
                row_of(model, report, reports[best], best) | {"fit, s": f"{np.median(fits):.2f}"}
            )
        yield f"{name}, {len(splits)} splits", Results(rows).without("coverage")
        for model, other in ("UserRidge", "LCS kNN"), ("UserRidge, default", "LCS kNN, default"):
            gain = reports[model]["ndcg"] / reports[other]["ndcg"] - 1
            print(f"{model} over {other}: {gain:+.1%}")
        for model in ("LCS kNN", "UserRidge", "EASE", "ALS"):
            print(*(f"  {one[model]}" for one in chosen), sep="\n")


def landmarks(count: int) -> Iterator[tuple[str, Results]]:
    tweets = inputs.load("MovieTweetings")
    rows = []
    for name, splits, relevant, _ in [
        *data_sets(1),
        (tweets.name, [hold_out(tweets.data)], None, None),
    ]:
        users = len(splits[0].train.user_ids)
        choices = {"exact": UserRidge()} | {
            f"1/{part}": UserRidge(landmarks=users // part) for part in (5, 20, 50)
        }
        scores = {
            label: measured(model, splits, relevant)["ndcg"]
            for label, model in (choices | {"kNN": UserKNN()}).items()
        }
        rows.append(
            {"data": name, "users": users}
            | {label: f"{score:.3f}" for label, score in scores.items()}
        )
    yield "nDCG by the share of users who are landmarks", Results(rows)


def time_options(count: int) -> Iterator[tuple[str, Results]]:
    for name, split, divide in (
        ("MovieTweetings", "time", time_cut),
        ("ml-latest-small", "last", lambda data: last_n(data, CUTOFF)),
    ):
        source = inputs.load(name)
        train, test = divide(source.data)
        tuner = Tuner(validation_splits(train, split, CUTOFF, 0), CUTOFF)
        plain = tuner.best_of([UserKNN(k=k) for k in (30, 100, 300, 1000)]).model
        by_time = replace(plain, similarity=LCSSimilarity(order="time"))
        options = {
            "Popularity": [Popularity()],
            "Recent popularity": [Popularity(days) for days in (3, 7, 14, 30, 365, 3650)],
            "kNN": [plain],
            "kNN, time order": [by_time],
            "kNN, shuffled order": [replace(plain, similarity=LCSSimilarity(order=shuffled))],
            "kNN, skip_covered": [replace(plain, skip_covered=True)],
            "kNN, max_length": [with_options(plain, max_length=m) for m in (3, 5, 10, 20, 50)],
            "kNN, decay": [
                replace(plain, decay=decay) for decay in (1e-4, 1e-3, 0.01, 0.03, 0.1, 0.3)
            ],
            "kNN, forward and backward": [
                replace(plain, forward=m, backward=b) for m in (2, 5, 20) for b in (0, m)
            ],
            "kNN, repeat": [replace(plain, repeat=True)],
            "kNN, all tuned together": [tuner.timed(tuner.knn()).model],
            "UserRidge, at most 2,000 landmarks": [UserRidge(landmarks=2000)],
        }
        chosen = {
            label: one[0] if len(one) == 1 else tuner.best_of(one).model
            for label, one in options.items()
        }
        reports = {
            label: measured(model, [Split(train, test)], None) for label, model in chosen.items()
        }
        rows = [row_of(label, report, reports["kNN"], "kNN") for label, report in reports.items()]
        yield f"{source.name}: {reports['kNN'].protocol}", Results(rows)
        print(*(f"  {label}: {model}" for label, model in chosen.items()), sep="\n")


def _fit_large() -> dict[str, object]:
    train, test = hold_out(lcsrec.synthetic_data(200_000, 50_000, 5_000_000).interactions)
    test = test.take(test.users % 100 == 0)
    model = UserRidge()
    report = measured(model, [Split(train, test)], None)
    peak = peak_gigabytes()
    return {
        "users": len(train.user_ids),
        "fit and 2,000 lists, s": f"{report.seconds:.0f}",
        "peak, GB": f"{peak:.2f}",
        "ndcg": report["ndcg"],
        "kNN": f"{measured(UserKNN(), [Split(train, test)], None)['ndcg']:.4f}",
    }


def large(count: int) -> Iterator[tuple[str, Results]]:
    yield "UserRidge on synthetic data", Results([apart(_fit_large)])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument(
        "--splits", type=int, choices=range(1, 6), default=3, help="for the models' table"
    )
    parser.add_argument("--out", type=Path, default=Path("results"), help="folder for the report")
    options = parser.parse_args()
    options.out.mkdir(parents=True, exist_ok=True)
    parts = dict(zip(PARTS, (models, landmarks, time_options, large), strict=True))
    with (options.out / "accuracy.md").open("w", encoding="utf-8") as report:
        for title, results in itertools.chain.from_iterable(
            parts[name](options.splits) for name in options.only
        ):
            print(f"\n## {title}\n\n{results.to_text()}\n", flush=True)
            report.write(f"## {title}\n\n{results.to_markdown()}\n\n")


if __name__ == "__main__":
    main()
