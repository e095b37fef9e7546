import io

import pandas as pd
import pytest

import lcsrec
from lcsrec import Interactions, LCSSimilarity, UserKNN, baselines, evaluate
from lcsrec.evaluation import Results, Split, hold_out, k_fold, sweep, sweeps
from lcsrec.lcs.run import KernelRun


@pytest.mark.parametrize(
    ("shared", "fill", "averaging"), [(True, None, "papers"), (False, "popular", "all")]
)
def test_every_cell_equals_a_separate_run(synthetic, monkeypatch, shared, fill, averaging):
    splits = k_fold(synthetic.interactions, 2)
    symbols = {"items": "item", "genres": synthetic.genres}
    options = {
        "features": synthetic.genres,
        "metrics": ["ndcg", "gini", "eild"],
        "averaging": averaging,
    }
    passes, solve = [], KernelRun.fill
    with monkeypatch.context() as patch:
        patch.setattr(sweeps, "_MOST_SHARED_CELLS", 10**9 * shared)
        patch.setattr(KernelRun, "fill", lambda *arguments: passes.append(1) or solve(*arguments))
        results = sweep(
            splits,
            [20, 3],
            q=[1, 2],
            symbols=symbols,
            delta=[1],
            confidence=[0, 3],
            normalization=["sim1", "sim4"],
            others={"cosine": baselines.Cosine()},
            fill=fill,
            **options,
        )
    assert len(passes) == (4 if shared else 16)
    assert len(results) == 2 * (8 + 1) * 4 == 2 * len(results.mean())
    for row in results:
        similarity = baselines.Cosine()
        if row["similarity"] == "LCS":
            similarity = LCSSimilarity(
                symbols[row["symbols"]],
                1,
                confidence=row["confidence"],
                normalization=row["normalization"],
            )
        report = evaluate(
            UserKNN(similarity, row["k"], q=row["q"], fill=fill),
            *splits[row["split"] - 1],
            **options,
        )
        assert {name: row[name] for name in report} == dict(report)
    assert len(results.where(symbols="items", confidence=0, q=1).plot_k().axes[0].lines) == 2
    assert len(results.plot_coverage(by="confidence").axes[0].lines) == 3


def test_bad_sweeps(synthetic):
    with pytest.raises(ValueError, match="a setting to sweep must be one of"):
        sweep(synthetic.interactions, tau=[1])
    with pytest.raises(TypeError, match="need names"):
        sweep(synthetic.interactions, symbols=[synthetic.genres])


def test_names_stay_text_in_every_format(tmp_path):
    results = Results([{"model": "=1+1|<b>\n\\x_%", "k": -5, "ndcg": 0.25}])
    assert pd.read_csv(io.StringIO(results.to_csv())).values.tolist() == [
        ["'=1+1|<b>\n\\x_%", -5, 0.25]
    ]
    assert results.to_markdown(2).splitlines()[2] == r"| =1+1\|\<b\> \\x\_% |  -5 |   0.25 |"
    assert r"=1+1$|$$<$b$>$ \textbackslash{}x\_\% &  -5 &   0.25 \\" in results.to_latex(2)
    results.save(tmp_path / "table.tex")
    assert (tmp_path / "table.tex").read_text() == results.to_latex() + "\n"
    assert results.to_frame("polars")["ndcg"].to_list() == [0.25]


def test_tuning_never_sees_the_test_set(tmp_path):
    data, genres, _ = lcsrec.synthetic_data(150, 200, 4000)
    train, test = hold_out(Interactions(data.users, data.items, data.ratings))
    tuning = lcsrec.tune(Split(train, test), genres)
    other = lcsrec.tune(Split(train, test.take(test.users < 50)), genres)
    assert str(other.model) == str(tuning.model)
    assert other.validation == tuning.validation
    assert tuning.test["winner"]["ndcg"] > tuning.test["popularity"]["ndcg"]
    tuning.save(tmp_path / "settings.json")
    assert (
        evaluate(lcsrec.load_settings(tmp_path / "settings.json"), train, test)["ndcg"]
        == tuning.test["winner"]["ndcg"]
    )


@pytest.mark.parametrize("split", ["time", "last"])
def test_tuning_an_event_log(split):
    rated = lcsrec.synthetic_data(100, 150, 2500).interactions
    tuning = lcsrec.tune(Interactions(rated.users, rated.items, times=rated.times), split=split)
    assert tuning.validation["winner"] > tuning.validation["popularity"]
