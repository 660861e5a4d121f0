"""The tuning loop that fsreg's candidates and the baselines share: score each setting along a path, and stop early."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from fsreg.search.folds import Fold
from fsreg.search.workspace import Workspace
from fsreg.tasks.base import Task


@dataclass(frozen=True)
class Score:
    #: The held-out selection loss. It is infinite where training diverged.
    loss: float = math.inf
    #: The task's headline measure on the same rows, such as the error rate.
    error: float = math.inf
    #: The task, calibrated on those rows.
    task: Task | None = None


@dataclass(frozen=True)
class Patience:
    """A path ends after `settings` settings in a row that gain less than `least_gain` of the best loss."""

    settings: float
    least_gain: float = 0.0
    #: A loss this much above the best counts twice.
    clear_loss: float = math.inf
    #: Outputs that vary less than this come from a penalty so strong that it says nothing of the weaker ones.
    flat: float = 1e-4


def score(space: Workspace, folds: Sequence[Fold], outputs: Sequence[np.ndarray]) -> Score:
    """Calibrate and score the outputs for each fold's held-out rows."""
    if not outputs or not all(np.isfinite(part).all() for part in outputs):
        return Score()
    held = np.concatenate([fold.held for fold in folds])
    weights = space.weights[held] if space.weights[held].any() else np.ones(len(held))
    rows = np.concatenate(outputs), space.y[held], weights
    task = space.task.calibrated(*rows)
    metric, ends = task.selection_metric(space.settings.metric), np.cumsum([len(part) for part in outputs])
    parts = [rows] if task.pools_folds else zip(*(np.split(array, ends[:-1]) for array in rows), strict=True)
    figures = [
        (task.selection_loss(metric, *part), task.held_out_error(*part)) for part in parts if part[2].any()
    ]
    loss, error = np.mean(figures, axis=0).tolist()
    return Score(loss, error, task)


def scores_along(
    space: Workspace, folds: Sequence[Fold], path: Iterable[Sequence[np.ndarray]], patience: Patience
) -> Iterator[Score]:
    """`path` gives each setting's held-out outputs, fold by fold, from the simplest setting on."""
    best, idle = math.inf, 0
    for outputs in path:
        result = score(space, folds, outputs)
        yield result
        if outputs and outputs[0].std(axis=0).max() > patience.flat:
            idle = 0 if result.loss < best * (1 - np.sign(best) * patience.least_gain) else idle + 1
            idle += result.loss > best + abs(best) * patience.clear_loss
        best = min(best, result.loss)
        if idle >= patience.settings:
            return


#: A calibrated task, which is None where training diverged, and the outputs for each fold's held-out rows.
Calibrated = tuple[Task | None, Sequence[np.ndarray]]


def gain(space: Workspace, folds: Sequence[Fold], tried: Calibrated, over: Calibrated) -> float:
    """How much lower the held-out loss is, in standard errors of the folds' differences."""
    if tried[0] is None:
        return -math.inf
    before = _fold_losses(space, folds, *over)
    gains = before - _fold_losses(space, folds, *tried)
    # Repeats of the folds hold the same rows, so they add no certainty.
    independent = min(len(gains), len(space.y) / len(folds[0].held))
    error = gains.std(ddof=1) / independent**0.5 if len(gains) > 1 else 0.02 * abs(before.sum())
    return float(gains.mean() / error) if error > 0 else 0.0


def _fold_losses(
    space: Workspace, folds: Sequence[Fold], task: Task | None, outputs: Sequence[np.ndarray]
) -> np.ndarray:
    task = task or space.task
    metric = task.selection_metric(space.settings.metric)
    return np.array([
        task.selection_loss(metric, its, space.y[fold.held], space.weights[fold.held])
        for fold, its in zip(folds, outputs, strict=True)
        if space.weights[fold.held].any()
    ])  # fmt: skip
