"""Interactions, features and titles from files and frames."""

from typing import Any

from lcsrec._core.vocabulary import encode_ids
from lcsrec._tables.options import Options
from lcsrec._tables.roles import Column
from lcsrec._types import Id
from lcsrec.data.features import ItemFeatures, features_from
from lcsrec.data.interactions import Interactions, interactions_from
from lcsrec.data.source import read_columns


def read_interactions(
    source: Any,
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
    joined_by: str | None = None,
    text_ids: bool = False,
    skip_missing: bool = False,
    negative_ratings: bool = False,
    n_jobs: int | None = -1,
) -> Interactions:
    """Read interactions from delimited text, JSON, Parquet, Feather, a workbook or a frame.

    Parameters
    ----------
    source : path, open file, frame, or a list of them
        A path may be a file, compressed or not, a zip, a folder, a glob, or "-" for standard input.
    user, item, rating, count, time : str, int or False, optional
        A column's name, or its number from 1. By default a column is taken only if nothing else
        fits. False leaves the role empty, and ``time="row"`` makes the rows' order the time.
    sep, encoding : str, optional
        Found from the file by default.
    time_format : str, optional
        In the codes of ``strptime``, for dates that are ambiguous or unusual.
    time_unit : str, optional
        As in `Interactions`.
    joined_by : str, optional
        What joins the items, if a row holds a user's whole history.
    text_ids : bool
        Keep ids as text, even where they look like numbers or like ``NA``.
    skip_missing : bool
        Leave out the rows that lack a value, and count them in ``data.source``.
    negative_ratings : bool
        Take −1 for a rating even if it is the only one below 0.
    n_jobs : int
        The most threads to use; -1 is every core.

    Examples
    --------
    >>> _ = (file := folder / "ratings.csv").write_text("userId;movieId;rating\\n1;10;4,5\\n")
    >>> data = read_interactions(file)
    >>> data
    <Interactions: 1 rows, 1 users, 1 items, ratings>
    >>> print(data.source)
    user=userId item=movieId rating=rating; encoding: utf-8
    """
    named = {"user": user, "item": item, "rating": rating, "count": count, "time": time}
    options = Options(
        sep, encoding, time_format, joined_by, text_ids, skip_missing, negative_ratings
    )
    return interactions_from(source, named, options, time_unit, n_jobs)


def read_features(
    source: Any,
    *,
    item: Column = None,
    feature: Column = None,
    sep: str | None = None,
    encoding: str | None = None,
    joined_by: str | None = None,
    text_ids: bool = False,
    skip_missing: bool = False,
    n_jobs: int | None = -1,
) -> ItemFeatures:
    """Read item features: one in a row, several in a cell, or a column of 0 and 1 for each.

    The features in a cell are joined by "|", unless `joined_by` says otherwise. An empty cell and
    "(no genres listed)" mean no features. The other options are `read_interactions`'s.

    Examples
    --------
    >>> _ = (file := folder / "movies.csv").write_text('movieId,genres\\n1,"Drama, Crime"\\n')
    >>> read_features(file, joined_by=",")[1].tolist()
    ['Crime', 'Drama']
    """
    options = Options(sep, encoding, None, joined_by, text_ids, skip_missing)
    return features_from(source, {"item": item, "feature": feature}, options, n_jobs)


def read_titles(
    source: Any,
    *,
    item: Column = None,
    title: Column = None,
    sep: str | None = None,
    encoding: str | None = None,
    text_ids: bool = False,
    skip_missing: bool = False,
    n_jobs: int | None = -1,
) -> dict[Id, str]:
    """Read items' titles, for explanations. The options are `read_interactions`'s.

    Examples
    --------
    >>> _ = (file := folder / "movies.csv").write_text("movieId,title\\n1,Heat (1995)\\n")
    >>> read_titles(file)
    {1: 'Heat (1995)'}
    """
    options = Options(sep, encoding, text_ids=text_ids, skip_missing=skip_missing)
    columns, _ = read_columns(source, {"title": title, "item": item}, options, n_jobs)
    ids, items = encode_ids(columns["items"], "item")
    pairs = zip(ids.take(items).tolist(), columns["titles"], strict=True)
    return {id_: text for id_, text in pairs if text}
