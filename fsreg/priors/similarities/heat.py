"""The similarity of Mollaysa, Strasser and Kalousis (2017), section 4.2."""

import math
from collections.abc import Iterator

import numpy as np
from scipy import sparse

from fsreg.errors import FsregError
from fsreg.priors.similarities.configs import HeatConfig
from fsreg.side.info import SideInfo

BLOCK = 256


def heat(config: HeatConfig, info: SideInfo) -> sparse.csr_array:
    """S_ij = exp(-|z_i - z_j|^2 / (2 sigma^2)), for the `share` of pairs that sigma puts in [level, 1]."""
    assert info.vectors is not None
    features, d = np.flatnonzero(info.known).astype(np.int32), len(info.known)
    n = len(features)
    if n > config.max_features:
        raise FsregError(
            f"similarity=heat on {n:,} features would keep {config.share * n * (n - 1) / 2:,.0f} pairs. "
            f"Use similarity=knn, or raise similarity.max_features from {config.max_features}."
        )
    if n < 2:
        return sparse.csr_array((d, d), dtype=np.float32)
    vectors = info.vectors[features].astype(np.float64)
    vectors -= vectors.mean(axis=0)
    vectors /= np.abs(vectors).max() or 1
    # Pairs that tie with the last one kept are kept too, whatever their rounding.
    cutoff = _quantile(vectors, config.share) * (1 + 1e-6) + 1e-12

    weights, columns, counts = [], [], np.zeros(d + 1, dtype=np.int64)
    for start, squares in _upper_squares(vectors):
        kept = squares <= cutoff
        # With 2 sigma^2 = cutoff / -log(level), a pair at `cutoff` has the similarity `level`.
        weights.append(np.exp(squares[kept] * np.float32(math.log(config.level) / cutoff)))
        columns.append(np.broadcast_to(features[start:], kept.shape)[kept])
        counts[features[start : start + len(kept)] + 1] = kept.sum(axis=1)
    ends = np.cumsum(counts).astype(sparse.get_index_dtype(maxval=counts.sum()))
    upper = sparse.csr_array((np.concatenate(weights), np.concatenate(columns), ends), shape=(d, d))
    del weights, columns
    return upper + upper.T


def _upper_squares(vectors: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
    """Yield the upper triangle of squared distances in blocks of rows. Other entries are infinite."""
    lengths = (vectors**2).sum(axis=1)
    for start in range(0, len(vectors), BLOCK):
        block = slice(start, start + BLOCK)
        squares = lengths[block, None] + lengths[start:] - 2 * vectors[block] @ vectors[start:].T
        squares[squares < 1e-12] = 0
        squares[np.tril_indices(len(squares))] = np.inf
        yield start, squares.astype(np.float32)


def _quantile(vectors: np.ndarray, share: float) -> float:
    """Return the `share` quantile of the squared distances."""
    n = len(vectors)
    every, filled = np.empty(n * (n - 1) // 2, dtype=np.float32), 0
    for _, squares in _upper_squares(vectors):
        finite = squares[np.isfinite(squares)]
        every[filled : filled + len(finite)] = finite
        filled += len(finite)
    last = max(round(share * filled), 1) - 1
    every.partition(last)
    return float(every[last])
