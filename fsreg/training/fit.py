"""Fitting one candidate with the cheapest solver that can. PyTorch is imported only where it is needed."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from fsreg.errors import FsregError
from fsreg.training.problem import Fitted, Problem, Progress, Spec
from fsreg.training.solvers import gaussian, lasso, small_mlp

#: Fits a candidate at each of some strengths, strongest first, sharing work between them.
PathSolver = Callable[[Spec, Sequence[float], Problem], Iterator[Fitted]]


def suits_full_batch(n_rows: int, n_features: int) -> bool:
    return n_rows <= 2000 and n_rows * n_features <= 200_000


def strengths_of(spec: Spec) -> list[float]:
    """The regulariser's strengths, strongest first; of a fine grid, only every other where each costs a whole fit."""
    strengths = list(reversed(spec.reg.strengths))
    return strengths if spec.is_cheap or len(strengths) <= 7 else strengths[::2]


def path_solver(spec: Spec, problem: Problem) -> PathSolver | None:
    for solver in (gaussian, lasso):
        if solver.accepts(spec, problem):
            return solver.path
    training = spec.training
    if training.optimiser.name == "lbfgs" and training.trainer:
        raise FsregError("optimiser.name=lbfgs runs outside Lightning, and takes no trainer.* keys.")
    fixed = spec.model.is_smooth and all(part.is_deterministic for part in spec.reg.parts())
    small = suits_full_batch(*problem.train.X.shape) and spec.loss != "hinge"
    if training.optimiser.name == "lbfgs" or (training.leaves_solver_open and fixed and small):
        if small_mlp.accepts(spec, problem):
            return small_mlp.path
        from fsreg.training.solvers import full_batch

        return full_batch.path
    return None


def fit(
    spec: Spec, problem: Problem, progress: Progress = lambda _: None, checkpoint: Path | None = None
) -> Fitted:
    """With `checkpoint`, a long fit keeps that file, and goes on from it if it is there."""
    _require_knowledge(spec, problem)
    if solver := path_solver(spec, problem):
        strength = 0.0 if isinstance(spec.reg.strength, str) else spec.reg.strength
        # The same way down as in the search, so that warm starts lead to the same kind of solution.
        stronger = [other for other in strengths_of(spec) if other > strength]
        way = (
            [*stronger, strength]
            if spec.reg.is_active and not gaussian.is_exact(spec, problem)
            else [strength]
        )
        for done, fitted in enumerate(solver(spec, way, problem), 1):  # noqa: B007
            progress(done / len(way))
        return fitted
    from fsreg.ldkl import training as ldkl

    if ldkl.accepts(spec, problem):
        return ldkl.solve(spec, problem, progress)
    from fsreg.training.solvers import lightning

    return lightning.solve(spec, problem, progress, checkpoint)


def _require_knowledge(spec: Spec, problem: Problem) -> None:
    for part in spec.reg.parts():
        if part.is_active:
            part.require_knowledge(problem.prior.knows)
