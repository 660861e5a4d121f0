"""Noticing that new rows are on another scale than the training rows, and correcting that."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from fsreg.data.dataset import Matrix
from fsreg.data.preprocessing.moments import Moments, row_blocks, sample_rows
from fsreg.data.reading.cells import examples
from fsreg.errors import FsregError, warn

# A feature has drifted if its mean moved by this many standard deviations, beyond what chance explains,
SHIFT = 0.5
# or if its spread changed by this factor.
STRETCH = 3.0
# With fewer rows than this, a spread is too noisy to compare.
MIN_COHORT = 20
# Re-standardising also removes true differences between cohorts, so it is advised only if this share moved.
MIN_DRIFTED_SHARE = 0.2


@dataclass(frozen=True)
class Reference:
    """Summary statistics of the dense training columns, to compare new rows with."""

    count: np.ndarray
    mean: np.ndarray
    spread: np.ndarray
    #: The interquartile range, which rare large values do not change. Saved models store it under this name.
    middle: np.ndarray

    @classmethod
    def fit(cls, X: Matrix) -> "Reference | None":
        """Return None for sparse rows, since most of their features are too rare to have a scale."""
        if not isinstance(X, np.ndarray):
            return None
        moments = cohort_moments([X])
        return cls(moments.count, moments.mean, moments.spread, _interquartile_range(X))

    def drifted(self, X: Matrix, names: Sequence[str]) -> list[str]:
        """List the features whose mean or spread differs from training, the most changed first."""
        if not isinstance(X, np.ndarray) or not len(X):
            return []
        now = cohort_moments([X])
        # The error includes the cohort's own spread, so that one outlier is not mistaken for a shift.
        error = np.sqrt(
            np.maximum(now.spread, self.spread) ** 2 / np.maximum(now.count, 1)
            + self.spread**2 / np.maximum(self.count, 1)
        )
        chance = (np.sqrt(2 * np.log(len(names))) + 2) * error + 1e-6 * np.abs(self.mean) * (self.spread == 0)
        shift = np.abs(now.mean - self.mean)
        moved = shift > SHIFT * np.maximum(self.spread, now.spread) + chance
        if min(len(X), self.count.max()) >= MIN_COHORT:
            factor, middle = (
                STRETCH * (1 + 8 / np.sqrt(min(len(X), self.count.max()))),
                _interquartile_range(X),
            )
            wider = (now.spread > STRETCH * self.spread) & (middle > factor * self.middle)
            narrower = (STRETCH * now.spread < self.spread) & (factor * middle < self.middle)
            moved |= (wider | narrower) & (self.middle > 0) & (middle > 0) & (now.count >= MIN_COHORT)
        moved &= (now.count > 0) & (self.count > 0)
        # With very few rows, odd values are common. Only a change in most features is evidence of drift.
        if len(X) < MIN_COHORT // 4 and moved.mean() < 0.5:
            return []
        size = shift / np.where(self.spread > 0, self.spread, 1.0)
        return [names[i] for i in sorted(np.flatnonzero(moved).tolist(), key=lambda i: -size[i])]

    def warn_of_drift(self, X: Matrix, names: Sequence[str], key: str, place: str = "") -> None:
        """Warn of the drifted features. `key` is what the user would type to re-standardise the rows."""
        if not (drifted := self.drifted(X, names)):
            return
        if len(drifted) >= MIN_DRIFTED_SHARE * len(names):
            advice = f"If these rows are a cohort like the training rows, measured otherwise, add {key}."
        else:
            advice = "The others are as before, so check these columns' units and values."
        warn(
            f"{place}{len(drifted):,} of {len(names):,} features are on another scale than in training: "
            f"{examples(drifted)}. {advice}"
        )

    def restandardised(self, X: Matrix, cohort: Moments | None = None) -> np.ndarray:
        """Shift and scale each column to its training mean and spread.

        Where `X` is one batch of a cohort, pass `cohort_moments` of all its batches.
        """
        if not isinstance(X, np.ndarray):
            raise FsregError("Only dense rows can be re-standardised.")
        cohort = cohort or cohort_moments([X])
        if cohort.count.max() < MIN_COHORT // 4:
            raise FsregError(f"Re-standardising needs a cohort of at least {MIN_COHORT // 4} rows.")
        return (X - cohort.mean) * (self.spread / np.where(cohort.spread > 0, cohort.spread, 1.0)) + self.mean

    def to_state(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        return {"kind": "moments"}, dict(vars(self))

    @classmethod
    def from_state(cls, values: dict[str, Any], tensors: dict[str, np.ndarray]) -> "Reference":
        return cls(**tensors)


def cohort_moments(batches: Iterable[np.ndarray]) -> Moments:
    """The means and spreads of a cohort that comes in batches."""
    return Moments.of(X[rows] for X in batches for rows in row_blocks(X))


def _interquartile_range(X: np.ndarray) -> np.ndarray:
    # Sorting puts NaN last, and is far quicker on wide rows than nanquantile.
    ordered = np.sort(sample_rows(X, cells=1_000_000), axis=0)
    last, columns = np.maximum((~np.isnan(ordered)).sum(axis=0) - 1, 0), np.arange(X.shape[1])
    return np.nan_to_num(ordered[last - last // 4, columns] - ordered[last // 4, columns])
