"""What a solver is given, and what it returns."""

import dataclasses
import functools
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
from scipy import sparse

from fsreg.data.dataset import Matrix
from fsreg.errors import FsregError
from fsreg.models.configs import ModelConfig
from fsreg.priors.prior import Prior
from fsreg.registry import AUTO
from fsreg.regularisers.configs import RegConfig
from fsreg.settings import Training


@dataclass(frozen=True)
class Examples:
    """Preprocessed float32 rows with encoded targets (see `Target.encode`) and weights whose mean is 1."""

    X: Matrix
    y: np.ndarray
    weights: np.ndarray

    def __len__(self) -> int:
        return len(self.y)

    def take(self, rows: np.ndarray) -> "Examples":
        return Examples(self.X[rows], self.y[rows], self.weights[rows])


@dataclass(frozen=True)
class Problem:
    train: Examples
    #: Rows on which to stop early. Without them a solver runs to `Spec.stop_at`.
    validation: Examples | None
    n_outputs: int
    prior: Prior

    @property
    def is_regression(self) -> bool:
        return self.train.y.ndim == 2

    @property
    def is_sparse(self) -> bool:
        return isinstance(self.train.X, sparse.csr_array)

    @functools.cached_property
    def targets(self) -> np.ndarray:
        """(rows, outputs): standardised values or, for classes, +1 for the row's own and -1 for the others."""
        y = self.train.y
        if self.is_regression:
            return y
        return 2.0 * (y[:, None] == (1 if self.n_outputs == 1 else np.arange(self.n_outputs))) - 1

    @functools.cached_property
    def residuals(self) -> np.ndarray:
        """(rows, outputs): the weighted errors of the best constant, for classes on the scale of probabilities."""
        weights = self.train.weights
        centred = self.targets - np.average(self.targets, axis=0, weights=weights)
        return weights[:, None] * centred * (2.0 if self.is_regression else 0.5)

    @functools.cached_property
    def row_norm(self) -> float:
        """The root mean square length of a training row."""
        X = self.train.X
        values = (X.data if isinstance(X, sparse.csr_array) else X).ravel()
        return float(np.sqrt(np.einsum("i,i", values, values, dtype=np.float64) / X.shape[0])) or 1.0

    @property
    def unit(self) -> float:
        """What a strength of 1 multiplies a quadratic penalty by, beside the mean loss.

        It is the weight of a Gaussian prior under which outputs are of size 1, so that a strength
        means the same whatever the number of rows, the number of features and their scale.
        """
        return self.row_norm**2 / len(self.train)


@dataclass(frozen=True)
class Spec:
    """One candidate, with nothing left to choose."""

    model: ModelConfig
    reg: RegConfig
    training: Training
    #: The share of the schedule to run. A refit stops where validation was best.
    stop_at: float = 1.0

    @property
    def loss(self) -> str:
        return self.model.preferred_loss if self.training.loss == AUTO else self.training.loss

    @property
    def is_cheap(self) -> bool:
        """Whether a linear solver can take all its strengths in one go."""
        return self.model.is_linear and self.training.leaves_solver_open and self.reg.also is None

    def at(self, strength: float) -> "Spec":
        return dataclasses.replace(self, reg=self.reg.at(strength))


@dataclass(frozen=True)
class Fitted:
    #: As `Model.weights` gives them, with any prior folded in.
    weights: dict[str, np.ndarray]
    solver: str
    #: The share of the schedule at which these weights were kept.
    stopped_at: float = 1.0
    #: The learning curve: `step`, `train_loss` and, where there are validation rows, `validation_loss`.
    history: list[dict[str, float]] = field(default_factory=list)


class Diverged(FsregError):
    """A fit whose loss is no longer finite. The search drops such a candidate and goes on."""


#: Told, now and then, the share of a fit that is done.
Progress = Callable[[float], None]
