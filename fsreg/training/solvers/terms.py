"""What the linear solvers share: their losses, and the weights that no penalty touches."""

from dataclasses import dataclass

import numpy as np
from scipy import linalg, special

from fsreg.data.dataset import Matrix
from fsreg.training.problem import Fitted, Problem, Spec

SMOOTH_LOSSES = ("logistic", "sigmoid", "squared_hinge", "squared")


def can_solve(spec: Spec, problem: Problem) -> bool:
    smooth = problem.is_regression or spec.loss in SMOOTH_LOSSES
    return spec.model.is_linear and smooth and spec.training.leaves_solver_open


def dense(X: Matrix) -> np.ndarray:
    return X if isinstance(X, np.ndarray) else X.toarray()


class Loss:
    """The sum over rows of the weighted loss, as in `training.losses`."""

    def __init__(self, spec: Spec, problem: Problem) -> None:
        self.name = "squared" if problem.is_regression else spec.loss
        self.targets = problem.targets.astype(np.float32)
        self.weights = problem.train.weights.astype(np.float32)[:, None]
        #: A bound on the second derivative for any row.
        self.curvature = float(self.weights.max()) * (2.0 if self.name.startswith("squared") else 0.5)

    def gradient(self, outputs: np.ndarray) -> np.ndarray:
        t = self.targets
        if self.name == "squared":
            return (outputs - t) * (2 * self.weights)
        if self.name == "squared_hinge":
            return np.minimum(t * outputs - 1, 0) * t * (2 * self.weights)
        is_softmax = self.name == "logistic" and t.shape[1] > 1
        return (
            (special.softmax(outputs, axis=1) if is_softmax else special.expit(outputs)) - (t > 0)
        ) * self.weights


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

    def completing(self, weight: np.ndarray, rest: np.ndarray, solver: str) -> Fitted:
        """The model with these penalised weights, whose other weights give the outputs `rest`."""
        others = self.mixing @ (self.basis.T @ rest)
        weight = weight.astype(np.float32)
        weight[self.problem.prior.free] = others[1:]
        return Fitted({"input.weight": weight, "input.bias": others[0].astype(np.float32)}, solver)
