"""Files that appear whole or not at all, and the lock that keeps a second writer away."""

import errno
import gc
import os
import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from lcsrec._types import FilePath

if TYPE_CHECKING:
    from filelock import BaseFileLock


_PAUSES = 0, 0.01, 0.03, 0.1, 0.3, 0.6  # seconds
_MARK, _LOCK, _SOFT_LOCK = _OUR_FILES = "lcsrec.work", "lcsrec.lock", "lcsrec.pid"
_PATIENCE = 0.5  # seconds: time to notice that a lock's holder has died
_NO_LOCKS = (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP)


def real_target(path: FilePath) -> Path:
    """The real path to write, once it is known that its folder can take it."""
    target = Path(os.path.realpath(path))
    if not target.parent.is_dir():
        raise FileNotFoundError(f"cannot write {path}: the folder {target.parent} does not exist")
    if not os.access(target.parent, os.W_OK):
        raise PermissionError(f"cannot write {path}: its folder is read-only")
    return target


def check_file_target(path: FilePath) -> Path:
    target = real_target(path)
    if target.exists() and not target.is_file():
        raise FileExistsError(f"cannot write {path}: it exists and is not a file")
    return target


@contextmanager
def replacing(path: FilePath) -> Iterator[Path]:
    """A path to write, which takes the place of `path` if the block ends without an error."""
    target = check_file_target(path)
    # The name is the same for every run, so the next one clears what a kill has left.
    with work_folder(target.with_name(f".{target.name[:100]}.draft"), target) as folder:
        draft = folder / "file"
        try:
            draft.unlink(missing_ok=True)
            yield draft
            flush(draft)
            if target.exists():
                shutil.copymode(target, draft)
            move(draft, target)
        finally:
            draft.unlink(missing_ok=True)


@contextmanager
def work_folder(folder: Path, target: Path) -> Iterator[Path]:
    """A folder in which one job at a time prepares `target`. It goes if it is left empty."""
    lock = _acquire(folder, target)
    try:
        yield folder
    finally:
        is_empty = set(os.listdir(folder)) <= set(_OUR_FILES)
        if is_empty:
            (folder / _MARK).unlink(missing_ok=True)
        # Elsewhere the next writer may lock a file that is then removed, so it goes while it is
        # held. Windows removes no open file, and so is safe the other way round.
        is_in_use = is_empty and not _removed(folder / _LOCK)
        lock.release()
        if is_in_use:
            _removed(folder / _LOCK)
        with suppress(OSError):  # it holds unfinished work, or the next writer is here
            folder.rmdir()


def flush(path: Path) -> None:
    """Wait until a file or folder is on disk."""
    if not path.is_dir():
        # Windows flushes only a file that is open for writing, and in text mode it would drop
        # a last byte of 0x1A.
        with path.open("r+b") as file:
            os.fsync(file)
    elif os.name != "nt":  # there a folder cannot be opened, and NTFS journals its entries
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def patiently[Result](action: Callable[[], Result]) -> Result:
    """Windows refuses a file that is in use, often just for a moment: by a reader or a scanner."""
    for pause in _PAUSES:
        with suppress(PermissionError):
            return action()
        gc.collect()  # it may be one of our own arrays that maps it
        time.sleep(pause)
    return action()


def move(source: Path, target: Path) -> None:
    """In one step, in the place of any file that is there."""
    try:
        patiently(lambda: source.replace(target))
    except PermissionError as error:
        problem = f"{error.strerror}; another program may have it open"
        raise PermissionError(error.errno, problem, str(target)) from None


def _removed(file: Path) -> bool:
    try:
        file.unlink(missing_ok=True)
    except PermissionError:
        return False
    return True


def _acquire(folder: Path, target: Path) -> "BaseFileLock":
    from filelock import FileLock, SoftFileLock, Timeout

    names = set(os.listdir(folder) if folder.exists() else ())
    if names and names.isdisjoint(_OUR_FILES):
        raise FileExistsError(f"cannot write {target}: {folder} is in the way")
    folder.mkdir(exist_ok=True)
    lock: "BaseFileLock"
    try:
        try:
            lock = FileLock(folder / _LOCK, timeout=_PATIENCE).acquire().lock
        except OSError as error:
            if error.errno not in _NO_LOCKS:
                raise
            # Lustre and NFS may have no locks. There, a file names the process that is writing.
            lock = SoftFileLock(folder / _SOFT_LOCK, timeout=_PATIENCE).acquire().lock
    except Timeout:
        raise FileExistsError(
            f"another job is writing {target}; if none is running, remove {folder}"
        ) from None
    (folder / _MARK).touch()
    return lock
