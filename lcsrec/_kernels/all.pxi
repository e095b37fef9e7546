# One source for every instruction set. The order follows the dependencies.

cimport cython
cimport numpy as cnp
from cpython.exc cimport PyErr_CheckSignals
from cpython.long cimport PyLong_AsLongAndOverflow
from cpython.mem cimport PyMem_RawFree, PyMem_RawMalloc
from cpython.pythread cimport (
    PyThread_acquire_lock, PyThread_allocate_lock, PyThread_free_lock, PyThread_release_lock,
    PyThread_type_lock, WAIT_LOCK,
)
from libc.math cimport INFINITY, sqrt
from libc.stdint cimport (
    int16_t, int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t,
    INT16_MAX, INT32_MAX, INT64_MAX, INT64_MIN,
)
from libc.string cimport memcpy, memmove, memset

from lcsrec._kernels._arrays cimport Arena, Numbering, number, open_numbering, place_of, sort_pairs
from lcsrec._kernels._objects cimport (
    WordTable, bytes_of, copy_symbols, is_short_list, number_words, open_words,
)
from lcsrec._kernels._rows cimport View
from lcsrec._lcs cimport advance_rows, highest_match, lowest_match

import numpy as np

cnp.import_array()

include "vector.pxi"
include "poller.pxi"
include "shortlist.pxi"
include "masks.pxi"
include "pair.pxi"
include "sinks.pxi"
include "two_row.pxi"
include "strips.pxi"
include "lanes.pxi"
include "short.pxi"
include "triangle.pxi"
include "postings.pxi"
include "columns.pxi"
include "count.pxi"
include "matches.pxi"
include "sparse.pxi"
include "patience.pxi"
include "raw_pair.pxi"
include "few_texts.pxi"
include "scoring.pxi"
include "overlaps.pxi"

# What the Python side plans and estimates with.
VECTOR_LANES = LANES
LAYOUT = {
    "column_block": COLUMN_BLOCK,
    "group_bytes": GROUP_BYTES,
    "lanes_tile": LANES_TILE,
    "most_fields": MOST_FIELDS,
    "most_piles": MOST_PLANES * PILES,
    "piles": PILES,
    "plain_alphabet": PLAIN_ALPHABET,
    "strip": STRIP,
    "summary_limit": SUMMARY_LIMIT,
    "word_bits": WORD_BITS,
}
MEASURES = {"cosine": COSINE, "jaccard": JACCARD, "jmsd": JMSD, "pearson": PEARSON}
FORMS = {"sim1": SIM1, "sim2": SIM2, "sim3": SIM3, "sim4": SIM4, "sim5": SIM5}
