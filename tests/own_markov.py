"""A first-order Markov chain, written as a user would: from lcsrec's public names alone."""

from dataclasses import dataclass

import numpy as np

from lcsrec import Events, Recommender


@dataclass(eq=False)
class Markov(Recommender):
    """Scores an item by the logarithm of the chance that it follows the user's last one."""

    smoothing: float = 0.1

    def learn(self, data, progress):
        events, size = Events.of(data), len(data.item_ids)
        later = np.setdiff1d(np.arange(len(events.items)), events.offsets)
        counts = np.full((size, size), self.smoothing)
        np.add.at(counts, (events.items[later - 1], events.items[later]), 1)
        return {"log_chances": np.log(counts / counts.sum(axis=1, keepdims=True))}

    def score_items(self, batch):
        offsets, items = batch.events.offsets, batch.events.items
        has_items = np.diff(offsets) > 0
        scores = np.full((len(batch), len(self.data.item_ids)), -np.inf)
        scores[has_items] = self.state["log_chances"][items[offsets[1:][has_items] - 1]]
        return scores
