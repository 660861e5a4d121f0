"""A linear model under a Gaussian prior (`l2` or `diffusion`): min over U of loss(X P U) + lambda |U|^2."""

import itertools
from collections.abc import Callable, Iterator, Sequence

import numpy as np
from scipy import linalg, optimize

from fsreg.priors.diffusion import Diffusion
from fsreg.regularisers.configs import GaussianConfig
from fsreg.regularisers.gaussian_prior import gaussian_prior
from fsreg.tasks.loss import Loss
from fsreg.training.problem import Fitted, Problem, Spec
from fsreg.training.solvers.base import Solver
from fsreg.training.solvers.unpenalised import Unpenalised

# Stands in for a strength of zero, which has no unique solution on wide data.
WEAKEST = 1e-7
TOLERANCE, MOST_ITERATIONS = 2e-3, 300


class Ridge(Solver):
    def path(self, spec: Spec, strengths: Sequence[float], problem: Problem) -> Iterator[Fitted]:
        prior, lambdas = _prior_and_lambdas(spec, strengths, problem)
        if problem.loss_class(spec).is_squared:
            return closed_form(prior, lambdas, problem)
        paths = [_one_output(prior, lambdas, problem, j) for j in range(problem.n_outputs)]
        return map(_side_by_side, zip(*paths, strict=True))


def _one_output(prior: Diffusion, lambdas: Sequence[float], problem: Problem, j: int) -> Iterator[Fitted]:
    """Among targets with gaps, each has its own rows, and so its own decomposition."""
    part = problem.of_output(j)
    if part.train.weights.any():
        return closed_form(prior, lambdas, part)
    zeros = np.zeros((problem.train.X.shape[1], 1), np.float32)
    return (Fitted({"input.weight": zeros, "input.bias": zeros[0]}, "ridge") for _ in lambdas)


def _side_by_side(fits: Sequence[Fitted]) -> Fitted:
    return Fitted({key: np.hstack([fit.weights[key] for fit in fits]) for key in fits[0].weights}, "ridge")


class ConjugateGradients(Solver):
    def path(self, spec: Spec, strengths: Sequence[float], problem: Problem) -> Iterator[Fitted]:
        return conjugate_gradients(*_prior_and_lambdas(spec, strengths, problem), problem, problem.loss(spec))


def _prior_and_lambdas(
    spec: Spec, strengths: Sequence[float], problem: Problem
) -> tuple[Diffusion, list[float]]:
    reg, n = spec.reg, len(problem.train)
    prior, unit = Diffusion.plain(problem.prior), problem.unit
    if isinstance(reg, GaussianConfig) and reg.is_active:
        prior = gaussian_prior(reg, problem.prior, problem.train.X, problem.residuals)
        unit = unit if reg.relative else 1.0
    return prior, [n * max(strength * unit, WEAKEST * problem.unit) for strength in strengths]


def closed_form(prior: Diffusion, lambdas: Sequence[float], problem: Problem) -> Iterator[Fitted]:
    """Ridge regression at every lambda from one eigendecomposition, of whichever Gram matrix is smaller."""
    X, root = problem.train.X, np.sqrt(problem.train.weights, dtype=np.float64)[:, None]
    fixed = Unpenalised.of(problem, root)
    targets = fixed.removed_from(root * problem.targets)
    features = prior.transposed_times(X.T)
    in_rows = len(features) > len(root)
    # Spectra are so collinear that float32 would lose their weakest, and most telling, directions.
    precision = np.float64 if features.size < 2e6 else np.float32
    if in_rows:
        features = features.astype(precision, copy=False)
        gram = fixed.removed_from(fixed.removed_from(root * (features.T @ features) * root.T).T)
        right = targets
    else:
        features = fixed.removed_from((root * features.T).astype(precision))
        gram, right = (features.T @ features).astype(np.float64), features.T @ targets
    del features
    values, vectors = linalg.eigh(gram, driver="evd")
    kept = values > 4 * np.finfo(precision).eps * values[-1]
    values, vectors = values[kept, None], vectors[:, kept]
    projected = vectors.T @ right
    for penalty in lambdas:
        solution = vectors @ (projected / (values + penalty))
        U = prior.transposed_times(X.T @ (root * solution).astype(precision)) if in_rows else solution
        weight = prior.times(U.astype(precision, copy=False))
        yield fixed.completing(weight, root * (problem.targets - X @ weight), "ridge")


