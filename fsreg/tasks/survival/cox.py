"""Cox's partial likelihood with Efron's correction for ties, and its first two derivatives.

A row with the score f and the weight w has the risk r = w exp(f). At a time when d rows have their event, let S be
the sum of r over the stratum's rows that are still at risk, and D the sum over those d rows. That time adds

    mean(w of the d rows) * sum over k = 0, ..., d - 1 of log(S - D k / d)  -  sum of w f over the d rows

to the loss, as in R's `coxph`. Every sum over a risk set is a cumulative sum, so all of this is linear in the rows.
"""

import itertools

import numpy as np
from scipy import sparse

# Scores further than this below the highest count as this far below, which keeps 1 / S**2 finite.
WIDEST_RANGE = 300.0


class PartialLikelihood:
    """The negative log partial likelihood of some rows, as a function of their risk scores.

    Parameters
    ----------
    y : ndarray of shape (rows, 3)
        Time, event and stratum, as `outcomes` gives them.
    weights : ndarray of shape (rows,)
        A row of weight zero counts as absent.

    Examples
    --------
    Of two rows with equal scores, either was as likely to have its event first:

    >>> y = np.array([[1.0, 1, 0], [2.0, 0, 0]])
    >>> round(float(np.exp(-PartialLikelihood(y, np.ones(2)).value(np.zeros(2)))), 3)
    0.5
    """

    def __init__(self, y: np.ndarray, weights: np.ndarray) -> None:
        self.weights = weights.astype(np.float64)
        self.is_event = (y[:, 1] > 0) & (weights > 0)
        # A step is one distinct time of one stratum. Steps are ordered by stratum, then by time.
        order = np.lexsort((y[:, 0], y[:, 2]))
        is_new = np.r_[True, np.diff(y[order][:, [0, 2]], axis=0).any(axis=1)]
        self.step = np.empty(len(y), dtype=np.intp)
        self.step[order] = np.cumsum(is_new) - 1
        n_steps, stratum = int(is_new.sum()), y[order[is_new], 2]
        edges = [0, *(np.flatnonzero(np.diff(stratum)) + 1), n_steps]
        self._strata = [slice(start, end) for start, end in itertools.pairwise(edges)]
        # Each event has one term of Efron's sum, with its own fraction k / d.
        self._events = order[self.is_event[order]]
        self._event_step = at = self.step[self._events]
        tied = np.bincount(at)[at]
        self._fraction = ((np.arange(len(at)) - np.searchsorted(at, at)) / tied)[:, None]
        self._term_weight = (np.bincount(at, self.weights[self._events])[at] / tied)[:, None]
        self._sum_rows, self._sum_terms = _summing(self.step, n_steps), _summing(at, n_steps)

    def value(self, scores: np.ndarray) -> float:
        """The loss, summed over the events, for scores of shape (rows,)."""
        shifted, _, totals = self._risks(scores)
        observed = self.weights[self._events] @ shifted[self._events]
        return float(np.vdot(self._term_weight, np.log(totals)) - observed)

    def by_row(self, scores: np.ndarray) -> np.ndarray:
        """Each row's part of `value`. Tied events share their terms equally, and censored rows have none."""
        shifted, _, totals = self._risks(scores)
        at, losses = self._event_step, np.zeros(len(scores))
        means = np.bincount(at, np.log(totals[:, 0]))[at] / np.bincount(at)[at]
        losses[self._events] = self.weights[self._events] * (means - shifted[self._events])
        return losses

    def gradient(self, scores: np.ndarray) -> np.ndarray:
        """Each row's expected number of events less its observed one: the negative martingale residual."""
        _, risks, totals = self._risks(scores)
        return (risks * self._to_rows(self._term_weight / totals))[:, 0] - self.weights * self.is_event

    def curvature(self, scores: np.ndarray) -> np.ndarray:
        """The diagonal of the Hessian, of shape (rows,)."""
        _, risks, totals = self._risks(scores)
        squares = self._to_rows(self._term_weight / totals**2, 1 - (1 - self._fraction) ** 2)
        return (risks * self._to_rows(self._term_weight / totals) - risks**2 * squares)[:, 0].clip(0)

    def hessian_times(self, scores: np.ndarray, vectors: np.ndarray) -> np.ndarray:
        """The full Hessian times vectors of shape (rows, k), without building the Hessian."""
        _, risks, totals = self._risks(scores)
        means = self._to_terms(risks * vectors) / totals
        hazards = self._term_weight / totals
        return risks * (vectors * self._to_rows(hazards) - self._to_rows(hazards * means))

    def _risks(self, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The scores less their maximum, the rows' risks (rows, 1), and each term's total risk (events, 1)."""
        shifted = (scores.astype(np.float64) - scores.max()).clip(-WIDEST_RANGE)
        risks = (self.weights * np.exp(shifted))[:, None]
        return shifted, risks, self._to_terms(risks)

    def _to_terms(self, values: np.ndarray) -> np.ndarray:
        """For each term, the sum of the rows' values over its risk set, less its fraction of the tied rows'."""
        at_risk = self._sum_rows @ values
        for steps in self._strata:
            at_risk[steps] = np.cumsum(at_risk[steps][::-1], axis=0)[::-1]
        tied = self._sum_terms @ values[self._events]
        return at_risk[self._event_step] - self._fraction * tied[self._event_step]

    def _to_rows(self, values: np.ndarray, fraction: np.ndarray | None = None) -> np.ndarray:
        """The transpose of `_to_terms`: for each row, the sum of the values of the terms that it is part of."""
        so_far = self._sum_terms @ values
        for steps in self._strata:
            so_far[steps] = np.cumsum(so_far[steps], axis=0)
        sums = so_far[self.step]
        tied = self._sum_terms @ (values * (self._fraction if fraction is None else fraction))
        sums[self._events] -= tied[self._event_step]
        return sums


def _summing(groups: np.ndarray, n_groups: int) -> sparse.csc_array:
    """The matrix that adds up the rows of each group."""
    n = len(groups)
    return sparse.csc_array((np.ones(n), groups, np.arange(n + 1)), shape=(n_groups, n))
