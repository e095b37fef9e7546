from lcsrec._kernels._rows import Rows
from lcsrec._types import Array, Codes, Floats, Integers

N_VIEWS: int
N_TALLIES: int
N_HIDDEN: int
BROAD_VIEW: int

class Voter:
    def __init__(self, index: object, tables: object, repeats: bool) -> None: ...
    def shortlist(
        self, given: object, room: int, lists_own: bool, allowed: Array | None, excluded_rows: Rows
    ) -> tuple[Codes, Codes, Floats, Floats, Codes]: ...
    def votes_for(self, given: object, item: int) -> tuple[Integers, Floats]: ...

def fading_table(query: Codes, gains: Floats, other: Codes, fade: float) -> Floats: ...
def near_items(
    items: Codes,
    offsets: Integers,
    postings: Codes,
    weights: Floats,
    closeness: Floats,
    rarity: Floats,
    room: int,
) -> tuple[Integers, Codes, Floats]: ...
def feature_overlaps(
    feature_rows: Rows, n_features: int, recent: Codes, weights: Floats, candidates: Codes
) -> Floats: ...
def history_digests(offsets: Integers, items: Codes) -> Array: ...
def continued_users(
    starts: Integers, stops: Integers, items: Codes, digests: Array, users: Integers
) -> Integers: ...
def forward(
    signals: Floats,
    context: Floats,
    of_signals: Floats,
    of_context: Floats,
    bias: Floats,
    of_hidden: Floats,
    direct: Floats,
) -> Floats: ...
