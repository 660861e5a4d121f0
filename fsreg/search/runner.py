"""Running the trials of some candidates on some folds, here or on workers."""

import contextlib
import dataclasses
import itertools
import math
import time
from collections.abc import Iterator
from typing import Any

from fsreg.search.candidates import Candidate
from fsreg.search.folds import Fold
from fsreg.search.kept_fits import HeldOut, kept_held_out
from fsreg.search.monitor import Monitor
from fsreg.search.offers import unnamed_plugins, warn_left_out
from fsreg.search.trials import Trial, describe
from fsreg.search.tuning import Patience, scores_along
from fsreg.search.workers import has_workers, spread
from fsreg.search.workspace import Workspace
from fsreg.training.fit import cheapest_solver
from fsreg.training.problem import Diverged, Problem, Spec
from fsreg.training.solvers.configs import SolverConfig

ALONG_A_PATH = Patience(2, least_gain=3e-3)
# Where each strength costs a whole fit, one clear loss is enough.
FIT_BY_FIT = Patience(2, least_gain=3e-3, clear_loss=0.01)


class OutOfTime(Exception):
    """Ends a trial that is still running when the budget is spent."""


class TrialRunner:
    """Runs trials in one workspace. A slow fit is made once, however many rounds ask for it."""

    def __init__(self, space: Workspace, deadline: float) -> None:
        self.space, self.deadline = space, deadline
        self.divergence: Diverged | None = None
        #: Whether some trial has given a model, so that the others may be cut short.
        self.has_result = False
        #: The seconds that the slowest fit took. So many are kept for the final fit.
        self._reserve = 0.0
        self._done: dict[tuple[str, Fold], HeldOut] = {}

    @property
    def is_late(self) -> bool:
        return time.monotonic() + self._reserve > self.deadline

    def __getstate__(self) -> dict[str, Any]:
        # Another machine's monotonic clock has another origin.
        return vars(self) | {"deadline": self.deadline - time.monotonic() + time.time()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, deadline=state["deadline"] - time.time() + time.monotonic())

    def round(
        self, candidates: list[Candidate], folds: list[Fold], monitor: Monitor, cut_short: bool = False
    ) -> list[Trial]:
        """Every candidate's trials. Once the budget is spent only the first candidate runs, or none with `cut_short`.

        Workers share out the candidates. If there are more folds than candidates, they share out the folds.
        """
        pieces = [(candidate, i == 0 and not cut_short) for i, candidate in enumerate(candidates)]
        if len(candidates) < len(folds) or not has_workers(monitor):
            ends = [i / len(pieces) for i in range(1, len(pieces) + 1)]
            return [
                trial
                for piece, start, end in zip(pieces, [0, *ends], ends, strict=False)
                for trial in self._unless_late(*piece, folds, monitor.part(start, end))
            ]
        trials = []
        for candidate, (found, done, divergence) in zip(
            candidates, spread(TrialRunner._on_worker, (self, folds), pieces, monitor), strict=True
        ):
            trials += [dataclasses.replace(trial, candidate=candidate) for trial in found]
            self._done |= {(key, folds[j]): result for (key, j), result in done.items()}
            self.divergence = divergence or self.divergence
        return trials

    def _unless_late(
        self, candidate: Candidate, anyway: bool, folds: list[Fold], monitor: Monitor
    ) -> list[Trial]:
        try:
            return self.trials(candidate, folds, monitor) if anyway or not self.is_late else []
        except Exception as error:
            # The user did not ask for this plugin, so its fault must not end the run.
            if not (unasked := unnamed_plugins(candidate.spec, self.space.settings)):
                raise
            warn_left_out(unasked[0], error)
            return []

    @staticmethod
    def _on_worker(
        shared: tuple["TrialRunner", list[Fold]], piece: tuple[Candidate, bool], monitor: Monitor
    ) -> tuple[list[Trial], dict[tuple[str, int], HeldOut], Diverged | None]:
        """The trials, and what a copy of the runner has learnt from them. Folds go by their position."""
        runner, folds = shared
        known = set(runner._done)
        trials = runner._unless_late(*piece, folds, monitor)
        done = {
            (key, folds.index(fold)): runner._done[key, fold] for key, fold in runner._done.keys() - known
        }
        return trials, done, runner.divergence

    def trials(self, candidate: Candidate, folds: list[Fold], monitor: Monitor) -> list[Trial]:
        """A trial for each strength, from the strongest down, until they stop gaining."""
        problems = {fold: self.space.problem(candidate.preprocess, candidate.mix, fold) for fold in folds}
        solver = cheapest_solver(candidate.spec.at(candidate.strengths[0]), problems[folds[0]])
        patience = ALONG_A_PATH if solver.follows_path else FIT_BY_FIT
        if self.space.settings.listed_strengths:
            patience = Patience(math.inf)
        to_score, to_keep = itertools.tee(self._results(candidate, solver, problems, self._timed(monitor)))
        scores = scores_along(
            self.space, folds, ([fit.outputs for fit in fits] for fits in to_score), patience
        )
        trials = []
        with contextlib.suppress(OutOfTime):
            for strength, score, fits in zip(candidate.strengths, scores, to_keep, strict=False):
                trials.append(Trial.of(candidate, strength, score, folds, fits))
                self.has_result |= math.isfinite(score.loss)
                if self.is_late:
                    break
        return trials

    def _timed(self, monitor: Monitor) -> Monitor:
        """A fit reports its progress now and then. That is where it is stopped."""

        def report(doing: str, done: float) -> None:
            if self.has_result and self.is_late:
                raise OutOfTime
            monitor.report(doing, done)

        return dataclasses.replace(monitor, report=report)

    def _results(
        self, candidate: Candidate, solver: SolverConfig, problems: dict[Fold, Problem], monitor: Monitor
    ) -> Iterator[list[HeldOut]]:
        """For each strength in turn, the result on every fold. The list is empty where training diverged."""
        spec, count = candidate.spec.at(candidate.strengths[0]), len(candidate.strengths)
        doing = (
            f"{describe(spec.model)}, {spec.reg.name if candidate.strengths != (0,) else 'no regulariser'}"
        )
        paths = [
            (problem, solver.build().path(spec, candidate.strengths, problem))
            for problem in problems.values()
            if solver.follows_path
        ]
        for i, strength in enumerate(candidate.strengths):
            monitor.report(doing, i / count)
            try:
                if paths:
                    results = []
                    for problem, path in paths:
                        monitor.report(doing, i / count)
                        results.append(HeldOut.of(spec, problem, next(path)))
                else:
                    part = monitor.part(i / count, (i + 1) / count)
                    results = self._slow_results(candidate, strength, problems, doing, part)
            except Diverged as error:
                self.divergence, results = error, []
            yield results
            if paths and not results:
                return

    def _slow_results(
        self,
        candidate: Candidate,
        strength: float,
        problems: dict[Fold, Problem],
        doing: str,
        monitor: Monitor,
    ) -> list[HeldOut]:
        spec = dataclasses.replace(candidate.spec.at(strength), is_rough=candidate.is_rough)
        key = repr((candidate.preprocess, candidate.mix, spec))
        new = [fold for fold in problems if (key, fold) not in self._done]
        started = time.monotonic()
        results = spread(_slow_result, (spec, doing), [problems[fold] for fold in new], monitor)
        self._reserve = max(self._reserve, (time.monotonic() - started) / max(len(new), 1))
        self._done |= {(key, fold): result for fold, result in zip(new, results, strict=True)}
        return [self._done[key, fold] for fold in problems]


def _slow_result(shared: tuple[Spec, str], problem: Problem, monitor: Monitor) -> HeldOut:
    spec, doing = shared
    return kept_held_out(spec, problem, doing, monitor)
