from lcsrec._kernels._rows import Rows
from lcsrec._types import Array, Codes, Floats, Integers

def sequence_digests(
    offsets: Integers, codes: Codes, keys: Array, ratings: Array, ordered: bool
) -> Array: ...
def merge_lists(
    old_rows: Rows,
    renumbered: Codes,
    new_rows: Rows,
    complete: Array,
    ids: Codes,
    scores: Floats,
    sizes: Codes,
) -> None: ...
