"""What a store holds."""

from typing import Any

from lcsrec._types import FilePath
from lcsrec.data.store import Store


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
    if verify:
        for array in store.arrays.values():
            for _ in array.pieces():
                pass
    facts = {"version": store.version, **store.content}
    if "neighbors.columns" in store:
        facts["entries"] = len(store.array("neighbors.columns"))
    facts["bytes"] = sum(array.unchecked.nbytes for array in store.arrays.values())
    return facts
