"""Choosing settings on validation data, and testing only the winner."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from lcsrec._core.checks import one_of, whole_number
from lcsrec._core.display import Display
from lcsrec._core.progress import ticking
from lcsrec._types import FilePath
from lcsrec.baselines import Cosine, Popularity
from lcsrec.data.features import ItemFeatures
from lcsrec.data.interactions import Interactions, check_interactions, counts_days
from lcsrec.data.splits import Split, hold_out, last_basket, last_n, time_cut
from lcsrec.evaluation.leaks import refuse_leak
from lcsrec.evaluation.report import Report
from lcsrec.evaluation.results import Results
from lcsrec.evaluation.ridge_search import RidgeSearch
from lcsrec.evaluation.runs import cross_validate, evaluate
from lcsrec.evaluation.sweeps import sweep
from lcsrec.recommenders.base import Recommender
from lcsrec.recommenders.ridge.model import default_blend
from lcsrec.recommenders.sequential.histories import repeats_items
from lcsrec.recommenders.sequential.next_item import NextItem
from lcsrec.recommenders.settings_files import save_settings
from lcsrec.recommenders.user_knn import UserKNN
from lcsrec.similarity.blend import Part
from lcsrec.similarity.lcs import LCSSimilarity

SPLITS = ("random", "time", "last", "basket")
_KS, _QS = (10, 20, 30, 50, 70, 100, 150, 200, 300, 500), (1, 2)
_VALIDATED_USERS = 3000  # small data gets more validation splits, up to about this many lists
_MOST_VALIDATIONS = 4
_TIME_OPTIONS: tuple[tuple[dict[str, Any], ...], ...] = (
    ({"repeat": True},),
    tuple({"max_length": length} for length in (5, 20, 80)),
    tuple({"decay": decay} for decay in (0.001, 0.01, 0.1)),
    tuple({"forward": m, "backward": m} for m in (2, 10, 50)),
)


class Choice(NamedTuple):
    model: Recommender
    ndcg: float


@dataclass
class Tuner:
    """Searches that each give the best model of one kind, by nDCG on the validation splits."""

    splits: list[Split]
    cutoff: int = 5
    relevant: float | None = None
    n_jobs: int | None = -1
    progress: bool = False
    trials: int = field(default=0, init=False)

    def score(self, model: Recommender) -> Choice:
        self.trials += 1
        report = cross_validate(
            replace(model, n_jobs=self.n_jobs),
            self.splits,
            self.cutoff,
            self.relevant,
            metrics=["ndcg"],
            progress=self.progress,
        )
        return Choice(model, report["ndcg"])

    def best_of(self, models: Iterable[Recommender], *known: Choice) -> Choice:
        return max([*known, *map(self.score, models)], key=lambda choice: choice.ndcg)

    def knn(self, features: ItemFeatures | None = None) -> Choice:
        """The sequences first, at two normalizations; then the rest for the best of them."""
        data = self.splits[0].train
        symbols = {"item": "item"} | ({} if features is None else {"features": features})
        grid: dict[str, Any] = {"delta": [None], "preference": [None], "order": ["item"]}
        if "ratings" in data.roles:
            grid |= {"delta": [None, *_deltas(data)], "preference": [None, "mean"]}
        if data.times is not None:
            grid["order"] = ["item", "time"]
        best = self._best_of_sweep(
            [30, 100], [1], symbols=symbols, normalization=["sim2", "sim3"], **grid
        )
        settings: dict[str, Any] = {name: best[name] for name in grid}
        settings["symbols"] = symbols[best["symbols"]]
        grid = {name: {"best": value} for name, value in settings.items()}
        best = self._best_of_sweep(
            _KS, _QS, normalization=["sim1", "sim2", "sim3", "sim4", "sim5"], **grid
        )
        similarity = LCSSimilarity(**settings, normalization=best["normalization"])
        return Choice(UserKNN(similarity, best["k"], q=best["q"]), best["ndcg"])

    def cosine_knn(self) -> Choice:
        cosines = {"ratings": Cosine(), "binary": Cosine(binary=True)}
        best = self._best_of_sweep(_KS, (1, 2, 3, 4), symbols=[], others=cosines)
        return Choice(UserKNN(cosines[best["similarity"]], best["k"], q=best["q"]), best["ndcg"])

    def timed(self, best: Choice) -> Choice:
        """Adds each kind of time option to a kNN model in turn, if it helps."""
        for options in _TIME_OPTIONS:
            if "decay" in options[0] and not counts_days(self.splits[0].train):
                continue
            model = best.model
            assert isinstance(model, UserKNN)
            best = self.best_of([with_options(model, **option) for option in options], best)
        return best

    def ridge(
        self,
        features: ItemFeatures | None = None,
        parts: tuple[list[Part], list[Part]] | None = None,
    ) -> Choice:
        """`parts` is a blend to start from, and what to try adding to it."""
        data = self.splits[0].train
        start, additions = parts or (
            list(default_blend(data).parts),
            _additions(data, features),
        )
        search = RidgeSearch(self.splits, self.cutoff, self.relevant, self.n_jobs)
        with ticking("tuning UserRidge", self.progress):
            model = search.run(start, additions, self.progress)
        self.trials += search.trials - 1
        return self.score(model)

    def _best_of_sweep(self, k: Iterable[int], q: Iterable[float], **grid: Any) -> dict[str, Any]:
        results = sweep(
            self.splits,
            k,
            q=q,
            cutoff=self.cutoff,
            relevant=self.relevant,
            n_jobs=self.n_jobs,
            progress=self.progress,
            **grid,
        ).mean()
        self.trials += len(results)
        return results.best()


@dataclass(frozen=True, repr=False)
class Tuning:
    """`model` is the winner and `knn` the best plain kNN, both ready to fit on all the data.

    Examples
    --------
    >>> from lcsrec import load_settings, synthetic_data
    >>> data = synthetic_data(60, 100, 900).interactions
    >>> tune(data, learned=False).save(folder / "settings.json")
    >>> len(load_settings(folder / "settings.json").fit(data).recommend(1))
    10
    """

    model: Recommender
    knn: UserKNN
    validation: Mapping[str, float]
    test: Mapping[str, Report]
    trials: int

    @property
    def results(self) -> Results:
        rows = (
            {"model": name, "ndcg@validation": self.validation[name], **report}
            for name, report in self.test.items()
        )
        return Results(rows, self.test["winner"].cutoffs[0])

    def __repr__(self) -> str:
        return "\n".join([self.test["winner"].protocol, self.results.to_text(), self._winner()])

    def _repr_html_(self) -> str:
        rows = [list(row.values()) for row in self.results]
        protocol, columns = self.test["winner"].protocol, self.results.columns
        return Display(protocol, columns, rows, note=self._winner())._repr_html_()

    def _winner(self) -> str:
        return f"winner of {self.trials:,} settings: {self.model}"

    def save(self, path: FilePath) -> None:
        """Write the settings, for `load_settings` and for the commands' --settings."""
        save_settings(self.model, path, knn=self.knn)


