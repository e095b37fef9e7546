"""Plain Python versions of the definitions, which share no code with the library."""

import math
from collections import defaultdict
from fractions import Fraction

KERNELS = ["auto", "two-row", "count", "lanes", "patience", "short", "sparse"]
NORMALIZATIONS = {
    "sim1": lambda length, m, n: Fraction(length),
    "sim2": lambda length, m, n: Fraction(length**2, m * n),
    "sim3": lambda length, m, n: Fraction(2 * length, m + n),
    "sim4": lambda length, m, n: Fraction(length, max(m, n)),
    "sim5": lambda length, m, n: Fraction(length, min(m, n)),
}


def lcs_by(x, y, match):
    table = [[0] * (len(y) + 1) for _ in range(len(x) + 1)]
    for i, a in enumerate(x):
        for j, b in enumerate(y):
            table[i + 1][j + 1] = (
                table[i][j] + 1 if match(a, b) else max(table[i][j + 1], table[i + 1][j])
            )
    return table[-1][-1]


def lcs(x, y, delta=0):
    return lcs_by(list(map(int, x)), list(map(int, y)), lambda a, b: abs(a - b) <= delta)


def score(length, m, n, normalization="sim2", confidence=0):
    if length == 0 or length < confidence:
        return 0.0
    return float(NORMALIZATIONS[normalization](int(length), m, n))


def top(scores, k):
    """The k best (id, score) of a dict."""
    positive = [(id_, value) for id_, value in scores.items() if value > 0]
    return sorted(positive, key=lambda pair: (-pair[1], pair[0]))[:k]


def decimal(value):
    return Fraction(str(value))


def sequences(rows, features=None, by_rating=False, order="item", preference=None, ties="row"):
    """From rows of (user, item, rating, time) to each user's list of (key, rating)."""
    histories, fans = defaultdict(list), defaultdict(set)
    for user, item, rating, time in rows:
        histories[user].append((item, decimal(rating), time))
        fans[item].add(user)
    result = {}
    for user, history in histories.items():
        if preference is not None:
            mean = sum(rating for _, rating, _ in history) / len(history)
            least = mean if preference == "mean" else decimal(preference)
            history = [row for row in history if row[1] >= least]
        first = {
            "item": lambda row: 0,
            "time": lambda row: row[2],
            "popularity": lambda row: -len(fans[row[0]]),
        }[order]
        if order != "time" or ties == "item":
            history = sorted(history, key=lambda row: row[:2])
        history = sorted(history, key=first)
        result[user] = [
            (key, rating)
            for item, rating, _ in history
            for key in (
                [None]
                if by_rating
                else [item]
                if features is None
                else sorted(features.get(item, ()))
            )
        ]
    return result


def history_lcs(x, y, delta):
    return lcs_by(
        x, y, lambda a, b: a[0] == b[0] and (delta is None or abs(a[1] - b[1]) <= decimal(delta))
    )


def latest_ratings(rows):
    events = defaultdict(list)
    for user, item, rating, time in rows:
        events[user, item].append((time, rating))
    ratings = defaultdict(dict)
    for (user, item), pairs in events.items():
        last = sorted(rating for time, rating in pairs if time == max(pairs)[0])
        ratings[user][item] = math.fsum(last) / len(last)
    return ratings


def random_rows(rng, users=12, items=15, size=90, ratings=(1, 2, 2.5, 3, 4, 5), repeats=True):
    rows = [
        (
            int(rng.integers(users)) * 3,
            int(rng.integers(items)) * 7,
            float(rng.choice(ratings)),
            int(rng.integers(12)),
        )
        for _ in range(size)
    ]
    return rows if repeats else list({row[:2]: row for row in rows}.values())
