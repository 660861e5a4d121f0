"""Trying candidates on some folds, each from its strongest setting down."""

import dataclasses
import functools
import math
import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from fsreg.inference.model import predictor_of
from fsreg.registry import AUTO, Component
from fsreg.search.calibration import calibrate
from fsreg.search.candidates import Candidate
from fsreg.search.monitor import HeldOut, Monitor
from fsreg.search.offers import volunteers, warn_left_out
from fsreg.search.selection import metric_for, selection_loss
from fsreg.search.workers import has_workers, spread
from fsreg.search.workspace import Fold, Workspace
from fsreg.training.fit import PathSolver, path_solver
from fsreg.training.problem import Diverged, Fitted, Problem, Spec

# The way down ends after this many strengths in a row that gain less than this share of the loss.
PATIENCE, LEAST_GAIN = 2, 3e-3
CLEAR_LOSS = 0.01


@dataclass(frozen=True)
class Trial:
    candidate: Candidate
    strength: float
    #: The held-out selection loss; infinite where training diverged.
    loss: float
    #: The held-out error rate, or the RMSE in the target's units.
    error: float = math.inf
    folds: int = 0
    rows: int = 0
    stopped_at: float = 1.0
    calibration: tuple[float, np.ndarray] | None = None
    #: The learning curve of the first fold.
    history: tuple[dict[str, float], ...] = ()

    @property
    def spec(self) -> Spec:
        return self.candidate.spec.at(self.strength)

    @property
    def uses_prior(self) -> bool:
        return self.candidate.mix is not None

    def to_dict(self) -> dict[str, Any]:
        finite = math.isfinite(self.loss)
        return {
            "model": describe(self.spec.model),
            "reg": describe(self.candidate.spec.reg.at(AUTO))
            if self.spec.reg.is_active
            else _rest(self.spec),
            "strength": self.strength,
            "preprocess": self.candidate.preprocess.describe(),
            "side_weights": self.candidate.mix and list(self.candidate.mix),
            "loss": self.loss if finite else None,
            "error": self.error if finite else None,
            "folds": self.folds,
            "rows": self.rows,
        }


def describe(config: Component) -> str:
    """A component's name, with the options that are not at their defaults."""
    defaults, also = type(config)().to_dict(), getattr(config, "also", None)
    changed = [
        f"{key}={value}"
        for key, value in config.to_dict().items()
        if value != defaults[key] and key != "also"
    ]
    text = f"{config.name}({', '.join(changed)})" if changed else config.name
    return f"{text} + {describe(also)}" if also and also.is_active else text


def _rest(spec: Spec) -> str:
    also = spec.reg.also
    return describe(also) if also and also.is_active else "none"


