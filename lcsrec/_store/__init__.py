"""A store: a folder of named arrays under a typed manifest. It knows nothing about models.

This module is the package's one door. `Store` opens a store and `write_store` makes one. Ids and
sparse rows go in and come out as themselves, and are read from disk only as they are used.
"""

from lcsrec._store.manifest import VERSION, Manifest, Schema, Shard, digest_of
from lcsrec._store.mapped import MappedArray, MappedRows
from lcsrec._store.reader import Store, is_store
from lcsrec._store.writer import StoreWriter, check_store_target, clear_leftovers, write_store

__all__ = [
    "VERSION",
    "Manifest",
    "MappedArray",
    "MappedRows",
    "Schema",
    "Shard",
    "Store",
    "StoreWriter",
    "check_store_target",
    "clear_leftovers",
    "digest_of",
    "is_store",
    "write_store",
]
