import gzip
import json
import os

import numpy as np
import pandas as pd
import pytest

import lcsrec
from lcsrec import Interactions, LCSSimilarity, read_features, read_interactions
from lcsrec._core.errors import InputError
from lcsrec.data.interactions import days_of

HEADER = ["userId", "movieId", "rating", "timestamp"]
ROWS = [[1, 10, 4.5, 1706745600], [1, 20, 3.0, 1707868800], [2, 10, 5.0, 1704153600]]


def text(rows=ROWS, header=HEADER, sep=",", end="\n"):
    return "".join(sep.join(map(str, row)) + end for row in ([header] if header else []) + rows)


@pytest.fixture
def read(tmp_path):
    def read(content, reader=read_interactions, **options):
        path = tmp_path / ("it's [a].txt" if os.name == "nt" else "it's [a] *.txt")
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return reader(path, **options)

    return read


def rows_of(data):
    columns = data.users, data.items, data.ratings, data.times
    return [list(row) for row in zip(*(column.tolist() for column in columns), strict=True)]


SAME_AS_CLEAN = {
    **{f"sep {sep!r}": text(sep=sep) for sep in [",", ";", "\t", "|", " ", "::", ", ", "   "]},
    **{f"bare {sep!r}": text(header=None, sep=sep) for sep in [",", ";", "\t", "|", " ", "::"]},
    **{
        f"end {end!r}": text(end=end)
        for end in ["\r\n", "\r", "\n\n", ",\n", "\n,,,\n", "\n  \n", ",,,\n"]
    },
    **{name: text().encode(name) for name in ["utf-8-sig", "utf-16"]},
    "latin-1 title": ("Données\n" + text()).encode("latin-1"),
    "mixed ends": text().replace("\n", "\r\n", 2),
    "no last end": text().rstrip(),
    "gzip": gzip.compress(text().encode()),
    "title": "Ratings by user, 2024\n\n" + text(),
    "padded title": "Export,,,\n,,,\n" + text(),
    "title without header": "My ratings\n" + text(header=None),
    "spelling": text(header=["User ID", "ITEM_ID", " Book-Rating", "event_time"]),
    "order": text([row[::-1] for row in ROWS], HEADER[::-1]),
    "time before rating": text([[u, i, t, r] for u, i, r, t in ROWS], None),
    "extra": text(
        [[n, *row, '"a, ""b""\nc"'] for n, row in enumerate(ROWS)], ["", *HEADER, "note"]
    ),
    "stray quotes": text([[*row, '"Al" Y'] for row in ROWS], [*HEADER, "note"], "\t"),
    "backslashes": text([[*row, '"a \\"b\\", c"'] for row in ROWS], [*HEADER, "note"]),
    "padded quotes": text([[f'"{cell}"' for cell in row] for row in ROWS], sep=" , "),
    "comments": "# made today, by hand\n" + text(end="\n# next\n"),
    "huge cells": text([[*row, '"' + "x\n" * 700_000 + '"'] for row in ROWS], [*HEADER, "note"]),
    "quoted": text([[f'"{cell}"' for cell in row] for row in ROWS]),
    "decimal commas": text(sep=";").replace(".", ","),
    "bare decimal commas": text(header=None, sep=";").replace(".", ","),
    "float ids": text([[float(cell) for cell in row] for row in ROWS]),
    "json lines": "".join(json.dumps(dict(zip(HEADER, row, strict=True))) + "\n" for row in ROWS),
    "parquet": pd.DataFrame(ROWS, columns=HEADER).to_parquet(),
    "float parquet": pd.DataFrame(ROWS, columns=HEADER, dtype=float).to_parquet(),
}


@pytest.mark.parametrize("form", SAME_AS_CLEAN)
def test_forms_that_equal_a_clean_file(read, form):
    assert rows_of(read(SAME_AS_CLEAN[form])) == ROWS


@pytest.mark.parametrize(
    "spelling",
    [
        "%Y-%m-%d",
        "%Y%m%d",
        "%Y/%m/%d %H:%M",
        "%Y.%m.%d",
        "%Y-%m-%dT%H:%M:%SZ",
        "%Y-%m-%d %H:%M:%S +0000",
        "%d/%m/%Y",
        "%m/%d/%y",
        "%#m/%#d/%Y %I:%M %p" if os.name == "nt" else "%-m/%-d/%Y %I:%M %p",
        "%d.%m.%Y %H:%M:%S",
        "%d-%b-%y",
        "%d %B %Y",
        "%b %d, %Y",
    ],
)
@pytest.mark.parametrize("header", [HEADER, None])
def test_date_spellings(read, spelling, header):
    rows = [[*row[:3], pd.Timestamp(row[3], unit="s").strftime(spelling)] for row in ROWS]
    times = read(text(rows, header, ";"), **({"time": 4} if spelling == "%Y%m%d" else {})).times
    assert times.astype("M8[s]").astype(int).tolist() == [row[3] for row in ROWS]


