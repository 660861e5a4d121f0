"""The measures of a classifier. `y` holds class indices, with -1 for a class that training never saw."""

import numpy as np

from fsreg.tasks.classification.scores import class_indices, class_logits, probabilities


def brier_losses(scores: np.ndarray, y: np.ndarray) -> np.ndarray:
    """For each row, the squared distance from its probabilities to its class."""
    p = probabilities(scores)
    return np.square(p).sum(axis=1) + 1 - 2 * np.where(y >= 0, p[np.arange(len(y)), y], 0)


def log_losses(scores: np.ndarray, y: np.ndarray) -> np.ndarray:
    return -np.log(probabilities(scores)[np.arange(len(y)), y].clip(1e-300))


def auc(scores: np.ndarray, y: np.ndarray, weights: np.ndarray | None = None) -> float:
    """The mean area under the ROC curve of each class that occurs, against the rest."""
    from sklearn.metrics import roc_auc_score

    p, present = probabilities(scores), np.unique(y)
    if len(present) < 2:
        return 0.5
    if scores.shape[1] == 1:
        # Not the probabilities, which round to exactly 1 for large scores, and then tie.
        return float(roc_auc_score(y, scores[:, 0], sample_weight=weights))
    return float(np.mean([roc_auc_score(y == k, p[:, k], sample_weight=weights) for k in present]))


def macro_f1(scores: np.ndarray, y: np.ndarray, weights: np.ndarray | None = None) -> float:
    from sklearn.metrics import f1_score

    return float(f1_score(y, class_indices(scores), average="macro", sample_weight=weights, zero_division=0))


def tempered_brier(outputs: np.ndarray, y: np.ndarray, weights: np.ndarray) -> float:
    """The mean Brier score of the outputs, multiplied by whichever factor suits them best."""
    from scipy import optimize

    logits = class_logits(outputs)
    gaps = logits - logits.max(axis=1, keepdims=True)
    gaps /= max(gaps.std(ddof=1), 1e-30)

    def brier(log_factor: float) -> float:
        return float(brier_losses(gaps * np.exp(log_factor), y) @ weights) / len(y)

    return float(optimize.minimize_scalar(brier, bounds=(-3, 3), options={"xatol": 0.03}).fun)


def wilson(share: float, count: float) -> tuple[float, float]:
    """Wilson's 95% interval for a share of `count` rows."""
    z2 = 1.959964**2 / count
    centre, margin = share + z2 / 2, (z2 * max(share * (1 - share), 0) + z2**2 / 4) ** 0.5
    return (centre - margin) / (1 + z2), (centre + margin) / (1 + z2)
