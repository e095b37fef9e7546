"""Checks of the integer sequences that users pass to the lcs_* functions."""

import numbers
from collections import deque
from collections.abc import Iterable, Mapping, Sequence, Set
from typing import Any

import numpy as np

from lcsrec._core.checks import check_count, whole_number
from lcsrec._core.errors import InputError, InputTypeError
from lcsrec._kernels import _arrays
from lcsrec._types import Array, Integers
from lcsrec.lcs.encoding import LONGEST_SEQUENCE, EncodedSequences, check_length

Symbols = Sequence[int] | Array | str | bytes
_WIDEST = 2**64 - 1  # any two int64 are this close


def checked_delta(delta: object) -> int:
    return min(whole_number("delta", delta), _WIDEST)


def sliceable(sequence: Any, name: str) -> Any:
    """The sequence in a form that can be cut into pieces, without a copy if possible."""
    if hasattr(sequence, "__array__") and not isinstance(sequence, np.ma.MaskedArray):
        sequence = np.asarray(sequence)
    if not isinstance(sequence, Sequence | np.ndarray) or getattr(sequence, "ndim", 1) != 1:
        shape = getattr(sequence, "shape", None)
        found = f"an array of shape {shape}" if shape else type(sequence).__name__
        raise InputTypeError(f"{name} must be a sequence of integers, not {found}")
    return list(sequence) if isinstance(sequence, deque) else sequence


def as_symbols(sequence: Any, name: str) -> Integers:
    """A contiguous int64 array. Text counts as its code points."""
    if type(sequence) is list and (symbols := _arrays.from_list(sequence)) is not None:
        return symbols
    sequence = sliceable(sequence, name)
    if isinstance(sequence, str):
        sequence = np.frombuffer(sequence.encode("utf-32-le", "surrogatepass"), "<u4")
    elif isinstance(sequence, bytes):
        sequence = np.frombuffer(sequence, np.uint8)
    if np.ma.is_masked(sequence):
        raise InputError(f"{name} has missing values")
    if not isinstance(sequence, np.ndarray) or sequence.dtype == object:
        sequence = list(sequence)
        if not all(issubclass(kind, numbers.Integral) for kind in set(map(type, sequence))):
            wrong = next(value for value in sequence if not isinstance(value, numbers.Integral))
            raise InputTypeError(f"{name} must hold integers, not {wrong!r}")
    elif len(sequence) and sequence.dtype.kind not in "biu":
        raise InputTypeError(f"{name} must hold integers, not {sequence.dtype}")
    try:
        if getattr(sequence, "dtype", None) == np.uint64 and sequence.max(initial=0) >= 2**63:
            raise OverflowError
        return np.require(sequence, np.int64, ["C", "A", "E"])
    except OverflowError:
        raise InputError(f"{name} holds an integer outside the int64 range") from None


def _check_sizes(sizes: list[int]) -> None:
    check_length(max(sizes))
    check_count(sum(sizes), "there are {} symbols")


def encode(sequences: Any, name: str, delta: int) -> EncodedSequences:
    if hasattr(sequences, "columns"):  # iterating a frame gives its columns, or only their names
        raise InputTypeError(
            f"{name} is a table; pass its column of sequences, or .to_numpy() if each row is one"
        )
    if isinstance(sequences, str | bytes | Mapping | Set) or not isinstance(sequences, Iterable):
        raise InputTypeError(f"{name} must be a list of sequences, not {type(sequences).__name__}")
    if isinstance(sequences, np.ndarray) and sequences.ndim == 2:
        check_length(sequences.shape[1])
        check_count(max(len(sequences), sequences.size), "there are {} symbols")
        offsets = np.arange(len(sequences) + 1, dtype=np.int64) * sequences.shape[1]
        symbols = as_symbols(sequences.reshape(-1), name)
    else:

        def convert(sequence: Any, i: int) -> Integers:
            label = f"{name}[{i}]"
            check_length(len(sliceable(sequence, label)))
            return as_symbols(sequence, label)

        listed = sequences if type(sequences) is list else list(sequences)
        offsets, symbols = _arrays.concatenate(listed, convert, LONGEST_SEQUENCE, _check_sizes)
    aligned = _arrays.ascend_apart(offsets, symbols, min(2 * delta, _WIDEST))
    return EncodedSequences(offsets, symbols, distinct=aligned, aligned=aligned)