def tune(
    data: Interactions | Split,
    features: ItemFeatures | None = None,
    *,
    split: str | None = None,
    cutoff: int = 5,
    relevant: float | None = None,
    learned: bool = True,
    seed: int = 0,
    n_jobs: int | None = -1,
    progress: bool = False,
) -> Tuning:
    """Search `UserKNN`, `UserRidge` and, for data with times, `NextItem` for the best nDCG.

    A test set is split off first, and validation sets from the rest in the same way.

    Parameters
    ----------
    data : Interactions, or a Split of your own
    features : ItemFeatures, optional
        Also try them as symbols.
    split : {"random", "time", "last", "basket"}, optional
        A fifth of the pairs, the latest fifth, each user's last `cutoff`, or each user's last
        basket. All but the first also try `repeat` and the time options of `UserKNN`. The
        default is "basket" if users repeat items over time, which "random" hides.
    learned : bool
        Whether to try `UserRidge` and `NextItem`.

    Examples
    --------
    >>> from lcsrec import synthetic_data
    >>> tuning = tune(synthetic_data(100, 150, 2000).interactions, learned=False)
    >>> tuning.results["model"]
    ['winner', 'cosine kNN', 'popularity']
    """
    split = split or _suited_split(data)
    divide = splitter(split, whole_number("cutoff", cutoff, 1))
    train, test = divide(data, seed) if isinstance(data, Interactions) else data
    refuse_leak(train, test)  # now, and not after the search
    tuner = Tuner(validation_splits(train, split, cutoff, seed), cutoff, relevant, n_jobs, progress)
    winner = knn = tuner.knn(features)
    if split != "random":
        winner = knn = tuner.timed(knn)
    if learned:
        ridge = tuner.ridge(features)
        again = [replace(ridge.model, repeat=True)] if knn.model.repeat else []
        sequential = [NextItem(features)] if "times" in train.roles else []
        winner = tuner.best_of([*again, *sequential], knn, ridge)
    trials = tuner.trials
    choices = {
        "winner": winner,
        "cosine kNN": tuner.cosine_knn(),
        "popularity": tuner.score(Popularity()),
    }
    metrics = ["ndcg", "precision", "recall"]
    reports = {
        name: evaluate(
            replace(choice.model, n_jobs=n_jobs),
            train,
            test,
            cutoff,
            relevant,
            metrics=metrics,
            progress=progress,
        )
        for name, choice in choices.items()
    }
    assert isinstance(knn.model, UserKNN)
    return Tuning(
        winner.model, knn.model, {name: c.ndcg for name, c in choices.items()}, reports, trials
    )


