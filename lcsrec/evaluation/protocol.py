"""The terms of an evaluation: its splits, cutoffs and metrics, each checked before any work."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from lcsrec._core.checks import one_of, whole_number
from lcsrec._core.errors import InputError, InputTypeError
from lcsrec._core.numeric import sort_keys
from lcsrec._core.rows import owners
from lcsrec._kernels import _arrays
from lcsrec._types import Array
from lcsrec.data.features import ItemFeatures
from lcsrec.data.interactions import Interactions, check_interactions
from lcsrec.data.splits import Split, k_fold
from lcsrec.metrics import LIST_METRICS, METRICS
from lcsrec.metrics.hits import TestSet

_CHANCE_COPIES = 0.05  # of the test rows, which may equal a training row without being a leak


def as_splits(splits: Interactions | Split | Iterable[Split]) -> list[Split]:
    if isinstance(splits, Interactions):
        return k_fold(splits)
    listed: list[Any] = list(splits)
    if not listed:
        raise InputError("there are no splits")
    return [Split(*listed)] if isinstance(listed[0], Interactions) else listed


def checked_cutoffs(cutoff: int | Iterable[int]) -> list[int]:
    given = cutoff if isinstance(cutoff, Iterable) else [cutoff]
    cutoffs = sorted({whole_number("cutoff", n, 1) for n in given})
    if not cutoffs:
        raise InputError("there is no cutoff")
    return cutoffs


def checked_test_set(
    split: Split, relevant: float | None, features: ItemFeatures | None
) -> TestSet:
    if not isinstance(features, ItemFeatures | None):
        raise InputTypeError(f"features must be ItemFeatures, not {type(features).__name__}")
    train, test = map(check_interactions, split)
    test_set = TestSet(train, test, relevant, features)
    if not (test_set.in_training >= 0).any():
        raise InputError("no test user is in the training data")
    if not len(test_set.items):
        raise InputError(f"no test rating reaches relevant={test_set.threshold:g}")
    if test_set.seen_share:
        refuse_leak(train, test)
    return test_set


def chosen_metrics(test_set: TestSet, metrics: Iterable[str] | None) -> list[str]:
    """The metrics asked for and coverage, or all that the data allows."""
    has = {
        None: True,
        "features": test_set.features is not None,
        "times": "times" in test_set.test.roles,
        "ratings": "ratings" in test_set.test.roles and "ratings" in test_set.train.roles,
    }
    needs = dict.fromkeys(METRICS, "ratings") | {name: m.needs for name, m in LIST_METRICS.items()}
    if metrics is None:
        return [name for name in METRICS if has[needs[name]]]
    metrics = [metrics] if isinstance(metrics, str) else list(metrics)
    for name in metrics:
        one_of("a metric", name, METRICS)
        if not has[needs[name]]:
            raise InputError(f"{name} needs {needs[name]}, and there are none")
    return list(dict.fromkeys([*metrics, "coverage"]))


def refuse_leak(train: Interactions, test: Interactions) -> None:
    """Refuse test rows that are copies of training rows. A repeat at a later time is no copy."""
    rows = _row_numbers(train, test)
    known, tested = rows[: len(train)], rows[len(train) :]
    copies = np.isin(tested, known).mean()
    # A log with coarse times or none repeats rows by nature, within the training data as well.
    natural = 1 - np.count_nonzero(np.bincount(known)) / len(known)
    if copies == 1 or copies > _CHANCE_COPIES + 2 * natural:
        raise InputError(
            f"{copies:.0%} of the test rows are in the training data too, so the model would be "
            "tested on what it has seen; remove them from the training data"
        )


def _row_numbers(train: Interactions, test: Interactions) -> Array:
    """One number for equal rows: those of the training data, then those of the test data."""
    users = train.user_vocabulary.match(test.user_vocabulary)[owners(test.offsets)]
    items = train.item_vocabulary.match(test.item_vocabulary)[test.item_codes]
    columns = [np.append(owners(train.offsets), users), np.append(train.item_codes, items)]
    for role in set(train.roles) & set(test.roles):
        first, second = getattr(train, role), getattr(test, role)
        if (first.dtype.kind == "M") == (second.dtype.kind == "M"):  # else they cannot be compared
            columns.append(np.append(first, second))
    numbers = np.zeros(len(columns[0]), np.int64)
    for column in columns:
        distinct, codes = _arrays.factorize(sort_keys(column))
        numbers = _arrays.factorize(numbers * len(distinct) + codes)[1].astype(np.int64)
    return numbers
