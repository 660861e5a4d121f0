"""Survival curves: Kaplan and Meier's estimate for a group, and Breslow's baseline hazard for a Cox model."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from fsreg.tasks.survival.outcomes import rows_by_stratum, times_and_events


@dataclass(frozen=True)
class Steps:
    """A step function of time, which takes each value from its time on.

    >>> Steps(np.array([2.0, 5.0]), np.array([0.8, 0.4]), before=1.0)(np.array([1, 2, 9])).tolist()
    [1.0, 0.8, 0.4]
    """

    times: np.ndarray
    values: np.ndarray
    #: The value before the first time.
    before: float

    @property
    def x(self) -> np.ndarray:
        """scikit-survival's name for the times."""
        return self.times

    @property
    def y(self) -> np.ndarray:
        return self.values

    def __call__(self, times: np.ndarray) -> np.ndarray:
        return np.r_[self.before, self.values][np.searchsorted(self.times, times, side="right")]


def risk_table(
    y: np.ndarray, weights: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The distinct times and, at each, the weight of the rows at risk, of the events and of the censored rows."""
    time, event = times_and_events(y)
    weights = np.ones(len(y)) if weights is None else weights
    times, at = np.unique(time, return_inverse=True)
    events, censored = np.bincount(at, weights * event), np.bincount(at, weights * ~event)
    return times, np.cumsum((events + censored)[::-1])[::-1], events, censored


def kaplan_meier(y: np.ndarray) -> Steps:
    """The share of the rows that is still free of the event at each time.

    >>> kaplan_meier(np.array([[1.0, 1], [2.0, 0], [3.0, 1], [4.0, 0]])).values.tolist()
    [0.75, 0.75, 0.375, 0.375]
    """
    times, at_risk, events, _ = risk_table(y)
    return Steps(times, np.cumprod(1 - events / at_risk), 1.0)


def kaplan_meier_interval(y: np.ndarray) -> tuple[Steps, Steps]:
    """The pointwise 95% interval of `kaplan_meier`, from Greenwood's variance on the log(-log) scale."""
    times, at_risk, events, _ = risk_table(y)
    survival = kaplan_meier(y).values
    with np.errstate(divide="ignore", invalid="ignore"):
        error = np.sqrt(np.cumsum(events / (at_risk * (at_risk - events)))) / -np.log(survival)
    factor = np.exp(special.ndtri(0.975) * np.where(np.isfinite(error), error, 0))
    return Steps(times, survival**factor, 1.0), Steps(times, survival ** (1 / factor), 1.0)


def still_followed(y: np.ndarray) -> Steps:
    """The chance of not being censored by each time. At a tie, events come before censoring."""
    times, at_risk, events, censored = risk_table(y)
    return Steps(times, np.cumprod(1 - censored / np.maximum(at_risk - events, 1)), 1.0)


@dataclass(frozen=True)
class BaselineHazard:
    """The cumulative hazard of a row whose risk score is zero, in each stratum.

    It is kept as a logarithm, so that no score can overflow.
    """

    #: The steps of each stratum, in the order of the strata's numbers. The last time is the end of follow-up.
    log_hazards: tuple[Steps, ...]

    @classmethod
    def fit(
        cls, y: np.ndarray, scores: np.ndarray, weights: np.ndarray, n_strata: int = 1
    ) -> "BaselineHazard":
        """Breslow's estimate. A stratum with no rows here has no hazard and no follow-up."""
        y, scores, weights = y[weights > 0], scores[weights > 0].astype(np.float64), weights[weights > 0]
        curves = [Steps(np.zeros(1), np.full(1, -np.inf), -np.inf)] * n_strata
        for rows in rows_by_stratum(y):
            rows = rows[np.argsort(y[rows, 0], kind="stable")]
            times, _, events, _ = risk_table(y[rows], weights[rows])
            log_risk = np.logaddexp.accumulate((scores[rows] + np.log(weights[rows]))[::-1])[::-1]
            with np.errstate(divide="ignore"):
                log_jumps = np.log(events) - log_risk[np.searchsorted(y[rows, 0], times)]
            kept = (events > 0) | (times == times[-1])
            curves[int(y[rows[0], 2])] = Steps(times[kept], np.logaddexp.accumulate(log_jumps)[kept], -np.inf)
        return cls(tuple(curves))

    @property
    def end(self) -> float:
        """The longest follow-up of any training row."""
        return max(float(curve.times[-1]) for curve in self.log_hazards)

    def to_lists(self) -> list[dict[str, list[float]]]:
        """For JSON, which cannot hold the logarithm of a hazard of zero."""
        return [
            {"times": curve.times.tolist(), "log_hazards": curve.values.clip(-1e300).tolist()}
            for curve in self.log_hazards
        ]

    @classmethod
    def from_lists(cls, curves: list[dict[str, list[float]]]) -> "BaselineHazard":
        return cls(
            tuple(Steps(np.array(its["times"]), np.array(its["log_hazards"]), -np.inf) for its in curves)
        )

    def survival(self, scores: np.ndarray, strata: np.ndarray, times: np.ndarray) -> np.ndarray:
        """The chance that each row is still free of the event at each time, (rows, times). NaN for stratum -1."""
        by_stratum = [*(curve(times) for curve in self.log_hazards), np.full(len(times), np.nan)]
        log_hazards = np.array(by_stratum)[strata.astype(np.intp)]
        with np.errstate(over="ignore"):
            return np.exp(-np.exp(scores[:, None] + log_hazards))

    def median(self, scores: np.ndarray, strata: np.ndarray) -> np.ndarray:
        """The first time at which survival is at most one half; infinite if that is after the follow-up ends."""
        medians = np.full(len(scores), np.nan)
        for stratum in np.unique(strata[strata >= 0]):
            curve, rows = self.log_hazards[int(stratum)], strata == stratum
            at = np.searchsorted(curve.values, np.log(np.log(2)) - scores[rows])
            medians[rows] = np.r_[curve.times, np.inf][at]
        return medians
