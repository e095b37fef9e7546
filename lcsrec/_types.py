"""Names for the types that many modules share."""

import os
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Codes = NDArray[np.int32]
Integers = NDArray[np.int64]
Floats = NDArray[np.floating[Any]]
Id = int | str
FilePath = str | os.PathLike[str]
Check = Callable[[], None] | None
"""Called now and then by a running kernel, which it stops by raising."""
