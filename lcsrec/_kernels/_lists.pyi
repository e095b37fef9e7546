from lcsrec._types import Array, Codes, Floats, Integers

_Rows = tuple[Integers, Integers, Codes, Floats]

def pack_rows(rows: _Rows, offsets: Integers) -> tuple[Codes, Floats]: ...
def sequence_digests(
    offsets: Integers, codes: Codes, keys: Array, ratings: Array, ordered: bool
) -> Array: ...
def merge_lists(
    old_rows: _Rows,
    renumbered: Codes,
    new_rows: _Rows,
    complete: Array,
    ids: Codes,
    scores: Floats,
    sizes: Codes,
) -> None: ...
def offers_new(
    neighbor_rows: _Rows, own_rows: _Rows, history_rows: _Rows, n_items: int
) -> Array: ...
def timed_terms(
    neighbor_rows: _Rows,
    own_rows: _Rows,
    today: Floats,
    history_rows: _Rows,
    days: Floats,
    decay: float,
    forward: int,
    backward: int,
    n_items: int,
    room: int,
) -> tuple[Integers, Codes, Floats]: ...
