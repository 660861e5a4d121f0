"""The default MLP under a Gaussian prior, by L-BFGS in NumPy.

`model=auto` tries it on most small tables, where autograd's overhead would be nearly the whole search.
"""

import functools
import itertools
from collections.abc import Iterator, Sequence

import numpy as np

from fsreg.models.configs import INITIAL_ACTIVATION, MLPConfig
from fsreg.priors.diffusion import Diffusion
from fsreg.regularisers.configs import GaussianConfig
from fsreg.regularisers.gaussian_prior import decay_units, gaussian_prior, is_gaussian
from fsreg.training.problem import Fitted, Problem, Spec
from fsreg.training.solvers.lbfgs import minimise, restart
from fsreg.training.solvers.terms import dense


def accepts(spec: Spec, problem: Problem) -> bool:
    model = spec.model
    is_default = type(model) is MLPConfig and (model.activation, model.init) == ("tanh", "scaled")
    # The diffused rows are dense.
    is_small = problem.train.X.shape[0] * problem.train.X.shape[1] <= 10_000_000
    return (
        is_default
        and is_small
        and is_gaussian(spec.reg)
        and (problem.is_regression or spec.loss == "logistic")
    )


class Network:
    """Its inputs are the rows of X P and then the covariates, and its weights and biases lie in one vector."""

    def __init__(self, spec: Spec, problem: Problem) -> None:
        reg, X, self.problem = spec.reg, problem.train.X, problem
        self.prior, units = Diffusion.plain(problem.prior), (0.0, 0.0)
        if isinstance(reg, GaussianConfig) and reg.is_active:
            self.prior = gaussian_prior(reg, problem.prior, X, problem.residuals)
            units = decay_units(reg, problem.unit, len(problem.train))
        covariates = dense(X[:, np.flatnonzero(problem.prior.free)])
        self.inputs = np.hstack([self.prior.transposed_times(X.T).T, covariates], dtype=np.float32)
        assert isinstance(spec.model, MLPConfig)
        widths = [self.inputs.shape[1], *spec.model.hidden, problem.n_outputs]
        self.shapes = [(fan_in + 1, fan_out) for fan_in, fan_out in itertools.pairwise(widths)]
        self.ends = np.cumsum([0, *map(np.prod, self.shapes)]).tolist()
        self.decay = np.zeros(self.ends[-1], np.float32)
        first, *head = self.layers(self.decay)
        first[: len(self.prior.scale)] = units[0]
        for layer in head:
            layer[:-1] = units[1]
        self.shares = (problem.train.weights / len(problem.train)).astype(np.float32)[:, None]
        self.targets = (problem.targets if problem.is_regression else problem.targets > 0).astype(np.float32)

    def layers(self, point: np.ndarray) -> list[np.ndarray]:
        """Views of each layer's weights, whose last row is its bias."""
        spans = itertools.pairwise(self.ends)
        return [
            point[start:end].reshape(shape) for (start, end), shape in zip(spans, self.shapes, strict=True)
        ]

    def initial(self, seed: int) -> np.ndarray:
        random, point = np.random.default_rng(seed), np.zeros(self.ends[-1])
        first, *head = (layer[:-1] for layer in self.layers(point))
        first[:] = random.normal(0, INITIAL_ACTIVATION / self.problem.row_norm, first.shape)
        for weight in head:
            weight[:] = random.uniform(-1, 1, weight.shape) * (6 / sum(weight.shape)) ** 0.5
        return point

    def evaluate(self, point: np.ndarray, strength: float) -> tuple[float, float, np.ndarray]:
        """The mean loss, that loss with the penalty, and the latter's gradient."""
        point = point.astype(np.float32)
        layers, seen = self.layers(point), [self.inputs]
        for layer in layers[:-1]:
            seen.append(np.tanh(seen[-1] @ layer[:-1] + layer[-1]))
        loss, back = self._loss(seen[-1] @ layers[-1][:-1] + layers[-1][-1])
        gradient = 2 * strength * self.decay * point
        total = loss + float(gradient @ point) / 2
        for layer, its_gradient, below in zip(
            layers[::-1], self.layers(gradient)[::-1], seen[::-1], strict=True
        ):
            its_gradient[:-1] += below.T @ back
            its_gradient[-1] += back.sum(axis=0)
            if below is not self.inputs:
                back = (back @ layer[:-1].T) * (1 - below * below)
        return loss, total, gradient.astype(np.float64)

    def _loss(self, outputs: np.ndarray) -> tuple[float, np.ndarray]:
        if self.problem.is_regression:
            errors = outputs - self.targets
            return float(np.vdot(errors, errors * self.shares)), 2 * self.shares * errors
        # Two classes share one output, and the first one's logit is zero.
        normaliser = (
            np.logaddexp(outputs, 0)
            if outputs.shape[1] == 1
            else np.logaddexp.reduce(outputs, 1, keepdims=True)
        )
        losses = normaliser - (outputs * self.targets).sum(axis=1, keepdims=True)
        return float(np.vdot(losses, self.shares)), self.shares * (
            np.exp(outputs - normaliser) - self.targets
        )

    def weights(self, point: np.ndarray) -> dict[str, np.ndarray]:
        first, *head = self.layers(point.astype(np.float32))
        U, covariates = np.split(first[:-1], [len(self.prior.scale)])
        weights = {"input.weight": self.prior.times(U), "input.bias": first[-1]}
        weights["input.weight"][self.problem.prior.free] = covariates
        for i, layer in enumerate(head):
            weights |= {f"layers.{i}.weight": layer[:-1].T, f"layers.{i}.bias": layer[-1]}
        return {name: np.array(array, np.float32, order="C") for name, array in weights.items()}


def path(spec: Spec, strengths: Sequence[float], problem: Problem) -> Iterator[Fitted]:
    network, point = Network(spec, problem), None
    fresh = network.initial(spec.training.seed)
    for strength in strengths:
        point, history = minimise(
            functools.partial(network.evaluate, strength=strength), restart(point, fresh)
        )
        yield Fitted(network.weights(point), "lbfgs", history=history)
