"""What `result.json` says of a training run."""

import importlib.metadata
import math
import platform
from collections.abc import Callable
from typing import Any

import numpy as np

from fsreg.evaluation.run import Run

FORMAT_VERSION = 1
PACKAGES = ("fsreg", "torch", "pytorch-lightning", "scikit-learn", "numpy", "scipy")


def versions() -> dict[str, str]:
    return {"python": platform.python_version()} | {
        name: importlib.metadata.version(name) for name in PACKAGES
    }


def summary(run: Run) -> dict[str, Any]:
    outcome, space, best = run.outcome, run.space, run.outcome.best
    task = outcome.model.task
    figures = _test_figures(run)
    if not math.isnan(best.loss):
        figures["validation"] = {"loss": best.loss, task.config.error: best.error}
    return {
        "format_version": FORMAT_VERSION,
        "verb": "train",
        "task": task.name,
        "labels": task.classes or None,
        "rows": {"train": len(space.y), "test": len({int(row) for rows, _ in run.tested for row in rows})},
        "features": len(space.featuriser.names),
        "estimate": run.estimate,
        "metrics": figures,
        "selection_metric": outcome.metric,
        "chosen": outcome.chosen(),
        "side": space.knowledge.coverage(space.featuriser.names),
        "trials": [trial.to_dict() | {"chosen": trial is best} for trial in outcome.trials],
        "history": list(best.history or outcome.fitted.history),
        "timings": run.seconds,
        "seed": run.settings.seed,
        "versions": versions(),
    }


def _test_figures(run: Run) -> dict[str, Any]:
    """The mean over the test parts and, where there are several, their standard deviation."""
    assert run.data.y is not None
    task, y = run.outcome.model.task, run.data.y
    parts = [task.metrics(scores, y[rows]) for rows, scores in run.tested]
    figures: dict[str, Any] = {"test": over_parts(parts, np.mean)} if parts else {}
    if len(parts) > 1:
        figures["test_spread"] = over_parts(parts, np.std)
    by_target = [task.metrics_by_target(scores, y[rows]) for rows, scores in run.tested]
    if any(by_target):
        figures["test_by_target"] = {
            name: over_parts([part[name] for part in by_target], np.mean) for name in by_target[0]
        }
    return figures


def over_parts(parts: list[dict[str, float]], statistic: Callable[[list[float]], Any]) -> dict[str, float]:
    names = dict.fromkeys(name for part in parts for name in part)
    return {name: float(statistic([part[name] for part in parts if name in part])) for name in names}
