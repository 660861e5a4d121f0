"""The models that any other must beat: one that knows nothing, and one on the covariates alone."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import numpy as np

from fsreg.data.configs import PreprocessConfig
from fsreg.data.dataset import Dataset, default_names
from fsreg.data.targets.splits import Split
from fsreg.errors import without_notes
from fsreg.evaluation.held_out import HeldOutRows, Tested
from fsreg.models.configs import LinearConfig
from fsreg.regularisers.configs import L2Config
from fsreg.search.knowledge import Knowledge
from fsreg.search.search import search
from fsreg.search.workspace import Workspace
from fsreg.settings import Search, Settings, Training
from fsreg.side.configs import NoneConfig
from fsreg.tasks.base import task_named
from fsreg.training.solvers.unpenalised import dense

NO_FEATURES, COVARIATES = "no_features", "covariates"
TITLES = {NO_FEATURES: "knows nothing", COVARIATES: "covariates alone"}
# So weak that it matters only where the covariates separate the classes.
STRENGTH = 0.03


def reference_predictions(
    data: Dataset, space: Workspace, splits: Sequence[Split]
) -> dict[str, list[Tested]]:
    """Each reference's predictions for the test rows of each split of `data`. `space` knows the covariates."""
    settings = _plain(space.settings)
    # The measures count every row once, so weights would make the model that knows nothing easy to beat.
    nothing = dataclasses.replace(_with_only(data, np.zeros((len(data), 1), np.float32)), weights=None)
    models = {NO_FEATURES: (nothing, dataclasses.replace(settings, class_weight=None))}
    if space.free.any():
        reader = space.featuriser.restricted(np.unique(space.featuriser.owners()[space.free]))
        models[COVARIATES] = _with_only(data, dense(reader.transform(data.X))), settings
    with without_notes():
        return {name: [_tested(*model, split) for split in splits] for name, model in models.items()}


def against_references(own: HeldOutRows, references: dict[str, list[Tested]], metric: str) -> dict[str, Any]:
    """For each reference: its measures, and the model's own less those, with intervals."""
    figures = {}
    for name, parts in references.items():
        reference = dataclasses.replace(own, parts=parts)
        intervals = reference.intervals([metric])
        differences = {measure: own.difference(reference, measure) for measure in intervals}
        figures[name] = {
            "title": TITLES[name],
            "intervals": intervals,
            "differences": {measure: its for measure, its in differences.items() if its},
        }
    return figures


def _with_only(data: Dataset, X: np.ndarray) -> Dataset:
    layout: dict[str, Any] = {"covariates": (), "blocks": (), "batch": None, "side": None, "unlabelled": ()}
    return dataclasses.replace(data, X=X, names=default_names(X.shape[1]), has_gaps=True, text=(), **layout)


def _plain(settings: Settings) -> Settings:
    """One fit of the task's own likelihood, with nothing to choose."""
    likelihood = next(iter(task_named(settings.task).config.losses))
    training = vars(Training(seed=settings.seed, early_stopping=False, loss=likelihood))
    return dataclasses.replace(
        settings,
        **training,
        model=LinearConfig(),
        reg=L2Config(strength=STRENGTH, focus=0),
        side=NoneConfig(),
        preprocess=PreprocessConfig(False, False, "none", 0, scale="standard"),
        search=Search(),
        max_features=None,
    )


def _tested(data: Dataset, settings: Settings, split: Split) -> Tested:
    train = data.take(split[0])
    model = search(Workspace(train, settings, Knowledge.of(settings, train))).model
    return Tested(split[1], model.scores(data.X[split[1]]), model.task)
