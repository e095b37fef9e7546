"""Evaluating one model on one split, or on several."""

from collections.abc import Iterable
from time import perf_counter
from typing import Any

import numpy as np

from lcsrec._checks import whole_number
from lcsrec._types import Floats
from lcsrec.data.features import ItemFeatures
from lcsrec.data.interactions import Interactions
from lcsrec.data.rows import owners
from lcsrec.data.splits import Split, k_fold
from lcsrec.evaluation.listing import listing_of
from lcsrec.evaluation.metrics import LIST_METRICS, RATING_METRICS, Judge, mean_of
from lcsrec.evaluation.report import Fold, Report
from lcsrec.recommenders.knn import UserKNN
from lcsrec.recommenders.relevance import means_by


def evaluate(
    model: Any,
    train: Interactions,
    test: Interactions,
    cutoff: int | Iterable[int] = 5,
    relevant: float | None = None,
    features: ItemFeatures | None = None,
    *,
    metrics: Iterable[str] | None = None,
    averaging: str = "all",
) -> Report:
    """Fit a model on `train`, and measure its lists against `test`.

    Parameters
    ----------
    model : model, or mapping from users to lists of items
        Any object with ``fit(data)`` and ``recommend(user, n)`` will do.
    cutoff : int or list of int
    relevant : float, optional
        The least test rating that is a hit: by default the training ratings' 75th percentile.
        Without ratings every test item is one.
    features : ItemFeatures, optional
        For alpha_ndcg, epd and eild.
    metrics : list of str, optional
        From `METRICS`. By default, all that the data and the model allow.
    averaging : {"all", "papers", "papers-lastfm"}
        "all" counts every user with a relevant item. The others leave out users without a list,
        as the papers' MovieLens and Last.fm tables do.

    Examples
    --------
    >>> train, test = Interactions([1, 2, 2], ["a", "a", "b"]), Interactions([1], ["b"])
    >>> report = evaluate(UserKNN(), train, test)
    >>> report["ndcg"], report["precision"]
    (1.0, 0.2)
    """
    return cross_validate(
        model,
        [Split(train, test)],
        cutoff,
        relevant,
        features,
        metrics=metrics,
        averaging=averaging,
    )


def cross_validate(
    model: Any,
    splits: Interactions | Iterable[Split],
    cutoff: int | Iterable[int] = 5,
    relevant: float | None = None,
    features: ItemFeatures | None = None,
    *,
    metrics: Iterable[str] | None = None,
    averaging: str = "all",
) -> Report:
    """As `evaluate`, averaged over splits. Plain data is split by ``k_fold(data, 5)``.

    Examples
    --------
    >>> from lcsrec import synthetic_data
    >>> report = cross_validate(UserKNN(), synthetic_data(200, 300, 5000).interactions)
    >>> low, high = report.interval("ndcg")
    >>> low < report["ndcg"] < high
    True
    """
    cutoffs = checked_cutoffs(cutoff)
    metrics = metrics if isinstance(metrics, str | None) else list(metrics)
    folds = []
    for train, test in as_splits(splits):
        judge = Judge(train, test, relevant, features, averaging)
        names = judge.chosen(metrics)
        started = perf_counter()
        listing = listing_of(model, judge, max(cutoffs))
        seconds = perf_counter() - started
        lists = listing.judged(judge, max(cutoffs))
        values = {
            f"{name}@{n}": judge.measure(name, lists, n)
            for n in cutoffs
            for name in names
            if name in LIST_METRICS
        }
        means = {name: mean_of(value) for name, value in values.items()}
        if errors := [name for name in names if name in RATING_METRICS]:
            if hasattr(model, "predict"):
                for name, (mean, by_user) in _rating_errors(model, judge).items():
                    if name in errors:
                        means[name], values[name] = mean, by_user
            elif metrics is not None:
                raise ValueError(f"{errors[0]} needs a model with predict(user, item)")
        folds.append(Fold(judge, listing, means, values, seconds))
    return Report(folds, cutoffs)


def as_splits(splits: Interactions | Split | Iterable[Split]) -> list[Split]:
    if isinstance(splits, Interactions):
        return k_fold(splits)
    listed: list[Any] = list(splits)
    if not listed:
        raise ValueError("there are no splits")
    return [Split(*listed)] if isinstance(listed[0], Interactions) else listed


def checked_cutoffs(cutoff: int | Iterable[int]) -> list[int]:
    given = cutoff if isinstance(cutoff, Iterable) else [cutoff]
    cutoffs = sorted({whole_number("cutoff", n, 1) for n in given})
    if not cutoffs:
        raise ValueError("there is no cutoff")
    return cutoffs


def _rating_errors(model: Any, judge: Judge) -> dict[str, tuple[float, Floats]]:
    """Each over all test pairs, and over each user's."""
    train = judge.train
    offsets, items, ratings = judge.test.weights.packed()
    users, items = owners(offsets), train.item_index.match(judge.test.item_index)[items]
    known = (judge.in_training[users] >= 0) & (items >= 0)
    ids = (
        train.user_index.take(judge.in_training[users[known]]),
        train.item_index.take(items[known]),
    )
    errors = np.full(len(users), np.nan)
    if isinstance(model, UserKNN):
        errors[known] = model.predict(*ids)
    else:
        errors[known] = list(map(model.predict, ids[0].tolist(), ids[1].tolist()))
    errors = np.abs(errors - ratings)
    made = ~np.isnan(errors)
    counts = np.bincount(users, made)
    return {
        "rmse": (
            mean_of(errors**2) ** 0.5,
            np.sqrt(means_by(np.bincount(users, np.nan_to_num(errors) ** 2), counts)),
        ),
        "mae": (mean_of(errors), means_by(np.bincount(users, np.nan_to_num(errors)), counts)),
        "predicted": (float(made.mean()), counts / np.diff(offsets)),
    }
