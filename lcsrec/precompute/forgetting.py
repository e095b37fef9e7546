"""Removing users from some data, or from a store that holds only their neighbours."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from lcsrec._core.checks import limit
from lcsrec._core.errors import StoreError
from lcsrec._core.parallel import cut_blocks
from lcsrec._core.vocabulary import Vocabulary
from lcsrec._store import Store, StoreWriter, write_store
from lcsrec._types import Array
from lcsrec.data.interactions import Interactions, assemble
from lcsrec.precompute.info import try_out
from lcsrec.precompute.run import Summary
from lcsrec.ranking.files import CHUNK_ENTRIES, chunks
from lcsrec.ranking.saved import open_provenance
from lcsrec.similarity.classical import JMSD, ContentCosine
from lcsrec.similarity.lcs import LCSSimilarity
from lcsrec.similarity.overlaps import OverlapSimilarity

_BY_USER = "sequences.digests", "sequences.sizes"


def without_users(data: Interactions, gone: Vocabulary) -> Interactions:
    """As if their rows had never been there: items that only they had go too."""
    if data.user_vocabulary.role == "item":
        return without_users(data.transposed(), gone).transposed() if len(gone) else data
    stays = _staying(data.user_vocabulary, gone)
    if stays.all():
        return data
    rest = data.of_users(np.flatnonzero(stays))
    is_kept = (rest.popularity > 0) | (data.popularity == 0)
    columns = rest.columns.changed(item_codes=_places(is_kept)[rest.item_codes])
    if "row_numbers" in columns:  # their gaps would tell how many rows there were
        is_used = np.zeros(columns["row_numbers"].max(initial=0) + 1, bool)
        is_used[columns["row_numbers"]] = True
        columns = columns.changed(row_numbers=_places(is_used)[columns["row_numbers"]])
    items = data.item_vocabulary.only(np.flatnonzero(is_kept))
    return assemble(rest.user_vocabulary, items, columns, data.source)


def forget_in_lists(store: Store, target: Path, gone: Vocabulary) -> Summary:
    """Without histories nothing can be computed again, so spare neighbours must fill the gaps."""
    if store.manifest.role == "item" or not _depends_on_pair_alone(store):
        raise _needs_data(store, "its similarities may depend on those users' rows")
    users = store.ids("users", "user")
    stays = _staying(users, gone)
    kept = np.flatnonzero(stays)
    if stays.all():
        return Summary(len(kept), 0, 0)
    with write_store(target, generation=store.generation) as writer:
        writer.put_ids("users", users.only(kept))
        for name in store:
            if name in _BY_USER:
                writer.put(name, np.asarray(store.array(name))[kept])
            elif name.startswith("similarity."):
                writer.put(name, store.array(name))
        (_put_lengths if "lengths" in store else _put_lists)(store, writer, stays)
        manifest = replace(store.manifest, interactions=None, data=None, sketch=None, job=None)
        writer.publish(replace(manifest, users=len(kept), rows=len(kept)), try_out)
    return Summary(len(kept), 0, 0)


def _put_lists(store: Store, writer: StoreWriter, stays: Array) -> None:
    count, k = len(stays), limit("k", store.manifest.k)
    rows, places = store.rows("neighbors", (count, count)), np.where(stays, _places(stays), -1)
    is_complete = (rows.sizes < k) | (rows.sizes == count - 1)
    if "neighbors.complete" in store:
        is_complete = np.asarray(store.array("neighbors.complete", bool, (count,)))
    for block, some in chunks(rows):
        kept = stays[block.rows]
        lists, complete = some.select(kept).renumber(places), is_complete[block.rows][kept]
        if (~complete & (lists.sizes < k)).any():
            raise _needs_data(store, "some lists would fall short of k")
        writer.put_rows("neighbors", lists)
        if "neighbors.complete" in store:
            writer.put("neighbors.complete", complete)


def _put_lengths(store: Store, writer: StoreWriter, stays: Array) -> None:
    count = len(stays)
    lengths = store.array("lengths", shape=(count, count))
    for first, stop, _ in cut_blocks(np.full(count, count + 0.0), 1, most_cost=CHUNK_ENTRIES):
        rows = lengths.span(first * count, stop * count).reshape(-1, count)
        writer.put("lengths", rows[stays[first:stop]][:, stays])
        lengths.release()


def _depends_on_pair_alone(store: Store) -> bool:
    similarity = open_provenance(store).similarity
    if isinstance(similarity, LCSSimilarity):
        by_popularity = similarity.order == "popularity" and similarity.symbols != "item"
        return not by_popularity and not callable(similarity.order)
    is_classical = isinstance(similarity, OverlapSimilarity)
    return is_classical and not isinstance(similarity, JMSD | ContentCosine)


def _needs_data(store: Store, why: str) -> StoreError:
    return StoreError(f"{store.path} does not hold its histories, and {why}; give today's data too")


def _staying(users: Vocabulary, gone: Vocabulary) -> Array:
    stays = np.ones(len(users), bool)
    stays[users.positions(gone.array, skip_unknown=True)] = False
    return stays


def _places(is_kept: Array) -> Array:
    """Where each entry is once only the kept ones remain."""
    return np.cumsum(is_kept, dtype=np.int32) - np.int32(1)
