"""Names for the types that many modules share."""

import os
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from scipy.sparse import csr_array

type Sparse = csr_array[np.float64]
Array = NDArray[Any]
type Arrow = Any
"""A pyarrow array. Its type is known only from the data."""
Codes = NDArray[np.int32]
Integers = NDArray[np.int64]
Floats = NDArray[np.floating[Any]]
Id = int | str
FilePath = str | os.PathLike[str]
Check = Callable[[], None] | None
"""Called now and then by a running kernel, which it stops by raising."""


class LazyArray(Protocol):
    """A flat array that may be read from disk as it is used. A NumPy array is one too."""

    @property
    def dtype(self) -> np.dtype[Any]: ...
    def __len__(self) -> int: ...
    def __array__(self) -> Array: ...
    def __getitem__(self, positions: Array, /) -> Array: ...
    def item(self, position: int, /) -> Any: ...
