"""Models by name, from options or from a settings file."""

import os
from collections.abc import Callable
from dataclasses import dataclass, fields
from typing import Any

import click

from lcsrec import (
    Interactions,
    ItemFeatures,
    ItemKNN,
    Neighbors,
    Recommender,
    UserKNN,
    UserRidge,
    baselines,
    load_settings,
)
from lcsrec.cli import options
from lcsrec.data.store import MANIFEST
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
    name.lower(): getattr(baselines, name)
    for name in ("Popularity", "Random", "EASE", "ALS", "PLSA", "LDA")
}
NAMES = [*_ON_LCS, *_CLASSICAL, *(f"item-{name}" for name in _CLASSICAL), *_ON_FEATURES, *_PLAIN]


@dataclass(frozen=True)
class Modelling:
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
        comparing: options.Comparing,
        text_ids: bool,
        jobs: int,
        genres: ItemFeatures | None = None,
    ) -> dict[str, Recommender]:
        """Each takes the options that it has, and each option must be taken."""
        models = {name: _named(name, comparing, text_ids, genres) for name in names}
        if self.settings:
            models[os.path.basename(self.settings)] = load_settings(self.settings)
        if options.given(comparing) and not set(names) & {*_ON_LCS, *_ON_FEATURES}:
            raise ValueError(
                f"{options.given(comparing)[0]} does not apply to {' or '.join(models)}"
            )
        return self.adjusted(models, jobs)

    def adjusted(self, models: dict[str, Recommender], jobs: int) -> dict[str, Recommender]:
        changes: dict[str, Any] = {
            name: value for name, value in vars(self).items() if value is not None
        }
        changes.pop("settings", None)
        if changes.pop("no_fill", False):
            changes["fill"] = None
        for name in changes:
            if not any(name in model.get_params() for model in models.values()):
                raise ValueError(f"{options.flag(name)} does not apply to {' or '.join(models)}")
        for model in models.values():
            own = {
                field.name: changes[field.name] for field in fields(model) if field.name in changes
            }
            model.set_params(**own, n_jobs=jobs)
        return models


def _named(
    name: str, comparing: options.Comparing, text_ids: bool, genres: ItemFeatures | None
) -> Recommender:
    if name == "ridge" and not options.given(comparing):
        return UserRidge()
    if name in _ON_LCS:
        return _ON_LCS[name](comparing.similarity(text_ids))
    if name in _ON_FEATURES:
        features = comparing.item_features(text_ids) or genres
        if features is None:
            raise ValueError(f"{name} needs --features FILE")
        return _ON_FEATURES[name](features)
    if name in _PLAIN:
        return _PLAIN[name]()
    return (ItemKNN if name.startswith("item-") else UserKNN)(
        _CLASSICAL[name.removeprefix("item-")]()
    )


modelling_options = options.gathered(
    "modelling",
    Modelling,
    click.option("--settings", metavar="FILE", help="The model that `lcsrec tune` chose."),
    click.option(
        "-k", type=click.IntRange(0), help="Neighbours.  [default: 100, or all that are given]"
    ),
    click.option("-q", type=float, help="The power of a neighbour's similarity.  [default: 1]"),
    click.option("--decay", type=float, help="λ: a rating d days old counts exp(-λ·d)."),
    click.option("--forward", type=int, help="Count this many items after the last shared one."),
    click.option("--backward", type=int, help="Count this many items before it."),
    click.option(
        "--skip-covered", is_flag=True, default=None, help="Pass over neighbours with nothing new."
    ),
    click.option("--alpha", type=float, help="The ridge's α.  [default: chosen from the data]"),
    click.option("--landmarks", type=int, help="Solve the ridge through this many users."),
    click.option("--repeat", is_flag=True, default=None, help="Recommend seen items too."),
    click.option("--no-fill", is_flag=True, default=None, help="Do not complete short lists."),
)


@dataclass(frozen=True)
class Serving:
    model: str | None
    neighbors: str | None

    def fitted(
        self,
        source: str,
        users: tuple[str, ...],
        modelling: Modelling,
        comparing: options.Comparing,
        reading: options.Reading,
        jobs: int,
    ) -> tuple[Recommender, Dataset]:
        """A saved model, or one fitted on a file: for `users` alone if that is quicker."""
        if os.path.exists(os.path.join(source, MANIFEST)):
            chosen = options.given(self) + options.given(comparing) + options.given(modelling)
            if fixed := [flag for flag in chosen if flag not in ("--repeat", "--no-fill")]:
                raise ValueError(f"{fixed[0]} cannot change the model saved in {source}")
            model = Recommender.load(source)
            model.n_jobs, model.repeat = jobs, model.repeat or bool(modelling.repeat)
            model.fill = None if modelling.no_fill else model.fill
            return model, Dataset(model.data)
        if sum(map(bool, (self.model, self.neighbors, modelling.settings))) > 1:
            raise ValueError("--model, --neighbors and --settings each say what to use; give one")
        if self.neighbors and options.given(comparing):
            raise ValueError(
                f"{options.given(comparing)[0]} cannot change the neighbours in {self.neighbors}"
            )
        dataset = reading.load(source)
        data = dataset.interactions
        if self.neighbors:
            given = UserKNN(Neighbors.load(self.neighbors), len(data.user_index))
            [model] = modelling.adjusted({"--neighbors": given}, jobs).values()
        else:
            names = [] if modelling.settings else [self.model or "lcs"]
            [model] = modelling.models(
                names, comparing, reading.text_ids, jobs, dataset.genres
            ).values()
            if isinstance(model, UserKNN) and not model.skip_covered:
                _find_neighbors(model, data, users)
        return model.fit(data), dataset


def _find_neighbors(model: UserKNN, data: Interactions, users: tuple[str, ...]) -> None:
    similarity: Any = model.similarity
    chosen = [data.user_index.from_text(user) for user in users] or None
    found = similarity.neighbors(
        data, model.k, model.n_jobs, users=chosen, progress=options.on_terminal()
    )
    model.set_params(similarity=found)


_serving = options.gathered(
    "serving",
    Serving,
    click.option(
        "--model",
        type=click.Choice(NAMES),
        metavar="NAME",
        help=f"One of {', '.join(NAMES)}.  [default: lcs]",
    ),
    click.option("--neighbors", metavar="PATH", help="What `lcsrec neighbors` wrote."),
)


def model_options(command: options.Command) -> options.Command:
    """All that `Serving.fitted` takes."""
    for add in (
        options.reading_options,
        options.jobs_option,
        options.comparing_options,
        modelling_options,
        _serving,
    ):
        command = add(command)
    return command
