import json
import os
import re
from pathlib import Path

import pandas as pd
import pytest

import lcsrec
from lcsrec import LCSSimilarity, Neighbors, UserKNN
from lcsrec.cli.models import NAMES


def test_a_nightly_job(lcsrec_command, synthetic):
    expected = lcsrec_command("recommend ratings.csv --delta 1 -k 9 --user 4").stdout
    for i in 1, 2:
        lcsrec_command(f"neighbors ratings.csv --delta 1 -k 9 --histories --shard {i}/2 -o part{i}")
    assert "missing: shard 2/2" in lcsrec_command("merge part1 -o store", 2).stderr
    lcsrec_command("merge part2 part1 -o store")
    assert re.search(
        r"users +300\n.*delta=1\.0.*verified", lcsrec_command("info store --verify").stdout, re.S
    )
    ratings = pd.read_csv("ratings.csv")
    os.remove("ratings.csv")
    assert lcsrec_command("recommend store --user 4").stdout == expected
    first, second = (line.split(",")[1] for line in expected.splitlines()[1:3])
    Path("seen.csv").write_text(f"user,item\n4,{first}\n")
    assert (
        lcsrec_command("recommend store --user 4 --seen seen.csv")
        .stdout.splitlines()[1]
        .startswith(f"4,{second},")
    )
    assert "cannot change the model" in lcsrec_command("recommend store --delta 0", 2).stderr

    ratings[ratings["user"] != 7].to_csv("today.csv", index=False)
    assert "of 299 users" in lcsrec_command("update store today.csv").stderr
    lcsrec_command("export store -o n.npz")
    assert Neighbors.load("n.npz") == LCSSimilarity(delta=1).neighbors(
        lcsrec.read_interactions("today.csv"), 9
    )


def test_a_full_matrix_and_a_dry_run(lcsrec_command, synthetic):
    guess = lcsrec_command("neighbors ratings.csv --full -o full --dry-run").stdout
    assert not [name for name in os.listdir() if name.startswith("full")]
    lcsrec_command("neighbors ratings.csv --full -o full")
    size = json.loads(lcsrec_command("info full --json").stdout)["bytes"]
    assert 1000 * float(re.search(r"disk +([\d.]+)kB", guess)[1]) == pytest.approx(size, rel=0.1)
    lcsrec_command("export full -k 3 --normalization sim4 --confidence 2 -o derived")
    similarity = LCSSimilarity(confidence=2, normalization="sim4")
    assert Neighbors.load("derived") == similarity.neighbors(synthetic.interactions, 3)


def test_evaluate(lcsrec_command, synthetic):
    line = "evaluate ratings.csv --folds 2 --delta 1 -k 20 --genres genres.csv"
    line += " -o table.csv --trec trec"
    printed = lcsrec_command(line).stdout
    model = UserKNN(LCSSimilarity(delta=1), 20)
    report = lcsrec.cross_validate(
        model, lcsrec.evaluation.k_fold(synthetic.interactions, 2), features=synthetic.genres
    )
    assert report.protocol in printed
    assert re.search(rf"\nndcg +{report['ndcg']:.4f} ", printed)
    assert pd.read_csv("table.csv", index_col="model").loc["lcs"].to_dict() == pytest.approx(
        dict(report)
    )
    assert len(os.listdir("trec")) == 3 * 2 + 2
    models = " ".join(f"--model {name}" for name in NAMES if name != "lda")
    printed = lcsrec_command(
        f"evaluate ratings.csv --split last --genres genres.csv --metric map {models}"
    ).stdout
    assert len(printed.splitlines()[4].split()) == len(NAMES)


def test_tuned_settings_serve_the_other_commands(lcsrec_command, synthetic):
    assert "cosine kNN" in lcsrec_command("tune ratings.csv --split last -o best.json").stdout
    model = lcsrec.load_settings("best.json").fit(synthetic.interactions)
    [(item, score)] = model.recommend(3, 1)
    lcsrec_command("fit ratings.csv --settings best.json -o model")
    for source in "model", "ratings.csv --settings best.json":
        assert f"\n3,{item},1," in lcsrec_command(f"recommend {source} --user 3").stdout
    Path("titles.csv").write_text(f"id;name\n{item:04};Jaws\n")
    printed = lcsrec_command("explain model --user 3 --titles titles.csv --plot pair.svg").stdout
    assert printed.startswith(f"Jaws scores {score:.4g} for user 3")
    assert "Common subsequence" in Path("pair.svg").read_text()
    assert (
        "best.json"
        in lcsrec_command("evaluate ratings.csv --split time --settings best.json").stdout
    )
    lcsrec_command("neighbors ratings.csv --settings best.json -o store")
    assert Neighbors.load("store").provenance.k == lcsrec.load_settings("best.json", "knn").k


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("neighbors ratings.csv -o s --shard 0/2", "I from 1"),
        ("neighbors ratings.csv -o s.csv --full", "need a store"),
        ("neighbors ratings.csv -o s --full -k 3", "takes no k"),
        ("recommend ratings.csv --model popularity -k 3", "-k does not apply to popularity"),
        ("recommend ratings.csv --model cosine --delta 1", "--delta does not apply"),
        ("recommend ratings.csv --settings ratings.csv", "ratings.csv: Expecting value"),
        ("explain ratings.csv --model random --user 1", "no neighbours to explain"),
        ("evaluate ratings.csv --model cbcf", "needs --features"),
        ("evaluate ratings.csv -o ratings.csv", "also an input"),
        ("info ratings.csv", "is not a store"),
        ("info absent", "absent: " if os.name == "nt" else "absent: No such file"),
        ("fit ratings.csv -o .", "something else is there"),
    ],
)
def test_mistakes(lcsrec_command, line, message):
    assert message in lcsrec_command(line, 2).stderr
