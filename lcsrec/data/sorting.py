"""Rows put in the order that `Columns` keeps: by user, item, rating, time and count."""

from collections.abc import Callable
from functools import partial

import numpy as np

from lcsrec._core.numeric import sort_keys
from lcsrec._core.parallel import call_all, thread_count
from lcsrec._core.rows import run_starts
from lcsrec._kernels import _arrays
from lcsrec._types import Array, Codes

STEP = 1 << 17  # rows whose temporary arrays stay in the cache
KEY_BITS = 63
_FEW_RUNS = 3


def sorted_rows(by_row: dict[str, Array], user_count: int, n_jobs: int | None) -> dict[str, Array]:
    """The arrays of `Columns`, from those and "users" in any order of rows. Empties `by_row`."""
    size = len(by_row["users"])
    threads = thread_count(n_jobs) if size > STEP else 1
    offsets = np.zeros(user_count + 1, np.int64)
    np.cumsum(_arrays.tally(by_row["users"], user_count), out=offsets[1:])
    order = _pair_order(by_row.pop("users"), user_count, by_row["item_codes"], threads)
    items = _gathered(by_row.pop("item_codes"), order, threads)
    if ties := [by_row[name] for name in ("counts", "times", "rating_codes") if name in by_row]:
        cuts = offsets.searchsorted(np.arange(0, size, STEP)).tolist()
        groups = [offsets[a : b + 1] for a, b in zip(cuts, [*cuts[1:], user_count], strict=False)]
        call_all([partial(_sort_repeats, group, items, order, ties) for group in groups], threads)
        ties.clear()
    arrays = {name: _gathered(by_row.pop(name), order, threads) for name in list(by_row)}
    if "times" in arrays:
        arrays.setdefault("row_numbers", order)
    return {"offsets": offsets, "item_codes": items} | arrays


def _in_steps(task: Callable[[slice], object], size: int, threads: int) -> None:
    steps = [slice(first, min(first + STEP, size)) for first in range(0, size, STEP)]
    call_all([partial(task, step) for step in steps], threads)


def _gathered(column: Array, order: Codes, threads: int) -> Array:
    if len(order) <= STEP:
        return column.take(order)
    gathered = np.empty(len(order), column.dtype)
    _in_steps(lambda s: column.take(order[s], out=gathered[s], mode="clip"), len(order), threads)
    return gathered


def _pair_order(users: Codes, user_count: int, items: Codes, threads: int) -> Codes:
    """The stable order by user, then item.

    NumPy sorts plain integers with vector instructions, several times faster than it finds an
    order. So each key carries its row's number in its lowest bits.
    """
    size, width = len(users), int(items.max(initial=0)) + 1
    shift = size.bit_length()
    if (user_count * width) << shift > 1 << KEY_BITS and user_count > 1:
        alone = np.broadcast_to(np.int32(0), size)
        by_item = _pair_order(alone, 1, items, threads)
        return by_item[_pair_order(alone, 1, users[by_item], threads)]
    keys, order = np.empty(size, np.int64), np.empty(size, np.int32)

    def pack(rows: slice) -> None:
        pairs = users[rows] * np.int64(width) + items[rows]
        np.bitwise_or(pairs << shift, np.arange(rows.start, rows.stop), out=keys[rows])

    _in_steps(pack, size, threads)
    _sort(keys, threads)
    return np.bitwise_and(keys, (1 << shift) - 1, out=order, casting="unsafe")


def _sort(keys: Array, threads: int) -> None:
    # Sorted files and joined data come as a few ascending runs, which the stable sort only merges.
    if np.count_nonzero(keys[1:] < keys[:-1]) < _FEW_RUNS:
        keys.sort(kind="stable")
    elif threads > 1:
        keys.partition(len(keys) // 2)
        call_all([half.sort for half in np.split(keys, [len(keys) // 2])], threads)
    else:
        keys.sort()


def _sort_repeats(offsets: Array, items: Codes, order: Codes, ties: list[Array]) -> None:
    """For some users, put the rows of each pair in order. The last of `ties` counts most."""
    items, order = items[offsets[0] : offsets[-1]], order[offsets[0] : offsets[-1]]
    starts = run_starts(items, offsets - offsets[0])
    if not starts.all():
        rows = np.flatnonzero(~(starts[:-1] & starts[1:]))
        pairs = np.append(np.flatnonzero(starts[rows]), [len(rows)])
        for column in ties:
            order[rows] = order[rows][_arrays.sort_segments(pairs, sort_keys(column[order[rows]]))]
