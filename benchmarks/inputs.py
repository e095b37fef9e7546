"""The benchmarks' data: the real sets where LCSREC_DATA has them, else seeded stand-ins."""

import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np

import lcsrec
from lcsrec.datasets import Dataset
from lcsrec.evaluation import Split, hold_out

FOLDER = Path(os.environ.get("LCSREC_DATA", "LCSREC_DATA is not set"))
# The file, and the users, items and interactions of a stand-in.
_SETS = {
    "HetRec pairs": ("hetrec-movielens/ratings_filled.tsv", 2113, 10_109, 855_598),
    "ml-latest-small": ("ml-latest-small/ratings.csv", 610, 9724, 100_836),
    "MovieTweetings": ("movietweetings/ratings.dat", 21_081, 12_611, 141_695),
    "Last.fm": ("hetrec-lastfm/user_artists.dat", 1892, 17_632, 92_834),
}


@dataclass
class Input:
    name: str
    data: lcsrec.Interactions
    genres: lcsrec.ItemFeatures | None = None
    directors: lcsrec.ItemFeatures | None = None
    is_reference: bool = False  # the targets are set for the whole real sets


def path_of(name: str) -> Path:
    return FOLDER / _SETS[name][0]


def known_hold_outs(path: Path, count: int) -> tuple[Dataset, list[Split]]:
    """HetRec pairs, with test sets of a fifth of all rows, drawn from those of real ratings."""
    data = lcsrec.read_interactions(path)
    known = lcsrec.read_interactions(path, rating="known").ratings == 1
    features = (
        lcsrec.read_features(path.with_name(f"movie_{name}.dat"))
        for name in ("genres", "directors")
    )
    return Dataset(data, *features), [
        hold_out(data, seed=seed, among=known) for seed in range(count)
    ]


def load(name: str, most_users: int | None = None) -> Input:
    path, shape = path_of(name), _SETS[name][1:]
    if path.exists():
        loaded = Input(name, lcsrec.read_interactions(path), is_reference=True)
        if name == "HetRec pairs":
            loaded.genres = lcsrec.read_features(path.with_name("movie_genres.dat"))
            loaded.directors = lcsrec.read_features(path.with_name("movie_directors.dat"))
    else:
        loaded = Input(f"synthetic, sized as {name}", *lcsrec.synthetic_data(*shape))
    if most_users is not None and most_users < len(loaded.data.user_ids):
        chosen = np.random.default_rng(0).choice(loaded.data.user_ids, most_users, replace=False)
        loaded.data = loaded.data.take(np.isin(loaded.data.users, chosen))
        loaded.name += f" ({most_users:,} users)"
        loaded.is_reference = False
    return loaded


def with_ratings(data: lcsrec.Interactions) -> lcsrec.Interactions:
    """Ratings from all the counts at once, as the papers make them."""
    if data.counts is None or data.ratings is not None:
        return data
    return data.counts_to_ratings(fixed=True)
