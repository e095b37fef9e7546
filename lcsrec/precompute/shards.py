"""Joining the shards of one job into the store that the whole job would have written."""

from collections.abc import Iterable

import numpy as np

from lcsrec._types import FilePath
from lcsrec.data.draft import check_store_target, drafting
from lcsrec.data.exports import FILE_SUFFIXES, suffix_of
from lcsrec.data.store import Store, StoreError

_OFFSETS = "neighbors.offsets"
_BY_ROW = ("neighbors.columns", "neighbors.values", "neighbors.complete", "lengths")


def merge(shards: Iterable[FilePath], path: FilePath) -> None:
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
        raise ValueError(f"shards merge into a store, and {path} is a file; export the store")
    target = check_store_target(path)
    stores = _in_order([Store(shard) for shard in shards])
    if any(target == store.path.resolve() for store in stores):
        raise ValueError(f"the output {path} is also a shard; choose another name")
    first = stores[0]
    with drafting(target) as draft:
        for name, array in first.arrays.items():
            if name in _BY_ROW:
                for store in stores:
                    draft.put(name, store.array(name, array.unchecked.dtype))
            elif name != _OFFSETS and name.split(".")[0] != "rows":
                draft.put(name, array)
        if _OFFSETS in first:
            sizes = [np.diff(store.array(_OFFSETS).whole()) for store in stores]
            draft.put(_OFFSETS, np.cumsum(np.concatenate([[0], *sizes])))
        draft.publish(first.content | {"rows": first.content["users"], "shard": None})


def _in_order(stores: list[Store]) -> list[Store]:
    if not stores:
        raise ValueError("there are no shards to merge")
    for store in stores:
        if not store.content.get("shard"):
            raise StoreError(f"{store.path} is not a shard")
    jobs = [(store.content["job"], store.content["shard"][1]) for store in stores]
    job = max(jobs, key=jobs.count)
    by_number: dict[int, Store] = {}
    for store, own in zip(stores, jobs, strict=True):
        if own != job:
            raise StoreError(
                f"{store.path} is from another job than {stores[jobs.index(job)].path}: their "
                "data, settings or numbers of shards differ"
            )
        number = store.content["shard"][0]
        if by_number.setdefault(number, store) is not store:
            raise StoreError(
                f"shard {number}/{job[1]} is repeated: {by_number[number].path} and {store.path}"
            )
    missing = [f"{number}/{job[1]}" for number in range(1, job[1] + 1) if number not in by_number]
    if missing:
        raise StoreError(
            f"missing: shard {', '.join(missing[:20])}" + ", ..." * (len(missing) > 20)
        )
    ordered, row = [by_number[number] for number in sorted(by_number)], 0
    for store in ordered:
        if store.content["shard"][2] != row:
            raise StoreError(f"{store.path} was cut at other users, by another version of lcsrec")
        row += store.content["rows"]
    return ordered
