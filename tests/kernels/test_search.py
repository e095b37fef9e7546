"""The index, thresholds and distances, against a full matrix from RapidFuzz."""

import pickle
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import oracles
import pandas as pd
import pytest
from rapidfuzz import process
from rapidfuzz.distance import Indel, LCSseq
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import squareform
from sklearn.cluster import DBSCAN
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

import lcsrec
from lcsrec import LCSSimilarity, SequenceIndex, lcs_distances, lcs_matrix, lcs_neighbors
from lcsrec.sklearn import LCSTransformer


def families(sizes, seed=0):
    """Misspellings of one word for each size, and the family of each."""
    rng, words, family_of = np.random.default_rng(seed), [], []
    for family, size in enumerate(sizes):
        parent = rng.choice(list("abcdefghijklmnop"), rng.integers(12, 80))
        for _ in range(size):
            words.append("".join(parent[rng.random(len(parent)) > 0.08]))
            family_of.append(family)
    return words, np.array(family_of)


WORDS, FAMILIES = families([300, 40, 33, 32, *[3] * 40])
LENGTHS = process.cdist(WORDS, WORDS, scorer=LCSseq.similarity, dtype=np.int64)
SIZES = LENGTHS.diagonal()
DISTANCES = 1 - 2 * LENGTHS / (SIZES[:, None] + SIZES)


def scores_of(form):
    return np.vectorize(oracles.score)(LENGTHS, SIZES[:, None], SIZES, form)


@pytest.mark.parametrize("form", oracles.NORMALIZATIONS)
def test_all_pairs_at_just_above_and_just_below_a_threshold(form):
    scores = scores_of(form)
    np.testing.assert_array_equal(lcs_matrix(WORDS, normalization=form), scores)
    attained = np.quantile(scores[:300, :300], 0.4, method="lower")
    thresholds = [attained, np.nextafter(attained, 0), np.nextafter(attained, 99)]
    for least in [*thresholds, 0] if form == "sim2" else thresholds:
        expected = scores * (scores >= least)
        for kernel in oracles.KERNELS[::2] if least != attained else ["count", "short"]:
            index = SequenceIndex(WORDS, kernel=kernel)
            found = index.search(WORDS[::3], threshold=least, normalization=form)
            np.testing.assert_array_equal(found.to_scipy().toarray(), expected[::3])
        np.fill_diagonal(expected, 0)
        found = lcs_neighbors(WORDS, threshold=least, normalization=form)
        np.testing.assert_array_equal(found.to_scipy().toarray(), expected)
        best = lcs_neighbors(WORDS, 50, threshold=least, normalization=form)
        for row in range(0, len(WORDS), 29):
            assert list(found[row]) == oracles.top(dict(enumerate(expected[row])), len(WORDS))
            assert list(best[row]) == list(found[row])[:50]


def test_memory_follows_the_pairs_that_are_found():
    words, _ = families([500, *[1] * 8000])
    tracemalloc.start()
    found = lcs_neighbors(words, threshold=0.75, normalization="sim3")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert found.sizes[:500].mean() > 400
    assert peak < len(words) ** 2


def test_a_threshold_between_users(synthetic):
    data, similarity = synthetic.interactions, LCSSimilarity(delta=1, order="time")
    scores = similarity.matrix(data)
    np.fill_diagonal(scores, 0)
    found = similarity.neighbors(data, threshold=0.003)
    assert found.sizes.max() > 100
    np.testing.assert_array_equal(found.to_scipy().toarray(), scores * (scores >= 0.003))
    assert similarity.neighbors(data, threshold=0.003, users=[9])[9] == found[9]


@pytest.mark.parametrize("make", [dict, pd.Series])
def test_results_carry_labels_and_ties_go_by_label(make):
    index = SequenceIndex(make({"z": "abc", "m": "xyz", "a": "abd"}))
    found = index.search(make({20: "ab", 10: "yz"}), normalization="sim1")
    assert {label: list(found[label]) for label in found} == {
        10: [("m", 2)],
        20: [("a", 2), ("z", 2)],
    }
    assert index.neighbors()["z"].ids.tolist() == ["a"]


