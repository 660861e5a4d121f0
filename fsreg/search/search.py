"""From training rows and settings to one fitted model: choose, then fit the choice on all the rows."""

import dataclasses
import math
import time
from dataclasses import dataclass
from typing import Any, cast

from fsreg.data.fingerprints import Fingerprints
from fsreg.data.preprocessing.drift import Reference
from fsreg.errors import FsregError, warn
from fsreg.inference.conformal import Conformal
from fsreg.inference.model import SavedModel, predictor_of
from fsreg.regularisers.configs import EvidenceConfig
from fsreg.search import halving
from fsreg.search.candidates import Candidate, candidates
from fsreg.search.kept_fits import kept_fit
from fsreg.search.monitor import Monitor
from fsreg.search.pairings import PriorUse
from fsreg.search.runner import TrialRunner
from fsreg.search.signature import Selector, SmallModel, needs_selection, small_models
from fsreg.search.stacking import members_of
from fsreg.search.teaching import Teacher, taught
from fsreg.search.trials import Trial
from fsreg.search.workspace import Workspace
from fsreg.training.fit import report_cap
from fsreg.training.problem import Fitted

# The share of the progress bar that the choice takes.
CHOOSING = 0.85


@dataclass(frozen=True)
class Outcome:
    model: SavedModel
    #: The chosen trial. Its loss is NaN where there was nothing to choose and nothing was held out.
    best: Trial
    trials: list[Trial]
    #: The final fit, with its weights on the scale of the preprocessed features.
    fitted: Fitted
    #: The name of the selection loss.
    metric: str
    seconds: dict[str, float]
    #: With `max_features`: the small model that `model` is, and all that were tried. `best` then ranked the features.
    signature: SmallModel | None = None
    small_models: tuple[SmallModel, ...] = ()

    @property
    def final(self) -> Trial:
        """The trial of `model`."""
        return self.signature.trial if self.signature else self.best

    def chosen(self) -> dict[str, Any]:
        spec = self.best.spec.settling(self.fitted.settled)
        candidate, teaching = self.best.candidate, self.best.teaching
        return {
            "model": spec.model.to_dict(),
            "reg": spec.reg.to_dict(),
            "loss": spec.training.loss,
            "preprocess": candidate.preprocess.to_dict(),
            "uses_prior": self.best.uses_prior,
            "side_weights": self.best.mix and list(self.best.mix),
            "solver": self.fitted.solver,
            "converged": self.fitted.converged,
        } | (
            {"student": {"share": teaching.share, "learns_from": list(teaching.lessons)}} if teaching else {}
        )


def search(space: Workspace, monitor: Monitor | None = None, prior_use: PriorUse = "optional") -> Outcome:
    monitor, started, budget = monitor or Monitor(), time.monotonic(), space.settings.search.budget
    runner = TrialRunner(space, started + (budget or math.inf))
    metric = space.task.selection_metric(space.settings.metric)
    found, halfway = candidates(space, prior_use), CHOOSING / (3 if space.unlabelled else 1)
    if _leaves_nothing_open(found, space):
        best, trials = Trial(found[0], found[0].strengths[0], math.nan), list[Trial]()
    else:
        best, trials = halving.run(runner, found, monitor.part(0, halfway))
        if not math.isfinite(best.loss):
            raise runner.divergence or FsregError("No candidate gave finite outputs. Check the data's scale.")
    if best.strength == 0 and any(trial.strength for trial in trials) and not best.spec.reg.needs:
        _warn_of_no_penalty(best, space)
    teacher = None if runner.is_late else Teacher.of(space, best, prior_use, monitor.part(halfway, halfway))
    if teacher:
        best, more = teacher.run(monitor.part(halfway, CHOOSING))
        trials += more
    trials = [trial if trial is best else dataclasses.replace(trial, held_out=None) for trial in trials]
    chosen_at = time.monotonic()
    model, fitted = refit(space, best, monitor.part(CHOOSING if trials else 0, 1), teacher)
    seconds = {"search": chosen_at - started, "fit": time.monotonic() - chosen_at}
    outcome = Outcome(model, best, trials, fitted, metric, seconds)
    return _with_signature(outcome, space, monitor.part(1, 1)) if needs_selection(space) else outcome


def _warn_of_no_penalty(best: Trial, space: Workspace) -> None:
    reg, (n, d) = best.spec.reg, space.X.shape
    # With more rows than features, no penalty is a sound choice, and a surprise only if a selection was asked for.
    is_unexpected = space.settings.reg is not None and (d >= n or reg.selects_features)
    if is_unexpected and not any(part.is_active for part in reg.parts()):
        warn(
            f"reg={reg.name} did best at a strength of 0, so the model has no penalty and uses all "
            f"{d:,} features. For a short list of features, set max_features=20."
        )


