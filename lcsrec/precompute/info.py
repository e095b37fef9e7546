"""What a store holds, and whether it works."""

from dataclasses import asdict
from typing import Any

from lcsrec._store import Store
from lcsrec._types import FilePath
from lcsrec.precompute.lengths import LengthMatrix
from lcsrec.ranking import saved
from lcsrec.recommenders import base


def describe(path: FilePath, *, verify: bool = False) -> dict[str, Any]:
    """A store's settings and size. `verify` reads all of it, and raises if any block is damaged.

    Examples
    --------
    >>> from lcsrec import lcs_neighbors
    >>> lcs_neighbors([[1, 2], [2]], k=5).save(folder / "store")
    >>> describe(folder / "store", verify=True)["entries"]
    2
    """
    store = Store(path)
    arrays = {name: store.array(name) for name in store}
    for array in arrays.values() if verify else ():
        for _ in array.pieces():  # reading a block checks it
            pass
    facts = {"version": store.version, **asdict(store.manifest)}
    if "neighbors.columns" in arrays:
        facts["entries"] = len(arrays["neighbors.columns"])
    facts["bytes"] = sum(len(array) * array.dtype.itemsize for array in arrays.values())
    return facts


def try_out(path: FilePath) -> None:
    """Open a store of any kind as its users will, and use it."""
    manifest = Store(path).manifest
    if manifest.kind == "model" and not manifest.shard:
        base.try_out(base.Recommender.load, path)
    elif manifest.kind != "lengths":
        saved.try_out(path)
    elif not manifest.shard:
        matrix = LengthMatrix.load(path)
        matrix.matrix(matrix.user_ids[:1], n_jobs=1)
