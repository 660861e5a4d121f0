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
from fsreg.regularisers.gaussian_prior import decay_units, gaussian_prior
from fsreg.training.problem import Fitted, Problem, Spec
from fsreg.training.solvers.base import Solver
from fsreg.training.solvers.lbfgs import minimise, restart
from fsreg.training.solvers.unpenalised import dense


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
        shares = problem.train.weights / len(problem.train)
        self.loss = problem.loss_class(spec)(problem.train.y, shares, problem.n_outputs)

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
        loss, back = self.loss.value_and_gradient(seen[-1] @ layers[-1][:-1] + layers[-1][-1])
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

    def weights(self, point: np.ndarray) -> dict[str, np.ndarray]:
        first, *head = self.layers(point.astype(np.float32))
        U, covariates = np.split(first[:-1], [len(self.prior.scale)])
        weights = {"input.weight": self.prior.times(U), "input.bias": first[-1]}
        weights["input.weight"][self.problem.prior.free] = covariates
        for i, layer in enumerate(head):
            weights |= {f"layers.{i}.weight": layer[:-1].T, f"layers.{i}.bias": layer[-1]}
        return {name: np.array(array, np.float32, order="C") for name, array in weights.items()}


class SmallMLP(Solver):
    def path(self, spec: Spec, strengths: Sequence[float], problem: Problem) -> Iterator[Fitted]:
        network, point = Network(spec, problem), None
        fresh = network.initial(spec.training.seed)
        for strength in strengths:
            point, history, converged = minimise(
                functools.partial(network.evaluate, strength=strength), restart(point, fresh)
            )
            yield Fitted(network.weights(point), "lbfgs", history=history, converged=converged)
