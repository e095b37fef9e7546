"""An array that is written a piece at a time, and can be taken up again after a kill."""

import math
import os
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike
from xxhash import xxh3_64

from lcsrec._store.manifest import ArrayEntry
from lcsrec._store.mapped import BLOCK_BYTES, HEADER_BYTES, npy_header
from lcsrec._types import Array


class Mark(NamedTuple):
    dtype: str
    size: int  # in bytes
    digest: str


class ArrayWriter:
    """A .npy file that grows. It is written, not mapped, so that a full disk is a plain error."""

    def __init__(self, file: Path, dtype: DTypeLike) -> None:
        self.dtype = np.dtype(dtype)
        self.row_shape: tuple[int, ...] = ()
        file.touch()
        self.stream = file.open("r+b", buffering=0)
        self.stream.seek(HEADER_BYTES)
        self._bytes = 0
        self._checksums: list[str] = []
        self._block, self._chain = xxh3_64(), xxh3_64()

    def __len__(self) -> int:
        return self._bytes // self.dtype.itemsize

    def append(self, array: Array) -> None:
        content = np.ascontiguousarray(array, self.dtype).reshape(-1).view(np.uint8).data
        start, size = HEADER_BYTES + self._bytes, len(content)
        self._account(content)
        while content:
            content = content[self.stream.write(content) :]
        if size >= BLOCK_BYTES and hasattr(os, "posix_fadvise"):
            # This starts the disk on these pages now, which leaves the final sync little to do.
            os.posix_fadvise(self.stream.fileno(), start, size, os.POSIX_FADV_DONTNEED)

    def mark(self) -> Mark:
        """What `resume` needs to come back to this point."""
        return Mark(self.dtype.str, self._bytes, self._chain.hexdigest() + self._block.hexdigest())

    def resume(self, mark: Mark) -> bool:
        """Read the file up to a mark, and tell whether it still holds what it held then."""
        while piece := self.stream.read(min(64 * BLOCK_BYTES, mark.size - self._bytes)):
            self._account(memoryview(piece))
        self.stream.truncate()
        return self.mark() == mark

    def finish(self) -> ArrayEntry:
        shape = (len(self) // max(1, math.prod(self.row_shape)), *self.row_shape)
        self.stream.seek(0)
        self.stream.write(npy_header(self.dtype, shape))
        os.fsync(self.stream.fileno())
        last = [self._block.hexdigest()] if self._bytes % BLOCK_BYTES else []
        checksums = "".join(self._checksums + last)
        return {"dtype": self.dtype.str, "shape": list(shape), "checksums": checksums}

    def _account(self, content: memoryview) -> None:
        while content:
            part = content[: BLOCK_BYTES - self._bytes % BLOCK_BYTES]
            self._block.update(part)
            self._bytes += len(part)
            content = content[len(part) :]
            if self._bytes % BLOCK_BYTES == 0:
                self._checksums.append(self._block.hexdigest())
                self._chain.update(self._block.digest())
                self._block.reset()
