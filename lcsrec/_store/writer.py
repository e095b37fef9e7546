"""Writing a store: in a locked folder beside it, with checkpoints, until a rename publishes it."""

import gc
import json
import os
import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from time import monotonic
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from lcsrec._core.atomic import flush, move, real_target, work_folder
from lcsrec._core.errors import StoreError
from lcsrec._core.rows import SparseRows
from lcsrec._core.vocabulary import Vocabulary
from lcsrec._store.growing import ArrayWriter, Mark
from lcsrec._store.manifest import (
    GENERATION,
    MANIFEST,
    VERSION,
    Listing,
    Manifest,
    digest_of,
    partial_folder,
    read_listing,
    write_listing,
)
from lcsrec._store.mapped import MappedArray
from lcsrec._types import Array, FilePath

CHECKPOINT_SECONDS = 0.5


class StoreWriter:
    """A store in the making. `done` rows were finished by an earlier run with the same key."""

    def __init__(self, target: Path, key: str | None) -> None:
        self._target, self._key = target, key
        self._folder = partial_folder(target) / "store"
        self._journal = self._folder.with_name("progress.json")
        self._scratch = self._folder.with_name("scratch.npz")
        self._writers: dict[str, ArrayWriter] = {}
        self._progress: dict[str, Any] | None = None
        self._saved_at = monotonic()
        self.done = 0
        if not self._resume():
            self._discard_arrays()
            self._arrays = self._folder / f"arrays-{os.urandom(8).hex()}"
            self._arrays.mkdir(parents=True)

    def put(self, name: str, array: Array | MappedArray, dtype: DTypeLike | None = None) -> None:
        """Write an array, or add rows to it."""
        writer = self._writer(name, dtype or array.dtype)
        writer.row_shape = array.shape[1:]
        for piece in array.pieces() if isinstance(array, MappedArray) else [array]:
            writer.append(piece)

    def put_ids(self, name: str, ids: Vocabulary) -> None:
        names = [f"{name}.offsets", f"{name}.text"] if ids.is_text else [name]
        for part, array in zip(names, ids.encoded, strict=True):
            self.put(part, array)

    def put_rows(self, name: str, rows: SparseRows) -> None:
        """Write sparse rows, or add to them."""
        offsets, columns, values = rows.packed()
        if len(self._writer(f"{name}.offsets", np.int64)):
            offsets = offsets[1:] + len(self._writer(f"{name}.columns", np.int32))
        self.put(f"{name}.offsets", offsets)
        self.put(f"{name}.columns", columns, np.int32)
        self.put(f"{name}.values", values, np.float64)

    def advance(self, done: int) -> None:
        """Note that the arrays now hold the first `done` rows, and no more."""
        marks = {name: writer.mark() for name, writer in self._writers.items()}
        self._progress = {"folder": self._arrays.name, "done": done, "marks": marks}
        if monotonic() - self._saved_at > CHECKPOINT_SECONDS:
            self._checkpoint()

    def keep_scratch(self, key: str, arrays: Sequence[Array]) -> None:
        """Save work that is no part of the store, for a run with the same keys."""
        draft = self._scratch.with_suffix(".new")
        with draft.open("wb") as stream:
            np.savez(stream, np.array(digest_of([self._key, key])), *arrays)
        move(draft, self._scratch)

    def scratch(self, key: str) -> list[Array] | None:
        # zipfile checks each array against its checksum, and has no one error for damage.
        with suppress(Exception), self._scratch.open("rb") as stream, np.load(stream) as saved:
            own_key, *arrays = saved.values()
            return arrays if own_key == digest_of([self._key, key]) else None
        return None

    def seal(self, manifest: Manifest) -> Path:
        """Complete the store without publishing it, and tell where it is."""
        self._checkpoint()
        arrays = {name: self._writers[name].finish() for name in sorted(self._writers)}
        self._close_arrays()  # Windows moves no folder that holds an open file
        write_listing(self._folder, Listing(VERSION, manifest, self._arrays.name, arrays))
        for path in (self._folder / MANIFEST, self._arrays, self._folder):
            flush(path)
        return self._folder

    def publish(self, manifest: Manifest, try_out: Callable[[Path], object]) -> None:
        """Take the target's place, once `try_out` has opened and used the new store."""
        try_out(self.seal(manifest))
        target = check_store_target(self._target)
        if not target.exists():
            move(self._folder, target)
            flush(target.parent)
            return
        move(self._arrays, target / self._arrays.name)
        move(self._folder / MANIFEST, target / MANIFEST)
        flush(target)
        _remove(_other_generations(target, self._arrays.name))  # the next writer tries again

    def close(self, keep: bool) -> None:
        """With `keep`, finished work stays for the next run, if there is any."""
        if keep:
            with suppress(OSError):
                self._checkpoint()
        if keep and self._journal.exists():
            self._close_arrays()
        else:
            self._discard_arrays()
        self._scratch.with_suffix(".new").unlink(missing_ok=True)
        if not keep:
            self._scratch.unlink(missing_ok=True)

    def _close_arrays(self) -> None:
        while self._writers:
            _, writer = self._writers.popitem()
            writer.stream.close()

    def _discard_arrays(self) -> None:
        self._close_arrays()
        self._journal.unlink(missing_ok=True)
        self._journal.with_suffix(".new").unlink(missing_ok=True)
        shutil.rmtree(self._folder, ignore_errors=True)

    def _writer(self, name: str, dtype: DTypeLike) -> ArrayWriter:
        if name not in self._writers:
            self._writers[name] = ArrayWriter(self._arrays / f"{name}.npy", dtype)
        return self._writers[name]

    def _checkpoint(self) -> None:
        # No wait for the disk: after a power cut, the marks show whether the arrays survived.
        if self._key is not None and self._progress is not None:
            draft = self._journal.with_suffix(".new")
            draft.write_text(json.dumps([self._progress, digest_of([self._key, self._progress])]))
            move(draft, self._journal)
            self._saved_at = monotonic()

    def _resume(self) -> bool:
        try:
            progress, digest = json.loads(self._journal.read_bytes())
        except OSError, ValueError, TypeError:
            return False
        if self._key is None or digest != digest_of([self._key, progress]):
            return False
        self._arrays = self._folder / progress["folder"]
        if not GENERATION.fullmatch(progress["folder"]) or not self._arrays.is_dir():
            return False
        marks = {name: Mark(*mark) for name, mark in progress["marks"].items()}
        for file in self._arrays.iterdir():
            if file.stem not in marks:
                file.unlink()
        if all(self._writer(name, mark.dtype).resume(mark) for name, mark in marks.items()):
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


