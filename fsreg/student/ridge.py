"""Ridge regression under the prior diag(variances) + V V^T, in time that grows in proportion to the rows."""

import functools
from dataclasses import dataclass

import numpy as np
from scipy import linalg
from scipy.sparse.linalg import LinearOperator, cg

from fsreg.data.dataset import Matrix

TOLERANCE, MOST_ITERATIONS = 0.01, 100
# Rows are multiplied this many at a time in float64, which an unpenalised column needs.
BLOCK = 2048


@dataclass(frozen=True, eq=False)
class Ridge:
    """Minimises sum over i of weights_i |t_i - x_i W - f_i B|^2 + |W / sqrt(variances)|^2 + |B|^2.

    The few columns of `features`, which are the f_i, are solved for exactly. They hold the rows' leading directions,
    so conjugate gradients need few steps for W.
    """

    features: np.ndarray
    #: Rows with a weight of zero are left out.
    weights: np.ndarray

    @functools.cached_property
    def _whitened(self) -> tuple[np.ndarray, np.ndarray]:
        """A matrix A with A A^T = (F^T diag(weights) F + I)^-1, and F A."""
        gram = np.eye(self.features.shape[1])
        for start in range(0, len(self.weights), BLOCK):
            rows = slice(start, start + BLOCK)
            block = self.features[rows] * np.sqrt(self.weights[rows, None], dtype=np.float64)
            gram += block.T @ block
        root = linalg.lapack.dtrtri(linalg.cholesky(gram))[0].astype(np.float32)
        return root, self.features @ root

    def _weighted(self, values: np.ndarray) -> np.ndarray:
        return (self.weights[:, None] * values).astype(np.float32)

    def _fitted(self, targets: np.ndarray) -> np.ndarray:
        whitened = self._whitened[1]
        return whitened @ (whitened.T @ self._weighted(targets))

    @functools.cached_property
    def _leverages(self) -> np.ndarray:
        whitened = self._whitened[1]
        return (self.weights * np.einsum("ij,ij->i", whitened, whitened)).clip(max=0.999)[:, None]

    def left_out(self, targets: np.ndarray) -> np.ndarray:
        """Each row's outputs from `features` alone, after a fit to all the other rows."""
        return targets - (targets - self._fitted(targets)) / (1 - self._leverages)

    def solve(self, X: Matrix, variances: np.ndarray, targets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """W and B."""
        roots, shape = np.sqrt(variances, dtype=np.float32)[:, None], (X.shape[1], targets.shape[1])

        def pull(values: np.ndarray) -> np.ndarray:
            return (roots * (X.T @ self._weighted(values - self._fitted(values)))).ravel()

        def times(U: np.ndarray) -> np.ndarray:
            return U + pull(X @ (roots * U.reshape(shape)))

        system = LinearOperator((shape[0] * shape[1],) * 2, times, dtype=np.float32)
        weight = roots * cg(system, pull(targets), rtol=TOLERANCE, maxiter=MOST_ITERATIONS)[0].reshape(shape)
        root, whitened = self._whitened
        return weight, root @ (whitened.T @ self._weighted(targets - X @ weight))
