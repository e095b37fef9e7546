"""What to precompute, and the call that does it."""

from dataclasses import KW_ONLY, dataclass
from pathlib import Path

from lcsrec._core.atomic import check_file_target
from lcsrec._core.checks import whole_number
from lcsrec._core.errors import InputError, InputTypeError
from lcsrec._core.progress import ticking
from lcsrec._store import check_store_target
from lcsrec._tables.exports import FILE_SUFFIXES, suffix_of
from lcsrec._types import FilePath
from lcsrec.data.interactions import Interactions
from lcsrec.lcs.scoring import depth_for
from lcsrec.precompute.run import JobRun, Keeping, Summary
from lcsrec.similarity.lcs import LCSSimilarity


@dataclass(frozen=True)
class Job:
    """What to precompute.

    Parameters
    ----------
    similarity : LCSSimilarity
    k : int, optional
        Neighbours for each user: 100, unless `threshold` or `full` is given.
    threshold : float, optional
        Keep similarities of at least this: all of them, or the best k.
    full : bool
        Keep the LCS length of every pair, for `LengthMatrix`.
    spare : int, optional
        Neighbours kept beyond k, which let `update` replace those who change. k/5 by default.
    histories : bool
        Keep the data too, so that `UserKNN.load` serves from the store alone.

    Examples
    --------
    >>> from lcsrec import Neighbors
    >>> data = Interactions([1, 1, 2, 3], [5, 6, 6, 7])
    >>> Job(LCSSimilarity(), k=10).run(data, folder / "store")
    Summary(users=3, computed=3, resumed=0)
    >>> list(Neighbors.load(folder / "store")[1])
    [(2, 0.5)]
    """

    similarity: LCSSimilarity
    k: int | None = None
    _: KW_ONLY
    threshold: float | None = None
    full: bool = False
    spare: int | None = None
    histories: bool = False

    def __post_init__(self) -> None:
        if not isinstance(self.similarity, LCSSimilarity):
            raise InputTypeError(f"a job needs an LCSSimilarity, not {self.similarity!r}")
        k, threshold = self.k, self.threshold
        if self.full and (k is not None or threshold is not None or self.histories):
            raise InputError("a full matrix takes no k, threshold or histories")
        if not self.full:
            k, threshold = depth_for(k, threshold)
        spare = (k or 0) // 5 if self.spare is None else whole_number("spare", self.spare)
        for name, value in ("k", k), ("threshold", threshold), ("spare", spare):
            object.__setattr__(self, name, value)

    def run(
        self,
        data: Interactions,
        path: FilePath,
        n_jobs: int | None = -1,
        *,
        shard: tuple[int, int] | None = None,
        progress: bool = False,
    ) -> Summary:
        """Write a store, or a .csv, .tsv, .parquet or .npz file. An interrupted job resumes.

        `shard=(i, n)` computes the i-th of n parts, from 1, for `merge`.
        """
        target = check_target(self, path, shard)
        with ticking("finding neighbours", progress):
            return start(self, data, path, shard).run(target, n_jobs, progress)


def start(
    job: Job, data: Interactions, path: FilePath, shard: tuple[int, int] | None = None
) -> JobRun:
    suffix = suffix_of(path) if suffix_of(path) in FILE_SUFFIXES else None
    spare = 0 if suffix else job.spare or 0  # a file is never updated
    keeping = Keeping(job.k, spare, job.threshold, job.full, job.histories)
    return JobRun(job.similarity, keeping, data, shard and _checked_shard(shard), suffix and path)


def check_target(job: Job, path: FilePath, shard: tuple[int, int] | None) -> Path:
    if suffix_of(path) not in FILE_SUFFIXES:
        return check_store_target(path)
    if job.full or job.histories or shard:
        raise InputError(f"a full matrix, histories or a shard need a store, and {path} is a file")
    return check_file_target(path)


def _checked_shard(shard: tuple[int, int]) -> tuple[int, int]:
    number, count = (whole_number("a shard's number and count", part, 1) for part in shard)
    if number > count:
        raise InputError(f"there is no shard {number} of {count}")
    return number, count
