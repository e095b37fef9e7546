from collections import Counter, defaultdict
from math import exp, log, sqrt

import numpy as np
import pytest

from lcsrec import Interactions, baselines

RNG = np.random.default_rng(0)
USERS, ITEMS = RNG.integers(30, size=200).tolist(), RNG.integers(25, size=200).tolist()
DATA = Interactions(USERS, ITEMS, times=range(200), time_unit="D")
SESSIONS, LAST_DAY = defaultdict(list), {}
for day, (user, item) in enumerate(zip(USERS, ITEMS, strict=True)):
    SESSIONS[user].append(item)
    LAST_DAY[user] = day
QUERIES = [[3], [7, 2, 7, 11], [1, 2, 3, 4, 5, 6]]


def scores_of(model, query):
    model = model.set_params(repeat=True, fill=None).fit(DATA)
    return dict(model.recommend_for(query, 99))


@pytest.mark.parametrize("query", QUERIES)
def test_personal_frequency(query):
    assert scores_of(baselines.PersonalFrequency(), query) == Counter(query)


@pytest.mark.parametrize("query", QUERIES)
def test_sequential_rules(query):
    expected = Counter()
    for items in SESSIONS.values():
        for place, item in enumerate(items):
            for step, later in enumerate(items[place + 1 : place + 4], 1):
                if item == query[-1]:
                    expected[later] += 1 / step
    assert scores_of(baselines.SequentialRules(3), query) == pytest.approx(expected)


@pytest.mark.parametrize("query", QUERIES)
def test_vstan(query):
    age = {item: len(query) - 1 - place for place, item in enumerate(query)}
    norm = sqrt(sum(exp(-a / 2) ** 2 for a in age.values()))
    sharing = [user for user, items in SESSIONS.items() if age.keys() & set(items)]
    cosines = {
        user: sum(exp(-age[item] / 2) for item in age.keys() & set(SESSIONS[user]))
        / (norm * sqrt(len(set(SESSIONS[user]))))
        * exp((LAST_DAY[user] - 199) / 30)
        for user in sorted(sharing, key=LAST_DAY.get)[-6:]
    }
    expected = Counter()
    for user in sorted(cosines, key=cosines.get)[-4:]:
        places = {item: place for place, item in enumerate(SESSIONS[user])}
        shared = age.keys() & places.keys()
        vote = cosines[user] * exp(-min(map(age.get, shared)) / 4)
        for item, place in places.items():
            nearness = exp(-abs(place - max(map(places.get, shared))) / 3)
            expected[item] += vote * nearness * (1 + 0.5 * log(len(SESSIONS) / ITEMS.count(item)))
    model = baselines.VSTAN(4, sample=6, item_scale=3, days_scale=30, idf=0.5)
    assert scores_of(model, query) == pytest.approx(expected)
