"""Test data that a model has seen."""

import numpy as np

from lcsrec._core.errors import InputError
from lcsrec._core.numeric import sort_keys
from lcsrec._core.rows import owners
from lcsrec._kernels import _arrays
from lcsrec._types import Array
from lcsrec.data.interactions import Interactions

_CHANCE_COPIES = 0.05  # of the test rows, which may equal a training row without being a leak


def refuse_leak(train: Interactions, test: Interactions) -> None:
    """Refuse test rows that are copies of training rows. A repeat at a later time is no copy."""
    if not len(train) or not len(test):
        return
    rows = _row_numbers(train, test)
    known, tested = rows[: len(train)], rows[len(train) :]
    copies = np.isin(tested, known).mean()
    # A log with coarse times or none repeats rows by nature, within the training data as well.
    natural = 1 - np.count_nonzero(np.bincount(known)) / len(known)
    if copies == 1 or copies > _CHANCE_COPIES + 2 * natural:
        raise InputError(
            f"{copies:.0%} of the test rows are in the training data too, so the model would be "
            "tested on what it has seen; remove them from the training data"
        )


def _row_numbers(train: Interactions, test: Interactions) -> Array:
    """One number for equal rows: those of the training data, then those of the test data."""
    users = train.user_vocabulary.match(test.user_vocabulary)[owners(test.offsets)]
    items = train.item_vocabulary.match(test.item_vocabulary)[test.item_codes]
    columns = [np.append(owners(train.offsets), users), np.append(train.item_codes, items)]
    for role in set(train.roles) & set(test.roles):
        first, second = getattr(train, role), getattr(test, role)
        if (first.dtype.kind == "M") == (second.dtype.kind == "M"):  # else they cannot be compared
            columns.append(np.append(first, second))
    numbers = np.zeros(len(columns[0]), np.int64)
    for column in columns:
        distinct, codes = _arrays.factorize(sort_keys(column))
        numbers = _arrays.factorize(numbers * len(distinct) + codes)[1].astype(np.int64)
    return numbers