@pytest.mark.parametrize(
    ("seqs", "delta"),
    [
        ({"b": "añb", "a": "ñЖ", "c": ""}, 0),
        ([["a", (1, ("b",)), 2**70], [np.int8(3), "a", 2**70]], 0),
        ([[0.1, 4.2], [4.3, 0.25]], 0.1),
        ([[10, 20], [11, 30]], 1),
        ([], 0),
    ],
)
def test_a_saved_or_pickled_index_gives_the_same(tmp_path, seqs, delta):
    index = SequenceIndex(seqs, delta)
    index.save(tmp_path / "index")
    for twin in SequenceIndex.load(tmp_path / "index"), pickle.loads(pickle.dumps(index)):
        assert twin.neighbors() == index.neighbors()
        assert twin.search(seqs) == index.search(seqs)
    assert index.neighbors().sizes.sum() == (2 if seqs else 0)
    assert lcsrec.precompute.describe(tmp_path / "index", verify=True)["kind"] == "sequences"


def test_what_cannot_be_saved_or_loaded(tmp_path):
    with pytest.raises(TypeError, match="the token b'a' cannot be saved"):
        SequenceIndex([[b"a"]]).save(tmp_path / "index")
    assert not list(tmp_path.iterdir())
    lcs_neighbors(["a"]).save(tmp_path / "lists")
    with pytest.raises(lcsrec.StoreError, match="holds no index"):
        SequenceIndex.load(tmp_path / "lists")


def test_one_index_serves_several_threads():
    index, scores = SequenceIndex(WORDS), scores_of("sim2")
    with ThreadPoolExecutor(4) as threads:
        found = list(threads.map(lambda word: list(index.search([word], 10)[0]), WORDS))
    assert found == [oracles.top(dict(enumerate(row)), 10) for row in scores]


def test_linkage_gives_what_the_full_matrix_gives():
    distances = lcs_distances(WORDS)
    np.testing.assert_array_equal(distances, squareform(DISTANCES))
    assert distances[0] == pytest.approx(Indel.normalized_distance(*WORDS[:2]))
    clusters = fcluster(linkage(distances, "average"), 0.35, "distance")
    assert len(set(zip(clusters, FAMILIES, strict=True))) == len(set(clusters)) == 44
    assert lcs_distances(["ab", "b"], "sim1").tolist() == [0.5]
    assert lcs_distances([]).shape == lcs_distances(["a"]).shape == (0,)


def test_dbscan_gives_what_the_full_matrix_gives():
    radius = np.quantile(DISTANCES[:300, :300], 0.7, method="lower")
    dbscan = DBSCAN(radius, min_samples=150, metric="precomputed")
    clusters = make_pipeline(LCSTransformer(radius=radius), dbscan).fit_predict(WORDS)
    np.testing.assert_array_equal(clusters, dbscan.fit_predict(DISTANCES))
    assert set(clusters) == {-1, 0}


@pytest.mark.parametrize("n_neighbors", [3, None])
def test_a_knn_classifier_gives_what_the_full_matrix_gives(n_neighbors):
    words = pd.Series(WORDS, index=np.arange(len(WORDS))[::-1])
    knn = KNeighborsClassifier(3, weights="distance", metric="precomputed")
    pipeline = make_pipeline(LCSTransformer(n_neighbors), knn).fit(words[::2], FAMILIES[::2])
    predicted = pipeline.predict(words[1::2])
    expected = knn.fit(DISTANCES[::2, ::2], FAMILIES[::2]).predict(DISTANCES[1::2, ::2])
    np.testing.assert_array_equal(predicted, expected)
    assert (predicted == FAMILIES[1::2]).all()


@pytest.mark.parametrize("settings", [{}, {"n_neighbors": 3}, {"radius": 0.9, "delta": 0.5}])
def test_the_transformer_passes_its_checks(settings):
    results = check_estimator(LCSTransformer(**settings), on_skip=None)
    assert sum(result["status"] == "passed" for result in results) > 35
