"""Reading a store: NumPy arrays under a manifest, each block checked when it is first read."""

import json
import math
import mmap
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import DTypeLike
from xxhash import xxh3_64_hexdigest, xxh3_128_hexdigest

from lcsrec._kernels import _arrays
from lcsrec._types import Array, FilePath

FORMAT = "lcsrec-store"
VERSION = 1
MANIFEST = "manifest.json"
BLOCK_BYTES = 1 << 18
HEADER_BYTES = 128
GENERATION = re.compile(r"arrays-[0-9a-f]{16}")
_DIGITS = 16  # of a block's checksum


class StoreError(ValueError):
    """A store that is damaged, unfinished, too new, or of another kind than was asked for."""


def npy_header(dtype: np.dtype[Any], shape: tuple[int, ...]) -> bytes:
    """Always of one size, so that an array can grow behind it, and be compared without parsing."""
    fields = repr({"descr": dtype.str, "fortran_order": False, "shape": shape})
    return b"\x93NUMPY\x01\x00v\x00" + fields.encode().ljust(HEADER_BYTES - 11) + b"\n"


def digest_of(document: object) -> str:
    return xxh3_128_hexdigest(json.dumps(document, sort_keys=True).encode())


def partial_folder(path: FilePath) -> Path:
    return Path(f"{Path(path)}.partial")


class StoredArray:
    """A memory-mapped array. Nothing of `unchecked` may be used before a method has checked it."""

    def __init__(self, file: Path, entry: dict[str, Any]) -> None:
        self.file = file
        dtype, self.shape = np.dtype(entry["dtype"]), tuple(entry["shape"])
        size = math.prod(self.shape)
        with file.open("rb") as stream:
            if stream.read(HEADER_BYTES) != npy_header(dtype, self.shape):
                raise self.damaged("its header has changed")
            self._map = mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ)
        if len(self._map) != HEADER_BYTES + size * dtype.itemsize:
            raise self.damaged("it was cut short or added to")
        self.unchecked: Array = np.frombuffer(self._map, dtype, size, HEADER_BYTES)
        self.limit: int | None = None
        """Its values index something of this size."""
        self._checksums: str = entry["checksums"]
        self._per_block = BLOCK_BYTES // dtype.itemsize
        self._is_checked = np.zeros(-(-size // self._per_block), bool)
        self._all_checked = False

    def __len__(self) -> int:
        return len(self.unchecked)

    def damaged(self, how: str) -> StoreError:
        store, name = self.file.parents[1], self.file.name
        return StoreError(f"the store {store} is damaged, in {name}: {how}; compute it again")

    def check(self, starts: Array, stops: Array) -> None:
        if self._all_checked:
            return
        blocks = _arrays.spread(starts // self._per_block, -(-stops // self._per_block))[1]
        blocks = blocks[~self._is_checked[blocks]]
        if len(blocks):
            for block in np.unique(blocks).tolist():
                self._check_block(block)
            self._all_checked = bool(self._is_checked.all())

    def take(self, positions: Array) -> Array:
        positions = np.asarray(positions, np.int64)
        self.check(positions, positions + 1)
        return self.unchecked[positions]

    def span(self, start: int, stop: int) -> Array:
        if not 0 <= start <= stop <= len(self):
            raise self.damaged("it does not fit its offsets")
        for block in range(start // self._per_block, -(-stop // self._per_block)):
            if not self._is_checked[block]:
                self._check_block(block)
        return self.unchecked[start:stop]

    def whole(self) -> Array:
        if not self._all_checked:
            self.span(0, len(self))
            self._all_checked = True
        return self.unchecked.reshape(self.shape)

    def pieces(self) -> Iterator[Array]:
        """All of the flat array, without keeping it in this process's memory."""
        step = 256 * self._per_block
        for start in range(0, len(self), step):
            yield self.span(start, min(start + step, len(self)))
            self.release()

    def release(self) -> None:
        self._map.madvise(mmap.MADV_DONTNEED)

    def _check_block(self, block: int) -> None:
        part = self.unchecked[block * self._per_block : (block + 1) * self._per_block]
        expected = self._checksums[block * _DIGITS : (block + 1) * _DIGITS]
        if xxh3_64_hexdigest(part.view(np.uint8).data) != expected:
            raise self.damaged(f"block {block} does not match its checksum")
        if self.limit is not None and part.view(f"u{part.itemsize}").max() >= self.limit:
            raise self.damaged(f"block {block} holds a position that is out of range")
        self._is_checked[block] = True


class Store:
    """An open store. All files are mapped at once, so it outlives its own replacement."""

    def __init__(self, path: FilePath) -> None:
        self.path = Path(path)
        while True:
            manifest = self._manifest()
            try:
                self.arrays = {
                    name: StoredArray(self.path / manifest["folder"] / f"{name}.npy", entry)
                    for name, entry in manifest["arrays"].items()
                }
                break
            except FileNotFoundError as error:
                if self._manifest() == manifest:  # else a writer has just replaced it
                    raise self.damaged(f"{Path(error.filename).name} is missing") from None
        self.version, self.generation = manifest["version"], manifest["folder"]
        self.content: dict[str, Any] = manifest["content"]

    def __contains__(self, name: str) -> bool:
        return name in self.arrays

    def array(
        self,
        name: str,
        dtype: DTypeLike | None = None,
        shape: tuple[int, ...] | None = None,
        limit: int | None = None,
    ) -> StoredArray:
        """An array, which must be as described here."""
        if name not in self:
            raise self.damaged(f"it has no array {name!r}")
        array = self.arrays[name]
        if (dtype and array.unchecked.dtype != dtype) or shape not in (None, array.shape):
            raise array.damaged("its type or size does not fit the other arrays")
        array.limit = limit
        return array

    def damaged(self, how: str) -> StoreError:
        return StoreError(f"the store {self.path} is damaged: {how}; compute it again")

    def _manifest(self) -> dict[str, Any]:
        if not self.path.exists() and partial_folder(self.path).exists():
            raise StoreError(f"the store {self.path} is unfinished; run its job again to resume")
        self.path.stat()
        try:
            manifest = json.loads((self.path / MANIFEST).read_bytes())
        except (FileNotFoundError, NotADirectoryError):
            raise StoreError(f"{self.path} is not a store: it holds no {MANIFEST}") from None
        except ValueError:
            raise self.damaged(f"{MANIFEST} is not JSON") from None
        if not isinstance(manifest, dict) or manifest.get("format") != FORMAT:
            raise StoreError(f"{self.path} is not a store: its {MANIFEST} is not lcsrec's")
        version = manifest.get("version")
        if isinstance(version, int) and version > VERSION:
            raise StoreError(
                f"the store {self.path} has format version {version}, and this lcsrec reads up to "
                f"{VERSION}; upgrade lcsrec"
            )
        if manifest.pop("checksum", None) != digest_of(manifest):
            raise self.damaged(f"{MANIFEST} does not match its checksum")
        return manifest
