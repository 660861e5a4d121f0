"""The search of `reg=evidence`: learn the prior, then add to the average each member that the folds support."""

import dataclasses
import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy import special

from fsreg.evidence.learned import learned
from fsreg.evidence.parametrisation import fitted_to_residuals
from fsreg.registry import AUTO
from fsreg.regularisers.configs import EvidenceConfig
from fsreg.search.candidates import Candidate
from fsreg.search.folds import Fold
from fsreg.search.kept_fits import HeldOut
from fsreg.search.monitor import Monitor
from fsreg.search.trials import Trial
from fsreg.search.tuning import Patience, gain, score, scores_along
from fsreg.search.workspace import Workspace
from fsreg.training.fit import cheapest_solver
from fsreg.training.solvers.evidence import LASSO_STRENGTHS, Members

# A member gets half of the average when it gains this many standard errors. Sets are knowledge, and sparse rows
# nearly always gain by the focus, so those need less.
FOR_SETS, FOR_FOCUS, FOR_SPARSE_FOCUS, FOR_LASSO = -0.5, 2.0, -2.0, 1.5
# The lasso is slow. On wide data it is tried only where the focus, a first step towards it, gains this much.
TRY_LASSO = 2.0
# Shares are rounded to this step, so that a doubtful member costs no fit.
STEP = 0.25
# Rows of one group look like signal to the evidence, so with groups these stronger priors are tried too.
STRONGER = (4, 16, 64, 256)
# The leave-one-out loss knows nothing of the focus or the calibration. Where it is the criterion, the folds choose
# between its strength and these.
STRENGTHS = (0.1, 0.3, 1.0, 3.0)
ALONG_THE_LASSO = Patience(2, least_gain=0.01)

Outputs = list[np.ndarray]


@dataclass(frozen=True)
class _Tried:
    trial: Trial
    outputs: Outputs

    @property
    def reg(self) -> Any:
        return self.trial.spec.reg


