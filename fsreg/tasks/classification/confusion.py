"""The confusion matrix, and its part of the report."""

from typing import Any

import numpy as np

from fsreg.tasks.base import Section

# With more classes than this, the commonest mistakes say more than the whole matrix.
MOST_CLASSES, MISTAKES = 24, 12


def confusion(labels: list[Any], y: np.ndarray, codes: np.ndarray, predicted: np.ndarray) -> dict[str, Any]:
    """A row of counts for each true class, including those that training never saw (a code of -1)."""
    unseen, place = np.unique(y[codes < 0], return_inverse=True)
    codes = codes.copy()
    codes[codes < 0] = len(labels) + place
    counts = np.zeros((len(labels) + len(unseen), len(labels)), dtype=np.int64)
    np.add.at(counts, (codes, predicted), 1)
    return {"true": labels + unseen.tolist(), "predicted": labels, "counts": counts.tolist()}


def confusion_section(matrix: dict[str, Any]) -> Section:
    if len(matrix["true"]) <= MOST_CLASSES:
        return Section(
            "Confusion matrix", template="tasks/classification/confusion.html.jinja", values=matrix
        )
    cells = [
        (true, predicted, count)
        for true, counts in zip(matrix["true"], matrix["counts"], strict=True)
        for predicted, count in zip(matrix["predicted"], counts, strict=True)
        if count and true != predicted
    ]
    rows = sorted(cells, key=lambda cell: -cell[2])[:MISTAKES]
    table = [("true", "predicted", "rows"), *rows] if rows else []
    return Section("Commonest mistakes", "" if rows else "There were none.", table=table)
