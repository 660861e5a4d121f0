"""`side=correlation`: features that rise and fall together in the training rows are alike."""

import numpy as np
from scipy import sparse

from fsreg.data.dataset import Matrix
from fsreg.errors import FsregError
from fsreg.side.configs import CorrelationConfig
from fsreg.side.coverage import Coverage
from fsreg.side.info import SideInfo, Source

ROWS_AT_ONCE = 4096


class CorrelationSource(Source):
    def __init__(self, config: CorrelationConfig, own: Matrix | None = None) -> None:
        self.config = config
        self.coverage = Coverage("side=correlation")

    def describe(self, names: tuple[str, ...], X: Matrix) -> SideInfo:
        """Describe each feature by its centred column, so that cosines are Pearson's correlations."""
        varies = X.max(axis=0) != X.min(axis=0)
        known = np.ravel(varies.toarray() if sparse.issparse(varies) else varies)
        if not known.any():
            raise FsregError("side=correlation needs features that vary in the training rows, and none does.")
        vectors = self._centred_columns(X) * known[:, None]
        lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
        vectors /= np.where(lengths > 0, lengths, 1)
        self.coverage.note(
            f"{known.sum():,} of {len(known):,} features vary in the training rows.", "coverage"
        )
        return SideInfo(
            known, vectors.astype(np.float32), centre=False, names=tuple(names), source=self.config.name
        )

    def _centred_columns(self, X: Matrix) -> np.ndarray:
        (n, d), width = X.shape, self.config.dimensions
        if n <= width:
            dense = (X if isinstance(X, np.ndarray) else X.toarray()).astype(np.float64)
            return np.ascontiguousarray((dense - dense.mean(axis=0)).T)
        # (X - mean)^T R = X^T R - mean (1^T R), so sparse rows stay sparse.
        random = np.random.default_rng(0)
        columns, totals, signs_total = np.zeros((d, width)), np.zeros(d), np.zeros(width)
        for start in range(0, n, ROWS_AT_ONCE):
            rows = X[start : start + ROWS_AT_ONCE].astype(np.float64)
            signs = random.choice([-1.0, 1.0], size=(rows.shape[0], width))
            columns += rows.T @ signs
            totals += rows.sum(axis=0)
            signs_total += signs.sum(axis=0)
        return columns - np.outer(totals / n, signs_total)
