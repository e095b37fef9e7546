import csv

import pandas as pd
import pytest

from lcsrec import Interactions, LCSSimilarity, Neighbors
from lcsrec._tables import writers
from lcsrec.ranking import files

HARD_IDS = {
    "integers": [-5, 0, 2**62],
    "unsigned": [1, 2**63, 2**64 - 1],
    "padded": ["007", "7", "7.0"],
    "formulas": ["=1+1", "'=1+1", "@cmd", "-x", "+1", "\tx", " =2", "'plain"],
    "awkward": ["a,b", 'say "hi"', "two\nlines", "é😀", " padded ", "NULL", "a\tb", "');--"],
    "like other things": [
        "# note",
        "%",
        "NA",
        "Иван",
        "a\r\nb",
        "a|b",
        'x\\"y',
        "user",
        "2024-01-31",
    ],
}


def neighbors_of(users):
    return LCSSimilarity().neighbors(
        Interactions(users * 2, [0] * len(users) + list(range(len(users))))
    )


@pytest.mark.parametrize("suffix", [".csv", ".tsv", ".parquet"])
@pytest.mark.parametrize("kind", HARD_IDS)
def test_tables_read_back_the_same(tmp_path, suffix, kind):
    neighbors = neighbors_of(HARD_IDS[kind])
    neighbors.save(tmp_path / f"n{suffix}")
    assert dict(Neighbors.load(tmp_path / f"n{suffix}")) == dict(neighbors)


def test_no_cell_starts_a_formula(tmp_path):
    neighbors_of(HARD_IDS["formulas"]).save(tmp_path / "n.csv")
    with (tmp_path / "n.csv").open(newline="") as file:
        cells = {cell for row in csv.reader(file) for cell in row}
    assert "'=1+1" in cells
    assert not any(cell.strip(" ")[0] in "=+-@\t" for cell in cells)


@pytest.mark.parametrize("suffix", [".csv", ".parquet"])
def test_pandas_reads_what_was_written_in_chunks(tmp_path, synthetic, suffix, monkeypatch):
    monkeypatch.setattr(files, "CHUNK_ENTRIES", 400)
    neighbors = LCSSimilarity().neighbors(synthetic.interactions, 5)
    neighbors.save(path := tmp_path / f"it's [odd]*{suffix}")
    frame = (
        pd.read_parquet(path)
        if suffix == ".parquet"
        else pd.read_csv(path, converters={"similarity": float})
    )
    assert list(frame.columns) == ["user", "neighbor", "rank", "similarity"]
    expected = [
        (user, other, rank, score)
        for user, ranking in neighbors.items()
        for rank, (other, score) in enumerate(ranking, 1)
    ]
    assert list(frame.itertuples(index=False, name=None)) == expected
    assert list(neighbors.to_frame().itertuples(index=False, name=None)) == expected
    assert [entry.name for entry in tmp_path.iterdir()] == [path.name]
    assert Neighbors.load(path) == neighbors


@pytest.mark.parametrize("suffix", [".csv", ".parquet"])
def test_long_ids_are_written_a_few_at_a_time(tmp_path, suffix, monkeypatch):
    monkeypatch.setattr(writers, "_TEXT_BYTES", 20_000)
    monkeypatch.setattr(writers, "_ROW_GROUP_BYTES", 20_000)
    sizes, cut = [], writers._pieces

    def pieces(*arguments):
        for piece in cut(*arguments):
            sizes.append(len(piece["user"]))
            yield piece

    monkeypatch.setattr(writers, "_pieces", pieces)
    neighbors = neighbors_of(["a" * 2000, *(f"u{n}" for n in range(60))])
    neighbors.save(tmp_path / f"n{suffix}", n_jobs=2)
    assert Neighbors.load(tmp_path / f"n{suffix}") == neighbors
    assert sizes[0] <= 10 < 50 < max(sizes)


def test_no_neighbours_at_all(tmp_path):
    LCSSimilarity().neighbors(Interactions(["a"], [1])).save(tmp_path / "n.csv")
    assert len(Neighbors.load(tmp_path / "n.csv")) == 0


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("1,2,1,0.5\n1,2,2,0.4", "line 3, column 'neighbor': '2' is listed twice"),
        ("1,1,1,0.5", "own neighbour"),
        ("1,2,1,-1", "not above 0"),
        ("1,2,1,x", "'x' is not a similarity"),
        ("1,,1,1", "missing"),
    ],
)
def test_a_broken_table(tmp_path, rows, message):
    (tmp_path / "n.csv").write_text(f"user,neighbor,rank,similarity\n{rows}\n")
    with pytest.raises(ValueError, match=message):
        Neighbors.load(tmp_path / "n.csv")
