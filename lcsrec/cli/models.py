"""Models by name, from options or from a settings file."""

import os
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import click

from lcsrec import (
    Interactions,
    ItemFeatures,
    ItemKNN,
    Neighbors,
    NextItem,
    Recommender,
    Similarity,
    UserKNN,
    UserRidge,
    baselines,
    load_settings,
)
from lcsrec._core.checks import limit
from lcsrec._core.errors import InputError
from lcsrec._store import is_store
from lcsrec.cli import options
from lcsrec.cli.comparing import SimilarityOptions, comparing_options, say_order
from lcsrec.cli.files import INPUT
from lcsrec.cli.reading import ReadOptions, reading_options
from lcsrec.cli.sections import Command, section
from lcsrec.datasets import Dataset

_CLASSICAL = {
    "cosine": baselines.Cosine,
    "pearson": baselines.Pearson,
    "jaccard": baselines.SetJaccard,
    "vector-jaccard": baselines.VectorJaccard,
    "jmsd": baselines.JMSD,
}
_ON_LCS: dict[str, Callable[..., Recommender]] = {
    "lcs": UserKNN,
    "item-lcs": ItemKNN,
    "ridge": UserRidge,
}
_ON_FEATURES: dict[str, Callable[..., Recommender]] = {
    "purecb": baselines.PureCB,
    "cbcf": baselines.CBCF,
}
_PLAIN: dict[str, Callable[..., Recommender]] = {
    "popularity": baselines.Popularity,
    "random": baselines.Random,
    "ease": baselines.EASE,
    "als": baselines.ALS,
    "plsa": baselines.PLSA,
    "lda": baselines.LDA,
    "personal": baselines.PersonalFrequency,
    "rules": baselines.SequentialRules,
    "vstan": baselines.VSTAN,
}
_OF_ITEMS = [f"item-{name}" for name in _CLASSICAL]
NAMES = ["next", *_ON_LCS, *_CLASSICAL, *_OF_ITEMS, *_ON_FEATURES, *_PLAIN]
ABOUT_NAMES = (
    "lcs recommends from similar users, item-lcs from similar items, ridge from learned weights "
    f"of all users, and next predicts what comes next. The baselines are {', '.join(NAMES[4:])}."
)


@dataclass(frozen=True)
class ModelOptions:
    """The models' options, each None unless it was given."""

    settings: str | None
    k: int | None
    q: float | None
    decay: float | None
    forward: int | None
    backward: int | None
    skip_covered: bool | None
    alpha: float | None
    landmarks: int | None
    repeat: bool | None
    no_fill: bool | None

    def models(
        self,
        names: list[str],
        comparing: SimilarityOptions,
        reading: ReadOptions,
        jobs: int,
        genres: ItemFeatures | None = None,
    ) -> dict[str, Recommender]:
        """Each takes the options that it has, and each option must be taken."""
        models = {name: _named(name, comparing, reading, genres) for name in names}
        if self.settings:
            models[os.path.basename(self.settings)] = load_settings(self.settings)
        for flag in options.given(comparing):
            takers = [*_ON_LCS, *_ON_FEATURES, "next"] if flag.startswith("--feature") else _ON_LCS
            if set(names).isdisjoint(takers):
                raise InputError(f"{flag} does not apply to {' or '.join(models)}")
        return self.adjusted(models, jobs)

    @property
    def changes(self) -> dict[str, Any]:
        """The settings that were given."""
        changes = {name: value for name, value in vars(self).items() if value is not None}
        changes.pop("settings", None)
        if changes.pop("no_fill", False):
            changes["fill"] = None
        return changes

    def adjusted(self, models: dict[str, Recommender], jobs: int) -> dict[str, Recommender]:
        for name in self.changes:
            if not any(name in model.get_params() for model in models.values()):
                raise InputError(f"{options.flag(name)} does not apply to {' or '.join(models)}")
        for model in models.values():
            own = {
                name: value for name, value in self.changes.items() if name in model.get_params()
            }
            model.set_params(**own, n_jobs=jobs)
        return models


def _named(
    name: str, comparing: SimilarityOptions, reading: ReadOptions, genres: ItemFeatures | None
) -> Recommender:
    if name == "next":
        return NextItem(comparing.item_features(reading))
    if name == "ridge" and not options.given(comparing):
        return UserRidge()
    if name in _ON_LCS:
        return _ON_LCS[name](comparing.similarity(reading))
    if name in _ON_FEATURES:
        features = comparing.item_features(reading) or genres
        if features is None:
            raise InputError(f"{name} needs --features FILE")
        return _ON_FEATURES[name](features)
    if name in _PLAIN:
        return _PLAIN[name]()
    similarity = _CLASSICAL[name.removeprefix("item-")]()
    return ItemKNN(similarity) if name.startswith("item-") else UserKNN(similarity)


