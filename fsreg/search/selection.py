"""The losses by which candidates are compared. Lower is better for all."""

import numpy as np

from fsreg.data.target import class_indices, probabilities
from fsreg.errors import FsregError
from fsreg.registry import AUTO

FOR_TASK = {
    "classification": ("brier", "log_loss", "error", "auc", "macro_f1"),
    "regression": ("rmse", "mae"),
}
# Counts of errors tie often, and then the smooth loss decides.
TIE_BREAK = 1e-6


def metric_for(metric: str, task: str) -> str:
    known = FOR_TASK[task]
    if metric not in (AUTO, *known):
        raise FsregError(f"metric={metric} is not for {task}. Use one of {', '.join(known)}.")
    return known[0] if metric == AUTO else metric


def brier_losses(scores: np.ndarray, y: np.ndarray) -> np.ndarray:
    """For each row, the squared distance from its probabilities to its class; -1 is a class that has none."""
    p = probabilities(scores)
    return np.square(p).sum(axis=1) + 1 - 2 * np.where(y >= 0, p[np.arange(len(y)), y], 0)


def selection_loss(metric: str, scores: np.ndarray, y: np.ndarray, weights: np.ndarray) -> float:
    """`scores` are calibrated logits or standardised values, and `y` is encoded. AUC and F1 count from 1 down."""

    def mean(losses: np.ndarray) -> float:
        return float(weights @ losses / weights.sum())

    match metric:
        case "rmse":
            return mean(np.square(scores - y).mean(axis=1)) ** 0.5
        case "mae":
            return mean(np.abs(scores - y).mean(axis=1))
        case "brier":
            return mean(brier_losses(scores, y))
        case "log_loss":
            return mean(-np.log(probabilities(scores)[np.arange(len(y)), y].clip(1e-300)))
    from sklearn.metrics import f1_score, roc_auc_score

    if metric == "auc":
        p, present = probabilities(scores), np.unique(y)
        areas = [roc_auc_score(y == k, p[:, k], sample_weight=weights) for k in present if len(present) > 1]
        quality = np.mean(areas or [0.5])
    elif metric == "macro_f1":
        quality = f1_score(y, class_indices(scores), average="macro", sample_weight=weights, zero_division=0)
    else:
        quality = mean(class_indices(scores) == y)
    return float(1 - quality) + TIE_BREAK * mean(brier_losses(scores, y))