def test_times_in_several_columns(read):
    expected = np.datetime64("2024-02-13T09:30")
    assert read("user,item,Date,Time\n1,1,13/02/2024,09:30\n").times == expected
    assert read("user,item,day,month,year,hour,minute\n1,1,13,2,2024,9,30\n").times == expected
    assert (
        read("user,item,t\n1,1,02/13/24 9h30\n", time="t", time_format="%m/%d/%y %Hh%M").times
        == expected
    )


@pytest.mark.parametrize(
    "ids", [["007", "7"], [2**63 - 1, 2**63 - 2], [2**64 - 1, 1], [str(2**70), "1"], ["Zoë", "Na"]]
)
@pytest.mark.parametrize("encoding", ["utf-8", "latin-1"])
def test_ids_are_exact(read, ids, encoding):
    data = read(text([[id_, 1] for id_ in ids], ["user", "item"]).encode(encoding))
    assert data.user_ids.tolist() == sorted(ids)


@pytest.mark.parametrize("name", ["Иван", "한국", "é", "😀"])
def test_valid_utf_8_is_read_as_utf_8(read, name):
    data = read(f"{name},1\nbo,1\nbo,2\n")
    assert (data.user_ids.tolist(), data.source.encoding) == (["bo", name], "utf-8")


@pytest.mark.parametrize("encoding", ["cp1251", "utf-16-le"])
def test_a_stated_encoding(read, encoding):
    content = "Иван,1\nbo,1\n".encode(encoding)
    assert read(content, encoding=encoding).user_ids.tolist() == ["bo", "Иван"]
    with pytest.raises(InputError, match=r"can't decode.*encoding="):
        read(content, encoding="ascii" if encoding == "cp1251" else "utf-32")


def test_a_stated_format_takes_no_impossible_date(read):
    with pytest.raises(InputError, match=r"line 3.*does not fit"):
        read("user,item,date\n1,1,28/02/2023\n1,2,30/02/2023\n", time_format="%d/%m/%Y")


def test_counts_and_times_are_not_ratings(read):
    plays = read('user\tartist\tplays\n1\t2\t"13,883"\n1\t3\t7\n')
    assert (plays.ratings, plays.counts.tolist()) == (None, [13883, 7])
    events = read("1,2,1706745600\n")
    assert (events.ratings, events.times.tolist()) == (None, [1706745600])


def test_columns_by_name_and_number(read):
    data = read("Kunde;Ware;Note\n1;2;3\n", user="kunde", item=2, rating="Note")
    assert (data.items.tolist(), data.ratings.tolist()) == ([2], [3])
    assert read(text(), rating=False).ratings is None
    assert len(read("al,x\nbo,y\n", user=1)) == 2


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "the file is empty"),
        (text([]), "no rows"),
        ("1\n2\n", "only one column"),
        ("Kunde,Ware\n1,2\n", "which column holds the users among 'Kunde', 'Ware'"),
        ("al,x\nbo,y\n", "whether line 1 .* is a header"),
        ("user,item,rating,score\n1,1,1,1\n", "'rating', 'score' could each hold the ratings"),
        ("1,1,4,5\n", "'3', '4' could each hold the ratings"),
        ("1,1,13883\n", "ratings, counts or times"),
        ("user,item,value\n1,1,4\n", "ratings, counts or times"),
        ("user,item,rating\n1,1,1706745600\n", "looks like a time"),
        (
            "Title\n\n" + text() + "\n3,10,four,1\n",
            "line 8, column 'rating': 'four' is not a rating",
        ),
        (text() + "3,10,nan,1\n", "line 5, column 'rating'"),
        (text() + "3,10,,1\n", "line 5, column 'rating': the value is missing"),
        (text() + "3,,4,1\n", "line 5, column 'movieId': the value is missing"),
        (text() + "3,10\n", "line 5, column 'rating'"),
        (text() + "3,10,4,soon\n", "line 5, column 'timestamp'"),
        (text() + "3,10,4,5,1706745600\n", "line 5 has 5 values where 4 are expected"),
        (text() + "3,10,4,5,6,7,8\n", "line 5 has 7 values"),
        (text() + '3,"10,4,5\n4,1,1,1\n', "line 5 has a stray or unclosed quote"),
        (text() + "Total,40,12.5,0\n", "line 5, column 'userId': 'Total' is not a number"),
        (text() + text(), "line 5, column 'userId'"),
        ("user,item\n1.23457E+17,1\n", "rounded by a spreadsheet"),
        ("user,item,time\n1,1,1.70675E+12\n", "rounded by a spreadsheet"),
        ("user,item,date\n1,1,01/02/2024\n", "line 2.*day or the month first.*time_format"),
        ("user,item,date\n1,1,13/02/2024\n1,2,02/13/2024\n", "line 3.*not a time like the others"),
        ("user,item,year,month,day\n1,1,2023,2,30\n", "line 2.*is not a date"),
        ("user;item;rating\n1;1;1,234\n", "decimal or a thousands comma"),
        ("user;item;plays\n1;1;1.234\n", "decimal or a thousands point"),
        (b"PK\x03\x04rest", "zip archive or a spreadsheet"),
        (b"\0\1\2\3", "not text"),
        (gzip.compress(text().encode())[:-9], "gzip data is damaged"),
        (b"PAR1 broken", "cannot be read .*Parquet"),
    ],
)
def test_ambiguous_or_broken(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)


