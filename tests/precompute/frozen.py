"""The stores that are kept for each format version, and the answers that they must go on giving.

A release runs this file once, with a new folder: python tests/precompute/frozen.py FOLDER
"""

import json
import sys
from pathlib import Path

import numpy as np

import lcsrec
from lcsrec import Interactions, ItemFeatures, ItemKNN, LCSSimilarity, UserKNN, UserRidge, baselines
from lcsrec.precompute import Job, update

# Repeats without ratings, and small times with many ties.
ROWS = [(f"u{n * 7 % 9}", n * n % 11 + n % 3, n * 5 % 4 * 40_000) for n in range(48)]
USERS, ITEMS, TIMES = zip(*ROWS, strict=True)
IN_TIME = LCSSimilarity(order="time")
BATCH = Interactions(["u1", "new"], [4, 4], times=[200_000, 200_000], time_unit="s")


def answers(model):
    history = model.recommend_for([4, 1, 1, 9], 4, times=[9, 9, 9, 50_000])
    lists = [history, *model.recommend_all(4).values()]
    return [[ranking.ids.tolist(), np.round(ranking.scores, 9).tolist()] for ranking in lists]


def write(folder):
    data = Interactions(USERS, ITEMS, times=TIMES, time_unit="s")
    genres = ItemFeatures(range(13), [n % 4 for n in range(13)])
    models = {
        "timed": UserKNN(IN_TIME, 4, decay=1, forward=2),
        "items": ItemKNN(IN_TIME, 3),
        "landmarks": UserRidge(lcsrec.Blend([(baselines.Cosine(), 1, 1)]), 1, landmarks=4),
        "ease": baselines.EASE(2),
    }
    for name, model in models.items():
        model.fit(data).save(folder / name)
    Job(IN_TIME, threshold=0, histories=True).run(data, folder / "threshold")
    expected = {
        name: answers(lcsrec.Recommender.load(folder / name)) for name in [*models, "threshold"]
    }
    by_genre = UserKNN(LCSSimilarity(genres, order="time", max_length=3), 3)
    lcsrec.save_settings(by_genre, folder / "settings.json")
    neighbors = by_genre.fit(data).neighbors
    for suffix in "csv", "parquet", "npz":
        neighbors.save(folder / f"neighbors.{suffix}")
    expected["neighbors"] = {user: list(ranking) for user, ranking in neighbors.items()}
    lcsrec.SequenceIndex({"x": ["a", (1, "b"), "c"], "y": [(1, "b"), "c"]}).save(folder / "index")
    Job(IN_TIME, 3, histories=True).run(data, folder / "appended")
    update(folder / "appended", BATCH, append=True)
    for name in "of-items", "of-items.csv", "of-items.npz":
        models["items"].neighbors.save(folder / name)
    # Enough events to train a ranker.
    walks = lcsrec.synthetic_data(50, 30, 500)
    model = lcsrec.NextItem(walks.genres).fit(walks.interactions)
    model.save(folder / "next")
    (folder / "next.json").write_text(json.dumps(list(model.recommend_for([4, 1, 9], 30))) + "\n")
    (folder / "answers.json").write_text(json.dumps(expected) + "\n")


if __name__ == "__main__":
    write(Path(sys.argv[1]))
