"""The kernels, compiled for the avx512 instruction set."""

include "all.pxi"
