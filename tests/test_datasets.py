import shutil

import pytest

from lcsrec import datasets

FLAGS = "|0|1" + "|0" * 16
# Invented rows in each published layout: user 7 gives movie 1, a drama called Café, a 4.
LAYOUTS = {
    "ml-100k": {
        "u.data": "7\t1\t4\t881250949\n8\t2\t3\t881250950\n",
        "u.item": f"1|Café|01-Jan-1995||http://a{FLAGS}|0\n2|unknown|||{FLAGS}|1\n".encode(
            "latin-1"
        ),
        "u.genre": "".join(
            f"{name}|{i}\n" for i, name in enumerate(["unknown", "Drama", *"ABCDEFGHIJKLMNOPQ"])
        )
        + "\n",
    },
    "ml-1m": {
        "ratings.dat": "7::1::4::978300760\n8::2::3::978300761\n",
        "movies.dat": '1::Café::Drama\n2::"Up", Then: Down (1996)::Drama|War\n'.encode("latin-1"),
    },
    "ml-10M100K": {
        "ratings.dat": "7::1::4::978300760\n8::2::3.5::978300761\n",
        "movies.dat": "1::Café::Drama\n2::Up::(no genres listed)\n",
    },
    "ml-25m": {
        "ratings.csv": "userId,movieId,rating,timestamp\n7,1,4.0,1147880044\n",
        "movies.csv": 'movieId,title,genres\n1,Café,Drama\n2,"Up, The",War\n',
    },
    "hetrec-stamps": {
        "user_ratedmovies-timestamps.dat": "userID\tmovieID\trating\ttimestamp\r\n"
        "7\t1\t4\t1162160236000\r\n",
        "movie_genres.dat": "movieID\tgenre\r\n1\tDrama\r\n",
        "movies.dat": "id\ttitle\timdbID\tspanishTitle\r\n1\tCafé\t0114709\tEl café\r\n".encode(
            "latin-1"
        ),
    },
}
LAYOUTS["hetrec-dates"] = {
    "user_ratedmovies.dat": "userID\tmovieID\trating\t"
    + "\t".join(f"date_{part}" for part in ("day", "month", "year", "hour", "minute", "second"))
    + "\r\n7\t1\t4\t29\t10\t2006\t23\t17\t16\r\n",
    **{name: LAYOUTS["hetrec-stamps"][name] for name in ("movie_genres.dat", "movies.dat")},
}


@pytest.mark.parametrize("form", ["folder", "parent", "zip"])
@pytest.mark.parametrize("name", LAYOUTS)
def test_each_layout_as_published(tmp_path, name, form):
    (folder := tmp_path / "download" / name).mkdir(parents=True)
    for file, content in LAYOUTS[name].items():
        (folder / file).write_bytes(content.encode() if isinstance(content, str) else content)
    archive = shutil.make_archive(tmp_path / name, "zip", folder.parent)
    loaded = datasets.load({"folder": folder, "parent": folder.parent, "zip": archive}[form])
    history = loaded.interactions.history(7)
    assert (history.items.tolist(), history.ratings.tolist()) == ([1], [4])
    assert history.times is not None
    assert loaded.genres[1].tolist() == ["Drama"]
    assert loaded.titles[1] == "Café"


def test_the_real_sets(real_data):
    lastfm = datasets.load_lastfm(real_data / "hetrec-lastfm")
    assert len(lastfm.interactions) == 92_834
    assert lastfm.interactions.columns["rating_levels"].tolist() == [1, 2, 3, 4, 5]
    assert len(lastfm.titles) == 17_632
    tweets = datasets.load_movietweetings(real_data / "movietweetings")
    assert (len(tweets.interactions), len(tweets.genres.item_ids)) == (141_695, 12_611)
    assert len(datasets.load_movielens(real_data / "ml-latest-small").titles) == 9742


def test_a_missing_path_says_where_the_data_is(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"grouplens\.org/datasets/hetrec-2011"):
        datasets.load_lastfm(tmp_path / "absent")
    with pytest.raises(FileNotFoundError, match=r"holds no ratings\.dat.*MovieTweetings"):
        datasets.load_movietweetings(tmp_path)
    for name in "ab":
        (tmp_path / name).mkdir()
        (tmp_path / name / "u.data").write_text("1\t1\t1\t1\n")
    with pytest.raises(ValueError, match="several data sets"):
        datasets.load(tmp_path)
    with pytest.raises(ValueError, match="neither a folder nor a sound zip"):
        datasets.load(tmp_path / "a" / "u.data")
