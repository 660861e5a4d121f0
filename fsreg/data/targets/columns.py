"""From the cells of the target columns to `y`, in whichever form the data's options name."""

import logging
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from fsreg.data.configs import ColumnsConfig, listed
from fsreg.data.reading.cells import NOT_AVAILABLE, clean, missing_texts
from fsreg.data.targets import events
from fsreg.data.targets.labels import read_labels
from fsreg.errors import FsregError, warn

logger = logging.getLogger(__name__)


class Column(NamedTuple):
    name: str
    cells: Sequence[str]
    #: Describes the cell at a position, for a message.
    place: Callable[[int], str]
    decimal: str


class Targets(NamedTuple):
    y: np.ndarray | None
    names: tuple[str, ...]
    #: The options with which later files give the same form.
    settled: dict[str, Any]


def read_targets(config: ColumnsConfig, columns: Sequence[Column], training: bool) -> Targets:
    """`columns` are those of the target that the file has. A file for prediction may have none."""
    if not columns:
        return Targets(None, (), {})
    names, several = tuple(column.name for column in columns), len(columns) > 1
    labels = [read_labels(its.cells, config, its.place, its.decimal, several) for its in columns]
    y = np.column_stack(labels).astype(float) if several else labels[0]
    return Targets(y, names, {"target": list(names) if several else names[0]})


def read_survival(config: ColumnsConfig, columns: Mapping[str, Column], training: bool) -> Targets:
    """`columns` has the keys `time`, `event` and `strata`, or those of them that a file for prediction has."""
    if not columns:
        return Targets(None, (), {})
    blank, n_rows = missing_texts(config.no_label), len(next(iter(columns.values())).cells)
    time, event, strata = np.full(n_rows, np.nan), np.full(n_rows, np.nan), None
    if "time" in columns and "event" in columns:
        try:
            time, event = _times_and_events(config, columns["time"], columns["event"], training)
        except FsregError as error:
            if training:
                raise
            warn(f"{error} Until then, these rows count as unlabelled.")
    if column := columns.get("strata"):
        strata = np.array([clean(cell) for cell in column.cells], dtype=object)
        is_used = ~np.isnan(time + event) & training
        for i in np.flatnonzero(is_used & np.isin(strata, list(NOT_AVAILABLE | blank)))[:1]:
            raise FsregError(
                f"{column.place(i)} names no stratum, which data.strata needs. Fill it in, if need be with 'unknown'."
            )
    names = tuple(columns[key].name for key in ("time", "event") if key in columns)
    settled = {key: column.name for key, column in columns.items()}
    return Targets(events.survival_target(time, event, strata), names, settled)


def _times_and_events(
    config: ColumnsConfig, time: Column, event: Column, training: bool
) -> tuple[np.ndarray, np.ndarray]:
    blank, positive = missing_texts(config.no_label), listed(config.positive)
    times = events.read_times(time.cells, time.place, time.decimal, blank)
    if positive:
        return times, events.read_listed_events(event.cells, positive, event.decimal, blank, training)
    return times, events.read_events(event.cells, event.name, event.place, event.decimal, blank)