def conjugate_gradients(
    prior: Diffusion, lambdas: Sequence[float], problem: Problem, loss: Loss
) -> Iterator[Fitted]:
    """Any smooth loss, on one coefficient for each row: W = K X^T c, so a step costs one product with X K X^T.

    Directions are conjugate in the prior's own inner product (Chapelle 2007), and each lambda starts from the last.
    """
    X, fixed = problem.train.X, Unpenalised.of(problem)
    basis = fixed.basis.astype(np.float32)
    # The unpenalised weights move about as readily as a typical direction of the data.
    ease = problem.row_norm**2 * max(len(basis) / X.shape[1], 1.0)

    def weight_of(coefficients: np.ndarray) -> np.ndarray:
        return prior.times(prior.transposed_times(X.T @ fixed.removed_from(coefficients)))

    coefficients, penalised, rest = np.zeros((3, len(basis), problem.n_outputs), np.float32)
    rest += loss.starting_outputs()
    for penalty in lambdas:
        last: tuple[np.ndarray, np.ndarray, float] | None = None
        for iteration in itertools.count():
            gradient = loss.gradient(penalised + rest)
            residual = gradient + 2 * penalty * coefficients
            steepest = -np.stack([
                residual, fixed.removed_from(X @ weight_of(residual)), ease * basis @ (basis.T @ gradient)
            ])  # fmt: skip
            size = -_dot(residual, steepest[1]) - _dot(gradient, steepest[2])
            # The objective is 2 lambda strongly convex, so this bounds the relative error of the weights.
            enough = TOLERANCE * (2 * penalty) ** 2 * _dot(coefficients, penalised)
            if size <= max(enough, 1e-9 * ease) or iteration == MOST_ITERATIONS:
                break
            direction = steepest
            if last:
                overlap = -_dot(residual, last[1][1]) - _dot(gradient, last[1][2])
                direction = steepest + max((size - overlap) / last[2], 0.0) * last[0]
            last = direction, steepest, size
            step = _line_search(loss, penalised + rest, coefficients, direction, penalty)
            coefficients, penalised, rest = (
                np.stack([coefficients, penalised, rest]) + np.float32(step) * direction
            )
        weight = weight_of(coefficients)
        yield fixed.completing(
            weight, penalised + rest - X @ weight, "conjugate gradients", iteration < MOST_ITERATIONS
        )


def _dot(a: np.ndarray, b: np.ndarray) -> float:
    return float(np.vdot(a, b))


def _line_search(
    loss: Loss, outputs: np.ndarray, coefficients: np.ndarray, direction: np.ndarray, penalty: float
) -> float:
    """The best step along a direction: its change of the coefficients, of the outputs by them, and of the rest."""
    change = direction[1] + direction[2]
    start, bend = (
        2 * penalty * _dot(coefficients, direction[1]),
        2 * penalty * _dot(direction[0], direction[1]),
    )
    return _root(
        lambda step: _dot(loss.gradient(outputs + np.float32(step) * change), change) + start + step * bend,
        loss.curvature_bound(outputs) * _dot(change, change) + bend,
    )


def _root(slope: Callable[[float], float], steepest_rise: float) -> float:
    low, high = 0.0, -1.5 * slope(0.0) / steepest_rise
    if not high > 0:
        return 0.0
    for _ in range(12):
        if slope(high) >= 0:
            return float(optimize.brentq(slope, low, high, xtol=1e-3 * high))
        low, high = high, 4 * high
    return low
