"""Identical queries share one computed list."""

from typing import NamedTuple

import numpy as np

from lcsrec._core.parallel import for_rows
from lcsrec._kernels import _twins
from lcsrec._types import Codes
from lcsrec.lcs.encoding import KernelInput
from lcsrec.lcs.scoring import Best

# With fewer twins, computing each pair once for both of its sequences may save more.
_LEAST_SHARE, _LEAST_COUNT = 0.1, 8
_ENTRY_COST = 10.0  # CPU cycles


class Twins(NamedTuple):
    """For each query that was left out: its first twin's row and its own, then their ids."""

    from_rows: Codes
    to_rows: Codes
    from_ids: Codes
    to_ids: Codes

    def copy_lists(self, best: Best, n_jobs: int | None) -> None:
        def copy(some: slice) -> None:
            _twins.copy_lists(*best, *(column[some] for column in self))

        for_rows(copy, np.full(len(self.to_rows), _ENTRY_COST * best.ids.shape[1]), n_jobs)


def without_twins(inputs: KernelInput) -> tuple[KernelInput, Twins | None]:
    rows = inputs.queries.ids
    if len(rows) < _LEAST_COUNT or inputs.is_empty:
        return inputs, None
    firsts = _twins.first_twins(inputs.queries, inputs.selves)
    is_first = firsts == np.arange(len(rows))
    kept, twins = np.flatnonzero(is_first), np.flatnonzero(~is_first)
    if len(twins) < _LEAST_SHARE * len(rows):
        return inputs, None
    ids = np.where(inputs.selves >= 0, inputs.targets.ids[inputs.selves], np.int32(-1))
    left_out = Twins(rows[firsts[twins]], rows[twins], ids[firsts[twins]], ids[twins])
    return inputs.part(kept, rows[kept], inputs.shape[0]), left_out
