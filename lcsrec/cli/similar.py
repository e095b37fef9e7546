"""lcsrec similar"""

import click
import numpy as np

from lcsrec import Neighbors, read_titles
from lcsrec._core.errors import InputError
from lcsrec._core.vocabulary import Vocabulary
from lcsrec._tables.exports import write_table
from lcsrec.cli.files import INPUT, GuardedCommand
from lcsrec.ranking import files
from lcsrec.ranking.neighbors import lists_of

_MADE_BY = {
    "user": "lcsrec neighbors RATINGS -o STORE",
    "item": "lcsrec fit RATINGS --model item-lcs -o STORE",
}


@click.command(cls=GuardedCommand, epilog="lcsrec similar store --user 1 -n 5")
@click.argument("store", type=INPUT)
@click.option("--user", metavar="ID", help="List the users who are most like this one.")
@click.option("--item", metavar="ID", help="List the items that are most like this one.")
@click.option(
    "-n", type=click.IntRange(0), metavar="N", default=10, help="List N of them.  [default: 10]"
)
@click.option("--titles", type=INPUT, metavar="FILE", help="Add the titles from this table.")
def similar(store: str, user: str | None, item: str | None, n: int, titles: str | None) -> None:
    """Look up the neighbours of one user or one item in STORE, and print them as CSV."""
    if (user is None) == (item is None):
        raise InputError("give either --user or --item")
    role, typed = ("item", item) if user is None else ("user", user)
    neighbors = Neighbors.load(store)
    ids = neighbors.encoded.columns
    if files.role_of(ids) != role:
        raise InputError(
            f"{store} holds the neighbours of {files.role_of(ids)}s; for those of {role}s, run "
            f"`{_MADE_BY[role]}`"
        )
    position = ids.position(ids.from_text(str(typed)))
    row = lists_of(neighbors, np.array([position])).head(min(n, len(ids)))
    table = files.table_of(row, position, None, files.of_neighbors(role))
    # Only the ids that are printed are read from the store.
    shown = {name: ids.take(table[name]) for name in (role, "neighbor")}
    if titles:
        known = ids.rekeyed(read_titles(titles))
        shown["title"] = np.array([known.get(one, "") for one in shown["neighbor"]], object)
    table |= dict.fromkeys(shown, np.arange(len(table["rank"]), dtype=np.int32))
    write_table("-", [table], {name: Vocabulary(ids, name) for name, ids in shown.items()}, 1)
