"""A whole training run: estimate the error on rows that no choice has seen, and fit the model to keep."""

import dataclasses
import logging
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from fsreg.data.dataset import Dataset
from fsreg.data.targets import splits
from fsreg.data.targets.splits import Split
from fsreg.errors import FsregError, warn, without_notes
from fsreg.evaluation.held_out import HeldOutRows, Tested
from fsreg.evaluation.leaks import warn_of_leaks
from fsreg.evaluation.references import reference_predictions
from fsreg.inference.conformal import Conformal
from fsreg.registry import AUTO, registered
from fsreg.search.candidates import candidates
from fsreg.search.knowledge import Knowledge
from fsreg.search.monitor import Monitor
from fsreg.search.pairings import PriorUse
from fsreg.search.search import Outcome, search
from fsreg.search.students import embedded, teaching_encoder
from fsreg.search.workers import has_workers, spread
from fsreg.search.workspace import Workspace
from fsreg.settings import Settings
from fsreg.tasks.base import task_named
from fsreg.tasks.labelled import labelled, task_of

logger = logging.getLogger(__name__)

# With more rows than this, one held-out split estimates the error well enough.
MOST_CROSS_VALIDATED_ROWS = 1000
TEST_SHARE = 0.2
COHORTS, MOST_COHORTS = "held-out cohorts", 100


@dataclass(frozen=True)
class Run:
    settings: Settings
    #: The labelled rows, test rows included.
    data: Dataset
    #: The rows that the kept model was trained on, and its search.
    space: Workspace
    outcome: Outcome
    #: `test set`, `cross-validation`, `held-out rows`, `held-out cohorts` or `none`.
    estimate: str
    held_out: HeldOutRows
    #: For the same rows, the predictions of the model that knows nothing, and of the covariates alone.
    references: dict[str, list[Tested]]
    seconds: dict[str, float]


def with_task(settings: Settings, data: Dataset) -> Settings:
    """The settings with `task=auto` replaced by a guess from the training labels."""
    if settings.task != AUTO:
        return settings
    task = task_of(data)
    others = " or ".join(f"task={name}" for name in registered("task") if name != task)
    # With a time and an event there was nothing to guess.
    if data.y is not None and not data.y.dtype.names:
        logger.info("The task looks like %s. If it is not, set %s.", task, others)
    return dataclasses.replace(settings, task=task)


def with_horizon(settings: Settings, data: Dataset) -> Settings:
    """The settings with `evaluation.horizon` filled in, so that every fold is measured at the same time."""
    if settings.evaluation.horizon is not None:
        return settings
    assert data.y is not None
    horizon = task_named(settings.task).default_horizon(
        data.y if data.is_test is None else data.y[~data.is_test]
    )
    return dataclasses.replace(settings, evaluation=dataclasses.replace(settings.evaluation, horizon=horizon))


def outer_splits(data: Dataset, settings: Settings) -> tuple[str, list[Split]]:
    """How the error is estimated, and the training and test rows of each part."""
    if settings.evaluation.by:
        parts = [(train, held[~data.is_suggested[held]]) for train, held in _cohort_splits(data, settings)]
        return COHORTS, [part for part in parts if len(part[1])]
    if data.is_test is not None:
        return "test set", [(np.flatnonzero(~data.is_test), np.flatnonzero(data.is_test))]
    fair = np.flatnonzero(~data.is_suggested)
    if len(fair) in (0, len(data)):
        return _random_splits(data, settings)
    estimate, parts = _random_splits(data.take(fair), settings)
    if parts:
        logger.info("The error is estimated on the %s rows that suggest did not choose.", f"{len(fair):,}")
    groups = np.arange(len(data)) if data.groups is None else data.groups
    return estimate, [(np.flatnonzero(~np.isin(groups, groups[fair[held]])), fair[held]) for _, held in parts]


def _random_splits(data: Dataset, settings: Settings) -> tuple[str, list[Split]]:
    assert data.y is not None
    count, repeats = settings.evaluation.folds, settings.evaluation.repeats
    task = task_named(settings.task).fit(data.y)
    rows = task.strata(task.encode(data.y)), data.groups
    if isinstance(count, str):
        count = 5 if len(data) <= MOST_CROSS_VALIDATED_ROWS else 1
    if count == 0:
        return "none", []
    if count == 1:
        return "held-out rows", [splits.holdout(*rows, TEST_SHARE, settings.seed + i) for i in range(repeats)]
    return "cross-validation", splits.folds(*rows, count, repeats, settings.seed)


