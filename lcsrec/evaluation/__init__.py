"""Splits, metrics, significance, sweeps and tuning."""

from lcsrec.data.splits import Split, hold_out, k_fold, last_n, time_cut
from lcsrec.evaluation.metrics import METRICS
from lcsrec.evaluation.report import Comparison, Report, compare
from lcsrec.evaluation.results import Results
from lcsrec.evaluation.runs import cross_validate, evaluate
from lcsrec.evaluation.sweeps import sweep
from lcsrec.evaluation.tuning import Tuning, tune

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
