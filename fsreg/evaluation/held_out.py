"""Predictions for rows that no choice had seen, and the 95% intervals of their measures."""

import functools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special

from fsreg.data.dataset import Dataset
from fsreg.tasks.base import Task
from fsreg.tasks.classification.measures import wilson

JACKKNIFE_GROUPS = 20


@dataclass(frozen=True)
class Tested:
    """One test part: its rows' positions in the data, their scores, and the task of the model that gave those."""

    rows: np.ndarray
    scores: np.ndarray
    task: Task


@dataclass(frozen=True)
class HeldOutRows:
    data: Dataset
    parts: Sequence[Tested]
    #: Test rows over training rows, where the parts' training rows overlap; otherwise 0.
    overlap: float = 0.0
    #: Whether each part is another population, so that only the parts themselves are independent.
    parts_are_cohorts: bool = False

    def y(self, part: Tested) -> np.ndarray:
        assert self.data.y is not None
        return self.data.y[part.rows]

    @functools.cached_property
    def metrics(self) -> list[dict[str, float]]:
        return [part.task.metrics(part.scores, self.y(part)) for part in self.parts]

    def pooled(self, once: bool = False, poolable: bool = False) -> tuple[np.ndarray, np.ndarray]:
        """The scores and targets of all parts.

        With `once`, only each row's first prediction. With `poolable`, the scores go through `Task.poolable`.
        """
        rows = np.concatenate([part.rows for part in self.parts])
        at = np.sort(np.unique(rows, return_index=True)[1]) if once else slice(None)
        assert self.data.y is not None
        scores = np.concatenate(
            [
                part.task.poolable(part.scores, self.y(part)) if poolable else part.scores
                for part in self.parts
            ]
        )
        return scores[at], self.data.y[rows[at]]

    def intervals(self, required: Sequence[str]) -> dict[str, dict[str, float]]:
        """Of every measure whose variance has a formula, and of the `required` ones in any case."""
        found = {name: self._interval(name, name in required) for name in dict.fromkeys(self._names())}
        return {name: interval for name, interval in found.items() if interval}

    def difference(self, other: "HeldOutRows", metric: str) -> dict[str, float] | None:
        """This model's measure less another model's, paired over the same rows."""
        pairs = [
            (mine[metric] - theirs[metric], _paired(self._influence(a, metric), other._influence(b, metric)))
            for a, b, mine, theirs in zip(self.parts, other.parts, self.metrics, other.metrics, strict=True)
            if metric in mine and metric in theirs
        ]
        value, margin = self._mean_and_margin(pairs)
        if not math.isfinite(margin):
            return None
        most = 1.0 if metric in self.parts[0].task.config.bounded else math.inf
        return {"value": value, "low": max(value - margin, -most), "high": min(value + margin, most)}

    def _names(self) -> list[str]:
        return [name for figures in self.metrics for name in figures]

    def _interval(self, metric: str, is_required: bool) -> dict[str, float] | None:
        first = self.parts[0]
        if not is_required and first.task.influence(metric, first.scores, self.y(first)) is None:
            return None
        parts = zip(self.parts, self.metrics, strict=True)
        value, margin = self._mean_and_margin(
            [(its[metric], self._influence(part, metric)) for part, its in parts if metric in its]
        )
        if not math.isfinite(margin):
            return None
        if metric in first.task.config.bounded:
            # On the logit scale. Near 0 or 1 a few rows vary little, which is no certainty, so Wilson's is the least.
            low, high = wilson(value, first.task.effective_rows(metric, self.pooled(once=True)[1]))
            if 0 < value < 1:
                ends = special.expit(
                    special.logit(value) + np.array([-1, 1]) * margin / (value * (1 - value))
                )
                low, high = min(low, ends[0]), max(high, ends[1])
            return {"value": value, "low": max(float(low), 0.0), "high": min(float(high), 1.0)}
        if 0 < margin < value:
            # A loss is positive and skewed, so its interval is made on the log scale.
            return {
                "value": value,
                "low": value * math.exp(-margin / value),
                "high": value * math.exp(margin / value),
            }
        return {
            "value": value,
            "low": max(value - margin, 0.0) if value >= 0 else value - margin,
            "high": value + margin,
        }

    def _mean_and_margin(self, parts: Sequence[tuple[float, np.ndarray]]) -> tuple[float, float]:
        """From each part's value and its units' influence. The margin is NaN where there are too few units."""
        if not parts:
            return math.nan, math.nan
        values, count = [value for value, _ in parts], len(parts)
        within = float(np.mean([np.square(influence).sum() for _, influence in parts]))
        between = float(np.var(values, ddof=1)) if count > 1 else 0.0
        units = count if self.parts_are_cohorts else min(sum(len(its) for _, its in parts), len(self.data))
        # Nadeau and Bengio (2003): training sets that overlap make the parts' errors move together.
        variance = max(within, between) * (1 / count + self.overlap)
        return float(np.mean(values)), float(special.stdtrit(units - 1, 0.975) * variance**0.5)

    def _influence(self, part: Tested, metric: str) -> np.ndarray:
        """For each of the part's independent units, which are its groups or else its rows."""
        y, units = self.y(part), np.arange(len(part.rows))
        if self.data.groups is not None and len(set(self.data.groups[part.rows].tolist())) > 1:
            units = np.unique(self.data.groups[part.rows], return_inverse=True)[1]
        if (by_row := part.task.influence(metric, part.scores, y)) is None:
            return _jackknife(lambda kept: part.task.metrics(part.scores[kept], y[kept]).get(metric), units)
        n_units, n_rows = units.max() + 1, len(units)
        return np.bincount(units, by_row) * (n_units / max(n_units - 1, 1) * (n_rows - 1) / n_rows) ** 0.5


def _paired(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return first - second if len(first) == len(second) else np.concatenate([first, second])


def _jackknife(measure: Callable[[np.ndarray], Any], units: np.ndarray) -> np.ndarray:
    """The influence of each of a few groups of units, from leaving it out."""
    groups = units % JACKKNIFE_GROUPS
    count = groups.max() + 1
    values = np.array(
        [measure(groups != group) if count > 1 else None for group in range(count)], dtype=float
    )
    if np.isnan(values).all():
        return np.zeros(count)
    return np.nan_to_num(np.nanmean(values) - values) * ((count - 1) / count) ** 0.5
