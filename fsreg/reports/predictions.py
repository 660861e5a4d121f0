"""`predictions.csv`: the id where there is one, then the task's columns."""

import csv
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from fsreg.evaluation.stream import Scored
from fsreg.reports.files import as_cell, whole_file
from fsreg.tasks.base import Task


def write_predictions(path: Path, task: Task, id_column: str, batches: Iterable[Scored]) -> None:
    with whole_file(path) as file:
        writer = csv.writer(file, lineterminator="\n")
        for i, (batch, scores) in enumerate(batches):
            columns = {
                name: _cells(values, task.number_format) for name, values in task.columns(scores).items()
            }
            if batch.ids is not None:
                name = f"{id_column} (input)" if id_column in columns else id_column
                columns = {name: [as_cell(value) for value in batch.ids.tolist()]} | columns
            if i == 0:
                writer.writerow(map(as_cell, columns))
            writer.writerows(zip(*columns.values(), strict=True))


def _cells(values: np.ndarray, number_format: str) -> list[object]:
    if values.dtype.kind == "f":
        return [format(value, number_format) for value in values.tolist()]
    return [as_cell(value) for value in values.tolist()]
