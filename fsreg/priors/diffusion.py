"""The diffusion prior W = P U, defined once for every solver.

Weight decay on U is a Gaussian prior on W with covariance K = P P^T (Krupka and Tishby 2007). Here

    P = diag(sizes) [(I + alpha A + ... + (alpha A)^steps) | Z] diag(scale),    A = D^-1/2 S D^-1/2,

where Z holds the features' vectors, `scale` gives each column of P its prior size, and `sizes` each feature its own.
"""

import dataclasses
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
from scipy import sparse

from fsreg.data.dataset import Matrix
from fsreg.priors.laplacian import adjacency
from fsreg.priors.prior import Prior

M = TypeVar("M", bound=Any)

# Random combinations of the rows from which the columns' variances are estimated, where rows are many.
PROBES = 128
# Keeps a feature that few rows have from looking relevant by chance, and one that looks useless alive.
VARIANCE_FLOOR, RELEVANCE_FLOOR = 0.1, 0.1
# Columns diffused at a time: so few stay in the cache, which halves the time.
BLOCK = 32


def diffuse(times_adjacency: Callable[[M], M], B: M, alpha: float, steps: int) -> M:
    """(I + alpha A + ... + (alpha A)^steps) B, for arrays and tensors alike."""
    result = B
    for _ in range(steps):
        result = B + (times_adjacency(result) if alpha == 1 else alpha * times_adjacency(result))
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
    #: features x 1; None where all are alike.
    sizes: np.ndarray | None = None

    @classmethod
    def plain(cls, prior: Prior) -> "Diffusion":
        """P = I: ordinary weight decay."""
        return cls(None, 0.0, 0, np.zeros((len(prior.free), 0), np.float32), (~prior.free).astype(np.float32))

    @classmethod
    def over(
        cls, prior: Prior, alpha: float, steps: int, with_vectors: bool, rarity: float = 0.0
    ) -> "Diffusion":
        graph, plain = prior.graph, cls.plain(prior)
        assert graph is not None
        A = prior.derive("adjacency", lambda: adjacency(graph).astype(np.float32))
        vectors = prior.vectors if with_vectors and prior.vectors is not None else plain.vectors
        scale = np.concatenate([plain.scale, np.ones(vectors.shape[1], np.float32)])
        sizes = prior.rarity[:, None] ** rarity if rarity and prior.rarity is not None else None
        if variances := prior.other.get("variances"):
            sizes = np.sqrt(variances.values, dtype=np.float32)[:, None] * (1 if sizes is None else sizes)
        return cls(A, alpha, steps, vectors, scale, sizes)

    def _smooth_into(self, out: np.ndarray, B: Matrix) -> None:
        B = B if isinstance(B, np.ndarray) else sparse.csc_array(B)
        for start in range(0, B.shape[1], BLOCK):
            block = B[:, start : start + BLOCK]
            block = np.ascontiguousarray(block) if isinstance(block, np.ndarray) else block.toarray(order="C")
            if self.adjacency is not None:
                block = diffuse(self.adjacency.__matmul__, block, self.alpha, self.steps)
            out[:, start : start + BLOCK] = block

    def times(self, U: np.ndarray) -> np.ndarray:
        """P U."""
        near, far = np.split(U * self.scale[:, None], [len(self.vectors)])
        W = np.empty(near.shape, near.dtype)
        self._smooth_into(W, near)
        if len(far):
            W += self.vectors @ far
        if self.sizes is not None:
            W *= self.sizes
        return W

    def transposed_times(self, B: Matrix) -> np.ndarray:
        """P^T B. With B = X^T, the result's columns are the rows of X P."""
        if self.sizes is not None:
            B = B * self.sizes
        d = len(self.vectors)
        result = np.empty((len(self.scale), B.shape[1]), np.result_type(B.dtype, self.scale))
        self._smooth_into(result[:d], B)
        if self.vectors.shape[1]:
            result[d:] = (B.T @ self.vectors).T
        result *= self.scale[:, None]
        return result

    def fitted(self, X: Matrix, residuals: np.ndarray, vector_share: float, focus: float) -> "Diffusion":
        """This prior scaled so that the rows of X P vary as much as those of X, `vector_share` of it through Z.

        With `focus`, the prior variance of each feature's column grows as that power of the share of its
        variance that the labels explain: one step of automatic relevance determination.
        """
        if self.adjacency is None and not focus and np.isin(self.scale, (0, 1)).all() and not vector_share:
            return self
        n, d = X.shape
        probes = (
            np.random.default_rng(0).choice([-1, 1], (n, PROBES)) / PROBES**0.5 if n > PROBES else np.eye(n)
        )
        probes = np.hstack([probes - probes.mean(axis=0), residuals]).astype(np.float32)
        sketch, outputs = X.T @ probes, residuals.shape[1]
        total = np.square(sketch[self.scale[:d] > 0, :-outputs]).sum(dtype=np.float64)
        parts = np.split(self.transposed_times(sketch), [-outputs], axis=1)
        variance, explained = (np.einsum("ij,ij->i", part, part).astype(np.float64) for part in parts)
        sizes = np.ones(len(variance))
        if focus and explained[:d].any():
            sizes[:d] = relevance(explained[:d], variance[:d]) ** focus
        share = vector_share if variance[d:].any() else 0.0
        for part, wanted in ((slice(d), 1 - share), (slice(d, None), share)):
            sizes[part] *= wanted * total / (sizes[part] @ variance[part] or 1.0)
        return dataclasses.replace(self, scale=(self.scale * np.sqrt(sizes)).astype(np.float32))


def relevance(explained: np.ndarray, variance: np.ndarray) -> np.ndarray:
    """Explained over total variance, relative to its mean over the data."""
    ratio = explained / (variance + VARIANCE_FLOOR * np.average(variance, weights=variance))
    return ratio / np.average(ratio, weights=variance) + RELEVANCE_FLOOR
