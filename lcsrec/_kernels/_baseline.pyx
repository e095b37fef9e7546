"""The kernels, compiled for the baseline instruction set."""

include "all.pxi"
