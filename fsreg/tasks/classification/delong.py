"""The sampling variance of the area under the ROC curve (DeLong, DeLong and Clarke-Pearson 1988)."""

import numpy as np


def auc_influence(p: np.ndarray, is_positive: np.ndarray) -> np.ndarray:
    """Each row's part of the AUC's sampling error. The sum of their squares is DeLong's variance."""
    influence = np.zeros(len(p))
    for own, sign in ((is_positive, 1), (~is_positive, -1)):
        others, count = np.sort(p[~own]), int(own.sum())
        if count > 1 and len(others):
            below = (np.searchsorted(others, p[own], "left") + np.searchsorted(others, p[own], "right")) / 2
            influence[own] = sign * (below - below.mean()) / len(others) / (count * (count - 1)) ** 0.5
    return influence
