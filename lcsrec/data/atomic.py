"""Files that appear whole or not at all."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from lcsrec._types import FilePath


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
    draft = target.with_name(f".{target.name[:100]}.{secrets.token_hex(6)}.draft")
    try:
        yield draft
        if target.exists():
            shutil.copymode(target, draft)
        flush(draft)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def flush(path: Path) -> None:
    """Wait until a file or folder is on disk."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
