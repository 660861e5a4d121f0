"""`predictions.csv`: the id where there is one, the prediction, then a probability for each class."""

import csv
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from fsreg.data.target import Target, probabilities
from fsreg.evaluation.stream import Scored
from fsreg.reports.files import as_cell, whole_file


def write_predictions(path: Path, target: Target, id_column: str, batches: Iterable[Scored]) -> None:
    with whole_file(path) as file:
        writer = csv.writer(file, lineterminator="\n")
        for i, (batch, scores) in enumerate(batches):
            columns = _columns(target, scores)
            if batch.ids is not None:
                name = f"{id_column} (input)" if id_column in columns else id_column
                columns = {name: [as_cell(value) for value in batch.ids.tolist()]} | columns
            if i == 0:
                writer.writerow(map(as_cell, columns))
            writer.writerows(zip(*columns.values(), strict=True))


def _columns(target: Target, scores: np.ndarray) -> dict[str, list[object]]:
    if target.labels is not None:
        by_class = zip(target.labels.tolist(), probabilities(scores).T, strict=True)
        labels = [as_cell(label) for label in target.decode(scores).tolist()]
        return {"prediction": labels} | {
            f"p_{label}": [f"{p:.8g}" for p in ps.tolist()] for label, ps in by_class
        }
    if target.n_outputs == 1:
        return {"prediction": scores[:, 0].tolist()}
    names = target.names or map(str, range(target.n_outputs))
    return {f"prediction_{name}": column.tolist() for name, column in zip(names, scores.T, strict=True)}
