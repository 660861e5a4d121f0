"""From the cells of the target columns to `y`, in whichever form the data's options name."""

import dataclasses
import logging
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from fsreg.data.configs import MAX_DENSE_CELLS, ColumnsConfig, listed
from fsreg.data.dataset import Dataset
from fsreg.data.reading.cells import NOT_AVAILABLE, clean, examples, folded, missing_texts, shortened
from fsreg.data.targets import events, tags
from fsreg.data.targets.labels import read_labels
from fsreg.data.targets.values import flag
from fsreg.errors import FsregError, suggest, warn
from fsreg.registry import AUTO

logger = logging.getLogger(__name__)

_MARKS = {"space": " ", "comma": ",", "semicolon": ";", "bar": "|"}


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
    if several and config.label_type == "tags":
        y = np.column_stack([_flags(column, config, training) for column in columns])
        return Targets(y, names, {"target": list(names), "label_type": "tags"})
    lists = None
    if not several and config.label_type in (AUTO, "list"):
        lists = tags.as_lists(columns[0].cells, missing_texts(config.no_label))
    has_long_lists = any(len(labels or ()) > 1 for labels in (lists or {}).values())
    if config.label_type == "tags" or (has_long_lists and config.label_type == AUTO and training):
        return _tags(columns[0], config, training)
    if lists is not None or config.label_type == "list":
        return _listed_classes(columns[0], lists or {}, config)
    labels = [read_labels(its.cells, config, its.place, its.decimal, several) for its in columns]
    y = np.column_stack(labels).astype(float) if several else labels[0]
    return Targets(y, names, {"target": list(names) if several else names[0]})


def _listed_classes(
    column: Column, lists: Mapping[str, frozenset[str] | None], config: ColumnsConfig
) -> Targets:
    """Each list's only label is the row's class, and an empty list leaves the row unlabelled."""
    cells = ["|".join(sorted(lists[cell] or ())) if cell in lists else cell for cell in column.cells]
    y = read_labels(cells, dataclasses.replace(config, label_type="text"), column.place)
    return Targets(y, (column.name,), {"target": column.name, "label_type": "list"})


def _flags(column: Column, config: ColumnsConfig, training: bool) -> np.ndarray:
    """One label's column as 1, 0, or NaN where a row does not say."""
    blank = NOT_AVAILABLE | missing_texts(config.no_label)
    meanings = {
        cell: np.nan if clean(cell) in blank else flag(cell, column.decimal) for cell in set(column.cells)
    }
    values = np.array([meanings[cell] for cell in column.cells], dtype=np.float64)
    is_invalid = np.array([clean(cell) not in blank for cell in column.cells]) & ~np.isin(values, (0, 1))
    for i in np.flatnonzero(is_invalid)[:1]:
        message = (
            f"{column.place(i)}: {shortened(column.cells[i])!r} is not 0 or 1, true or false, or yes or no. "
            "Fix the cell or, if it means that the label is not known, name it in data.no_label."
        )
        if training:
            raise FsregError(message)
        warn(message)
    return np.where(is_invalid, np.nan, values)


def _tags(column: Column, config: ColumnsConfig, training: bool) -> Targets:
    """A column for each tag."""
    separator = _MARKS.get(config.tag_separator or "", config.tag_separator) or tags.find_separator(
        column.cells
    )
    sets = tags.read_tags(column.cells, separator, missing_texts(config.no_label))
    found = sorted(frozenset().union(*filter(None, sets)))
    names = list(dict.fromkeys(listed(config.tags))) or found
    if training:
        for name in sorted(set(names) - set(found))[:1]:
            raise FsregError(f"data.tags names {name!r}, which no row has. {suggest(name, found)}")
        _report_tags(column, sets, found)
    elif unseen := sorted(set(found) - set(names)):
        logger.info("Tags that the model does not predict are passed over: %s.", examples(unseen))
    y, position = np.zeros((len(sets), len(names))), {name: j for j, name in enumerate(names)}
    for row, labels in zip(y, sets, strict=True):
        if labels is None:
            row[:] = np.nan
        else:
            row[[position[label] for label in labels if label in position]] = 1
    settled = {"target": column.name, "label_type": "tags", "tags": names, "tag_separator": separator}
    return Targets(y, tuple(names), settled)


def _report_tags(column: Column, sets: np.ndarray, found: list[str]) -> None:
    if not found:
        raise FsregError(f"The column {column.name!r} has no tags. Check data.target.")
    if len(found) * len(sets) > MAX_DENSE_CELLS // 20:
        raise FsregError(f"The column {column.name!r} has {len(found):,} different tags. Check data.target.")
    if empty := [i for i, labels in enumerate(sets) if labels == frozenset()]:
        logger.info(
            "%s rows have no tag, and count as having none of the labels. If they were never labelled, add %s.",
            f"{len(empty):,}",
            f"\"data.no_label='{clean(column.cells[empty[0]])}'\"",
        )
    if all(len(labels or ()) <= 1 for labels in sets):
        warn(
            f"No row of {column.name!r} has more than one tag. If they are separated by spaces, add "
            "data.tag_separator=space. For one label a row, use task=classification."
        )
    alike = Counter(map(folded, found))
    if twins := [name for name in found if alike[folded(name)] > 1]:
        warn(f"The tags {examples(twins)} differ only in case or spacing, and stay apart.")


def without_test_tags(data: Dataset) -> Dataset:
    """Leave out the tags that only test rows have, as if those rows came from another file."""
    assert data.y is not None
    assert data.is_test is not None
    is_kept = (data.y[~data.is_test] == 1).any(axis=0)
    if is_kept.all():
        return data
    names = np.array(data.target_names, dtype=object)
    warn(f"These tags occur only in test rows, and are left out: {examples(names[~is_kept])}.")
    settled = data.settled | {"tags": names[is_kept].tolist()}
    return dataclasses.replace(
        data, y=data.y[:, is_kept], target_names=tuple(names[is_kept]), settled=settled
    )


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