class TrialRunner:
    """Runs trials in one workspace. A slow fit is made once, however many rounds ask for it."""

    def __init__(self, space: Workspace, deadline: float) -> None:
        self.space, self.deadline = space, deadline
        self.metric = metric_for(space.settings.metric, space.target.task)
        self.divergence: Diverged | None = None
        self._done: dict[tuple[str, Fold], HeldOut] = {}

    @property
    def is_late(self) -> bool:
        return time.monotonic() > self.deadline

    def __getstate__(self) -> dict[str, Any]:
        # Another machine's monotonic clock has another origin.
        return vars(self) | {"deadline": self.deadline - time.monotonic() + time.time()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, deadline=state["deadline"] - time.time() + time.monotonic())

    def round(
        self, candidates: list[Candidate], folds: list[Fold], monitor: Monitor, cut_short: bool = False
    ) -> list[Trial]:
        """Every candidate's trials. When time is up only the first still runs, and with `cut_short` not even that.

        Workers take the candidates or, where those are fewer, the folds of each.
        """
        pieces = [(candidate, i == 0 and not cut_short) for i, candidate in enumerate(candidates)]
        if len(candidates) < len(folds) or not has_workers(monitor):
            ends = [i / len(pieces) for i in range(1, len(pieces) + 1)]
            return [
                trial
                for piece, start, end in zip(pieces, [0, *ends], ends, strict=False)
                for trial in self._in_time(*piece, folds, monitor.part(start, end))
            ]
        trials = []
        for candidate, (found, done, divergence) in zip(
            candidates, spread(TrialRunner._elsewhere, (self, folds), pieces, monitor), strict=True
        ):
            trials += [dataclasses.replace(trial, candidate=candidate) for trial in found]
            self._done |= {(key, folds[j]): result for (key, j), result in done.items()}
            self.divergence = divergence or self.divergence
        return trials

    def _in_time(
        self, candidate: Candidate, anyway: bool, folds: list[Fold], monitor: Monitor
    ) -> list[Trial]:
        try:
            return self.trials(candidate, folds, monitor) if anyway or not self.is_late else []
        except Exception as error:
            # Nobody asked for these, so their fault must not cost the run.
            if not (unasked := volunteers(candidate.spec, self.space.settings)):
                raise
            warn_left_out(unasked[0], error)
            return []

    @staticmethod
    def _elsewhere(
        shared: tuple["TrialRunner", list[Fold]], piece: tuple[Candidate, bool], monitor: Monitor
    ) -> tuple[list[Trial], dict[tuple[str, int], HeldOut], Diverged | None]:
        """The trials, and what a copy of the runner has learnt from them. Folds go by their position."""
        runner, folds = shared
        known = set(runner._done)
        trials = runner._in_time(*piece, folds, monitor)
        done = {
            (key, folds.index(fold)): runner._done[key, fold] for key, fold in runner._done.keys() - known
        }
        return trials, done, runner.divergence

    def trials(self, candidate: Candidate, folds: list[Fold], monitor: Monitor) -> list[Trial]:
        problems = [self.space.problem(candidate.preprocess, candidate.mix, fold) for fold in folds]
        trials: list[Trial] = []
        idle, solver = 0, path_solver(candidate.spec.at(candidate.strengths[0]), problems[0])
        found = self._results(candidate, solver, dict(zip(folds, problems, strict=True)), monitor)
        for strength, results in zip(candidate.strengths, found, strict=False):
            trial = (
                self.judge(candidate, strength, folds, results)
                if results
                else Trial(candidate, strength, math.inf)
            )
            # A penalty so strong that the model is constant says nothing of the weaker ones.
            if results and results[0].outputs.std(axis=0).max() > 1e-4:
                best = min((earlier.loss for earlier in trials), default=math.inf)
                idle = 0 if trial.loss < best * (1 - LEAST_GAIN) else idle + 1
                # Where each strength is a whole minibatch fit, one clear loss is enough.
                idle += solver is None and trial.loss > best * (1 + CLEAR_LOSS)
            trials.append(trial)
            if (idle >= PATIENCE and not self.space.grid) or self.is_late:
                break
        return trials

    def _results(
        self, candidate: Candidate, solver: PathSolver | None, problems: dict[Fold, Problem], monitor: Monitor
    ) -> Iterator[list[HeldOut]]:
        """For each strength in turn, the result on every fold; none where training diverged."""
        spec, count = candidate.spec, len(candidate.strengths)
        doing = (
            f"{describe(spec.model)}, {spec.reg.name if candidate.strengths != (0,) else 'no regulariser'}"
        )
        first = spec.at(candidate.strengths[0])
        paths = [(p, solver(first, candidate.strengths, p)) for p in problems.values()] if solver else []
        for i, strength in enumerate(candidate.strengths):
            monitor.report(doing, i / count)
            try:
                if paths:
                    results = [_held_out(spec, problem, next(path)) for problem, path in paths]
                else:
                    part = monitor.part(i / count, (i + 1) / count)
                    results = self._slow_results(candidate, strength, problems, doing, part)
            except Diverged as error:
                self.divergence = error
                yield []
                if paths:
                    return
            else:
                yield results

    def _slow_results(
        self,
        candidate: Candidate,
        strength: float,
        problems: dict[Fold, Problem],
        doing: str,
        monitor: Monitor,
    ) -> list[HeldOut]:
        spec = candidate.spec.at(strength)
        key = repr((candidate.preprocess, candidate.mix, spec))
        new = [fold for fold in problems if (key, fold) not in self._done]
        results = spread(_slow_result, (spec, doing), [problems[fold] for fold in new], monitor)
        self._done |= {(key, fold): result for fold, result in zip(new, results, strict=True)}
        return [self._done[key, fold] for fold in problems]

    def judge(
        self, candidate: Candidate, strength: float, folds: list[Fold], results: list[HeldOut]
    ) -> Trial:
        space, held = self.space, np.concatenate([fold.held for fold in folds])
        outputs, y = np.concatenate([result.outputs for result in results]), space.y[held]
        weights = space.weights[held] if space.weights[held].any() else np.ones(len(held))
        if not np.isfinite(outputs).all():
            return Trial(candidate, strength, math.inf)
        if space.target.labels is None:
            calibration, scores = None, outputs
            error = selection_loss("rmse", outputs * space.target.scale, y * space.target.scale, weights)
        else:
            calibration = calibrate(outputs, y, weights)
            scores = outputs * calibration[0] + calibration[1]
            error = float(np.average(space.target.decode(scores) != space.target.labels[y], weights=weights))
        loss = selection_loss(self.metric, scores, y, weights)
        stopped_at = float(np.mean([result.stopped_at for result in results]))
        return Trial(
            candidate,
            strength,
            loss,
            error,
            len(folds),
            len(folds[0].train),
            stopped_at,
            calibration,
            tuple(results[0].history),
        )


def _slow_result(shared: tuple[Spec, str], problem: Problem, monitor: Monitor) -> HeldOut:
    spec, doing = shared
    return monitor.held_out(spec, problem, doing, functools.partial(_held_out, spec, problem))


def _held_out(spec: Spec, problem: Problem, fitted: Fitted) -> HeldOut:
    assert problem.validation is not None
    X = problem.validation.X
    outputs = predictor_of(spec.model, fitted.weights, X.shape[1], problem.n_outputs)(X)
    return HeldOut(outputs, fitted.stopped_at, fitted.history)
