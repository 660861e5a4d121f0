"""`predictions.csv` and `held_out.csv`: the id where there is one, then the task's columns."""

import csv
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from fsreg.evaluation.flags import flag_column
from fsreg.evaluation.held_out import HeldOutRows
from fsreg.evaluation.stream import Scored
from fsreg.inference.model import SavedModel
from fsreg.reports.files import as_cell, whole_file
from fsreg.tasks.base import Task


def write_predictions(
    path: Path, model: SavedModel, id_column: str, batches: Iterable[Scored], times: Sequence[float] = ()
) -> None:
    task = model.task
    with whole_file(path) as file:
        writer = csv.writer(file, lineterminator="\n")
        for i, scored in enumerate(batches):
            batch, _, scores = scored
            values = task.columns(scores) | task.time_columns(scores, batch.y, times)
            columns = _columns(task, values | flag_column(model, scored), id_column, batch.ids)
            if i == 0:
                writer.writerow(map(as_cell, columns))
            writer.writerows(zip(*columns.values(), strict=True))


def _cells(values: np.ndarray, number_format: str) -> list[object]:
    if values.dtype.kind == "f":
        return [format(value, number_format) if value == value else "" for value in values.tolist()]
    return [as_cell(value) for value in values.tolist()]


def write_held_out(path: Path, held_out: HeldOutRows, id_column: str) -> None:
    """`held_out.csv`: each test part's rows, with what was observed and what a model that never saw them predicted."""
    data = held_out.data
    with whole_file(path) as file:
        writer = csv.writer(file, lineterminator="\n")
        for number, part in enumerate(held_out.parts, 1):
            own = {"row": part.rows if data.file_rows is None else data.file_rows[part.rows]}
            own["fold"] = np.full(len(part.rows), number) if data.cohorts is None else data.cohorts[part.rows]
            own |= part.task.observed_columns(held_out.y(part)) | part.task.columns(part.scores)
            ids = None if data.ids is None else data.ids[part.rows]
            columns = _columns(part.task, own, id_column, ids)
            if number == 1:
                writer.writerow(map(as_cell, columns))
            writer.writerows(zip(*columns.values(), strict=True))


def _columns(
    task: Task, columns: dict[str, np.ndarray], id_column: str, ids: np.ndarray | None
) -> dict[str, list[object]]:
    if ids is not None:
        columns = {
            f"{id_column} (input)" if id_column in columns else id_column: ids.astype(object)
        } | columns
    return {name: _cells(values, task.number_format) for name, values in columns.items()}
