"""Each covariance as an n x n kernel X C X^T on the training rows. Folds take their rows and columns from these."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from fsreg.data.dataset import Matrix
from fsreg.evidence.terms import Covariance, SetTerms
from fsreg.priors.covariances import Diagonal

# Spectra are so collinear that float32 would lose their weakest directions. It serves only above this many cells.
DOUBLE_CELLS = 500_000
# A row is far from zero if it is this many times as long as the difference of two rows.
FAR = 3


def in_working_precision(X: Matrix) -> Matrix:
    """Dense rows that lie far from zero are also centred, or their kernel would drown in rounding errors."""
    if not isinstance(X, np.ndarray):
        return X.astype(np.float32, copy=False)
    X = X.astype(np.float64 if X.size <= DOUBLE_CELLS else np.float32, copy=False)
    is_far = np.abs(X[0]).sum() > FAR * np.abs(X[0] - X[-1]).sum()
    return X - X.mean(axis=0) if is_far else X


def gram(F: Matrix, scale: np.ndarray | None = None) -> np.ndarray:
    """F diag(scale)^2 F^T."""
    if scale is not None:
        scale = scale.astype(F.dtype)
        F = F * scale if isinstance(F, np.ndarray) else F @ sparse.diags_array(scale, format="csr")
    product = F @ F.T
    return (product if isinstance(product, np.ndarray) else product.toarray()).astype(np.float64, copy=False)


def column_variances(F: Matrix) -> np.ndarray:
    squares = np.einsum("ij,ij->j", F, F) if isinstance(F, np.ndarray) else (F * F).sum(axis=0)
    means = np.full(F.shape[0], 1 / F.shape[0], F.dtype) @ F
    return np.maximum(squares / F.shape[0] - means * means, 0)


def output_variance(kernel: np.ndarray) -> float:
    """The variance over the rows that outputs have under this kernel. Rounding errors count as none."""
    level = float(kernel.diagonal().mean())
    variance = level - float(kernel.mean())
    return variance if variance > 1e-7 * level else 0.0


@dataclass(frozen=True, eq=False)
class Kernel:
    """One covariance on the training rows `X`."""

    covariance: Covariance
    X: Matrix

    @functools.cached_property
    def features(self) -> Matrix:
        return self.covariance.project(self.X)

    @functools.cached_property
    def variances(self) -> np.ndarray:
        return column_variances(self.features)

    @functools.cached_property
    def matrix(self) -> np.ndarray:
        # A diagonal term's features are about as large as X and quick to make again, so they are not kept.
        is_diagonal = isinstance(self.covariance, Diagonal)
        return gram(self.covariance.project(self.X) if is_diagonal else self.features)

    @functools.cached_property
    def size(self) -> float:
        return output_variance(self.matrix)

    def weights(self, coefficients: np.ndarray, scale: np.ndarray | None = None) -> np.ndarray:
        """P diag(scale)^2 P^T X^T times the rows' coefficients."""
        U = self.features.T @ coefficients.astype(self.X.dtype)
        return self.covariance.expand(U if scale is None else U * np.square(scale, dtype=U.dtype)[:, None])


def stacked(kernels: Sequence[Kernel]) -> np.ndarray:
    """(terms, rows, rows), each scaled so that its outputs have a variance of 1."""
    return np.array([kernel.matrix / (kernel.size or np.inf) for kernel in kernels])


@dataclass(frozen=True, eq=False)
class SetKernels:
    """The sets' terms, held as the rows of their members."""

    #: The positions of the features that are in some set, and their centred columns.
    positions: np.ndarray
    features: Matrix
    #: Those features x the sets, scaled so that each set's outputs have a variance of 1.
    members: sparse.csr_array

    @classmethod
    def of(cls, terms: SetTerms, X: Matrix) -> "SetKernels":
        positions = np.flatnonzero(np.diff(terms.members.indptr))
        features, members = X[:, positions].astype(np.float32, copy=False), terms.members[positions]
        sizes = members.T @ column_variances(features)
        scale = sparse.diags_array(1 / np.where(sizes > 1e-7 * sizes.max(initial=0), sizes, np.inf))
        return cls(positions, features, sparse.csr_array(members @ scale))

    def on_rows(self, rows: np.ndarray) -> "SetKernels":
        return SetKernels(self.positions, self.features[rows], self.members)

    def kernel(self, weights: np.ndarray) -> np.ndarray:
        return gram(self.features, np.sqrt(self.members @ weights))

    def traces(self, coefficients: np.ndarray, inverse: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """a^T K_s a and tr(Q K_s), for each set s."""
        F = self.features
        pulls = F.T @ coefficients.astype(np.float32)
        product = inverse.astype(np.float32) @ F
        spreads = (
            np.einsum("ij,ij->j", F, product) if isinstance(F, np.ndarray) else (F * product).sum(axis=0)
        )
        return self.members.T @ np.square(pulls).sum(axis=1), self.members.T @ spreads
