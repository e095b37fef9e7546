"""What some neighbours were computed from, so that they are not used with something else."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from xxhash import xxh32_hexdigest

from lcsrec._core.vocabulary import Vocabulary
from lcsrec._types import Array, Id
from lcsrec.data.interactions import Interactions

_SKETCHED_USERS = 64


class Digest(NamedTuple):
    """`fingerprint` tells the very same data. `sketch` tells a later state of it."""

    fingerprint: str
    sketch: str | None


@dataclass(frozen=True)
class Provenance:
    """Each part is None where it is not known, or does not apply."""

    similarity: object = None  # this layer only carries it
    data: Interactions | Digest | None = None
    k: int | None = None
    threshold: float | None = None
    bounded: bool | None = None  # whether the similarity never exceeds 1

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"data": self.digest}

    @property
    def digest(self) -> Digest | None:
        if isinstance(self.data, Interactions):
            return Digest(self.data.fingerprint, _sketch(self.data))
        return self.data

    def is_from(self, data: Interactions) -> bool:
        return self.data is data or (self.data and self.data.fingerprint) == data.fingerprint

    def share_still_in(self, data: Interactions, users: Vocabulary) -> float | None:
        """The share of the sketched interactions that `data` has. `users` were the data's then."""
        digest = self.digest
        if digest is None or not digest.sketch:
            return None
        today = data.user_vocabulary.match(users.only(spaced(len(users))))
        found = [
            user >= 0 and sketched in map(_hash, _items_of(data, user))
            for user, sketched in zip(today.tolist(), digest.sketch.split(","), strict=True)
            if sketched
        ]
        return float(np.mean(found)) if found else None

    def moved_to(self, data: Interactions) -> Provenance:
        """For the same lists over the users of newer data."""
        if self.data is None:
            return self
        return replace(self, data=Digest(self.data.fingerprint, _sketch(data)))


def spaced(count: int) -> Array:
    """A sample of positions."""
    return np.linspace(0, count - 1, min(count, _SKETCHED_USERS)).astype(np.int64)


def _sketch(data: Interactions) -> str:
    """A hash of one item of each of a few users."""
    rng = np.random.default_rng(0)
    users = spaced(len(data.user_vocabulary))
    starts, stops = data.offsets[users], data.offsets[users + 1]
    rows = rng.integers(starts[stops > starts], stops[stops > starts])
    hashes = map(_hash, data.item_vocabulary.take(data.item_codes[rows]).tolist())
    return ",".join(next(hashes) if has_items else "" for has_items in stops > starts)


def _items_of(data: Interactions, user: int) -> list[Id]:
    codes = data.item_codes[data.offsets[user] : data.offsets[user + 1]]
    return list(data.item_vocabulary.take(codes).tolist())


def _hash(item: Id) -> str:
    # Without leading zeros, since 7 matches "007".
    return xxh32_hexdigest(str(item).lstrip("0").encode("utf-8", "surrogatepass"))
