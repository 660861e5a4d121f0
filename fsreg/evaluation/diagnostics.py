"""What a report shows beside the figures, as plain values."""

import dataclasses
import math
from typing import Any

import numpy as np

from fsreg.evaluation.run import Run, outer_splits
from fsreg.evaluation.significance import Units
from fsreg.search.monitor import Monitor
from fsreg.search.runner import TrialRunner
from fsreg.search.search import Outcome
from fsreg.search.trials import Trial
from fsreg.search.workspace import Workspace

EXAMPLES, NEIGHBOURS = 8, 6


def choice(trial: Trial) -> str:
    """A trial's candidate in a few words."""
    parts = trial.to_dict()
    reg = f"{parts['reg']} at {trial.strength:g}" if trial.spec.reg.is_active else parts["reg"]
    return f"{parts['model']}; {reg}; {parts['preprocess']}"


def of_run(run: Run) -> dict[str, Any]:
    """What the report of `train` shows beyond its `result.json`."""
    details = of_search(run.space, run.outcome) | {
        "choice": choice(run.outcome.best),
        "kind": run.space.task.describe(),
    }
    if not run.tested:
        return details
    assert run.data.y is not None
    rows, scores = (np.concatenate(part) for part in zip(*run.tested, strict=True))
    task, y = run.outcome.model.task, run.data.y[rows]
    units = Units(outer_splits(run.data, run.settings)[1], run.data.groups)
    errors = task.row_metrics(scores, y).get(task.config.error)
    if units.count > 1 and errors is not None:
        interval = units.interval(errors.reshape(len(y), -1).mean(axis=1))
        details["interval"] = task.error_interval(interval.mean, interval.margin, len(np.unique(rows)))
    return details | task.diagnostics(scores, y)


def of_search(space: Workspace, outcome: Outcome) -> dict[str, Any]:
    return {
        "trials": [trial.to_dict() | {"chosen": trial is outcome.best} for trial in outcome.trials],
        "history": list(outcome.best.history or outcome.fitted.history),
        "learning_curve": learning_curve(space, outcome),
        "side": space.knowledge.coverage(space.featuriser.names),
        "neighbours": neighbours(space, outcome),
    }


def learning_curve(space: Workspace, outcome: Outcome) -> list[dict[str, float]]:
    """The chosen candidate's held-out error on an eighth, a quarter, half and all of the inner training rows.

    Only for the exact solvers, under a fixed prior, where it costs less than one more candidate.
    """
    best = outcome.best
    if not best.folds or outcome.fitted.history or (best.uses_prior and space.knowledge.depends_on_rows):
        return []
    runner, alone = (
        TrialRunner(space, math.inf),
        dataclasses.replace(best.candidate, strengths=(best.strength,)),
    )
    least = max(10, 2 * space.task.n_outputs)
    trials = [
        runner.trials(
            alone, [space.splits.thinned(fold, rows) for fold in space.folds[: best.folds]], Monitor()
        )[0]
        for rows in (best.rows // 8, best.rows // 4, best.rows // 2)
        if rows >= least and all(rows < len(fold.train) for fold in space.folds)
    ]
    errors = {trial.rows: trial.error for trial in (*trials, best) if math.isfinite(trial.error)}
    return [{"rows": rows, "error": errors[rows]} for rows in sorted(errors)]


def neighbours(space: Workspace, outcome: Outcome) -> list[dict[str, Any]]:
    """The features that correlate most with the target, each with its nearest neighbours in the graph."""
    if not space.knowledge.coverage(space.featuriser.names):
        return []
    graph = space.prior(outcome.best.candidate.mix or space.knowledge.mixes()[0], space.everything).graph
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
