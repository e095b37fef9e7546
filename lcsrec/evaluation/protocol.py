"""The terms of an evaluation: its splits, cutoffs and metrics, each checked before any work."""

from collections.abc import Iterable
from typing import Any

from lcsrec._core.checks import one_of, whole_number
from lcsrec._core.errors import InputError, InputTypeError
from lcsrec.data.features import ItemFeatures
from lcsrec.data.interactions import Interactions, check_interactions
from lcsrec.data.splits import Split, k_fold
from lcsrec.evaluation.leaks import refuse_leak
from lcsrec.evaluation.next_cases import NextCases
from lcsrec.metrics import LIST_METRICS, METRICS
from lcsrec.metrics.hits import TestSet

Trial = Split | NextCases


def as_splits(splits: Interactions | Trial | Iterable[Trial]) -> list[Trial]:
    if isinstance(splits, Interactions):
        return list(k_fold(splits))
    listed: list[Any] = [splits] if isinstance(splits, NextCases) else list(splits)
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
    split: Trial, relevant: float | None, features: ItemFeatures | None
) -> TestSet:
    if not isinstance(features, ItemFeatures | None):
        raise InputTypeError(f"features must be ItemFeatures, not {type(features).__name__}")
    if isinstance(split, NextCases):
        return TestSet(split.train, split.test, relevant, features, split.histories, split.users)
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
