"""Training on the principal directions of the rows that stand out from the noise.

Along a direction in which the rows vary less than the noise that is added to them, training would keep every weight
near zero. So it works without those directions, which on images are most of them, and the planes are turned back
afterwards. Where such a direction matters, the trials find that less noise does better, and it stays.
"""

import functools
from typing import Any

import numpy as np
from threadpoolctl import ThreadpoolController

from fsreg.data.dataset import Matrix
from fsreg.inference.ldkl.simd import padded
from fsreg.inference.ldkl.threads import in_parts

MANY_FEATURES, WIDEST, ROWS_PER_FEATURE = 96, 2048, 4
SAMPLE, BLOCK = 8192, 2048
# A direction stays if its variance is this many times the noise's, or this share of the mean variance.
OVER_NOISE, OF_MEAN = 1.5, 0.6
# Those that go hold at most this share of the variance together.
MOST_LOST = 0.1
# With more of the directions than this, turning the rows saves too little.
MOST_KEPT = 0.7

_pools = functools.cache(ThreadpoolController)


def one_blas_thread() -> Any:
    """BLAS rounds differently on more threads, and they go on spinning on the cores that descent needs."""
    return _pools().limit(limits=1, user_api="blas")


def _by_blocks(work: Any, X: np.ndarray) -> None:
    """Call `work` on the start of each block of rows, on every thread."""

    def take(blocks: slice) -> bool:
        for start in range(0, len(X), BLOCK)[blocks]:
            work(start)
        return True

    in_parts(take, -(-len(X) // BLOCK), X.size * X.shape[1])


class Directions:
    def __init__(self, X: Matrix) -> None:
        self.X, self._turned = X, np.empty((X.shape[0], 0), np.float32)

    @functools.cached_property
    def _principal(self) -> tuple[np.ndarray, np.ndarray]:
        """The mean squares, largest first, over their mean, and the directions as columns."""
        sample = self.X[:: max(self.X.shape[0] // max(SAMPLE, ROWS_PER_FEATURE * self.X.shape[1]), 1)]
        parts = {}

        def add(start: int) -> None:
            block = np.ascontiguousarray(sample[start : start + BLOCK])
            parts[start] = block.T @ block

        with one_blas_thread():
            _by_blocks(add, sample)
            values, vectors = np.linalg.eigh(sum(parts[start] for start in sorted(parts)))
        return values[::-1] / (values.mean() or 1), np.ascontiguousarray(vectors[:, ::-1], np.float32)

    def above(self, noise: float) -> tuple[Matrix, np.ndarray | None]:
        """The rows along the directions to keep, and those as columns; or the rows as they are, and None."""
        X, (n, d) = self.X, self.X.shape
        if not (
            noise and isinstance(X, np.ndarray) and MANY_FEATURES <= d <= min(WIDEST, n / ROWS_PER_FEATURE)
        ):
            return X, None
        values, vectors = self._principal
        stays = (values > min(OVER_NOISE * noise**2, OF_MEAN)) | (
            np.cumsum(values[::-1])[::-1] > MOST_LOST * d
        )
        # The bias fills the last vector.
        count = padded(int(stays.sum()) + 1) - 1
        if count > MOST_KEPT * d:
            return X, None
        basis = vectors[:, :count]
        if count != self._turned.shape[1]:
            turned = self._turned = np.empty((n, count), np.float32)
            with one_blas_thread():
                _by_blocks(lambda at: np.matmul(X[at : at + BLOCK], basis, out=turned[at : at + BLOCK]), X)
        return self._turned, basis
