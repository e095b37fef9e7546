"""The field's public data sets, from the folder or zip in which each is published."""

import os
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from lcsrec._core.errors import InputError
from lcsrec._core.rows import owners
from lcsrec._types import FilePath, Id
from lcsrec.data.features import ItemFeatures
from lcsrec.data.interactions import Interactions
from lcsrec.data.readers import read_features, read_interactions, read_titles

_HETREC = "https://grouplens.org/datasets/hetrec-2011/"
_MOVIELENS = "https://grouplens.org/datasets/movielens/"
_MOVIETWEETINGS = "https://github.com/sidooms/MovieTweetings"
_HETREC_RATINGS = ("user_ratedmovies-timestamps.dat", "user_ratedmovies.dat")
_MOVIELENS_RATINGS = ("ratings.csv", "ratings.dat", "u.data")
_RATINGS = (*_HETREC_RATINGS, "user_artists.dat", *_MOVIELENS_RATINGS)
_FIRST_GENRE_COLUMN = 6


class Dataset(NamedTuple):
    """What a data set does not have, or has lost its file of, is None.

    Examples
    --------
    >>> Dataset(Interactions([1], [5]), titles={5: "Heat"})
    <Dataset: 1 rows, 1 users, 1 items; with titles>
    """

    interactions: Interactions
    genres: ItemFeatures | None = None
    directors: ItemFeatures | None = None
    tags: ItemFeatures | None = None
    titles: dict[Id, str] | None = None

    def __repr__(self) -> str:
        return f"<Dataset: {self._summary()}>"

    def _repr_html_(self) -> str:
        return replace(self.interactions.show(self.titles), caption=self._summary())._repr_html_()

    def _summary(self) -> str:
        parts = [name for name in self._fields[1:] if getattr(self, name) is not None]
        summary = self.interactions.show(n=0).caption
        return f"{summary}; with {', '.join(parts)}" if parts else summary


def load(path: FilePath, *, n_jobs: int | None = -1) -> Dataset:
    """Any of the data sets below, told by the names of its files.

    Examples
    --------
    >>> _ = (folder / "u.data").write_text("196\\t242\\t3\\t881250949\\n")
    >>> load(folder).interactions
    <Interactions: 1 rows, 1 users, 1 items, ratings, times>
    """
    with _opened(path, "a data set", f"{_MOVIELENS}, {_HETREC} and {_MOVIETWEETINGS}") as files:
        name = files.first(*_RATINGS)
    if name in _HETREC_RATINGS:
        return load_hetrec_movielens(path, n_jobs=n_jobs)
    return (load_lastfm if name == "user_artists.dat" else load_movielens)(path, n_jobs=n_jobs)


def load_hetrec_movielens(path: FilePath, *, n_jobs: int | None = -1) -> Dataset:
    """HetRec 2011 MovieLens, in either layout of its ratings, with genres and directors.

    Examples
    --------
    >>> rows = "userID\\tmovieID\\trating\\n75\\t3\\t1\\n"
    >>> _ = (folder / "user_ratedmovies.dat").write_text(rows)
    >>> load_hetrec_movielens(folder)
    <Dataset: 1 rows, 1 users, 1 items, ratings>
    """
    with _opened(path, "HetRec MovieLens", _HETREC, n_jobs) as files:
        return Dataset(
            files.read(files.first(*_HETREC_RATINGS), read_interactions),
            files.optional("movie_genres.dat", read_features),
            files.optional("movie_directors.dat", read_features, joined_by="|"),
            titles=files.optional("movies.dat", read_titles, item="id", title="title"),
        )


def load_lastfm(
    path: FilePath, *, counts_to_ratings: bool = True, n_jobs: int | None = -1
) -> Dataset:
    """HetRec 2011 Last.fm with its tags. Play counts become ratings, by `counts_to_ratings`.

    Examples
    --------
    >>> _ = (folder / "user_artists.dat").write_text("userID\\tartistID\\tweight\\n2\\t51\\t900\\n")
    >>> load_lastfm(folder, counts_to_ratings=False)
    <Dataset: 1 rows, 1 users, 1 items, counts>
    """
    with _opened(path, "HetRec Last.fm", _HETREC, n_jobs) as files:
        plays = files.read(files.first("user_artists.dat"), read_interactions)
        return Dataset(
            plays.counts_to_ratings() if counts_to_ratings else plays,
            tags=files.optional("user_taggedartists.dat", read_features),
            titles=files.optional("artists.dat", read_titles),
        )


