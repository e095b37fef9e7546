"""The sequences that users pass to the lcs_* functions, in the forms in which people hold them."""

import numbers
from collections import deque
from collections.abc import Hashable, Iterable, Mapping, Sequence, Set
from contextlib import suppress
from itertools import chain
from typing import Any

import numpy as np

from lcsrec._core.checks import MOST_ENTRIES, check_count
from lcsrec._core.decimals import encode_levels
from lcsrec._core.errors import InputError, InputTypeError
from lcsrec._kernels import _arrays, _objects
from lcsrec._types import Array, Codes, Integers
from lcsrec.lcs.collection import EXACT, Collection, exact_floats, whole_part
from lcsrec.lcs.encoding import LONGEST_SEQUENCE, EncodedSequences, check_length

Symbols = Sequence[Hashable] | Array
ManySymbols = Iterable[Symbols] | Mapping[Any, Symbols]

_NUMBERS = float, np.floating, numbers.Integral


class NotIntegers(Exception):
    """A sequence that must be read as real numbers or as tokens."""


def sliceable(sequence: Any, name: str) -> Any:
    """The sequence in a form that can be cut into pieces, without a copy if possible."""
    if hasattr(sequence, "__array__") and not isinstance(sequence, np.ma.MaskedArray):
        sequence = np.asarray(sequence)
    if not isinstance(sequence, Sequence | np.ndarray) or getattr(sequence, "ndim", 1) != 1:
        shape = getattr(sequence, "shape", None)
        found = f"an array of shape {shape}" if shape else type(sequence).__name__
        raise InputTypeError(f"{name} must be a sequence of symbols, not {found}")
    if isinstance(sequence, np.ma.MaskedArray) and np.ma.is_masked(sequence):
        raise _missing(name)
    return list(sequence) if isinstance(sequence, deque) else sequence


def as_integers(sequence: Any) -> Integers:
    """What `sliceable` gave, as a contiguous int64 array. Text counts as its code points."""
    if type(sequence) is list and (symbols := _objects.from_list(sequence)) is not None:
        return symbols
    if isinstance(sequence, str):
        sequence = np.frombuffer(sequence.encode("utf-32-le", "surrogatepass"), "<u4")
    elif isinstance(sequence, bytes):
        sequence = np.frombuffer(sequence, np.uint8)
    if not isinstance(sequence, np.ndarray) or sequence.dtype == object:
        sequence = list(sequence)
        if not all(issubclass(kind, numbers.Integral) for kind in set(map(type, sequence))):
            raise NotIntegers
    elif len(sequence) and sequence.dtype.kind not in "biu":
        raise NotIntegers
    try:
        if getattr(sequence, "dtype", None) == np.uint64 and sequence.max(initial=0) >= 2**63:
            raise OverflowError
        return np.require(sequence, np.int64, ["C", "A", "E"])
    except OverflowError:
        raise NotIntegers from None


def labels_of(sequences: Any) -> Any:
    """The keys of a mapping, or the index of a pandas column; None for other collections."""
    if isinstance(sequences, Mapping):
        return list(sequences)
    return sequences.index if _is_pandas(sequences) else None


def read(sequences: Any, name: str, delta: float) -> Collection:
    if type(sequences) is not list:
        if hasattr(sequences, "columns"):  # iterating a frame gives its columns, or their names
            raise InputTypeError(
                f"{name} is a table; pass its column of sequences, or .to_numpy() for its rows"
            )
        if isinstance(sequences, np.ndarray) and sequences.ndim == 2:
            check_length(sequences.shape[1])
            check_count(max(len(sequences), sequences.size), "there are {} symbols")
            offsets = np.arange(len(sequences) + 1, dtype=np.int64) * sequences.shape[1]
            return _from_flat(offsets, sliceable(np.ravel(sequences), name), name, delta)
        if _is_arrow(sequences):
            return _from_arrow(sequences, name, delta)
        sequences = _listed(sequences, name)
    return _from_list(sequences, name, delta)


def _is_pandas(sequences: Any) -> bool:
    return hasattr(sequences, "iloc")


def _is_arrow(sequences: Any) -> bool:
    if _is_pandas(sequences):  # it offers Arrow's form for Python's objects too
        return hasattr(sequences.dtype, "pyarrow_dtype")
    return hasattr(sequences, "__arrow_c_stream__") or hasattr(sequences, "__arrow_c_array__")


def _listed(sequences: Any, name: str) -> list[Any]:
    if isinstance(sequences, Mapping):
        return list(sequences.values())
    if isinstance(sequences, str | bytes | Set) or not isinstance(sequences, Iterable):
        hint = "; put a single one in a list" if isinstance(sequences, str | bytes) else ""
        raise InputTypeError(
            f"{name} must be a list of sequences, not {type(sequences).__name__}{hint}"
        )
    return list(sequences.tolist() if hasattr(sequences, "tolist") else sequences)


