"""Any sequences, encoded once and then searched."""

import numpy as np

from lcsrec._core.checks import limit, one_of, whole_number
from lcsrec._core.errors import InputError
from lcsrec._core.vocabulary import Vocabulary, encode_ids
from lcsrec._types import Array, FilePath
from lcsrec.lcs import saved
from lcsrec.lcs.collection import Collection, checked_delta
from lcsrec.lcs.costs import KERNELS
from lcsrec.lcs.index import EncodedIndex, NewQueries
from lcsrec.lcs.inputs import ManySymbols, labels_of, read
from lcsrec.lcs.scoring import NORMALIZATIONS, Scoring, depth_for
from lcsrec.ranking.neighbors import Neighbors
from lcsrec.ranking.provenance import Provenance


class SequenceIndex:
    """Sequences made ready for searching. Several threads may use one index at once.

    Results name a sequence by its position, or by its label if the sequences came as a mapping
    or a pandas column. The arguments are those of `lcs_neighbors`.

    Examples
    --------
    >>> index = SequenceIndex({"a": "kitten", "b": "sitting", "c": "mitten"})
    >>> list(index.search(["bitten"], k=2, normalization="sim1")[0])
    [('a', 5.0), ('c', 5.0)]
    >>> index.neighbors(threshold=0.8, normalization="sim3")["a"].ids.tolist()
    ['c']
    >>> index.save(folder / "index")
    >>> len(SequenceIndex.load(folder / "index"))
    3
    """

    _is_kept = True

    def __init__(self, seqs: ManySymbols, delta: float = 0, *, kernel: str = "auto") -> None:
        delta = checked_delta(delta)
        self._adopt(*_labelled(seqs, "seqs", delta), delta, kernel)

    def __len__(self) -> int:
        return len(self._labels)

    def __repr__(self) -> str:
        return f"<SequenceIndex of {len(self):,} sequences, delta={self._delta}>"

    @property
    def ids(self) -> Array:
        """The labels, ascending; or the positions."""
        return self._labels.array

    def search(
        self,
        queries: ManySymbols,
        k: int | None = None,
        threshold: float | None = None,
        normalization: str = "sim2",
        n_jobs: int | None = -1,
        *,
        confidence: int = 0,
        progress: bool = False,
    ) -> Neighbors:
        """For each query, the most similar sequences of the index."""
        labels, asking = _labelled(queries, "queries", self._delta)
        new = asking.as_queries(self._collection, self._delta)
        return self._find(labels, new, k, threshold, normalization, confidence, n_jobs, progress)

    def neighbors(
        self,
        k: int | None = None,
        threshold: float | None = None,
        normalization: str = "sim2",
        n_jobs: int | None = -1,
        *,
        confidence: int = 0,
        progress: bool = False,
    ) -> Neighbors:
        """For each sequence of the index, the most similar of the others."""
        return self._find(None, None, k, threshold, normalization, confidence, n_jobs, progress)

    def save(self, path: FilePath) -> None:
        """Write a store, whole or not at all. Tokens must be text, numbers or tuples of those."""
        saved.save(path, self._labels, self._collection, self._delta)

    @classmethod
    def load(cls, path: FilePath, *, kernel: str = "auto") -> SequenceIndex:
        index = cls([])
        index._adopt(*saved.load(path), kernel)
        return index

    def _adopt(self, labels: Vocabulary, collection: Collection, delta: float, kernel: str) -> None:
        one_of("kernel", kernel, KERNELS)
        self._labels, self._collection, self._delta = labels, collection, delta
        own_ranges = collection.match_ranges(collection, delta)
        self._index = EncodedIndex(
            collection.sequences, own_ranges, kernel=kernel, is_kept=self._is_kept
        )

    def _find(
        self,
        labels: Vocabulary | None,
        queries: NewQueries | None,
        k: int | None,
        threshold: float | None,
        normalization: str,
        confidence: int,
        n_jobs: int | None,
        progress: bool,
    ) -> Neighbors:
        one_of("normalization", normalization, NORMALIZATIONS)
        k, threshold = depth_for(k, threshold)
        confidence = whole_number("confidence", confidence)
        scoring = Scoring(normalization, confidence, limit("k", k), threshold or 0)
        find = self._index.top if threshold is None else self._index.above
        provenance = Provenance(k=k, threshold=threshold, bounded=normalization != "sim1")
        return Neighbors(labels, self._labels, find(scoring, queries, n_jobs, progress), provenance)


class PassingIndex(SequenceIndex):
    """For one call, which must repay all that the index builds."""

    _is_kept = False


def _labelled(sequences: ManySymbols, name: str, delta: float) -> tuple[Vocabulary, Collection]:
    """The sequences in order of label."""
    collection, labels = read(sequences, name, delta), labels_of(sequences)
    count = len(collection.sequences)
    if labels is None:
        return Vocabulary(np.arange(count), "sequence"), collection
    ids, places = encode_ids(labels, "sequence")
    if len(ids) < count:
        repeated = ids[int(np.bincount(places).argmax())]
        raise InputError(
            f"{name} has the label {repeated!r} twice; pass list({name}) to use positions"
        )
    is_ordered = (places[1:] > places[:-1]).all()
    return ids, collection if is_ordered else collection.only(np.argsort(places))
