"""From some labelled rows to pseudo-labels for the unlabelled ones, and to a linear model of both."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fsreg.data.dataset import Matrix
from fsreg.evidence.covariance import unpenalised_columns
from fsreg.evidence.kernels import gram, output_variance
from fsreg.evidence.laplace import Likelihood
from fsreg.evidence.weights import by_leave_one_out, left_out_divisors
from fsreg.priors.covariances import Diagonal
from fsreg.student.guess import Guess, slope, standardised
from fsreg.student.ridge import Ridge
from fsreg.tasks.base import Task
from fsreg.tasks.loss import SquaredError
from fsreg.training.problem import Examples, Problem
from fsreg.training.solvers.unpenalised import Unpenalised

ROUNDS = 6
# In each round the first teacher still has this much say, beside 1 for the pseudo-labelled rows.
ANCHOR = 0.3
# The rounds use only the directions and views, unless the rows are dense and have at most so many features.
NARROW = 300
# The terms' variances are learned from at most so many labelled rows.
MOST_ROWS = 500
# The Dirichlet prior on the terms' shares. A term that does little for a few rows may do much for thousands.
PSEUDO_COUNT = 0.5
# The leave-one-out loss of a handful of rows is easily fooled, so each row allows only this much prior variance.
VARIANCE_A_ROW = 0.05
# The prior standard deviation of the intercept and the covariates' weights.
WIDE = 10.0


@dataclass(frozen=True)
class _Variances:
    """The learned prior of one model."""

    #: Of each feature's own weight, and what those add to the variance of the outputs.
    diagonal: np.ndarray
    total: float
    #: Of the weights on each block of `Student._blocks`.
    blocks: np.ndarray
    #: The labelled rows that it was learned from, and the error on each when it is left out.
    rows: np.ndarray
    errors: np.ndarray


@dataclass(frozen=True, eq=False)
class Student:
    """Nothing here is learned from a label until `fit` is told which labelled rows it may use."""

    problem: Problem
    #: The problem's training rows, followed by the unlabelled ones.
    X: Matrix
    diagonals: Sequence[Diagonal]
    #: Each has a row for each feature.
    directions: Sequence[np.ndarray]
    #: Of a pseudo-labelled row: see `_weights`. With 0 there are no pseudo-labels.
    weight: float
    guess: Guess | None = None
    #: Other features of the rows of X, such as an encoder's vectors, and another guess. Only the teacher sees them.
    views: Sequence[np.ndarray] = ()
    teachers_guess: np.ndarray | None = None

    @property
    def labelled(self) -> Examples:
        return self.problem.train

    @property
    def task(self) -> Task:
        return self.problem.task

    @functools.cached_property
    def _means(self) -> np.ndarray:
        return np.asarray(self.X.mean(axis=0), np.float32)

    @functools.cached_property
    def _blocks(self) -> list[np.ndarray]:
        """The centred rows along each set of directions, and then the views."""
        blocks = [self.X @ vectors - self._means @ vectors for vectors in self.directions]
        return [*blocks, *(view - view.mean(axis=0) for view in self.views)]

    @functools.cached_property
    def _unpenalised(self) -> np.ndarray:
        return unpenalised_columns(self.X, self.problem.prior.free)

    @functools.cached_property
    def _guesses(self) -> tuple[np.ndarray, np.ndarray]:
        """The student's guess for each row, and the teacher's."""
        own = self.guess.outputs(self.X) if self.guess else np.zeros((self.X.shape[0], self.task.n_outputs))
        return own, own if self.teachers_guess is None else standardised(own + self.teachers_guess)

    def fit(self, train: np.ndarray) -> dict[str, np.ndarray]:
        """The weights of a linear model, from the labels of the rows `train` alone."""
        rows, n = self.labelled.take(train), len(self.labelled)
        targets = np.zeros_like(self._guesses[0])
        targets[train] = self.task.targets(rows.y)
        slopes = [slope(guess[train], targets[train], rows.weights) for guess in self._guesses]
        offset, teachers_offset = (its * guess for its, guess in zip(slopes, self._guesses, strict=True))
        own = teachers = self._variances(train, targets - offset, len(self.directions))
        if self.weight:
            if self.views:
                teachers = self._variances(train, targets - teachers_offset, len(self._blocks))
            targets[n:] = self._pseudo_targets(train, targets, teachers_offset, teachers)
        fit = self._solved(own, self._weights(train, self.weight, own), targets - offset)[1]
        if self.guess:
            fit["input.weight"] += slopes[0] * self.guess.weight
            fit["input.bias"] += slopes[0] * self.guess.bias
        return fit

    def _pseudo_targets(
        self, train: np.ndarray, targets: np.ndarray, offset: np.ndarray, variances: _Variances
    ) -> np.ndarray:
        """Self-training. A row's next pseudo-label comes from the other rows, so that it cannot confirm itself."""
        n, rows, targets = len(self.labelled), variances.rows, targets.copy()
        taught, _ = self._solved(variances, self._weights(train, 0, variances), targets - offset)
        first = (offset + taught)[n:]
        label = self.task.pseudo_labeller(targets[rows] - variances.errors, self.labelled.y[rows], first)
        targets[n:] = label(first)
        if not (self.task.needs_calibration and len(variances.blocks)):
            return targets[n:]
        features = self._features(variances)
        if isinstance(self.X, np.ndarray) and self.X.shape[1] <= NARROW:
            own = (self.X - self._means) * variances.diagonal**0.5
            features = np.hstack([features, own], dtype=np.float32)
        ridge = Ridge(features, self._weights(train, self.weight, variances))
        for _ in range(ROUNDS):
            others = (offset + ridge.left_out(targets - offset))[n:]
            targets[n:] = label(standardised(others) + ANCHOR * standardised(first))
        return targets[n:]

    def _weights(self, train: np.ndarray, weight: float, variances: _Variances) -> np.ndarray:
        """Each row's weight. The freer the prior is to fit a single row, the less a pseudo-labelled one counts."""
        weights = np.zeros(self.X.shape[0], np.float32)
        weights[train] = self.labelled.weights[train]
        weights[len(self.labelled) :] = min(weight / variances.total, 1.0)
        return weights

    def _variances(self, train: np.ndarray, targets: np.ndarray, n_blocks: int) -> _Variances:
        """By the leave-one-out loss on the rows `train`."""
        rows = np.sort(np.random.default_rng(0).permutation(train)[:MOST_ROWS])
        parts = [
            *(term.project(self.X[rows]) for term in self.diagonals),
            *(b[rows] for b in self._blocks[:n_blocks]),
        ]
        kernels = np.array([gram(part) for part in parts])
        sizes = np.array([output_variance(kernel) or np.inf for kernel in kernels])
        weights = self.labelled.weights[rows] if self.labelled.weights[rows].any() else np.ones(len(rows))
        likelihood = Likelihood(
            SquaredError(targets[rows], weights, targets.shape[1]), self._unpenalised[rows]
        )
        counts = np.full(len(parts), PSEUDO_COUNT)
        learned = by_leave_one_out(kernels / sizes[:, None, None], counts, likelihood).weights
        learned *= min(VARIANCE_A_ROW * len(rows) / learned.sum(), 1.0)
        posterior = likelihood.posterior(np.tensordot(learned / sizes, kernels, 1), likelihood.origin.outputs)
        errors = posterior.point.coefficients / left_out_divisors(posterior.inverse)
        own, blocks = np.split(learned / sizes, [len(self.diagonals)])
        diagonal = np.sum(
            [factor * term.variances for factor, term in zip(own, self.diagonals, strict=True)], 0
        )
        return _Variances(diagonal, float(learned[: len(own)].sum()), blocks, rows, errors)

    def _features(self, variances: _Variances, rows: np.ndarray | slice = slice(None)) -> np.ndarray:
        scaled = [
            np.float32(size**0.5) * block[rows]
            for size, block in zip(variances.blocks, self._blocks, strict=False)
        ]
        return np.hstack([WIDE * self._unpenalised[rows], *scaled], dtype=np.float32)

    def _solved(
        self, variances: _Variances, weights: np.ndarray, targets: np.ndarray
    ) -> tuple[np.ndarray, dict[str, np.ndarray]]:
        """The outputs for all the rows, and the linear model that gives them, less any part from the views."""
        rows = np.flatnonzero(weights)
        ridge = Ridge(self._features(variances, rows), weights[rows])
        weight, on_features = ridge.solve(self.X[rows], variances.diagonal, targets[rows])
        ends = np.cumsum([block.shape[1] for block in (self._unpenalised, *self._blocks)])
        unpenalised, *on_blocks = np.split(on_features, ends[: len(variances.blocks)])
        rest = WIDE * self._unpenalised @ unpenalised
        outputs = rest + self.X @ weight
        for i, (size, coefficients) in enumerate(zip(variances.blocks, on_blocks, strict=True)):
            coefficients = np.float32(size**0.5) * coefficients
            outputs += self._blocks[i] @ coefficients
            if i < len(self.directions):
                along = self.directions[i] @ coefficients
                weight, rest = weight + along, rest - self._means @ along
        return outputs, Unpenalised.of(self.problem).completing(
            weight, rest[: len(self.labelled)], "student"
        ).weights
