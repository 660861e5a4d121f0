"""What `result.json` says of a training run."""

import importlib.metadata
import math
import platform
from collections.abc import Callable
from typing import Any

import numpy as np

from fsreg.evaluation.metrics import metrics
from fsreg.evaluation.run import Run

FORMAT_VERSION = 1
PACKAGES = ("fsreg", "torch", "pytorch-lightning", "scikit-learn", "numpy", "scipy")


def versions() -> dict[str, str]:
    return {"python": platform.python_version()} | {
        name: importlib.metadata.version(name) for name in PACKAGES
    }


def summary(run: Run) -> dict[str, Any]:
    outcome, space, best = run.outcome, run.space, run.outcome.best
    target = outcome.model.target
    figures = _test_figures(run)
    if not math.isnan(best.loss):
        figures["validation"] = {"loss": best.loss, "rmse" if target.labels is None else "error": best.error}
    return {
        "format_version": FORMAT_VERSION,
        "verb": "train",
        "task": target.task,
        "labels": None if target.labels is None else target.labels.tolist(),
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
    target, y = run.outcome.model.target, run.data.y
    parts = [metrics(target, scores, y[rows]) for rows, scores in run.tested]
    figures: dict[str, Any] = {"test": _over(parts, np.mean)} if parts else {}
    if len(parts) > 1:
        figures["test_spread"] = _over(parts, np.std)
    if parts and y.ndim == 2:
        figures["test_by_target"] = {
            name: _over([metrics(target, scores[:, [j]], y[rows, j]) for rows, scores in run.tested], np.mean)
            for j, name in enumerate(target.shown_names)
        }
    return figures


def _over(parts: list[dict[str, float]], statistic: Callable[[list[float]], Any]) -> dict[str, float]:
    names = dict.fromkeys(name for part in parts for name in part)
    return {name: float(statistic([part[name] for part in parts if name in part])) for name in names}
