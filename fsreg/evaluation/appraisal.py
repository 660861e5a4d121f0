"""What is said of any model's predictions for new rows, whether by `train` or by `predict`."""

import dataclasses
from typing import Any

import numpy as np

from fsreg.evaluation.held_out import HeldOutRows
from fsreg.evaluation.trust import error_by_share_kept
from fsreg.tasks.base import Task


def headline_metric(task: Task, selection_metric: str, metrics: list[dict[str, float]]) -> str:
    """The measure that made the choice or, if that is not reported for test rows, the task's usual one."""
    return selection_metric if any(selection_metric in its for its in metrics) else task.config.error


def appraisal(held_out: HeldOutRows, task: Task, selection_metric: str) -> dict[str, Any]:
    headline = headline_metric(task, selection_metric, held_out.metrics)
    required = [headline, task.config.error]
    figures: dict[str, Any] = {"headline": headline, "intervals": held_out.intervals(required)}
    if task.classes:
        figures["one_answer_error"] = _one_answer_error(held_out, task)
    if held_out.parts_are_cohorts:
        figures["cohorts"] = _by_cohort(held_out, required)
    figures |= task.diagnostics(*held_out.pooled(poolable=True))
    once = held_out.pooled(once=True, poolable=True)
    return figures | error_by_share_kept(task, *once) | task.appraisal(*once)


def _one_answer_error(held_out: HeldOutRows, task: Task) -> float:
    """The error of always answering the test rows' commonest class, averaged over the parts as the model's is."""
    # A label that training never saw has the code -1.
    counts = [
        np.bincount(task.encode(held_out.y(part)) + 1, minlength=len(task.classes) + 1)
        for part in held_out.parts
    ]
    return 1 - float(np.mean([its[1:] / its.sum() for its in counts], axis=0).max())


def _by_cohort(held_out: HeldOutRows, required: list[str]) -> Any:
    cohorts = np.asarray(held_out.data.cohorts)
    return [
        {
            "name": str(cohorts[part.rows[0]]),
            "rows": len(part.rows),
            "metrics": metrics,
            "intervals": dataclasses.replace(held_out, parts=[part], parts_are_cohorts=False).intervals(
                required
            ),
        }
        for part, metrics in zip(held_out.parts, held_out.metrics, strict=True)
    ]
