"""What a solver must do."""

import dataclasses
import itertools
from collections.abc import Iterator

import numpy as np

from fsreg import registry
from fsreg.inference.model import predictor_of
from fsreg.settings import Settings
from fsreg.tasks.base import task_named
from fsreg.testing import problems
from fsreg.testing.expectations import expect, expect_close
from fsreg.testing.training import middling
from fsreg.training.fit import accepting_solvers
from fsreg.training.problem import Examples, Problem, Spec
from fsreg.training.solvers.configs import SolverConfig

# Enough to meet a few kinds of problem, and still quick.
MOST_TRIED = 4


def check_solver(config: SolverConfig, y: np.ndarray | None, task: str | None) -> None:
    accepted = [pair for pair in _candidates(y, task) if config.accepts(*pair)]
    expect(accepted, "must accept some candidate. If it is for one task, pass `task` and `y`.")
    for spec, problem in accepted[:: -(-len(accepted) // MOST_TRIED)]:
        where = f"model={spec.model.name} reg={spec.reg.name} task={problem.task.name}"
        expect(0 < config.cost(spec, problem) < np.inf, f"must give a positive cost for {where}.")
        outputs, loss = _outputs(config, spec, problem), problem.loss(spec)
        constant = np.tile(loss.best_constant(), (len(outputs), 1))
        expect(loss.value(outputs) < loss.value(constant), f"must fit {where} better than a constant does.")
        expect(
            np.array_equal(outputs, _outputs(config, spec, problem)), f"must repeat its result for {where}."
        )
        # A linear model's objective is convex, so every solver that converges must find the same minimum.
        rivals = [
            rival for rival in accepting_solvers(spec, problem) if rival.follows_path and rival != config
        ]
        if config.follows_path and spec.model.is_linear and rivals:
            duty = f"must find the same minimum as solver={rivals[0].name} for {where}."
            expect_close(outputs, _outputs(rivals[0], spec, problem), duty, 0.1 * np.abs(outputs).max())


def _candidates(y: np.ndarray | None, task: str | None) -> Iterator[tuple[Spec, Problem]]:
    if y is None or task is None:
        given = [problems.problem(kind, weighted=True, free=[5]) for kind in ("classes", "target")]
    else:
        given, fitted = [problems.problem(n=len(y), weighted=True, free=[5])], task_named(task).fit(y)
        rows = Examples(given[0].train.X, fitted.encode(y), given[0].train.weights)
        given = [dataclasses.replace(given[0], train=rows, task=fitted)]
    models, regs = (
        [config() for config in registry.registered(kind).values() if not config.is_plugin()]
        for kind in ("model", "reg")
    )
    for model, reg, problem in itertools.product(models, regs, given):
        if reg.is_active:
            yield Spec(model, middling(reg), Settings()), problem


def _outputs(config: SolverConfig, spec: Spec, problem: Problem) -> np.ndarray:
    (fitted,) = config.build().path(spec, [spec.reg.strength], problem)
    X = problem.train.X
    return predictor_of(spec.model, fitted.weights, X.shape[1], problem.n_outputs)(X)
