"""The field's public data sets, from the folder or zip in which each is published."""

import shutil
import tempfile
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import numpy as np

from lcsrec._core.errors import InputError
from lcsrec._tables import cells
from lcsrec._tables.tables import open_table
from lcsrec._types import FilePath, Id
from lcsrec.data.features import ItemFeatures
from lcsrec.data.interactions import Interactions
from lcsrec.data.readers import read_features, read_interactions, read_titles

Read = TypeVar("Read")

_HETREC = "https://grouplens.org/datasets/hetrec-2011/"
_MOVIELENS = "https://grouplens.org/datasets/movielens/"
_MOVIETWEETINGS = "https://github.com/sidooms/MovieTweetings"
_HETREC_RATINGS = ("user_ratedmovies-timestamps.dat", "user_ratedmovies.dat")
_MOVIELENS_RATINGS = ("ratings.csv", "ratings.dat", "u.data")


class Dataset(NamedTuple):
    """What a data set does not have, or has lost its file of, is None."""

    interactions: Interactions
    genres: ItemFeatures | None = None
    directors: ItemFeatures | None = None
    tags: ItemFeatures | None = None
    titles: dict[Id, str] | None = None


def load(path: FilePath) -> Dataset:
    """Any of the data sets below, told by the names of its files.

    Examples
    --------
    >>> _ = (folder / "u.data").write_text("196\\t242\\t3\\t881250949\\n")
    >>> load(folder).interactions
    <Interactions: 1 rows, 1 users, 1 items, ratings, times>
    """
    with _opened(path, "a data set", f"{_MOVIELENS}, {_HETREC} and {_MOVIETWEETINGS}") as files:
        name = files.first(*_HETREC_RATINGS, "user_artists.dat", *_MOVIELENS_RATINGS)
    if name in _HETREC_RATINGS:
        return load_hetrec_movielens(path)
    return load_lastfm(path) if name == "user_artists.dat" else load_movielens(path)


def load_hetrec_movielens(path: FilePath) -> Dataset:
    """HetRec 2011 MovieLens, in either layout of its ratings, with genres and directors."""
    with _opened(path, "HetRec MovieLens", _HETREC) as files:
        return Dataset(
            read_interactions(files.path(files.first(*_HETREC_RATINGS))),
            files.optional("movie_genres.dat", read_features),
            files.optional("movie_directors.dat", read_features),
            titles=files.optional("movies.dat", read_titles, item="id", title="title"),
        )


def load_lastfm(path: FilePath, *, counts_to_ratings: bool = True) -> Dataset:
    """HetRec 2011 Last.fm with its tags. Play counts become ratings, by `counts_to_ratings`."""
    with _opened(path, "HetRec Last.fm", _HETREC) as files:
        plays = read_interactions(files.path(files.first("user_artists.dat")))
        return Dataset(
            plays.counts_to_ratings() if counts_to_ratings else plays,
            tags=files.optional("user_taggedartists.dat", read_features),
            titles=files.optional("artists.dat", read_titles),
        )


def load_movielens(path: FilePath) -> Dataset:
    """MovieLens 100K, 1M, 10M or a CSV edition, with genres."""
    with _opened(path, "MovieLens", _MOVIELENS) as files:
        name = files.first(*_MOVIELENS_RATINGS)
        if name == "ratings.dat":
            return _double_colons(files)
        if name == "u.data":
            return Dataset(
                _by_place(files.path(name), "\t"),
                files.optional(
                    "u.item", _flagged_genres, names=files.optional("u.genre", Path.read_text)
                ),
                titles=files.optional("u.item", read_titles, item=1, title=2, sep="|"),
            )
        return Dataset(
            read_interactions(files.path(name)),
            files.optional("movies.csv", read_features),
            titles=files.optional("movies.csv", read_titles),
        )


def load_movietweetings(path: FilePath) -> Dataset:
    """A snapshot of MovieTweetings, with genres. Items are IMDb's zero-padded ids, as text."""
    with _opened(path, "MovieTweetings", _MOVIETWEETINGS) as files:
        return _double_colons(files)


class _Files:
    """The files of a folder or zip by name, at whatever depth."""

    def __init__(
        self, source: Path, archive: zipfile.ZipFile | None, scratch: Path, hint: str
    ) -> None:
        self._source, self._archive, self._scratch, self._way_out = (
            source,
            archive,
            scratch,
            hint,
        )
        found = archive.namelist() if archive else [*source.glob("*"), *source.glob("*/*")]
        self._paths = sorted(map(Path, found), key=lambda path: len(path.parts))

    def first(self, *names: str) -> str:
        """The first of these that is there. From now on, only the files beside it count."""
        places = [path for path in self._paths if path.name in names]
        if not places:
            raise FileNotFoundError(
                f"{self._source} holds no {' or '.join(names)}; {self._way_out}"
            )
        folders = sorted({p.parent for p in places if len(p.parts) == len(places[0].parts)})
        if len(folders) > 1:
            raise InputError(
                f"{self._source} holds several data sets; name one folder, such as {folders[0]}"
            )
        self._paths = [path for path in self._paths if path.parent == folders[0]]
        return next(name for name in names if folders[0] / name in self._paths)

    def path(self, name: str) -> Path:
        path = next(path for path in self._paths if path.name == name)
        if self._archive is None:
            return path
        with (
            _unzipping(self._source, self._way_out),
            self._archive.open(path.as_posix()) as member,
            (self._scratch / name).open("wb") as copy,
        ):
            shutil.copyfileobj(member, copy)
        return self._scratch / name

    def optional(self, name: str, read: Callable[..., Read], **options: Any) -> Read | None:
        is_there = any(path.name == name for path in self._paths)
        return read(self.path(name), **options) if is_there else None


@contextmanager
def _opened(path: FilePath, name: str, home: str) -> Iterator[_Files]:
    source, hint = Path(path), f"{name} is published at {home}"
    if not source.exists():
        raise FileNotFoundError(f"there is no {path}; {hint}")
    if source.is_dir():
        yield _Files(source, None, source, hint)
        return
    with _unzipping(source, hint):
        archive = zipfile.ZipFile(source)
    with archive, tempfile.TemporaryDirectory(prefix="lcsrec-") as scratch:
        yield _Files(source, archive, Path(scratch), hint)


@contextmanager
def _unzipping(source: Path, hint: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # zipfile has no one error for damage
        raise InputError(
            f"{source} is neither a folder nor a sound zip ({error}); {hint}"
        ) from None


def _by_place(path: Path, sep: str) -> Interactions:
    return read_interactions(path, user=1, item=2, rating=3, time=4, sep=sep)


def _double_colons(files: _Files) -> Dataset:
    return Dataset(
        _by_place(files.path(files.first("ratings.dat")), "::"),
        files.optional("movies.dat", read_features, item=1, feature=3, sep="::"),
        titles=files.optional("movies.dat", read_titles, item=1, title=2, sep="::"),
    )


def _flagged_genres(path: Path, names: str | None) -> ItemFeatures:
    """MovieLens 100K has a column of 0 or 1 for each genre, after five others."""
    with open_table(path, {"item": 1, "title": 2}, "|", None) as table:
        items = cells.read_numbers(table, 0, "number")
        columns = range(5, len(table.names))
        genres, rows = np.nonzero(
            [cells.read_numbers(table, column, "number") for column in columns]
        )
    labels = [line.split("|")[0] for line in (names or "").split()]
    return ItemFeatures(items[rows], np.array(labels)[genres] if labels else genres)
