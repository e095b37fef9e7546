import numpy as np
import pytest

import lcsrec
from lcsrec import Events, Interactions


def columns(rng, size):
    users, items, times, counts = rng.integers(1, 9, (4, size))
    return [f"u{user}" for user in users], items, rng.integers(2, 11, size) / 2, times, counts


def test_joined_parts_are_the_rows_of_one_table():
    rng = np.random.default_rng(0)
    parts = [columns(rng, size) for size in (200, 0, 3, 50)]
    whole = Interactions(*(np.concatenate(column) for column in zip(*parts, strict=True)))
    joined = Interactions.concat(Interactions(*part) for part in parts)
    assert joined.fingerprint == whole.fingerprint
    assert Events.of(joined).items.tolist() == Events.of(whole).items.tolist()


@pytest.mark.parametrize(
    ("other", "message"),
    [
        (Interactions(["al"], [1], times=[1_700_000_001]), "mix integers and text"),
        (Interactions([1], [1]), "data with times cannot be joined to data with only users"),
        (Interactions([1], [1], times=[1_700_000_001_000]), "numbers of s and numbers of ms"),
        (Interactions([1], [1], times=["2024-01-31"]), "numbers of s and dates"),
    ],
)
def test_unlike_parts_are_refused(other, message):
    with pytest.raises((ValueError, TypeError), match=message):
        Interactions.concat([Interactions([1], [1], times=[1_700_000_000]), other])


@pytest.mark.parametrize("backend", ["pandas", "polars", "pyarrow"])
def test_a_frame_reads_back_with_the_order_of_equal_times(backend):
    data = Interactions(*columns(np.random.default_rng(1), 200))
    again = lcsrec.read_interactions(data.to_frame(backend))
    assert again.fingerprint == data.fingerprint
    assert Events.of(again).items.tolist() == Events.of(data).items.tolist()


@pytest.mark.parametrize("runs", [1, 2, 3, 4])
def test_rows_that_come_as_a_few_sorted_runs(runs):
    rng = np.random.default_rng(runs)
    pairs = [pair for _ in range(runs) for pair in sorted(rng.integers(30, size=(200, 2)).tolist())]
    data = Interactions(*zip(*pairs, strict=True))
    assert np.column_stack([data.users, data.items]).tolist() == sorted(pairs)
