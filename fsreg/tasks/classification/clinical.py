"""What a clinical report shows of a model for two classes (TRIPOD+AI, Collins et al. 2024).

`p` holds probabilities of the second class, and `y` is true for the rows of that class.
"""

from typing import Any

import numpy as np
from scipy import special

from fsreg.tasks.classification.losses import Logistic
from fsreg.tasks.classification.measures import wilson
from fsreg.tasks.newton import maximum_likelihood, wald

# A curve keeps at most so many points.
MOST_POINTS = 200
# A point of the calibration plot stands for at least so many rows, if there are three points or more.
ROWS_IN_A_BIN, MOST_BINS = 15, 10


def calibration(p: np.ndarray, y: np.ndarray) -> dict[str, Any]:
    """The slope, which should be 1; the intercept at a slope of 1, which should be 0; and points to plot."""
    logits, ones = special.logit(p.clip(1e-12, 1 - 1e-12)), np.ones((len(p), 1))
    loss = Logistic(y.astype(int), ones[:, 0], 1)
    fits = {
        "slope": maximum_likelihood(loss, np.column_stack([ones, logits])),
        "intercept": maximum_likelihood(loss, ones, logits),
    }
    count = min(max(len(p) // ROWS_IN_A_BIN, 3), MOST_BINS, len(p))
    bins = np.array_split(np.argsort(p, kind="stable"), count)
    return {name: fit and wald(fit[0][-1], fit[1][-1]) for name, fit in fits.items()} | {
        "bins": [{"predicted": float(p[rows].mean()), **(_share(y[rows]) or {})} for rows in bins]
    }


def at_threshold(p: np.ndarray, y: np.ndarray, threshold: float) -> dict[str, Any]:
    """Each measure with Wilson's interval, or None where no row counts towards it."""
    is_positive = p > threshold
    return {
        "sensitivity": _share(is_positive[y]),
        "specificity": _share(~is_positive[~y]),
        "ppv": _share(y[is_positive]),
        "npv": _share(~y[~is_positive]),
    }


def net_benefit(p: np.ndarray, y: np.ndarray, thresholds: np.ndarray) -> np.ndarray:
    """The true positives for each row, less the false ones at the odds of the threshold (Vickers and Elkin 2006)."""
    found, false_alarms = (len(part) - np.searchsorted(np.sort(part), thresholds) for part in (p[y], p[~y]))
    return (found - false_alarms * thresholds / (1 - thresholds)) / len(p)


def clinical_figures(p: np.ndarray, y: np.ndarray, threshold: float) -> dict[str, Any]:
    """As plain values. Each row must have been predicted once."""
    from sklearn.metrics import average_precision_score, precision_recall_curve, roc_curve

    false_alarms, found, _ = roc_curve(y, p)
    precision, recall, _ = precision_recall_curve(y, p, drop_intermediate=True)
    thresholds = np.arange(1, 100) / 100
    return {
        "prevalence": float(y.mean()),
        "threshold": threshold,
        "at_threshold": at_threshold(p, y, threshold),
        "calibration": calibration(p, y),
        "average_precision": float(average_precision_score(y, p)),
        "roc": _curve(false_positive_rate=false_alarms, sensitivity=found),
        "precision_recall": _curve(recall=recall, precision=precision),
        "decision_curve": _curve(
            threshold=thresholds,
            model=net_benefit(p, y, thresholds),
            treat_all=net_benefit(np.ones(len(p)), y, thresholds),
        ),
    }


def _share(hits: np.ndarray) -> dict[str, float] | None:
    if not len(hits):
        return None
    low, high = wilson(float(hits.mean()), len(hits))
    return {"value": float(hits.mean()), "low": low, "high": high}


def _curve(**columns: np.ndarray) -> dict[str, list[float]]:
    length = len(next(iter(columns.values())))
    kept = np.unique(np.linspace(0, length - 1, MOST_POINTS).round().astype(int))
    return {name: values[kept].round(5).tolist() for name, values in columns.items()}
