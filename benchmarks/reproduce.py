"""Rerun the papers' study, and print their figures beside ours."""

import argparse
import contextlib
from collections.abc import Callable
from pathlib import Path

import inputs
import numpy as np
import published
from scale import peak_gigabytes
from timing import once

import lcsrec
from lcsrec import LCSSimilarity, UserKNN, baselines, cross_validate, datasets
from lcsrec.evaluation import Results, Split, k_fold, sweep

PROTOCOL = {"cutoff": 5, "relevant": 5}
CLOSE = 0.01


def show(title: str, results: Results, path: Path) -> None:
    print(f"\n## {title}\n\n{results.to_text(3)}", flush=True)
    path.write_text(results.to_markdown(3) + "\n", "utf-8")


def lastfm(data: lcsrec.Interactions, out: Path) -> None:
    splits, rows = k_fold(data), []
    for name, (model, value) in published.lastfm().items():
        ours = cross_validate(
            model, splits, **PROTOCOL, metrics=["ndcg"], averaging="papers-lastfm"
        )["ndcg"]
        verdict = "yes" if abs(ours - value) <= CLOSE else "no"
        rows.append(
            {"model": name, "published": f"{value:.3f}", "ndcg": ours, f"within {CLOSE}": verdict}
        )
    show("Last.fm, five folds", Results(rows), out / "lastfm.md")
    curves = sweep(
        splits,
        delta=[None, 0, 1],
        normalization=["sim1", "sim2"],
        others={"cosine": baselines.Cosine()},
        fill=None,
        averaging="papers-lastfm",
        **PROTOCOL,
    )
    curves.plot_k().savefig(out / "lastfm-k.png", dpi=100)


def movielens(name: str, splits: list[Split], dataset: datasets.Dataset, out: Path) -> None:
    rows, honest = [], []
    for model_name, (model, values) in published.movielens(dataset.directors).items():
        # The topic models take a minute a split, so they run on the first alone.
        used = splits[:1] if isinstance(model, baselines.LDA | baselines.PLSA) else splits
        report = cross_validate(
            model,
            used,
            **PROTOCOL,
            features=dataset.genres,
            metrics=published.METRICS,
            averaging="papers",
        )
        rows += [
            {
                "model": model_name,
                "source": "published",
                **dict(zip(published.METRICS, values, strict=True)),
            },
            {"model": "", "source": "measured", **report},
        ]
        if model_name.startswith("f_"):
            everyone = np.multiply(report.per_split("ndcg"), report.per_split("coverage")).mean()
            honest.append(
                {
                    "model": model_name,
                    "ndcg": report["ndcg"],
                    "coverage": report["coverage"],
                    "nDCG over all users": f"{everyone:.3f}",
                }
            )
    show(f"{name}, the papers' averaging", Results(rows), out / "movielens.md")
    show("What leaving users out hides", Results(honest), out / "coverage.md")

    model = UserKNN(LCSSimilarity(dataset.directors, 1))
    fit = np.median([once(lambda: model.fit(splits[0].train))[0] for _ in range(5)])
    whole = np.median(
        [
            once(lambda: lcsrec.evaluate(model, *splits[0], **PROTOCOL, features=dataset.genres))[0]
            for _ in range(5)
        ]
    )
    print(f"\nOne evaluate with all metrics: {whole - fit:.2f} s beyond fitting")


def grid(splits: list[Split], dataset: datasets.Dataset, out: Path) -> None:
    symbols = {"f_ir": "item", "f_dr": dataset.directors, "f_gr": dataset.genres}
    options = {"averaging": "papers", **PROTOCOL}
    seconds, results = once(
        lambda: sweep(splits, symbols=symbols, fill=None, **published.GRID, **options)
    )
    print(
        f"\n## The grid\n\n{len(results) // len(splits):,} settings on {len(splits)} splits: "
        f"{seconds:.0f} s, peak {peak_gigabytes():.2f} GB"
    )
    for place in np.random.default_rng(0).choice(len(results), 12):
        row = results.rows[place]
        settings = {name: row[name] for name in published.GRID if name != "k"}
        model = UserKNN(LCSSimilarity(symbols[row["symbols"]], **settings), row["k"], fill=None)
        alone = lcsrec.evaluate(model, *splits[row["split"] - 1], metrics=["ndcg"], **options)
        if not np.array_equal(
            [alone["ndcg"], alone["coverage"]], [row["ndcg"], row["coverage"]], equal_nan=True
        ):
            raise SystemExit(f"the sweep and a separate run differ: {row}, {dict(alone)}")
    print("12 sampled cells equal separate runs")
    results.save(out / "grid.csv")
    everyone = Results(
        row | {"ndcg": np.nan_to_num(row["ndcg"]) * row["coverage"]} for row in results
    )
    print(f"Best under the papers' averaging: {results.best()}")
    print(f"Best over all users: {everyone.best()}")

    plain = results.where(preference=None, confidence=0)
    figures = {
        "sequences-k": plain.where(normalization="sim2").plot_k(),
        "normalizations-k": plain.where(symbols="f_dr", delta=1).plot_k(),
        "filters-k": results.where(
            symbols="f_dr", delta=1, normalization="sim2", preference=[None, "mean"]
        ).plot_k(),
        "coverage-papers": results.where(k=100).plot_coverage(by="confidence"),
        "coverage-all": everyone.where(k=100).plot_coverage(by="confidence"),
    }
    figures["coverage-papers"].suptitle("Over the users who get a list, as in the papers")
    figures["coverage-all"].suptitle("Over all users")
    for name, figure in figures.items():
        figure.savefig(out / f"{name}.png", dpi=100)


def find(folder: Path, load: Callable[[Path], datasets.Dataset]) -> datasets.Dataset | None:
    for path in [folder, *sorted(folder.glob("*.zip"))]:
        with contextlib.suppress(FileNotFoundError):
            return load(path)
    return None


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "data", type=Path, help="a HetRec 2011 folder or zip, or a folder that holds them"
    )
    parser.add_argument(
        "--only",
        nargs="+",
        choices=["lastfm", "tables", "grid"],
        default=["lastfm", "tables", "grid"],
    )
    parser.add_argument(
        "--out", type=Path, default=Path("results"), help="folder for tables and plots"
    )
    options = parser.parse_args()
    music, movies = (
        find(options.data, datasets.load_lastfm),
        find(options.data, datasets.load_hetrec_movielens),
    )
    pairs = next(options.data.glob("**/ratings_filled.tsv"), None)
    if not (music or movies or pairs):
        parser.error(
            f"found no HetRec data in {options.data}; see https://grouplens.org/datasets/hetrec-2011/"
        )
    options.out.mkdir(parents=True, exist_ok=True)
    if music and "lastfm" in options.only:
        lastfm(music.interactions.counts_to_ratings(fixed=True), options.out)
    if movies:
        name, splits = "HetRec MovieLens, five folds", k_fold(movies.interactions)
    elif pairs:
        name = "HetRec pairs, 70% simulated ratings, five hold-outs of known ratings"
        movies, splits = inputs.known_hold_outs(pairs, 5)
    else:
        return
    if movies.directors is None or movies.genres is None:
        parser.error("the MovieLens data needs movie_directors.dat and movie_genres.dat")
    if "grid" in options.only:  # first, so that the peak memory is its own
        grid(splits, movies, options.out)
    if "tables" in options.only:
        movielens(name, splits, movies, options.out)


if __name__ == "__main__":
    main()
