"""What a report shows beside the figures, as plain values."""

import dataclasses
import math
from typing import Any

import numpy as np

from fsreg.data.target import Target, class_indices
from fsreg.evaluation.run import Run, outer_splits
from fsreg.evaluation.significance import Units
from fsreg.search.monitor import Monitor
from fsreg.search.search import Outcome
from fsreg.search.trials import Trial, TrialRunner
from fsreg.search.workspace import Workspace

EXAMPLES, NEIGHBOURS = 8, 6
MOST_POINTS, MOST_TARGETS = 600, 4


def choice(trial: Trial) -> str:
    """A trial's candidate in a few words."""
    parts = trial.to_dict()
    reg = f"{parts['reg']} at {trial.strength:g}" if trial.spec.reg.is_active else parts["reg"]
    return f"{parts['model']}; {reg}; {parts['preprocess']}"


def of_run(run: Run) -> dict[str, Any]:
    """What the report of `train` shows beyond its `result.json`."""
    details = of_search(run.space, run.outcome) | {"choice": choice(run.outcome.best)}
    if not run.tested:
        return details
    assert run.data.y is not None
    rows, scores = (np.concatenate(part) for part in zip(*run.tested, strict=True))
    target, y = run.outcome.model.target, run.data.y[rows]
    units = Units(outer_splits(run.data, run.settings)[1], run.data.groups)
    if units.count > 1:
        details["interval"] = _error_interval(units, target, scores, y, len(np.unique(rows)))
    return details | of_predictions(target, scores, y)


def _error_interval(
    units: Units, target: Target, scores: np.ndarray, y: np.ndarray, n_rows: int
) -> tuple[float, float]:
    """Of the error rate, or of the RMSE."""
    if target.labels is None:
        squares = units.interval(np.square(scores - y.astype(float).reshape(scores.shape)).mean(axis=1))
        return max(squares.mean - squares.margin, 0) ** 0.5, (squares.mean + squares.margin) ** 0.5
    error = units.interval(class_indices(scores) != target.encode(y))
    # Few errors have little spread, which is no certainty: the interval holds at least Wilson's.
    z2 = 1.96**2 / n_rows
    centre, margin = error.mean + z2 / 2, (z2 * max(error.mean * (1 - error.mean), 0) + z2**2 / 4) ** 0.5
    low = min(error.mean - error.margin, (centre - margin) / (1 + z2))
    return max(low, 0.0), min(max(error.mean + error.margin, (centre + margin) / (1 + z2)), 1.0)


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
    least = max(10, 2 * space.target.n_outputs)
    trials = [
        runner.trials(alone, [space.thinned(fold, rows) for fold in space.folds[: best.folds]], Monitor())[0]
        for rows in (best.rows // 8, best.rows // 4, best.rows // 2)
        if rows >= least and all(rows < len(fold.train) for fold in space.folds)
    ]
    errors = {trial.rows: trial.error for trial in (*trials, best) if math.isfinite(trial.error)}
    return [{"rows": rows, "error": errors[rows]} for rows in sorted(errors)]


def neighbours(space: Workspace, outcome: Outcome) -> list[dict[str, Any]]:
    """Features that bear most on the target, each with those that the side-information ties it to most closely."""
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


def of_predictions(target: Target, scores: np.ndarray, y: np.ndarray) -> dict[str, Any]:
    """The confusion matrix, with a row for each true class, or a sample of the predicted and observed values."""
    if target.labels is None:
        rows = np.sort(np.random.default_rng(0).permutation(len(y))[:MOST_POINTS])
        observed, names = y.astype(float).reshape(scores.shape)[rows], target.shown_names
        return {
            "residuals": [
                {
                    "target": names[j],
                    "observed": observed[:, j].tolist(),
                    "predicted": scores[rows, j].tolist(),
                }
                for j in range(min(target.n_outputs, MOST_TARGETS))
            ]
        }
    codes, labels = target.encode(y), target.labels.tolist()
    unseen, place = np.unique(y[codes < 0], return_inverse=True)
    codes[codes < 0] = len(labels) + place
    counts = np.zeros((len(labels) + len(unseen), len(labels)), dtype=np.int64)
    np.add.at(counts, (codes, class_indices(scores)), 1)
    return {"confusion": {"true": labels + unseen.tolist(), "predicted": labels, "counts": counts.tolist()}}
