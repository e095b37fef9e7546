"""A role is taken only when nothing else fits, and the options that an error offers work."""

import io
import json

import pyarrow as pa
import pytest

from lcsrec import read_features, read_interactions
from lcsrec._core.errors import InputError
from lcsrec.data.source import options_to_read_alike


def read(text, reader=read_interactions, **options):
    """Each reading is also repeated as an update would, from what a store keeps."""
    data = reader(io.StringIO(text), **options)
    kept = json.loads(json.dumps([data.source.columns, data.source.options]))
    again = reader(io.StringIO(text), **options_to_read_alike(*kept))
    assert (repr(again), str(again.source)) == (repr(data), str(data.source))
    return data


@pytest.mark.parametrize(
    ("text", "description"),
    [
        ("user_id,dish_id,title\n1,2,Good\n", "user=user_id item=dish_id; unused: title"),
        ("user,title\n1,Heat\n", "user=user item=title"),
        ("user,item,bought\n1,2,2024-01-31\n", "user=user item=item time=bought"),
        ("user,item,seen_time\n1,2,1706745600\n", "user=user item=item time=seen_time"),
        ("user,item,phone\n1,2,1706745600\n", "user=user item=item; unused: phone"),
        ("user_id:token item_id:token\n1 2\n", "user=user_id:token item=item_id:token"),
        ('"user" "item"\n"1" 7 8\n', "user=user item=item; unused: (no name)"),
        (
            "% a b\n% 1 2 3\n1 2 3\n# end\n",
            "user=1 item=2 rating=3; title and comment rows skipped: 3",
        ),
        ("# user item\n1 2\n", "user=user item=item"),
    ],
)
def test_what_is_taken(text, description):
    data = read(text)
    assert (len(data), str(data.source)) == (1, description)


@pytest.mark.parametrize(
    ("text", "message", "options", "rows"),
    [
        ("1,2024-01-31,7\n", "without a header", {"user": 1, "time": 2, "item": 3}, 1),
        ("1,2,Tokyo,35.1\n", "without a header", {"user": 1, "item": 2, "rating": False}, 1),
        (
            "0,101,5001,4,1706745600\n",
            "joined_by",
            {"user": 2, "item": 3, "rating": 4, "time": 5},
            1,
        ),
        (
            "".join(f"{n},7,8\n" for n in range(6)),
            "without a header",
            {"user": 2, "item": 3, "rating": False},
            6,
        ),
        ("1,2,3\n" * 200 + "1,2,900\n", "line 201.*looks like a count", {"count": 3}, 201),
        ("user,item,fraud_score\n1,2,3\n", "could hold ratings", {"rating": False}, 1),
        ("user,title,handle\n1,Good,x\n", "which column holds the items", {"item": 3}, 1),
        ("user,a_id,b_id\n1,2,3\n", "could each hold the items", {"item": "b_id"}, 1),
        ("user,item,a,b\n1,2,2024-01-31,2024-02-01\n", "each hold the times", {"time": "a"}, 1),
        ("user,item,x\n1,2024-01-31,7\n", "is a date, not an id", {"item": "x"}, 1),
        ("user,item\nal,1\nNULL,1\n\\N,2\n", "line 3.*2 of 3", {"skip_missing": True}, 1),
        ("user,item\nal,1\nNA,1\n", "text_ids", {"text_ids": True}, 2),
        ("user,item,rating\n1,1,8\n1,2,-1\n", "line 3.*below 0", {"skip_missing": True}, 1),
        ("user,item,rating\n1,1,8\n1,2,-1\n", "negative_ratings", {"negative_ratings": True}, 2),
        ("user,items\n1,7 8 9\n", "list of items", {"joined_by": " "}, 3),
        ("1 700 800 900\n2 700\n", "joined_by", {"joined_by": " "}, 4),
        (
            "user,item,time\n1,1,2024-06-01 10:00 BST\n",
            "time zone",
            {"time_format": "%Y-%m-%d %H:%M BST"},
            1,
        ),
    ],
)
def test_a_refusal_and_its_way_out(text, message, options, rows):
    with pytest.raises(InputError, match=message):
        read(text)
    assert len(read(text, **options)) == rows


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1,2,3\n" * 30 + "user,item,rating\n" + "4,5,6\n" * 30, "line 1 looks like data"),
        ("al,x\nbo,y,4\ncy,z,5\ndi,z,3\n", "line 1, column '3': the value is missing"),
        ("user,item\nal,x\nbo,y\ncy,z\ndi,w\nuser,item\n", "line 6.*is a header"),
        ('a,"\n"al",1\nuser,item\nbo,2\n', "line 1 has a stray or unclosed quote"),
        ('"user","item"\n"al",1,5\n"al",2,4\n', "line 2 has 3 values where 2"),
        ("user,Up,Heat,Jaws\n1,4,,5\n", "pivot table"),
        ("4:\n1,2,2005-01-31\n", "Netflix"),
        ('{"user": 1, "item": [{"id": 2}]}\n', "'item' holds nested records"),
        ("user,item,time\n1,1,2024-01-31 00:00:00.000000001\n1,1,9999-12-31\n", "line 3.*2261"),
    ],
)
def test_what_no_option_reads(text, message):
    with pytest.raises(InputError, match=message):
        read(text)


