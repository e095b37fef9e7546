from lcsrec._types import Codes, Floats

def first_twins(queries: tuple[object, ...], selves: Codes) -> Codes: ...
def copy_lists(
    ids: Codes,
    scores: Floats,
    sizes: Codes,
    from_rows: Codes,
    to_rows: Codes,
    from_ids: Codes,
    to_ids: Codes,
) -> None: ...
