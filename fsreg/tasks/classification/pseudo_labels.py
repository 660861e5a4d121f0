"""Soft labels for unlabelled rows, in which each class keeps its share."""

import numpy as np
from scipy import special

from fsreg.tasks.classification.scores import class_logits

# As a share of the outputs' spread.
TEMPERATURE = 0.15
STEPS = 20


def pseudo_labels(outputs: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """(rows, outputs): sharpened probabilities, scaled to the classes' shares by Sinkhorn's iteration.

    Without that scaling, self-training lets the largest class swallow the others.

    >>> outputs = np.array([[1.0], [2.0], [3.0], [4.0]])
    >>> pseudo_labels(outputs, np.array([0.75, 0.25])).round().ravel().tolist()
    [0.0, 0.0, 0.0, 1.0]
    """
    logits = class_logits(outputs - outputs.mean(axis=0))
    logits = logits - logits.mean(axis=1, keepdims=True)
    chances = special.softmax(logits / (TEMPERATURE * logits.std() or 1.0), axis=1) + 1e-9
    for _ in range(STEPS):
        chances *= shares / chances.mean(axis=0).clip(1e-30)
        chances /= chances.sum(axis=1, keepdims=True)
    return chances[:, -outputs.shape[1] :]
