"""What `result.json` says of a training run."""

import importlib.metadata
import math
import platform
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


def _test_figures(run: Run) -> dict[str, dict[str, float]]:
    """The mean over the test parts and, where there are several, their standard deviation."""
    assert run.data.y is not None
    parts = [metrics(run.outcome.model.target, scores, run.data.y[rows]) for rows, scores in run.tested]
    columns = {name: [part[name] for part in parts if name in part] for figures in parts for name in figures}
    figures = {"test": {name: float(np.mean(values)) for name, values in columns.items()}} if parts else {}
    if len(parts) > 1:
        figures["test_spread"] = {name: float(np.std(values)) for name, values in columns.items()}
    return figures
