"""`predictions.csv` and `held_out.csv`: the id where there is one, then the task's columns."""

import csv
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from fsreg.evaluation.flags import flag_column
from fsreg.evaluation.held_out import HeldOutRows
from fsreg.evaluation.stream import Scored
from fsreg.inference.model import SavedModel
from fsreg.reports.files import as_cell, whole_file
from fsreg.tasks.base import Task


def write_predictions(
    path: Path,
    model: SavedModel,
    id_column: str,
    batches: Iterable[Scored],
    times: Sequence[float] = (),
    limits: np.ndarray | None = None,
) -> None:
    """`limits` are `SavedModel.limits`, for the key `coverage`."""
    task = model.task
    with whole_file(path) as file:
        writer = csv.writer(file, lineterminator="\n")
        for i, scored in enumerate(batches):
            batch, _, scores = scored
            values = task.columns(scores) | task.time_columns(scores, batch.y, times)
            values |= {} if limits is None else _covering_columns(task, task.covering(scores, limits))
            columns = _columns(task, values | flag_column(model, scored), id_column, batch.ids)
            if i == 0:
                writer.writerow(map(as_cell, columns))
            writer.writerows(zip(*columns.values(), strict=True))


def _covering_columns(task: Task, covering: np.ndarray) -> dict[str, np.ndarray]:
    if covering.dtype == bool:
        labels = np.array(list(map(str, task.classes or task.output_names)), dtype=object)
        return {"set": np.array(["|".join(labels[row]) for row in covering], dtype=object)}
    suffixes = [f"_{name}" for name in task.names or range(task.n_outputs)] if task.n_outputs > 1 else [""]
    return {
        f"{end}{suffix}": covering[:, j, side]
        for j, suffix in enumerate(suffixes)
        for side, end in enumerate(("lower", "upper"))
    }


def write_suspects(path: Path, suspects: list[dict[str, Any]]) -> None:
    """`suspect_labels.csv`, which has only a header if no label is in doubt."""
    with whole_file(path) as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(map(as_cell, suspects[0] if suspects else ["row"]))
        writer.writerows(map(as_cell, suspect.values()) for suspect in suspects)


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
    return as_cells(task, columns)


def as_cells(task: Task, columns: dict[str, np.ndarray]) -> dict[str, list[object]]:
    """Numbers in the task's format, and text that no spreadsheet runs."""
    return {name: _cells(values, task.number_format) for name, values in columns.items()}
