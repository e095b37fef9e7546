"""One model's measures, their uncertainty, and paired comparisons."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import NamedTuple
from urllib.parse import quote

import numpy as np

from lcsrec._checks import finite_number
from lcsrec._types import Array, FilePath, Floats
from lcsrec.data.atomic import check_file_target, replacing
from lcsrec.data.ids import Ids, UnknownId, encode_ids
from lcsrec.data.rows import owners
from lcsrec.evaluation.listing import Listing
from lcsrec.evaluation.metrics import Judge
from lcsrec.recommenders.relevance import means_by


class Fold(NamedTuple):
    judge: Judge
    listing: Listing
    means: dict[str, float]
    values: dict[str, Floats | float]
    seconds: float


class Report(Mapping[str, float]):
    """Metrics by name, each the mean over the splits: "ndcg@5", or "ndcg" for a single cutoff."""

    def __init__(self, folds: list[Fold], cutoffs: list[int]) -> None:
        self.folds, self.cutoffs = folds, cutoffs

    def __iter__(self) -> Iterator[str]:
        names = self.folds[0].means
        return (name.split("@")[0] if len(self.cutoffs) == 1 else name for name in names)

    def __len__(self) -> int:
        return len(self.folds[0].means)

    def __getitem__(self, metric: str) -> float:
        return float(np.mean(self.per_split(metric)))

    def __repr__(self) -> str:
        width = max(map(len, self))
        return "\n".join([self.protocol, *(f"{name:{width}}  {self[name]:.4f}" for name in self)])

    @property
    def relevant(self) -> float | None:
        """The least relevant rating, averaged over the splits; None without ratings."""
        thresholds = [fold.judge.threshold for fold in self.folds]
        return None if None in thresholds else float(np.mean(np.array(thresholds)))

    @property
    def cold_users(self) -> int:
        """Test users who are absent from training, summed over the splits."""
        return sum(int((fold.judge.in_training < 0).sum()) for fold in self.folds)

    @property
    def seconds(self) -> float:
        """What fitting and listing took on a split: the median."""
        return float(np.median([fold.seconds for fold in self.folds]))

    @property
    def protocol(self) -> str:
        relevant = "every test item" if self.relevant is None else f"rating ≥ {self.relevant:g}"
        splits = f"{len(self.folds)} split{'s' * (len(self.folds) > 1)}"
        return (
            f"cutoff {', '.join(map(str, self.cutoffs))}; relevant: {relevant}; {splits}; "
            f"{len(self.user_ids):,} test users, {self.cold_users:,} absent from training; "
            f"averaging: {self.folds[0].judge.averaging}"
        )

    @property
    def user_ids(self) -> Array:
        """The users of any test set, ascending."""
        return self._users[0].array

    def per_split(self, metric: str) -> list[float]:
        return [fold.means[self._key(metric)] for fold in self.folds]

    def has_users(self, metric: str) -> bool:
        """Whether a metric has a value for each user, and not just one for all lists."""
        return not isinstance(self.folds[0].values[self._key(metric)], float)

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

        Characters that would break a line, such as spaces, are percent-encoded.
        """
        judge, listing = self.folds[split][:2]
        if check_file_target(run) == check_file_target(qrels):
            raise ValueError("the run and the qrels need two files")
        users = _words(judge.test.user_index)
        offsets, columns, _ = listing.rows.head(max(self.cutoffs)).packed()
        lists = owners(offsets)
        ranks = np.arange(1, len(lists) + 1) - offsets[lists]
        # As the test set spells them, where two sources differ on 7 and "007".
        tested, places = _words(judge.test.item_index), judge.test.item_index.match(listing.items)
        items = np.where(places >= 0, tested[places], _words(listing.items))[columns]
        lines = np.column_stack([users[lists], items, ranks, max(self.cutoffs) + 1 - ranks])
        with replacing(run) as run_draft, replacing(qrels) as qrels_draft:
            np.savetxt(run_draft, lines, f"%s Q0 %s %s %s {quote(name).replace('%', '%%')}")
            np.savetxt(
                qrels_draft,
                np.column_stack([users[owners(judge.offsets)], tested[judge.items]]),
                "%s 0 %s 1",
            )

    @cached_property
    def _users(self) -> tuple[Ids, Array]:
        return encode_ids(np.concatenate([fold.judge.test.user_ids for fold in self.folds]), "user")

    def _key(self, metric: str) -> str:
        for key in (metric, f"{metric}@{self.cutoffs[0]}")[: 1 + (len(self.cutoffs) == 1)]:
            if key in self.folds[0].means:
                return key
        raise UnknownId(f"the report has no {metric!r}; it has {', '.join(self)}")

    def _values(self, metric: str) -> Floats:
        if not self.has_users(metric):
            raise ValueError(f"{metric} is a property of all lists together, not of a user's")
        return np.concatenate([fold.values[self._key(metric)] for fold in self.folds])

    def _sums(self, values: Floats) -> tuple[Array, Array]:
        users = self._users[1]
        return np.bincount(users, np.nan_to_num(values)), np.bincount(users, ~np.isnan(values))

    def _by_user(self, values: Floats) -> Floats:
        return means_by(*self._sums(values))

    def _margin(self, values: Floats, confidence: float) -> float:
        from scipy.special import stdtrit

        if not 0 < finite_number("confidence", confidence) < 1:
            raise ValueError(f"confidence must be between 0 and 1, not {confidence}")
        totals, counts = self._sums(values)
        users = np.count_nonzero(counts)
        if users < 2:
            return np.nan
        residuals = totals - counts * totals.sum() / counts.sum()
        error = np.sqrt(users / (users - 1) * residuals @ residuals) / counts.sum()
        return float(stdtrit(users - 1, (1 + confidence) / 2) * error)


class Comparison(NamedTuple):
    """The first model's mean lead, its interval, and a two-sided Wilcoxon test over users."""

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
        judges = [fold.judge for fold in report.folds]
        sets = [(j.train.fingerprint, j.test.fingerprint, j.threshold, j.averaging) for j in judges]
        return [report._key(metric), sets]

    if protocol(first) != protocol(second):
        raise ValueError("the reports differ in their splits, cutoff, relevant or averaging")
    differences = first._values(metric) - second._values(metric)
    by_user = first._by_user(differences)
    by_user = by_user[~np.isnan(by_user)].round(12)  # so that equal differences tie
    if not len(by_user):
        raise ValueError(f"no user has {metric} in both reports")
    mean, margin = float(np.nanmean(differences)), first._margin(differences, confidence)
    p_value = float(wilcoxon(by_user).pvalue) if by_user.any() else 1.0
    return Comparison(mean, mean - margin, mean + margin, p_value, len(by_user))


def _words(ids: Ids) -> Array:
    return np.array([quote(str(id_), errors="surrogatepass") for id_ in ids], object)
