import datetime as dt

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse

from lcsrec import Interactions, ItemFeatures, LCSSimilarity, synthetic_data

COLUMNS = {"User ID": ["b", "a", "a"], "movieId": [7, 9, 7], "rating": [4.0, 5.0, 3.5]}


def rows_of(data):
    return list(zip(data.users.tolist(), data.items.tolist(), data.ratings.tolist(), strict=True))


@pytest.mark.parametrize(
    "make",
    [
        pd.DataFrame,
        pl.DataFrame,
        pl.LazyFrame,
        pa.table,
        lambda columns: pd.DataFrame(columns).astype({"User ID": "category", "movieId": "Int64"}),
        lambda columns: pd.DataFrame(columns).astype({"User ID": object, "movieId": float}),
        lambda columns: pl.DataFrame(columns, schema_overrides={"User ID": pl.Categorical}),
    ],
)
def test_frames(make):
    start = dt.datetime(2020, 1, 1, 2, tzinfo=dt.timezone(dt.timedelta(hours=2)))
    data = Interactions.from_frame(make(COLUMNS | {"timestamp": [start] * 3}))
    assert rows_of(data) == [("a", 7, 3.5), ("a", 9, 5), ("b", 7, 4)]
    assert (data.times == np.datetime64("2020-01-01T00:00")).all()


@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame, pa.table])
def test_a_missing_value_in_a_frame(make):
    with pytest.raises(ValueError, match="'movieId' has a missing value at position 1"):
        Interactions.from_frame(make(COLUMNS | {"movieId": [7, None, 7]}))


@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame, pa.table])
@pytest.mark.parametrize("cells", [["b|a", None, "(no genres listed)"], [["b", "a"], [], None]])
def test_feature_frames(make, cells):
    features = ItemFeatures.from_frame(make({"movieId": [1, 2, 3], "genres": cells}))
    assert (len(features), features[1].tolist()) == (2, ["a", "b"])


def test_sparse_matrices_keep_empty_rows():
    matrix = scipy.sparse.coo_array(([4, 0, 2], ([0, 0, 2], [1, 0, 1])), shape=(3, 2))
    data = Interactions.from_sparse(matrix, user_ids=["z", "y", "x"])
    assert data.user_ids.tolist() == ["x", "y", "z"]
    assert rows_of(data) == [("x", 1, 2), ("z", 0, 0), ("z", 1, 4)]
    assert LCSSimilarity().matrix(data).diagonal().tolist() == [1, 0, 1]
    counts = Interactions.from_sparse(matrix, values="counts")
    assert (counts.ratings, counts.counts.tolist()) == (None, [4, 2])
    assert ItemFeatures.from_sparse(matrix, feature_ids=["p", "q"])[0].tolist() == ["q"]


@pytest.mark.parametrize(
    "ids",
    [
        [10, 9, -1],
        [2**63 + 1, 2**63, 5],
        [2**53 + 1, 2**53, 0],
        ["b", "B", "é"],
        ["a\0", "a", "10"],
    ],
)
def test_ids_are_kept_and_sorted(ids):
    assert Interactions(ids, [1, 1, 1]).user_ids.tolist() == sorted(ids)


@pytest.mark.parametrize(
    "times",
    [
        [2**62 + 1, 2**62],
        np.array([10**18 + 1, 10**18], "M8[ns]"),
        [0.25, -0.5],
        [pd.Timestamp(10**18 + 1), pd.Timestamp(10**18)],
        ["2020-01-01T00:00:00.000000002", "2020-01-01T00:00:00.000000001"],
        ["2020-01-01T09:00Z", "2020-01-01T10:00+02:00"],
        [dt.date(2021, 1, 1), dt.date(2020, 1, 1)],
    ],
)
def test_times_are_exact(times):
    data = Interactions([1, 1], [1, 2], times=times)
    assert LCSSimilarity(order="time").sequences(data).decode(1) == [(2, None), (1, None)]


def test_a_repeated_pair_weighs_its_latest_rating():
    timed = Interactions([1] * 3, [1] * 3, [5, 1, 2], times=[1, 2, 2])
    assert timed.to_scipy().toarray().tolist() == [[1.5]]
    assert Interactions([1] * 3, [1] * 3, [5, 1, 3]).to_scipy().toarray().tolist() == [[3]]


def test_the_input_is_copied():
    times = np.array([1, 2])
    data = Interactions([1, 1], [1, 2], times=times)
    times[0] = 9
    assert data.times.tolist() == [1, 2]


@pytest.mark.parametrize(
    ("columns", "error", "message"),
    [
        ({"users": [1, None]}, ValueError, "user id at position 1 is missing"),
        ({"users": ["a", ""]}, ValueError, "user id at position 1 is missing"),
        ({"items": [np.nan, 1]}, ValueError, "item id at position 0 is missing"),
        ({"users": [1, "1"]}, TypeError, "mix integers and text"),
        ({"users": [1.5, 2]}, ValueError, "holds no exact integer"),
        ({"users": np.array([2.0**60, 1])}, ValueError, "holds no exact integer"),
        ({"users": [2**70, 1]}, ValueError, "64 bits"),
        ({"users": [1]}, ValueError, "users has 1 entries but items has 2"),
        ({"ratings": [1, np.nan]}, ValueError, "position 1 is nan"),
        ({"ratings": [np.inf, 1]}, ValueError, "position 0 is inf"),
        ({"ratings": [1, None]}, ValueError, "missing value at position 1"),
        ({"ratings": ["4", "5"]}, TypeError, "ratings must be numbers"),
        ({"counts": [1, -1]}, ValueError, "negative"),
        ({"times": np.array(["2020", "NaT"], "M8[Y]")}, ValueError, "missing value at position 1"),
        ({"times": ["01/02/2020", "03/04/2020"]}, ValueError, "day or the month first"),
    ],
)
def test_bad_columns(columns, error, message):
    with pytest.raises(error, match=message):
        Interactions(**{"users": [1, 2], "items": [1, 2]} | columns)


def test_synthetic_data_is_seeded_and_skewed():
    first, again, other = (
        synthetic_data(2000, 3000, 60_000, seed=s).interactions for s in (0, 0, 1)
    )
    assert rows_of(first) == rows_of(again) != rows_of(other)
    assert not first.columns.has_repeats
    assert np.log(np.diff(first.offsets)).std() == pytest.approx(1, abs=0.1)
    popularity = np.sort(first.popularity)[::-1]
    assert popularity[:50].sum() / popularity[:350].sum() == pytest.approx(1 / 3, abs=0.04)
