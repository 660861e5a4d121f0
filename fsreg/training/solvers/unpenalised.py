"""What the linear solvers share: the weights that no penalty touches."""

from dataclasses import dataclass

import numpy as np
from scipy import linalg

from fsreg.data.dataset import Matrix
from fsreg.training.problem import Fitted, Problem


def dense(X: Matrix) -> np.ndarray:
    return X if isinstance(X, np.ndarray) else X.toarray()


@dataclass(frozen=True)
class Unpenalised:
    """The intercept and the covariates, as orthonormal columns `basis = [1 | covariates] @ mixing`."""

    problem: Problem
    basis: np.ndarray
    mixing: np.ndarray

    @classmethod
    def of(cls, problem: Problem, row_scale: np.ndarray | float = 1.0) -> "Unpenalised":
        covariates = dense(problem.train.X[:, np.flatnonzero(problem.prior.free)])
        columns = np.hstack([np.ones((len(covariates), 1)), covariates]) * row_scale
        basis, sizes, rotation = linalg.svd(columns, full_matrices=False)
        kept = sizes > 1e-5 * sizes[0]
        return cls(problem, basis[:, kept], rotation[kept].T / sizes[kept])

    def removed_from(self, values: np.ndarray) -> np.ndarray:
        basis = self.basis.astype(values.dtype, copy=False)
        return values - basis @ (basis.T @ values)

    def completing(self, weight: np.ndarray, rest: np.ndarray, solver: str, converged: bool = True) -> Fitted:
        """The model with these penalised weights, whose other weights give the outputs `rest`."""
        others = self.mixing @ (self.basis.T @ rest)
        weight = weight.astype(np.float32)
        weight[self.problem.prior.free] = others[1:]
        return Fitted(
            {"input.weight": weight, "input.bias": others[0].astype(np.float32)}, solver, converged=converged
        )