def _with_signature(outcome: Outcome, space: Workspace, monitor: Monitor) -> Outcome:
    started, full = time.monotonic(), outcome.best
    selector = Selector(
        space, full.candidate, dataclasses.replace(full.spec, stop_at=full.stopped_at), monitor
    )
    tried = small_models(selector, space.folds[: full.folds or None])
    best = min(tried, key=lambda small: small.trial.loss)
    model, _ = refit(selector.workspace(space.everything, best.ranking, best.size), best.trial, monitor)
    # The record must train this model again, so it keeps the full model's choices.
    choices = {
        "max_features": best.size,
        "signature": {"ranking": best.ranking, "strength": best.trial.strength},
    }
    return dataclasses.replace(
        outcome,
        # Many documents have none of so few words, and the model has learned what that means.
        model=dataclasses.replace(model, settings=outcome.model.settings | choices, empty_scores=None),
        seconds=outcome.seconds | {"signature": time.monotonic() - started},
        signature=best,
        small_models=tuple(tried),
    )


def _leaves_nothing_open(found: list[Candidate], space: Workspace) -> bool:
    """One fit, whose length is fixed and whose outputs need no calibration."""
    spec = found[0].spec
    # The default loss is a likelihood, so its outputs mean what they say.
    is_calibrated = (
        not space.task.needs_calibration
        or space.task.loss_class(spec.training.loss) is space.task.loss_class()
    )
    return len(found) == len(found[0].strengths) == 1 and not spec.training.early_stopping and is_calibrated


def refit(
    space: Workspace, trial: Trial, monitor: Monitor, teacher: Teacher | None = None
) -> tuple[SavedModel, Fitted]:
    """The trial's candidate on all the workspace's rows, for as long as was best on the held-out ones."""
    candidate, settings = trial.candidate, space.settings
    if settings.search.refit or math.isnan(trial.loss):
        fold, spec = space.everything, dataclasses.replace(trial.spec, stop_at=trial.stopped_at)
    else:
        fold, spec = space.splits.validation, trial.spec
    problem = space.problem(candidate.preprocess, candidate.mix, fold)
    if candidate.is_stacked and fold is space.everything:
        fitted = members_of(space, candidate).fitted(cast(EvidenceConfig, spec.reg))
    else:
        fitted = kept_fit(spec, problem, "final fit", monitor)
    report_cap(spec, problem, fitted)
    spec = spec.settling(fitted.settled)
    made: dict[str, Any] = {
        "model": spec.model,
        "reg": spec.reg,
        "loss": spec.training.loss,
        "preprocess": candidate.preprocess,
    }
    if (teaching := trial.teaching) and teacher:
        fitted = dataclasses.replace(
            fitted, weights=taught(teacher.student, teaching, fold.train, fitted.weights)
        )
    if teacher:
        made["unlabelled"] = dataclasses.replace(settings.unlabelled, share=teaching.share if teaching else 0)
    rows = problem.train
    task = (trial.task or space.task).finished(
        lambda: predictor_of(spec.model, fitted.weights, rows.X.shape[1], problem.n_outputs)(rows.X),
        rows.y,
        rows.weights,
    )
    model = SavedModel(
        featuriser=space.featuriser,
        preprocessing=space.prepared(candidate.preprocess, fold)[0],
        config=spec.model,
        weights=fitted.weights,
        task=task,
        empty_scores=task.constant_scores(space.y, space.weights) if space.featuriser.is_text else None,
        conformal=conformal_of(space, trial),
        reference=Reference.fit(space.X),
        fingerprints=Fingerprints.of(space.X, space.featuriser.names, space.data.ids),
        settings=dataclasses.replace(settings, side=_weighted(settings.side, trial.mix), **made).to_dict(),
    )
    return model.folded(), fitted


def conformal_of(space: Workspace, trial: Trial) -> Conformal | None:
    """From the trial's predictions for the inner folds, but for those of the rows that `suggest` chose."""
    if trial.held_out is None or trial.task is None:
        return None
    assert space.data.y is not None
    rows, outputs = (values[~space.data.is_suggested[trial.held_out[0]]] for values in trial.held_out)
    return Conformal.of(
        [(trial.task, trial.task.scores(outputs), space.data.y[rows])], len(set(rows.tolist()))
    )


def _weighted(side: Any, mix: tuple[float, ...] | None) -> Any:
    if side is None or not mix:
        return side
    return dataclasses.replace(side, weight=mix[0], also=_weighted(side.also, mix[1:]))
