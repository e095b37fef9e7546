"""Offline jobs: neighbours computed into a store, resumed, sharded, merged and updated.

A `job` says what to keep, and a `run` writes it block by block. The rest start from a store.
"""

from lcsrec.precompute.estimate import Estimate, estimate
from lcsrec.precompute.info import describe
from lcsrec.precompute.job import Job
from lcsrec.precompute.lengths import LengthMatrix
from lcsrec.precompute.run import Summary
from lcsrec.precompute.shards import merge
from lcsrec.precompute.updates import update

__all__ = ["Estimate", "Job", "LengthMatrix", "Summary", "describe", "estimate", "merge", "update"]