def test_an_error_shows_the_first_rows_under_their_numbers():
    with pytest.raises(InputError) as caught:
        read("Kunde,Ware\n7,x\n")
    numbers, _, *rows = (line.split() for line in str(caught.value).splitlines()[1:])
    assert (numbers, rows) == (["1", "2"], [["Kunde", "Ware"], ["7", "x"]])


def test_data_that_only_resembles_a_mistake():
    assert read("user,item,rating\n1,1,1\n1,2,-1\n").ratings.tolist() == [1, -1]
    assert read("user,item,rating\n1,1,5\n1,2,-1\n1,3,-2\n").ratings.tolist() == [5, -1, -2]
    assert read("user,item\n#1,1\nal,2\n").user_ids.tolist() == ["#1", "al"]
    assert read("user,item\n# 1,1\nal,2\n").user_ids.tolist() == ["# 1", "al"]
    assert read("user;item\n1,0;2,0\n").item_ids.tolist() == [2]


def test_a_list_is_a_history_in_its_order():
    typed = read_interactions(pa.table({"user": [1], "items": [[9, 7, 8]], "rating": [[1, 2, 3]]}))
    assert typed.ratings.tolist() == [2, 3, 1]
    for data in (
        typed,
        read('{"user": 1, "items": [9, 7, 8]}'),
        read('user,items\n1,"[9, 7, 8]"\n', joined_by=","),
        read("1\t9\t7\t8\n", joined_by="\t"),
        read("user,item\n1,9\n1,7\n1,8\n", time="row"),
    ):
        assert (data.items.tolist(), data.times.tolist()) == ([7, 8, 9], [1, 2, 0])


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        ('item,genres\n1,"Drama, Crime"\n', {"joined_by": ","}, ["Crime", "Drama"]),
        ("item,genres\n1,\"['Drama', 'Crime']\"\n", {"joined_by": ","}, ["Crime", "Drama"]),
        ('item,director\n1,"Smith, John"\n', {"joined_by": "|"}, ["Smith, John"]),
    ],
)
def test_features_with_commas_are_ambiguous(text, options, expected):
    with pytest.raises(InputError, match=r"line 2.*one feature or several.*joined_by"):
        read(text, read_features)
    assert read(text, read_features, **options)[1].tolist() == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("item_id:token\tclass:token_seq\n1\tDrama Crime\n", ["Crime", "Drama"]),
        ('{"item": 1, "tags": ["a, b"]}', ["a, b"]),
        ("item,title,Drama,War,Crime\n1,Heat,1,0,1\n", ["Crime", "Drama"]),
        ("1|Heat|01-Jan-1995||http://a|0|1|1\n2|Up|01-Jan-1995||http://b|1|0|0\n", [7, 8]),
    ],
)
def test_features_whose_form_is_clear(text, expected):
    assert read(text, read_features)[1].tolist() == expected
