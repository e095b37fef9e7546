from lcsrec._kernels._rows import Rows
from lcsrec._types import Array, Codes, Floats, Integers

def have_unseen_items(
    neighbor_rows: Rows, own_rows: Rows, history_rows: Rows, n_items: int
) -> Array: ...
def timed_terms(
    neighbor_rows: Rows,
    own_rows: Rows,
    today: Floats,
    history_rows: Rows,
    days: Floats,
    decay: float,
    forward: int,
    backward: int,
    repeat: bool,
    n_items: int,
    room: int,
) -> tuple[Integers, Codes, Floats]: ...
