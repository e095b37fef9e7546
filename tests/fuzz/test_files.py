"""Mutated stores give the right answer or a clear error; mutated tables never give a crash."""

import contextlib
import gzip
import io
import shutil
import zipfile

import numpy as np
import pandas as pd

import lcsrec
from lcsrec import LCSSimilarity, Neighbors, StoreError, UserKNN, UserRidge, precompute

PIECES = [
    b"",
    b"\n",
    b"\r",
    b",",
    b";",
    b"::",
    b'"',
    b"'",
    b"\0",
    b"\xff\xfe",
    b"-",
    b"1e999",
    b"nan",
    b" ",
    b"9" * 30,
    b"{",
    b"|",
]


def mutated(rng, content):
    for _ in range(rng.integers(1, 4)):
        start = rng.integers(len(content) + 1)
        piece = (
            PIECES[rng.integers(len(PIECES))]
            if rng.random() < 0.6
            else rng.bytes(rng.integers(1, 5))
        )
        removed = [0, len(piece), len(piece), rng.integers(20), len(content)][rng.integers(5)]
        content = content[:start] + piece + content[start + removed :]
    return content


def test_stores(fuzz, tmp_path):
    data, genres, _ = lcsrec.synthetic_data(12, 20, 80)
    data = lcsrec.Interactions(
        [f"u{user}" for user in data.users], data.items, data.ratings, data.times
    )
    similarity, store = LCSSimilarity(genres, 1, "time"), tmp_path / "store"
    precompute.Job(similarity, 3, histories=True).run(data, tmp_path / "knn")
    precompute.Job(similarity, full=True).run(data, tmp_path / "full")
    UserRidge(similarity, 1).fit(data).save(tmp_path / "ridge")

    def served(kind):
        model = kind.load(store)
        return (
            model.recommend_all(),
            model.recommend_for(data.history("u1")),
            str(model.explain("u2", 5)),
        )

    def updated():
        precompute.update(store, data.take(data.users != "u3"))
        return Neighbors.load(store)

    uses = [
        ("knn", lambda: served(UserKNN)),
        ("knn", updated),
        ("ridge", lambda: served(UserRidge)),
        ("full", lambda: precompute.LengthMatrix.load(store).neighbors(3)),
    ]

    def restore(name):
        shutil.rmtree(store, ignore_errors=True)
        return sorted(file for file in shutil.copytree(tmp_path / name, store).rglob("*.*"))

    answers = [restore(name) and use() for name, use in uses]

    def case(rng):
        name, use = uses[choice := rng.integers(len(uses))]
        files = restore(name)
        file = files[min(len(files) - 1, rng.integers(len(files) + 5))]  # the manifest is last
        file.write_bytes(mutated(rng, file.read_bytes()))
        with contextlib.suppress(StoreError):
            assert use() == answers[choice]

    fuzz(case, 300)


def test_tables(fuzz, tmp_path):
    frame = pd.DataFrame(
        {"user": [1, 1, 2, 3], "item": ["a", "b, c", "a", "d"], "rating": [4, 3.5, 5, 1]}
    )
    dated = frame.assign(time=pd.to_datetime([1e9, 1.1e9, 1.2e9, 1.3e9], unit="s"))
    lcsrec.lcs_neighbors([[1, 2], [2], [1]]).save(tmp_path / "n.npz")
    with zipfile.ZipFile(archive := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as zipped:
        zipped.writestr("ml/u.data", "1\t2\t3\t881250949\n" * 3)
    interactions = lcsrec.read_interactions
    samples = [
        (interactions, dated.to_csv(index=False).encode()),
        (
            interactions,
            dated.to_csv(sep=";", decimal=",", date_format="%d.%m.%Y", index=False).encode(
                "utf-16"
            ),
        ),
        (interactions, gzip.compress(frame.to_csv(sep="\t").encode())),
        (interactions, dated.to_json(orient="records", lines=True, date_format="iso").encode()),
        (interactions, dated.to_parquet()),
        (interactions, b"1::007::9::1381945744\n2::008::10::1382400295\n"),
        (lcsrec.read_features, b'movieId,title,genres\n1,"Up, The",Drama|War\n2,Heat,\n'),
        (lcsrec.read_titles, b"1::Up::Drama|War\n2::Heat::War\n"),
        (Neighbors.load, b"user,neighbor,rank,similarity\n1,2,1,0.5\n2,1,1,0.5\n"),
        (Neighbors.load, (tmp_path / "n.npz").read_bytes()),
        (lcsrec.datasets.load, archive.getvalue()),
        (
            lcsrec.load_settings,
            b'{"format": "lcsrec-settings", "version": 1, "model": {"type": "UserKNN", "k": 5}}',
        ),
    ]

    def case(rng):
        read, content = samples[rng.integers(len(samples))]
        file = tmp_path / ("sample.npz" if content.startswith(b"PK") else "sample.txt")
        file.write_bytes(mutated(rng, content))
        refusal = ""
        try:
            result = read(file)
        except (ValueError, FileNotFoundError) as error:
            refusal = str(error)
        if refusal:
            assert "sample" in refusal or "u.data" in refusal
        elif read is interactions:
            assert np.isfinite(result.weights.values).all()
            assert len(result) > 0

    fuzz(case, 80)