_option = section("The model")
modelling_options = options.gathered(
    "modelling",
    ModelOptions,
    _option("--settings", type=INPUT, metavar="FILE", help="Use the model that `tune` chose."),
    _option(
        "-k",
        type=click.IntRange(0),
        metavar="N",
        help="Recommend from this many neighbours.  [default: 100, or all that are given]",
    ),
    _option(
        "-q",
        type=float,
        help="Raise each similarity to this power, so that the nearest neighbours count for "
        "more.  [default: 1]",
    ),
    _option("--decay", type=float, metavar="X", help="Weigh a rating d days old by exp(-X*d)."),
    _option(
        "--forward",
        type=int,
        metavar="N",
        help="Count only the N items that a neighbour had after the last item that it shares.",
    ),
    _option("--backward", type=int, metavar="N", help="Count only the N items before that one."),
    options.switch(
        "--skip-covered", "Pass over neighbours who have no new item to offer.", _option
    ),
    _option(
        "--alpha",
        type=float,
        help="Regularize the model ridge by this much.  [default: chosen on held-out data]",
    ),
    _option(
        "--landmarks",
        type=int,
        metavar="N",
        help="Approximate the model ridge through N users.  [default: 4000, above 25000 users]",
    ),
    _option(
        "--repeat/--no-repeat",
        default=None,
        help="Allow items that the user already has.  [default: no, but the model next decides "
        "from the data]",
    ),
    options.switch("--no-fill", "Do not complete short lists with popular items.", _option),
)


@dataclass(frozen=True)
class ServingOptions:
    """Which model to use, each None unless it was given."""

    model: str | None
    neighbors: str | None

    def fitted(
        self,
        source: str,
        users: tuple[str, ...],
        modelling: ModelOptions,
        comparing: SimilarityOptions,
        reading: ReadOptions,
        jobs: int,
        says_order: bool = False,
    ) -> tuple[Recommender, Dataset]:
        """A saved model, or one fitted on a file: for `users` alone if that is quicker."""
        if is_store(source):
            chosen = options.given(self) + options.given(comparing) + options.given(modelling)
            if fixed := [flag for flag in chosen if flag not in ("--repeat", "--no-fill")]:
                raise InputError(f"{fixed[0]} cannot change the model saved in {source}")
            model = Recommender.load(source, n_jobs=jobs, **modelling.changes)
            return model, Dataset(model.data)
        if sum(map(bool, (self.model, self.neighbors, modelling.settings))) > 1:
            raise InputError("--model, --neighbors and --settings each say what to use; give one")
        if self.neighbors and options.given(comparing):
            raise InputError(
                f"{options.given(comparing)[0]} cannot change the neighbours in {self.neighbors}"
            )
        dataset = reading.load(source)
        data = dataset.interactions
        if self.neighbors:
            with options.working("reading the neighbours"):
                given = UserKNN(Neighbors.load(self.neighbors, n_jobs=jobs), k=None)
            [model] = modelling.adjusted({"--neighbors": given}, jobs).values()
        else:
            names = [] if modelling.settings else [self.model or "lcs"]
            [model] = modelling.models(names, comparing, reading, jobs, dataset.genres).values()
            if users and isinstance(model, UserKNN) and not model.skip_covered:
                model = _for_only(model, data, users)
        if says_order:
            _say_order(model, data)
        return model.fit(data, progress=options.on_terminal()), dataset


def _say_order(model: Recommender, data: Interactions) -> None:
    similarity = getattr(model, "similarity", None)
    if isinstance(model, NextItem):
        options.say("comparing the histories of users oldest first")
    elif isinstance(model, UserRidge) and similarity is None:
        options.say("comparing the histories of users in order of item id")
    else:
        say_order(similarity, data, "items" if isinstance(model, ItemKNN) else "users")


def _for_only(model: UserKNN, data: Interactions, users: tuple[str, ...]) -> UserKNN:
    """The model with the neighbours of just these users."""
    assert isinstance(model.similarity, Similarity)
    chosen = [data.user_vocabulary.from_text(user) for user in users]
    with options.working("finding neighbours"):
        found = model.similarity.neighbors(data, limit("k", model.k), model.n_jobs, users=chosen)
    return replace(model, similarity=found)


_serving = options.gathered(
    "serving",
    ServingOptions,
    _option(
        "--model",
        type=click.Choice(NAMES),
        metavar="NAME",
        help=f"Use this model. {ABOUT_NAMES}  [default: lcs]",
    ),
    _option(
        "--neighbors",
        type=INPUT,
        metavar="PATH",
        help="Use the neighbours that `lcsrec neighbors` wrote.",
    ),
)


def model_options(command: Command) -> Command:
    """All that `ServingOptions.fitted` takes."""
    for add in (
        reading_options,
        options.jobs_option,
        comparing_options,
        modelling_options,
        _serving,
    ):
        command = add(command)
    return command
