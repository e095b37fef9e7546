"""Evaluating one model on one split, or on several."""

import copy
from collections.abc import Iterable, Mapping
from dataclasses import replace
from time import perf_counter

import numpy as np

from lcsrec._core.checks import one_of
from lcsrec._core.errors import InputError, InputTypeError
from lcsrec._core.numeric import ratio
from lcsrec._core.progress import counted, ticking
from lcsrec._core.rows import owners
from lcsrec._types import Floats
from lcsrec.data.features import ItemFeatures
from lcsrec.data.interactions import Interactions
from lcsrec.data.splits import Split
from lcsrec.evaluation.listing import Contender, listing_of
from lcsrec.evaluation.next_cases import NextCases
from lcsrec.evaluation.protocol import (
    Trial,
    as_splits,
    checked_cutoffs,
    checked_test_set,
    chosen_metrics,
)
from lcsrec.evaluation.report import Fold, Report
from lcsrec.metrics import AVERAGINGS, LIST_METRICS, RATING_METRICS, mean_of, measure
from lcsrec.metrics.hits import TestSet
from lcsrec.recommenders.base import Recommender
from lcsrec.recommenders.user_knn import UserKNN


def evaluate(
    model: Contender,
    train: Interactions,
    test: Interactions,
    cutoff: int | Iterable[int] = 5,
    relevant: float | None = None,
    features: ItemFeatures | None = None,
    *,
    metrics: Iterable[str] | None = None,
    averaging: str = "all",
    progress: bool = False,
) -> Report:
    """Fit a model on `train`, and measure its lists against `test`.

    One of lcsrec's models that is already fitted is left as it is, and a copy is fitted.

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
    progress : bool
        Show signs of life on standard error.

    Examples
    --------
    >>> train, test = Interactions([1, 2, 2], ["a", "a", "b"]), Interactions([1], ["b"])
    >>> report = evaluate(UserKNN(), train, test)
    >>> report["ndcg"], report["precision"]
    (1.0, 0.2)
    """
    if isinstance(model, Recommender) and model.is_fitted:
        model = replace(model)
    test_set, cutoffs = (
        checked_test_set(Split(train, test), relevant, features),
        checked_cutoffs(cutoff),
    )
    fold = _fold(model, test_set, cutoffs, metrics, averaging, progress)
    return Report([fold], cutoffs, averaging)


def cross_validate(
    model: Contender,
    splits: Interactions | Trial | Iterable[Trial],
    cutoff: int | Iterable[int] = 5,
    relevant: float | None = None,
    features: ItemFeatures | None = None,
    *,
    metrics: Iterable[str] | None = None,
    averaging: str = "all",
    progress: bool = False,
) -> Report:
    """As `evaluate`, averaged over splits. Plain data is split by ``k_fold(data, 5)``.

    Each split fits a copy of the model.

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
    folds = [
        _fold(
            _copy_of(model),
            checked_test_set(split, relevant, features),
            cutoffs,
            metrics,
            averaging,
            progress,
        )
        for split in counted(as_splits(splits), "splits", progress)
    ]
    return Report(folds, cutoffs, averaging)


def evaluate_next(
    model: Contender,
    cases: NextCases,
    cutoff: int | Iterable[int] = 10,
    *,
    metrics: Iterable[str] = ("ndcg", "hit_rate", "mrr"),
    progress: bool = False,
) -> Report:
    """Fit a copy of a model on `cases.train`, and measure its list for each case's history.

    The cases come from `leave_one_out` or `every_prefix`. The model's `repeat` says whether it may
    list an item of the history.

    Examples
    --------
    >>> from lcsrec import baselines, evaluation
    >>> data = Interactions([1] * 5 + [2] * 3, list("abcdeabc"), times=range(8))
    >>> evaluate_next(baselines.SequentialRules(), evaluation.leave_one_out(data))["hit_rate"]
    0.5
    """
    if not isinstance(cases, NextCases):
        raise InputTypeError("cases must come from leave_one_out or every_prefix")
    return cross_validate(model, cases, cutoff, metrics=metrics, progress=progress)


def _copy_of(model: Contender) -> Contender:
    if isinstance(model, Recommender):
        return replace(model)
    try:
        return model if isinstance(model, Mapping) else copy.deepcopy(model)
    except TypeError:  # it holds a lock, a connection or the like
        return copy.copy(model)


def _fold(
    model: Contender,
    test_set: TestSet,
    cutoffs: list[int],
    metrics: Iterable[str] | None,
    averaging: str,
    progress: bool,
) -> Fold:
    one_of("averaging", averaging, AVERAGINGS)
    names = chosen_metrics(test_set, metrics)
    errors = [name for name in names if name in RATING_METRICS]
    if errors and metrics is not None and not hasattr(model, "predict"):
        raise InputError(f"{errors[0]} needs a model with predict(user, item)")
    started = perf_counter()
    with ticking(f"evaluating {type(model).__name__}", progress):
        listing = listing_of(model, test_set, max(cutoffs))
    seconds = perf_counter() - started
    hits = listing.hits(test_set, max(cutoffs))
    values = {
        f"{name}@{cutoff}": measure(name, hits.at(cutoff), averaging)
        for cutoff in cutoffs
        for name in names
        if name in LIST_METRICS
    }
    means = {name: mean_of(value) for name, value in values.items()}
    if errors and hasattr(model, "predict"):
        found = _rating_errors(_predictions(model, test_set), test_set)
        for name in errors:
            means[name], values[name] = found[name]
    skips_seen = isinstance(model, Recommender) and not model.repeats
    return Fold(test_set, listing, means, values, seconds, skips_seen)


def _predictions(model: object, test_set: TestSet) -> Floats:
    """For each test pair; NaN where the training data lacks its user or its item."""
    train, test = test_set.train, test_set.test
    offsets, items, _ = test.weights.whole().packed()
    users = test_set.in_training[owners(offsets)]
    items = train.item_vocabulary.match(test.item_vocabulary)[items]
    known = (users >= 0) & (items >= 0)
    user_ids, item_ids = train.user_ids[users[known]], train.item_ids[items[known]]
    predictions = np.full(len(users), np.nan)
    if isinstance(model, UserKNN):
        predictions[known] = model.predict(user_ids, item_ids)
    elif hasattr(model, "predict"):
        predictions[known] = list(
            map(model.predict, user_ids.tolist(), item_ids.tolist(), strict=True)
        )
    return predictions


def _rating_errors(predictions: Floats, test_set: TestSet) -> dict[str, tuple[float, Floats]]:
    """Each over all test pairs, and over each user's."""
    offsets, _, ratings = test_set.test.weights.whole().packed()
    errors, users = np.abs(predictions - ratings), owners(offsets)
    is_made = ~np.isnan(errors)

    def by_user(values: Floats) -> Floats:
        return ratio(np.bincount(users, np.nan_to_num(values)), np.bincount(users, is_made), np.nan)

    return {
        "rmse": (mean_of(errors**2) ** 0.5, np.sqrt(by_user(errors**2))),
        "mae": (mean_of(errors), by_user(errors)),
        "predicted": (float(is_made.mean()), np.bincount(users, is_made) / np.diff(offsets)),
    }
