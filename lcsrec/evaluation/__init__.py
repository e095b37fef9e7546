"""Splits, metrics, significance, sweeps and tuning.

`runs` fits a model on each split and measures its `listing`, which gives a `report`. `sweeps` and
`tuning` do that for many settings, and `results` holds their table.
"""

from lcsrec.data.splits import Split, hold_out, k_fold, last_n, time_cut
from lcsrec.evaluation.report import Comparison, Report, compare
from lcsrec.evaluation.results import Results
from lcsrec.evaluation.runs import cross_validate, evaluate
from lcsrec.evaluation.sweeps import sweep
from lcsrec.evaluation.tuning import Tuning, tune
from lcsrec.metrics import METRICS

__all__ = [
    "METRICS",
    "Comparison",
    "Report",
    "Results",
    "Split",
    "Tuning",
    "compare",
    "cross_validate",
    "evaluate",
    "hold_out",
    "k_fold",
    "last_n",
    "sweep",
    "time_cut",
    "tune",
]
