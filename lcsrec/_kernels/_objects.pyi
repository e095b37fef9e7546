from collections.abc import Callable
from typing import Any

from lcsrec._types import Array, Integers

def number_all_words(sequences: list[Any], total: int) -> tuple[list[Any], Integers] | None: ...
def join_bytes(sequences: list[Any], most: int) -> tuple[Integers, Array] | None: ...
def from_list(sequence: list[Any]) -> Integers | None: ...
def concatenate(
    sequences: list[Any],
    convert: Callable[[Any, int], Integers],
    longest: int,
    check_sizes: Callable[[list[int]], None],
) -> tuple[Integers, Integers]: ...
