"""Writing a store: in a locked folder beside it, with checkpoints, until a rename publishes it."""

import fcntl
import json
import math
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from time import monotonic
from typing import Any

import numpy as np
from numpy.typing import DTypeLike
from xxhash import xxh3_64

from lcsrec._types import Array, FilePath
from lcsrec.data import store
from lcsrec.data.atomic import flush, real_target
from lcsrec.data.store import BLOCK_BYTES, GENERATION, HEADER_BYTES, MANIFEST, StoredArray

_LOCK = "lcsrec.lock"  # also marks the folder as ours
_CHECKPOINT_SECONDS = 0.5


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

    def mark(self) -> list[Any]:
        """What `resume` needs to come back to this point."""
        return [self.dtype.str, self._bytes, self._chain.hexdigest() + self._block.hexdigest()]

    def resume(self, mark: list[Any]) -> bool:
        """Read the file up to a mark, and tell whether it still holds what it held then."""
        while piece := self.stream.read(min(64 * BLOCK_BYTES, mark[1] - self._bytes)):
            self._account(memoryview(piece))
        self.stream.truncate()
        return self.mark() == mark

    def finish(self) -> dict[str, Any]:
        shape = (len(self) // max(1, math.prod(self.row_shape)), *self.row_shape)
        os.pwrite(self.stream.fileno(), store.npy_header(self.dtype, shape), 0)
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


class Draft:
    """A store in the making. `done` rows were finished by an earlier run with the same key."""

    def __init__(self, target: Path, key: str | None) -> None:
        self.target, self.key = target, key
        self.folder = store.partial_folder(target) / "store"
        self._journal = self.folder.with_name("progress.json")
        self._writers: dict[str, ArrayWriter] = {}
        self._progress: dict[str, Any] | None = None
        self._saved_at = monotonic()
        self.done = 0
        if not self._resume():
            self.close()
            self._journal.unlink(missing_ok=True)
            shutil.rmtree(self.folder, ignore_errors=True)
            self._arrays = self.folder / f"arrays-{secrets.token_hex(8)}"
            self._arrays.mkdir(parents=True)

    def writer(self, name: str, dtype: DTypeLike) -> ArrayWriter:
        if name not in self._writers:
            self._writers[name] = ArrayWriter(self._arrays / f"{name}.npy", dtype)
        return self._writers[name]

    def put(self, name: str, array: Array | StoredArray) -> None:
        flat = array.unchecked if isinstance(array, StoredArray) else array
        writer = self.writer(name, flat.dtype)
        writer.row_shape = array.shape[1:]
        for piece in array.pieces() if isinstance(array, StoredArray) else [array]:
            writer.append(piece)

    def advance(self, done: int) -> None:
        """Note that all writers now hold the first `done` rows, and no more."""
        marks = {name: writer.mark() for name, writer in self._writers.items()}
        self._progress = {"folder": self._arrays.name, "done": done, "marks": marks}
        if monotonic() - self._saved_at > _CHECKPOINT_SECONDS:
            self.checkpoint()

    def checkpoint(self) -> None:
        # No wait for the disk: after a power cut, the marks show whether the arrays survived.
        if self.key is not None and self._progress is not None:
            entry = [self._progress, store.digest_of([self.key, self._progress])]
            (draft := self._journal.with_suffix(".new")).write_text(json.dumps(entry))
            draft.replace(self._journal)
            self._saved_at = monotonic()

    @property
    def is_resumable(self) -> bool:
        return self._journal.exists()

    def seal(self, content: dict[str, Any]) -> None:
        """Make `folder` a complete store."""
        self.checkpoint()
        manifest = {
            "format": store.FORMAT,
            "version": store.VERSION,
            "content": content,
            "folder": self._arrays.name,
            "arrays": {name: self._writers[name].finish() for name in sorted(self._writers)},
        }
        manifest["checksum"] = store.digest_of(manifest)
        (self.folder / MANIFEST).write_text(json.dumps(manifest, indent=1) + "\n")
        for path in (self.folder / MANIFEST, self._arrays, self.folder):
            flush(path)

    def publish(self, content: dict[str, Any]) -> None:
        self.seal(content)
        target = check_store_target(self.target)
        if not target.exists():
            self.folder.rename(target)
            flush(target.parent)
            return
        self._arrays.rename(target / self._arrays.name)
        (self.folder / MANIFEST).replace(target / MANIFEST)
        flush(target)
        for old in target.iterdir():
            if GENERATION.fullmatch(old.name) and old.name != self._arrays.name:
                with suppress(OSError):  # the folder stays if someone has put a file in it
                    for file in old.glob("*.npy"):
                        file.unlink()
                    old.rmdir()

    def close(self) -> None:
        while self._writers:
            self._writers.popitem()[1].stream.close()

    def _resume(self) -> bool:
        try:
            progress, digest = json.loads(self._journal.read_bytes())
        except (OSError, ValueError, TypeError):
            return False
        if self.key is None or digest != store.digest_of([self.key, progress]):
            return False
        self._arrays = self.folder / progress["folder"]
        if not GENERATION.fullmatch(progress["folder"]) or not self._arrays.is_dir():
            return False
        for file in self._arrays.iterdir():
            if file.stem not in progress["marks"]:
                file.unlink()
        if all(self.writer(name, mark[0]).resume(mark) for name, mark in progress["marks"].items()):
            self.done = progress["done"]
        return self.done > 0


def check_store_target(path: FilePath) -> Path:
    """The real path to write, once it is known to be free, an empty folder or a store."""
    target = real_target(path)
    if not target.exists():
        return target
    names = [entry.name for entry in target.iterdir()] if target.is_dir() else None
    if names is None or (names and not any(map(GENERATION.fullmatch, names))):
        raise FileExistsError(f"cannot write a store to {path}: something else is there")
    if os.path.ismount(target):
        raise OSError(f"cannot write a store to the mount point {path}; name a folder inside it")
    return target


@contextmanager
def drafting(target: Path, key: str | None = None) -> Iterator[Draft]:
    """The one draft for a path. With a key, what it has finished outlasts an error or a kill."""
    folder = store.partial_folder(target)
    with _locked(folder, target):
        draft = None
        keep = True
        try:
            draft = Draft(target, key)
            yield draft
            keep = False
        except BaseException as error:
            if draft is not None:
                with suppress(OSError):
                    draft.checkpoint()
                keep = draft.is_resumable
            if isinstance(error, OSError) and error.errno and not error.filename:
                error.filename = str(target)
            raise
        finally:
            if draft is not None:
                draft.close()
            if not keep:
                _remove(folder)


@contextmanager
def _locked(folder: Path, target: Path) -> Iterator[None]:
    lock = folder / _LOCK
    while True:
        with suppress(FileNotFoundError):  # the last writer has just removed the folder
            folder.mkdir(exist_ok=True)
            names = os.listdir(folder)
            if names and _LOCK not in names:
                raise FileExistsError(f"cannot write {target}: {folder} is in the way")
            stream = lock.open("a")
            try:
                fcntl.flock(stream, fcntl.LOCK_EX | fcntl.LOCK_NB)
                if os.path.samestat(os.fstat(stream.fileno()), lock.stat()):
                    break
            except BlockingIOError:
                stream.close()
                raise FileExistsError(f"another job is writing {target}") from None
            stream.close()
        real_target(target)
    with stream:
        yield


def _remove(folder: Path) -> None:
    shutil.rmtree(folder / "store", ignore_errors=True)
    for name in ("progress.json", "progress.new", _LOCK):
        (folder / name).unlink(missing_ok=True)
    with suppress(OSError):  # the next writer is already here
        folder.rmdir()
