"""One model's measures, their uncertainty, and paired comparisons."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from lcsrec._core.checks import fraction
from lcsrec._core.display import Display
from lcsrec._core.errors import InputError, UnknownId
from lcsrec._core.numeric import ratio
from lcsrec._core.vocabulary import encode_ids
from lcsrec._types import Array, FilePath, Floats
from lcsrec.evaluation.listing import Listing
from lcsrec.evaluation.trec import write_trec
from lcsrec.metrics.hits import TestSet


class Fold(NamedTuple):
    test_set: TestSet
    listing: Listing
    means: dict[str, float]
    values: dict[str, Floats | float]
    seconds: float
    skips_seen: bool  # the model lists no item that its user has


class Report(Mapping[str, float]):
    """Metrics by name, each the mean over the splits: "ndcg@5", or "ndcg" for a single cutoff.

    Examples
    --------
    >>> from lcsrec import Interactions, evaluate
    >>> report = evaluate({1: ["c", "b"]}, Interactions([1], ["a"]), Interactions([1], ["b"]))
    >>> report["recall"], report.averaged_users
    (1.0, 1)
    """

    def __init__(self, folds: list[Fold], cutoffs: list[int], averaging: str) -> None:
        self._folds, self.cutoffs, self.averaging = folds, cutoffs, averaging
        tested = np.concatenate([fold.test_set.units for fold in folds])
        self._users, self._user_of_value = encode_ids(tested, "user")

    def __iter__(self) -> Iterator[str]:
        names = self._folds[0].means
        return (name.split("@")[0] if len(self.cutoffs) == 1 else name for name in names)

    def __len__(self) -> int:
        return len(self._folds[0].means)

    def __getitem__(self, metric: str) -> float:
        return float(np.mean(self.per_split(metric)))

    def __repr__(self) -> str:
        width = max(map(len, self))
        return "\n".join([self.protocol, *(f"{name:{width}}  {self[name]:.4f}" for name in self)])

    def _repr_html_(self) -> str:
        rows = []
        for name in self:
            interval = (
                "{:.4f} to {:.4f}".format(*self.interval(name)) if self.has_users(name) else ""
            )
            rows.append([name, f"{self[name]:.4f}", interval])
        return Display(self.protocol, ["metric", "mean", "95% interval"], rows)._repr_html_()

    @property
    def relevant(self) -> float | None:
        """The least relevant rating, averaged over the splits; None without ratings."""
        thresholds = [fold.test_set.threshold for fold in self._folds]
        return None if None in thresholds else float(np.mean(np.array(thresholds)))

    @property
    def cold_users(self) -> int:
        """Test users who are absent from training, summed over the splits."""
        test_sets = (fold.test_set for fold in self._folds if fold.test_set.histories is None)
        return sum(int((test_set.in_training < 0).sum()) for test_set in test_sets)

    @property
    def seconds(self) -> float:
        """What fitting and listing took on a split: the median."""
        return float(np.median([fold.seconds for fold in self._folds]))

    @property
    def averaged_users(self) -> int:
        """The test users over whom accuracy is averaged."""
        counted = np.concatenate([fold.test_set.counts > 0 for fold in self._folds])
        if self.averaging != "all":
            counted &= np.concatenate([fold.listing.rows.sizes > 0 for fold in self._folds])
        return len(np.unique(self._user_of_value[counted]))

    @property
    def forbidden_share(self) -> float:
        """The share of relevant test items that the model may not list, as their users had them."""
        return float(np.mean([f.test_set.seen_share if f.skips_seen else 0 for f in self._folds]))

    @property
    def unknown_share(self) -> float:
        """The share of relevant test items that are absent from the training data."""
        return float(np.mean([fold.test_set.unknown_share for fold in self._folds]))

    @property
    def protocol(self) -> str:
        """What was measured, and over whom."""
        relevant = "every test item" if self.relevant is None else f"rating ≥ {self.relevant:g}"
        splits = "1 split" if len(self._folds) == 1 else f"{len(self._folds)} splits"
        who = "a relevant item" if self.averaging == "all" else "a relevant item and a list"
        users = (
            f"{len(self.user_ids):,} test users, {self.cold_users:,} absent from training; "
            f"accuracy is the mean of the {self.averaged_users:,} with {who}"
        )
        if self._folds[0].test_set.histories is not None:
            users = (
                f"the mean of {len(self._user_of_value):,} cases from {len(self.user_ids):,} users"
            )
        return (
            f"cutoff {', '.join(map(str, self.cutoffs))}; relevant: {relevant}; {splits}; "
            f"averaging: {self.averaging}\n"
            f"{users}\n"
            f"relevant items that could not be listed: {self.forbidden_share:.1%} already seen, "
            f"{self.unknown_share:.1%} absent from training"
        )

    @property
    def user_ids(self) -> Array:
        """The users of any test set, ascending."""
        return self._users.array

    def per_split(self, metric: str) -> list[float]:
        return [fold.means[self._key(metric)] for fold in self._folds]

    def has_users(self, metric: str) -> bool:
        """Whether a metric has a value for each user, and not just one for all lists."""
        return not isinstance(self._folds[0].values[self._key(metric)], float)

    def per_user(self, metric: str) -> Floats:
        """For each of `user_ids`, the mean over the splits; NaN for a user who is not counted."""
        return self._by_user(self._values(metric))

    def interval(self, metric: str, confidence: float = 0.95) -> tuple[float, float]:
        """A t interval of the mean, with users as the independent units."""
        margin = self._margin(self._values(metric), confidence)
        return self[metric] - margin, self[metric] + margin

    def save_trec(
        self, run: FilePath, qrels: FilePath, *, split: int = 0, name: str = "lcsrec"
    ) -> None:
        """Write the lists and the relevant items for trec_eval. Scores count down the ranks.

        Characters that would break a line, such as spaces, are percent-encoded. Both files hold
        the users with a relevant item, and an empty list is written as the item "(none)".
        """
        fold = self._folds[split]
        write_trec(run, qrels, fold.test_set, fold.listing, max(self.cutoffs), name)

    def _key(self, metric: str) -> str:
        means = self._folds[0].means
        key = metric if metric in means or len(self.cutoffs) > 1 else f"{metric}@{self.cutoffs[0]}"
        if key not in means:
            raise UnknownId(f"the report has no {metric!r}; it has {', '.join(self)}")
        return key

    def _values(self, metric: str) -> Floats:
        if not self.has_users(metric):
            raise InputError(f"{metric} is a property of all lists together, not of a user's")
        return np.concatenate([fold.values[self._key(metric)] for fold in self._folds])

    def _sums(self, values: Floats) -> tuple[Array, Array]:
        users = self._user_of_value
        return np.bincount(users, np.nan_to_num(values)), np.bincount(users, ~np.isnan(values))

    def _by_user(self, values: Floats) -> Floats:
        return ratio(*self._sums(values), np.nan)

    def _margin(self, values: Floats, confidence: float) -> float:
        from scipy.special import stdtrit

        confidence = fraction("confidence", confidence)
        totals, counts = self._sums(values)
        users = np.count_nonzero(counts)
        if users < 2:
            return np.nan
        # A user's values in several splits are not independent, so they count as one cluster.
        residuals = totals - counts * totals.sum() / counts.sum()
        error = np.sqrt(users / (users - 1) * np.square(residuals).sum()) / counts.sum()
        return float(stdtrit(users - 1, (1 + confidence) / 2) * error)


class Comparison(NamedTuple):
    """The first model's mean lead, its interval, and a two-sided Wilcoxon test over users.

    Examples
    --------
    >>> lead = Comparison(difference=0.02, low=0.01, high=0.03, p_value=0.001, users=500)
    >>> lead.low > 0  # the first model is ahead, at the confidence that `compare` was given
    True
    """

    difference: float
    low: float
    high: float
    p_value: float
    users: int


def compare(
    first: Report, second: Report, metric: str = "ndcg", confidence: float = 0.95
) -> Comparison:
    """Compare two reports from the same splits, on the users that both count.

    Examples
    --------
    >>> from lcsrec import UserKNN, baselines, cross_validate, synthetic_data
    >>> data = synthetic_data(500, 400, 20_000).interactions
    >>> reports = [cross_validate(model, data) for model in (UserKNN(), baselines.Random())]
    >>> compare(*reports).p_value < 0.001
    True
    """
    from scipy.stats import wilcoxon

    def protocol(report: Report) -> list[object]:
        test_sets = [fold.test_set for fold in report._folds]
        sets = [
            (
                one.train.fingerprint,
                one.test.fingerprint,
                one.threshold,
                one.histories and one.histories.fingerprint,
            )
            for one in test_sets
        ]
        return [report._key(metric), report.averaging, sets]

    if protocol(first) != protocol(second):
        raise InputError("the reports differ in their splits, cutoff, relevant or averaging")
    differences = first._values(metric) - second._values(metric)
    by_user = first._by_user(differences)
    by_user = by_user[~np.isnan(by_user)].round(12)  # so that equal differences tie
    if not len(by_user):
        raise InputError(f"no user has {metric} in both reports")
    mean, margin = float(np.nanmean(differences)), first._margin(differences, confidence)
    p_value = float(wilcoxon(by_user).pvalue) if by_user.any() else 1.0
    return Comparison(mean, mean - margin, mean + margin, p_value, len(by_user))
