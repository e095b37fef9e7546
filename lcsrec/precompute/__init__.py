"""Offline jobs: neighbours computed into a store, resumed, sharded, merged and updated."""

from lcsrec.precompute.estimate import Estimate, estimate
from lcsrec.precompute.info import describe
from lcsrec.precompute.job import Job, Summary
from lcsrec.precompute.lengths import LengthMatrix
from lcsrec.precompute.shards import merge
from lcsrec.precompute.updates import update

__all__ = ["Estimate", "Job", "LengthMatrix", "Summary", "describe", "estimate", "merge", "update"]
