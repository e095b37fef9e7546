import io
import os
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from lcsrec import LCSSimilarity, Neighbors, UserKNN


def test_neighbors_then_recommend(lcsrec_command, synthetic):
    first = lcsrec_command("neighbors ratings.csv --delta 1 --order time -k 150 -o n.csv")
    assert first.stdout == ""
    assert "user=user item=item rating=rating time=time; unused: note" in first.stderr
    model = UserKNN(LCSSimilarity(delta=1, order="time"), 150).fit(synthetic.interactions)
    printed = lcsrec_command("recommend ratings.csv --neighbors n.csv --user 1 -n 10").stdout
    table = pd.read_csv(io.StringIO(printed))
    assert list(table.columns) == ["user", "item", "rank", "score", "filled"]
    assert list(zip(table.item, table.score, strict=True)) == list(model.recommend(1))
    assert (
        lcsrec_command("recommend ratings.csv --delta 1 --order time -k 150 --user 1").stdout
        == printed
    )


def test_every_similarity_option_from_standard_input(lcsrec_command, synthetic):
    lcsrec_command(
        "neighbors - --features genres.csv --feature-column genres --delta 0.5 --preference mean "
        "--confidence 2 --normalization sim3 --kernel two-row --jobs 2 -k 5 -o n.parquet",
        stdin=Path("ratings.csv").read_bytes(),
    )
    expected = LCSSimilarity(synthetic.genres, 0.5, "item", "mean", 2, "sim3").neighbors(
        synthetic.interactions, 5
    )
    assert Neighbors.load("n.parquet").to_frame().equals(expected.to_frame())


def test_lists_for_all_users_with_filters(lcsrec_command):
    lcsrec_command("recommend ratings.csv --allow 1 --allow 2 --deny 2 --deny x -o lists.tsv")
    table = pd.read_csv("lists.tsv", sep="\t")
    assert set(table.item) == {1}
    assert len(table) > 100


def test_demo(lcsrec_command):
    assert "Recommended for user 1" in lcsrec_command("demo --users 200").stdout


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("neighbors nothing.csv -o n.csv", "nothing.csv: No such file"),
        ("neighbors ratings.csv -o ./ratings.csv", "also an input"),
        ("neighbors ratings.csv -o nowhere/n.csv", "does not exist"),
        ("neighbors ratings.csv -o n.csv --delta -1", "delta must be at least 0"),
        ("neighbors ratings.csv -o n.csv --preference high", "a number or 'mean'"),
        ("neighbors ratings.csv -o n.csv --order time --time-column none", "needs times"),
        ("neighbors ratings.csv -o n.csv --user-column who", "there is no column 'who'"),
        ("recommend ratings.csv --user 9999", "unknown user 9999"),
        ("recommend ratings.csv --neighbors ratings.csv", "no column 'neighbor'"),
        ("recommend ratings.csv --neighbors n.csv --delta 1", "--delta cannot change"),
    ],
)
def test_mistakes_exit_2_with_one_message(lcsrec_command, line, message):
    assert message in lcsrec_command(line, status=2).stderr.splitlines()[-1]
    assert sorted(os.listdir()) == ["genres.csv", "ratings.csv"]


def test_a_terminal_gets_a_progress_bar():
    termios = pytest.importorskip("termios")
    screen, terminal = os.openpty()
    termios.tcsetwinsize(terminal, (24, 80))
    command = [sys.executable, "-m", "lcsrec", "demo", "--users", "200"]
    subprocess.run(command, stderr=terminal, stdout=subprocess.DEVNULL, check=True)
    os.write(terminal, b"end")
    assert b"%|" in os.read(screen, 10_000)


def test_a_fault_of_ours_keeps_its_traceback(lcsrec_command, monkeypatch):
    monkeypatch.setattr(LCSSimilarity, "sequences", lambda *arguments: int("a slip"))
    with pytest.raises(ValueError, match="a slip"):
        lcsrec_command("neighbors ratings.csv -o n.csv")


def test_lists_written_into_the_folder_of_the_data_are_not_read_as_data(lcsrec_command):
    Path("logs").mkdir()
    Path("logs/day.csv").write_text("user,item\n1,a\n2,a\n2,b\n")
    lcsrec_command("recommend logs -o logs/lists.csv")
    assert "lists.csv: lcsrec wrote this result" in lcsrec_command("recommend logs", 2).stderr
