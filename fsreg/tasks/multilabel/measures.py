"""The measures for several labels. `y` is (rows, labels), with 0, 1, or NaN where a row does not say."""

import numpy as np
from scipy import special


def brier_losses(logits: np.ndarray, y: np.ndarray) -> np.ndarray:
    """For each row and label; NaN where `y` is."""
    return np.square(special.expit(logits.astype(np.float64)) - y)


def log_losses(logits: np.ndarray, y: np.ndarray) -> np.ndarray:
    return np.logaddexp(0, logits.astype(np.float64)) - y * logits


def average_precisions(scores: np.ndarray, y: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """For each label, the mean precision at the rows that have it. NaN for a label that no row has.

    >>> average_precisions(np.array([[3.0], [2.0], [1.0]]), np.array([[1.0], [0.0], [1.0]]), np.ones(3)).round(3)
    array([0.833])
    """
    found = np.full(y.shape[1], np.nan)
    for j in np.flatnonzero(weights @ (y == 1) > 0):
        # Rows with equal scores are retrieved together.
        level = np.unique(-scores[:, j], return_inverse=True)[1]
        hits = np.bincount(level, weights * (y[:, j] == 1))
        retrieved = np.bincount(level, weights * ~np.isnan(y[:, j])).cumsum()
        found[j] = hits @ (hits.cumsum() / retrieved.clip(1e-300)) / hits.sum()
    return found


def f1_scores(predicted: np.ndarray, y: np.ndarray, weights: np.ndarray) -> tuple[float, np.ndarray]:
    """The micro-average, and each label's F1. They are NaN where the label is neither had nor predicted."""
    hits = weights @ (predicted & (y == 1))
    sizes = weights @ (predicted & ~np.isnan(y)) + weights @ (y == 1)
    with np.errstate(invalid="ignore"):
        return float(2 * hits.sum() / sizes.sum()), 2 * hits / sizes
