"""Seeded data with the shape of real ratings, at any size."""

from typing import NamedTuple

import numpy as np

from lcsrec._core.checks import whole_number
from lcsrec._core.errors import InputError
from lcsrec._kernels import _arrays
from lcsrec._types import Integers
from lcsrec.data.features import ItemFeatures
from lcsrec.data.interactions import Interactions

_TASTES = 20
_OWN_TASTE_SHARE = 0.5
_GENRES = 20
_START = 1_500_000_000  # seconds since 1970
_YEAR = 365 * 86400


class SyntheticData(NamedTuple):
    interactions: Interactions
    genres: ItemFeatures
    directors: ItemFeatures


def synthetic_data(
    users: int = 2000, items: int = 3000, interactions: int = 100_000, *, seed: int = 0
) -> SyntheticData:
    """Half-star ratings with times, and the items' genres and directors.

    The chance of drawing an item falls as 1 / (rank + 50), and history lengths are log-normal
    with σ = 1. Each user draws half of their items from one of 20 tastes and rates those higher,
    and meets items roughly in order of release. No pair repeats.

    Examples
    --------
    >>> len(synthetic_data(users=50, items=400, interactions=1000).interactions)
    1000
    """
    users, items = whole_number("users", users, 1), whole_number("items", items, 2)
    longest = items // 2
    if not users <= whole_number("interactions", interactions) <= users * longest:
        raise InputError(f"interactions must be between {users:,} and {users * longest:,}")
    rng = np.random.default_rng(seed)
    tastes = min(_TASTES, items)
    user_taste = rng.integers(tastes, size=users)
    pairs = _draw_pairs(rng, _history_lengths(rng, users, interactions, longest), user_taste, items)
    user, rank = (part.astype(np.int32) for part in np.divmod(pairs, items))
    del pairs

    stars = rng.normal(0, 0.7, interactions)
    stars += rng.normal(3.2, 0.4, users)[user]
    stars += rng.normal(0, 0.4, items)[rank]
    stars += 0.6 * (rank % tastes == user_taste[user])
    ratings = np.clip(np.rint(2 * stars) / 2, 0.5, 5)
    years = rng.exponential(1, interactions)
    years += rng.uniform(0, 5, items)[rank]
    times = _START + (years * _YEAR).astype(np.int64)
    del stars, years

    item_ids = rng.permutation(items) + 1
    ranks = np.arange(items)
    extra = rng.integers(items, size=items * 5 // 4)
    genres = ItemFeatures(
        item_ids[np.concatenate([ranks, extra])],
        np.concatenate([ranks % tastes, (_GENRES * rng.random(len(extra)) ** 2).astype(np.int64)]),
    )
    directors = ItemFeatures(
        item_ids, ranks % tastes + tastes * rng.integers(items // 50 + 1, size=items)
    )
    return SyntheticData(Interactions(user + 1, item_ids[rank], ratings, times), genres, directors)


def _history_lengths(rng: np.random.Generator, users: int, total: int, longest: int) -> Integers:
    shares = rng.lognormal(0, 1, users)
    lengths = np.ones(users, np.int64)
    while (missing := total - lengths.sum()) > 0:
        shares[lengths == longest] = 0
        ends = np.rint(np.cumsum(shares) / shares.sum() * missing).astype(np.int64)
        lengths = np.minimum(lengths + np.diff(ends, prepend=0), longest)
    return lengths


def _draw_pairs(
    rng: np.random.Generator, lengths: Integers, user_taste: Integers, items: int
) -> Integers:
    """Distinct pairs, each as user × items + the item's rank."""
    tastes = min(_TASTES, items)
    finished = []
    pairs = np.empty(0, np.int64)
    missing = lengths
    while missing.any():
        user = np.repeat(np.arange(len(lengths), dtype=np.int32), missing)
        rank = (50 * (1 + items / 50) ** rng.random(len(user)) - 50).astype(np.int64)
        # Tastes interleave in the ranking, so moving to the user's own keeps the popularity.
        own = rank - rank % tastes + user_taste[user]
        np.copyto(rank, own, where=(rng.random(len(user)) < _OWN_TASTE_SHARE) & (own < items))
        pairs = np.concatenate([pairs, rank + user.astype(np.int64) * items])
        pairs.sort()
        pairs = pairs[np.diff(pairs, prepend=-1) > 0]
        user = (pairs // items).astype(np.int32)
        missing = np.where(missing > 0, lengths - _arrays.tally(user, len(lengths)), 0)
        short = missing[user] > 0
        finished.append(pairs[~short])
        pairs = pairs[short]
    return np.concatenate(finished)
