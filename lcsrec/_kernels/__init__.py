"""Compiled code: flat integer arrays in and out, and no checks. The kernels hold no GIL.

Symbols arrive as dense codes in ascending order, so whatever δ is, the matches of a code are
one range of codes. Sequences arrive shortest first. A *kernel* computes one query's row of
lengths against a tile of targets, and a *sink* reduces that row while it is in cache.

==========  ================================================  =========================
Kernel      Idea                                              Cost follows
==========  ================================================  =========================
two-row     the plain table (``lcsrec._lcs``)                 cells
lanes       62 cells a word, a query in each vector lane      cells / vector bits
short       a target of up to 64 in each lane of 1-8 bytes    cells / vector bits
sparse      updates only the targets in a posting list        matches
patience    the same, with a vector of 16-bit piles each      matches
count       counts matches: the LCS, or a bound that prunes   matches, or users / 512
==========  ================================================  =========================

``all.pxi`` is compiled once for each instruction set, and `simd` is the build in use. A build
for a wider CPU is never imported, since even its module set-up may use the wider instructions.
"""

import importlib
import os
from importlib.util import find_spec
from typing import TYPE_CHECKING

from lcsrec._kernels import _cpu


def instruction_sets() -> list[str]:
    """Those that this CPU runs and that were built, narrowest first."""
    return [name for name in _cpu.instruction_sets() if find_spec(f"{__name__}._{name}")]


def _choose_instruction_set() -> str:
    usable = instruction_sets()
    name = os.environ.get("LCSREC_SIMD") or usable[-1]
    if name not in usable:
        raise ImportError(f"LCSREC_SIMD is {name!r}, but the choices here are {', '.join(usable)}")
    return name


INSTRUCTION_SET = _choose_instruction_set()

if TYPE_CHECKING:
    from lcsrec._kernels import _baseline as simd
else:
    simd = importlib.import_module(f"lcsrec._kernels._{INSTRUCTION_SET}")

__all__ = ["INSTRUCTION_SET", "instruction_sets", "simd"]
