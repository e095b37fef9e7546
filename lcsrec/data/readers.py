"""Interactions and features from files."""

from typing import Any

from lcsrec._core.errors import InputError
from lcsrec._core.ids import Coded
from lcsrec._core.vocabulary import encode_ids
from lcsrec._tables import cells
from lcsrec._tables.columns import Column
from lcsrec._tables.tables import Table, open_table
from lcsrec._types import FilePath, Id
from lcsrec.data.features import ItemFeatures
from lcsrec.data.interactions import Interactions
from lcsrec.data.source import Source
from lcsrec.data.values import split_features


def read_interactions(
    path: FilePath,
    *,
    user: Column = None,
    item: Column = None,
    rating: Column = None,
    count: Column = None,
    time: Column = None,
    sep: str | None = None,
    encoding: str | None = None,
    time_format: str | None = None,
    time_unit: str | None = None,
    text_ids: bool = False,
) -> Interactions:
    """Read interactions from delimited text, JSON Lines or Parquet, gzipped or not.

    Parameters
    ----------
    path : path, or "-" for standard input
    user, item, rating, count, time : str, int or False, optional
        A column's name, or its number from 1. By default it is found by its usual names or,
        without a header, by its place and content. False leaves the role empty.
    sep, encoding : str, optional
        Found from the file by default.
    time_format : str, optional
        In the codes of ``strptime``, for dates that are ambiguous or unusual.
    time_unit : str, optional
        As in `Interactions`.
    text_ids : bool
        Keep ids as text even where they look like numbers.

    Examples
    --------
    >>> _ = (file := folder / "ratings.csv").write_text("userId;movieId;rating\\n1;10;4,5\\n")
    >>> read_interactions(file)
    <Interactions: 1 rows, 1 users, 1 items, ratings>
    """
    named: dict[str, Any] = {
        "user": user,
        "item": item,
        "rating": rating,
        "count": count,
        "time": time,
    }
    with open_table(path, named, sep, encoding) as table:
        roles = _with_rows(table).roles
        columns: dict[str, Any] = {
            f"{role}s": cells.read_ids(table, roles[role][0], text_ids) for role in ("user", "item")
        }
        if roles["rating"]:
            columns["ratings"] = cells.read_ratings(
                table, roles["rating"][0], bool(named["rating"])
            )
        if roles["count"]:
            columns["counts"] = cells.read_numbers(table, roles["count"][0], "count")
        if roles["time"]:
            columns["times"] = cells.read_times(table, roles["time"], time_format)
    data = Interactions(**columns, time_unit=time_unit)
    options = named | {"sep": sep, "encoding": encoding, "time_format": time_format}
    options |= {"time_unit": time_unit, "text_ids": text_ids or None}
    data.source = _source(table, options)
    return data


def read_features(
    path: FilePath,
    *,
    item: Column = None,
    feature: Column = None,
    sep: str | None = None,
    encoding: str | None = None,
    text_ids: bool = False,
) -> ItemFeatures:
    """Read item features, one in a row or joined by "|". The options are `read_interactions`'s.

    An empty cell and "(no genres listed)" mean no features.

    Examples
    --------
    >>> _ = (file := folder / "movies.csv").write_text("movieId,genres\\n1,Drama|Crime\\n")
    >>> read_features(file, feature="genres")[1].tolist()
    ['Crime', 'Drama']
    """
    with open_table(path, {"item": item, "feature": feature}, sep, encoding) as table:
        roles = _with_rows(table).roles
        items = cells.read_ids(table, roles["item"][0], text_ids)
        rows, (values, codes) = split_features(
            cells.read_coded(table, table.text(roles["feature"][0]))
        )
    items = Coded(items.values, items.codes[rows]) if isinstance(items, Coded) else items[rows]
    read = ItemFeatures(
        items, Coded(values if text_ids else cells.as_integers_if_all(values), codes)
    )
    options = {"item": item, "feature": feature, "sep": sep, "encoding": encoding}
    read.source = _source(table, options | {"text_ids": text_ids or None})
    return read


def read_titles(
    path: FilePath,
    *,
    item: Column = None,
    title: Column = None,
    sep: str | None = None,
    encoding: str | None = None,
    text_ids: bool = False,
) -> dict[Id, str]:
    """Read items' titles, for explanations. The options are `read_interactions`'s.

    Examples
    --------
    >>> _ = (file := folder / "movies.csv").write_text("movieId,title\\n1,Heat (1995)\\n")
    >>> read_titles(file)
    {1: 'Heat (1995)'}
    """
    with open_table(path, {"title": title, "item": item}, sep, encoding) as table:
        roles = _with_rows(table).roles
        ids, items = encode_ids(cells.read_ids(table, roles["item"][0], text_ids), "item")
        titles, codes = cells.read_coded(table, f"trim({table.text(roles['title'][0])})")
    pairs = zip(ids.take(items).tolist(), map(titles.__getitem__, codes.tolist()), strict=True)
    return {id_: text for id_, text in pairs if text}


def _source(table: Table, options: dict[str, Any]) -> Source:
    columns = {role: [table.names[i] for i in places] for role, places in table.roles.items()}
    given = {name: value for name, value in options.items() if value is not None}
    return Source(columns, given, table.describe())


def _with_rows(table: Table) -> Table:
    if table.first_row("true") is None:
        raise InputError("the table has no rows")
    return table
