"""What a result was computed from, and how a store records it."""

from dataclasses import dataclass
from typing import Any

from lcsrec.data.draft import Draft
from lcsrec.data.ids import Ids
from lcsrec.data.interactions import Interactions
from lcsrec.data.settings import put_settings, stored_settings
from lcsrec.data.store import Store
from lcsrec.data.stored import StoredIds, put_ids


@dataclass(frozen=True)
class Origin:
    """Each part is None where it is not known, or does not apply."""

    similarity: Any = None
    data: Interactions | str | None = None  # or only its fingerprint
    k: int | None = None
    threshold: float | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return Origin, (self.similarity, self.fingerprint, self.k, self.threshold)

    @property
    def fingerprint(self) -> str | None:
        return self.data.fingerprint if isinstance(self.data, Interactions) else self.data

    def put(self, draft: Draft) -> dict[str, Any]:
        similarity = put_settings(draft, "similarity", self.similarity)
        limits = {"k": self.k, "threshold": self.threshold}
        return {"similarity": similarity, "data": self.fingerprint, **limits}

    @classmethod
    def of_store(cls, store: Store) -> "Origin":
        parts = map(store.content.get, ("data", "k", "threshold"))
        return cls(stored_settings(store, "similarity"), *parts)


def put_axes(draft: Draft, rows: Ids, columns: Ids) -> dict[str, Any]:
    put_ids(draft, "users", columns)
    if rows is not columns:
        put_ids(draft, "rows", rows)
    return {"users": len(columns), "rows": len(rows)}


def stored_axes(store: Store) -> tuple[Ids, Ids]:
    """The users that have a row, and all users."""
    users = StoredIds(store, "users", "user")
    has_own_rows = "rows" in store or "rows.text" in store
    return StoredIds(store, "rows", "user") if has_own_rows else users, users
