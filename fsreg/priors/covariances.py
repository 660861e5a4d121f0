"""The kinds of covariance that a prior on the weights is a sum of. Each is P P^T for some P with a row per feature."""

import functools
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from fsreg.data.dataset import Matrix


@dataclass(frozen=True, eq=False)
class Diagonal:
    """Independent weights, each with its own variance. Only the ratios between the variances matter.

    Parameters
    ----------
    variances : ndarray of shape (features,)
        From 0 up.

    Examples
    --------
    >>> Diagonal(np.array([4.0, 0.0])).project(np.array([[1.0, 1.0]]))
    array([[2.]])
    """

    variances: np.ndarray

    @functools.cached_property
    def _support(self) -> np.ndarray:
        return np.flatnonzero(self.variances)

    @functools.cached_property
    def _roots(self) -> np.ndarray:
        return np.sqrt(self.variances[self._support], dtype=np.float32)

    def project(self, X: Matrix) -> Matrix:
        """X P, without the features whose variance is zero."""
        if not isinstance(X, np.ndarray):
            return X[:, self._support] @ sparse.diags_array(self._roots, format="csr")
        if len(self._support) < X.shape[1]:
            X = X.take(self._support, axis=1)
        return X if (self._roots == 1).all() else X * self._roots

    def expand(self, U: np.ndarray) -> np.ndarray:
        """P U."""
        W = np.zeros((len(self.variances), U.shape[1]), U.dtype)
        W[self._support] = U * self._roots[:, None]
        return W


@dataclass(frozen=True, eq=False)
class Directions:
    """Weights that move together along a few directions, either way.

    Parameters
    ----------
    vectors : ndarray of shape (features, directions)

    Examples
    --------
    >>> Directions(np.array([[1.0], [-1.0]])).project(np.array([[3.0, 1.0]]))
    array([[2.]])
    """

    vectors: np.ndarray

    @functools.cached_property
    def variances(self) -> np.ndarray:
        return np.einsum("ij,ij->i", self.vectors, self.vectors)

    def project(self, X: Matrix) -> np.ndarray:
        """X P."""
        return X @ self.vectors.astype(X.dtype, copy=False)

    def expand(self, U: np.ndarray) -> np.ndarray:
        """P U."""
        return self.vectors @ U
