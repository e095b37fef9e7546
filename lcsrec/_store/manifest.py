"""What a store says about itself, and how that of an older format is brought up to date."""

import json
import re
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple, TypedDict

from xxhash import xxh3_128_hexdigest

from lcsrec._core.atomic import patiently
from lcsrec._core.errors import StoreError
from lcsrec._core.settings import Json, from_version_1

FORMAT = "lcsrec-store"
VERSION = 3
MANIFEST = "manifest.json"
GENERATION = re.compile(r"arrays-[0-9a-f]{16}")  # the folder of one version of the arrays


class Shard(NamedTuple):
    number: int  # from 1
    of: int
    first_row: int


@dataclass(frozen=True)
class Schema:
    """What the data was like and how it was read, so that an update can insist on the same."""

    roles: list[str]
    text_users: bool
    text_items: bool
    rated_counts: bool = False  # the ratings were made from counts
    time_unit: str | None = None
    repeats_weigh: bool = True
    columns: dict[str, list[str]] | None = None
    options: dict[str, Json] = field(default_factory=dict)


@dataclass(frozen=True)
class Manifest:
    """A part is None where it does not apply or is not known."""

    kind: Literal["neighbors", "lengths", "model", "sequences"]
    users: int
    rows: int  # the users that have a list
    interactions: int | None = None
    schema: Schema | None = None
    model: Json = None  # settings
    histories: str | None = None  # the fingerprint of the data that the store holds
    symbols: Json = None  # how those of an index's sequences match
    batches: list[str] = field(default_factory=list)  # fingerprints of what has been appended
    role: str = "user"  # or "item": what the ids under "users" are
    # What the neighbours were computed from.
    similarity: Json = None
    data: str | None = None  # a fingerprint
    sketch: str | None = None
    k: int | None = None
    threshold: float | None = None
    bounded: bool | None = None
    # For stores that a job wrote.
    spare: int | None = None
    rules: str | None = None
    job: str | None = None
    shard: Shard | None = None


class ArrayEntry(TypedDict):
    dtype: str
    shape: list[int]
    checksums: str


class Listing(NamedTuple):
    """All that manifest.json holds."""

    version: int
    manifest: Manifest
    folder: str
    arrays: dict[str, ArrayEntry]


def digest_of(document: object) -> str:
    return xxh3_128_hexdigest(json.dumps(document, sort_keys=True).encode())


def partial_folder(path: Path) -> Path:
    return Path(f"{path}.partial")


def damaged(store: Path, how: str) -> StoreError:
    return StoreError(f"the store {store} is damaged: {how}; compute it again")


def write_listing(store: Path, listing: Listing) -> None:
    document = {
        "format": FORMAT,
        "version": listing.version,
        "content": asdict(listing.manifest),
        "folder": listing.folder,
        "arrays": listing.arrays,
    }
    document["checksum"] = digest_of(document)
    (store / MANIFEST).write_text(json.dumps(document, indent=1) + "\n", newline="\n")


def read_listing(store: Path) -> Listing:
    if not store.exists() and partial_folder(store).exists():
        raise StoreError(f"the store {store} is unfinished; run its job again to resume")
    store.stat()
    try:
        document = json.loads(patiently((store / MANIFEST).read_bytes))
    except FileNotFoundError, NotADirectoryError:
        raise StoreError(f"{store} is not a store: it holds no {MANIFEST}") from None
    except ValueError:
        raise damaged(store, f"{MANIFEST} is not JSON") from None
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise StoreError(f"{store} is not a store: its {MANIFEST} is not lcsrec's")
    version = document.get("version")
    if isinstance(version, int) and version > VERSION:
        raise StoreError(
            f"the store {store} has format version {version}, and this lcsrec reads up to "
            f"{VERSION}; upgrade lcsrec"
        )
    if document.pop("checksum", None) != digest_of(document):
        raise damaged(store, f"{MANIFEST} does not match its checksum")
    content = document["content"]
    if version == 1:
        content = from_version_1(content)
    content["shard"] = Shard(*content["shard"]) if content.get("shard") else None
    content["schema"] = Schema(**content["schema"]) if content.get("schema") else None
    return Listing(document["version"], Manifest(**content), document["folder"], document["arrays"])
