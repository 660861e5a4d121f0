"""How well risk scores and survival curves agree with censored times.

Rows are compared only with rows of their own stratum. The measures that correct for censoring estimate it from the
rows that they score. A measure that the rows cannot give, such as a C with no comparable pair, is NaN.
"""

import math

import numpy as np

from fsreg.tasks.survival.curves import still_followed
from fsreg.tasks.survival.outcomes import rows_by_stratum, times_and_events

# Rows within a block are compared pair by pair, and with all later blocks through a histogram of their scores.
BLOCK = 512


def harrell_c(y: np.ndarray, scores: np.ndarray, weights: np.ndarray | None = None) -> float:
    """Harrell's concordance: the share of comparable pairs in which the earlier event has the higher score.

    A pair is comparable if one row has its event while the other is still known to be free of it. Equal scores count
    as one half, and a pair weighs the product of its rows' weights.

    >>> y = np.array([[1.0, 1, 0], [2.0, 1, 0], [3.0, 0, 0]])
    >>> round(harrell_c(y, np.array([2.0, 0.0, 1.0])), 3)
    0.667
    """
    concordant, comparable = pair_counts(y, scores, weights)
    return _ratio(concordant.sum(), comparable.sum())


def uno_c(y: np.ndarray, scores: np.ndarray, until: float) -> float:
    """Uno's concordance over the events before `until`, which does not depend on how rows were censored."""
    concordant, comparable = pair_counts(y, scores)
    weights = _event_weights(y) ** 2 * (y[:, 0] < until)
    return _ratio(weights @ concordant, weights @ comparable)


def auc_at(y: np.ndarray, scores: np.ndarray, time: float) -> float:
    """The AUC for telling rows with an event by `time` from rows that are still free of it (cumulative/dynamic)."""
    is_control = y[:, 0] > time
    # As two times with no censoring before the second, this is a weighted concordance.
    pairs = np.column_stack([is_control, ~is_control, y[:, 2]])
    return harrell_c(pairs, scores, np.where(is_control, 1.0, _event_weights(y)))


def brier_losses(y: np.ndarray, survival: np.ndarray, times: np.ndarray) -> np.ndarray:
    """Each row's part of Graf's Brier score at each time. `survival` and the result are (rows, times)."""
    is_free = y[:, [0]] > times
    free_weights = _inverse(still_followed(y)(times))
    return np.where(is_free, (1 - survival) ** 2 * free_weights, survival**2 * _event_weights(y)[:, None])


def integrated_brier_losses(y: np.ndarray, survival: np.ndarray, times: np.ndarray) -> np.ndarray:
    """Each row's Brier loss, averaged over the span of `times`. Their mean is the integrated Brier score."""
    losses = brier_losses(y, survival, times)
    span = times[-1] - times[0]
    return np.trapezoid(losses, times, axis=1) / span if span > 0 else losses[:, 0]


def concordance_by_row(y: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """Values whose mean is Harrell's C, and whose standard error is its own (the infinitesimal jackknife).

    Without a comparable pair they are all one half.
    """
    concordant, comparable = np.add(pair_counts(y, scores), pair_counts(y, scores, as_later=True))
    if not comparable.any():
        return np.full(len(y), 0.5)
    concordance = concordant.sum() / comparable.sum()
    return concordance + 2 * (concordant - concordance * comparable) / comparable.mean()


def default_horizon(time: np.ndarray, event: np.ndarray) -> float:
    """A round time by which about three quarters of the events have happened, while a fifth of the rows is followed."""
    latest = min(np.quantile(time[event] if event.any() else time, 0.75), np.quantile(time, 0.8))
    if latest <= 0:
        return 0.0
    digits = 1 - math.floor(math.log10(latest))
    return round(math.floor(latest * 10.0**digits) / 10.0**digits, digits)


def pair_counts(
    y: np.ndarray, scores: np.ndarray, weights: np.ndarray | None = None, as_later: bool = False
) -> tuple[np.ndarray, np.ndarray]:
    """For each row, the weight of the concordant and of the comparable pairs in which it has the earlier event.

    With `as_later`, of the pairs in which it is the other row.
    """
    time, event = times_and_events(y)
    weights = np.ones(len(y)) if weights is None else weights
    # A row that is censored at the time of an event counts as having outlived it.
    place = 2 * np.unique(time, return_inverse=True)[1] + ~event
    own, others = weights * event, weights
    if as_later:
        place, scores, own, others = -place, -scores, others, own
    concordant, comparable = np.zeros(len(y)), np.zeros(len(y))
    for rows in rows_by_stratum(y):
        concordant[rows] = _lower_and_later(place[rows], scores[rows], others[rows])
        totals = np.bincount(rank := np.unique(place[rows], return_inverse=True)[1], others[rows])
        comparable[rows] = np.append(np.cumsum(totals[:0:-1])[::-1], 0)[rank]
    return concordant * own, comparable * own


def _lower_and_later(place: np.ndarray, scores: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """For each row, the weight of the rows at a later place with a lower score, and half that of equal scores."""
    distinct, rank = np.unique(scores, return_inverse=True)
    order = np.argsort(-place, kind="stable")
    # Rows that share a place are never split between blocks, so a long tie gets a block of its own.
    ties = np.flatnonzero(np.diff(place[order], prepend=np.inf, append=-np.inf))
    near = np.searchsorted(ties, np.arange(BLOCK, len(place), BLOCK))
    later, counts = np.zeros(len(distinct)), np.empty(len(place))
    for rows in np.split(order, np.unique(ties[np.append(near - 1, near)])):
        counts[rows] = (np.cumsum(later) - later / 2)[rank[rows]]
        if len(rows) and place[rows[0]] != place[rows[-1]]:
            is_lower = (1 + np.sign(rank[rows, None] - rank[rows])) / 2
            counts[rows] += ((place[rows] > place[rows, None]) * is_lower) @ weights[rows]
        np.add.at(later, rank[rows], weights[rows])
    return counts


def _event_weights(y: np.ndarray) -> np.ndarray:
    """The inverse of the chance that each event was observed; zero for censored rows."""
    time, event = times_and_events(y)
    return event * _inverse(still_followed(y)(time))


def _inverse(chances: np.ndarray) -> np.ndarray:
    return np.divide(1, chances, out=np.zeros(len(chances)), where=chances > 0)


def _ratio(part: float, whole: float) -> float:
    return float(part / whole) if whole > 0 else math.nan
