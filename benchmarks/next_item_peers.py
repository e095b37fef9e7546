"""The peers of the next-item benchmark. Each needs an environment of its own, without lcsrec.

tifu:    pip install cornac pandas
sasrec:  pip install "rectools[torch]"
"""

import argparse
import os
import time
from pathlib import Path

import numpy as np
import pandas as pd

FOLDER = Path(os.environ.get("LCSREC_DATA", "LCSREC_DATA is not set")) / "sequences"
CUTOFF = 10
TIMED_BATCHES = 20


def tifu() -> None:
    """Cornac's TIFU-KNN on each Ta-Feng customer's last basket.

    The vectors are Cornac's. A matrix product finds their neighbours, as its k-d tree is very
    slow in 12,000 dimensions. Its `score` averages the neighbours' vectors to one number, so that
    they change no list; the paper's mean for each item is measured too.
    """
    from cornac.models import TIFUKNN
    from scipy import sparse

    events = pd.read_csv(FOLDER / "tafeng/events.tsv.gz", sep="\t")
    events["item"], items = pd.factorize(events["item"])
    baskets = events.groupby(["user", "time"])["item"].agg(list).groupby("user").agg(list).tolist()
    model = type("Sized", (TIFUKNN,), {"total_items": len(items)})()
    vectors = sparse.vstack(
        [sparse.csr_matrix(model._compute_user_vector(history[:-1])) for history in baskets]
    ).tocsr()
    squares, k = np.asarray(vectors.power(2).sum(axis=1)).ravel(), model.n_neighbors
    discounts = 1 / np.log2(np.arange(CUTOFF) + 2)
    gains: dict[str, list[float]] = {"as released": [], "with a mean for each item": []}
    for first in range(0, len(baskets), 500):
        own = vectors[first : first + 500]
        nearest = np.argpartition(squares - 2 * (own @ vectors.T).toarray(), k)[:, :k]
        for vector, neighbors, history in zip(
            own.toarray(), nearest, baskets[first:], strict=False
        ):
            means = np.asarray(vectors[neighbors].mean(axis=0)).ravel()
            for values, mean in zip(gains.values(), (means.mean(), means), strict=True):
                scores = model.alpha * vector + (1 - model.alpha) * mean
                hits = np.isin(np.argsort(-scores, kind="stable")[:CUTOFF], history[-1])
                values.append(hits @ discounts / discounts[: len(set(history[-1]))].sum())
    for name, values in gains.items():
        margin = 1.96 * np.std(values) / np.sqrt(len(values))
        print(f"TIFU-KNN, {name}: nDCG@{CUTOFF} {np.mean(values):.4f} ± {margin:.4f}")


def sasrec() -> None:
    """An epoch of RecTools' SASRec on Beauty, projected from a few batches on every core.

    The settings are those of github.com/blondered/transformer_benchmark, which trains for up to
    200 epochs with a patience of 50.
    """
    from pytorch_lightning import Callback, Trainer
    from rectools.dataset import Dataset
    from rectools.models import SASRecModel

    events = pd.read_csv(FOLDER / "beauty/events.tsv.gz", sep="\t")
    events = events[events.groupby("user").cumcount(ascending=False) >= 2]
    frame = pd.DataFrame({"user_id": events["user"], "item_id": events["item"], "weight": 1.0})
    frame["datetime"] = pd.to_datetime(events["time"], unit="D")
    ends: list[float] = []

    class Clock(Callback):
        def on_train_batch_end(self, *arguments: object) -> None:
            ends.append(time.perf_counter())

    def trainer(**options: object) -> Trainer:
        quiet = dict.fromkeys(("logger", "enable_checkpointing", "enable_progress_bar"), False)
        return Trainer(max_steps=TIMED_BATCHES + 3, accelerator="cpu", callbacks=Clock(), **quiet)

    model = SASRecModel(
        n_factors=64,
        n_blocks=1,
        n_heads=1,
        session_max_len=50,
        loss="sampled_softmax",
        n_negatives=256,
        get_trainer_func=trainer,
    )
    model.fit(Dataset.construct(frame))
    batches = events["user"].nunique() / model.batch_size
    epoch = (ends[-1] - ends[2]) / TIMED_BATCHES * batches
    print(f"SASRec: {epoch:.0f} s an epoch, so at least {51 * epoch:.0f} s with a patience of 50")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer", choices=["tifu", "sasrec"])
    {"tifu": tifu, "sasrec": sasrec}[parser.parse_args().peer]()