def test_a_bad_value_after_a_million_good_ones(read):
    good = "user,item,rating\n" + "1,2,3\n" * 1_000_000
    with pytest.raises(ValueError, match="line 1000002, column 'item': '2x'"):
        read(good + "1,2x,3\n")
    assert read(good + "1,2x,3\n", text_ids=True).item_ids.tolist() == ["2", "2x"]


@pytest.mark.parametrize(
    "content",
    [
        'movieId,title,genres\n1,"A, The",Drama|Crime\n2,B,(no genres listed)\n3,C,\n',
        "movieID\tgenre\n1\tDrama\n1\tCrime\n1\tCrime\n",
        "id;label\n1;Drama | Crime\n",
        "0000001::A (1908)::Drama|Crime\n0000002::B: C (1910)::\n",
        '{"item": "1", "tags": ["Drama", "Crime"]}\n{"item": "2", "tags": []}\n',
    ],
)
def test_features(read, content):
    sequences = LCSSimilarity(read(content, read_features)).sequences(Interactions([1, 1], [1, 2]))
    assert sequences.decode(1) == [("Crime", None), ("Drama", None)]


@pytest.mark.parametrize(
    ("name", "rows", "users", "held"),
    [
        ("ml-latest-small/ratings.csv", 100_836, 610, "ratings, times"),
        ("movietweetings/ratings.dat", 141_695, 21_081, "ratings, times"),
        ("hetrec-lastfm/user_artists.dat", 92_834, 1892, "counts"),
        ("hetrec-lastfm/user_taggedartists.dat", 186_479, 1892, "times"),
        ("hetrec-movielens/ratings_filled.tsv", 855_598, 2113, "ratings"),
        ("hetrec-movielens/user_ratedmovies_sample.dat", 9091, 38, "ratings, times"),
    ],
)
def test_published_interactions(real_data, name, rows, users, held):
    data = read_interactions(real_data / name)
    assert (len(data), len(data.user_ids)) == (rows, users)
    assert repr(data).endswith(f"items, {held}>")


@pytest.mark.parametrize(
    ("name", "count"),
    [
        ("ml-latest-small/movies.csv", 19),
        ("hetrec-movielens/movie_genres.dat", 20),
        ("hetrec-movielens/movie_directors.dat", 4060),
        ("hetrec-lastfm/user_taggedartists.dat", 9749),
    ],
)
def test_published_features(real_data, name, count):
    assert len(read_features(real_data / name).feature_ids) == count


def test_what_spreadsheets_leave_behind(tmp_path):
    (file := tmp_path / "plays.csv").write_text(
        "user,item,date\nal,x,45322.4166666667\nbo,y,45323\n"
    )
    days = days_of(lcsrec.read_interactions(file, time_unit="D"), "this")
    assert days.tolist() == [45322.4166666667, 45323]
    for last, message in (
        ("Total,154,9", "looks like a totals row"),
        ("cy,#N/A,1", "spreadsheet's error"),
    ):
        file.write_text(f"user,item,plays\nal,x,4\nbo,y,5\n{last}\n")
        with pytest.raises(ValueError, match=f"line 4.*{message}"):
            lcsrec.read_interactions(file)
        assert len(lcsrec.read_interactions(file, text_ids=True)) == 3
    file.write_text("user, neighbor, rank, similarity\n1.0, 2.0, 1, 0.5\n2.0, 1.0, 1, 0.5\n")
    assert list(lcsrec.Neighbors.load(file)[1]) == [(2, 0.5)]
    file.write_text("user, neighbor, rank, similarity\nal, bo, 1, 0.5\n")
    assert list(lcsrec.Neighbors.load(file)["al"]) == [("bo", 0.5)]


@pytest.mark.parametrize("count", [3, 300])
@pytest.mark.parametrize("top", ['user;item;"note', 'Log;"May\nuser;item;note', '1;2;"x'])
def test_a_quote_that_is_never_closed_hides_no_rows(read, top, count):
    with pytest.raises(ValueError, match="line 1 has a stray or unclosed quote"):
        read(top + "\n" + "".join(f"{n % 7};{n};x\n" for n in range(count)), user=1, item=2)
