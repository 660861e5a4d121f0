"""Recalibrating a saved model on labelled rows from a new setting, and what that gains."""

from typing import Any

import numpy as np

from fsreg.data.targets import splits
from fsreg.errors import FsregError
from fsreg.evaluation.summary import over_parts
from fsreg.inference.conformal import Conformal
from fsreg.tasks.base import Task

FEWEST_ROWS, FOLDS = 8, 10
# Folds that are measured one by one must be larger.
UNPOOLED_FOLDS = 3
# The measures that depend only on the order of the rows.
OF_ORDER = ("auc", "average_precision")


def recalibrated(
    task: Task, scores: np.ndarray, y: np.ndarray
) -> tuple[Task, dict[str, Any], Conformal | None]:
    """The new task, the measures before and after, and the misfits after. Those after are cross-validated."""
    known = task.is_known(y)
    scores, y = scores[known], y[known]
    if len(y) < FEWEST_ROWS:
        raise FsregError(
            f"Recalibrating needs at least {FEWEST_ROWS} rows with labels that the model knows, and has {len(y)}."
        )
    strata = task.strata(task.encode(y))
    if task.classes and len(np.unique(strata)) < 2:
        raise FsregError(
            "These rows hold one class only. Give a sample of the new setting with both outcomes."
        )
    if not task.pools_folds:
        return task.recalibrated(scores, y, np.ones(len(y))), _fold_by_fold(task, scores, y, strata), None
    outputs, after = (scores - task.offset) / task.scale, scores.copy()
    for train, held in splits.folds(strata, None, FOLDS):
        after[held] = task.recalibrated(scores[train], y[train], np.ones(len(train))).scores(outputs[held])
    new = task.recalibrated(scores, y, np.ones(len(y)))
    # Each fold has its own shift, which disturbs the order of the pooled rows. The new model keeps that order.
    ordered = {name: its for name, its in new.metrics(new.scores(outputs), y).items() if name in OF_ORDER}
    figures = {"rows": len(y), "before": task.metrics(scores, y), "after": task.metrics(after, y) | ordered}
    return new, figures, Conformal.of([(task, after, y)], len(y))


def _fold_by_fold(task: Task, scores: np.ndarray, y: np.ndarray, strata: np.ndarray) -> dict[str, Any]:
    outputs, before, after = (scores - task.offset) / task.scale, [], []
    for train, held in splits.folds(strata, None, UNPOOLED_FOLDS):
        new = task.recalibrated(scores[train], y[train], np.ones(len(train)))
        before.append(task.metrics(scores[held], y[held]))
        after.append(new.metrics(new.scores(outputs[held]), y[held]))
    return {"rows": len(y), "before": over_parts(before, np.mean), "after": over_parts(after, np.mean)}
