"""What the report shows of held-out rows: the survival of risk groups, and calibration at the horizon."""

from typing import Any

import numpy as np

from fsreg.tasks.survival.curves import kaplan_meier, kaplan_meier_interval

NAMES = ("low risk", "middle risk", "high risk")
# A curve is drawn through at most so many times.
MOST_STEPS = 400
# Calibration takes a group for about so many events, within these bounds.
EVENTS_IN_A_GROUP, FEWEST_GROUPS, MOST_GROUPS = 20, 2, 10


def risk_groups(y: np.ndarray, ranks: np.ndarray, predicted: np.ndarray, horizon: float) -> dict[str, Any]:
    """`ranks` are each row's within its own fold, and `predicted` is its survival at the horizon."""
    groups, ticks = (len(NAMES) * ranks).astype(int), _round_times(y[:, 0].max())
    return {
        "horizon": horizon,
        "ticks": ticks.tolist(),
        "groups": [
            {"name": name, **_curve(y[groups == k], ticks, horizon)}
            for k, name in enumerate(NAMES)
            if (groups == k).any()
        ],
        "calibration": _calibration(y, predicted, horizon),
    }


def shares_below(values: np.ndarray) -> np.ndarray:
    """Each value's rank, between 0 and 1. Equal values share their middle rank."""
    ordered = np.sort(values)
    return (ordered.searchsorted(values) + ordered.searchsorted(values, "right")) / (2 * len(values))


def _round_times(end: float) -> np.ndarray:
    """At most ten steps of 1, 2 or 5 times a power of ten, from 0 to `end`."""
    steps = np.array([1, 2, 5, 10]) * 10 ** np.floor(np.log10((end or 1) / 10))
    step = steps[steps * 10 >= end].min(initial=steps[-1])
    return step * np.arange(end // step + 1)


def _curve(y: np.ndarray, ticks: np.ndarray, horizon: float) -> dict[str, Any]:
    curve, (low, high) = kaplan_meier(y), kaplan_meier_interval(y)
    times = curve.times if len(curve.times) <= MOST_STEPS else np.linspace(0, curve.times[-1], MOST_STEPS)
    censored = np.unique(y[y[:, 1] == 0, 0])
    censored = censored if len(censored) <= MOST_STEPS else censored[:0]
    halved = curve.times[curve.values <= 0.5 + 1e-12]
    return {
        "rows": len(y),
        "events": int(y[:, 1].sum()),
        "times": [0.0, *times.tolist()],
        **{
            name: [1.0, *its(times).tolist()]
            for name, its in (("survival", curve), ("low", low), ("high", high))
        },
        "censored": [censored.tolist(), curve(censored).tolist()],
        "at_risk": (y[:, [0]] >= ticks).sum(axis=0).tolist(),
        "median": float(halved[0]) if len(halved) else None,
        "at_horizon": _observed(y, horizon),
    }


def _observed(y: np.ndarray, horizon: float) -> list[float] | None:
    """Survival at the horizon with its interval, unless the group's follow-up ends before it."""
    curve = kaplan_meier(y)
    if curve.times[-1] < horizon and curve.values[-1] > 0:
        return None
    return [float(its(np.array(horizon))) for its in (curve, *kaplan_meier_interval(y))]


def _calibration(y: np.ndarray, predicted: np.ndarray, horizon: float) -> list[dict[str, Any]]:
    """Probabilities, unlike scores, mean the same in every fold, so the rows are grouped by them."""
    y, predicted = y[~np.isnan(predicted)], predicted[~np.isnan(predicted)]
    count = np.clip(y[y[:, 0] <= horizon, 1].sum() // EVENTS_IN_A_GROUP, FEWEST_GROUPS, MOST_GROUPS)
    groups = (count * shares_below(predicted)).astype(int)
    points = [
        {"predicted": float(predicted[groups == k].mean()), "observed": _observed(y[groups == k], horizon)}
        for k in np.unique(groups)
    ]
    return [point for point in points if point["observed"]]