def load_movielens(path: FilePath, *, n_jobs: int | None = -1) -> Dataset:
    """MovieLens 100K, 1M, 10M or a CSV edition, with genres.

    Examples
    --------
    >>> _ = (folder / "ratings.dat").write_text("1::1193::5::978300760\\n")
    >>> load_movielens(folder).interactions.ratings.tolist()
    [5.0]
    """
    with _opened(path, "MovieLens", _MOVIELENS, n_jobs) as files:
        name = files.first(*_MOVIELENS_RATINGS)
        if name == "ratings.dat":
            return _double_colons(files)
        if name == "u.data":
            return Dataset(
                _by_place(files, name, "\t"),
                _flagged_genres(files),
                titles=files.optional("u.item", read_titles, item=1, title=2, sep="|"),
            )
        return Dataset(
            files.read(name, read_interactions),
            files.optional("movies.csv", read_features),
            titles=files.optional("movies.csv", read_titles),
        )


def load_movietweetings(path: FilePath, *, n_jobs: int | None = -1) -> Dataset:
    """A snapshot of MovieTweetings, with genres. Items are IMDb's zero-padded ids, as text.

    Examples
    --------
    >>> _ = (folder / "ratings.dat").write_text("1::0114508::8::1381006850\\n")
    >>> load_movietweetings(folder).interactions.item_ids.tolist()
    ['0114508']
    """
    with _opened(path, "MovieTweetings", _MOVIETWEETINGS, n_jobs) as files:
        return _double_colons(files)


def is_data_set(path: FilePath) -> bool:
    """Whether `load` knows a folder or zip. A lone ratings.csv could be anyone's."""
    if not os.path.isdir(path) and not (os.path.isfile(path) and zipfile.is_zipfile(path)):
        return False
    with _opened(path, "a data set", _MOVIELENS) as files:
        names = {file.name for file in files.paths}
    return bool(names & {*_RATINGS} - {"ratings.csv"}) or {"ratings.csv", "movies.csv"} <= names


class _Files:
    """The files of a folder or zip by name, at whatever depth."""

    def __init__(
        self, source: Path, archive: zipfile.ZipFile | None, hint: str, n_jobs: int | None
    ) -> None:
        self._source, self._archive, self._way_out = source, archive, hint
        self._n_jobs = n_jobs
        found = archive.namelist() if archive else [*source.glob("*"), *source.glob("*/*")]
        self.paths = sorted(map(Path, found), key=lambda path: len(path.parts))

    def first(self, *names: str) -> str:
        """The first of these that is there. From now on, only the files beside it count."""
        places = [path for path in self.paths if path.name in names]
        if not places:
            raise FileNotFoundError(
                f"{self._source} holds no {' or '.join(names)}; {self._way_out}"
            )
        folders = sorted({p.parent for p in places if len(p.parts) == len(places[0].parts)})
        if len(folders) > 1:
            raise InputError(
                f"{self._source} holds several data sets; name one folder, such as {folders[0]}"
            )
        self.paths = [path for path in self.paths if path.parent == folders[0]]
        return next(name for name in names if folders[0] / name in self.paths)

    def read[Read](self, name: str, read: Callable[..., Read], **options: Any) -> Read:
        path = next(path for path in self.paths if path.name == name)
        file = zipfile.Path(self._archive, path.as_posix()) if self._archive else path
        return read(file, n_jobs=self._n_jobs, **options)

    def optional[Read](self, name: str, read: Callable[..., Read], **options: Any) -> Read | None:
        is_there = any(path.name == name for path in self.paths)
        return self.read(name, read, **options) if is_there else None


@contextmanager
def _opened(path: FilePath, name: str, home: str, n_jobs: int | None = -1) -> Iterator[_Files]:
    source, hint = Path(path), f"{name} is published at {home}"
    if not source.exists():
        raise FileNotFoundError(f"there is no {path}; {hint}")
    try:
        archive = None if source.is_dir() else zipfile.ZipFile(source)
    except Exception as error:  # zipfile has no one error for damage
        raise InputError(
            f"{source} is neither a folder nor a sound zip ({error}); {hint}"
        ) from None
    with archive or nullcontext():
        yield _Files(source, archive, hint, n_jobs)


def _by_place(files: _Files, name: str, sep: str) -> Interactions:
    return files.read(name, read_interactions, user=1, item=2, rating=3, time=4, sep=sep)


def _double_colons(files: _Files) -> Dataset:
    return Dataset(
        _by_place(files, files.first("ratings.dat"), "::"),
        files.optional("movies.dat", read_features, item=1, feature=3, sep="::", joined_by="|"),
        titles=files.optional("movies.dat", read_titles, item=1, title=2, sep="::"),
    )


def _flagged_genres(files: _Files) -> ItemFeatures | None:
    """MovieLens 100K has a column of 0 or 1 for each genre, and their names in another file."""
    genres = files.optional("u.item", read_features, item=1, sep="|")
    names = files.optional("u.genre", read_titles, title=1, item=2, sep="|")
    if genres is None or names is None:
        return genres
    numbers = genres.feature_ids[genres.feature_codes] - _FIRST_GENRE_COLUMN
    items = genres.item_ids[owners(genres.offsets)]
    return ItemFeatures(items, [names.get(number, str(number)) for number in numbers.tolist()])
