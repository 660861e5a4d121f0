"""Putting batches of rows on one scale, by their features alone and never by their labels.

Each batch has a shift and a stretch for each feature. As in ComBat (Johnson, Li and Rabinovic 2007), those are
shrunk towards what the batch does to all the features, so that a small batch does not lose its own signal.
"""

import dataclasses
import zlib
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from fsreg.data.preprocessing.moments import Moments
from fsreg.data.preprocessing.steps import Step

#: The code of the rows that do not name their batch. Together they are one new batch.
UNNAMED = -1
# A feature's variance in a batch is averaged with the batch's usual one, which counts as this many rows.
PRIOR_ROWS = 10


def batch_code(name: str | None) -> int:
    """The number by which a saved model knows a batch."""
    return UNNAMED if name is None else zlib.crc32(name.encode(errors="replace"))


@dataclass(frozen=True)
class Align(Step):
    """x = (x - shifts[b, j]) / stretches[b, j] + centre[j], for a row of batch b."""

    is_columnwise = True
    columns: np.ndarray
    #: The common scale: each column's mean, and its standard deviation within batches.
    centre: np.ndarray
    spread: np.ndarray
    #: The sorted codes of the known batches. `shifts` and `stretches` have a row for each.
    codes: np.ndarray
    shifts: np.ndarray
    stretches: np.ndarray

    @classmethod
    def fit(cls, columns: np.ndarray, batches: Mapping[int, Moments]) -> "Align":
        """From the moments of all the columns in each training batch."""
        counts, means, spreads = (
            np.array([getattr(moments, part)[columns] for moments in batches.values()])
            for part in ("count", "mean", "spread")
        )
        centre = (counts * means).sum(axis=0) / np.maximum(counts.sum(axis=0), 1)
        freedom = np.maximum(counts - 1, 0).sum(axis=0)
        spread = np.sqrt((counts * spreads**2).sum(axis=0) / np.maximum(freedom, 1))
        none = np.empty((0, len(columns)))
        return cls(columns, centre, spread, np.empty(0, np.int64), none, none).including(batches)

    def including(self, batches: Mapping[int, Moments]) -> "Align":
        """The step with these new batches among its known ones."""
        shifts, stretches = zip(*map(self._estimate, batches.values()), strict=True)
        codes = np.append(self.codes, list(batches))
        order = np.argsort(codes)
        return dataclasses.replace(
            self,
            codes=codes[order],
            shifts=np.vstack([self.shifts, *shifts])[order],
            stretches=np.vstack([self.stretches, *stretches])[order],
        )

    def _estimate(self, moments: Moments) -> tuple[np.ndarray, np.ndarray]:
        """One batch's shifts and stretches."""
        count, shifts = moments.count[self.columns], moments.mean[self.columns].copy()
        stretches, used = np.ones(len(shifts)), (count > 0) & (self.spread > 0)
        if not used.any():
            return shifts, stretches
        # All that follows is in units of the spread within batches.
        n, unit = count[used], self.spread[used]
        squares = n * (moments.spread[self.columns][used] / unit) ** 2
        usual = (squares.sum() + PRIOR_ROWS) / ((n - 1).sum() + PRIOR_ROWS)
        variances = (squares + PRIOR_ROWS * usual) / (n - 1 + PRIOR_ROWS)
        offsets, noise = (shifts[used] - self.centre[used]) / unit, variances / n
        between = max(offsets.var() - noise.mean(), 0.0)
        offsets = offsets.mean() + between / (between + noise) * (offsets - offsets.mean())
        shifts[used], stretches[used] = self.centre[used] + offsets * unit, np.sqrt(variances)
        return shifts, stretches

    def dense(self, X: np.ndarray) -> None:
        """Rows that come without their batches are taken to be on the common scale."""

    def align(self, X: np.ndarray, codes: np.ndarray, gaps: np.ndarray) -> None:
        """Align rows of known batches in place. `gaps` marks the cells that were empty, which get the mean."""
        at = np.searchsorted(self.codes, codes)
        deviations = (X[:, self.columns] - self.shifts[at]) / self.stretches[at]
        X[:, self.columns] = np.where(gaps[:, self.columns], 0, deviations) + self.centre