@dataclass
class Stacker:
    """Runs the trials of `reg=evidence` on some folds, and keeps them in `trials`."""

    space: Workspace
    folds: list[Fold]
    is_late: Callable[[], bool] = lambda: False
    trials: list[Trial] = field(default_factory=list)

    def best(self, candidates: list[Candidate], monitor: Monitor) -> Trial:
        """Ridge decides among the ways of preprocessing, and the best one gets more members.

        The prior with side-information has the one without among its terms. So the latter is only on record, and
        is chosen only if the side-information gets next to no weight.
        """
        informed = [candidate for candidate in candidates if candidate.mix]
        firsts: list[_Tried] = []
        for i, candidate in enumerate(informed or candidates):
            monitor.report("learning the prior", i / (len(candidates) + 1))
            if not (firsts and self.is_late()):
                firsts.append(self._first(candidate))
        best = min(firsts, key=lambda tried: tried.trial.loss)
        chosen = best.trial.candidate
        plain = [each for each in candidates if not each.mix and each.preprocess == chosen.preprocess]
        if informed and plain and not self.is_late():
            members = members_of(self.space, chosen)
            members_of(self.space, plain[0], informed=members)
            without = self._first(plain[0])
            best = best if members.covariance.uses_side else without
        self.space.keep_only(best.trial.candidate.preprocess)
        if candidates[0].spec.reg.shares is None and math.isfinite(best.trial.loss):  # type: ignore[attr-defined]
            monitor.report("averaging linear models", len(candidates) / (len(candidates) + 1))
            best = self._stacked(best)
        if self.space.settings.metric != AUTO:
            return min(self.trials, key=lambda trial: trial.loss)
        return best.trial

    def outputs(self, candidate: Candidate, reg: Any) -> Outputs:
        """Each fold's held-out outputs, with nothing left to choose."""
        members = members_of(self.space, candidate)
        shares = members.stack(reg).items()
        return [
            np.sum([share * members.held_out(name, reg, fold.train, fold.held) for name, share in shares], 0)
            for fold in self.folds
        ]

    def run(self, candidate: Candidate, reg: EvidenceConfig) -> _Tried:
        return self._record(candidate, reg, self.outputs(candidate, reg))

    @property
    def _is_strength_open(self) -> bool:
        settings = self.space.settings
        return (settings.reg is None or settings.reg.strength == AUTO) and not settings.listed_strengths

    def _first(self, candidate: Candidate) -> _Tried:
        reg: Any = candidate.spec.reg
        reg = reg if reg.shares else dataclasses.replace(reg, stack={"ridge": 1.0})
        if not self._is_strength_open:
            return min(
                (self.run(candidate, reg.at(each)) for each in candidate.strengths),
                key=lambda t: t.trial.loss,
            )
        strength = members_of(self.space, candidate).strength
        best = self.run(candidate, reg.at(strength))
        for factor in STRONGER if self.space.splits.groups is not None else ():
            if self._gain(stronger := self.run(candidate, reg.at(factor * strength)), best) < FOR_LASSO:
                break
            best = stronger
        return best

    def _stacked(self, ridge: _Tried) -> _Tried:
        best, candidate, focus_gain = ridge, ridge.trial.candidate, -math.inf
        members, (n, d) = members_of(self.space, candidate), self.space.X.shape
        is_sparse = members.problem.is_sparse
        if ridge.reg.focus_power and not self.is_late():
            focus = self._alone(ridge, "focus", focus=ridge.reg.focus_power)
            focus_gain = self._gain(focus, ridge)
            best = self._with(best, focus, FOR_SPARSE_FOCUS if is_sparse else FOR_FOCUS)
        if members.covariance.criterion == "leave-one-out" and self._is_strength_open and not self.is_late():
            others = (self.run(candidate, best.reg.at(strength)) for strength in STRENGTHS)
            best = min([best, *others], key=lambda tried: tried.trial.loss)
        # With many classes of documents the lasso is slowest, and does not win.
        may_be_sparse = n > d or (
            focus_gain > TRY_LASSO and not (is_sparse and self.space.task.n_outputs > 1)
        )
        if (may_be_sparse if ridge.reg.lasso == AUTO else ridge.reg.lasso) and not self.is_late():
            best = self._with(best, self._lasso(best), FOR_LASSO)
        if members.covariance.sets and not self.is_late():
            best = self._with(best, self._alone(best, "sets"), FOR_SETS)
        return best

    def _alone(self, like: _Tried, name: str, **options: Any) -> _Tried:
        return self.run(like.trial.candidate, dataclasses.replace(like.reg, stack={name: 1.0}, **options))

    def _lasso(self, like: _Tried) -> _Tried:
        if like.reg.lasso != AUTO:
            return self._alone(like, "lasso")
        members, path = members_of(self.space, like.trial.candidate), list[Outputs]()
        by_fold = [members.lasso_held_out(LASSO_STRENGTHS, fold.train, fold.held) for fold in self.folds]

        def kept(outputs: Any) -> Outputs:
            path.append(list(outputs))
            return path[-1]

        losses = []
        for result in scores_along(
            self.space, self.folds, map(kept, zip(*by_fold, strict=True)), ALONG_THE_LASSO
        ):
            losses.append(result.loss)
            if self.is_late():
                break
        at = int(np.argmin(losses))
        reg = dataclasses.replace(like.reg, stack={"lasso": 1.0}, lasso=LASSO_STRENGTHS[at])
        return self._record(like.trial.candidate, reg, path[at])

    def _with(self, average: _Tried, member: _Tried, needed: float) -> _Tried:
        """The average with one more member, whose share grows with the certainty that it is the better."""
        share = STEP * round(special.expit(self._gain(member, average) - needed) / STEP)
        if share in (0, 1):
            return member if share else average
        (name,) = member.reg.stack
        stack = {other: (1 - share) * its for other, its in average.reg.stack.items()} | {name: share}
        options = {name: getattr(member.reg, name)} if name in ("focus", "lasso") else {}
        outputs = [
            (1 - share) * old + share * new for old, new in zip(average.outputs, member.outputs, strict=True)
        ]
        return self._record(
            average.trial.candidate, dataclasses.replace(average.reg, stack=stack, **options), outputs
        )

    def _gain(self, tried: _Tried, over: _Tried) -> float:
        return gain(self.space, self.folds, *((each.trial.task, each.outputs) for each in (tried, over)))

    def _record(self, candidate: Candidate, reg: EvidenceConfig, outputs: Outputs) -> _Tried:
        strength = float(reg.strength)
        made = dataclasses.replace(
            candidate, spec=dataclasses.replace(candidate.spec, reg=reg), strengths=(strength,)
        )
        result = score(self.space, self.folds, outputs)
        self.trials.append(Trial.of(made, strength, result, self.folds, list(map(HeldOut, outputs))))
        return _Tried(self.trials[-1], outputs)


def held_out_outputs(space: Workspace, trial: Trial, folds: list[Fold]) -> Outputs:
    """The outputs of the trial's candidate for each fold's held-out rows."""
    if trial.candidate.is_stacked:
        return Stacker(space, folds).outputs(trial.candidate, trial.spec.reg)
    problems = [space.problem(trial.candidate.preprocess, trial.candidate.mix, fold) for fold in folds]
    solver = cheapest_solver(trial.spec, problems[0]).build()
    return [
        HeldOut.of(trial.spec, problem, next(solver.path(trial.spec, [trial.strength], problem))).outputs
        for problem in problems
    ]


def members_of(space: Workspace, candidate: Candidate, informed: Members | None = None) -> Members:
    """The candidate's learned covariance on all the workspace's rows. It is made once.

    A candidate without side-information can take it from `informed`, the same candidate with some.
    """
    key = repr(candidate.preprocess), candidate.mix
    if key not in space.members:
        problem = space.problem(candidate.preprocess, candidate.mix, space.everything)
        known = informed.covariance.without_side(problem.prior) if informed else None
        space.members[key] = Members(candidate.spec, problem, known)
    return space.members[key]


def learned_by(space: Workspace, trial: Trial) -> dict[str, Any] | None:
    """What `reg=evidence` learned from all the workspace's rows, if the trial has that regulariser."""
    candidate, reg = trial.candidate, trial.spec.reg
    if not (isinstance(reg, EvidenceConfig) and reg.is_active):
        return None
    if candidate.is_stacked:
        members = members_of(space, candidate)
        return learned(members.covariance, members.stack(reg))
    problem = space.problem(candidate.preprocess, candidate.mix, space.everything)
    covariance = fitted_to_residuals(problem.prior, problem.train.X, problem.residuals)
    return learned(covariance, {"ridge": 0.5, "sets": 0.5} if covariance.sets else {"ridge": 1.0})