def _cohort_splits(data: Dataset, settings: Settings) -> list[Split]:
    key = f"evaluation.by={settings.evaluation.by}"
    if data.is_test is not None:
        raise FsregError(f"{key} makes its own test sets. Leave out data.test_path and data.split.")
    if data.cohorts is None or data.y is None:
        raise FsregError(f"{key} needs a table with that column, and data={settings.data.name} has none.")
    names = np.unique(data.cohorts).tolist()
    if not 2 <= len(names) <= MOST_COHORTS:
        raise FsregError(
            f"{key} needs from 2 to {MOST_COHORTS} values, and the column has {len(names):,}. "
            "To keep each patient's rows together, use data.group."
        )
    task = task_named(settings.task)
    for name in names:
        if lost := set(task.fit(data.y).classes) - set(task.fit(data.y[data.cohorts != name]).classes):
            raise FsregError(
                f"{key}: only {name!r} has the class {min(lost)!r}. Leave those rows or that key out."
            )
    if data.groups is not None and len(set(zip(data.groups, data.cohorts, strict=True))) > len(
        set(data.groups)
    ):
        warn(f"Some groups have rows under several values of {key}, which flatters the error.")
    return [(np.flatnonzero(data.cohorts != name), np.flatnonzero(data.cohorts == name)) for name in names]


def held_out_rows(data: Dataset, estimate: str, parts: list[Split], tested: list[Tested]) -> HeldOutRows:
    overlaps = len(parts) > 1 and estimate != COHORTS
    overlap = sum(len(held) for _, held in parts) / sum(len(train) for train, _ in parts) if overlaps else 0.0
    return HeldOutRows(data, tested, overlap, estimate == COHORTS)


def train(
    data: Dataset,
    settings: Settings,
    monitor: Monitor | None = None,
    search: Callable[[Workspace, Monitor], Outcome] = search,
    knowledge_of: Callable[[Settings, Dataset], Knowledge] = Knowledge.of,
) -> Run:
    started, monitor = time.monotonic(), monitor or Monitor()
    data = labelled(data, settings.task)
    settings = with_horizon(with_task(settings, data), data)
    knowledge = knowledge_of(settings, data)
    estimate, parts = outer_splits(data, settings)
    searches = len(parts) + (data.is_test is None)
    shared = sharing_budget(settings, searches)
    space = Workspace(data if data.is_test is None else data.take(~data.is_test), shared, knowledge)
    again = parts if data.is_test is None else []
    labels = ["", *(f"estimating the error, {i + 1} of {len(again)}" for i in range(len(again)))]
    warn_of_leaks(space)
    prepare_for_workers(space, "optional", monitor)
    outcome, *tested = spread(_searched, (search, space, shared), [None, *again], monitor, labels)
    if data.is_test is not None:
        tested = [Tested(parts[0][1], outcome.model.scores(data.take(data.is_test).X), outcome.model.task)]
    held_out, references = (
        held_out_rows(data, estimate, parts, tested),
        reference_predictions(data, space, parts),
    )
    if again:
        outcome = _with_outer_misfits(outcome, held_out)
    seconds = outcome.seconds | {"total": time.monotonic() - started}
    return Run(settings, data, space, outcome, estimate, held_out, references, seconds)


def _with_outer_misfits(outcome: Outcome, held_out: HeldOutRows) -> Outcome:
    """The inner folds made the choice, so they flatter it. The outer ones give the sets and intervals instead."""
    parts = [(part.task, part.scores, held_out.y(part)) for part in held_out.parts]
    conformal = Conformal.of(parts, len(np.unique(np.concatenate([part.rows for part in held_out.parts]))))
    return dataclasses.replace(outcome, model=dataclasses.replace(outcome.model, conformal=conformal))


def _searched(
    shared: tuple[Callable[[Workspace, Monitor], Outcome], Workspace, Settings],
    split: Split | None,
    monitor: Monitor,
) -> Any:
    """The outcome on all the workspace's rows or, for a split of them, the predictions for its test rows."""
    search, space, settings = shared
    if split is None:
        return search(space, monitor)
    with without_notes():
        model = search(Workspace(space.data.take(split[0]), settings, space.knowledge), monitor).model
    return Tested(split[1], model.scores(space.data.take(split[1]).X), model.task)


def prepare_for_workers(space: Workspace, prior_use: PriorUse, monitor: Monitor) -> None:
    """Read the side-information and refuse mistakes once and here, rather than on every worker."""
    if has_workers(monitor):
        candidates(space, prior_use)
        if encoder := teaching_encoder(space, space.knowledge.mixes()[0]):
            embedded(space, encoder, monitor)


def sharing_budget(settings: Settings, searches: int) -> Settings:
    budget = settings.search.budget
    return dataclasses.replace(
        settings, search=dataclasses.replace(settings.search, budget=budget and budget / searches)
    )
