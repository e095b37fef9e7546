"""Mutated stores give the right answer or a clear error; mutated tables lose no row unreported."""

import contextlib
import gzip
import io
import itertools
import shutil
import zipfile

import numpy as np
import pandas as pd

import lcsrec
from lcsrec import LCSSimilarity, Neighbors, StoreError, UserKNN, UserRidge, precompute
from lcsrec._core.errors import InputError
from lcsrec._tables import sources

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

    copies = itertools.count()

    def restore(name):
        nonlocal store
        shutil.rmtree(store, ignore_errors=True)  # Windows keeps what an answer still maps
        store = tmp_path / f"store{next(copies)}"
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
        except (InputError, FileNotFoundError) as error:
            refusal = str(error)
        if refusal:
            assert "sample" in refusal or "u.data" in refusal
        elif read is interactions:
            assert np.isfinite(result.weights.values).all()
            assert len(result) > 0

    fuzz(case, 400)


def test_no_row_goes_missing(fuzz, monkeypatch):
    """Whatever happens to a few lines, each of the others is read, or the file is refused."""

    def case(rng):
        monkeypatch.setattr(sources, "BLOCK_BYTES", rng.choice([200, 1 << 20]))
        sep = rng.choice([",", ";", "\t", " ", "::"])
        user = rng.choice(["{}", "u{}", '"u{}"'])
        rows = [(user.format(n % 7), str(1000 + n), str(1 + n % 5)) for n in range(60)]
        header = [("user", "item", "rating")]
        lines = [sep.join(row).encode() for row in header * rng.integers(2) + rows]
        intact = set(range(1000, 1060))
        for place in rng.choice([0, 1, 2, 30, len(lines) - 1], rng.integers(1, 3), replace=False):
            if rng.random() < 0.2:
                lines[place] += b"\n" + sep.join(header[0]).encode()
            else:
                lines[place] = mutated(rng, lines[place])
                intact.discard(1060 + place - len(lines))
        content = b"\n".join(lines)
        if content.count(b'"') > 1 and '"' not in user:
            return  # two new quotes may rightly make one cell of all that lies between them
        try:
            data = lcsrec.read_interactions(io.BytesIO(content))
        except InputError:
            return
        if len(lines) == len(rows) or lines[0].startswith(f"user{sep}item".encode()):
            # Any other header may rightly give the name "item" to another column.
            assert {str(item) for item in intact} <= {str(item) for item in data.items}
        blank = bytes(code for code in range(128) if chr(code).isspace()) + b',;:"'
        filled = [line for line in lines if line.strip(blank)]
        assert len(data) + sum(data.source.skipped.values()) >= len(filled) - 1

    fuzz(case, 500)
