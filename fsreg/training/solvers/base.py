"""The interface of a solver."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from fsreg.training.problem import Fitted, Problem, Progress, Spec
from fsreg.training.solvers.configs import SolverConfig


@dataclass
class Solver:
    """Fits a candidate. A subclass defines `path` if it can share work between strengths, and otherwise `fit`.

    Parameters
    ----------
    config : SolverConfig
    progress : callable
        A long fit calls it now and then with the share that is done.
    checkpoint : Path or None
        A file that a long fit may keep, to go on from after an interruption.

    Examples
    --------
    >>> import numpy as np
    >>> class Constant(Solver):
    ...     def fit(self, spec, problem):
    ...         weight = np.zeros((problem.train.X.shape[1], problem.n_outputs), np.float32)
    ...         return Fitted({"input.weight": weight, "input.bias": problem.loss(spec).best_constant()}, "constant")
    """

    config: SolverConfig
    progress: Progress = lambda done: None
    checkpoint: Path | None = None

    def fit(self, spec: Spec, problem: Problem) -> Fitted:
        """The model at `spec.reg.strength`."""
        raise NotImplementedError

    def path(self, spec: Spec, strengths: Sequence[float], problem: Problem) -> Iterator[Fitted]:
        """A model for each strength, from the strongest down. The search may stop asking at any point."""
        return (self.fit(spec.at(strength), problem) for strength in strengths)
