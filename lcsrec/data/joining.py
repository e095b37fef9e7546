"""The rows of several data sets as those of one."""

from collections.abc import Sequence

import numpy as np

from lcsrec._core.checks import check_count
from lcsrec._core.errors import InputError
from lcsrec._core.rows import owners
from lcsrec._core.vocabulary import Vocabulary, encode_ids
from lcsrec._types import Array, Codes, LazyArray
from lcsrec.data.columns import Columns
from lcsrec.data.sorting import sorted_rows
from lcsrec.data.times import unit_of


def joined_ids(parts: Sequence[Vocabulary]) -> tuple[Vocabulary, list[Codes]]:
    """All their ids, and where each part's are among them."""
    role, filled = parts[0].role, [part.array for part in parts if len(part)]
    if len({ids.dtype for ids in filled}) > 1:  # `encode_ids` tells whether they can mix
        filled = [ids.astype(object) for ids in filled]
    everyone, places = encode_ids(np.concatenate(filled or [parts[0].array]), role)
    return everyone, np.split(places, np.cumsum([len(part) for part in parts[:-1]], dtype=int))


def joined_columns(
    parts: Sequence[Columns],
    users: Sequence[Codes],
    items: Sequence[Codes],
    user_count: int,
    n_jobs: int | None,
) -> Columns:
    """`users` and `items` have the new position of each of a part's own."""
    check_count(sum(map(len, parts)), "there are {} interactions")
    pieces = [
        part.by_row()
        | {"users": own_users[owners(part["offsets"])], "item_codes": own_items[part["item_codes"]]}
        for part, own_users, own_items in zip(parts, users, items, strict=True)
    ]
    levels: dict[str, LazyArray] = {}
    if "rating_codes" in parts[0]:
        levels["rating_levels"] = all_levels = np.unique(
            np.concatenate([part["rating_levels"] for part in parts])
        )
        for part, piece in zip(parts, pieces, strict=True):
            places = all_levels.searchsorted(part["rating_levels"]).astype(np.int32)
            piece["rating_codes"] = places[piece["rating_codes"]]
    if "times" in parts[0]:
        _check_clocks(parts)
        _number_in_turn(pieces)
    by_row = {name: np.concatenate([one.pop(name) for one in pieces]) for name in list(pieces[0])}
    unit = next((part.time_unit for part in parts if part.time_unit), None)
    return Columns({**sorted_rows(by_row, user_count, n_jobs), **levels}, unit)


def _check_clocks(parts: Sequence[Columns]) -> None:
    units = [unit_of(part["times"], part.time_unit) for part in parts]
    if len(set(units)) > 1:
        names = {None: "plain numbers", "date": "dates"}
        found = " and ".join(names.get(unit, f"numbers of {unit}") for unit in dict.fromkeys(units))
        raise InputError(f"the times cannot be joined: they are {found}")


def _number_in_turn(pieces: Sequence[dict[str, Array]]) -> None:
    """Among equal times, the rows of a later part come later."""
    done = 0
    for piece in pieces:
        # Without row numbers, equal times are in the order in which the rows are stored.
        numbers = piece.get("row_numbers", np.arange(len(piece["users"]), dtype=np.int32))
        stop = done + int(numbers.max()) + 1
        check_count(stop, "the parts were taken from {} rows")
        piece["row_numbers"], done = numbers + np.int32(done), stop
