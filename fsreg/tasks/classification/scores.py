"""From scores of shape (rows, outputs) to classes. Two classes share one score, positive for the second."""

import numpy as np
from scipy import special


def class_indices(scores: np.ndarray) -> np.ndarray:
    return (scores[:, 0] > 0).astype(np.intp) if scores.shape[1] == 1 else scores.argmax(axis=1)


def class_logits(scores: np.ndarray) -> np.ndarray:
    """One logit for each class."""
    return np.hstack([np.zeros_like(scores), scores]) if scores.shape[1] == 1 else scores


def probabilities(scores: np.ndarray) -> np.ndarray:
    return special.softmax(class_logits(scores.astype(np.float64)), axis=1)


def logits_of_votes(shares: np.ndarray) -> np.ndarray:
    # Votes are often unanimous, and the logarithm of zero would leave nothing to calibrate.
    logs = np.log(shares + 0.02)
    return logs[:, 1:] - logs[:, :1] if logs.shape[1] == 2 else logs
