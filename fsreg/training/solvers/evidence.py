"""The linear models of `reg=evidence`, which share one learned covariance, and their average."""

import dataclasses
import functools
import math
from collections.abc import Callable, Iterator, Sequence

import numpy as np
from scipy import sparse

from fsreg.data.dataset import Matrix
from fsreg.evidence import focus
from fsreg.evidence.covariance import FittedCovariance
from fsreg.priors.prior import Prior
from fsreg.regularisers.configs import EvidenceConfig, GroupLassoConfig
from fsreg.training.problem import Examples, Fitted, Problem, Spec
from fsreg.training.solvers.base import Solver
from fsreg.training.solvers.configs import LassoConfig
from fsreg.training.solvers.unpenalised import Unpenalised

LASSO_STRENGTHS = tuple(reversed(GroupLassoConfig.strengths))[1:]
# Stands in for a strength of zero, which has no unique solution on wide data.
WEAKEST = 1e-9

#: From the rows' coefficients to the features' weights.
ToWeights = Callable[[np.ndarray], np.ndarray]


class Members:
    """Fits each member of `reg.stack` to all of a problem's training rows, or to some of them.

    The covariance is learned once, from all the rows. It has few parameters, so held-out rows flatter it little.
    What has many parameters is learned from the given rows alone: the sets' variances, the focus and the lasso.
    """

    def __init__(self, spec: Spec, problem: Problem, known: FittedCovariance | None = None) -> None:
        self.spec, self.problem, loss = spec, problem, problem.loss(spec)
        is_surrogate = problem.is_sparse or type(loss) is not problem.task.loss_class()
        self.covariance = known or FittedCovariance.fit(
            problem.train.X, loss, problem.prior, by_leave_one_out=loss.is_squared and is_surrogate
        )
        self.every_row = np.arange(len(problem.train))
        self._focuses: dict[tuple[float, bytes], tuple[list[focus.Part], np.ndarray]] = {}

    @property
    def strength(self) -> float:
        """The relative strength that was learned. A strength s gives the outputs a prior variance of 1 / 2s."""
        return float(f"{0.5 / self.covariance.total:.3g}")

    def stack(self, reg: EvidenceConfig) -> dict[str, float]:
        """The members' shares. Where the search has not chosen them, any sets get half."""
        shares = reg.shares or {"ridge": 0.5, "sets": 0.5}
        usable: dict[str, float] = {}
        for name, share in shares.items():
            name = "ridge" if name == "sets" and not self.covariance.sets else name
            usable[name] = usable.get(name, 0.0) + share
        return usable

    def held_out(self, name: str, reg: EvidenceConfig, train: np.ndarray, held: np.ndarray) -> np.ndarray:
        """One member's outputs for the rows `held`, after a fit to the rows `train`."""
        if name == "lasso":
            return list(self.lasso_held_out(_down_to(reg), train, held))[-1]
        kernel, likelihood = self._kernel(name, reg, train)[0], self.covariance.likelihood
        point = likelihood.on_rows(train).mode(kernel[np.ix_(train, train)], self.covariance.outputs[train])
        return kernel[np.ix_(held, train)] @ point.coefficients + likelihood.basis[held] @ point.unpenalised

    def lasso_held_out(
        self, strengths: Sequence[float], train: np.ndarray, held: np.ndarray
    ) -> Iterator[np.ndarray]:
        X = self._scaled_rows[held]
        for fitted in self._lasso(strengths, train):
            yield X @ fitted.weights["input.weight"] + fitted.weights["input.bias"]

    def fitted(self, reg: EvidenceConfig) -> Fitted:
        """The average of the members, each fitted to all the rows."""
        fits = [(share, self._fitted(name, reg)) for name, share in self.stack(reg).items()]
        weights = {
            key: np.array(sum(share * fit.weights[key] for share, fit in fits), np.float32)
            for key in fits[0][1].weights
        }
        return Fitted(weights, "evidence")

    def _fitted(self, name: str, reg: EvidenceConfig) -> Fitted:
        if name == "lasso":
            *_, fitted = self._lasso(_down_to(reg), self.every_row)
            fitted.weights["input.weight"] *= self._penalty_scale[:, None]
            return fitted
        kernel, to_weights = self._kernel(name, reg, self.every_row)
        point = self.covariance.likelihood.mode(kernel, self.covariance.outputs)
        weight = to_weights(point.coefficients).astype(np.float32)
        rest = point.outputs - self.problem.train.X @ weight.astype(np.float64)
        return Unpenalised.of(self.problem).completing(weight, rest, "evidence")

    def _kernel(self, name: str, reg: EvidenceConfig, train: np.ndarray) -> tuple[np.ndarray, ToWeights]:
        """A member's kernel between all the rows, learned from the labels of `train`."""
        covariance, total = self.covariance, 0.5 / max(float(reg.strength), WEAKEST)
        parts: list[focus.Part] = [(factor, kernel, None) for factor, kernel in covariance.parts]
        if name == "sets":
            return self._with_sets(parts, total / covariance.total, train)
        matrix = covariance.matrix
        if name == "focus":
            parts, matrix = self._focused(reg.focus_power, train)
        return total * matrix, lambda a: total * _weights(parts, a)

    def _focused(self, power: float, train: np.ndarray) -> tuple[list[focus.Part], np.ndarray]:
        key = power, train.tobytes()
        if key not in self._focuses:
            rows, residuals = self.problem.train, np.zeros_like(self.covariance.outputs)
            weights = rows.weights[train] if rows.weights[train].any() else np.ones(len(train))
            residuals[train] = self.problem.task.residuals(rows.y[train], weights)
            parts = focus.focused(self.covariance, residuals, power)
            self._focuses[key] = parts, focus.kernel_of(parts)
        return self._focuses[key]

    def _with_sets(
        self, parts: list[focus.Part], factor: float, train: np.ndarray
    ) -> tuple[np.ndarray, ToWeights]:
        covariance = self.covariance
        assert covariance.sets
        weights = factor * (
            covariance.all_set_weights if train is self.every_row else covariance.set_weights(train)
        )

        def to_weights(a: np.ndarray) -> np.ndarray:
            return weights[0] * _weights(parts, a) + covariance.set_variances(weights)[:, None] * (
                covariance.X.T @ a
            )

        return weights[0] * covariance.matrix + covariance.sets.kernel(weights[1:]), to_weights

    @functools.cached_property
    def _penalty_scale(self) -> np.ndarray:
        """Scaling a column by this divides that feature's penalty by it.

        It is the root of the prior standard deviation, so that a strong feature which the prior missed can still enter.
        """
        variances = self.covariance.variances
        return np.where(self.problem.prior.free, 1, (variances / (variances.max() or 1)) ** 0.25).astype(
            np.float32
        )

    @functools.cached_property
    def _scaled_rows(self) -> Matrix:
        X, scale = self.problem.train.X, self._penalty_scale
        return X * scale if isinstance(X, np.ndarray) else sparse.csr_array(X @ sparse.diags_array(scale))

    @functools.cached_property
    def _plain_prior(self) -> Prior:
        return Prior(self.problem.prior.free)

    def _lasso(self, strengths: Sequence[float], train: np.ndarray) -> Iterator[Fitted]:
        rows = Examples(self._scaled_rows, self.problem.train.y, self.problem.train.weights).take(train)
        spec = dataclasses.replace(self.spec, reg=GroupLassoConfig(over="features"))
        problem = Problem(rows, None, self.problem.task, self._plain_prior)
        return LassoConfig().build().path(spec, strengths, problem)


def _weights(parts: list[focus.Part], coefficients: np.ndarray) -> np.ndarray:
    return np.sum([factor * kernel.weights(coefficients, scale) for factor, kernel, scale in parts], axis=0)


def _down_to(reg: EvidenceConfig) -> list[float]:
    """The path that ends at the lasso's strength, so that warm starts lead to the same solution as in the search."""
    last = reg.lasso_strength
    return [*(each for each in LASSO_STRENGTHS if each > last and not math.isclose(each, last)), last]


class Evidence(Solver):
    def path(self, spec: Spec, strengths: Sequence[float], problem: Problem) -> Iterator[Fitted]:
        assert isinstance(spec.reg, EvidenceConfig)
        members = Members(spec, problem)
        return (members.fitted(spec.reg.at(strength or members.strength)) for strength in strengths)
