"""What holds a table: files, folders, archives and frames, in any number of blocks and threads."""

import bz2
import datetime as dt
import decimal
import gzip
import io
import json
import lzma
import multiprocessing
import sys
import tempfile
import threading
import uuid
import zipfile

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.csv
import pytest

import lcsrec
from lcsrec import Interactions, read_interactions
from lcsrec._core.errors import InputError, InputTypeError
from lcsrec._tables import sources, table
from lcsrec.data import sorting

FRAME = pd.DataFrame(
    {"user": [2, 1, 1, 3], "item": ["a", "b", "a", "c"], "rating": [4, 3.5, 5, 1], "time": 7}
)
CSV = FRAME.to_csv(index=False).encode()
HALVES = FRAME[:2], FRAME[2:]


def contents(data):
    columns = data.users, data.items, data.ratings, data.times, data.columns["row_numbers"]
    return [column.tolist() for column in columns]


EXPECTED = [[1, 1, 2, 3], ["a", "b", "a", "c"], [5, 3.5, 4, 1], [7] * 4, [2, 1, 0, 3]]


def zipped(members):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def workbook(rows):
    def cell(value):
        is_text = isinstance(value, str)
        return (
            f'<c t="inlineStr"><is><t>{value}</t></is></c>' if is_text else f"<c><v>{value}</v></c>"
        )

    body = "".join(f"<row>{''.join(map(cell, row))}</row>" for row in rows)
    kind = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
    link = '<Relationships><Relationship Id="r1" Type="{}/{}" Target="{}"/></Relationships>'
    return zipped(
        {
            "[Content_Types].xml": "<Types/>",
            "_rels/.rels": link.format(kind, "officeDocument", "xl/workbook.xml"),
            "xl/workbook.xml": f'<workbook xmlns:r="{kind}"><sheets><sheet name="A" r:id="r1"/>'
            "</sheets></workbook>",
            "xl/_rels/workbook.xml.rels": link.format(kind, "worksheet", "worksheets/a.xml"),
            "xl/worksheets/a.xml": f"<worksheet><sheetData>{body}</sheetData></worksheet>",
        }
    )


CONTAINERS = {
    "bz2": bz2.compress(CSV),
    "xz": lzma.compress(CSV),
    "zstd": pa.compress(CSV, "zstd", asbytes=True),
    "zip": zipped({"README.txt": "Hello", "__MACOSX/._r.csv": "\0", "data/r.csv": CSV}),
    "zip of parts": zipped({f"{i}.parquet": h.to_parquet() for i, h in enumerate(HALVES)}),
    "gzipped parquet": gzip.compress(FRAME.to_parquet()),
    "feather": pl.from_pandas(FRAME).write_ipc(None).getvalue(),
    "xlsx": workbook([["Export"], list(FRAME), *FRAME.values.tolist()]),
    "json array": FRAME.to_json(orient="records", indent=1).encode(),
    "json with odd fields": "\n".join(
        json.dumps(
            row | {f"k{n}": n for n in range(300)} | {"odd": [{"a": 1, "A": 2}, "x", 1][i % 3]}
        )
        for i, row in enumerate(FRAME.to_dict("records"))
    ).encode(),
}


@pytest.mark.parametrize("form", CONTAINERS)
def test_containers_are_told_by_their_content(tmp_path, form, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "absent"))  # any use of it fails
    (tmp_path / "table.gz").write_bytes(CONTAINERS[form])
    assert contents(read_interactions(tmp_path / "table.gz")) == EXPECTED
    assert contents(read_interactions(io.BytesIO(CONTAINERS[form]))) == EXPECTED


def test_several_files_are_one_table_in_their_order(tmp_path):
    first, second = tmp_path / "part-0.csv", tmp_path / "part-1.csv"
    HALVES[0].to_csv(first, index=False)
    HALVES[1].iloc[:, ::-1].to_csv(second, index=False, sep=";")
    (tmp_path / "part-2.csv").touch()
    (tmp_path / "_SUCCESS").write_text("done")
    for source in tmp_path, tmp_path / "part-[01].csv", [first, io.StringIO(second.read_text())]:
        assert contents(read_interactions(source)) == EXPECTED
    second.write_text("user,item,rating,time\n1,a,x,7\n")
    with pytest.raises(InputError, match=r"part-1\.csv: line 2, column 'rating'"):
        read_interactions(tmp_path)
    second.write_text("user,item,time\n1,a,7\n")
    with pytest.raises(InputError, match=r"part-1\.csv: there is no column 'rating'"):
        read_interactions(tmp_path)


