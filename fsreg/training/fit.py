"""Fitting one candidate with the cheapest solver that accepts it."""

import logging
import warnings
from pathlib import Path

from fsreg.errors import FsregError, FsregWarning
from fsreg.registry import AUTO, registered
from fsreg.training.problem import Fitted, Problem, Progress, Spec
from fsreg.training.solvers.configs import SolverConfig

logger = logging.getLogger(__name__)


def accepting_solvers(spec: Spec, problem: Problem) -> list[SolverConfig]:
    """Among all solvers or, with the key `solver`, only that one."""
    allowed = [
        config() for name, config in registered("solver").items() if spec.training.solver in (AUTO, name)
    ]
    return [solver for solver in allowed if solver.accepts(spec, problem)]


def cheapest_solver(spec: Spec, problem: Problem) -> SolverConfig:
    if not (solvers := accepting_solvers(spec, problem)):
        raise FsregError(
            f"solver={spec.training.solver} cannot fit model={spec.model.name} reg={spec.reg.name} "
            f"loss={spec.loss_for(problem.task)} with these settings. Set solver=auto."
        )
    return min(solvers, key=lambda solver: solver.cost(spec, problem))


def fit(
    spec: Spec, problem: Problem, progress: Progress = lambda _: None, checkpoint: Path | None = None
) -> Fitted:
    """With `checkpoint`, a long fit keeps that file, and goes on from it if it is there."""
    for part in spec.reg.parts():
        if part.is_active:
            part.require_knowledge(problem.prior.knows)
    config = cheapest_solver(spec, problem)
    strengths = [0.0 if isinstance(spec.reg.strength, str) else spec.reg.strength]
    if config.warm_starts and spec.reg.is_active:
        # The same path as in the search, so that the warm starts lead to the same kind of solution.
        strengths[:0] = [stronger for stronger in spec.strengths if stronger > strengths[0]]
    for done, fitted in enumerate(config.build(progress, checkpoint).path(spec, strengths, problem), 1):  # noqa: B007
        progress(done / len(strengths))
    return fitted


def report_cap(spec: Spec, problem: Problem, fitted: Fitted) -> None:
    """Tell the user if the solver of a final fit stopped at its cap on iterations."""
    if fitted.converged:
        return
    config = cheapest_solver(spec, problem)
    message = f"solver={config.name} stopped at its cap on iterations"
    if config.caps_by_design:
        logger.info("%s, as it often does. The held-out figures are for fits with the same cap.", message)
    else:
        advice = "so the weights are approximate. A larger reg.strength converges sooner"
        warnings.warn(f"{message}, {advice}.", FsregWarning, stacklevel=2)
