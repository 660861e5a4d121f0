"""Means and spreads of columns, in float64 and a block of rows at a time.

`StandardScaler.partial_fit` does the same, but prediction needs these too and must not wait for scikit-learn's import.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from fsreg.data.dataset import Matrix

# Small enough to stay in the processor's cache between steps.
_BLOCK_CELLS = 1 << 16


def row_blocks(X: np.ndarray) -> Iterator[slice]:
    size = max(_BLOCK_CELLS // max(X.shape[1], 1), 16)
    return (slice(start, start + size) for start in range(0, len(X), size))


def rows_with_values(X: Matrix) -> Matrix:
    """Without the rows that are empty throughout, unless all are."""
    if not isinstance(X, np.ndarray):
        return X
    has_values = ~np.isnan(X).all(axis=1)
    return X[has_values] if has_values.any() and not has_values.all() else X


def sample_rows(X: np.ndarray, cells: int = 2_000_000, least: int = 200) -> np.ndarray:
    """Take evenly spaced rows in float64, as a sample of a large matrix."""
    rows = min(max(cells // max(X.shape[1], 1), least), 5000)
    return X[:: max(len(X) // rows, 1)].astype(np.float64)


@dataclass(frozen=True)
class Moments:
    """Each column's count, mean and standard deviation, ignoring NaN. An empty column has 0 for all three."""

    count: np.ndarray
    mean: np.ndarray
    spread: np.ndarray

    @classmethod
    def of(cls, blocks: Iterable[np.ndarray], earlier: "Moments | None" = None) -> "Moments":
        """The moments of these rows, together with the rows that gave `earlier`."""
        count = mean = squares = np.zeros(1)
        if earlier:
            count, mean, squares = earlier.count, earlier.mean, earlier.spread**2 * earlier.count
        for block in blocks:
            n, total = np.full(block.shape[1], len(block)), block.sum(axis=0, dtype=np.float64)
            gaps = np.isnan(block) if np.isnan(total).any() else None
            if gaps is not None:
                n, total = n - gaps.sum(axis=0), np.nansum(block, axis=0, dtype=np.float64)
            centre = total / np.maximum(n, 1)
            deviations = block - centre
            if gaps is not None:
                deviations[gaps] = 0
            # Chan's update, which stays exact for columns far from 0.
            share, step = n / np.maximum(count + n, 1), centre - mean
            squares = squares + np.einsum("ij,ij->j", deviations, deviations) + step**2 * count * share
            count, mean = count + n, mean + step * share
        spread = np.sqrt(squares / np.maximum(count, 1))
        # Rounding gives a constant column a spread, which must not be scaled up.
        return cls(count, mean, np.where(spread > 1e-13 * np.abs(mean), spread, 0.0))
