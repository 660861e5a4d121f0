"""Cox's partial likelihood with Efron's correction for ties, and its first two derivatives.

A row with the score f and the weight w has the risk r = w exp(f). At a time when d rows have their event, let S be
the sum of r over the stratum's rows that are still at risk, and D the sum over those d rows. That time adds

    mean(w of the d rows) * sum over k = 0, ..., d - 1 of log(S - D k / d)  -  sum of w f over the d rows

to the loss, as in R's `coxph`. Every sum over a risk set is a cumulative sum, so all of this is linear in the rows.
"""

import itertools
from typing import NamedTuple

import numpy as np

# Scores further than this below the highest count as this far below, which keeps 1 / S**2 finite.
WIDEST_RANGE = 300.0


class _Risks(NamedTuple):
    #: The scores less their maximum, of shape (rows,).
    shifted: np.ndarray
    #: Each row's risk (rows, 1), each term's total risk (events, 1), and each row's expected events (rows, 1).
    risks: np.ndarray
    totals: np.ndarray
    expected: np.ndarray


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
        # Rows are ordered by stratum and time, with a time's events first. Each event has one term of Efron's sum.
        self._order = order = np.lexsort((~self.is_event, y[:, 0], y[:, 2]))
        time, stratum, n = y[order, 0], y[order, 2], len(y)
        step = np.cumsum(_is_first(time) | _is_first(stratum))
        places = np.flatnonzero(self.is_event[order])
        self._events, is_first = order[places], _is_first(step[places])
        self._tie_starts, self._tie = np.flatnonzero(is_first), np.cumsum(is_first) - 1
        self._has_ties = not is_first.all()
        tied, rank = np.bincount(self._tie)[self._tie], np.arange(len(places)) - self._tie_starts[self._tie]
        self._fraction = (rank / tied)[:, None]
        self._term_weight = self._tie_means(self.weights[self._events])[:, None]
        # Where a term's risk set starts, with and without its tied events. The place n stands for an empty set.
        self._start, after = places - rank, places - rank + tied
        self._after = np.where(np.append(stratum, np.nan)[after] == stratum[places], after, n)
        # The last term that each row is at risk for, or the place after all the terms if there is none.
        last = np.searchsorted(step[places], step, side="right") - 1
        self._last_term = np.empty(n, dtype=np.intp)
        self._last_term[order] = np.where(
            np.append(stratum[places], np.nan)[last] == stratum, last, len(places)
        )
        self._last: tuple[np.ndarray, _Risks] | None = None
        self._row_strata, self._term_strata = _runs(stratum), _runs(stratum[places])

    def value(self, scores: np.ndarray) -> float:
        """The loss, summed over the events, for scores of shape (rows,)."""
        shifted, _, totals, _ = self._at(scores)
        observed = self.weights[self._events] @ shifted[self._events]
        return float(np.vdot(self._term_weight, np.log(totals)) - observed)

    def by_row(self, scores: np.ndarray) -> np.ndarray:
        """Each row's part of `value`. Tied events share their terms equally, and censored rows have none."""
        shifted, _, totals, _ = self._at(scores)
        losses, means = np.zeros(len(scores)), self._tie_means(np.log(totals[:, 0]))
        losses[self._events] = self.weights[self._events] * (means - shifted[self._events])
        return losses

    def gradient(self, scores: np.ndarray) -> np.ndarray:
        """Each row's expected number of events less its observed one: the negative martingale residual."""
        return self._at(scores).expected[:, 0] - self.weights * self.is_event

    def curvature(self, scores: np.ndarray) -> np.ndarray:
        """The diagonal of the Hessian, of shape (rows,)."""
        _, risks, totals, expected = self._at(scores)
        squares = self._to_rows(self._term_weight / totals**2, 1 - (1 - self._fraction) ** 2)
        return (expected - risks**2 * squares)[:, 0].clip(0)

    def hessian_times(self, scores: np.ndarray, vectors: np.ndarray) -> np.ndarray:
        """The full Hessian times vectors of shape (rows, k), without building the Hessian."""
        _, risks, totals, expected = self._at(scores)
        sums = self._to_terms(risks * vectors) * (self._term_weight / totals**2)
        return expected * vectors - risks * self._to_rows(sums)

    def _at(self, scores: np.ndarray) -> _Risks:
        """A Newton step asks several times at one point, so the last answer is kept."""
        if (last := self._last) is None or not (last[0] == scores).all():
            shifted = np.maximum(scores.astype(np.float64) - scores.max(), -WIDEST_RANGE)
            risks = (self.weights * np.exp(shifted))[:, None]
            totals = self._to_terms(risks)
            expected = risks * self._to_rows(self._term_weight / totals)
            self._last = last = scores.copy(), _Risks(shifted, risks, totals, expected)
        return last[1]

    def _to_terms(self, values: np.ndarray) -> np.ndarray:
        """For each term, the sum of the rows' values over its risk set, less its fraction of the tied rows'."""
        ordered, at_risk = values[self._order], np.zeros((len(values) + 1, values.shape[1]))
        for rows in self._row_strata:
            ordered[rows][::-1].cumsum(axis=0, out=at_risk[rows][::-1])
        if not self._has_ties:
            return at_risk[self._start]
        return (1 - self._fraction) * at_risk[self._start] + self._fraction * at_risk[self._after]

    def _to_rows(self, values: np.ndarray, fraction: np.ndarray | None = None) -> np.ndarray:
        """The transpose of `_to_terms`: for each row, the sum of the values of the terms that it is part of."""
        so_far = np.zeros((len(values) + 1, values.shape[1]))
        for terms in self._term_strata:
            values[terms].cumsum(axis=0, out=so_far[terms])
        sums = so_far[self._last_term]
        if self._has_ties:
            missed = values * (self._fraction if fraction is None else fraction)
            sums[self._events] -= np.add.reduceat(missed, self._tie_starts)[self._tie]
        return sums

    def _tie_means(self, values: np.ndarray) -> np.ndarray:
        """For each event, the mean of these values over the events that it is tied with."""
        return (np.bincount(self._tie, values) / np.bincount(self._tie))[self._tie]


def _is_first(values: np.ndarray) -> np.ndarray:
    """True where a value differs from the one before it."""
    is_first = np.ones(len(values), dtype=bool)
    is_first[1:] = values[1:] != values[:-1]
    return is_first


def _runs(values: np.ndarray) -> list[slice]:
    """The stretches of equal values."""
    edges = [*np.flatnonzero(_is_first(values)).tolist(), len(values)]
    return [slice(start, end) for start, end in itertools.pairwise(edges)]
