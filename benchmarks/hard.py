"""Awkward inputs at a usual size and at ten times that: how time and memory grow."""

from collections.abc import Callable, Iterator

import numpy as np
import psutil
from scale import apart, peak_gigabytes
from timing import Result, once

import lcsrec
from lcsrec import Interactions, ItemFeatures, LCSSimilarity, UserKNN

Case = tuple[Interactions, LCSSimilarity]
BY_TIME = LCSSimilarity(delta=1, order="time")
_SLACK = 2  # caches and page faults; a wrong complexity would cost ten times


def _with_rows(data: Interactions, users: np.ndarray, items: np.ndarray) -> Interactions:
    rng = np.random.default_rng(0)
    added = users, items, rng.choice(data.ratings, len(users)), rng.choice(data.times, len(users))
    return Interactions(
        *map(np.append, (data.users, data.items, data.ratings, data.times), added, strict=True)
    )


def _one_huge_user(size: int) -> Case:
    data = lcsrec.synthetic_data(5000, 5000, 200_000).interactions
    return _with_rows(
        data, np.zeros(size, int), np.random.default_rng(0).choice(data.items, size)
    ), BY_TIME


def _universal_item(size: int) -> Case:
    data = lcsrec.synthetic_data(size, size, 10 * size).interactions
    return _with_rows(data, data.user_ids, np.zeros(size, int)), BY_TIME


def _identical_users(size: int) -> Case:
    rows = np.arange(20 * size)
    return Interactions(rows // 20, rows % 20, rows % 5, -rows), BY_TIME


def _continuous_ratings(size: int) -> Case:
    data = lcsrec.synthetic_data(2000, 5000, size).interactions
    ratings = 5 * np.random.default_rng(0).random(size)
    return Interactions(data.users, data.items, ratings, data.times), LCSSimilarity(
        delta=4, order="time"
    )


def _many_features(size: int) -> Case:
    data, genres, _ = lcsrec.synthetic_data(2000, 2000, 60_000)
    items = np.append(genres.item_ids, np.full(size, data.item_ids[data.by_popularity[0]]))
    return data, LCSSimilarity(ItemFeatures(items, np.arange(len(items))), 1)


# The usual size, and how many times more matches or pairs there are at ten times that.
_CASES: dict[str, tuple[Callable[[int], Case], int, int]] = {
    "One user with {:,} events": (_one_huge_user, 100_000, 10),
    "An item that all {:,} users have": (_universal_item, 10_000, 100),
    "{:,} identical users": (_identical_users, 10_000, 100),
    "{:,} continuous ratings, δ=4 of 5": (_continuous_ratings, 100_000, 100),
    "{:,} features on the most popular item": (_many_features, 500, 100),
}


def _measured(make: Callable[[int], Case], size: int) -> tuple[float, float]:
    data, similarity = make(size)
    UserKNN().fit(lcsrec.synthetic_data().interactions)  # loads what the first call would
    before = psutil.Process().memory_info().rss / 1e9
    return once(lambda: UserKNN(similarity).fit(data).recommend_all())[0], peak_gigabytes() - before


def run(quick: bool) -> Iterator[Result]:
    for work, (make, size, growth) in () if quick else _CASES.items():
        (usual, _), (seconds, memory) = (apart(_measured, make, n) for n in (size, 10 * size))
        note = f"{seconds / usual:.0f}x the time of a tenth, for {growth}x the matches; "
        note += f"{1000 * memory:,.0f} MB beyond the data"
        yield Result(
            "Hard input",
            work.format(10 * size),
            seconds,
            0,
            note=note,
            missed=seconds > _SLACK * growth * usual,
        )
