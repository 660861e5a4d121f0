"""Newton's method for a linear model with one output and plain weight decay."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy import linalg, sparse

from fsreg.plugins import Fitted, Loss, Problem, Solver, Spec

MOST_STEPS = 50


class Newton(Solver):
    def path(self, spec: Spec, strengths: Sequence[float], problem: Problem) -> Iterator[Fitted]:
        loss, X = problem.loss(spec), sparse.csr_array(problem.train.X).toarray()
        X = np.column_stack([X, np.ones(len(X))])
        # The loss is a sum over the rows, and `unit` is meant for their mean.
        unit = len(X) * (problem.unit if getattr(spec.reg, "relative", True) else 1)
        is_penalised = np.append(~problem.prior.free, False)
        point = np.append(np.zeros(X.shape[1] - 1), loss.best_constant())
        for strength in strengths:
            point, converged = minimise(loss, X, 2 * strength * unit * is_penalised + 1e-6, point)
            weights = {"input.weight": point[:-1, None], "input.bias": point[-1:]}
            yield Fitted({k: v.astype(np.float32) for k, v in weights.items()}, "newton", converged=converged)


def minimise(loss: Loss, X: np.ndarray, precision: np.ndarray, point: np.ndarray) -> tuple[np.ndarray, bool]:
    def objective(at: np.ndarray) -> float:
        return loss.value(X @ at[:, None]) + precision @ at**2 / 2

    for _ in range(MOST_STEPS):
        outputs = X @ point[:, None]
        gradient = X.T @ loss.gradient(outputs)[:, 0] + precision * point
        step = linalg.solve(
            X.T @ (loss.curvature(outputs) * X) + np.diag(precision), gradient, assume_a="pos"
        )
        if step @ gradient < 1e-8:
            return point, True
        while objective(point - step) > objective(point):
            step /= 2
        point = point - step
    return point, False