def validation_splits(train: Interactions, split: str, n: int, seed: int) -> list[Split]:
    count = np.clip(_VALIDATED_USERS // len(train.user_vocabulary), 1, _MOST_VALIDATIONS)
    return [
        splitter(split, n)(train, seed + more) for more in range(count if split == "random" else 1)
    ]


def splitter(name: str, n: int, share: float = 0.2) -> Callable[[Interactions, int], Split]:
    one_of("split", name, SPLITS)
    return {
        "random": lambda data, seed: hold_out(data, share, seed=seed),
        "time": lambda data, seed: time_cut(data, share),
        "basket": lambda data, seed: last_basket(data),
        "last": lambda data, seed: last_n(data, n),
    }[name]


def with_options(model: UserKNN, max_length: int | None = None, **options: Any) -> UserKNN:
    if max_length is not None and isinstance(model.similarity, LCSSimilarity):
        options["similarity"] = replace(model.similarity, max_length=max_length)
    return replace(model, **options)


def _suited_split(data: Interactions | Split) -> str:
    known = data if isinstance(data, Interactions) else check_interactions(data[0])
    return "basket" if "times" in known.roles and repeats_items(known) else "random"


def _deltas(data: Interactions) -> list[float]:
    """Equal ratings, and those within about one star of five."""
    span = np.ptp(data.columns["rating_levels"])
    return [0.0, float(f"{span / 4.5:.1g}")] if span else []


def _additions(data: Interactions, features: ItemFeatures | None) -> list[Part]:
    parts = []
    if "ratings" in data.roles:
        parts.append((LCSSimilarity(preference="mean"), 0.5))
        parts += [(LCSSimilarity(delta=delta), 0.5) for delta in _deltas(data)[1:]]
    if data.times is not None:
        parts += [(LCSSimilarity(order="time"), 0.5), (LCSSimilarity(max_length=20), 0.5)]
    if features is not None:
        parts.append((LCSSimilarity(features), 1.0))
    return [(similarity, 0.5, power) for similarity, power in parts]
