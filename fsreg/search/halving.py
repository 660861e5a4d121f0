"""Successive halving: every candidate gets a cheap look, and only the promising ones a full one.

What counts as cheap follows from sizes and never from the clock, so that a seed fixes the result.
"""

import dataclasses
import math

from fsreg.search.candidates import Candidate
from fsreg.search.folds import Fold
from fsreg.search.monitor import Monitor
from fsreg.search.nonlinearity import promising
from fsreg.search.runner import TrialRunner
from fsreg.search.stacking import Stacker
from fsreg.search.trials import Trial
from fsreg.search.workspace import Workspace

# The held-out rows that the first round needs, and that the last round needs if every candidate is slow.
FIRST_LOOK, FULL_LOOK = 30, 250
# With one split and more candidates than this, the first look trains on a part of the rows.
MANY_CANDIDATES, FEWEST_ROWS = 4, 1500
FINALISTS = 3
# With more rows than this, even a linear model is slow.
FEW_ROWS = 1000
# A strength of zero must beat a named regulariser by this share of the held-out loss. Less is the noise of a fit.
NOISE = 0.02


def run(runner: TrialRunner, candidates: list[Candidate], monitor: Monitor) -> tuple[Trial, list[Trial]]:
    """The best trial, and all of them. Trials are compared only with those that had the same rows."""
    space = runner.space
    candidates = _worth_trying(candidates, space)
    stacked = [candidate for candidate in candidates if candidate.is_stacked]
    if not stacked:
        return _halved(runner, candidates, monitor, [])
    others = [candidate for candidate in candidates if not candidate.is_stacked]
    stacker, end = Stacker(space, space.folds, lambda: runner.is_late), 0.1 if others else 1
    best = stacker.best(stacked, monitor.part(0, end))
    runner.has_result = math.isfinite(best.loss)
    best, trials = _halved(runner, others, monitor.part(end, 1), [best]) if others else (best, [])
    return best, stacker.trials + trials


def _worth_trying(candidates: list[Candidate], space: Workspace) -> list[Candidate]:
    """On few rows, `model=auto` tries its built-in non-linear models only where a cheap test shows a gain."""
    models = [candidate.spec.model for candidate in candidates]
    is_tested = [not (model.is_linear or model.is_plugin()) for model in models]
    if space.settings.model is not None or len(space.y) > FEW_ROWS or all(is_tested) or not any(is_tested):
        return candidates
    passed = promising(space)
    return [
        each
        for each, tested in zip(candidates, is_tested, strict=True)
        if not tested or each.preprocess in passed
    ]


def _halved(
    runner: TrialRunner, candidates: list[Candidate], monitor: Monitor, rivals: list[Trial]
) -> tuple[Trial, list[Trial]]:
    """`rivals` have had all the folds already. They can win, and are not among the trials that are returned."""
    space = runner.space
    slow = [candidate for candidate in candidates if not candidate.spec.is_cheap or len(space.y) > FEW_ROWS]
    is_open = isinstance(space.settings.search.folds, str) and not (space.settings.listed_strengths or rivals)
    folds = _holding(space.folds, FULL_LOOK) if len(slow) == len(candidates) and is_open else space.folds
    first_look = _first_look(space, folds, slow)
    if not first_look:
        trials = runner.round(candidates, folds, monitor, cut_short=bool(rivals))
        return best_of(rivals + trials), trials
    quick = [candidate for candidate in candidates if candidate not in slow]
    final = runner.round(quick, folds, monitor.part(0, 0.2), cut_short=bool(rivals)) if quick else []
    early = (
        [] if (rivals or final) and runner.is_late else runner.round(slow, first_look, monitor.part(0.2, 0.6))
    )
    if not runner.is_late:
        final += runner.round(_finalists(early), folds, monitor.part(0.6, 1), cut_short=bool(rivals or final))
    return best_of(rivals + final or early), early + final


def best_of(trials: list[Trial]) -> Trial:
    """The least loss. Switching a named regulariser off must gain more than a fit's own noise."""

    def handicapped(trial: Trial) -> float:
        is_switched_off = trial.strength == 0 and bool(trial.spec.reg.strengths)
        return trial.loss * (1 + NOISE * is_switched_off)

    return min(trials, key=handicapped)


def _holding(folds: list[Fold], n_rows: int) -> list[Fold]:
    return folds[: math.ceil(n_rows / len(folds[0].held))]


def _first_look(space: Workspace, folds: list[Fold], slow: list[Candidate]) -> list[Fold]:
    if space.settings.listed_strengths or sum(len(candidate.strengths) for candidate in slow) <= FINALISTS:
        return []
    if all(candidate.is_rough for candidate in slow):
        # Their trials are short already, and on fewer rows the small models would look better than they are.
        return []
    if len(folds) > 1:
        look = _holding(folds, FIRST_LOOK)[: len(folds) // 2]
        return look if len(slow) > 1 or not slow[0].spec.model.is_linear else []
    rows = max(len(folds[0].train) // 5, FEWEST_ROWS)
    return (
        [space.splits.thinned(folds[0], rows)]
        if len(slow) > MANY_CANDIDATES and 2 * rows <= len(folds[0].train)
        else []
    )


def _finalists(trials: list[Trial]) -> list[Candidate]:
    """The best few candidates near their best strengths, with the best of each model and the best without a prior."""
    leaders: list[Trial] = []
    for trial in sorted(trials, key=lambda trial: trial.loss):
        if math.isfinite(trial.loss) and all(trial.candidate is not leader.candidate for leader in leaders):
            leaders.append(trial)
    kept = leaders[:FINALISTS]
    for leader in leaders[FINALISTS:]:
        new_model = all(leader.spec.model.name != other.spec.model.name for other in kept)
        if (new_model and leader.loss < 1.5 * kept[0].loss) or (
            not leader.uses_prior and all(t.uses_prior for t in kept)
        ):
            kept.append(leader)
    return [_near(leader) for leader in kept]


def _near(leader: Trial) -> Candidate:
    strengths = leader.candidate.strengths
    at = strengths.index(leader.strength)
    # A linear model's path is cheap, so it keeps all its strengths.
    if leader.spec.model.is_linear:
        return leader.candidate
    return dataclasses.replace(leader.candidate, strengths=strengths[max(at - 1, 0) : at + 2])
