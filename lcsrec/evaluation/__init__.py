"""Splits, metrics, significance, sweeps and tuning.

`runs` fits a model on each split and measures its `listing`, which gives a `report`. `sweeps` and
`tuning` do that for many settings, and `results` holds their table.
"""

from lcsrec.data.splits import Split, hold_out, k_fold, last_basket, last_n, time_cut
from lcsrec.evaluation.next_cases import NextCases, every_prefix, leave_one_out
from lcsrec.evaluation.report import Comparison, Report, compare
from lcsrec.evaluation.results import Results
from lcsrec.evaluation.runs import cross_validate, evaluate, evaluate_next
from lcsrec.evaluation.sweeps import sweep
from lcsrec.evaluation.tuning import Tuning, tune
from lcsrec.metrics import METRICS

__all__ = [
    "METRICS",
    "Comparison",
    "NextCases",
    "Report",
    "Results",
    "Split",
    "Tuning",
    "compare",
    "cross_validate",
    "evaluate",
    "evaluate_next",
    "every_prefix",
    "hold_out",
    "k_fold",
    "last_basket",
    "last_n",
    "leave_one_out",
    "sweep",
    "time_cut",
    "tune",
]