def test_a_hive_folder_gives_its_keys_as_columns(tmp_path):
    FRAME.to_parquet(tmp_path / "hive", partition_cols=["user"])
    assert contents(read_interactions(tmp_path / "hive"))[:3] == EXPECTED[:3]


def test_what_is_no_source(tmp_path):
    with pytest.raises(FileNotFoundError, match="absent"):
        read_interactions(tmp_path / "absent*.csv")
    with pytest.raises(InputError, match="no table"):
        read_interactions(tmp_path)
    with pytest.raises(InputTypeError, match="a path, an open file or a frame, not int"):
        read_interactions(7)


def test_a_stream_of_arrow_batches():
    assert contents(read_interactions(pyarrow.csv.open_csv(io.BytesIO(CSV)))) == EXPECTED


@pytest.mark.parametrize(
    ("times", "expected"),
    [
        ([20240131, 20240201], np.array(["2024-01-31", "2024-02-01"], "M8[us]")),
        ([30000, 30001], np.array([30000, 30001])),
        (["9999-12-31", "1500-01-01"], np.array(["9999-12-31", "1500-01-01"], "M8[us]")),
        ([dt.date(9999, 12, 31)] * 2, np.array(["9999-12-31"] * 2, "M8[us]")),
        (["Wed Jan 31 01:00:00 +0100 2024"] * 2, np.array(["2024-01-31"] * 2, "M8[us]")),
    ],
)
def test_files_frames_and_arrays_agree(times, expected):
    frame = pd.DataFrame({"user": 1, "item": [1, 2], "time": times})
    for data in (
        read_interactions(io.StringIO(frame.to_csv())),
        read_interactions(io.BytesIO(frame.to_parquet())),
        Interactions.from_frame(frame),
        Interactions([1, 1], [1, 2], times=times),
    ):
        assert (data.times.dtype, data.times.tolist()) == (expected.dtype, expected.tolist())


KEY = uuid.UUID(int=2**100)


@pytest.mark.parametrize(
    ("column", "expected"),
    [
        (pa.array([decimal.Decimal(2**60 + 1)]), 2**60 + 1),
        (pa.array([decimal.Decimal("7.00")]), 7),
        (pa.array([KEY.bytes], pa.uuid()), str(KEY)),
        (pa.array(["7"], pa.string_view()), "7"),
        (pa.array(["a"], pa.string_view()).dictionary_encode(), "a"),
        (pa.array([2**64 - 1], pa.uint64()), 2**64 - 1),
    ],
)
def test_the_types_of_ids(column, expected):
    frame = pa.table({"user": column, "item": [1]})
    assert read_interactions(frame).user_ids.tolist() == [expected]
    assert Interactions(column.to_pylist(), [1]).user_ids.tolist() == [expected]


def test_a_frame_may_be_empty():
    assert Interactions.from_frame(FRAME[:0]).roles == ["ratings", "times"]


def test_missing_values_in_a_frame_change_no_id():
    frame = pl.DataFrame({"user": [2**60 + 1, None, 3], "item": [1, 2, 3], "rating": [1, 2, None]})
    data = Interactions.from_frame(frame, skip_missing=True)
    assert data.user_ids.tolist() == [2**60 + 1]
    assert data.source.skipped == {"rows with a missing value": 2}


@pytest.mark.parametrize("users", [[1, "a"], [dt.date(2024, 1, 1)] * 2, [1.5, 2], [True, False]])
def test_a_column_of_a_frame_that_holds_no_ids(users):
    with pytest.raises(InputError, match="column 'user'"):
        read_interactions(pd.DataFrame({"user": users, "item": 1}))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