def _from_list(sequences: list[Any], name: str, delta: float) -> Collection:
    if joined := _objects.join_bytes(sequences, MOST_ENTRIES):
        return Collection(EncodedSequences(*joined), is_text=_objects.are_texts(sequences))

    def checked(sequence: Any, i: int) -> Any:
        sequence = sliceable(sequence, f"{name}[{i}]")
        check_length(len(sequence))
        return sequence

    with suppress(NotIntegers):
        offsets, symbols = _objects.concatenate(
            sequences, lambda *one: as_integers(checked(*one)), LONGEST_SEQUENCE, _check_sizes
        )
        return _of_integers(offsets, symbols, delta, _objects.are_texts(sequences))
    if not set(map(type, sequences)) <= {list, tuple, str}:
        sequences = list(map(checked, sequences, range(len(sequences)), strict=True))
    sizes = list(map(len, sequences))
    _check_sizes(sizes)
    offsets = np.append([0], np.fromiter(sizes, np.int64, len(sizes)).cumsum())
    if numbered := _objects.number_all_words(sequences, int(offsets[-1])):
        words, codes = numbered
        return Collection(EncodedSequences(offsets, codes), tokens=words)
    filled = list(filter(len, sequences))
    dtypes = {getattr(sequence, "dtype", None) for sequence in filled}
    if len(dtypes) == 1 and isinstance(filled[0], np.ndarray):
        return _from_flat(offsets, np.concatenate(filled), name, delta)
    return _of_objects(offsets, list(chain.from_iterable(filled)), name)


def _from_arrow(sequences: Any, name: str, delta: float) -> Collection:
    import pyarrow as pa
    import pyarrow.compute as pc

    is_stream = hasattr(sequences, "__arrow_c_stream__")
    column: Any = pa.chunked_array(sequences if is_stream else [pa.array(sequences)])
    if not hasattr(column.type, "value_field"):
        return _from_list(column.to_pylist(), name, delta)
    flat: Any = pc.list_flatten(column)
    if column.null_count or flat.null_count:
        raise _missing(name)
    sizes = np.asarray(pc.list_value_length(column), np.int64)
    _check_sizes([int(sizes.max(initial=0))])
    check_count(len(flat), "there are {} symbols")
    offsets = np.append([0], sizes.cumsum())
    if pa.types.is_dictionary(flat.type):
        flat = flat.cast(pa.dictionary(pa.int32(), _widened(flat.type.value_type)))
        flat = flat.cast(flat.type.value_type)
    if not (pa.types.is_integer(flat.type) or pa.types.is_floating(flat.type)):
        with suppress(pa.ArrowNotImplementedError):
            encoded = flat.dictionary_encode().combine_chunks()
            codes = np.asarray(encoded.indices, np.int32)
            return _of_tokens(offsets, encoded.dictionary.to_pylist(), codes, name)
    return _from_flat(offsets, np.asarray(flat), name, delta)


def _widened(kind: Any) -> Any:
    import pyarrow as pa

    return pa.large_string() if kind == pa.string_view() else kind


def _from_flat(offsets: Integers, values: Array, name: str, delta: float) -> Collection:
    with suppress(NotIntegers):
        return _of_integers(offsets, as_integers(values), delta)
    if values.dtype.kind != "f":
        is_time = values.dtype.kind in "Mm"  # tolist would turn some into integers
        return _of_objects(offsets, list(values) if is_time else values.tolist(), name)
    _check_finite(values, name)
    levels, codes = encode_levels(values)
    return Collection(EncodedSequences(offsets, codes.astype(np.int64)), levels)


def _of_integers(
    offsets: Integers, symbols: Integers, delta: float, is_text: bool | None = False
) -> Collection:
    aligned = _arrays.ascend_apart(offsets, symbols, whole_part(2 * delta))
    encoded = EncodedSequences(offsets, symbols, distinct=aligned, aligned=aligned)
    return Collection(encoded, is_text=is_text)


def _of_objects(offsets: Integers, values: list[Any], name: str) -> Collection:
    try:
        tokens, codes = _arrays.number_objects(values)
    except TypeError as error:
        raise InputTypeError(f"the symbols of {name} must be hashable: {error}") from None
    return _of_tokens(offsets, tokens, codes, name)


def _of_tokens(offsets: Integers, tokens: list[Any], codes: Codes, name: str) -> Collection:
    kinds = set(map(type, tokens))
    if kinds - {str} and any(map(_is_missing, tokens)):
        raise _missing(name)
    if not _are_real_numbers(tokens, kinds):
        return Collection(EncodedSequences(offsets, codes.astype(np.int64)), tokens=tokens)
    if kinds != {float}:
        exact_floats(np.array([one for one in tokens if isinstance(one, numbers.Integral)], object))
        # Through its text, a float32 keeps the decimal that was written.
        tokens = [float(str(one) if isinstance(one, np.floating) else one) for one in tokens]
    _check_finite(values := np.array(tokens), name)
    levels, places = encode_levels(values)
    return Collection(EncodedSequences(offsets, places[codes].astype(np.int64)), levels)


def _are_real_numbers(tokens: list[Any], kinds: set[type]) -> bool:
    if not all(issubclass(kind, _NUMBERS) for kind in kinds):
        return False
    # A float such as 2.0 may hide behind the integer that it equals.
    has_floats = not all(issubclass(kind, numbers.Integral) for kind in kinds)
    return has_floats or all(abs(int(token)) <= EXACT for token in tokens)


def _is_missing(token: Any) -> bool:
    is_itself = token == token  # NaN is not, and pandas' NA gives no truth value
    return token is None or (is_itself is not True and is_itself is not np.True_)


def _check_finite(values: Array, name: str) -> None:
    if not np.isfinite(values).all():
        raise _missing(name) if np.isnan(values).any() else InputError(f"{name} holds infinity")


def _missing(name: str) -> InputError:
    return InputError(f"{name} has missing values; remove them, or put a symbol in their place")


def _check_sizes(sizes: list[int]) -> None:
    check_length(max(sizes))
    check_count(sum(sizes), "there are {} symbols")