def clear_leftovers(target: Path) -> list[Path]:
    """Remove unfinished work and earlier generations. Returns the files that would not go."""
    try:
        with write_store(target):
            old = _other_generations(target, read_listing(target).folder)
            if left := _remove(old):
                gc.collect()  # our own arrays may map them
                left = _remove(old)
    except FileExistsError:  # the next job has begun, and its work is no leftover
        old = _other_generations(target, read_listing(target).folder)
        return [file for folder in old for file in folder.glob("*.npy")]
    return left + list(partial_folder(target).rglob("*.np[yz]"))


def _other_generations(target: Path, current: str) -> list[Path]:
    others = (entry for entry in target.iterdir() if entry.name != current)
    return [entry for entry in others if GENERATION.fullmatch(entry.name)]


def _remove(generations: list[Path]) -> list[Path]:
    """Returns the files that would not go."""
    left = []
    for old in generations:
        for file in old.glob("*.npy"):
            try:
                file.unlink()
            except OSError:  # Windows refuses while a reader has it open
                left.append(file)
        with suppress(OSError):  # the folder also stays if someone has put a file in it
            old.rmdir()
    return left


@contextmanager
def write_store(
    target: Path, key: str | None = None, generation: str | None = None
) -> Iterator[StoreWriter]:
    """The one writer for a path. With a key, what it has finished outlasts an error or a kill.

    With `generation`, the new store builds on that one, which must still be the target's.
    """
    with work_folder(partial_folder(target), target):
        if generation and read_listing(target).folder != generation:
            raise StoreError(f"another job has changed {target} meanwhile; run this one again")
        writer = StoreWriter(target, key)
        try:
            yield writer
        except BaseException as error:
            writer.close(keep=True)
            if isinstance(error, OSError) and error.errno and not error.filename:
                error.filename = str(target)
            raise
        writer.close(keep=False)
