"""The training labels that are most likely to be wrong, by what models that never saw them predict."""

from typing import Any

import numpy as np

from fsreg.evaluation.run import Run

MOST_LISTED, EXCERPT = 200, 200
# Where predictions are not right or wrong, a row is listed if its loss is this many times the median. For normal
# errors that is three standard deviations.
FAR_OFF = 20


def suspect_labels(run: Run) -> dict[str, Any] | None:
    """The number of rows that were `checked`, and the `rows` in doubt, worst first. None if none can be checked."""
    model, data, (rows, scores) = run.outcome.model, run.space.data, _held_out_scores(run)
    task = model.task
    assert data.y is not None
    if not len(rows) or task.misfits(scores, data.y[rows]) is None:
        return None
    y = data.y[rows]
    losses, differs = task.row_losses(scores, y), task.mistakes(scores, y)
    if differs is None:
        is_off = (task.decode(scores).reshape(len(y), -1) != y.reshape(len(y), -1)).any(axis=1)
        differs = is_off & (losses > FAR_OFF * np.median(losses))
    order = np.argsort(-losses, kind="stable")
    worst = order[differs[order]][:MOST_LISTED]
    return {"checked": len(rows), "rows": _described(run, rows[worst], scores[worst]) if len(worst) else []}


def _held_out_scores(run: Run) -> tuple[np.ndarray, np.ndarray]:
    """The training rows that an inner or an outer fold held out, and each one's mean scores."""
    task, trial = run.outcome.model.task, run.outcome.final
    parts = [(np.arange(0), np.empty((0, task.n_outputs)))]
    if trial.held_out is not None and trial.task is not None:
        parts.append((trial.held_out[0], trial.task.scores(trial.held_out[1])))
    if run.data.is_test is None:
        parts += [
            (part.rows, part.scores) for part in run.held_out.parts if part.task.classes == task.classes
        ]
    rows, at, counts = np.unique(
        np.concatenate([rows for rows, _ in parts]), return_inverse=True, return_counts=True
    )
    totals = np.zeros((len(rows), task.n_outputs))
    np.add.at(totals, at, np.concatenate([scores for _, scores in parts]))
    return rows, totals / counts[:, None]


def _described(run: Run, rows: np.ndarray, scores: np.ndarray) -> list[dict[str, Any]]:
    task, data = run.outcome.model.task, run.space.data.take(rows)
    assert data.y is not None
    if data.file_rows is None and run.data.is_test is not None:
        rows = np.flatnonzero(~run.data.is_test)[rows]
    predicted = {name: its for name, its in task.columns(scores).items() if name.startswith("prediction")}
    columns = {
        "row": rows if data.file_rows is None else data.file_rows,
        "id": data.ids,
        "labelled_in": data.labelled_in,
        **task.observed_columns(data.y),
        **predicted,
        "probability": task.confidence(scores),
        "text": np.array([" ".join(text.split())[:EXCERPT] for text in data.documents])
        if data.has_documents
        else None,
    }
    # JSON has no NaN, which marks a target that a row lacks.
    cells = {
        name: [value if value == value else None for value in its.tolist()]
        for name, its in columns.items()
        if its is not None
    }
    return [dict(zip(cells, values, strict=True)) for values in zip(*cells.values(), strict=True)]
