"""How good some lists are: pure functions of their hits, in one table of names and needs."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from lcsrec._types import Floats
from lcsrec.metrics import accuracy, diversity
from lcsrec.metrics.hits import Hits

AVERAGINGS = ("all", "papers", "papers-lastfm")


class Metric(NamedTuple):
    measure: Callable[[Hits], Floats | float]  # for each test user, NaN if left out; or for all
    needs: str | None = None
    papers_count_everyone: bool = False  # there, a user without a value scores 0


LIST_METRICS = {
    "ndcg": Metric(accuracy.ndcg),
    "precision": Metric(accuracy.precision),
    "recall": Metric(accuracy.recall),
    "map": Metric(accuracy.average_precision),
    "hit_rate": Metric(accuracy.hit_rate),
    "mrr": Metric(accuracy.reciprocal_rank),
    "epc": Metric(diversity.epc, None, True),
    "epd": Metric(diversity.epd, "features", True),
    "aggregate_diversity": Metric(diversity.aggregate_diversity),
    "alpha_ndcg": Metric(diversity.alpha_ndcg, "features", True),
    "eild": Metric(diversity.eild, "features", True),
    "gini": Metric(diversity.gini),
    "lcs_precision": Metric(accuracy.lcs_precision, "times"),
    "lcs_recall": Metric(accuracy.lcs_recall, "times"),
    "coverage": Metric(accuracy.coverage),
}
RATING_METRICS = ("rmse", "mae", "predicted")
METRICS = (*LIST_METRICS, *RATING_METRICS)


def measure(name: str, hits: Hits, averaging: str) -> Floats | float:
    metric = LIST_METRICS[name]
    values = metric.measure(hits)
    if averaging == "all" or isinstance(values, float) or name == "coverage":
        return values
    if metric.papers_count_everyone:
        return np.nan_to_num(values)
    if name == "precision" and averaging == "papers":
        values = np.nan_to_num(values)
    return np.where(hits.sizes > 0, values, np.nan)


def mean_of(values: Floats | float) -> float:
    """Over the users who count; NaN if none does."""
    counted = np.asarray(values)[~np.isnan(values)]
    return float(counted.mean()) if counted.size else np.nan
