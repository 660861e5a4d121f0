"""What a report shows beside the figures, as plain values."""

import dataclasses
from typing import Any

import numpy as np

from fsreg.evaluation.run import Run
from fsreg.search.folds import Fold
from fsreg.search.search import Outcome
from fsreg.search.stacking import held_out_outputs
from fsreg.search.trials import Trial
from fsreg.search.tuning import score
from fsreg.search.workspace import Workspace
from fsreg.training.problem import Diverged

EXAMPLES, NEIGHBOURS = 8, 6


def choice(trial: Trial) -> str:
    """A trial's candidate in a few words."""
    parts = trial.to_dict()
    if trial.teaching or trial.candidate.is_stacked:
        return f"{parts['model']}; {parts['penalty']}; {parts['preprocess']}"
    reg = f"{parts['reg']} at {trial.strength:g}" if trial.spec.reg.is_active else parts["reg"]
    return f"{parts['model']}; {reg}; {parts['preprocess']}"


def model_in_words(trial: Trial) -> str:
    """Such as "a linear model with a ridge penalty"."""
    if teaching := trial.teaching:
        own, rest = "a linear student model", model_in_words(dataclasses.replace(trial, teaching=None))
        return own if teaching.share == 1 else f"the average of {own} ({teaching.share:.0%}) and {rest}"
    spec = trial.spec
    members = spec.reg.usual_name.partition(",")[0]
    if trial.candidate.is_stacked and members != "ridge":
        kind = "an average of linear models" if " + " in members else "a linear model"
        return f"{kind} ({members}) under a prior that was learned from the training rows"
    penalties = " and ".join(part.in_words for part in spec.reg.parts() if part.is_active)
    return f"{spec.model.in_words} with {penalties or 'no penalty'}"


def of_run(run: Run) -> dict[str, Any]:
    """What the report of `train` shows beyond its `result.json`."""
    return of_search(run.space, run.outcome) | {"choice": choice(run.outcome.best)}


def of_search(space: Workspace, outcome: Outcome) -> dict[str, Any]:
    return {
        "trials": [trial.to_dict() | {"chosen": trial is outcome.best} for trial in outcome.trials],
        "history": list(outcome.best.history or outcome.fitted.history),
        "learning_curve": learning_curve(space, outcome),
        "side": space.knowledge.coverage(space.featuriser.names),
        "neighbours": neighbours(space, outcome),
    }


def learning_curve(space: Workspace, outcome: Outcome) -> list[dict[str, float]]:
    """The chosen candidate's held-out loss on an eighth, a quarter, half and all of the inner training rows.

    Only for the exact solvers, under a fixed prior, where it costs less than one more candidate.
    """
    best = outcome.best
    if (
        not best.folds
        or best.teaching
        or outcome.fitted.history
        or (best.uses_prior and space.knowledge.depends_on_rows)
    ):
        return []
    least, folds = max(10, 2 * space.task.n_outputs), space.folds[: best.folds]
    sizes = [rows for rows in (best.rows // 8, best.rows // 4, best.rows // 2) if rows >= least]
    thinned = [
        [space.splits.thinned(fold, rows) for fold in folds]
        for rows in sizes
        if rows < min(len(f.train) for f in folds)
    ]
    points = [_curve_point(space, best, its) for its in (*thinned, folds)]
    return [point for point in points if point]


def _curve_point(space: Workspace, trial: Trial, folds: list[Fold]) -> dict[str, float]:
    """With the standard error of the loss over the folds, so that a fall that rests on a few rows shows as such."""
    try:
        outputs = held_out_outputs(space, trial, folds)
    except Diverged:
        return {}
    if (pooled := score(space, folds, outputs)).task is None:
        return {}
    metric = space.task.selection_metric(space.settings.metric)
    losses = [
        pooled.task.selection_loss(metric, its, space.y[fold.held], np.ones(len(its)))
        for fold, its in zip(folds, outputs, strict=True)
    ]
    # Repeats of the folds add no new rows.
    independent = min(len(folds), len(space.y) / len(folds[0].held))
    spread = float(np.std(losses, ddof=1) / independent**0.5) if len(folds) > 1 else 0.0
    return {"rows": len(folds[0].train), "error": pooled.error, "loss": pooled.loss, "standard_error": spread}


def neighbours(space: Workspace, outcome: Outcome) -> list[dict[str, Any]]:
    """The features that correlate most with the target, each with its nearest neighbours in the graph."""
    if not space.knowledge.coverage(space.featuriser.names):
        return []
    graph = space.prior(outcome.best.mix or space.knowledge.mixes()[0], space.everything).graph
    if graph is None:
        return []
    problem, names = (
        space.problem(outcome.best.candidate.preprocess, None, space.everything),
        space.featuriser.names,
    )
    relevance = np.abs(problem.train.X.T @ problem.residuals).max(axis=1)
    examples: list[dict[str, Any]] = []
    shown = np.diff(graph.indptr) == 0
    while len(examples) < EXAMPLES and not shown.all():
        feature = int(np.where(shown, -1, relevance).argmax())
        edges = slice(graph.indptr[feature], graph.indptr[feature + 1])
        nearest = graph.indices[edges][np.argsort(-graph.data[edges], kind="stable")[:NEIGHBOURS]]
        examples.append({"feature": names[feature], "neighbours": [names[i] for i in nearest]})
        shown[[feature, *nearest]] = True
    return examples