@pytest.mark.parametrize("n_jobs", [1, 3])
def test_blocks_and_threads_change_nothing(monkeypatch, encoding, n_jobs):
    monkeypatch.setattr(sources, "BLOCK_BYTES", 300)
    rng = np.random.default_rng(0)
    users = [*map(str, rng.integers(9, size=300)), *rng.choice(["é", "007", "a long name"], 200)]
    notes = rng.choice(["", "x", 'a,"b"', "1,2\n" * 30], 500, p=[0.5, 0.4, 0.05, 0.05])
    frame = pd.DataFrame({"user": users, "item": range(500), "rating": 1, "note": notes})
    text = frame.to_csv(index=False)
    data = read_interactions(io.BytesIO(text.encode(encoding)), time="row", n_jobs=n_jobs)
    assert contents(data) == contents(Interactions(users, range(500), [1] * 500, range(500)))
    with pytest.raises(InputError, match=f"line {text.count(chr(10)) + 1}, column 'rating'"):
        read_interactions(io.BytesIO((text + "a,1,x,\n").encode(encoding)), n_jobs=n_jobs)


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_n_jobs_limits_the_threads(monkeypatch, n_jobs):
    monkeypatch.setattr(sources, "BLOCK_BYTES", 20_000)
    counts, narrowed, before = set(), table.narrowed, threading.active_count()

    def counting(*arguments, **options):
        counts.add(threading.active_count() - before)
        return narrowed(*arguments, **options)

    monkeypatch.setattr(table, "narrowed", counting)
    read_interactions(io.BytesIO(b"user,item\n" + b"1,2\n" * 100_000), n_jobs=n_jobs)
    assert max(counts) == (0 if n_jobs == 1 else n_jobs)


@pytest.mark.skipif(sys.platform == "win32", reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize("content", [CSV, FRAME.to_parquet()], ids=["csv", "parquet"])
def test_a_child_forked_after_a_read_can_read(content):
    def read():
        assert contents(read_interactions(io.BytesIO(content))) == EXPECTED

    read()
    child = multiprocessing.get_context("fork").Process(target=read, daemon=True)
    child.start()
    child.join(20)
    assert child.exitcode == 0


@pytest.mark.parametrize("key_bits", [63, 12])
def test_rows_are_sorted_as_lexsort_does(monkeypatch, key_bits):
    monkeypatch.setattr(sorting, "STEP", 64)
    monkeypatch.setattr(sorting, "KEY_BITS", key_bits)
    columns = np.random.default_rng(0).integers([[30], [20], [2], [3], [2]], size=(5, 2000))
    data = Interactions(*columns, n_jobs=2)
    order = np.lexsort(columns[::-1])
    assert np.array_equal(data.columns["row_numbers"], order)
    found = data.users, data.items, data.ratings, data.times, data.counts
    assert np.array_equal(found, columns[:, order])


def test_many_text_ids_of_every_length():
    rng = np.random.default_rng(0)
    distinct = ["".join(rng.choice(list("abé"), size)) for size in rng.integers(1, 30, 12_000)]
    users = rng.choice(distinct, 70_000).tolist()
    data = read_interactions(pa.table({"user": users, "item": range(70_000)}))
    assert data.user_ids.tolist() == sorted(set(users))
    assert data.users[np.argsort(data.items)].tolist() == users


def test_a_folder_for_a_command_is_a_table_unless_it_is_a_data_set(lcsrec_command, tmp_path):
    (tmp_path / "events.zip").write_bytes(zipped({"ratings.csv": CSV + b"NA,d,1,7\n"}))
    said = lcsrec_command("neighbors events.zip --skip-missing -o n.csv").stderr
    assert "encoding: utf-8; rows with a missing value skipped: 1" in said
    (tmp_path / "ml.zip").write_bytes(zipped({"ml/u.data": "1\t2\t3\t881250949\n"}))
    assert "a public data set" in lcsrec_command("neighbors ml.zip -o n.csv").stderr


def test_an_update_reads_lists_as_the_store_did(lcsrec_command, tmp_path):
    (tmp_path / "lists.txt").write_text("1,5,6,7\n2,7,5\n")
    (tmp_path / "tags.csv").write_text('item,tags\n5,"a, b"\n6,c\n7,d\n')
    line = "neighbors lists.txt --items-joined-by , --order time --features tags.csv -o store"
    assert "(--joined-by)" in lcsrec_command(line, status=2).stderr
    lcsrec_command(f"{line} --joined-by , --normalization sim1")
    (tmp_path / "lists.txt").write_text("1,5,6,7\n2,7,5\n3,5,7,6\n")
    lcsrec_command("update store lists.txt --features tags.csv")
    assert list(lcsrec.Neighbors.load("store")[3]) == [(1, 3), (2, 2)]


@pytest.mark.parametrize(
    ("save", "plain"), [(pd.DataFrame.to_parquet, None), (pd.DataFrame.to_feather, "uncompressed")]
)
def test_damaged_text_in_a_typed_file_is_refused(tmp_path, save, plain):
    file = tmp_path / "log"
    save(pd.DataFrame({"user": ["ann", "bob"], "item": [1, 2]}), file, compression=plain)
    file.write_bytes(file.read_bytes().replace(b"bob", b"b\xc2b"))
    with pytest.raises(InputError, match=r"log: .*UTF8"):
        read_interactions(file)
