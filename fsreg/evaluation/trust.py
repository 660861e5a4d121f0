"""How far single predictions can be trusted, measured on labelled rows."""

from typing import Any

import numpy as np

from fsreg.inference.model import SavedModel
from fsreg.tasks.base import Task

# The shares of the rows at which the error is given are multiples of one over this.
STEPS = 20


def error_by_share_kept(task: Task, scores: np.ndarray, y: np.ndarray) -> dict[str, Any]:
    """The error among the surest rows, and the probability that a row needs to be among them."""
    confidence, mistakes = task.confidence(scores), task.mistakes(scores, y)
    if confidence is None or mistakes is None:
        return {}
    ordered = np.sort(confidence)[::-1]
    # Rows of equal probability are kept together, as any rule that goes by the probability would keep them.
    cuts = np.unique(ordered[-(-np.arange(1, STEPS + 1) * len(y) // STEPS) - 1])
    points = [
        {"share": float(kept.mean()), "error": float(mistakes[kept].mean()), "least_probability": float(cut)}
        for cut in cuts
        for kept in [confidence >= cut]
    ]
    return {"error_by_share_kept": points}


def coverage_reached(
    model: SavedModel, coverage: float, scores: np.ndarray, y: np.ndarray
) -> dict[str, float]:
    """The share of the rows whose set or interval holds the truth, and the mean size or width."""
    limits = model.limits(coverage)
    misfits, covering = model.task.misfits(scores, y), model.task.covering(scores, limits)
    assert misfits is not None
    is_held = (misfits <= limits) & model.task.is_known(y)[:, None]
    figures = {"asked": coverage, "reached": float(is_held[~np.isnan(misfits)].mean())}
    if covering.dtype == bool:
        return figures | {"mean_size": float(covering.sum(axis=1).mean())}
    return figures | {"mean_width": float(np.diff(covering).mean())}
