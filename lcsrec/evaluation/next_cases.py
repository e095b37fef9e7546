"""The protocols of next-item prediction, where a model is shown more than it was fitted on."""

from dataclasses import dataclass

import numpy as np

from lcsrec._core import memory
from lcsrec._core.checks import check_count, fraction
from lcsrec._core.errors import InputError
from lcsrec._core.numeric import sort_keys
from lcsrec._core.rows import owners, ranks
from lcsrec._core.vocabulary import Vocabulary
from lcsrec._kernels import _arrays
from lcsrec._types import Array, Integers
from lcsrec.data.interactions import Interactions, assemble, check_interactions, require_times
from lcsrec.data.splits import split_rows
from lcsrec.evaluation.leaks import refuse_leak

_ROW_BYTES = 80  # while the histories are being built


@dataclass(frozen=True)
class NextCases:
    """Data to fit on, and cases to test on. A case is a history and the one item that came next.

    `histories` and `test` hold the cases under the ids 0, 1, 2 and so on. `users` has the id of
    the user or session that each is from.

    Examples
    --------
    >>> cases = leave_one_out(Interactions(["ann"] * 4, list("abcd"), times=range(4)))
    >>> cases.users.tolist(), cases.test.users.tolist(), cases.test.items.tolist()
    (['ann'], [0], ['d'])
    """

    train: Interactions
    histories: Interactions
    test: Interactions
    users: Array


def leave_one_out(data: Interactions, *, validation: bool = False) -> NextCases:
    """Predict each user's last item from all before it, with a model fitted without the last two.

    With `validation`, predict the last but one, for choosing settings. Users with fewer than
    three interactions only train.

    Examples
    --------
    >>> cases = leave_one_out(Interactions([7] * 4, list("abcd"), times=range(4)))
    >>> [part.items.tolist() for part in (cases.train, cases.histories, cases.test)]
    [['a', 'b'], ['a', 'b', 'c'], ['d']]
    """
    order = _oldest_first(data, "leave_one_out")
    stops = data.offsets[1:][np.diff(data.offsets) > 2]
    held_out = np.zeros(len(data), bool)
    held_out[order[stops - 1]] = held_out[order[stops - 2]] = True
    train, _ = split_rows(data, held_out)
    return _cases(train, data, order, stops - 2 if validation else stops - 1)


def every_prefix(
    data: Interactions, sessions: Interactions | None = None, *, share: float = 0.2
) -> NextCases:
    """Predict each item of unseen sessions, after the first, from all before it.

    The model is fitted on `data`. Without `sessions`, the `share` of its own that end last are
    set aside as those.

    Examples
    --------
    >>> train = Interactions([1, 1], list("ab"), times=[0, 1])
    >>> every_prefix(train, Interactions([2] * 3, list("abc"), times=[5, 6, 7])).test.items.tolist()
    ['b', 'c']
    """
    if sessions is None:
        times, sizes = (
            require_times(check_interactions(data), "every_prefix"),
            np.diff(data.offsets),
        )
        ends = np.maximum.reduceat(sort_keys(times), data.offsets[:-1][sizes > 0])
        cut = np.quantile(ends, 1 - fraction("share", share), method="higher")
        data, sessions = split_rows(data, np.repeat(ends >= cut, sizes[sizes > 0]))
    order = _oldest_first(sessions, "every_prefix")
    refuse_leak(check_interactions(data), sessions)
    return _cases(data, sessions, order, np.flatnonzero(ranks(sessions.offsets)))


def _oldest_first(data: Interactions, purpose: str) -> Integers:
    require_times(check_interactions(data), purpose)
    return data.columns.in_time_order(data.offsets, slice(None))


def _cases(train: Interactions, data: Interactions, order: Integers, targets: Array) -> NextCases:
    """A case for each of `targets`, which are places in `order`."""
    if not len(targets):
        raise InputError("no history is long enough to test on")
    if "rated_counts" in data.columns:
        raise InputError("ratings made from counts would show what comes next; keep the counts")
    users = owners(data.offsets)[targets]
    size = int((targets - data.offsets[users]).sum())
    check_count(size, "the cases have {} interactions")
    memory.require(_ROW_BYTES * size, "the cases' histories", "test on fewer or shorter sessions")
    offsets, places = _arrays.concat_ranges(data.offsets[users], targets)
    rows = order[places]
    rows = rows[_arrays.sort_segments(offsets, rows)]  # as `Interactions` keeps them
    numbers = Vocabulary(np.arange(len(targets)), "case")
    histories = assemble(numbers, data.item_vocabulary, data.columns.subset(rows, offsets))
    # Without ratings, since the next item is the answer whatever its rating.
    test = Interactions(numbers.array, data.item_vocabulary.take(data.item_codes[order[targets]]))
    return NextCases(train, histories, test, data.user_vocabulary.take(users))
