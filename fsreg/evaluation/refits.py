"""Fitting a saved model's choice again on parts of the rows, to see how stable its features are."""

import dataclasses
from collections.abc import Callable, Iterator

import numpy as np

from fsreg.data.dataset import Dataset
from fsreg.errors import FsregError
from fsreg.evaluation.attribution import Attribution, attribution
from fsreg.evaluation.stability import refit_folds
from fsreg.inference.model import SavedModel
from fsreg.registry import AUTO
from fsreg.search.candidates import Candidate
from fsreg.search.kept_fits import kept_fit
from fsreg.search.knowledge import Knowledge
from fsreg.search.monitor import Monitor
from fsreg.search.pairings import uses_prior
from fsreg.search.signature import Selector, needs_selection
from fsreg.search.students import can_learn, student_of
from fsreg.search.workspace import Workspace
from fsreg.settings import Settings
from fsreg.tasks.labelled import labelled
from fsreg.training.problem import Spec


def is_signature(model: SavedModel) -> bool:
    """Whether its features were selected by `max_features`."""
    return bool(model.settings.get("max_features")) and model.settings["signature"]["strength"] != AUTO


def refitted(
    model: SavedModel,
    data: Dataset,
    count: int,
    monitor: Monitor,
    knowledge_of: Callable[[Settings, Dataset], Knowledge],
) -> Iterator[Attribution]:
    """The run's choice, not tuned again, on parts of the rows; in the order of the model's own features."""
    settings = Settings.from_record(model.settings)
    if settings.model is None or settings.reg is None:
        raise FsregError("It holds no record of how it was trained.")
    data = labelled(data, model.task.name)
    space = Workspace(data, settings, knowledge_of(settings, data))
    if space.task.classes != model.task.classes:
        raise FsregError("These rows have other classes than its training rows had.")
    mix = space.knowledge.mixes()[0] if uses_prior(settings.reg) or settings.model_needs_prior else None
    spec = Spec(settings.model, settings.reg, settings)
    full = Candidate(settings.preprocess, mix, spec, ())
    if is_signature(model) and not needs_selection(space):
        raise FsregError("These rows lack the features that its signature was selected from.")
    # Refits are not calibrated again.
    task = model.task if model.task.needs_calibration else space.task
    # Where a student has most of the saved model, it stands for the whole.
    is_student = isinstance(settings.unlabelled.share, int | float) and settings.unlabelled.share >= 0.5
    sources = space.knowledge.mixes()[0]
    student = (
        student_of(space, settings.preprocess, sources, monitor)
        if is_student and can_learn(space, sources)
        else None
    )
    for i, fold in enumerate(refit_folds(space, count)):
        part, own, candidate = monitor.part(i / count, (i + 1) / count), space, full
        if is_signature(model):
            selector = Selector(space, full, spec, part)
            own = selector.workspace(fold, settings.signature.ranking, settings.max_features or 0)
            candidate = dataclasses.replace(
                selector.small, spec=selector.small.spec.at(selector.small.strengths[0])
            )
        if student:
            part.report(f"refit {i + 1} of {count}", 0)
            weights = student.fit(fold.train)
        else:
            problem = own.problem(candidate.preprocess, candidate.mix, fold)
            weights = kept_fit(candidate.spec, problem, f"refit {i + 1} of {count}", part).weights
        steps = own.prepared(candidate.preprocess, space.everything if student else fold)[0]
        found = attribution(SavedModel(own.featuriser, steps, candidate.spec.model, weights, task), own.X)
        names = own.featuriser.names, model.featuriser.names
        yield Attribution(reordered(found.importance, *names), reordered(found.effect, *names))


def reordered(values: np.ndarray, names: tuple[str, ...], wanted: tuple[str, ...]) -> np.ndarray:
    """The rows of `values` in the order of the wanted names, with zeros for those that it lacks."""
    index = {name: i for i, name in enumerate(names)}
    return np.pad(values, ((0, 1), (0, 0)))[[index.get(name, -1) for name in wanted]]
