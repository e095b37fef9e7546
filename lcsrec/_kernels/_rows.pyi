from lcsrec._types import Codes, Floats, Integers

Rows = tuple[Integers, Integers, Codes, Floats]

def pack_rows(rows: Rows, offsets: Integers) -> tuple[Codes, Floats]: ...
