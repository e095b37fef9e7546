"""What people look at: tables in notebooks and papers, plots, and signs of progress."""

import io
import time
from xml.etree import ElementTree

import numpy as np
import pytest
from matplotlib.figure import Figure
from scipy.stats import wilcoxon

import lcsrec
from lcsrec import Interactions, ItemFeatures, LCSSimilarity, NextItem, UserKNN, baselines
from lcsrec._core import progress
from lcsrec.datasets import Dataset
from lcsrec.evaluation import Results, evaluate_next, hold_out, k_fold, leave_one_out, sweep

MARKUP = "<script>$x$ & </td>"
DATA = Interactions(
    ["u<b>"] * 2 + ["v"] * 3,
    ["a", MARKUP, "a", MARKUP, "c"],
    [5, 4, 5, 4, 3],
    times=[1, 2, 1, 2, 3],
)
KNN = UserKNN(LCSSimilarity(order="time")).fit(DATA)


def parsed(shown):
    page = ElementTree.fromstring(shown._repr_html_().replace("<br>", "<br/>"))
    assert {element.tag for element in page.iter()}.isdisjoint({"script", "b"})
    return page


def cells(shown):
    rows = parsed(shown).iter("tr")
    return [["".join(cell.itertext()).strip() for cell in row] for row in rows]


@pytest.mark.parametrize(
    "shown",
    [
        DATA,
        ItemFeatures(["a"], [MARKUP]),
        KNN.recommend_for(["a"]),
        KNN.recommend_all().show({"c": MARKUP}),
        KNN.explain("u<b>", "c"),
        KNN.similarity.align(DATA, "u<b>", "v"),
        Results([{"model": MARKUP, "ndcg": 0.5}]),
    ],
    ids=lambda shown: type(shown).__name__,
)
def test_users_text_stays_text(shown):
    assert any(MARKUP in cell for row in cells(shown) for cell in row)


def test_a_list_shows_its_titles_and_scores():
    expected = {"rank": "1", "id": "c", "title": "Casablanca", "score": "2"}
    header, row = cells(KNN.recommend("u<b>").show({"c": "Casablanca"}))
    assert dict(zip(header, row, strict=True)) == expected


def test_control_characters_do_not_reach_a_terminal():
    assert "\x1b" not in repr(Interactions([1], ["\x1b[2J"]).show())


def test_large_things_are_shown_briefly(synthetic):
    data, model = synthetic.interactions, UserKNN().fit(synthetic.interactions)
    titles = {item: f"Film {item}" for item in data.item_ids.tolist()}
    following = NextItem().fit(data.take(data.users <= 30))
    for thing in (
        data,
        synthetic.genres,
        Dataset(data, synthetic.genres, titles=titles),
        model.neighbors,
        model.recommend(1, n=300),
        model.recommend_all(),
        model.explain(1, model.recommend(1).ids[0]),
        following.explain(1, following.recommend(1).ids[0]),
        LCSSimilarity(synthetic.genres).align(data, 1, 2),
        lcsrec.evaluate(model, *hold_out(data)),
    ):
        assert len(repr(thing)) < 2000, type(thing)
        assert 1 < len(cells(thing)) <= 40, type(thing)


@pytest.fixture(scope="module")
def reports(synthetic):
    models = {"kNN": UserKNN(), "close": UserKNN(k=101), "random": baselines.Random()}
    split = hold_out(synthetic.interactions)
    return {name: lcsrec.evaluate(model, *split, cutoff=5) for name, model in models.items()}


def test_the_best_is_bold_and_significant_losses_are_marked(reports):
    best = max(reports.values(), key=lambda report: report["ndcg"])
    markdown = Results.of(reports).to_markdown(4, ["ndcg"])
    latex = Results.of(reports).to_latex(4, ["ndcg"])
    assert "recall" not in markdown + latex
    for report in reports.values():
        number = f"{report['ndcg']:.4f}"
        if report is best:
            assert f"**{number}**" in markdown
            assert f"\\textbf{{{number}}}" in latex
            continue
        pairs = [one.per_user("ndcg") for one in (best, report)]
        assert (f"{number}†" in markdown) == (wilcoxon(*pairs, nan_policy="omit").pvalue < 0.05)
    assert f"{reports['random']['ndcg']:.4f}†" in markdown


def test_wide_tables_go_on_below(reports):
    results = Results.of(reports)
    tables = [table for table in results.to_markdown().split("\n\n") if table.startswith("|")]
    headers = [table.splitlines()[0].replace("|", " ").split() for table in tables]
    assert len(tables) == results.to_latex().count("\\begin{tabular}") > 1
    assert all(header[0] == "model" for header in headers)
    shown = [name.replace("\\", "") for header in headers for name in header[1:]]
    assert shown == results.columns[1:]


def test_plots_draw_into_given_axes_and_need_no_colour(synthetic):
    results = sweep(hold_out(synthetic.interactions), k=[5, 20], delta=[0, 1, 2], cutoff=7)
    figure = Figure()
    left, middle, right = figure.subplots(1, 3)
    assert results.plot_k(ax=left) is results.plot_coverage(ax=middle) is figure
    assert KNN.similarity.align(DATA, "u<b>", "v").plot(ax=right) is figure
    assert left.get_ylabel() == middle.get_ylabel() == "ndcg@7"
    assert len({(line.get_marker(), line.get_linestyle()) for line in left.lines}) == 3
    drawn = np.sort([line.get_ydata() for line in left.lines], axis=None)
    assert drawn.tolist() == sorted(results["ndcg"])
    figure.savefig(io.BytesIO())
    assert results.plot_k()._repr_png_().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    "call",
    [
        lambda data, **asked: lcsrec.UserRidge().fit(data, **asked),
        lambda data, **asked: lcsrec.cross_validate(UserKNN(), k_fold(data, 2), **asked),
        lambda data, **asked: evaluate_next(baselines.VSTAN(), leave_one_out(data), **asked),
        lambda data, **asked: sweep(hold_out(data), k=[5], **asked),
    ],
    ids=["ridge", "cross_validate", "evaluate_next", "sweep"],
)
def test_progress_is_shown_only_on_request(synthetic, capsys, call):
    call(synthetic.interactions)
    assert capsys.readouterr() == ("", "")
    call(synthetic.interactions, progress=True)
    printed = capsys.readouterr()
    assert printed.err
    assert not printed.out


def test_a_slow_model_shows_its_time(capsys, monkeypatch):
    class Slow:
        def fit(self, data):
            time.sleep(0.8)

        def recommend(self, user, n):
            return ["c"]

    monkeypatch.setattr(progress, "_TICK", 0.05)
    lcsrec.evaluate(Slow(), DATA, Interactions(["u<b>"], ["c"], [5]), progress=True)
    assert "evaluating Slow: 00:0" in capsys.readouterr().err
