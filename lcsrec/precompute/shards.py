"""Joining the shards of one job into the store that the whole job would have written."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from lcsrec._core.errors import InputError, StoreError
from lcsrec._core.progress import counted
from lcsrec._store import Shard, Store, check_store_target, write_store
from lcsrec._tables.exports import FILE_SUFFIXES, suffix_of
from lcsrec._types import FilePath
from lcsrec.precompute.info import try_out

_OFFSETS = "neighbors.offsets"
_BY_ROW = ("neighbors.columns", "neighbors.values", "neighbors.complete", "lengths")
_MOST_NAMED = 20


class _Part(NamedTuple):
    """All that is kept of a shard, since thousands could not be open at once."""

    path: Path
    job: str | None
    shard: Shard
    rows: int


def merge(shards: Iterable[FilePath], path: FilePath, *, progress: bool = False) -> None:
    """Write one store from all the shards of a job, given in any order.

    Examples
    --------
    >>> from lcsrec import Interactions, LCSSimilarity, Neighbors
    >>> from lcsrec.precompute import Job
    >>> data = Interactions([1, 1, 2, 3], [5, 6, 6, 7])
    >>> for i in 1, 2:
    ...     _ = Job(LCSSimilarity()).run(data, folder / f"part{i}", shard=(i, 2))
    >>> merge([folder / "part2", folder / "part1"], folder / "store")
    >>> len(Neighbors.load(folder / "store"))
    3
    """
    if suffix_of(path) in FILE_SUFFIXES:
        raise InputError(f"shards merge into a store, and {path} is a file; export the store")
    target = check_store_target(path)
    parts = _in_order([_part(Store(shard)) for shard in shards])
    if any(target == part.path.resolve() for part in parts):
        raise InputError(f"the output {path} is also a shard; choose another name")
    with write_store(target) as writer:
        first = Store(parts[0].path)
        for name in first:
            if name not in (*_BY_ROW, _OFFSETS) and name.split(".")[0] != "rows":
                writer.put(name, first.array(name))
        entries = 0
        if _OFFSETS in first:
            writer.put(_OFFSETS, np.zeros(1, np.int64))
        for part in counted(parts, "shards", progress):
            store = Store(part.path)
            if _part(store) != part:
                raise StoreError(f"{part.path} changed while it was being merged")
            for name in filter(first.__contains__, _BY_ROW):
                writer.put(name, store.array(name, first.array(name).dtype))
            if _OFFSETS in first:
                size = len(store.array("neighbors.columns"))
                offsets = np.asarray(store.offsets(_OFFSETS, part.rows, size))
                writer.put(_OFFSETS, entries + offsets[1:])
                entries += size
        writer.publish(replace(first.manifest, rows=first.manifest.users, shard=None), try_out)


def _part(store: Store) -> _Part:
    if not store.manifest.shard:
        raise StoreError(f"{store.path} is not a shard")
    return _Part(store.path, store.manifest.job, store.manifest.shard, store.manifest.rows)


def _in_order(parts: list[_Part]) -> list[_Part]:
    if not parts:
        raise InputError("there are no shards to merge")
    jobs = [(part.job, part.shard.of) for part in parts]
    [(job, _)] = Counter(jobs).most_common(1)
    _, count = job
    by_number: dict[int, _Part] = {}
    for part, own in zip(parts, jobs, strict=True):
        if own != job:
            raise StoreError(
                f"{part.path} is from another job than {parts[jobs.index(job)].path}: their "
                "data, settings or numbers of shards differ"
            )
        number = part.shard.number
        if by_number.setdefault(number, part) is not part:
            raise StoreError(
                f"shard {number}/{count} is repeated: {by_number[number].path} and {part.path}"
            )
    missing = [f"{number}/{count}" for number in range(1, count + 1) if number not in by_number]
    if missing:
        more = ", ..." if len(missing) > _MOST_NAMED else ""
        raise StoreError(f"missing: shard {', '.join(missing[:_MOST_NAMED])}{more}")
    ordered, row = [by_number[number] for number in sorted(by_number)], 0
    for part in ordered:
        if part.shard.first_row != row:
            raise StoreError(f"{part.path} was cut at other users, by another version of lcsrec")
        row += part.rows
    return ordered
