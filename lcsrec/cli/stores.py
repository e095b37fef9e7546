"""lcsrec info, merge, update and export"""

import json
import time
from dataclasses import replace
from glob import glob
from typing import Any

import click

from lcsrec import Interactions, ItemFeatures, LCSSimilarity, Neighbors, precompute
from lcsrec._core.errors import InputError
from lcsrec._store import Store, is_store
from lcsrec._types import Id
from lcsrec.cli import options
from lcsrec.cli.files import INPUT, GuardedCommand
from lcsrec.cli.reading import ReadOptions, reading_options
from lcsrec.data.source import options_to_read_alike
from lcsrec.lcs.scoring import NORMALIZATIONS
from lcsrec.precompute.continuity import stored_reading, stored_similarity

_SHOWN = "kind role version users rows entries k spare threshold similarity model data"


@click.command(cls=GuardedCommand, epilog="lcsrec info store --verify")
@click.argument("store")
@click.option(
    "--verify", is_flag=True, help="Read all of the store, and check that it is undamaged."
)
@click.option("--json", "as_json", is_flag=True, help="Print all the facts, as JSON.")
def info(store: str, verify: bool, as_json: bool) -> None:
    """Describe STORE: what it holds, and how it was made."""
    with options.working("checking"):
        facts = precompute.describe(store, verify=verify)
    if as_json:
        return click.echo(json.dumps(facts, indent=1))
    lines = {
        name: _described(facts[name]) for name in _SHOWN.split() if facts.get(name) is not None
    }
    if facts.get("shard"):
        lines["shard"] = "{}/{}".format(*facts["shard"])
    lines["size"] = options.size(facts["bytes"])
    if verify:
        lines["verified"] = "every block"
    click.echo("\n".join(f"{name:12}{text}" for name, text in lines.items()))


def _described(value: Any) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_described, value))}]"
    if isinstance(value, dict):
        settings = (
            f"{k}={_described(v)}"
            for k, v in value.items()
            if k not in ("type", "held", "read") and v is not None
        )
        return f"{value['type']}({', '.join(settings)})"
    return f"{value:,}" if type(value) is int else str(value)


@click.command(
    cls=GuardedCommand,
    epilog="lcsrec neighbors ratings.csv --shard 1/2 -o part1\n"
    "lcsrec neighbors ratings.csv --shard 2/2 -o part2\n"
    "lcsrec merge part1 part2 -o merged",
)
@click.argument("shards", type=INPUT, nargs=-1, required=True)
@options.store_output
def merge(shards: tuple[str, ...], output: str) -> None:
    """Join all the SHARDS that `neighbors --shard` wrote for one job."""
    # Windows' shells leave patterns to the program.
    paths = [path for one in shards for path in ([one] if is_store(one) else glob(one) or [one])]
    precompute.merge(paths, output, progress=options.on_terminal())
    options.say(f"wrote {output} from {len(paths):,} shards")


@click.command(cls=GuardedCommand, epilog="lcsrec update store ratings.csv --forget 7")
@click.argument("store")
@click.argument("ratings", type=INPUT, required=False)
@click.option(
    "--append",
    is_flag=True,
    help="Add RATINGS to the histories that the store holds. A batch "
    "that it has taken before changes nothing.",
)
@click.option(
    "--forget",
    multiple=True,
    metavar="USER",
    help="Remove this user, and all of their rows. Repeat it for several.",
)
@click.option(
    "--features",
    type=INPUT,
    metavar="FILE",
    help="Use today's features from this table.  [default: the stored ones]",
)
@click.option("--feature-column", metavar="NAME", help="Take the features from this column.")
@click.option("--feature-item-column", metavar="NAME", help="Take their items from this column.")
@click.option("--shrink", is_flag=True, help="Go ahead even if half of the data is gone.")
@options.jobs_option
@reading_options
def update(
    store: str,
    ratings: str | None,
    append: bool,
    forget: tuple[str, ...],
    features: str | None,
    feature_column: str | None,
    feature_item_column: str | None,
    shrink: bool,
    jobs: int,
    reading: ReadOptions,
) -> None:
    """Bring STORE up to date with RATINGS, or forget some users.

    RATINGS holds all of today's data, or with --append only the new events. It is read as the
    store's data was, except where a reading option is given.
    """
    started = time.perf_counter()
    if not ratings and (append or not forget):
        raise InputError("give RATINGS, or a user to --forget")
    similarity = None
    if features:
        similarity = _with_features(store, reading, features, feature_item_column, feature_column)
    data = reading.read(ratings, stored_reading(store, append)) if ratings else None
    generation, gone = Store(store).generation, _to_forget(store, forget, data)
    summary = precompute.update(
        store,
        data,
        jobs,
        append=append,
        forget=gone,
        similarity=similarity,
        shrink=shrink,
        progress=options.on_terminal(),
    )
    if Store(store).generation == generation:
        reason = ": it has taken this batch before" if append else ""
        return options.say(f"{store} is unchanged{reason}")
    options.say(
        f"updated {store}: {summary.computed:,} of {summary.users:,} users computed again, "
        f"{time.perf_counter() - started:.2f} s"
    )


def _to_forget(path: str, typed: tuple[str, ...], data: Interactions | None) -> list[Id]:
    store = Store(path)
    if store.manifest.role == "item":  # it names no users
        return list(map(data.user_vocabulary.from_text, typed) if data else typed)
    users = store.ids("users", "user")
    gone = list(map(users.from_text, typed))
    for user in gone:
        if user not in users:
            options.say(f"{path} has no user {user!r}")
    return gone


def _with_features(
    store: str, reading: ReadOptions, path: str, item: str | None, feature: str | None
) -> LCSSimilarity:
    stored = stored_similarity(store)
    if not isinstance(stored, LCSSimilarity) or isinstance(stored.symbols, str):
        raise InputError(f"{store} was not computed from features")
    source = stored.symbols.source if isinstance(stored.symbols, ItemFeatures) else None
    arguments = options_to_read_alike(source.columns, source.options) if source else {}
    return replace(stored, symbols=reading.features(path, item, feature, arguments))


@click.command(cls=GuardedCommand, epilog="lcsrec export store -o neighbors.parquet")
@click.argument("store", type=INPUT)
@options.neighbors_output
@click.option(
    "-k",
    type=click.IntRange(0),
    metavar="N",
    help="From a full matrix, keep N neighbours a user.  [default: 100]",
)
@click.option(
    "--normalization",
    type=click.Choice(NORMALIZATIONS),
    help="From a full matrix, derive this similarity; `neighbors --help` has the formulas.",
)
@click.option(
    "--confidence",
    type=int,
    metavar="N",
    help="From a full matrix, leave out pairs whose LCS is shorter than N.",
)
@options.jobs_option
def export(store: str, output: str, jobs: int, **derived: Any) -> None:
    """Write the neighbours in STORE in another format, or derive them from a full matrix."""
    derived = {name: value for name, value in derived.items() if value is not None}
    if precompute.describe(store)["kind"] == "lengths":
        found = precompute.LengthMatrix.load(store).neighbors(
            **derived, n_jobs=jobs, progress=options.on_terminal()
        )
    elif derived:
        raise InputError(f"{options.flag(next(iter(derived)))} needs a store made with --full")
    else:
        found = Neighbors.load(store)
    with options.working("writing"):
        found.save(output, n_jobs=jobs)
    options.say(f"wrote {found.sizes.sum():,} neighbours to {output}")
