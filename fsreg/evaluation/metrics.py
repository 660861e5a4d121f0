"""The figures that a run reports."""

import warnings

import numpy as np
import torch
from torchmetrics import functional as tm

from fsreg.data.target import Target, class_indices, probabilities


def metrics(target: Target, scores: np.ndarray, y: np.ndarray) -> dict[str, float]:
    """From a model's `scores` and the labels or values as they were written. Every row counts once.

    A label that training never saw is an error, and is left out of the figures that need its probability.
    """
    if target.labels is None:
        predicted, wanted = (
            torch.tensor(scores, dtype=torch.float64),
            torch.tensor(y.astype(float).reshape(scores.shape)),
        )
        figures = {
            "rmse": tm.mean_squared_error(predicted, wanted, squared=False),
            "mae": tm.mean_absolute_error(predicted, wanted),
        }
        if len(y) > 1:
            figures["r2"] = tm.r2_score(predicted - wanted.mean(dim=0), wanted - wanted.mean(dim=0))
        return {name: float(value) for name, value in figures.items()}
    codes, k = target.encode(y), len(target.labels)
    # One more class stands for all the unseen ones.
    predicted, wanted = torch.tensor(class_indices(scores)), torch.tensor(np.where(codes < 0, k, codes))
    right, wrong = tm.classification.multiclass_stat_scores(predicted, wanted, k + 1, average="micro")[
        :2
    ].tolist()
    figures = {
        "error": wrong / (right + wrong),
        "macro_f1": tm.classification.multiclass_f1_score(predicted, wanted, k + 1),
    }
    p, wanted = torch.tensor(probabilities(scores[codes >= 0])), wanted[wanted < k]
    if len(present := wanted.unique()) > 1:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "No (positive|negative) samples")
            figures["auc"] = tm.classification.multiclass_auroc(p, wanted, k, average=None)[present].mean()
    if len(wanted):
        figures["log_loss"] = torch.nn.functional.nll_loss(p.clamp_min(1e-300).log(), wanted)
        figures["brier"] = tm.mean_squared_error(p, torch.nn.functional.one_hot(wanted, k).double()) * k
    return {name: float(value) for name, value in figures.items()}
