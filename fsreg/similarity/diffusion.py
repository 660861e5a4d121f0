"""The diffusion prior W = P U, defined once for every solver.

Weight decay on U is a Gaussian prior on W with covariance K = P P^T (Krupka and Tishby 2007). Here

    P = [(I + alpha A + ... + (alpha A)^steps) | Z] diag(scale),    A = D^-1/2 S D^-1/2,

where Z holds the features' vectors and `scale` gives each column of P its prior size.
"""

import dataclasses
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
from scipy import sparse

from fsreg.data.dataset import Matrix
from fsreg.similarity.laplacian import adjacency
from fsreg.similarity.prior import Prior

M = TypeVar("M", bound=Any)

# Random combinations of the rows from which the columns' variances are estimated, where rows are many.
PROBES = 128
# Keeps a feature that few rows have from looking relevant by chance, and one that looks useless alive.
VARIANCE_FLOOR, RELEVANCE_FLOOR = 0.1, 0.1


def diffuse(times_adjacency: Callable[[M], M], B: M, alpha: float, steps: int) -> M:
    """(I + alpha A + ... + (alpha A)^steps) B, for arrays and tensors alike."""
    result = B
    for _ in range(steps):
        result = B + alpha * times_adjacency(result)
    return result


@dataclass(frozen=True)
class Diffusion:
    adjacency: sparse.csr_array | None
    alpha: float
    steps: int
    #: features x c, where c may be 0.
    vectors: np.ndarray
    #: One for each feature, then one for each column of `vectors`. Zero for covariates, which P leaves out.
    scale: np.ndarray

    @classmethod
    def plain(cls, prior: Prior) -> "Diffusion":
        """P = I: ordinary weight decay."""
        return cls(None, 0.0, 0, np.zeros((len(prior.free), 0), np.float32), (~prior.free).astype(np.float32))

    @classmethod
    def over(cls, prior: Prior, alpha: float, steps: int, with_vectors: bool) -> "Diffusion":
        graph, plain = prior.graph, cls.plain(prior)
        assert graph is not None
        A = prior.derive("adjacency", lambda: adjacency(graph).astype(np.float32))
        vectors = prior.vectors if with_vectors and prior.vectors is not None else plain.vectors
        return cls(
            A, alpha, steps, vectors, np.concatenate([plain.scale, np.ones(vectors.shape[1], np.float32)])
        )

    def _smooth(self, B: np.ndarray) -> np.ndarray:
        return B if self.adjacency is None else diffuse(self.adjacency.__matmul__, B, self.alpha, self.steps)

    def times(self, U: np.ndarray) -> np.ndarray:
        """P U."""
        near, far = np.split(U * self.scale[:, None], [len(self.vectors)])
        return self._smooth(near) + self.vectors @ far if len(far) else self._smooth(near)

    def transposed_times(self, B: Matrix) -> np.ndarray:
        """P^T B. With B = X^T, the result's columns are the rows of X P."""
        dense = B if isinstance(B, np.ndarray) else B.toarray(order="C")
        near = self._smooth(dense)
        return (np.vstack([near, (B.T @ self.vectors).T]) if self.vectors.shape[1] else near) * self.scale[
            :, None
        ]

    def fitted(self, X: Matrix, residuals: np.ndarray, vector_share: float, focus: float) -> "Diffusion":
        """This prior scaled so that the rows of X P vary as much as those of X, `vector_share` of it through Z.

        With `focus`, the prior variance of each feature's column grows as that power of the share of its
        variance that the labels explain: one step of automatic relevance determination.
        """
        if self.adjacency is None and not focus:
            return self
        n, d = X.shape
        probes = (
            np.random.default_rng(0).choice([-1, 1], (n, PROBES)) / PROBES**0.5 if n > PROBES else np.eye(n)
        )
        probes = np.hstack([probes - probes.mean(axis=0), residuals]).astype(np.float32)
        sketch, outputs = X.T @ probes, residuals.shape[1]
        total = np.square(sketch[self.scale[:d] > 0, :-outputs]).sum(dtype=np.float64)
        squares = np.square(self.transposed_times(sketch))
        variance, explained = (
            part.sum(axis=1, dtype=np.float64) for part in np.split(squares, [-outputs], axis=1)
        )
        sizes = np.ones(len(variance))
        if focus and explained[:d].any():
            sizes[:d] = _relevance(explained[:d], variance[:d]) ** focus
        share = vector_share if variance[d:].any() else 0.0
        for part, wanted in ((slice(d), 1 - share), (slice(d, None), share)):
            sizes[part] *= wanted * total / (sizes[part] @ variance[part] or 1.0)
        return dataclasses.replace(self, scale=(self.scale * np.sqrt(sizes)).astype(np.float32))


def _relevance(explained: np.ndarray, variance: np.ndarray) -> np.ndarray:
    """Explained over total variance, relative to its mean over the data."""
    ratio = explained / (variance + VARIANCE_FLOOR * np.average(variance, weights=variance))
    return ratio / np.average(ratio, weights=variance) + RELEVANCE_FLOOR
