"""The sequences of an index, into a store and back."""

import json
from collections.abc import Hashable
from typing import Any

import numpy as np

from lcsrec._core.errors import InputError, InputTypeError, StoreError
from lcsrec._core.vocabulary import Vocabulary
from lcsrec._store import Manifest, Store, check_store_target, write_store
from lcsrec._tables.exports import FILE_SUFFIXES, suffix_of
from lcsrec._types import FilePath
from lcsrec.lcs.collection import Collection
from lcsrec.lcs.encoding import EncodedSequences


def save(path: FilePath, labels: Vocabulary, collection: Collection, delta: float) -> None:
    if suffix_of(path) in FILE_SUFFIXES:
        raise InputError(f"an index is saved as a store, which is a folder, not as {path}")
    sequences = collection.sequences
    with write_store(check_store_target(path)) as writer:
        writer.put_ids("users", labels)
        for name in "offsets", "alphabet", "codes":
            writer.put(f"sequences.{name}", getattr(sequences, name))
        if collection.levels is not None:
            writer.put("sequences.levels", collection.levels)
        if collection.tokens is not None:
            text = json.dumps(collection.tokens, default=_plain)
            writer.put("sequences.tokens", np.frombuffer(text.encode(), np.uint8))
        symbols = {"delta": delta, "is_text": collection.is_text, "aligned": sequences.aligned}
        writer.publish(Manifest("sequences", len(labels), 0, symbols=symbols), load)


def load(path: FilePath) -> tuple[Vocabulary, Collection, float]:
    store = Store(path)
    if store.manifest.kind != "sequences":
        raise StoreError(f"the store {path} holds no index; make one with SequenceIndex.save")
    labels, symbols = store.ids("users", "sequence"), store.manifest.symbols
    alphabet = np.asarray(store.array("sequences.alphabet", np.int64))
    codes = np.asarray(store.array("sequences.codes", np.int32, limit=len(alphabet)))
    offsets = np.asarray(store.offsets("sequences.offsets", len(labels), len(codes)))
    levels = tokens = None
    if "sequences.levels" in store:
        levels = np.asarray(store.array("sequences.levels", np.float64))
    if "sequences.tokens" in store:
        text = np.asarray(store.array("sequences.tokens", np.uint8)).tobytes()
        tokens = list(map(_hashable, json.loads(text)))
    aligned = symbols["aligned"]
    sequences = EncodedSequences(offsets, alphabet[codes], distinct=aligned, aligned=aligned)
    return labels, Collection(sequences, levels, tokens, symbols["is_text"]), symbols["delta"]


def _plain(token: object) -> object:
    if not isinstance(token, np.number | np.bool_) or isinstance(token, np.timedelta64):
        raise InputTypeError(f"the token {token!r} cannot be saved; use text, numbers or tuples")
    return token.item()


def _hashable(token: Any) -> Hashable:
    return tuple(map(_hashable, token)) if isinstance(token, list) else token
