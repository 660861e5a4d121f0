"""A linear model in its n x n form: outputs = K a + B b, at the minimum of loss(outputs) + a^T K a / 2.

K is the kernel of the prior, and B holds the intercept and the covariates, whose prior is very wide. With the
loss's Hessian H and gradient g at the outputs f, a Newton step solves

    (I + H K) a + H B b = H f - g,        B^T a = b / wide.

That needs neither H to be diagonal nor K to be invertible. Several outputs must share one H.
"""

import functools
from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack

from fsreg.tasks.loss import Loss

# The prior variance of an unpenalised weight. A likelihood needs a finite one, since a covariate may separate the rows.
WIDE, WIDE_FOR_SQUARES = 1e3, 1e12
MOST_STEPS, MOST_HALVINGS, TOLERANCE = 40, 20, 1e-3


@dataclass(frozen=True)
class Point:
    #: a, then b, with a column for each output.
    values: np.ndarray
    outputs: np.ndarray
    objective: float

    @property
    def coefficients(self) -> np.ndarray:
        return self.values[: len(self.outputs)]

    @property
    def unpenalised(self) -> np.ndarray:
        return self.values[len(self.outputs) :]


@dataclass(frozen=True)
class Posterior:
    """The Gaussian approximation at a point."""

    point: Point
    #: Q = (K + H^-1)^-1, with the unpenalised columns projected out.
    inverse: np.ndarray
    log_evidence: float
    #: The variance of the noise, in the loss's own units. It is 1 for a likelihood that has no such parameter.
    dispersion: float


@dataclass(frozen=True, eq=False)
class Likelihood:
    """A loss bound to some rows, and the unpenalised columns of those rows. The first is a constant."""

    loss: Loss
    basis: np.ndarray

    def on_rows(self, rows: np.ndarray) -> "Likelihood":
        loss, weights = self.loss, self.loss.weights[rows, 0]
        return Likelihood(type(loss)(loss.y[rows], weights, loss.n_outputs), self.basis[rows])

    @property
    def _wide(self) -> float:
        return WIDE_FOR_SQUARES if self.loss.is_squared else WIDE

    @functools.cached_property
    def origin(self) -> Point:
        """The best constant, which is a point for every kernel."""
        n, p = self.basis.shape
        values = np.zeros((n + p, self.loss.n_outputs))
        if not self.loss.is_squared:
            values[n] = self.loss.best_constant() / self.basis[0, 0]
        return self._point(values, self.basis @ values[n:])

    @functools.cached_property
    def degrees_of_freedom(self) -> int:
        return self.loss.n_outputs * max(int(np.count_nonzero(self.loss.weights)) - self.basis.shape[1], 1)

    def mode(self, kernel: np.ndarray, start: np.ndarray | None = None) -> Point:
        """The minimum. `start` holds outputs near it, if any are known."""
        design = np.hstack([kernel, self.basis])
        point, outputs = self.origin, self.origin.outputs if start is None else start
        for _ in range(1 if self.loss.is_squared else MOST_STEPS):
            last, point = point, self._step(design, outputs, point)[0]
            if outputs is last.outputs and last.objective - point.objective < TOLERANCE:
                break
            outputs = point.outputs
        return point

    def posterior(self, kernel: np.ndarray, start: np.ndarray) -> Posterior:
        """After one Newton step from the outputs `start`. Repeated calls converge to the Laplace approximation."""
        n = len(kernel)
        point, factors, pivots = self._step(np.hstack([kernel, self.basis]), start, self.origin)
        log_determinant = float(np.log(np.abs(factors.diagonal())).sum())
        solved = lapack.dgetri(factors, pivots, lwork=64 * len(factors))[0]
        inverse = self._hessian_times(start, solved[:n, :n].T)
        misfit, dispersion = point.objective, 1.0
        if self.loss.is_squared:
            dispersion = max(2 * point.objective / self.degrees_of_freedom, 1e-30)
            misfit = self.degrees_of_freedom / 2 * np.log(dispersion)
        return Posterior(point, inverse, -misfit - self.loss.n_outputs / 2 * log_determinant, dispersion)

    def _step(
        self, design: np.ndarray, outputs: np.ndarray, fallback: Point
    ) -> tuple[Point, np.ndarray, np.ndarray]:
        """A Newton step from `outputs`, shortened towards `fallback` until it is no worse, and the system's LU."""
        n, size = design.shape
        system, right = np.zeros((size, size), order="F"), np.zeros((size, outputs.shape[1]))
        system[:n], system[n:, :n] = self._hessian_times(outputs, design), self.basis.T
        system.flat[:: size + 1] += np.repeat([1, -1 / self._wide], [n, size - n])
        right[:n] = self._hessian_times(outputs, outputs) - self.loss.gradient(outputs)
        factors, pivots, values, _ = lapack.dgesv(system, right, overwrite_a=True)
        with np.errstate(over="ignore", invalid="ignore"):
            for _ in range(MOST_HALVINGS):
                point = self._point(values, design @ values)
                if self.loss.is_squared or point.objective <= fallback.objective + TOLERANCE:
                    return point, factors, pivots
                values = (values + fallback.values) / 2
        return fallback, factors, pivots

    def _hessian_times(self, outputs: np.ndarray, V: np.ndarray) -> np.ndarray:
        loss = self.loss
        return loss.curvature(outputs)[:, :1] * V if loss.is_squared else loss.hessian_times(outputs, V)

    def _point(self, values: np.ndarray, outputs: np.ndarray) -> Point:
        a, b = values[: len(outputs)], values[len(outputs) :]
        penalty = np.vdot(a, outputs - self.basis @ b) + np.vdot(b, b) / self._wide
        return Point(values, outputs, self.loss.value(outputs) + float(penalty) / 2)
