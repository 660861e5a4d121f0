"""What a solver is given, and what it returns."""

import dataclasses
import functools
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy import sparse

from fsreg.data.dataset import Matrix
from fsreg.errors import FsregError
from fsreg.models.configs import ModelConfig
from fsreg.priors.prior import Prior
from fsreg.registry import AUTO
from fsreg.regularisers.configs import RegConfig
from fsreg.settings import Training
from fsreg.tasks.base import Task
from fsreg.tasks.loss import Loss


@dataclass(frozen=True)
class Examples:
    """Preprocessed float32 rows with encoded targets (see `Task.encode`) and weights whose mean is 1."""

    X: Matrix
    y: np.ndarray
    weights: np.ndarray

    def __len__(self) -> int:
        return len(self.y)

    def take(self, rows: np.ndarray) -> "Examples":
        return Examples(self.X[rows], self.y[rows], self.weights[rows])


@dataclass(frozen=True)
class Problem:
    """The rows that a solver fits.

    Parameters
    ----------
    train : Examples
        Has `X` (rows, features), dense or CSR; the encoded targets `y`; and `weights`, whose mean is 1.
    validation : Examples or None
        Rows on which to stop early. Without them a solver runs to `Spec.stop_at`.
    task : Task
    prior : Prior

    Examples
    --------
    >>> from fsreg.testing.problems import problem
    >>> rows = problem("target", n=20)
    >>> rows.train.X.shape, rows.n_outputs
    ((20, 12), 1)
    """

    train: Examples
    validation: Examples | None
    task: Task
    prior: Prior

    @property
    def n_outputs(self) -> int:
        return self.task.n_outputs

    def loss_class(self, spec: "Spec") -> type[Loss]:
        return self.task.loss_class(spec.loss_for(self.task))

    def loss(self, spec: "Spec") -> Loss:
        """The candidate's loss on the training rows, summed over them."""
        return self.loss_class(spec)(self.train.y, self.train.weights, self.n_outputs)

    def of_output(self, j: int) -> "Problem":
        """One output alone, on the training rows that have its target."""
        rows = self.train.take(np.flatnonzero(~np.isnan(self.train.y[:, j])))
        task, y = self.task.of_output(j, rows.y)
        return Problem(dataclasses.replace(rows, y=y), self.validation, task, self.prior)

    @property
    def is_sparse(self) -> bool:
        return isinstance(self.train.X, sparse.csr_array)

    @functools.cached_property
    def targets(self) -> np.ndarray:
        return self.task.targets(self.train.y)

    @functools.cached_property
    def residuals(self) -> np.ndarray:
        return self.task.residuals(self.train.y, self.train.weights)

    @property
    def cells(self) -> int:
        """Rows times features."""
        return self.train.X.shape[0] * self.train.X.shape[1]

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
    """One candidate, with nothing left to choose.

    Parameters
    ----------
    model : ModelConfig
    reg : RegConfig
    training : Training
        The run's keys for training, such as `seed`, `loss` and `optimiser`.
    stop_at : float
        The share of the schedule to run. A refit stops where validation was best.
    is_rough : bool
        The fit only ranks settings of one model and regulariser, so a solver may shorten it.

    Examples
    --------
    >>> from fsreg.settings import Settings
    >>> settings = Settings.from_options({"model": "linear", "reg": "l2"})
    >>> Spec(settings.model, settings.reg, settings).at(0.1).reg.strength
    0.1
    """

    model: ModelConfig
    reg: RegConfig
    training: Training
    stop_at: float = 1.0
    is_rough: bool = False

    def loss_for(self, task: Task) -> str:
        """The loss's name."""
        return (
            task.default_loss(self.model.preferred_loss) if self.training.loss == AUTO else self.training.loss
        )

    @property
    def strengths(self) -> list[float]:
        """The regulariser's strengths, strongest first. Where each costs a whole fit, a fine grid is thinned."""
        strengths = list(reversed(self.reg.strengths))
        return strengths if self.is_cheap or len(strengths) <= 7 else strengths[::2]

    @property
    def is_cheap(self) -> bool:
        """Whether a linear solver can take all its strengths in one go."""
        return self.model.is_linear and self.training.leaves_solver_open and self.reg.also is None

    def at(self, strength: float) -> "Spec":
        return dataclasses.replace(self, reg=self.reg.at(strength))

    def settling(self, options: dict[str, Any]) -> "Spec":
        """With the choices of `Fitted.settled` in its model."""
        return (
            dataclasses.replace(self, model=dataclasses.replace(self.model, **options)) if options else self
        )


@dataclass(frozen=True)
class Fitted:
    """What a solver returns.

    Parameters
    ----------
    weights : dict of str to ndarray
        As `Model.weights` gives them, with any prior folded in. A linear model has `input.weight`
        (features, outputs) and `input.bias` (outputs,), in float32.
    solver : str
        The name that `result.json` shows.
    stopped_at : float
        The share of the schedule at which these weights were kept.
    history : list of dict
        The learning curve: `step`, `train_loss` and, where there are validation rows, `validation_loss`.
    converged : bool
        False if the solver stopped at its cap on iterations. fsreg then tells the user.
    settled : dict
        The model's options that were `auto` and that the solver has chosen. The final fit is given them.

    Examples
    --------
    >>> Fitted({"input.weight": np.zeros((3, 1), np.float32), "input.bias": np.zeros(1, np.float32)}, "zero").converged
    True
    """

    weights: dict[str, np.ndarray]
    solver: str
    stopped_at: float = 1.0
    history: list[dict[str, float]] = field(default_factory=list)
    converged: bool = True
    settled: dict[str, float] = field(default_factory=dict)


class Diverged(FsregError):
    """A fit whose loss is no longer finite. The search drops such a candidate and goes on."""


#: Told, now and then, the share of a fit that is done.
Progress = Callable[[float], None]
