"""The figures that Sánchez and Bellogín published, at cutoff 5, and the models behind them."""

from lcsrec import ItemFeatures, ItemKNN, LCSSimilarity, Recommender, UserKNN, baselines
from lcsrec.baselines import JMSD, Cosine, VectorJaccard

METRICS = (
    "ndcg",
    "precision",
    "recall",
    "map",
    "epc",
    "epd",
    "aggregate_diversity",
    "alpha_ndcg",
    "eild",
    "gini",
)
GRID = {
    "delta": [0, 1],
    "preference": [None, 3, 4, "mean"],
    "confidence": [0, 30, 50, 70],
    "normalization": ["sim1", "sim2", "sim3", "sim4", "sim5"],
    "k": [5, *range(10, 101, 10)],
}
BEST = "f_dr δ=1 sim2 τ=30 γ=mean"

# Tables 4 and 5 of the 2019 paper, in the order of METRICS.
_MOVIELENS = {
    "Random": ".000 .000 .000 .000 .972 .756 .6347 .001 .745 .478",
    "Popularity": ".160 .105 .112 .069 .444 .741 .0048 .123 .700 .002",
    "Item kNN, cosine": ".179 .119 .126 .077 .508 .710 .0299 .145 .672 .004",
    "User kNN, cosine": ".235 .153 .161 .107 .490 .722 .0146 .177 .678 .004",
    "User kNN, Jaccard": ".233 .152 .161 .106 .484 .723 .0135 .176 .682 .003",
    "User kNN, JMSD": ".222 .145 .154 .101 .482 .724 .0139 .169 .685 .003",
    "LDA": ".216 .142 .150 .097 .548 .713 .0480 .165 .650 .010",
    "PLSA": ".184 .124 .128 .079 .570 .713 .0572 .140 .644 .012",
    "PureCB, directors": ".010 .007 .010 .005 .853 .739 .1009 .028 .657 .020",
    "CBCF, directors, TF-IDF": ".237 .155 .162 .108 .505 .722 .0167 .179 .666 .004",
    "f_ir δ=0 sim1": ".196 .130 .135 .086 .495 .736 .0106 .146 .693 .003",
    "f_dr δ=0 sim1": ".192 .128 .130 .083 .501 .737 .0105 .142 .697 .003",
    "f_ir δ=0 sim1 γ=mean": ".200 .133 .136 .087 .493 .735 .0109 .149 .697 .003",
    "f_ir δ=0 sim1 τ=50": ".218 .176 .106 .069 .237 .300 .0399 .066 .284 .010",
    "f_ir δ=0 sim2": ".225 .146 .154 .102 .476 .730 .0119 .170 .691 .003",
    "f_dr δ=1 sim2": ".232 .152 .159 .105 .484 .724 .0132 .175 .683 .003",
    BEST: ".246 .179 .152 .101 .406 .571 .0276 .150 .538 .005",
}


def movielens(directors: ItemFeatures) -> dict[str, tuple[Recommender, list[float]]]:
    models = [
        baselines.Random(),
        baselines.Popularity(),
        ItemKNN(Cosine(), 5),
        UserKNN(Cosine(), 90),
        UserKNN(VectorJaccard()),
        UserKNN(JMSD()),
        baselines.LDA(),
        baselines.PLSA(),
        baselines.PureCB(directors),
        baselines.CBCF(directors, weighting="tfidf"),
        UserKNN(LCSSimilarity(delta=0, normalization="sim1")),
        UserKNN(LCSSimilarity(directors, 0, normalization="sim1")),
        UserKNN(LCSSimilarity(delta=0, preference="mean", normalization="sim1")),
        UserKNN(LCSSimilarity(delta=0, confidence=50, normalization="sim1")),
        UserKNN(LCSSimilarity(delta=0)),
        UserKNN(LCSSimilarity(directors, 1)),
        UserKNN(LCSSimilarity(directors, 1, preference="mean", confidence=30)),
    ]
    return {
        name: (model.set_params(fill=None), list(map(float, row.split())))
        for (name, row), model in zip(_MOVIELENS.items(), models, strict=True)
    }


def lastfm() -> dict[str, tuple[Recommender, float]]:
    """nDCG from Table 7 of the 2017 paper and the first author's thesis."""
    rows = {
        "Popularity": (baselines.Popularity(), 0.082),
        "User kNN, cosine, k=30": (UserKNN(Cosine(), 30), 0.222),
        "Item kNN, cosine, k=30": (ItemKNN(Cosine(), 30), 0.214),
        "ALS": (baselines.ALS(), 0.261),
    }
    for name, symbols, delta, values in (
        ("f_i", "item", None, (0.219, 0.224)),
        ("f_ir δ=0", "item", 0, (0.199, 0.203)),
        ("f_ir δ=1", "item", 1, (0.217, 0.222)),
        ("f_r δ=0", "rating", 0, (0.070, 0.071)),
    ):
        for normalization, value in zip(("sim1", "sim2"), values, strict=True):
            similarity = LCSSimilarity(symbols, delta, normalization=normalization)
            rows[f"{name} {normalization}, k=40"] = UserKNN(similarity, 40), value
    return {name: (model.set_params(fill=None), value) for name, (model, value) in rows.items()}
