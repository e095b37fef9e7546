"""Whether work can fit. The system would promise the memory, and kill the process later."""

import math
import sys
from contextlib import suppress
from pathlib import Path

import numpy as np
from numpy.typing import DTypeLike

from lcsrec._types import Array

_ALWAYS_FITS = 1 << 24  # bytes; less is not worth asking the system about
_OWN_GROUPS, _ALL_GROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")
# By version of Linux's control groups: the limit, the usage, and the cache that can be dropped.
_GROUP_FILES = {
    "": ("memory.max", "memory.current", "inactive_file"),
    "memory": ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file"),
}


def available() -> int:
    """The bytes left on the machine, and under the limits of this process's container."""
    import psutil

    return min([psutil.virtual_memory().available, *_left_in_control_groups()])


def peak() -> int:
    """The most bytes that this process has held."""
    if sys.platform == "win32":
        import psutil

        return int(psutil.Process().memory_info().peak_wset)
    import resource

    most = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return most if sys.platform == "darwin" else 1024 * most


def fits(size: float) -> bool:
    return size <= _ALWAYS_FITS or size <= available()


def require(size: float, what: str, hint: str) -> None:
    if not fits(size):
        raise MemoryError(
            f"{what} needs {size / 1e9:,.2f} GB, and {available() / 1e9:,.2f} GB of memory is "
            f"available; {hint}"
        )


def zeros_that_fit(shape: tuple[int, ...], dtype: DTypeLike, hint: str) -> Array:
    size = math.prod(shape) * np.dtype(dtype).itemsize
    what = f"a result of {' × '.join(f'{side:,}' for side in shape)}"
    require(size, what, hint)
    try:
        return np.zeros(shape, dtype)
    except MemoryError:
        raise MemoryError(f"{what} needs more memory than the process may have; {hint}") from None


def _left_in_control_groups() -> list[int]:
    left = []
    for line in _OWN_GROUPS.read_text().splitlines() if _OWN_GROUPS.exists() else []:
        _, controller, path = line.split(":", 2)
        if controller not in _GROUP_FILES:
            continue
        limit, usage, cache = _GROUP_FILES[controller]
        own = Path(path.lstrip("/"))
        for group in own, *own.parents:  # a limit may be set at any level
            folder = _ALL_GROUPS / controller / group
            with suppress(OSError, ValueError):  # no such file, or the limit is "max"
                free = int((folder / limit).read_text()) - int((folder / usage).read_text())
                counts = dict(map(str.split, (folder / "memory.stat").read_text().splitlines()))
                left.append(max(0, free + int(counts.get(cache, 0))))
    return left
